"""Moves that slip: the learner, the line between chance and a hidden state, and policies."""

import itertools
from dataclasses import replace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acdfrepro import Machine, analyze, catalog, collect, learn, load_machine, plan, save_machine
from acdfrepro.core.statistics import same_distribution
from acdfrepro.experiments.truth import truth_of
from acdfrepro.learners.slips.placing import moved
from acdfrepro.worlds.catalog import grid_table
from acdfrepro.worlds.hazards import hazard_task
from acdfrepro.worlds.toys import chances_of
from acdfrepro.worlds.walks import Setting, walked

GRID = grid_table(3)


def codes(machine):
    return [found.code for found in machine.diagnosis.findings]


def of_counts(counts):
    edges = np.column_stack([np.argwhere(counts), counts[counts > 0]])
    names = [tuple(map(str, range(size))) for size in counts.shape[:2]]
    return Machine(np.arange(len(counts)), edges, *names, stochastic=True)


def in_grid(carried_out, asked):
    return learn(list(itertools.accumulate(carried_out, lambda state, action: GRID[state, action], initial=0)), asked)


@pytest.mark.parametrize(("slips", "anywhere"), [(0.3, False), (0.6, False), (0.3, True)])
def test_the_states_and_their_probabilities_are_found(slips, anywhere):
    rng = np.random.default_rng(0)
    setting = Setting(GRID, catalog.random_chain(4, rng), 100, slips=slips, slips_anywhere=anywhere)
    task = walked(setting, 15_000, rng)
    machine = learn(task.data)
    assert (machine.stochastic, machine.diagnosis.verdict, truth_of(machine, task)) == (True, "sound", "exact")
    order = machine.states_in(task.data)[np.unique(task.states, return_index=True)[1]]
    assert np.abs(machine.probabilities[order][:, :, order] - setting.chances).max() < 0.1
    assert truth_of(replace(machine, stochastic=False), task) == "wrong"


def test_the_evidence_by_hand():
    """With Jeffreys' prior, the actions 0, 0 have the chance 1/2 * 3/4, and 0, 1 have 1/2 * 1/4."""
    together = 1 / 2 * 3 / 4 * 5 / 6 * 1 / 8
    assert same_distribution(np.array([[2, 0]]), np.array([[1, 1]])) == pytest.approx(np.log(together / (3 / 64)))


