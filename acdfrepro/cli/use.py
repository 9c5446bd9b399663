"""The commands for a user's own data and models. Each checks its input before it loads anything slow."""

import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from acdfrepro.base import METHOD_TITLES, require
from acdfrepro.cli.output import records, show, wrapped
from acdfrepro.io.files import read_json, writable_folder


def learn(arguments: Namespace) -> None:
    require(arguments.method or not arguments.K, "-K needs --method; the default learner has no K")
    require(Path(arguments.file).is_file(), f"cannot read {arguments.file}: there is no such file")
    out = arguments.out and writable_folder(arguments.out)
    from acdfrepro import learning
    from acdfrepro.report.summary import as_json, summary

    observation = arguments.observation and [name for names in arguments.observation for name in names.split(",")]
    columns = {"observation": observation, "action": arguments.action, "episode": arguments.episode}
    data = learning.as_trajectories(arguments.file, **{role: name for role, name in columns.items() if name})
    machine = learning.learn(data, method=arguments.method, K=arguments.K, seed=arguments.seed, progress=True)
    lines = summary(machine)
    if out:
        from acdfrepro.report.files import write_report

        write_report(machine, out, data.observations)
        lines.append(f"Wrote the machine and its tables to {out}; open {out / 'report.html'}.")
    show(arguments, wrapped("\n".join(lines)), as_json(machine))


def plan(arguments: Namespace) -> None:
    from acdfrepro import planning
    from acdfrepro.io.frames import read_frame
    from acdfrepro.io.machines import load_machine

    machine = load_machine(arguments.machine)
    ends = [
        read_frame(end) if machine.encoder and end.lower().endswith(".npy") else end
        for end in (arguments.start, arguments.goal)
    ]
    actions = planning.plan(machine, *ends)
    verdict = machine.diagnosis and machine.diagnosis.verdict
    if verdict == "doubtful":
        print("warning: this machine's verdict is doubtful, so the plan may be wrong", file=sys.stderr)
    if actions == []:
        print("No action is needed: the two observations have the same state.", file=sys.stderr)
    text = "No known sequence of actions leads there." if actions is None else "\n".join(actions)
    show(arguments, text, {"reachable": actions is not None, "actions": actions, "verdict": verdict})


def analyze(arguments: Namespace) -> None:
    from acdfrepro import catalog
    from acdfrepro.io.machines import load_machine, machine_from
    from acdfrepro.io.models import model_from

    if arguments.plot:
        require(
            Path(arguments.plot).suffix.lower() in (".png", ".svg", ".pdf"),
            "--plot must end in .png, .svg or .pdf",
        )
        writable_folder(Path(arguments.plot).parent)
    subject, path = arguments.model, Path(arguments.model)
    if subject not in catalog.NAMES:
        require(
            path.exists(),
            f"{subject} is neither a file nor a model in the catalog: {', '.join(catalog.NAMES)}",
        )
        if path.is_dir():
            subject = load_machine(path)
        else:
            document = read_json(path)
            subject = (machine_from if "format" in document else model_from)(document, path)
    from acdfrepro.theory import analysis

    if getattr(subject, "diagnosis", None) and subject.diagnosis.verdict == "doubtful":
        print("warning: this machine's verdict is doubtful, and so is its analysis", file=sys.stderr)
    result = analysis.analyze(subject, progress=True)
    if arguments.plot:
        from acdfrepro.plots.analysis import draw_analysis

        draw_analysis(result).save(arguments.plot)
    show(arguments, wrapped(str(result)), asdict(result))


def train(arguments: Namespace) -> None:
    from acdfrepro.deep.settings import Settings

    K, codes, steps = (size or 0 for size in (arguments.K, arguments.codes, arguments.steps))
    settings = Settings(arguments.world, arguments.method, arguments.profile, arguments.seed, K, codes, steps)
    runs = writable_folder(arguments.out) if arguments.out else None
    from acdfrepro.experiments.deep_runs import finished, save_record, train_record
    from acdfrepro.planning import SUCCESS_PERCENT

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


def check(arguments: Namespace) -> None:
    from acdfrepro.experiments.claims import scorecard

    card = scorecard(progress=True)
    blocks = [
        wrapped(
            f"[{row['verdict']}] {row['where']}: {row['claim']}\n    Check: {row['check']}\n    Got: "
            f"{row['what we got']}"
        )
        for row in records(card)
    ]
    totals = ", ".join(f"{count} {verdict}" for verdict, count in card.verdict.value_counts().items())
    show(arguments, "\n\n".join([*blocks, f"{len(card)} claims: {totals}."]), {"claims": records(card)})
