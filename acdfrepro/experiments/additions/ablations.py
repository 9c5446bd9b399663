"""What each part of the verdict, of the learners and of `explore` is for. `pictures` has the neural learner's stages.

The product has no switches, so a part is switched off by replacing it here.
"""

from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from acdfrepro.core.quotient import Quotient
from acdfrepro.experiments.benchmark import run_grid
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.learners.merge.reduction import drop_clocks
from acdfrepro.worlds.cases import BY_COLUMN, CASES, ENCODERS, ONE_AXIS, UNMARKED, case_task

FIRST_SEED = 9000  # no part was tuned on these
SLIPS = "many slips, and another hazard"


class Part(NamedTuple):
    name: str
    target: str  # below `acdfrepro`
    replacement: Any
    world: str


def _nothing(*_: Any) -> list:
    return []


def _zeros(first: Any, *_: Any) -> Any:
    return np.zeros(first.n_states)


def _ones(first: Any) -> Any:
    return np.ones(first.n_states, bool)


def _unchanged(first: Any, *_: Any) -> Any:
    return first


def _no_last_visit(steps: Any) -> Any:
    return 0 * steps.state


def _no_merges(machine: Any) -> Any:
    return np.arange(machine.n_states)


def _heeding_rare(machine: Any, terminal: Any, ignore_rare: bool = False) -> Any:
    return drop_clocks(machine, terminal)


def _no_directions(components: Any, *_: Any) -> Any:
    return components[:0].T


def _no_terminal(table: Any, phase: Any, terminal: Any) -> Quotient:
    return Quotient(table, phase, terminal[:0])


PARTS = {
    "Markov": [
        Part("predictors of the result", "diagnosis.markov._predictors", _nothing, "hidden state"),
        Part("the last visit", "diagnosis.markov._at_last_visit", _no_last_visit, "a toggled lamp"),
        Part("recent visits", "diagnosis.markov.recency_tests", _nothing, "a far switch"),
        Part("a kept key", "diagnosis.recency._key_test", lambda *_: 0, "a key on ice"),
        Part("gathered conflicts", "diagnosis.markov._at_one_state", _nothing, "look-alikes in single steps"),
        Part("mixed endings", "diagnosis.markov._mixed_endings", _nothing, "a hidden ending"),
        Part("evenly spaced conflicts", "diagnosis.markov._evenly_spaced", _nothing, UNMARKED),
        Part("sticky actions", "diagnosis.markov.sticky_rate", lambda *_: 0, "sticky CliffWalking"),
    ],
    "Sufficient": [
        Part("the next label", "diagnosis.sufficient.dependence", lambda *_: 0, BY_COLUMN),
        Part("pairs of frames", "core.association.with_pair", lambda *_: 0, "a grid, read by its column"),
        Part("frames and the policy", "core.association.with_mean", lambda *_: 0, "any hazard, in frames"),
        Part("final frames", "core.association.with_some_pixel", lambda *_: 0, "two endings, read as one"),
    ],
    "Identified": [
        Part("labels that rarely repeat", "diagnosis.identified._rarely_repeats", _nothing, "few rows"),
        Part("mispredicted frames", "diagnosis.identified.MAX_CONFLICTS", 1, "frames on ice"),
        Part("impossible steps", "diagnosis.identified.MAX_MISREAD", 1, "misread frames"),
        Part("single steps", "diagnosis.identified.MIN_STEPS", 0, "half a ring, in single steps"),
        Part("rare states of frames", "diagnosis.identified.is_busy", _ones, "any hazard, in frames"),
        Part("rare states of labels", "diagnosis.identified.is_busy", _ones, "clocks"),
        Part("no control", "diagnosis.identified._no_control", _nothing, "goal-seeking"),
        Part("guessed merges", "diagnosis.identified.guessed_observations", _zeros, "habits"),
        Part("twins", "diagnosis.identified.possible_twins", _nothing, "few rows"),
        Part("too many or too few labels", "diagnosis.identified.odd_labels", _nothing, "a switch in short episodes"),
        Part("unusual variety of frames", "diagnosis.identified.odd_frames", _nothing, "two starts, read as one"),
        Part("siblings", "diagnosis.identified._siblings", _nothing, "noise on ice, kept"),
        Part("clocks", "diagnosis.identified._clock", _nothing, "a clock, kept"),
    ],
    "Covered": [
        Part("more tries if steps conflict", "diagnosis.covered.tries_needed", lambda _: 1, "a rare action that slips")
    ],
    "merge": [
        Part("the held-out gain", "learners.merge.learner.held_out_gain", lambda *_: 0, ONE_AXIS),
        Part("few wrong steps", "learners.merge.learner.rests_on_few_steps", _nothing, "a ring with one jump"),
        Part("attaching loose states", "learners.merge.closure._attach_loose", _no_merges, "1% wrong actions"),
        Part("placing starts", "learners.merge.learner.place_starts", _unchanged, "few rows"),
        Part("merging twins", "learners.merge.learner.merge_twins", _unchanged, "goal-seeking"),
        Part("ignoring rare states", "learners.merge.learner.drop_clocks", _heeding_rare, "a clock in a thin log"),
        Part("support for a merge", "learners.merge.reduction.is_busy", _zeros, "no cycles"),
        Part("terminal states", "learners.merge.reduction.Quotient", _no_terminal, "noisy Taxi"),
        Part("moving observations", "learners.slips.learner.moved", _unchanged, SLIPS),
        Part("splitting states", "learners.slips.learner.split", _unchanged, SLIPS),
    ],
    "linear": [
        Part("three tries", "learners.linear.candidates.TRIES", 1, "permuted track"),
        Part("dropping pixels", "learners.linear.candidates.FEWEST", np.inf, "noisy maze"),
        Part("a cost for each state", "learners.linear.candidates.STATE_COST", 0, "any hazard, in frames"),
        Part(
            "successors' directions",
            "learners.linear.candidates._successor_directions",
            _no_directions,
            "permuted maze",
        ),
    ],
    "explore": [
        Part("ending a round early", "pipeline.exploring.loop.SEGMENTS", 1, "DoorKey"),
        Part("a cost for any trip", "pipeline.exploring.policy.TRIP_COST", 1, "unexplored Taxi"),
        Part("need before distance", "pipeline.exploring.policy.NEED_POWER", 1, "unexplored Taxi"),
    ],
}
SEEDS = {"hidden state": 60, "goal-seeking": 60, "few rows": 400, "habits": 80, "no cycles": 30}
SEEDS |= {SLIPS: 60, "any hazard, in frames": 60, "1% wrong actions": 8, "a clock in a thin log": 30}
SEEDS |= {"a rare action that slips": 60, "clocks": 60, "permuted track": 10}
SEEDS |= dict.fromkeys(["noisy maze", "sticky CliffWalking"], 3)
SEEDS |= dict.fromkeys(["noisy Taxi", "DoorKey", "unexplored Taxi"], 2)
_BY_NAME = {part.name: part for parts in PARTS.values() for part in parts}


