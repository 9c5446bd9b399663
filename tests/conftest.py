import json

import pytest

from acdfrepro.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """In an empty folder: `cli(...)` gives stdout, `cli.json(...)` its object, `cli.fails(...)` the error."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(list(map(str, words)))
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    def fails(*words):
        assert main(list(map(str, words))) != 0
        out, err = capsys.readouterr()
        assert out == "" and err.startswith("acdfrepro: error: ") and err.count("\n") == 1
        return err

    run.json, run.fails = lambda *words: json.loads(run(*words, "--json")), fails
    return run
