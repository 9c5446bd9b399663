"""Everything that decides a training run's result, and what a run reports."""

from dataclasses import dataclass, field, fields
from typing import Any

from acdfrepro.core.base import Method, require, require_method, whole

PROFILES = ("compact", "paper")
ABLATIONS = ("no-pressure", "no-jitter", "no-pressure-no-jitter", "no-warm-up")
MAX_CODES = 4096  # the growing quantiser compares every two codes at each step
MAX_K = 200  # the length of the track's episodes
# These were tuned on seeds below 10.
JITTER = 0.2  # the deviation of the noise through which the heads see a latent
HEAD_RATE, HIDDEN = 0.003, 128  # the heads' learning rate, and the width of their layers
FIT_STEPS, FIT_RATE = 4200, 0.003  # the defaults of `fit` and of the neural learner
MIN_SIDE, MAX_CHANNELS = 4, 16  # of a picture for the neural learner's own network


@dataclass(frozen=True)
class Recipe:
    """How a network is trained, whatever the network and the data."""

    method: Method
    seed: int
    K: int
    codes: int
    steps: int
    ablation: str = ""

    def __post_init__(self) -> None:
        require_method(self.method)
        for name, least in {"seed": 0, "K": 1, "codes": 1, "steps": 1}.items():
            object.__setattr__(self, name, whole(getattr(self, name), name, least))
        require(self.ablation in ("", *ABLATIONS), f"the ablations are {', '.join(ABLATIONS)}")
        require(self.codes <= MAX_CODES, f"{self.codes} codes are past the limit of {MAX_CODES}")
        require(self.K <= MAX_K, f"K={self.K} is past the limit of {MAX_K}")


@dataclass(frozen=True)
class Settings:
    """One training run on the maze or the track. `K`, `codes` and `steps` default to the profile's own values.

    The `paper` profile's are those that the paper's sweep chose. They are filled in at once, so `dataclasses.replace`
    keeps them. `ablation` takes a part out of the
    `compact` profile: `no-pressure` the penalty on a latent's length, `no-jitter` the noise on it,
    `no-pressure-no-jitter` both, and `no-warm-up` the steps before quantisation.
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
        require(self.environment in ("maze", "track"), f"the world must be 'maze' or 'track', not {self.environment!r}")
        require(self.profile in PROFILES, f"the profile must be 'compact' or 'paper', not {self.profile!r}")
        require(not self.ablation or self.profile == "compact", "only the compact profile has ablations")
        for name, default in self._profiles_sizes().items():
            object.__setattr__(self, name, whole(getattr(self, name) or default, name))
        object.__setattr__(self, "seed", self.recipe.seed)  # the recipe checks all the rest

    def _profiles_sizes(self) -> dict[str, int]:
        if self.profile == "compact":
            return {"K": 1, "codes": 128, "steps": 700}
        if self.environment == "maze":
            return {"K": 3, "codes": 108, "steps": 30_000}
        return {"K": 1, "codes": 80 if self.method == "acdf" else 120, "steps": 30_000}

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.method, self.seed, self.K, self.codes, self.steps, self.ablation)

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
    loss_curve: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Progress":
        return cls(**{item.name: document[item.name] for item in fields(cls) if item.name in document})
