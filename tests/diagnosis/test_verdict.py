"""Logs that once got a verdict that they had not earned, and the truth that verdicts are measured against."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acdfrepro import ExBMDP, Machine, Trajectories, catalog, learn, load_machine, plan, save_machine
from acdfrepro.core.statistics import SIGMAS, dependence
from acdfrepro.diagnosis.recency import recency_tests
from acdfrepro.experiments.truth import truth_of
from acdfrepro.io.files import DATA
from acdfrepro.worlds.catalog import grid_table
from acdfrepro.worlds.hazards import HAZARDS, hazard_task
from acdfrepro.worlds.task import Task

LAYERS = np.array([[1, 2], [3, 4], [4, 3], [-1, -1], [-1, -1]])


def codes(machine):
    return [found.code for found in machine.diagnosis.findings]


def down_the_layers(form=lambda states: states, flags=True):
    actions = np.random.default_rng(0).integers(2, size=(300, 3))
    middle = LAYERS[0, actions[:, 0]]
    states = np.column_stack([0 * middle, middle, LAYERS[middle, actions[:, 1]]]).ravel()
    return Trajectories(form(states), actions.ravel(), np.arange(900) // 3, terminated=flags & (states > 2))


def test_a_start_is_not_merged_with_an_end():
    machine = learn(down_the_layers())
    assert machine.transitions.tolist() == LAYERS.tolist() and machine.diagnosis.verdict == "sound"
    unflagged = learn(down_the_layers(flags=False))  # a time limit of two steps would look the same
    assert unflagged.transitions.tolist() == LAYERS.tolist() and codes(unflagged) == ["untried"]


def test_a_learner_that_does_merge_them_is_doubted():
    merged = np.array([0, 1, 2, 0, 3])
    assert codes(learn(down_the_layers(), learner=lambda data: merged.take)) == ["unsupported-merge", "untried"]
    frames = down_the_layers(lambda states: np.eye(5)[states])
    assert codes(learn(frames, learner=lambda data: lambda batch: merged[batch.argmax(axis=1)])) == [
        "mixed-state",
        "untried",
    ]
    assert codes(learn(frames, learner=lambda data: lambda batch: batch.argmax(axis=1))) == []


def test_a_policy_with_one_action_in_each_state_shows_nothing():
    machine = learn([0, 1, 2, 3] * 100, [0, 1, 1, 0] * 100)
    assert (machine.n_states, codes(machine)) == (4, ["no-comparison", "untried"])


@pytest.mark.parametrize("presses", ["0110", "00000", "000001", "0101010101"])
def test_a_handshake_that_hides_its_stage_is_doubted(presses):
    table = np.zeros((len(presses) + 1, 2), int)
    table[np.arange(len(presses)), list(map(int, presses))] = np.arange(len(presses)) + 1
    walk = ExBMDP(table).sample(20_000)
    shown = np.array([0, *[1] * (len(presses) - 1), 2])[walk.observations]
    assert {"hidden-state", "gathered-conflicts"} & set(codes(learn(shown, walk.actions[:-1])))
    assert codes(learn(walk)) == []


def test_a_switch_that_was_set_long_ago_is_found():
    """A corridor of six, whose first cell toggles a lamp that shows only in the last."""
    cell, lit = np.divmod(np.arange(12), 2)
    table = np.column_stack([2 * np.maximum(cell - 1, 0) + (lit ^ (cell == 1)), 2 * np.minimum(cell + 1, 5) + lit])
    walk = ExBMDP(table).sample(20_000)
    shown = (cell + lit * (cell == 5))[walk.observations]
    assert "last visit" in learn(shown, walk.actions[:-1]).diagnosis.causes[0]


@pytest.mark.parametrize("as_frames", [False, True])
def test_a_key_is_found_and_a_look_that_is_only_noise_is_not(as_frames):
    """Cell 0 of a grid gives a key, cell 3 takes it, and cell 15 shows it."""
    grid, rng = grid_table(4), np.random.default_rng(1)
    held = np.where(grid == 0, 1, np.where(grid == 3, 0, np.arange(2)[:, None, None]))
    actions, states = rng.integers(4, size=10_000), [5]
    for action in actions:
        states.append((grid + 16 * held)[states[-1] // 16, states[-1] % 16, action])
    key, cell = np.divmod(states, 16)
    machine = Machine.from_assignment([*range(16), 15], Trajectories(cell + key * (cell == 15), actions))
    for look, is_found in ((key, True), (rng.permutation(key), False)):
        data = Trajectories(cell + look * (cell == 15), actions)
        if as_frames:
            data, machine = data.with_frames(np.eye(17)[data.observations]), replace(machine, assignment=cell)
        assert any(sigmas > SIGMAS for _, sigmas in recency_tests(machine, data, False, rng)) == is_found


def test_a_state_where_only_some_episodes_terminate_is_doubted():
    walk, rng = ExBMDP(grid_table(3)).sample(5000), np.random.default_rng(1)
    over = (walk.observations == 8) & (rng.random(len(walk)) < 0.3)
    data = Trajectories(walk.observations, walk.actions, np.cumsum(over) - over, terminated=over)
    assert codes(learn(data)) == ["gathered-conflicts"] and "terminate" in learn(data).diagnosis.causes[0]


def test_a_long_shuffled_buffer_of_frames_is_still_tested(tmp_path):
    now, actions, then = ExBMDP(grid_table(3)).sample(13_000).steps
    order = np.random.default_rng(0).permutation(len(now))
    np.savez(tmp_path / "b.npz", obs=np.eye(9)[now[order]], actions=actions[order], next_obs=np.eye(9)[then[order]])
    assert codes(learn(tmp_path / "b.npz", learner=lambda data: lambda batch: batch.argmax(axis=1))) == []
    rows_only = learn(tmp_path / "b.npz", learner=lambda data: lambda batch: batch.argmax(axis=1) // 3)
    assert codes(rows_only) == ["missed-control"]


def test_conflicts_are_forgiven_only_if_they_are_spread():
    walk, rng = ExBMDP(grid_table(4)).sample(20_000), np.random.default_rng(1)
    spread, gathered = rng.random(len(walk)) < 0.01, (rng.random(len(walk)) < 0.16) & (walk.observations == 5)
    for wrong, expected in ((spread, []), (gathered, ["gathered-conflicts"])):
        machine = learn(walk.observations, ((walk.actions + wrong) % 4)[:-1], learner=lambda data: np.asarray)
        assert codes(machine) == expected and 0.005 < machine.conflict_share < 0.015
    assert machine.diagnosis.findings[0].evidence["state"] == 5


def test_findings_reach_the_json_and_the_saved_machine(cli):
    machine = learn(catalog.get("periodic").sample(12))
    save_machine(machine, "m.json")
    assert load_machine("m.json").diagnosis == machine.diagnosis
    found, *_ = json.loads(Path("m.json").read_text())["diagnosis"]["findings"]
    assert (found["code"], found["evidence"]) == ("few-rows", {"transitions": 12, "needed": 50}) and found["advice"]
    sound = cli.json("learn", DATA / "examples" / "periodic.csv")
    assert sound["findings"] == sound["causes"] == [] and "least tried move" in sound["cannot_rule_out"][1]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(2, 30))
def test_the_permutation_test_sees_dependence_only_within_groups(seed, groups):
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=3000)
    cause, outcome = group + rng.integers(3, size=(2, 3000))
    assert dependence(cause, outcome, group, rng, 3000) < SIGMAS < dependence(cause, cause // 2, group, rng, 3000)


def test_the_truth_by_hand():
    data = down_the_layers()
    task = Task(data, data.observations, data.observations, data.observations, 5, LAYERS)
    exact = Machine.from_assignment([4, 2, 0, 1, 3], data)
    assert truth_of(exact, task) == "exact"
    assert truth_of(replace(exact, edges=exact.edges[1:]), task) == "unfinished"
    assert truth_of(exact, task._replace(table=LAYERS[:, ::-1])) == "wrong"
    assert truth_of(Machine.from_assignment([0, 1, 2, 0, 3], data), task) == "wrong"


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazards_log_follows_its_table_unless_it_slips(name):
    task = hazard_task(name, 1)
    first, last = task.data.pairs()
    actions = np.array(task.data.action_names, int)[task.data.actions[first]]
    astray = np.mean(task.table[task.states[first], actions] != task.states[last])
    assert 0 < astray < 0.05 if name == "rare slips" else astray == 0


def test_many_rows_that_never_repeat_give_no_machine():
    machine = learn(np.arange(30_000), np.random.default_rng(0).integers(2, size=30_000))
    assert (machine.n_states, codes(machine)) == (1, ["rarely-repeats"])


def test_a_plan_around_a_long_ring_needs_little_memory():
    ring = Machine.as_observed(Trajectories(np.arange(5001) % 5000, np.zeros(5000, int)))
    tracemalloc.start()
    steps, peak = len(plan(ring, 1, 0)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert steps == 4999 and peak < 1000 * 5000  # a path to every state would take 20,000 bytes for each


def test_one_state_with_twice_the_looks_is_doubted():
    rng = np.random.default_rng(0)
    walk = catalog.get("control").sample(4000)
    states = catalog.get("control").state_of[walk.observations]
    looks = 2 * walk.observations + (states == 0) * rng.integers(2, size=len(walk))
    assert codes(learn(Trajectories(looks, walk.actions[:-1]))) == ["unsupported-merge"]


def test_a_few_misread_frames_are_no_hidden_state():
    walk = ExBMDP(grid_table(4)).sample(8000)
    read = np.where(np.arange(len(walk)) % 1000 == 500, 5, walk.observations)
    frames = walk.with_frames(np.eye(16)[read])
    assert "hidden-state" not in codes(learn(frames, learner=lambda data: lambda batch: batch.argmax(axis=1)))