def jobs() -> list[tuple[str, str, int]]:
    """Each world is also run with every part, under the name `none`."""
    arms = [(part.name, part.world) for part in _BY_NAME.values()]
    arms += [("none", world) for world in dict.fromkeys(world for _, world in arms)]
    return [(*arm, FIRST_SEED + turn) for arm in arms for turn in range(SEEDS.get(arm[1], 10))]


def ablated(job: tuple[str, str, int]) -> pd.DataFrame:
    name, world, seed = job
    part = _BY_NAME.get(name)
    with patch(f"acdfrepro.{part.target}", part.replacement) if part else nullcontext():
        learner = (lambda _: ENCODERS[world]) if world in ENCODERS else None
        made = partial(case_task, world) if world in CASES | ENCODERS else world
        run = run_grid(learner, [(made, seed)], Runner(1))
    return run.assign(without=name, world=world)


def digest(runs: pd.DataFrame) -> pd.DataFrame:
    """For each part, totals over its runs: with every part, and after the arrow without that one."""
    is_sound, is_exact = runs.verdict == "sound", runs.truth == "exact"
    measures = {
        "right machines": runs.truth.isin(["exact", "unfinished"]),
        "falsely trusted": (is_sound & ~is_exact) | ((runs.verdict == "partial") & (runs.truth == "wrong")),
        "rightly sound": is_sound & is_exact,
        "steps": runs.rows,
    }
    totals, rows = pd.DataFrame(measures).groupby([runs.without, runs.world]).sum(), []
    for whole, parts in PARTS.items():
        for name, _, _, world in parts:
            both = totals.loc[[("none", world), (name, world)]]
            changes = [f"{measure}: {one:,} → {other:,}" for measure, (one, other) in both.items() if one != other]
            rows.append((whole, name, world, SEEDS.get(world, 10), "; ".join(changes) or "no change"))
    return pd.DataFrame(rows, columns=["of", "part", "world", "runs", "without the part"])


def reproduce(runner: Runner) -> Outcome:
    runs = pd.concat(runner.map(ablated, jobs(), "ablations"), ignore_index=True)
    return Outcome((runs,), digest(runs))
