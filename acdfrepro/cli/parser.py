"""The command line's grammar."""

import argparse
from ast import literal_eval
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from acdfrepro import __version__
from acdfrepro.core.base import AUTORESETS, LEARNERS, METHODS, InputError
from acdfrepro.experiments.registry import BENCHMARKS, DEEP_GRIDS, OF_OUR_ADDITIONS, OF_THE_PAPERS, Experiment

DEVICES = "cpu, cuda, cuda:N, mps, or by default auto"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # so that a new option never breaks an old script

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return parse


def _option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (equals and key.isidentifier()):
        raise argparse.ArgumentTypeError(f"must be KEY=VALUE, not {text!r}")
    try:
        return key, literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError):
        return key, value


def _command(group: Any, name: str, module: str, purpose: str, function: str = "") -> argparse.ArgumentParser:
    command = group.add_parser(name, help=purpose, description=purpose)
    command.add_argument("--json", action="store_true", help="print one JSON object instead of text")
    command.set_defaults(
        run=lambda arguments: getattr(import_module(f"acdfrepro.cli.{module}"), function or name)(arguments)
    )
    return command


def _seed(command: argparse.ArgumentParser) -> None:
    command.add_argument("--seed", type=_whole(0), default=0, metavar="N", help="default: 0")


def _horizon(command: argparse.ArgumentParser, note: str) -> None:
    command.add_argument("-K", type=_whole(1), help=f"the inverse loss's longest gap; {note}")


def _device(command: argparse.ArgumentParser) -> None:
    command.add_argument("--device", default="auto", help=DEVICES)


def _network(command: argparse.ArgumentParser) -> None:
    command.add_argument("--network", metavar="NAME", help="for neural: a module:function that builds your own")
    command.add_argument("--device", help=f"for neural: {DEVICES}")


def _learner(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--learner",
        metavar="NAME",
        help=f"{', '.join(LEARNERS)}, or your own as module:function; default: merge for labels, linear for frames",
    )


def _data(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a log (CSV, TSV, .xlsx, JSON Lines, Parquet or a folder of it; - for stdin), arrays (.npz, HDF5), or a "
        "Minari dataset",
    )
    command.add_argument(
        "--observation",
        action="append",
        metavar="COLUMN",
        help="repeat it, or use commas, to combine columns, or to list those to select from",
    )
    command.add_argument("--action", metavar="COLUMN", help="default: action")
    command.add_argument("--episode", metavar="COLUMN", help="default: episode, if there is one")
    command.add_argument(
        "--autoreset", choices=AUTORESETS, help="a vector environment's mode; default: by the evidence"
    )


def _workers(command: argparse.ArgumentParser) -> None:
    command.add_argument("--workers", type=_whole(1), metavar="N", help="jobs at once; default: one for each core")
    command.add_argument("--scheduler", metavar="ADDRESS", help="send the jobs to this Dask scheduler")


