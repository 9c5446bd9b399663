"""Logs in the shapes that RL tools save. FrozenLake's own table says which steps are moves."""

from collections import Counter
from functools import cache

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TransformObservation
from hypothesis import given, settings
from hypothesis import strategies as st

from acdfrepro import InputError, Trajectories, catalog, collect, learn, load_machine, read_log, write_report
from acdfrepro.io.sources import as_trajectories
from acdfrepro.io.steps import StepFile
from acdfrepro.worlds.walk import Row

LAKE = {"id": "FrozenLake-v1", "is_slippery": False}
HOLES_AND_GOAL = [5, 7, 11, 12, 15]
COLUMNS = ["observation", "action", "next_observation", "terminated", "truncated"]


@cache
def loop(steps=20_000):
    """What a plain Gymnasium loop logs."""
    env, rows, episode = gymnasium.make(**LAKE, max_episode_steps=20), [], 0
    seen, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        later, _, terminated, truncated, _ = env.step(action)
        rows.append((seen, action, later, terminated, truncated, episode))
        seen, episode = (env.reset()[0], episode + 1) if terminated or truncated else (later, episode)
    return pd.DataFrame(rows, columns=[*COLUMNS, "episode"])


@cache
def vector(mode, name="FrozenLake-v1", limit=20, rounds=4000):
    """The same from three environments that reset by themselves, with the axes step and environment."""
    options = {"max_episode_steps": limit, **({"is_slippery": False} if "Lake" in name else {})}
    envs = gymnasium.make_vec(name, 3, "sync", vector_kwargs={"autoreset_mode": AutoresetMode[mode]}, **options)
    rows, (seen, _) = [], envs.reset(seed=0)
    for actions in np.random.default_rng(0).integers(envs.single_action_space.n, size=(rounds, 3)):
        later, _, terminated, truncated, _ = envs.step(actions)
        rows.append((seen, actions, later, terminated, truncated))
        seen = later
    return dict(zip(COLUMNS, map(np.array, zip(*rows, strict=True)), strict=True))


def as_table(arrays):
    table = pd.DataFrame({name: array.ravel() for name, array in arrays.items()})
    return table.assign(env_id=table.index % 3)


def moves(data):
    seen, taken = (np.array(names, int) for names in (data.observation_names, data.action_names))
    before, action, after = data.steps
    return Counter(zip(seen[before].tolist(), taken[action].tolist(), seen[after].tolist(), strict=True))


def logged(table):
    return Counter(map(tuple, table[COLUMNS[:3]].to_numpy().tolist()))


def terminal_squares(machine):
    return sorted(int(machine.blocks[state][0]) for state in machine.terminal_states)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: table.drop(columns="episode"),
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table.drop(columns="episode").sample(frac=1, random_state=0),
        lambda table: table.astype(float).set_axis(
            ["Obs", "ACTIONS", "nextObs", "terminals", "Time outs", "Episode ID"], axis=1
        ),
        lambda table: table[COLUMNS[:3]].assign(dones=(table.terminated | table.truncated).astype(int)),
    ],
)
def test_with_a_next_observation_every_row_is_a_move(change):
    data = read_log(change(loop()))
    assert moves(data) == logged(loop())
    machine = learn(data)
    assert (machine.n_states, machine.diagnosis.verdict, terminal_squares(machine)) == (16, "sound", HOLES_AND_GOAL)


@pytest.mark.parametrize("kept", [["terminated", "truncated"], ["done"], ["done", "episode"]])
def test_without_one_a_flagged_move_has_no_known_result(kept):
    table = loop().assign(done=lambda table: table.terminated | table.truncated)
    assert moves(read_log(table[["observation", "action", *kept]])) == logged(table[:-1].query("not done"))


def test_a_final_row_without_an_action_holds_that_result():
    final = loop().groupby("episode").tail(1).assign(observation=lambda t: t.next_observation, action=None)
    for flags_on_final_row in (False, True):
        steps, last = loop().copy(), final.copy()
        (steps if flags_on_final_row else last)[["terminated", "truncated"]] = False
        data = read_log(pd.concat([steps, last]).sort_index(kind="stable").drop(columns="next_observation"))
        assert moves(data) == logged(loop())
        assert (data.terminated.sum(), data.truncated.sum() > 0) == (loop().terminated.sum(), True)


