"""Every experiment that `acdfrepro reproduce` runs. Importing this loads none of them."""

from importlib import import_module
from typing import Any, NamedTuple

DEEP_GRIDS = ("table1", "sweep", "ablations", "paper", "paper-rest", "paper-sweep")
BENCHMARKS = ("tabular", "search", "graph", "training", "logs", "scaling", "start")


class Outcome(NamedTuple):
    tables: tuple[Any, ...]  # a data frame for each of the experiment's `tables`, unless it has written them itself
    summary: Any  # a data frame


class Experiment(NamedTuple):
    """Its module has a function `reproduce`, from its `options` by name to an `Outcome`."""

    module: str
    purpose: str
    tables: tuple[str, ...]
    options: tuple[str, ...] = ("runner",)
    needs: tuple[str, ...] = ()  # optional libraries

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]

    def run(self, **options: Any) -> Outcome:
        for library in self.needs:  # so that a missing one fails before an hour's work
            import_module(library)
        return import_module(f"acdfrepro.experiments.{self.module}").reproduce(**options)


OF_THE_PAPERS = (
    Experiment("tabular", "the paper's Figures 4, 13 and 14", ("tabular",), ("runner", "seed", "trials")),
    Experiment(
        "deep",
        "the paper's Table 1, its sweeps, and ablations of the compact profile",
        ("deep", "deep_ablations", "deep_losses"),
        ("runner", "out", "grid", "device"),
    ),
    Experiment("census", "every machine of up to five states, and samples of larger ones", ("census",)),
    Experiment(
        "video",
        "learning without actions: bounds, torch learners, and the bridge",
        ("video_decoders", "video_returns", "video_bounds", "video_bridge"),
    ),
)
OF_OUR_ADDITIONS = (
    Experiment(
        "additions.logs",
        "the merge learner on the benchmark's logs, and on the paper's four models",
        ("log_recovery", "log_curves"),
    ),
    Experiment("additions.slips", "the merge learner on the benchmark's worlds whose moves slip", ("slips",)),
    Experiment("additions.frames", "the linear learner on the benchmark's frames", ("frames",)),
    Experiment(
        "additions.pictures",
        "the neural learner on the benchmark's pictures, and without each stage",
        ("pictures", "pictures_ablation", "pictures_linear"),
        needs=("minigrid",),
    ),
    Experiment(
        "additions.networks",
        "deep.fit with plain networks, by ACDF and by AC-State",
        ("networks",),
        needs=("minigrid",),
    ),
    Experiment(
        "additions.exploring",
        "explore on the benchmark's unexplored worlds, and its verdicts",
        ("exploring", "exploring_verdicts"),
        needs=("minigrid",),
    ),
    Experiment(
        "additions.verdicts",
        "the verdict against the truth, on the benchmark's hazards",
        ("verdicts", "verdicts_large"),
        needs=("minigrid",),
    ),
    Experiment(
        "additions.ablations",
        "the verdict, the other learners and explore, without each of their parts",
        ("ablations",),
        needs=("minigrid",),
    ),
    Experiment(
        "additions.columns",
        "the choice of columns, on the benchmark's robots and on Atari's memory",
        ("columns_atari", "columns", "columns_large"),
    ),
    Experiment("additions.payoff", "Q-learning on Taxi under noise, with and without a learned machine", ("payoff",)),
    Experiment("additions.speed", "the benchmarks of time and memory", ("speed",), ("only",), needs=("minigrid",)),
)