def _experiment(group: Any, experiment: Experiment, whose: str) -> None:
    command = _command(group, experiment.name, "reproduce", f"{whose}{experiment.purpose}", "reproduce")
    command.set_defaults(experiment=experiment)
    command.add_argument("--out", default="results", metavar="DIR", help="default: results")
    if "runner" in experiment.options:
        _workers(command)
    if "seed" in experiment.options:
        _seed(command)
    if "trials" in experiment.options:
        command.add_argument("--trials", type=_whole(1), default=50, metavar="N", help="default: 50")
    if "grid" in experiment.options:
        command.add_argument(
            "--grid", nargs="+", choices=DEEP_GRIDS, default=DEEP_GRIDS[:3], metavar="GRID",
            help=f"any of {', '.join(DEEP_GRIDS)}; default: the first three, which use the compact profile",
        )  # fmt: skip
    if "device" in experiment.options:
        _device(command)
    if "only" in experiment.options:
        command.add_argument("--only", choices=BENCHMARKS, help="run just one")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="acdfrepro", description="Understand, check and use 'Multistep Inverse Is Not All You Need'.")
    parser.add_argument("--version", action="version", version=f"acdfrepro {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    learn = _command(commands, "learn", "use", "learn the controllable machine from your own data")
    _data(learn)
    learn.add_argument("--select-columns", action="store_true", help="learn from the columns that the actions move")
    _learner(learn)
    learn.add_argument(
        "--method", choices=METHODS, help="the paper's exact search, on at most 16 observations; or neural's loss"
    )
    _horizon(learn, "with --method, found from the data by default; for neural, 5")
    _network(learn)
    _seed(learn)
    learn.add_argument(
        "--out", metavar="DIR", help="write the machine, its tables, a DOT graph and a report; neural resumes from here"
    )

    explore = _command(commands, "explore", "use", "learn an environment's machine, choosing the actions")
    explore.add_argument("env", metavar="ENV", help="a Gymnasium name, such as FrozenLake-v1 or acdfrepro/Lock-v0")
    explore.add_argument("--steps", type=_whole(1), default=100_000, metavar="N", help="at most; default: 100000")
    explore.add_argument(
        "--option", type=_option, action="append", default=[], metavar="KEY=VALUE", help="for the environment"
    )
    explore.add_argument("--no-resets", action="store_true", help="reset only when the environment ends an episode")
    _learner(explore)
    _network(explore)
    _seed(explore)
    explore.add_argument("--out", metavar="DIR", help="write what 'learn --out' does, and steps.npz, to go on from")

    columns = _command(commands, "columns", "use", "rank a table's columns by the evidence that the actions move them")
    _data(columns)
    columns.add_argument("--plot", metavar="FILE", help="draw it, as .png, .svg or .pdf")

    plan = _command(commands, "plan", "use", "print the shortest actions, or the best policy, between two observations")
    plan.add_argument("machine", metavar="MACHINE", help="the folder that 'learn --out' wrote, or its machine.json")
    plan.add_argument("start", metavar="FROM", help="an observation; for frames, an index or an .npy file")
    plan.add_argument("goal", metavar="TO", help="the same")
    plan.add_argument("--network", metavar="NAME", help="as it was given to 'learn', if it was")
    plan.add_argument("--encoder", metavar="NAME", help="the module:function of your own encoder, if it has one")
    plan.add_argument("--force", action="store_true", help="plan even if the machine is doubtful")

    analyze = _command(commands, "analyze", "use", "say whether AC-State and ACDF work on a model, and with what K")
    analyze.add_argument("model", metavar="MODEL", help="a catalog name, a JSON model, or a learned machine")
    analyze.add_argument("--objective", metavar="NAME", help="analyse this one too: by name, or as module:function")
    analyze.add_argument("--plot", metavar="FILE", help="draw it, as .png, .svg or .pdf")

    benchmark = _command(commands, "benchmark", "use", "score a learner on worlds whose true states are known")
    _learner(benchmark)
    benchmark.add_argument(
        "--worlds", nargs="+", default=["tabular"], metavar="WORLD",
        help="worlds, or the groups tabular, images, logs, frames, pictures, rendered, mixed, bits, "
        "'small pictures', hazards, slips, robots, taxi and unexplored; default: tabular",
    )  # fmt: skip
    benchmark.add_argument("--seeds", type=_whole(1), default=3, metavar="N", help="how many; default: 3")
    benchmark.add_argument("--seed", type=_whole(0), default=0, metavar="N", help="the first of them; default: 0")
    benchmark.add_argument("--out", metavar="DIR", help="write a row for each run to benchmark.csv here")
    _workers(benchmark)

    train = _command(commands, "train", "use", "train an encoder on one of the paper's image worlds")
    train.add_argument("world", choices=("maze", "track"))
    train.add_argument("--method", choices=METHODS, default="acdf", help="default: acdf")
    train.add_argument("--profile", choices=("compact", "paper"), default="compact", help="default: compact")
    _seed(train)
    _horizon(train, "default: the profile's")
    train.add_argument("--codes", type=_whole(1), metavar="N", help="the codebook's size; default: the profile's")
    train.add_argument("--steps", type=_whole(1), metavar="N", help="updates; default: the profile's")
    _device(train)
    train.add_argument(
        "--out", metavar="DIR", help="keep the checkpoint, encoder and result here, and resume from them"
    )

    purpose = "run an experiment and write its results"
    reproduce = commands.add_parser("reproduce", help=purpose, description=purpose)
    experiments = reproduce.add_subparsers(title="experiments", metavar="EXPERIMENT", required=True)
    for experiment in OF_THE_PAPERS:
        _experiment(experiments, experiment, "")
    for experiment in OF_OUR_ADDITIONS:
        _experiment(experiments, experiment, "ours: ")

    check = _command(commands, "check", "use", "run every check of the paper's claims and print the scorecard")
    check.add_argument("--strict", action="store_true", help="exit with 1 if any verdict is not the expected one")
    return parser
