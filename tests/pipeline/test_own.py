"""Learners from outside the package go down the same path as ours, and are judged by the same rules."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from acdfrepro import ExBMDP, InputError, Trajectories, catalog, collect, learn, load_machine, plan, save_machine
from acdfrepro.io.files import DATA
from acdfrepro.worlds.catalog import grid_table

CONTROL = catalog.get("control")
LOG = DATA / "examples" / "periodic.csv"


def as_frames(data):
    """Each label as a one-hot frame, with a last pixel that holds the row's number."""
    rows = np.column_stack([np.eye(data.n_observations)[data.observations], np.arange(len(data))])
    return Trajectories(rows, data.actions, action_names=data.action_names)


def told(states):
    """A learner that is told each label's state, and reads labels and frames alike."""
    states = np.asarray(states)
    return lambda data: lambda batch: states[batch if batch.ndim == 1 else batch[:, :-1].argmax(axis=1)]


@pytest.mark.parametrize("form", [lambda data: data, as_frames])
@pytest.mark.parametrize(
    ("model", "states", "verdict", "cause"),
    [
        (CONTROL, CONTROL.state_of, "sound", None),
        (CONTROL, range(10), "doubtful", "not deterministic|duplicate others"),
        (CONTROL, [0] * 10, "doubtful", "the machine lacks"),
        (ExBMDP(grid_table(3)), np.arange(9) // 3, "doubtful", "the machine lacks"),  # deterministic, but too small
        (ExBMDP(CONTROL.transitions, catalog.cycle(3)), range(15), "doubtful", "differs only by a clock"),
        (ExBMDP([[0, 0]], catalog.flip(0.3)), [0, 0], "doubtful", "no effect of the actions"),
        (catalog.get("track"), [0, 1, 2, 2, *range(3, 39)], "doubtful", "gather at state 2"),  # under 5% conflict
    ],
)
def test_one_diagnosis_judges_labels_and_frames_alike(form, model, states, verdict, cause):
    diagnosis = learn(form(model.sample(4000)), learner=told(states)).diagnosis
    assert diagnosis.verdict == verdict and (
        re.search(cause, " ".join(diagnosis.causes)) if cause else not diagnosis.causes
    )


def test_any_whole_numbers_will_do_as_codes():
    machine = learn(CONTROL.sample(2000), learner=told(-7.0 + 100 * CONTROL.state_of))
    assert machine.assignment.tolist() == CONTROL.state_of.tolist()
    assert machine.transitions.tolist() == CONTROL.transitions.tolist()


def test_a_learner_of_frames_never_sees_the_held_out_ones():
    """So one that knows only the frames that it was given is found out."""
    data, seen = as_frames(CONTROL.sample(3000)), []

    def by_heart(training):
        seen.append(training.observations[:, -1])
        first, last = training.pairs()
        assert np.all(seen[0][last] - seen[0][first] == 1)  # no step was made up across a gap
        return lambda batch: told(CONTROL.state_of)(training)(batch) * np.isin(batch[:, -1], seen[0])

    diagnosis = learn(data, learner=by_heart).diagnosis
    assert len(seen) == 1 and 0.89 < len(seen[0]) / len(data) < 0.92
    assert diagnosis.verdict == "doubtful" and diagnosis.held_out_accuracy < 0.5


def test_a_learner_of_labels_is_called_once_with_every_step():
    sizes = []
    learn(CONTROL.sample(1000), learner=lambda data: sizes.append(len(data.pairs()[0])) or CONTROL.state_of.take)
    assert sizes == [1000]


def test_labels_are_held_out_one_step_at_a_time():
    """Of these seven steps, the last enters a new label. The one out of b is its move's only try."""
    diagnosis = learn(list("aaaabaac"), [0, 0, 0, 1, 0, 0, 1], learner=lambda _: np.array([0, 1, 1]).take).diagnosis
    assert (diagnosis.held_out_coverage, diagnosis.held_out_accuracy) == (4 / 7, 1)


def test_an_encoder_cannot_change_the_data():
    def scaling(frames):
        frames /= 255
        return frames[:, :-1].argmax(axis=1) % 5

    data = as_frames(CONTROL.sample(300))
    learn(data, learner=lambda _: scaling)
    assert data.observations[:, :-1].max() == 1


def test_a_machine_from_frames_plans_with_any_encoder_and_is_saved_without_it(tmp_path):
    data = as_frames(ExBMDP(grid_table(2)).sample(500))
    machine = learn(data, learner=lambda _: lambda frames: 10 * frames[:, :4].argmax(axis=1) + (frames[:, -1] < 0))
    corner, far, odd = np.eye(5)[0], np.eye(5)[3], -np.ones(5)
    assert len(plan(machine, corner, far)) == 2 and machine.encoder([far, odd]).tolist() == [3, -1]
    with pytest.raises(InputError, match="unlike the training data"):
        machine.encode(odd)
    with pytest.warns(UserWarning, match="without its encoder"):
        save_machine(machine, tmp_path / "machine.json")
    loaded = load_machine(tmp_path)
    assert plan(loaded, 0, 9) == plan(machine, 0, 9)
    with pytest.raises(InputError, match="without its encoder"):
        plan(loaded, corner, far)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": lambda data: None}, "must return an encoder"),
        ({"learner": lambda data: lambda batch: batch[:3]}, r"for 10 it gave an array of shape \(3,\)"),
        ({"learner": lambda data: lambda batch: batch / 3}, "whole numbers"),
        ({"learner": lambda data: lambda batch: batch.astype(str)}, "whole numbers"),
        ({"learner": 3}, "a function or a name"),
        ({"learner": "marge"}, "ours are merge, linear"),
        ({"learner": "linear"}, "arrays, not labels"),
        ({"learner": "merge", "method": "acdf"}, "not both"),
        ({"episodes": np.zeros(101)}, "episodes go with arrays"),
        ({"seed": 0.5}, "whole number"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        learn(CONTROL.sample(100), **options)


def test_episodes_are_not_ignored_beside_a_table():
    with pytest.raises(InputError, match="episodes go with arrays"):
        learn(pd.read_csv(LOG), episodes="episode")


def test_a_numpy_integer_is_a_seed():
    ours, plain = (collect("FrozenLake-v1", 200, seed=seed) for seed in (np.int64(3), 3))
    assert np.array_equal(ours.observations, plain.observations)
    assert learn(ours, seed=np.uint8(3)).diagnosis == learn(plain, seed=3).diagnosis


def test_the_command_line_takes_a_learner_by_name(cli, monkeypatch):
    monkeypatch.syspath_prepend(".")  # so that the command's own change to the path is undone
    Path("my_learners.py").write_text(
        "def letters(data):\n"
        "    return lambda batch: [ord(data.observation_names[x][0]) for x in batch]\n"
        "def broken(data):\n"
        "    return lambda batch: 1 / 0\n"
    )
    assert cli.json("learn", LOG, "--learner", "merge") == cli.json("learn", LOG)
    result = cli.json("learn", LOG, "--learner", "my_learners:letters")
    assert (result["states"], result["verdict"]) == (5, "sound")
    assert "ZeroDivisionError: division by zero (my_learners.py, line 4)" in cli.fails(
        "learn", LOG, "--learner", "my_learners:broken"
    )
    assert "No module named 'nowhere'" in cli.fails("learn", LOG, "--learner", "nowhere:f")
