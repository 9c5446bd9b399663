from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import plain
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acdfrepro import ExBMDP, InputError, Trajectories, analyze, benchmark, catalog, collect, learn, plan, theory
from acdfrepro.core.closure import WORTH_COMPILING, congruence
from acdfrepro.core.labels import canonical
from acdfrepro.theory.lemmas import small_models
from acdfrepro.worlds.logs import SCENARIOS, mislogged, random_model


def as_logged(data):
    """The log without the names of observations that it lacks, and the model's number for each that it has."""
    seen, observations = np.unique(data.observations, return_inverse=True)
    return data.relabelled(observations), seen


@plain.quick
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 1), st.integers(0, 7)), min_size=1, max_size=12))
def test_union_find_agrees_with_a_plain_fixed_point(edges):
    expected = canonical(plain.closure(edges, 8)).tolist()
    for states in (8, WORTH_COMPILING):  # in Python, and compiled
        assert congruence(np.array(edges), states)[:8].tolist() == expected


@pytest.mark.parametrize("model", small_models(32, seed=3))
def test_the_learner_finds_a_minimal_representation(model):
    learned = learn(model.sample(100, episodes=40)).assignment.tolist()
    assert learned in theory.minimal_representations(theory.Population(model)).tolist()


def test_a_small_merge_does_not_block_a_larger_one():
    model = ExBMDP([[0, 1], [1, 0]], catalog.cycle(8))
    for seed in range(8):
        assert learn(model.sample(500, seed=seed)).n_states == 2


@pytest.mark.parametrize("scenario", SCENARIOS[:4])
def test_random_logs_are_recovered(scenario):
    result = benchmark("merge", scenario, [1]).iloc[0]
    assert result.solved and result.misplaced == 0 and result.verdict == "sound"


@pytest.mark.parametrize("ticks", [1, 3])
def test_wrong_actions_are_outvoted(ticks):
    rng = np.random.default_rng(0)
    model = random_model(12, 2, np.kron(catalog.cycle(ticks), catalog.random_chain(10, rng)), rng)
    data, seen = as_logged(mislogged(model.sample(200 * model.n_observations), 0.01, rng))
    machine = learn(data)
    assert np.array_equal(canonical(machine.assignment), canonical(model.state_of[seen]))
    assert machine.diagnosis.verdict == "sound" and len(machine.conflicts)


def test_too_few_rows_never_give_a_trusted_wrong_machine():
    outcomes = Counter()
    for steps, seed in product([20, 100, 300, 1000], range(15)):
        rng = np.random.default_rng(seed)
        model = random_model(12, 2, catalog.random_chain(12, rng), rng)
        data, seen = as_logged(model.sample(steps, seed=seed))
        machine = learn(data)
        firm = ~np.isin(data.observation_names, machine.diagnosis.thin_observations)
        right = np.array_equal(canonical(machine.assignment[firm]), canonical(model.state_of[seen][firm]))
        outcomes["right" if right else "wrong", machine.diagnosis.verdict != "doubtful"] += 1
    assert outcomes["wrong", True] == 0
    # That means something only if some machines are wrong, and some are trusted.
    assert outcomes["wrong", False] >= 10 and outcomes["right", True] >= 10


def test_broken_assumptions_are_named():
    unique = learn(np.arange(500), np.random.default_rng(0).integers(2, size=500)).diagnosis
    assert unique.verdict == "doubtful" and "rarely repeat" in unique.causes[0]


def test_frozen_lake_with_its_resets():
    machine = learn(collect("FrozenLake-v1", 20_000, is_slippery=False))
    assert (machine.n_states, machine.diagnosis.verdict, len(machine.conflicts)) == (16, "sound", 0)
    assert sorted(int(machine.blocks[state][0]) for state in machine.terminal_states) == [5, 7, 11, 12, 15]
    assert len(plan(machine, 0, 15)) == 6
    result = analyze(machine)
    assert len(result.terminal_states) == 5 and result.diameter is None and result.left_out


def test_the_collector_takes_tuples_and_arrays_but_no_continuous_actions():
    assert collect("Blackjack-v1", 10).observation_names[0].count("|") == 2
    assert collect("CartPole-v1", 50).observations.shape[1] == 4
    with pytest.raises(InputError, match="discrete"):
        collect("Pendulum-v1", 10)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_data_frame_gives_what_arrays_give(frame):
    data = catalog.get("control").sample(300)
    actions = [*data.actions[:-1].astype(float).tolist(), None]
    machine = learn(frame({"Action": actions, "observation": data.observations}))
    assert machine.action_names == ("0", "1")
    assert sorted(map(sorted, machine.blocks)) == sorted(learn(Trajectories(data.observations, actions)).blocks)
