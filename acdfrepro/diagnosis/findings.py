"""Findings, which explain why a question failed, each with what to do about it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from numpy.typing import NDArray

from acdfrepro.core.diagnosis import Answer, Diagnosis, Finding
from acdfrepro.core.statistics import SIGMAS

ADVICE = {
    "markov": {
        "unmarked-resets": "Mark where episodes end, with a flag, an episode's number or a step counter.",
        "hidden-state": "Log what else the system remembers, or add the last few steps to the observation.",
        "gathered-conflicts": "Look at that state's observations and conflicts: they may hide two states.",
    },
    "sufficient": {
        "missed-control": "Check whether you left out a column of the log. If the moves slip, log more steps.",
        "frames-know-more": "Log more steps, crop the frames to what matters, or give a network of your own.",
        "mixed-state": "Log some steps with random actions. Check whether one state's frames show two situations.",
    },
    "identified": {
        "no-comparison": "Log some steps with random actions.",
        "no-control": "Check that each row holds an observation and the action taken next, and log more steps.",
        "rarely-repeats": "Log more steps, or select the columns, so that no time stamp makes the rows unique.",
        "not-deterministic": "Look at the conflicts and the other findings. Slips can be learned only from labels.",
        "unsupported-merge": "Log longer episodes, and some steps with random actions.",
        "rare-states": "Log more steps near the states with the fewest visits.",
        "not-minimal": "Drop any clock from the observations, log more steps, or try another learner.",
    },
    "covered": {
        "few-rows": "Log more steps, above all from the states with the fewest visits.",
        "untried": "Take the actions that are listed as untried, and go on from wherever they lead.",
    },
    # These are about how the machine was made, and not about how it fits its data.
    "the exact search": {"short-horizon": "Give a larger K. If you leave K out, it is found from the data."},
    "selecting columns": {
        "left-out-column": "Log more steps, or round off the column's values. If the column is redundant, delete it.",
    },
    "explore": {"unconfirmed": "Allow more steps. If a state cannot be reached again, allow resets."},
}

Answered = tuple[Answer, list[Finding]]
Doubts = Iterator[tuple[NDArray, Finding]]  # some states, perhaps none, and why they are in doubt


def finding(code: str, cause: str, advice: str = "", **evidence: float) -> Finding:
    plain = {name: value if isinstance(value, int) else float(f"{value:.4g}") for name, value in evidence.items()}
    return Finding(code, cause, plain, advice or next(group[code] for group in ADVICE.values() if code in group))


def by_strongest(question: str, measure: str, tests: Iterable[Finding]) -> Answered:
    """Answer a question by the strongest of some permutation tests. Each is given as the finding if it fails."""
    strongest = {test.code: test for test in sorted(tests, key=lambda test: test.evidence["sigmas"])}
    sigmas, limit = max((test.evidence["sigmas"] for test in strongest.values()), default=0.0), round(SIGMAS, 2)
    failed = [test for test in strongest.values() if round(test.evidence["sigmas"], 2) > limit]
    failed.sort(key=lambda test: list(ADVICE[question]).index(test.code))
    return Answer(question, measure, round(sigmas, 2) or 0.0, limit, not failed), failed


def doubted(diagnosis: Diagnosis, findings: list[Finding]) -> Diagnosis:
    """The same measurements, with a doubtful verdict for these reasons."""
    causes = [found.cause for found in findings]
    return replace(diagnosis, verdict="doubtful", causes=causes, findings=findings, cannot_rule_out=[])
