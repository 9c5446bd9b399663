"""States whose labels or frames are more varied than those of the rest."""

import numpy as np
import pytest

from acdfrepro import Machine, Trajectories, learn
from acdfrepro.diagnosis.outliers import mahalanobis, odd_frames, odd_labels
from acdfrepro.worlds import catalog
from acdfrepro.worlds.cases import ENCODERS, case_task
from acdfrepro.worlds.walks import Setting, walked


@pytest.mark.parametrize("width", [1, 3, 12])
def test_distances_match_their_definition(width):
    rng = np.random.default_rng(width)
    features, groups = rng.normal(size=(60, width)), np.repeat(np.arange(4), [1, 5, 24, 30])
    residuals = features - np.array([features[groups == group].mean(axis=0) for group in groups])
    for row, distance in enumerate(mahalanobis(features, groups, ridge=0.01)):
        others = residuals[groups != groups[row]]
        covariance = (others.T @ others + 0.01 * 60 * np.eye(width)) / len(others)
        assert distance == pytest.approx(residuals[row] @ np.linalg.solve(covariance, residuals[row]))


def by_first_entry(data):
    return learn(data, learner=lambda _: ENCODERS["two starts, read as one"]).diagnosis


def test_two_states_that_only_their_frames_tell_apart_are_doubted():
    (found,) = by_first_entry(case_task("two starts, read as one", 0).data).findings
    assert (found.code, found.evidence) == ("unsupported-merge", {"state": 0})


@pytest.mark.parametrize("own_noise", [0, 1])
def test_noise_is_not_doubted_even_if_each_state_has_its_own(own_noise):
    rng = np.random.default_rng(0)
    task = walked(Setting(catalog.grid_table(3), np.eye(1), 0), 2000, rng)
    noise = own_noise * np.eye(9)[task.states] * rng.normal(size=(len(task.states), 1))
    frames = np.column_stack([task.states, noise]) + rng.normal(0, 0.01, (len(task.states), 10))
    assert by_first_entry(Trajectories(frames, task.data.actions[:-1])).verdict == "sound"


@pytest.mark.parametrize("seed", range(8))
def test_a_pixel_that_seldom_blinks_in_every_state_is_not_doubted(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(9, size=2000)
    frames = np.column_stack([np.eye(9)[states], rng.random(2000) < 0.01]) + rng.normal(0, 0.02, (2000, 10))
    machine = Machine(states, np.array([[0, 0, 1, 1]]), (), ("0",))
    assert not list(odd_frames(machine, frames, rng))


def test_a_state_with_one_label_too_many_does_not_hide_two_with_twice_as_many():
    states = np.repeat(np.arange(8), [11, 20, 20, 10, 10, 10, 10, 10])
    machine = Machine(states, np.array([[0, 0, 1, 1]]), tuple(map(str, range(len(states)))), ("0",))
    ((odd, _),) = odd_labels(machine, np.ones(8, bool))
    assert odd.tolist() == [0, 1, 2]
