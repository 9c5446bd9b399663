"""Ranking columns, and learning on those that are selected."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import dirichlet_multinomial, multinomial

from acdfrepro import InputError, collect, learn, load_machine, rank_columns, read_log
from acdfrepro.io.files import DATA
from acdfrepro.pipeline.columns.evidence import CONCENTRATIONS, SHARES, _evidence
from acdfrepro.worlds import atari
from acdfrepro.worlds.robots import CONTROLLED, robot_table

EXAMPLE = DATA / "examples" / "robot.csv"
LOG = pd.read_csv(EXAMPLE)


def codes(machine):
    return [found.code for found in machine.diagnosis.findings]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([30, 300, 6000]), st.sampled_from([0, 0.2, 1]))
def test_the_kernel_agrees_with_scipy(seed, rows, effect):
    rng = np.random.default_rng(seed)
    before, noise, actions = rng.integers(3, size=(3, rows)).astype(np.uint8)
    after, context = np.where(rng.random(rows) < effect, actions, noise), np.arange(rows) >= rows // 3
    kinds, scores = actions.max() + 1, np.zeros((len(CONCENTRATIONS), len(SHARES)))
    for _, group in pd.DataFrame({"action": actions, "after": after}).groupby([context, before]):
        usual = group.action.value_counts(normalize=True).sort_index()
        for _, cell in group.groupby("after"):
            counts = cell.action.value_counts().reindex(usual.index, fill_value=0).to_numpy()
            for (a, s), _ in np.ndenumerate(scores) if 1 < len(cell) < len(group) else ():
                own = dirichlet_multinomial.logpmf(counts, CONCENTRATIONS[a] * kinds * usual, len(cell))
                nats = own - multinomial.logpmf(counts, len(cell), usual)
                scores[a, s] += (
                    nats if SHARES[s] == 1 else np.logaddexp(np.log(1 - SHARES[s]), np.log(SHARES[s]) + nats)
                )
    found = _evidence(np.array([0, rows // 3, rows]), before, after, actions)
    assert found == pytest.approx(scores.max(), abs=1e-6)


@pytest.mark.parametrize("policy", ["uniform", "sticky", "goal-seeking", "shuffled"])
def test_a_robots_columns(policy):
    table = pl.DataFrame(robot_table(policy, 50_000, 0)[0]).with_columns(pl.col("action").replace(-1, None))
    assert set(rank_columns(table).columns) == (set() if policy == "shuffled" else set(CONTROLLED))


def test_a_flag_that_a_place_sets_is_found_whatever_the_action():
    actions = np.random.default_rng(0).integers(2, size=20_000)
    place = np.append(0, np.cumsum(2 * actions - 1) % 12)
    flag = np.cumsum(place == 0) % 2
    assert set(rank_columns(np.column_stack([place, flag, np.arange(len(place))]), actions).columns) == {"0", "1"}


def saved_as(kind):
    now, later = LOG[:-1], LOG.drop(columns="action")[1:].reset_index(drop=True)
    if kind == "buffer.csv":
        now.join(later.add_prefix("next_")).assign(reward=later.place).sample(frac=1, random_state=0).to_csv(kind)
    elif kind == "commas.csv":
        LOG.to_csv(kind, sep=";", decimal=",", index=False)
    elif kind == "gaps.csv":
        LOG.assign(temperature=LOG.temperature.mask(LOG.time % 10 == 0), note="", done=False).to_csv(kind)
    elif kind == "typed.parquet":
        pl.read_csv(EXAMPLE).with_columns(pl.from_epoch("time"), pl.col("door") == "open").write_parquet(kind)
    else:
        rows = LOG.to_dict("records")
        Path(kind).write_text("".join(json.dumps({"action": row.pop("action"), "obs": row}) + "\n" for row in rows))
    return kind


@pytest.mark.parametrize("kind", ["buffer.csv", "commas.csv", "gaps.csv", "typed.parquet", "nested.jsonl"])
def test_tables_as_they_are_saved(cli, kind):
    result = cli.json("learn", saved_as(kind), "--select-columns")
    assert (result["columns"], result["states"], result["verdict"]) == (["place", "door"], 8, "sound")


def test_vectors_in_a_cell_and_in_arrays_are_named_by_index(cli):
    vectors = LOG.drop(columns="action").assign(door=LOG.door == "open").to_numpy(float)
    np.savez("v.npz", observations=vectors, actions=LOG.action.to_numpy(str))
    cells = pd.DataFrame({"observation": list(vectors), "action": LOG.action})
    cells[:700].to_csv("a.csv")
    cells[700:].to_csv("b.csv")
    assert cli.json("columns", "v.npz")["columns"] == cli.json("columns", "a.csv", "b.csv")["columns"] == ["1", "3"]
    machine = learn("v.npz", select_columns=True)
    assert len(set(zip(machine.encode_batch(vectors + [0.5, 0, 7, 0]), LOG.place, LOG.door, strict=True))) == 8


def test_the_commands_and_whole_rows(cli):
    assert "--select-columns" in cli.fails("learn", EXAMPLE)
    result = cli.json("columns", EXAMPLE, "--plot", "c.svg")
    assert result["columns"] == list(result["evidence"])[:2] and ">door<" in Path("c.svg").read_text()
    cli("learn", EXAMPLE, "--select-columns", "--out", "m")
    machine, row = load_machine("m"), {"time": -1, "place": 3.0, "temperature": 99, "door": "open"}
    assert machine.encode(row) == machine.encode(list(row.values())) == machine.encode("3|open")
    assert machine.encode_batch(LOG).tolist() == [machine.encode(row) for _, row in LOG.iterrows()]
    assert cli("plan", "m", json.dumps(row), "2|shut") == "push\nback\n"
    with pytest.raises(InputError, match="no column 'door'"):
        machine.encode({"place": 3})


def test_a_machine_that_leaves_out_a_moved_column_is_doubtful():
    blurred = LOG.assign(reading=LOG.place + np.random.default_rng(0).normal(0, 0.1, len(LOG)))
    assert codes(learn(blurred, select_columns=True)) == ["left-out-column"]

    def by_place(data):
        return np.array([int(name[0]) for name in data.observation_names]).take

    assert codes(learn(LOG, select_columns=True, learner=by_place))[0] == "left-out-column"
    nothing = learn(LOG.assign(action=LOG.action.sample(frac=1, random_state=0).to_numpy()), select_columns=True)
    assert (nothing.columns, nothing.n_states, codes(nothing)) == ((), 1, ["no-control"])


def test_columns_that_were_joined_keep_their_names():
    assert rank_columns(read_log(LOG, ["time", "door", "place"])).columns == ["place", "door"]


def test_what_has_no_columns_is_refused():
    with pytest.raises(InputError, match="single labels"):
        rank_columns([0, 1, 0], [0, 1])
    with pytest.raises(InputError, match="5,000 columns"):
        rank_columns(np.zeros((3, 5000)), [0, 1])


def test_freeways_chicken_is_found_and_its_cars_are_not():
    pytest.importorskip("ale_py")
    columns = rank_columns(collect(atari.game("Freeway"), 3000)).columns
    assert "14" in columns[:10] and not set(map(str, range(108, 118))) & set(columns)


def test_a_column_with_no_next_value_is_never_dropped_in_silence():
    moves = LOG.drop(columns="temperature").assign(next_place=LOG.place.shift(-1), next_time=LOG.time + 2)[:-1]
    assert set(learn(moves.assign(episode=0), select_columns=True).columns) == {"place", "door"}
    assert codes(learn(moves.sample(frac=1, random_state=0), select_columns=True)) == ["left-out-column"]


@pytest.mark.parametrize(
    "places",
    [48.85661 + np.arange(4) * 1e-5, np.float32(0.1234565 + np.arange(4) / 10), ["a|b", "c\\d", "(e)", "[f] g"]],
)
def test_a_machine_encodes_the_rows_that_it_was_learned_from(places):
    log = LOG.assign(place=np.array(places)[LOG.place]).rename(columns={"door": "PLACE"})
    for table in (log, pl.DataFrame({name: log[name].tolist() for name in log})):
        states = learn(table, select_columns=True).encode_batch(table)
        assert states.min() == 0 and len(set(zip(states, LOG.place, LOG.door, strict=True))) == 8


def test_dictionaries_as_text_and_numbers_in_two_spellings(cli):
    cells = pd.DataFrame({"obs": LOG.drop(columns="action").to_dict("records"), "action": LOG.action})
    machine = learn(cells, select_columns=True)
    assert machine.columns == ("place", "door") and machine.encode_batch(cells).min() == 0
    LOG[:700].to_csv("a.csv")
    LOG[700:].astype({"place": float}).to_csv("b.csv")
    assert len(cli.json("learn", "a.csv", "b.csv", "--select-columns")["assignment"]) == 8
