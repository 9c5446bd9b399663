"""Learning a machine on the columns that the actions move."""

from collections.abc import Callable
from dataclasses import replace

from acdfrepro.core.base import plural
from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.io.wide import Wide
from acdfrepro.learners.columns.evidence import Steps
from acdfrepro.learners.columns.ranking import LAGS, THRESHOLD, codes_of, ranked
from acdfrepro.learners.findings import finding

TRIES = 2  # of each action from each observation, on average; with fewer, most of the log could not be tested


def on_selected_columns(wide: Wide, learn: Callable[[Trajectories], Machine], progress: bool) -> Machine:
    """The verdict is doubtful if a selected column is left out, or the actions move it in ways that the states lack."""
    codes = codes_of(wide, progress)
    ranking = ranked(wide.episodes, codes, progress)
    kept = _that_repeat(wide, ranking.columns)
    data = wide.narrowed(kept)
    machine = replace(learn(data), header=tuple(wide.names))

    states = machine.states_in(data)
    lags = [Steps.of(data, *ends, joint(states[ends[0]], states[ends[1]])) for ends in map(data.pairs, LAGS)]
    lost = [name for name in kept if max(steps.moves(codes[name]) for steps in lags) > THRESHOLD]
    if left_out := [name for name in ranking.columns if name not in kept or name in lost]:
        listed = ", ".join(repr(name[:40]) for name in left_out[:8]) + ", ..." * (len(left_out) > 8)
        cause = (
            f"the machine leaves out {plural(len(left_out), 'column')} that the actions move ({listed}): with "
            "them the rows would hardly repeat, or its states do not account for how they move"
        )
        found = finding("left-out-column", cause, columns=len(left_out), nats=ranking.evidence[left_out[0]])
        assert machine.diagnosis
        findings = [found, *(other for other in machine.diagnosis.findings if other.code != "untried")]
        causes = [each.cause for each in findings]
        diagnosis = replace(machine.diagnosis, verdict="doubtful", causes=causes, findings=findings, cannot_rule_out=[])
        return replace(machine, diagnosis=diagnosis)
    return machine


def _that_repeat(wide: Wide, names: list[str]) -> list[str]:
    """Take the columns with the fewest values first, since a noisy copy has more than what it copies."""
    most = max(len(wide.episodes) // (TRIES * wide.episodes.n_actions), 1)
    kept: list[str] = []
    for name in sorted(names, key=lambda name: wide.values[name].n_unique()):
        if wide.values[[*kept, name]].n_unique() <= most:
            kept.append(name)
    return [name for name in names if name in kept]
