from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from acdfrepro import InputError, Task, benchmark, catalog, learn, score
from acdfrepro.experiments.additions.logs import recovery_digest
from acdfrepro.experiments.additions.pictures import _in_a_new_process
from acdfrepro.experiments.benchmark import COLUMNS
from acdfrepro.experiments.store import stored
from acdfrepro.worlds.named import GROUPS, WORLDS
from acdfrepro.worlds.panels import CELLS


def keep_all(data):
    return lambda batch: batch


def test_our_learner_solves_the_papers_models():
    runs = benchmark(seeds=[np.int64(5)])
    assert runs.world.tolist() == ["prime-loop", "double-prime-loop", "periodic", "control"]
    assert runs.states.tolist() == runs.true_states.tolist() == [5, 10, 5, 5]
    assert runs.solved.all() and (runs.matched == 1).all() and (runs.verdict == "sound").all()


def test_scores_by_hand():
    # With two equally likely noise values, one code for each observation matches half of each state's rows.
    fine = benchmark(keep_all, "periodic", 1).iloc[0]
    assert (fine.states, fine.solved, fine.misplaced, fine.verdict) == (10, False, 5, "doubtful")
    assert fine.matched == pytest.approx(0.5, abs=0.03)
    # A third of the time is spent in the commonest state.
    assert benchmark(lambda data: np.zeros_like, "periodic", 1).matched[0] == pytest.approx(1 / 3, abs=0.01)


def test_solved_needs_both_the_count_and_the_match():
    def position(frames):
        return frames[:, *CELLS["track"].T].argmax(axis=1)

    def odd(frames):  # one frame in 1,600, by where two distractors are
        return (frames[:, 0, 11] == 9) & (frames[:, 0, 22] == 9)

    def sloppy(frames):  # one in 40
        return np.where(frames[:, 0, 11] == 9, 0, position(frames))

    encoders = [position, lambda frames: np.where(odd(frames), 99, position(frames)), sloppy]
    runs = pd.concat(benchmark(lambda data, encoder=encoder: encoder, "track", 1) for encoder in encoders)
    assert runs.states.tolist() == [40, 41, 40] and (runs.matched >= 0.99).tolist() == [True, True, False]
    assert runs.solved.tolist() == [True, False, False]


@pytest.mark.parametrize("world", [*GROUPS["tabular"], "clean"])
def test_labels_do_not_give_the_state_away(world):
    task = WORLDS[world](0)
    labels, first = np.unique(task.data.observations, return_index=True)
    assert np.all(np.diff(first) > 0) and task.data.observation_names == tuple(map(str, labels))
    assert np.array_equal(task.states[first][task.held_out], task.held_out_states)
    assert not np.array_equal(task.held_out[:50], task.data.observations[:50])


def test_a_learner_that_refuses_some_worlds_loses_no_other_result():
    runs = benchmark("merge", ["control", "maze"], 1)
    assert runs.verdict.tolist() == ["sound", "failed"] and "labels, not arrays" in runs.error[1]
    with pytest.raises(InputError, match="on the world 'maze'"):
        benchmark("merge", "maze", 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [("--worlds nowhere", "no world is named 'nowhere'"), ("--learner x", "no learner"), ("--seeds 0", "at least 1")],
)
def test_wrong_options_get_one_line(cli, words, message):
    assert message in cli.fails("benchmark", *words.split())


def test_the_command_runs_a_learner_of_ones_own_in_other_processes(cli, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("my_baseline.py").write_text("def keep_all(data):\n    return lambda batch: batch\n")
    words = ("--worlds", "control", "periodic", "--seeds", 2, "--seed", 4, "--workers", 2, "--out", "out")
    result = cli.json("benchmark", "--learner", "my_baseline:keep_all", *words)
    here = benchmark(keep_all, ["control", "periodic"], [4, 5])
    assert [run["matched"] for run in result["runs"]] == here.matched.tolist()
    assert pd.read_csv("out/benchmark.csv").matched.tolist() == here.matched.tolist()


@pytest.mark.parametrize(("table", "world"), [("log_recovery", "clean"), ("frames", "vectors"), ("verdicts", "habits")])
def test_the_stored_grids_are_the_benchmarks(table, world):
    row = stored(table).fillna({"findings": ""}).query("world == @world").iloc[0]
    again = benchmark(None, world, [row.seed]).iloc[0]
    assert all(again[column] == row[column] for column in COLUMNS.keys() - {"cpu_seconds", "error"})


def test_the_summary_of_the_logs_counts_each_scenario():
    digest = recovery_digest(runs := stored("log_recovery"))
    assert digest.logs.sum() == len(runs) and (digest["none misplaced"] <= digest["none but thin ones"]).all()


def test_the_papers_methods_are_learners_and_a_model_is_a_world():
    worlds = {"mine": catalog.get("periodic")}
    runs = pd.concat(benchmark(method, worlds, 1) for method in ("acdf", "ac-state"))
    assert runs.world.tolist() == ["mine"] * 2 and runs.solved.tolist() == [True, False]


def test_a_network_is_trained_on_a_world_of_labels(monkeypatch):
    from torch import nn

    built = []
    monkeypatch.setattr("acdfrepro.learners.neural.learner.FIT_STEPS", 20)
    benchmark("acdf", catalog.get("periodic"), 1, network=lambda: built.append(1) or nn.Embedding(10, 4))
    assert built


def test_a_function_of_the_seed_is_a_world():
    model = catalog.get("control")

    def logged(seed):
        log = model.sample(3000, seed=seed)
        return log, np.array(model.state_names)[model.state_of[log.observations]]

    def drawn(seed):
        log, states = logged(seed)
        return log.with_frames(np.eye(10)[log.observations]), states

    runs = benchmark(None, [logged, "control", drawn], 1)
    assert runs.world.tolist() == ["logged", "control", "drawn"] and runs.solved.all()
    assert runs.rows[0] == 2700 and (runs.truth == "exact").all()
    task = Task.split(*drawn(0))
    noise_alone = score(learn(task.data, learner=lambda _: lambda frames: frames.argmax(axis=1) // 5), task)
    assert (noise_alone["states"], noise_alone["true_states"], noise_alone["solved"]) == (2, 5, False)
    with pytest.raises(InputError, match="a true state for each of 3,001 rows"):
        benchmark(None, lambda seed: (logged(seed)[0], [0]), 1)


@pytest.mark.parametrize("world", ["mixed periodic", "bits track", "MiniGrid beside a strip"])
def test_the_worlds_for_plain_networks_show_their_states(world):
    task = WORLDS[world](0)
    first, last = task.data.pairs()
    assert len(first) == 20_000 and len(np.unique(task.states)) == task.n_states
    assert np.array_equal(task.table[task.states[first], task.data.actions[first]], task.states[last])
    flat, fresh = (frames.reshape(len(frames), -1) for frames in (task.data.observations, task.held_out))
    means = np.array([flat[task.states == state].mean(axis=0) for state in range(task.n_states)])
    linear = RidgeClassifier().fit(flat[:3000] @ means.T, task.states[:3000])
    assert linear.score(fresh @ means.T, task.held_out_states) > 0.97


def test_a_runs_peak_memory_leaves_out_that_of_the_process_which_starts_it():
    pytest.importorskip("resource")
    held = np.ones(10**9, dtype=np.uint8)
    assert 10 < _in_a_new_process(("merge", "periodic", 0)).peak_mb.item() < held.nbytes / 1e6
