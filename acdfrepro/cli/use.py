"""The commands for a user's own data and models. Each checks its input before it loads anything slow."""

import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from acdfrepro.cli.output import as_text, records, show, wrapped
from acdfrepro.core.base import METHOD_TITLES, plural, require
from acdfrepro.core.plugins import in_one_line
from acdfrepro.io.files import STDIN, read_json
from acdfrepro.io.writing import table_files, writable_folder


def _look_here_for(*names: str | None) -> None:
    """Let `module:function` find a file in the current folder, as `python -m` would."""
    if any(name and ":" in name for name in names):
        sys.path.insert(0, str(Path.cwd()))


def _require_files(arguments: Namespace) -> None:
    for path in arguments.files:
        may_be_minari = Path(path).is_dir() or re.search(r"-v\d+$", path)
        is_file = Path(path).is_file() or Path(f"{path}.journal").is_file()  # all that a killed `explore` may leave
        require(path == STDIN or is_file or may_be_minari, f"cannot read {path}: there is no such file")


def _require_plot(arguments: Namespace) -> None:
    if arguments.plot:
        require(
            Path(arguments.plot).suffix.lower() in (".png", ".svg", ".pdf"), "--plot must end in .png, .svg or .pdf"
        )
        writable_folder(Path(arguments.plot).parent, [Path(arguments.plot).name])


def _read(arguments: Namespace, reader: Callable) -> Any:
    observation = arguments.observation and [name for names in arguments.observation for name in names.split(",")]
    columns = {"observation": observation, "action": arguments.action, "episode": arguments.episode}
    named = {role: name for role, name in columns.items() if name}
    return reader(arguments.files, None, None, arguments.autoreset, **named)


def learn(arguments: Namespace) -> None:
    has_horizon = arguments.method or arguments.learner == "neural"
    require(has_horizon or not arguments.K, "-K needs --method; the default learner has no K")
    _require_files(arguments)
    from acdfrepro.report.files import result_folder, write_report

    out = arguments.out and result_folder(arguments.out, arguments.files, arguments.learner == "neural")
    from acdfrepro.io.sources import as_trajectories
    from acdfrepro.learners.choice import choose_learner
    from acdfrepro.pipeline import learning
    from acdfrepro.report.summary import as_json, summary

    _look_here_for(arguments.learner, arguments.network)
    training = {"network": arguments.network, "device": arguments.device}
    # A wrong name fails before any reading.
    choose_learner(arguments.learner, arguments.method, arguments.K, **training)
    if arguments.select_columns:
        from acdfrepro.io.wide import read_wide

        source = _read(arguments, read_wide)
        data = source.episodes
    else:
        source = data = _read(arguments, as_trajectories)
    options = {name: getattr(arguments, name) for name in ("learner", "method", "K", "select_columns", "seed")}
    folder = out if out and arguments.learner == "neural" else None
    machine = learning.learn(source, **options, **training, folder=folder, progress=True)
    data = source.episodes if arguments.select_columns else data  # the selected columns may have shown more ends
    lines = [*data.notes, *summary(machine)]
    if arguments.json:
        print(*data.notes, sep="\n", file=sys.stderr)
    if out:
        write_report(machine, out, data.observations)
        lines.append(f"Wrote the machine and its tables to {out}; open {out / 'report.html'}.")
    show(arguments, wrapped("\n".join(lines)), as_json(machine))


