"""Tables of results. Each CSV has a JSON file beside it that names its command, versions and hardware."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from acdfrepro.experiments.provenance import hardware, versions
from acdfrepro.io.files import DATA, FORMAT_VERSION, check_stamp, read_json, stamped, write_text


def write_table(folder: Path, name: str, table: pd.DataFrame, command: str) -> Path:
    """Write `name.csv` and `name.json`. Seeds are in the command, or in a `seed` column."""
    about = stamped("results", {"command": command, "versions": versions(), "hardware": hardware()})
    path = folder / f"{name}.csv"
    write_text(path, table.assign(format_version=FORMAT_VERSION).to_csv(index=False, lineterminator="\n"))
    write_text(path.with_suffix(".json"), json.dumps(about, indent=2) + "\n")
    return path


def stored(name: str) -> pd.DataFrame:
    """One of our own stored tables."""
    return pd.read_csv(DATA / "results" / f"{name}.csv").drop(columns="format_version")


def provenance(name: str) -> dict[str, Any]:
    """How a stored table was made."""
    path = DATA / "results" / f"{name}.json"
    return check_stamp("results", read_json(path), path)


def published(name: str) -> pd.DataFrame:
    """One of the paper's tables. It is only ever compared with; no computation starts from it."""
    return pd.read_csv(DATA / "published" / f"{name}.csv")
