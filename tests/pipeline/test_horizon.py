"""The exact search's K, from the data."""

import numpy as np
import pytest

from acdfrepro import ExBMDP, InputError, Machine, Trajectories, catalog, learn, search, theory
from acdfrepro.pipeline import horizon
from acdfrepro.pipeline.horizon import telling_gap

DOUBLE = catalog.get("double-prime-loop")


@pytest.mark.parametrize(("name", "method"), [("double-prime-loop", "acdf"), ("prime-loop", "ac-state")])
def test_with_no_k_given_it_is_found(name, method):
    machine = learn(catalog.get(name).sample(20_000), method=method)
    assert (machine.n_states, machine.diagnosis.verdict) == (catalog.get(name).n_states, "sound")


@pytest.mark.parametrize(("name", "method", "gap"), [("double-prime-loop", "acdf", 13), ("prime-loop", "ac-state", 7)])
def test_a_k_that_is_too_small_is_named(name, method, gap):
    findings = learn(catalog.get(name).sample(20_000), method=method, K=5).diagnosis.findings
    assert (findings[0].code, findings[0].evidence) == ("short-horizon", {"K": 5, "gap": gap})
    assert not any("too few rows" in found.cause for found in findings)


def test_no_k_is_blamed_where_none_would_work():
    findings = learn(catalog.get("periodic").sample(5000), method="ac-state").diagnosis.findings
    assert findings and "short-horizon" not in [found.code for found in findings]


def test_the_telling_gap_is_where_the_exact_loss_first_rises():
    data, rng = DOUBLE.sample(3000), np.random.default_rng(0)
    for one, other in (rng.choice(10, 2, replace=False) for _ in range(10)):
        encoder = np.unique(np.where(np.arange(10) == one, other, np.arange(10)), return_inverse=True)[1]
        excess = theory.Population(DOUBLE).excess(encoder, 20)
        assert telling_gap(Machine.from_assignment(encoder, data), data) == np.argmax(excess > 1e-12) + 1


def test_short_episodes_get_a_short_horizon():
    walk = catalog.get("control").sample(20_000)
    data = Trajectories(walk.observations, walk.actions, np.arange(len(walk)) // 4)
    assert learn(data, method="acdf").n_states == 5


def test_a_few_mislogged_actions_do_not_hide_that_k_is_too_small():
    walk = DOUBLE.sample(20_000)
    data = Trajectories(walk.observations, (walk.actions + (np.arange(len(walk)) % 1000 == 7)) % 2)
    assert learn(data, method="acdf", K=5).diagnosis.findings[0].code == "short-horizon"


def test_one_wrong_observation_does_not_excuse_merging_the_two_loops():
    walk = DOUBLE.sample(20_000)
    seen = walk.observations.copy()
    seen[7000] = (seen[7000] + 5) % 10  # the whole log now fits a deterministic machine of five states
    data = Trajectories(seen, walk.actions)
    assert learn(data, method="acdf").n_states == 10
    for K in (5, 13):
        short = learn(data, method="acdf", K=K)
        assert (short.n_states, short.diagnosis.verdict) == (5, "doubtful")
        assert short.diagnosis.findings[0].code == "short-horizon"


def test_a_horizon_of_zero_is_refused():
    with pytest.raises(InputError, match="K must be at least 1"):
        learn(catalog.get("control").sample(200), method="acdf", K=0)


def test_too_few_rows_do_not_make_it_search_again_and_again(monkeypatch):
    horizons = []
    monkeypatch.setattr(horizon, "search", lambda data, K, *a, **k: horizons.append(K) or search(data, K, *a, **k))
    machine = learn(catalog.get("periodic").sample(200), method="acdf")
    assert (horizons, machine.n_states, machine.diagnosis.verdict) == ([5], 1, "doubtful")


def test_a_rare_action_that_tells_at_once_does_not_hide_the_gap_that_matters():
    table = DOUBLE.transitions[:, [0, 1, 0]]
    table[0, 2] = table[0, 1]
    data = ExBMDP(table).sample(100_000, policy=[[0.4995, 0.4995, 0.001]] * 10)
    assert telling_gap(search(data, 5), data) == 1
    machine = learn(data, method="acdf")
    assert (machine.n_states, machine.diagnosis.verdict) == (10, "sound")
