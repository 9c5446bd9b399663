import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from acdfrepro.cli.parser import DEEP_GRIDS
from acdfrepro.experiments.deep import GRIDS

ROOT = Path(__file__).parents[2]


def test_help_loads_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "acdfrepro", "--help"], capture_output=True, text=True
    )
    assert result.returncode == 0 and "reproduce" in result.stdout
    assert not re.search(r"\b(torch|numba|numpy)\b", result.stderr)


def test_a_small_log_needs_no_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "acdfrepro", "learn", ROOT / "data/examples/periodic.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "polars" in result.stderr and not re.search(r"\b(torch|numba)\b", result.stderr)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required"),
        ("reproduce tabular --trials 0", "at least 1"),
        ("reproduce tabular --seed -1", "at least 0"),
        ("reproduce tabular --seed 99999999999", "seed must be"),
        ("reproduce tabular --out taken", "it is a file"),
        ("reproduce tabular --out taken/below", "cannot write"),
        ("reproduce tabular --scheduler nonsense://x", "cannot reach a Dask scheduler"),
        ("analyze nothing", "neither a file nor a model"),
        ("analyze control --plot x.txt", "must end in"),
        ("learn missing.csv", "no such file"),
        ("learn taken -K 2", "needs --method"),
        ("train maze -K 999", "past the limit"),
    ],
)
def test_wrong_options_get_one_line(cli, words, message):
    Path("taken").touch()
    assert message in cli.fails(*words.split())


def test_reproduce_tabular_writes_its_table_and_figures(cli):
    result = cli.json("reproduce", "tabular", "--trials", 2, "--seed", 4, "--out", "out")
    table = pd.read_csv("out/tabular.csv")
    assert len(table) == 460 and set(table.trials) == {2} and (table.minimal <= table.correct).all()
    assert len(result["files"]) == 7 and all(Path(name).stat().st_size for name in result["files"])


def test_the_parser_offers_every_grid():
    assert tuple(GRIDS) == DEEP_GRIDS


def test_the_readmes_python_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for code in re.findall(r"```python\n(.*?)```", Path("README.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(code, {})
    assert "sound ['R', 'L']" in capsys.readouterr().out
