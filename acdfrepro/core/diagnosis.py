"""How far to trust a machine."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """One reason why a verdict is not `sound`.

    Attributes:
        code: A name for its kind. A stored one still loads in later releases.
        cause: What was found, in plain words.
        evidence: The numbers behind it, by name.
        advice: What to do next.
    """

    code: str
    cause: str
    evidence: dict[str, float]
    advice: str


@dataclass(frozen=True)
class Answer:
    """The answer to one of the four questions that decide a verdict.

    Attributes:
        question: `markov`, `sufficient`, `identified` or `covered`.
        measure: What the statistic measures, in plain words.
        statistic: Its value on this data.
        threshold: The most that it may be; for `covered`, the least.
        passed: Whether it keeps to that.
    """

    question: str
    measure: str
    statistic: float
    threshold: float
    passed: bool

    def __str__(self) -> str:
        limit = f"{'at least' if self.question == 'covered' else 'at most'} {self.threshold:,}"
        return f"{'yes' if self.passed else 'no'} ({self.measure}: {self.statistic:,}, which must be {limit})"


@dataclass(frozen=True)
class Diagnosis:
    """How far to trust a learned machine.

    Attributes:
        verdict: `sound`; `partial`, if all agrees but some actions were never tried; or `doubtful`.
        causes: The reasons for any verdict but `sound`, in plain words.
        held_out_accuracy: The share of held-out transitions that the other transitions predict, among those whose
            observations are known. Labels are held out of the counts one step at a time. Of frames, a tenth is held
            out of the learning too.
        held_out_coverage: The share of held-out transitions whose observations are known from other steps.
        thin_observations: Those whose state rests on too little evidence: labels that were reached at most once,
            or frames that contradict the transition function.
        findings: For each cause, its code, its evidence and what to do next.
        cannot_rule_out: What could be so although no check shows it, in plain words.
        answers: One for each of the four questions. A machine that an earlier release saved has none.
    """

    verdict: str
    causes: list[str]
    held_out_accuracy: float | None
    held_out_coverage: float
    thin_observations: list[str]
    findings: list[Finding] = field(default_factory=list)
    cannot_rule_out: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