def test_sticky_actions_are_named_and_other_memories_are_doubted():
    rng = np.random.default_rng(0)
    asked, sticks = rng.integers(4, size=20_000), rng.random(20_000) < 0.25
    sticky = in_grid(pd.Series(asked).mask(sticks).ffill().fillna(0).astype(int), asked)
    assert sticky.stochastic and codes(sticky) == []
    assert any(f"repeated {rate}%" in " ".join(sticky.diagnosis.cannot_rule_out) for rate in (24, 25, 26))
    others = {
        "two steps late": np.where(sticks, np.roll(asked, 2), asked),
        "every fifth move": np.where(np.arange(20_000) % 5, asked, rng.integers(4, size=20_000)),
        "in gusts": np.where(np.arange(20_000) // 50 % 3, asked, rng.integers(4, size=20_000)),
    }
    for name, carried_out in others.items():
        machine = in_grid(carried_out, asked)
        assert not machine.stochastic and "hidden-state" in codes(machine), name


def test_a_handful_of_steps_do_not_show_sticky_actions():
    """Two outputs hide four states, so the action before is seldom sure. The few such conflicts look sticky."""
    assert codes(learn(hazard_task("hidden state", 8317).data)) == ["hidden-state"]


def test_with_slips_a_clock_is_doubted_and_the_layers_of_a_maze_are_not():
    rng, layers = np.random.default_rng(0), np.array([[1, 2], [3, 4], [4, 4], [5, 6], [6, 5], [-1, -1], [-1, -1]])
    assert codes(learn(walked(Setting(layers, np.eye(1), 0, start=0, slips=0.3), 6000, rng).data)) == []
    for slips, rows in [(0.3, 6000), (0.7, 1500)]:  # in the second, a slip is often a move's most frequent result
        with_clock = walked(Setting(GRID, catalog.cycle(2), 0, slips=slips), rows, np.random.default_rng(0))
        assert codes(learn(with_clock.data, learner=lambda data: np.asarray)) == ["not-minimal"]


def test_an_observation_that_fits_nowhere_does_not_flee_to_a_tiny_state():
    """The labels 0 and 1 are wrongly in one state. The label 4 has a single step, which cannot speak against either."""
    edges = np.array([[0, 0, 2, 50], [1, 0, 3, 50], [2, 0, 0, 50], [3, 0, 1, 50], [4, 0, 4, 1]])
    observed = Machine(np.arange(5), edges, tuple("01234"), ("0",))
    states = np.array([0, 0, 1, 2, 3])
    assert moved(observed.merged(states), observed, np.zeros(5, bool)).assignment.tolist() == states.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_lasting_noise_that_doubles_every_state_is_doubted(seed):
    data = catalog.get("periodic").sample(5000, seed=seed)
    assert codes(learn(data, learner=lambda _: np.asarray)) == ["not-minimal"]


def test_noise_that_is_kept_is_not_passed_off_as_slips():
    rng = np.random.default_rng(0)
    task = walked(Setting(GRID, np.array(catalog.flip(0.3)), 100, slips=0.3), 15_000, rng)
    assert codes(learn(task.data, learner=lambda data: np.asarray)) == ["not-minimal"]
    unmoved = learn(rng.integers(5, size=5000), rng.integers(2, size=5000), learner=lambda data: np.asarray)
    assert codes(unmoved) == ["not-minimal"]


def test_the_lakes_best_chance_is_fourteen_in_seventeen():
    lake = of_counts(np.rint(3 * chances_of(gymnasium.make("FrozenLake-v1"))).astype(int))
    found = plan(lake, 0, 15)
    assert found.chance_of_success == pytest.approx(14 / 17) and 5 not in found.policy and len(found) >= 6
    assert plan(lake, 5, 15) is None and plan(lake, 15, 15) == []


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_no_policy_is_surer_or_as_sure_and_quicker(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 5, (5, 2, 5)) * (rng.random((5, 2, 5)) < 0.4)
    counts[3], counts[0, 0, 4] = 0, 1
    machine, results = of_counts(counts), []
    for actions in itertools.product(range(2), repeat=4):
        chain, where = machine.probabilities[range(4), actions], np.eye(5)[0]
        arrivals = [(where := where[:4] @ chain)[4] for _ in range(600)]
        if sum(arrivals):
            results.append((-round(sum(arrivals), 6), np.average(range(1, 601), weights=arrivals)))
    found = plan(machine, 0, 4)
    assert (-found.chance_of_success, found.expected_steps) == pytest.approx(min(results), abs=1e-3)


def test_a_deterministic_plan_is_still_a_list():
    found = plan(learn(catalog.get("periodic").sample(2000)), "a0", "e1")
    assert (repr(found), found.chance_of_success, found.expected_steps) == ("['R', 'L']", 1, 2)


def test_a_stochastic_machine_is_saved_and_planned_on_from_the_shell(cli):
    machine = learn(collect("FrozenLake-v1", 20_000))
    save_machine(machine, "m.json")
    assert load_machine("m.json").stochastic and "policy" in cli("plan", "m.json", 0, 15)
    result = cli.json("plan", "m.json", 0, 15)
    assert result["policy"][str(machine.encode(4))] == "0" and 0.7 < result["chance_of_success"] < 0.95
    assert cli.json("plan", "m.json", 5, 15)["chance_of_success"] == 0
    with pytest.warns(UserWarning, match="only the likeliest moves"):
        analyze(machine)


def test_a_key_that_is_kept_is_not_passed_off_as_chance():
    """A fifth action takes a key in cell 3, and only with it can cell 15 be entered."""
    grid = np.column_stack([grid_table(4), np.arange(16)])
    table = np.vstack([np.where((grid == 15) & (grid[:, 4:] != 15), grid[:, 4:], grid), grid + 16])
    table[3, 4] = 19
    setting = Setting(table, np.eye(1), 100, start=0, limit=100, slips=0.2, outputs=np.arange(32) % 16)
    machine = learn(walked(setting, 8000, np.random.default_rng(0)).data)
    assert not machine.stochastic and "hidden-state" in codes(machine)


def test_a_few_conflicts_count_against_a_plan_but_do_not_change_it():
    counts = np.zeros((3, 1, 3), int)
    counts[0, 0, 1:] = 99, 1
    found = plan(replace(of_counts(counts), stochastic=False), 0, 1)
    assert (found, found.chance_of_success) == (["0"], 0.99)
