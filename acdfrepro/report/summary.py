"""A learned machine, a policy or a ranking of columns in a few lines, and a machine as plain values."""

import math
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from acdfrepro.control.planning import Plan
from acdfrepro.core.base import plural
from acdfrepro.core.machine import Machine

if TYPE_CHECKING:
    from acdfrepro.pipeline.columns.ranking import Ranking

_RUNNERS_UP, _BAR = 10, 6  # columns that are shown though not selected; letters of a bar for each factor of ten


def summary(machine: Machine) -> list[str]:
    rows, conflicting = int(machine.edges[:, 3].sum()), int(machine.conflicts[:, 3].sum())
    noun = "frame" if machine.encoder else "observation"
    untried = int((machine.wanted & (machine.tries == 0)).sum())
    lines = [
        f"{plural(machine.n_states, 'state')} and {plural(len(machine.action_names), 'action')}, from "
        f"{plural(rows, 'transition')} over {plural(len(machine.assignment), noun)}.",
        f"Untried: {plural(untried, 'state-action pair')}. Terminal: {plural(len(machine.terminal_states), 'state')}.",
        f"Stochastic: {conflicting / rows:.1%} of the transitions slip, and miss their action's most frequent outcome."
        if machine.stochastic
        else f"In conflict with the transition function: {plural(conflicting, 'transition')} "
        f"({conflicting / rows:.1%}).",
    ]
    if machine.drops_clock:
        plans = "still reach the very observation" if machine.unreduced else "reach the goal's state, and ignore it"
        lines.append(f"Dropped a clock: a part of the {noun} that runs the same whatever the actions. Plans {plans}.")
    if machine.header:
        chosen = ", ".join(repr(name[:40]) for name in machine.columns) or "none"
        lines.insert(0, f"Of {plural(len(machine.header), 'column')}, learned from: {chosen}.")
    if machine.source or machine.learner:
        names = {"Input": machine.source, "Learner": machine.learner}
        lines.insert(0, " ".join(f"{role}: {name}." for role, name in names.items() if name))
    if diagnosis := machine.diagnosis:
        lines.append(f"With too little evidence: {plural(len(diagnosis.thin_observations), noun)}.")
        if diagnosis.held_out_accuracy is not None:
            share = diagnosis.held_out_coverage
            known = "" if machine.encoder else f", among the {share:.1%} whose observations also occur elsewhere"
            lines.append(f"Held-out transitions: {diagnosis.held_out_accuracy:.1%} predicted{known}.")
        lines.append(f"Verdict: {diagnosis.verdict}.")
        lines += [f"  {answer.question.title()}: {answer}." for answer in diagnosis.answers]
        for cause, found in zip_longest(diagnosis.causes, diagnosis.findings):  # a file may have the causes alone
            lines += [f"  - {cause} [{found.code}]", f"    {found.advice}"] if found else [f"  - {cause}"]
        if diagnosis.cannot_rule_out:
            lines += ["  The data cannot rule out:", *(f"  - {caveat}" for caveat in diagnosis.cannot_rule_out)]
    return lines


def policy_lines(machine: Machine, found: Plan) -> list[str]:
    return [
        f"The moves slip, so this is a policy. It reaches the goal {found.chance_of_success:.1%} of the time, "
        f"in {found.expected_steps:.1f} steps on average when it does.",
        *(f"state {state} (as {machine.blocks[state][0]}): {action}" for state, action in found.policy.items()),
    ]


def ranking_lines(ranking: "Ranking") -> list[str]:
    """A bar for each selected column and the next few, on a logarithmic scale."""
    shown = list(ranking.evidence.items())[: len(ranking.columns) + _RUNNERS_UP]
    width = max(len(repr(name[:40])) for name, _ in shown)
    lines = [f"{'column':<{width}} {'nats':>10}"]
    for name, nats in shown:
        bar = ("#" if name in ranking.columns else ".") * round(_BAR * math.log10(max(nats, 1)))
        lines.append(f"{name[:40]!r:<{width}} {nats:>z10,.1f} {bar}".rstrip())
    rest = len(ranking.evidence) - len(shown)
    moved = f"The actions move {len(ranking.columns)} of {plural(len(ranking.evidence), 'column')}, marked #."
    none = "There is no evidence that the actions move any column."
    return [*lines, *[f"and {rest:,} more with less"] * (rest > 0), moved if ranking.columns else none]


def as_json(machine: Machine) -> dict[str, Any]:
    actions, states = machine.action_names, machine.assignment.tolist()
    return {
        "states": machine.n_states,
        **(asdict(machine.diagnosis) if machine.diagnosis else {}),
        "stochastic": machine.stochastic,
        "columns": machine.columns,
        "actions": actions,
        "transitions": machine.transitions.tolist(),
        "probabilities": [
            {"state": s, "action": actions[a], "next_state": t, "probability": round(share, 6)}
            for (s, a, t, _), share in zip(machine.edges.tolist(), machine.shares.tolist(), strict=True)
        ]
        if machine.stochastic
        else None,
        "terminal_states": machine.terminal_states.tolist(),
        "unseen": [{"state": s, "action": actions[a]} for s, a in machine.unseen.tolist()],
        "conflicts": [
            {"state": s, "action": actions[a], "next_state": t, "count": n} for s, a, t, n in machine.conflicts.tolist()
        ],
        "assignment": states if machine.encoder else dict(zip(machine.observation_names, states, strict=True)),
    }
