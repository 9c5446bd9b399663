import inspect
from importlib import import_module

import pytest

from acdfrepro.experiments.registry import OF_OUR_ADDITIONS, OF_THE_PAPERS
from acdfrepro.io.files import DATA


@pytest.mark.parametrize("experiment", [*OF_THE_PAPERS, *OF_OUR_ADDITIONS], ids=lambda experiment: experiment.name)
def test_an_experiment_takes_its_options_and_has_its_tables_stored(experiment):
    reproduce = import_module(f"acdfrepro.experiments.{experiment.module}").reproduce
    assert tuple(inspect.signature(reproduce).parameters) == experiment.options
    stored = {path.stem for path in (DATA / "results").rglob("*.csv")} | {"tabular"}  # that one takes seconds
    assert set(experiment.tables) <= stored
