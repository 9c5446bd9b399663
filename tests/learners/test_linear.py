import zipfile
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acdfrepro import ExBMDP, Machine, catalog, learn, load_machine, plan
from acdfrepro.core.agreement import accuracy
from acdfrepro.diagnosis.sufficient import sufficient
from acdfrepro.learners.linear import features
from acdfrepro.tabular.greedy import loss_rise
from acdfrepro.worlds.frames import frame_world


def one_hot_frames(model, steps=1500):
    data = model.sample(steps)
    states, noises = model.state_of[data.observations], model.noise_of[data.observations]
    return (
        np.hstack([np.eye(model.n_states)[states], np.eye(len(model.exogenous))[noises]]),
        data.actions,
        states,
    )


@plain.quick
@given(st.integers(0, 10**6))
def test_the_rise_in_loss_is_that_of_making_the_merge(seed):
    counts = np.random.default_rng(seed).poisson(1, (4, 2, 4))
    layout = counts.transpose(0, 2, 1)[..., None]
    before, after = (plain.loss(phi, "acdf", layout, layout) for phi in ([0, 1, 2, 3], [0, 1, 2, 1]))
    assert loss_rise(counts, np.array([1]), np.array([3]))[0] == pytest.approx(
        (after - before) * counts.sum(), abs=1e-9
    )


@pytest.mark.parametrize("name", ["periodic", "double-prime-loop", "long-witness"])
def test_states_that_only_a_long_horizon_tells_apart_stay_apart(name):
    frames, actions, states = one_hot_frames(ExBMDP(catalog.get(name).transitions, catalog.flip(0.1)))
    machine = learn(frames, actions)
    assert accuracy(states, machine.assignment) == 1 and machine.diagnosis.verdict == "sound"


def test_a_clock_in_the_frames_is_dropped():
    frames, actions, _ = one_hot_frames(ExBMDP(catalog.get("control").transitions, catalog.cycle(3)))
    assert learn(frames, actions).n_states == 5


def test_frames_that_actions_do_not_move_are_doubtful():
    rng = np.random.default_rng(0)
    assert learn(rng.random((600, 4, 3)), rng.integers(2, size=600)).diagnosis.verdict == "doubtful"


def test_few_frames_never_give_a_trusted_wrong_machine():
    outcomes = Counter()
    for steps, seed in product([55, 70, 110, 300], range(8)):
        data = ExBMDP(catalog.get("control").transitions).sample(steps, seed=seed)
        bits = np.random.default_rng(seed).integers(2, size=(len(data), 8))
        machine = learn(np.hstack([np.eye(5)[data.observations], bits]), data.actions)
        right = accuracy(data.observations, machine.assignment) == 1
        outcomes["right" if right else "wrong", machine.diagnosis.verdict != "doubtful"] += 1
    assert outcomes["wrong", True] == 0 and min(outcomes["wrong", False], outcomes["right", True]) >= 3


def test_a_deterministic_machine_that_is_too_small_is_noticed():
    world = frame_world("shared canvas", 0)
    data, states = replace(world, steps=3000).collect(0)
    by_row = data.relabelled(np.arange(len(data)))
    whole, rows_only = (Machine.from_assignment(codes, by_row) for codes in (states, states // 6))
    answers = [sufficient(machine, data, None, np.random.default_rng(0))[0] for machine in (whole, rows_only)]
    assert [answer.passed for answer in answers] == [True, False]


def test_copies_and_constants_are_dropped_and_the_rest_capped(monkeypatch):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(300, 20), dtype=np.uint8)
    assert features.pixel_values(np.hstack([frames, frames, 0 * frames]), rng).pixels.tolist() == list(range(20))
    monkeypatch.setattr(features, "MAX_FEATURES", 8)
    assert 1 < len(features.pixel_values(frames, rng)) <= 8


def test_learn_then_encode_and_plan_on_new_frames(cli):
    world = frame_world("vectors", 0)
    data, states = world.collect(0)
    np.savez_compressed("frames.npz", observations=data.observations, actions=data.actions[:-1])
    result = cli.json("learn", "frames.npz", "--out", "out")
    assert result["states"] == world.model.n_states and accuracy(states, np.array(result["assignment"])) == 1
    assert Path("out/report.html").read_text(encoding="utf-8").count("data:image/png") == 3 * result["states"] + 1
    machine, (frames, _) = load_machine("out"), world.trials(0)
    assert world.planning_percent(machine, machine.encoder, 0) == 100
    np.save("from.npy", frames[0])
    np.save("to.npy", frames[1])
    assert cli.json("plan", "out", "from.npy", "to.npy")["actions"] == plan(machine, frames[0], frames[1])
    np.save("to.npy", frames[1, :5])
    assert "must have shape" in cli.fails("plan", "out", "0", "to.npy")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"actions": np.zeros(3, int)}, "10 observations but 3 actions"),
        ({"episodes": np.zeros(9, int)}, "10 observations but 9 episodes"),
        ({"actions": np.linspace(0, 1, 10)}, "continuous"),
        ({"actions": np.zeros((10, 2, 2))}, "not one for each step"),
        ({"actions": np.array([np.nan] + [0] * 9)}, "action 0 is NaN"),
        ({"observations": np.where(np.eye(10)[::-1], np.nan, 0)}, "frame 0 holds NaN"),
        ({"observations": np.array([{}] * 10)}, "object array"),
        ({"observations": np.ones((10, 3))}, "never change"),
    ],
)
def test_bad_arrays_get_one_line(cli, arrays, message):
    np.savez("frames.npz", **{"observations": np.eye(10), "actions": np.zeros(10, int), **arrays})
    assert message in cli.fails("learn", "frames.npz")


def test_a_huge_array_is_refused_from_its_header_and_a_broken_file_is_named(cli):
    np.savez("frames.npz", actions=np.zeros(10, int))
    with zipfile.ZipFile("frames.npz", "a") as archive, archive.open("observations.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**4)})
    assert "80.0 GB" in cli.fails("learn", "frames.npz")
    Path("frames.npz").write_text("text")
    assert "as a NumPy file" in cli.fails("learn", "frames.npz")