def explore(arguments: Namespace) -> int:
    from acdfrepro.report.files import STEPS_FILE, clear_result, result_folder, write_report

    keep = arguments.out and Path(arguments.out, STEPS_FILE)
    out = arguments.out and result_folder(arguments.out, [str(keep)], arguments.learner == "neural")
    from acdfrepro.pipeline.exploring.running import run
    from acdfrepro.report.summary import as_json, summary

    _look_here_for(arguments.learner, arguments.env, arguments.network)
    training = {"network": arguments.network, "device": arguments.device}
    how = arguments.seed, arguments.learner, not arguments.no_resets, keep or None, True, dict(arguments.option)
    with in_one_line(f"exploring {arguments.env} failed", but=(OSError, MemoryError, ModuleNotFoundError)):
        # The folder's machine is not that of the new steps, and this run may be killed before it has another.
        found = run(arguments.env, arguments.steps, *how, lambda: clear_result(out) if out else None, **training)
    steps = len(found.data.pairs()[0])
    reason = "Confirmed" if found.is_confirmed else "Interrupted" if found.was_interrupted else "Not confirmed"
    lines = [f"{reason} after {steps:,} of {plural(arguments.steps, 'step')}.", *summary(found.machine)]
    if found.stored_steps:
        lines.insert(
            0, f"Went on from the {plural(found.stored_steps, 'step')} in {keep}, which count towards --steps."
        )
    if out:
        write_report(found.machine, out, found.data.observations)
        lines.append(f"Wrote the steps, the machine and its tables to {out}; open {out / 'report.html'}.")
    about = {"steps": steps, "confirmed": found.is_confirmed, "interrupted": found.was_interrupted}
    show(arguments, wrapped("\n".join(lines)), as_json(found.machine) | about)
    return 130 if found.was_interrupted else 0


def columns(arguments: Namespace) -> None:
    _require_files(arguments)
    _require_plot(arguments)
    from acdfrepro.io.wide import read_wide
    from acdfrepro.pipeline.columns.ranking import rank_columns
    from acdfrepro.report.summary import ranking_lines

    wide = _read(arguments, read_wide)
    ranking = rank_columns(wide, progress=True)
    if arguments.json:
        print(*wide.episodes.notes, sep="\n", file=sys.stderr)
    if arguments.plot:
        from acdfrepro.plots.columns import draw_ranking

        draw_ranking(ranking).save(arguments.plot)
    show(arguments, "\n".join([*map(wrapped, wide.episodes.notes), *ranking_lines(ranking)]), asdict(ranking))


def plan(arguments: Namespace) -> None:
    from acdfrepro.control import planning
    from acdfrepro.io.frames import read_frame
    from acdfrepro.pipeline.loading import load_machine
    from acdfrepro.report.summary import policy_lines

    _look_here_for(arguments.network, arguments.encoder)
    machine = load_machine(arguments.machine, network=arguments.network, encoder=arguments.encoder)
    ends = [
        read_frame(end) if end.lower().endswith(".npy") and end not in machine.observation_names else end
        for end in (arguments.start, arguments.goal)
    ]
    actions = planning.plan(machine, *ends, force=arguments.force)
    verdict = machine.diagnosis and machine.diagnosis.verdict
    if verdict == "doubtful":
        print("warning: this machine's verdict is doubtful, so the plan may be wrong", file=sys.stderr)
    if actions == []:
        print("No action is needed: the two observations have the same state.", file=sys.stderr)
    text = "No known sequence of actions leads there." if actions is None else "\n".join(actions)
    document: dict[str, Any] = {
        "reachable": actions is not None,
        "actions": actions,
        "verdict": verdict,
        "stochastic": machine.stochastic,
    }
    if machine.stochastic:
        empty = {"policy": None, "chance_of_success": 0.0, "expected_steps": None}
        document |= empty if actions is None else {name: getattr(actions, name) for name in empty}
    if machine.stochastic and actions:
        text = "\n".join(policy_lines(machine, actions))
    show(arguments, text, document)


def analyze(arguments: Namespace) -> None:
    from acdfrepro.io.machines import machine_from, read_machine
    from acdfrepro.io.models import model_from
    from acdfrepro.worlds import catalog

    _require_plot(arguments)
    subject, path = arguments.model, Path(arguments.model)
    if subject not in catalog.NAMES:
        require(
            path.exists(),
            f"{subject} is neither a file nor a model in the catalog: {', '.join(catalog.NAMES)}",
        )
        if path.is_dir():
            subject = read_machine(path)
        else:
            document = read_json(path)
            subject = (machine_from if "format" in document else model_from)(document, path)
    from acdfrepro.theory import analysis

    if getattr(subject, "diagnosis", None) and subject.diagnosis.verdict == "doubtful":
        print("warning: this machine's verdict is doubtful, and so is its analysis", file=sys.stderr)
    _look_here_for(arguments.objective)
    result = analysis.analyze(subject, objective=arguments.objective, progress=True)
    if arguments.plot:
        from acdfrepro.plots.analysis import draw_analysis

        draw_analysis(result).save(arguments.plot)
    show(arguments, wrapped(str(result)), vars(result))


