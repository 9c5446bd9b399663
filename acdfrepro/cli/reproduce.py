"""The `reproduce` command."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from acdfrepro.cli.output import as_text, records, show
from acdfrepro.io.writing import table_files, writable_folder


def reproduce(arguments: Namespace) -> None:
    experiment = arguments.experiment
    out = writable_folder(arguments.out, table_files(*experiment.tables))
    from acdfrepro.experiments.runner import Runner
    from acdfrepro.experiments.store import published, write_table

    given = vars(arguments) | {"out": out}
    if "runner" in experiment.options:
        given["runner"] = Runner(arguments.workers, arguments.scheduler, progress=True)
    if experiment.name == "tabular":
        writable_folder(out, map(_figure_name, published("tabular").source, published("tabular").environment))
    options = {name: given[name] for name in experiment.options}
    tables, summary = experiment.run(**options)

    flags = [f"--{name} {value}" for name, value in options.items() if isinstance(value, int | str)]
    command = " ".join(["acdfrepro reproduce", experiment.name, *flags])
    files = [str(write_table(out, *named, command)) for named in zip(experiment.tables, tables, strict=False)]
    if experiment.name == "tabular":
        _show_beside_paper(arguments, summary, out, files)
    else:
        where = f"Wrote {', '.join(files)}." if files else f"The runs and their tables are in {out}."
        show(arguments, f"{as_text(summary)}\n{where}", {"summary": records(summary), "files": files})


def _figure_name(source: Any, environment: Any) -> str:
    return f"{source.lower().replace(' ', '')}_{environment}.png"


def _show_beside_paper(arguments: Namespace, cells: Any, out: Path, files: list[str]) -> None:
    from acdfrepro.experiments.tabular import KEYS
    from acdfrepro.plots.charts import beside_published

    same_stream = (arguments.seed, arguments.trials) == (0, 50)
    for (source, environment), part in cells.groupby(["source", "environment"]):
        files.append(str(out / _figure_name(source, environment)))
        beside_published(part, mark=same_stream).save(files[-1])

    differing = cells.loc[cells.published != cells.computed, [*KEYS, "measure", "published", "computed"]]
    gap = float((cells.published - cells.computed).abs().mean())
    lines = [f"{len(cells) - len(differing)} of the paper's {len(cells)} published cells match exactly."]
    if same_stream:
        lines += ["These differ (percent):", differing.to_string(index=False)]
    else:
        lines.append(
            f"These are not the paper's random numbers, so expect sampling error: the mean gap is {gap:.1f} points."
        )
    lines.append(f"Wrote {files[0]} and {len(files) - 1} figures beside it.")
    document = {"cells": len(cells), "matching": len(cells) - len(differing), "mean_gap": gap}
    show(arguments, "\n".join(lines), document | {"differing": records(differing), "files": files})