@pytest.mark.parametrize("mode", ["NEXT_STEP", "SAME_STEP"])
@pytest.mark.parametrize("dropped", [[], ["env_id"], ["next_observation"]])
@pytest.mark.parametrize(("name", "limit"), [("FrozenLake-v1", 20), ("CliffWalking-v1", 30), ("Taxi-v4", 50)])
def test_an_automatic_reset_is_not_a_move(name, limit, mode, dropped):
    table = as_table(vector(mode, name, limit))
    ends = table.terminated | table.truncated
    real = table[~(ends.shift(3, fill_value=False) if mode == "NEXT_STEP" else ends)]
    expected = logged(real[real.index < len(table) - 3] if "next_observation" in dropped else real)
    assert moves(read_log(table.drop(columns=dropped))) == expected


def test_resets_are_found_wherever_the_log_stops_and_if_a_row_is_lost():
    same = as_table(vector("SAME_STEP"))
    same = same[: 3 * (np.flatnonzero(same.terminated)[-1] // 3 + 1)]  # its last round ends an episode
    assert moves(read_log(same)) == logged(same[~(same.terminated | same.truncated)])
    table = as_table(vector("NEXT_STEP"))
    lost = table.drop(index=np.flatnonzero(table.terminated)[5] + 3)
    assert moves(read_log(lost)) == moves(read_log(table))
    with pytest.raises(InputError, match="in order"):
        read_log(table.sample(frac=1, random_state=0), autoreset="next-step")


def test_each_environment_counts_its_own_episodes():
    table = pd.DataFrame({"env_id": [0, 1, 0, 1], "episode": 0, "observation": [0, 1, 2, 3], "action": 0})
    assert moves(read_log(table)) == {(0, 0, 2): 1, (1, 0, 3): 1}


@pytest.mark.parametrize(("flag", "share"), [("done", 1), ("done", 0.9), ("terminals", None)])
def test_a_time_limit_makes_no_state_terminal_however_it_is_flagged(flag, share):
    walk = collect("CliffWalking-v1", 3000, max_episode_steps=3)
    then = walk.pairs()[1]
    table = pd.DataFrame(dict(zip(COLUMNS, walk.steps, strict=False)) | {flag: walk.following[then] < 0})
    machine = learn(table.sample(frac=share, random_state=0) if share else table)
    assert (machine.diagnosis.verdict, len(machine.terminal_states)) == ("partial", 0)


def test_where_the_mode_cannot_be_told_both_steps_go_unless_it_is_given():
    table = as_table(vector("NEXT_STEP", "Taxi-v4", 50, rounds=60))
    cautious = moves(read_log(table))
    assert "Give the autoreset mode" in read_log(table).notes[-1]
    told = moves(read_log(table, autoreset="next-step"))
    assert (cautious.total(), told.total()) == (len(table) - 6, len(table) - 3) and cautious < told


def test_one_run_cut_into_episodes_loses_nothing():
    before, action, after = catalog.get("control").sample(5000).steps
    table = pd.DataFrame({"observation": before, "action": action, "next_observation": after})
    assert moves(read_log(table.assign(timeout=table.index % 10 == 9))) == logged(table)


def minari(table):
    episodes = [np.append(rows.observation, rows.next_observation.iloc[-1]) for _, rows in table.groupby("episode")]
    flags = {"terminations": table.terminated, "truncations": table.truncated}
    return {"observations": np.concatenate(episodes), "actions": table.action, **flags}


def d4rl(table):
    names = ["observations", "actions", "next_observations", "terminals", "timeouts"]
    return {name: table[column].to_numpy() for name, column in zip(names, COLUMNS, strict=True)}


@pytest.mark.parametrize(
    "arrays",
    [
        minari,
        d4rl,
        lambda table: d4rl(table) | {"actions": np.eye(4)[table.action], "terminals": table.terminated.astype(float)},
        lambda table: {
            name: array.reshape(-1, 1, 1)[..., 0 if array.dtype == bool else slice(None)]
            for name, array in d4rl(table).items()
        },
    ],
)
def test_the_arrays_of_each_tool(tmp_path, arrays):
    np.savez(tmp_path / "log.npz", **arrays(loop()), rewards=np.zeros(3))
    data = as_trajectories(tmp_path / "log.npz")
    assert moves(data) == logged(loop()) and data.terminated.sum() == loop().terminated.sum()
    assert data.notes[1] == "Ignored: 'rewards'."


@pytest.mark.parametrize("mode", ["NEXT_STEP", "SAME_STEP"])
def test_a_vector_environments_arrays_as_labels_and_as_frames(tmp_path, mode):
    arrays = vector(mode)
    np.savez(tmp_path / "labels.npz", **arrays)
    np.savez(tmp_path / "frames.npz", **arrays | {name: np.eye(16)[arrays[name]] for name in COLUMNS[:3:2]})
    labels, frames = (as_trajectories(tmp_path / f"{name}.npz") for name in ("labels", "frames"))
    assert moves(labels) == moves(read_log(as_table(arrays)))
    assert moves(frames.relabelled(frames.observations.argmax(axis=1))) == moves(labels)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.booleans()), min_size=2, max_size=30))
