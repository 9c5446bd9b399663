"""Everything that decides a training run's result, and what a run reports."""

from dataclasses import dataclass, field, fields
from typing import Any

from acdfrepro.base import Method, require, require_method

PROFILES = ("compact", "paper")
ABLATIONS = ("no-pressure", "no-warm-up")
MAX_CODES, MAX_K = 4096, 200


@dataclass(frozen=True)
class Settings:
    """One training run. `K`, `codes` and `steps` default to the profile's own values.

    The `paper` profile's are those that the paper's sweep chose. `ablation` takes one part out of
    the `compact` profile: `no-pressure` (toward few states) or `no-warm-up`.
    """

    environment: str
    method: Method = "acdf"
    profile: str = "compact"
    seed: int = 0
    K: int = 0
    codes: int = 0
    steps: int = 0
    ablation: str = ""

    def __post_init__(self) -> None:
        require(
            self.environment in ("maze", "track"),
            f"the world must be 'maze' or 'track', not {self.environment!r}",
        )
        require_method(self.method)
        require(self.profile in PROFILES, f"the profile must be 'compact' or 'paper', not {self.profile!r}")
        require(self.ablation in ("", *ABLATIONS), f"the ablations are {' and '.join(ABLATIONS)}")
        require(not self.ablation or self.profile == "compact", "only the compact profile has ablations")
        require(min(self.seed, self.K, self.codes, self.steps) >= 0, "seed, K, codes and steps cannot be negative")
        require(self.codes <= MAX_CODES, f"{self.codes} codes are past the limit of {MAX_CODES}")
        require(self.K <= MAX_K, f"K={self.K} is past the limit of {MAX_K}, the length of the track's episodes")
        if self.profile == "compact":
            defaults = (1, 128, 700)
        elif self.environment == "maze":
            defaults = (3, 108, 30_000)
        else:
            defaults = (1, 80 if self.method == "acdf" else 120, 30_000)
        for name, default in zip(("K", "codes", "steps"), defaults, strict=True):
            object.__setattr__(self, name, getattr(self, name) or default)

    @property
    def name(self) -> str:
        """A folder name that differs whenever a setting does."""
        words = [self.profile, self.environment, self.method, self.ablation]
        numbers = [f"{name}{getattr(self, name)}" for name in ("K", "codes", "steps", "seed")]
        return "_".join(filter(None, words + numbers))


@dataclass
class Progress:
    """How far a run has come. With the weights, this is all that resuming needs."""

    step: int = 0
    recent_losses: list[float] = field(default_factory=list)
    lowest_loss: float | None = None
    evaluations: list[dict[str, Any]] = field(default_factory=list)
    cpu_seconds: float = 0.0
    status: str = "running"

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Progress":
        return cls(**{item.name: document[item.name] for item in fields(cls)})
