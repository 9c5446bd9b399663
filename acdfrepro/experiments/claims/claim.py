"""What a claim is, and how a check becomes a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from typing import NamedTuple


class Finding(NamedTuple):
    """`holds` is the claim in substance; `exactly` is the claim to the letter."""

    got: str
    holds: object
    exactly: object = True

    @property
    def verdict(self) -> str:
        return "not reproduced" if not self.holds else "reproduced" if self.exactly else "reproduced with a caveat"


Check = Callable[[], Finding]


@dataclass(frozen=True)
class Claim:
    topic: str
    where: str
    statement: str
    check: Check

    def row(self) -> dict[str, str]:
        finding, how = self.check(), " ".join(cleandoc(self.check.__doc__ or "").split())
        claim = {"topic": self.topic, "where": self.where, "claim": self.statement}
        return {**claim, "verdict": finding.verdict, "what we got": finding.got, "check": how}


class Claims:
    """A decorator that collects checks. A check's docstring says, on the scorecard, what it does."""

    def __init__(self) -> None:
        self.all: list[Claim] = []

    def __call__(self, topic: str, where: str, statement: str) -> Callable[[Check], Check]:
        def register(check: Check) -> Check:
            self.all.append(Claim(topic, where, statement, check))
            return check

        return register
