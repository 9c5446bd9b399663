"""Logs that a verdict can easily get wrong."""

import numpy as np
import pytest

from acdfrepro import ExBMDP, Trajectories, learn
from acdfrepro.core.machine import UNSEEN
from acdfrepro.diagnosis import markov
from acdfrepro.worlds import catalog
from acdfrepro.worlds.named import WORLDS
from acdfrepro.worlds.walks import Setting, walked

RING = (np.arange(12)[:, None] + [1, -1, 0]) % 12


def unmarked(table, limit, seed, start=None):
    """Episodes laid end to end, each without its last observation."""
    data = walked(Setting(table, np.ones((1, 1)), 0, start=start, limit=limit), 4000, np.random.default_rng(seed)).data
    return data.observations[data.actions >= 0], data.actions[data.actions >= 0]


def test_one_unmarked_reset_does_not_fold_a_ring():
    for seed in range(20):  # in about half of these, the jump is a symmetry of the ring
        machine = learn(*unmarked(RING, 2000, seed))
        assert (machine.n_states, machine.diagnosis.verdict) == (12, "sound")


def test_two_wrong_observations_do_not_fold_a_small_ring():
    actions = np.random.default_rng(0).integers(3, size=2000)
    seen = np.r_[0, np.cumsum(np.array([1, -1, 0])[actions])] % 6
    seen[[500, 1500]] = (seen[[500, 1500]] + 3) % 6
    assert learn(seen, actions).n_states == 6


def test_one_wrong_observation_does_not_join_two_rooms_with_one_way_doors():
    room = (np.arange(4)[:, None] + [1, -1, 0]) % 4
    table, actions = np.vstack([room, room + 4, [[0, 4, 8]]]), np.random.default_rng(0).integers(3, size=(100, 20))
    seen = np.full(actions.shape, 8)  # the hall
    for step in range(19):
        seen[:, step + 1] = table[seen[:, step], actions[:, step]]
    for label in range(8):
        seen[0, 10] = label
        assert learn(seen.ravel(), actions.ravel(), np.arange(seen.size) // 20).n_states == 9


@pytest.mark.parametrize("method", [None, "acdf"])
def test_noise_that_seldom_changes_is_not_taken_for_such_a_fold(method):
    world = ExBMDP([[1, 0], [2, 1], [0, 0]], [[0.998, 0.002], [0.1, 0.9]])
    machine = learn(world.sample(1000, seed=250), method=method)
    assert (machine.n_states, machine.diagnosis.verdict) == (3, "sound")


@pytest.mark.parametrize(("name", "steps", "seed"), [("control", 100, 1), ("periodic", 200, 9)])
def test_the_copies_of_a_short_log_are_not_taken_for_such_a_fold(name, steps, seed):
    assert learn(catalog.get(name).sample(steps, seed=seed)).n_states == 5


def test_thinly_seen_copies_on_a_clock_are_not_taken_for_such_a_fold():
    task = WORLDS["clocks"](4148)
    assert learn(task.data).n_states == task.n_states


@pytest.mark.parametrize("start", [0, None])
@pytest.mark.parametrize("limit", [5, 12])
def test_many_unmarked_resets_are_named(start, limit):
    diagnosis = learn(*unmarked(catalog.grid_table(4), limit, 0, start)).diagnosis
    assert diagnosis.verdict == "doubtful" and "resets" in diagnosis.causes[0]


@pytest.mark.parametrize("files", [1, 2])
def test_evenly_spaced_conflicts_give_the_episodes_length(files):
    data = Trajectories(*unmarked(RING, 12, 0), np.arange(4000) // (4800 // files))
    finding, *_ = learn(data, learner=lambda _: np.asarray).diagnosis.findings
    assert (finding.code, finding.evidence["length"]) == ("unmarked-resets", 12)


def test_two_endings_that_are_read_as_one_are_not_sound():
    table = catalog.grid_table(3)
    table[[2, 6]] = UNSEEN
    task = walked(Setting(table, np.ones((1, 1)), 0, limit=50), 3000, rng := np.random.default_rng(0))
    frames = np.hstack([np.eye(9)[task.states], rng.random((len(task.data), 300))])
    for read, verdict in [(np.arange(9), "sound"), (np.array([0, 1, 2, 3, 4, 5, 2, 7, 8]), "doubtful")]:
        machine = learn(task.data.with_frames(frames), learner=lambda _, r=read: lambda x: r[x[:, :9].argmax(axis=1)])
        assert machine.diagnosis.verdict == verdict
    assert "where episodes end" in machine.diagnosis.causes[0]


def test_a_rare_corner_that_slips_is_not_sound():
    """A walk drifts down a line, so its far end is seen a few times. This learner is right, but cannot know it."""
    table = np.clip(np.arange(9)[:, None] + [-1, -1, 1], 0, 8)
    task = walked(Setting(table, np.full((6, 6), 1 / 6), 0, start=0, slips=0.3), 6000, np.random.default_rng(0))
    states = task.states[np.unique(task.data.observations, return_index=True)[1]]
    machine = learn(task.data, learner=lambda _: states.take)
    assert machine.diagnosis.verdict == "doubtful"
    assert [answer.passed for answer in machine.diagnosis.answers] == [True, True, False, False]


def test_a_finding_reports_the_share_that_was_counted():
    walk, rng = ExBMDP(catalog.grid_table(4)).sample(8000), np.random.default_rng(1)
    wrong = (rng.random(len(walk)) < 0.16) & (walk.observations == 5)
    data = Trajectories(walk.observations, (walk.actions + wrong) % 4)
    *_, finding = learn(data, learner=lambda _: np.asarray).diagnosis.findings
    assert finding.evidence["share_elsewhere"] == 0 and "against 0.0% elsewhere" in finding.cause


def test_conflicts_late_in_a_long_log_are_examined(monkeypatch):
    monkeypatch.setattr(markov, "MAX_ROWS", 5000)
    walk = ExBMDP(catalog.grid_table(4)).sample(20_000)
    swapped = (np.arange(len(walk)) > 15_000) & (walk.observations == 5)
    data = Trajectories(walk.observations, (walk.actions + swapped) % 4)
    assert "at state 5" in learn(data, learner=lambda _: np.asarray).diagnosis.causes[0]


def test_copies_are_found_though_the_busiest_state_is_terminal():
    """Each episode keeps one of three colours for two steps, and all end in the observation 9."""
    actions, colour = np.random.default_rng(0).integers(2, size=(900, 3)), np.arange(900) % 3
    seen = np.column_stack([colour, 3 + 3 * actions[:, 0] + colour, np.full(900, 9)]).ravel()
    data = Trajectories(seen, actions.ravel(), np.arange(2700) // 3, terminated=seen == 9)
    assert [found.code for found in learn(data, learner=lambda _: np.asarray).diagnosis.findings] == ["not-minimal"]


def test_the_head_of_interleaved_episodes_holds_whole_ones():
    data = Trajectories(np.arange(12), np.zeros(12, int), np.tile(np.arange(4), 3))
    assert data.head_rows(6).tolist() == [0, 1, 4, 5, 8, 9]