def benchmark(arguments: Namespace) -> None:
    out = arguments.out and writable_folder(arguments.out, table_files("benchmark"))
    from acdfrepro.experiments.benchmark import benchmark, digest
    from acdfrepro.experiments.store import write_table

    _look_here_for(arguments.learner)
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    where = {"workers": arguments.workers, "scheduler": arguments.scheduler}
    runs = benchmark(arguments.learner, arguments.worlds, seeds, **where, progress=True)
    summary, files = digest(runs).reset_index(), []
    lines = [as_text(summary), f"Solved {runs.solved.sum()} of {plural(len(runs), 'run')}."]
    for (world, error), count in runs[runs.error != ""].value_counts(["world", "error"], sort=False).items():
        lines.append(wrapped(f"{plural(count, 'run')} failed on {world}: {error}"))
    if out:
        words = ["--learner", arguments.learner] if arguments.learner else []
        words += ["--worlds", *arguments.worlds, "--seeds", str(len(seeds)), "--seed", str(seeds[0])]
        files.append(str(write_table(out, "benchmark", runs, f"acdfrepro benchmark {shlex.join(words)}")))
        lines.append(f"Wrote {files[0]}.")
    show(arguments, "\n".join(lines), {"runs": records(runs), "summary": records(summary), "files": files})


def train(arguments: Namespace) -> None:
    from acdfrepro.deep.settings import Settings

    K, codes, steps = (size or 0 for size in (arguments.K, arguments.codes, arguments.steps))
    settings = Settings(arguments.world, arguments.method, arguments.profile, arguments.seed, K, codes, steps)
    runs = writable_folder(arguments.out) if arguments.out else None
    from acdfrepro.experiments.deep_runs import finished, save_record, train_record
    from acdfrepro.worlds.open_loop import SUCCESS_PERCENT

    record = (runs and finished(settings, runs)) or train_record(settings, runs, arguments.device, progress=True)
    last = record["evaluations"][-1]
    lines = [
        f"{METHOD_TITLES[settings.method]} on the {settings.environment}, {settings.profile} profile, "
        f"seed {settings.seed}: "
        f"{last['planning_percent']:.1f}% of plans succeed after {last['step']:,} steps, with "
        f"{last['codes_used']} codes in use.",
        f"That {'passes' if last['planning_percent'] >= SUCCESS_PERCENT else 'fails'} the test, which "
        f"asks for {SUCCESS_PERCENT:g}%.",
    ]
    if record["status"] != "ok":
        lines.append(f"The run ended with a {record['status']}.")
    if runs:
        save_record(record, runs)
        lines.append(f"The encoder and the result are in {runs / settings.name}.")
    show(arguments, "\n".join(lines), record)


def check(arguments: Namespace) -> int:
    from acdfrepro.experiments.claims import scorecard

    card = scorecard(progress=True)
    blocks = [
        wrapped(
            f"[{row['verdict']}] {row['where']}: {row['claim']}\n"
            f"    Check ({row['evidence']}): {row['check']}\n    Got: {row['what we got']}"
        )
        for row in records(card)
    ]
    totals = ", ".join(f"{count} {verdict}" for verdict, count in card.verdict.value_counts().items())
    show(arguments, "\n\n".join([*blocks, f"{len(card)} claims: {totals}."]), {"claims": records(card)})
    changed = card[card.verdict != card.expected]
    for row in records(changed):
        print(f"changed: {row['where']} is '{row['verdict']}', and was '{row['expected']}'", file=sys.stderr)
    return int(arguments.strict and len(changed) > 0)