def test_any_rows_with_next_observations_give_just_their_own_moves(rows):
    table = pd.DataFrame(rows, columns=[*COLUMNS[:3], "done"])
    assert moves(read_log(table, autoreset="disabled")) == logged(table)
    try:
        assert moves(read_log(table)) <= logged(table)
    except InputError as error:
        assert "no transition" in str(error)


def test_a_column_that_only_has_a_flags_name_is_ignored_and_a_spoiled_flag_is_named():
    table = pd.DataFrame({"observation": [*"abab"], "action": "go"})
    assert read_log(table.assign(timeout=30)).notes[1] == "Ignored: 'timeout'."
    with pytest.raises(InputError, match="row 3 has a 'done' that is neither"):
        read_log(table.assign(done=["0", "1", "o", "0"]))


def test_an_end_flag_of_another_name_still_shows_which_states_are_terminal():
    table = loop()[COLUMNS[:3]].assign(over=loop().terminated | loop().truncated)
    assert terminal_squares(learn(table)) == HOLES_AND_GOAL


@pytest.mark.parametrize("one_hot", [False, True])
def test_a_buffers_unfilled_tail_is_left_out(tmp_path, one_hot):
    table = loop()[: np.flatnonzero(loop().observation)[-1] + 1]  # a last real row of zeros would look unfilled too
    arrays = d4rl(table) | ({"actions": np.eye(4)[table.action]} if one_hot else {})
    np.savez(tmp_path / "log.npz", **{name: np.concatenate([a, np.zeros_like(a)]) for name, a in arrays.items()})
    data = as_trajectories(tmp_path / "log.npz")
    assert moves(data) == logged(table) and data.source == "log.npz"


def test_labels_in_arrays_have_a_logs_limit(tmp_path):
    actions = np.random.default_rng(0).integers(2, size=1_000_001, dtype=np.uint8)
    np.savez(tmp_path / "log.npz", observations=actions.cumsum() % 3, actions=actions[1:])
    assert len(as_trajectories(tmp_path / "log.npz").pairs()[0]) == 1_000_000


def test_frames_of_one_value_have_the_limit_of_frames(tmp_path, monkeypatch):
    monkeypatch.setattr("acdfrepro.io.frames.MAX_FRAMES", 100)
    np.savez(tmp_path / "log.npz", observations=np.random.default_rng(0).random(101), actions=np.arange(100) % 2)
    with pytest.raises(InputError, match="101 frames are past the limit of 100"):
        as_trajectories(tmp_path / "log.npz")


def test_the_steps_of_a_killed_exploration(tmp_path):
    stored, mask = StepFile(tmp_path / "steps.npz"), np.array([True, False])
    stored.adopt("a world", ["L", "R"])
    with stored.recording():
        for row in range(7):
            stored.add(Row(f"o{row}", row - 1, 0 if row else -1, mask=mask))
        data = as_trajectories(tmp_path / "steps.npz")  # the arrays are behind the journal
        assert len(data.pairs()[0]) == 6 and np.all(data.masks == mask)
        stored.path.unlink()
        assert len(as_trajectories(tmp_path / "steps.npz").pairs()[0]) == 6


def test_a_state_is_terminal_only_on_evidence(tmp_path):
    short = collect("FrozenLake-v1", 5000, is_slippery=False, max_episode_steps=3)
    assert {short.observation_names[label] for label in short.observations[short.terminated]} == {"5", "12"}
    write_report(learn(short), tmp_path)
    machine = load_machine(tmp_path)
    assert (machine.diagnosis.verdict, terminal_squares(machine)) == ("partial", [5, 12])

    def unflagged(data):
        return learn(
            Trajectories(np.take(data.observation_names, data.observations), data.actions, action_names="LDRU")
        )

    # Square 12 is three steps away, where every episode ends anyway.
    assert terminal_squares(unflagged(short)) == [5]
    assert terminal_squares(unflagged(collect("FrozenLake-v1", 20_000, is_slippery=False))) == HOLES_AND_GOAL


@pytest.mark.parametrize("kind", [int, np.float32])
def test_a_dictionary_of_whole_numbers_is_a_label_and_one_with_floats_a_frame(kind):
    space = spaces.Dict(place=spaces.Box(0, 3, (2,), kind), lit=spaces.Discrete(2))
    env = TransformObservation(
        gymnasium.make(**LAKE), lambda s: {"place": np.array(divmod(s, 4), kind), "lit": 1}, space
    )
    data = collect(env, 50)
    assert data.observation_names[0] == '{"lit":1,"place":[0,0]}' if kind is int else data.observations.shape[1] == 4
