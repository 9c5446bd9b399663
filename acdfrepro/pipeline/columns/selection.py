"""Choosing the columns to learn from, and checking afterwards that the machine leaves out none that matters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from acdfrepro.core.base import plural
from acdfrepro.core.diagnosis import Finding
from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.findings import doubted, finding
from acdfrepro.io.wide import Wide, read_wide
from acdfrepro.pipeline.columns.evidence import Steps
from acdfrepro.pipeline.columns.ranking import LAGS, THRESHOLD, Codes, Ranking, codes_of, ranked

SUSPECT = THRESHOLD / 2  # nats; chance gives so much at most once in 1,800 tries
TRIES = 2  # of each action from each observation, on average; with fewer, most of the log could not be tested


@dataclass(frozen=True)
class Selection:
    """`data` has labels made of the chosen columns of `wide`."""

    wide: Wide
    codes: Codes
    ranking: Ranking
    data: Trajectories

    @classmethod
    def of(cls, source: Any, actions: ArrayLike | None, episodes: ArrayLike | None, progress: bool) -> "Selection":
        wide = read_wide(source, actions, episodes)
        codes = codes_of(wide, progress)
        ranking = ranked(wide.episodes, codes, progress)
        if wide.weigh_markers(_that_repeat(wide, ranking.columns)):
            codes = codes_of(wide, progress)
            ranking = ranked(wide.episodes, codes, progress)
        return cls(wide, codes, ranking, wide.narrowed(_that_repeat(wide, ranking.columns)))

    def checked(self, machine: Machine) -> Machine:
        """The verdict is doubtful if the machine leaves out a column that the actions move, or may well move."""
        header, diagnosis = tuple(self.wide.names), machine.diagnosis
        assert diagnosis
        if doubts := [*_left_out(machine, self.data, self.codes, self.ranking), *_untested(self.wide)]:
            diagnosis = doubted(diagnosis, [*doubts, *diagnosis.findings])
        elif diagnosis.cannot_rule_out and len(machine.columns) < len(header):
            caveat = "a column that the actions move too seldom, too slowly or too late for the test to show it"
            diagnosis = replace(diagnosis, cannot_rule_out=[*diagnosis.cannot_rule_out, caveat])
        unreduced = machine.unreduced and replace(machine.unreduced, header=header)
        return replace(machine, header=header, unreduced=unreduced, diagnosis=diagnosis)


def _left_out(machine: Machine, data: Trajectories, codes: Codes, ranking: Ranking) -> Iterator[Finding]:
    """Given the states at both ends, a column that the machine accounts for says no more about the action."""
    states = machine.states_in(data)
    lags = [Steps.of(data, first, last, joint(states[first], states[last])) for first, last in map(data.pairs, LAGS)]
    lost = [
        name
        for name in ranking.columns
        if name not in machine.columns or max(steps.moves(codes[name]) for steps in lags) > THRESHOLD
    ]
    if lost:
        cause = (
            f"the machine leaves out {plural(len(lost), 'column')} that the actions move ({_listed(lost)}): the "
            "rows would hardly repeat otherwise, or its states do not account for those moves"
        )
        yield finding("left-out-column", cause, columns=len(lost), nats=ranking.evidence[lost[0]])
    elif close := [name for name, nats in ranking.evidence.items() if nats > SUSPECT and name not in ranking.columns]:
        cause = f"the actions may also move {_listed(close)}, but the evidence is too weak to select by"
        advice = "Log more steps in which that column changes, or name it as part of the observation."
        yield finding("left-out-column", cause, advice, nats=ranking.evidence[close[0]], needed=THRESHOLD)


def _untested(wide: Wide) -> Iterator[Finding]:
    if wide.untested:
        cause = f"the actions may also move {_listed(list(wide.untested))}, for which the log has no next value"
        advice = "Log that column's next value too, or list the columns to select from."
        yield finding("left-out-column", cause, advice, columns=len(wide.untested))


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:8]) + ", ..." * (len(names) > 8)


def _that_repeat(wide: Wide, names: list[str]) -> list[str]:
    """Take the columns with the fewest values first, since a noisy copy has more than what it copies."""
    most = max(len(wide.episodes) // (TRIES * wide.episodes.n_actions), 1)
    kept: list[str] = []
    for name in sorted(names, key=lambda name: wide.values[name].n_unique()):
        if wide.values[[*kept, name]].n_unique() <= most:
            kept.append(name)
    return [name for name in names if name in kept]
