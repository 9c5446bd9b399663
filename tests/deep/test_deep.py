import json
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from scipy.stats import binomtest

from acdfrepro import InputError
from acdfrepro.core.machine import machine_of
from acdfrepro.deep import Settings, get_world, load_encoder, loop, train
from acdfrepro.deep.compact import CompactNetwork
from acdfrepro.deep.encoder import TrainedEncoder
from acdfrepro.deep.quantisers import BalancedQuantiser
from acdfrepro.deep.replay import Replay
from acdfrepro.deep.training import build_network
from acdfrepro.experiments import deep, deep_runs
from acdfrepro.experiments.intervals import clopper_pearson
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.store import stored
from acdfrepro.io.files import DATA
from acdfrepro.worlds.panels import CELLS


@pytest.mark.parametrize("name", ["Maze", "Track"])
def test_gymnasium_accepts_the_worlds(name):
    check_env(gymnasium.make(f"acdfrepro.worlds.envs:acdfrepro/{name}-v0").unwrapped)


@pytest.mark.parametrize(("name", "episodes"), [("maze", 1), ("track", 25)])
def test_the_planning_test_passes_the_truth_and_fails_a_merge(name, episodes):
    world = get_world(name)
    data, states = world.collect(0)
    assert (len(data.pairs()[0]), len(data)) == (5000, 5000 + episodes)
    assert np.all((data.observations == 9).sum(axis=(1, 2)) == 9)

    def true(frames):
        return frames[:, *CELLS[name].T].argmax(axis=1)

    def merging(frames):
        return true(frames) // 2

    assert np.array_equal(true(data.observations), states)
    assert world.planning_percent(machine_of(states, data), true, 0) == 100
    assert world.planning_percent(machine_of(states // 2, data), merging, 0) < 60


def test_batches_stay_within_episodes():
    data, _ = get_world("track").collect(0)
    replay = Replay(data.relabelled(np.arange(len(data))), 10, torch.device("cpu"))
    torch.manual_seed(0)
    batch = replay.draw(20_000)
    assert torch.equal(batch.later - batch.now, batch.gap + 1) and set(batch.gap.tolist()) == set(range(10))
    assert torch.equal(batch.now // 201, batch.later // 201) and batch.action.min() == 0


def test_a_busy_code_looks_farther():
    quantiser = BalancedQuantiser(2, 1)
    quantiser.vectors[:, 0], quantiser.sizes[:] = torch.tensor([0.0, 3.0]), torch.tensor([100.0, 1.0])
    assert quantiser.choose(torch.tensor([[1.0], [0.1]])).tolist() == [1, 0]


def test_an_unused_code_is_not_chosen_from_afar_but_drifts_in():
    torch.manual_seed(0)
    quantiser = BalancedQuantiser(8, 16)
    assert not torch.equal(quantiser.sums, quantiser.vectors)
    steps = [quantiser(torch.randn(64, 16)) for _ in range(400)]
    assert set(torch.cat([codes for _, codes, _ in steps[:50]]).tolist()) == {0}
    assert len(set(torch.cat([codes for _, codes, _ in steps[-20:]]).tolist())) == 8
    assert max(commitment for _, _, commitment in steps) < 100  # a code picked from afar would cost a billion


def test_the_forward_loss_reaches_the_papers_encoder_at_every_fifth_step():
    network = build_network(Settings("track", profile="paper"))
    network.inverse_loss = lambda *_: 0
    network.quantiser.forward = lambda latents: (latents, torch.zeros(len(latents), dtype=int), 0)
    batch = Replay(get_world("track").collect(0)[0], 1, torch.device("cpu")).draw(4)
    reached = [
        torch.autograd.grad(network.loss(batch, step), network.encoder.position, allow_unused=True)[0]
        for step in range(6)
    ]
    assert [gradient is not None for gradient in reached] == [True, False, False, False, False, True]


def test_acdf_solves_the_track_and_its_saved_encoder_is_deterministic(cli):
    result = cli.json("train", "track", "--seed", 3, "--device", "cpu", "--out", "runs")
    assert result["planning_percent"] >= 98 and result["status"] == "ok"
    encoder = load_encoder(next(Path("runs").glob("*/encoder.safetensors")))
    frames, states = get_world("track").trials(9)
    codes = encoder(frames)
    assert len(set(zip(codes, states, strict=True))) == len(set(codes)) == 40
    assert [int(encoder(frame)) for frame in frames[:20]] == codes[:20].tolist()


@pytest.mark.parametrize("settings", [Settings("track", steps=70), Settings("track", profile="paper", steps=9)])
def test_a_killed_run_resumes_to_the_same_result(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2 * settings.steps // 3)
    monkeypatch.setattr(TrainedEncoder, "forward", lambda self, frames: np.arange(len(frames)) % 3)  # scoring is slow
    paper = type(build_network(Settings("track", profile="paper")))
    monkeypatch.setattr(paper, "schedule", paper.schedule._replace(select_after=2))
    unbroken, save = train(settings, device="cpu"), loop.Checkpoint.save

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop.Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        train(settings, device="cpu", folder=tmp_path)
    resumed = train(settings, device="cpu", folder=tmp_path)  # which would die again if it started afresh
    assert resumed.evaluations == unbroken.evaluations
    torch.testing.assert_close(resumed.encoder.state_dict(), unbroken.encoder.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match="other settings"):
        train(replace(settings, seed=1), folder=tmp_path)


def test_failures_are_reported_as_such(monkeypatch):
    assert train(Settings("track", codes=1, steps=7)).status == "collapsed codebook"
    monkeypatch.setattr(CompactNetwork, "loss", lambda *_: torch.tensor(float("nan"), requires_grad=True))
    run = train(Settings("track"))
    assert (run.status, run.planning_percent) == ("non-finite loss", 0)


def test_a_pickle_is_not_loaded(tmp_path):
    torch.save({}, tmp_path / "encoder.safetensors")
    with pytest.raises(InputError, match="cannot read the encoder"):
        load_encoder(tmp_path / "encoder.safetensors")


def test_a_sweep_skips_only_the_runs_that_it_has_finished(cli, monkeypatch):
    short = Settings("track", steps=7)
    monkeypatch.setitem(deep.GRIDS, "table1", [short])
    cli("reproduce", "deep", "--grid", "table1", "--workers", 1)
    assert pd.read_csv("results/deep.csv").step.tolist() == [4, 5, 6, 7]
    runs = Path("results/runs")
    marked = deep_runs.finished(short, runs) | {"cpu_seconds": -1}
    (runs / short.name / "result.json").write_text(json.dumps(marked))
    deep_runs.sweep([short, replace(short, K=2)], runs, Runner(1))
    assert [deep_runs.finished(one, runs)["cpu_seconds"] < 0 for one in (short, replace(short, K=2))] == [
        True,
        False,
    ]


def test_a_stored_compact_run_is_repeated():
    row = deep.finals(stored("deep")).query("grid == 'table1' and environment == 'track' and method == 'acdf'").iloc[0]
    last = train(Settings("track", seed=row.seed), device="cpu").evaluations[-1]
    assert (last["planning_percent"], last["codes_used"]) == (row.planning_percent, row.codes_used)
    assert last["loss"] == pytest.approx(row.loss, abs=0.02)  # another CPU rounds differently


def test_the_stored_runs_are_the_grids():
    runs = deep.finals(stored("deep"))
    for name in ("table1", "sweep"):
        rows = runs[runs.grid == name]
        found = {Settings(r.environment, r.method, r.profile, r.seed, r.K, r.codes, r.step) for r in rows.itertuples()}
        assert found == set(deep.GRIDS[name])


def test_the_stored_tables_of_the_papers_network_are_those_of_its_stored_runs(tmp_path):
    shutil.copytree(DATA / "results" / "paper" / "runs", tmp_path / "runs")
    deep.tabulate(tmp_path)
    for name in ("deep.csv", "deep_losses.csv"):
        assert (tmp_path / name).read_text() == (DATA / "results" / "paper" / name).read_text()
    assert "unrecorded and " in (tmp_path / "deep.json").read_text()  # the oldest runs name no commit


@pytest.mark.parametrize("successes", [0, 1, 19, 20])
def test_intervals_agree_with_scipy(successes):
    assert clopper_pearson(successes, 20, 0.99) == pytest.approx(tuple(binomtest(successes, 20).proportion_ci(0.99)))


def test_todays_network_starts_a_stored_run_again():
    whole = Settings("track", profile="paper")
    first = deep_runs.finished(whole, DATA / "results" / "paper" / "runs")["loss_curve"][0]
    same, other = (train(replace(whole, steps=50, seed=seed), device="cpu").loss_curve[0] for seed in (0, 1))
    assert same == pytest.approx(first, abs=0.01) and other != pytest.approx(first, abs=0.01)


def test_our_pass_rate_is_tested_against_the_published_one():
    rows = [("published", "track", "acdf", 100.0)] * 4 + [(deep.PAPERS, "track", "acdf", rate) for rate in (99, 50)]
    runs = pd.DataFrame(rows, columns=["source", "environment", "method", "planning_percent"])
    (row,) = deep.against_published(runs).itertuples()
    # One failure among six runs is ours in 2 ways of 6, and two failures in 1 way of 15.
    assert (row.published, row.ours, row.p, row.would_differ) == ("4 of 4", "1 of 2", pytest.approx(1 / 3), "never")


def test_the_two_methods_pass_rates_are_tested_against_each_other():
    runs = pd.DataFrame({"method": ["acdf"] * 3 + ["ac-state"] * 4, "planning_percent": [98] * 3 + [97.9] * 4})
    assert deep.between_methods_p(runs) == pytest.approx(1 / 35)  # of the ways to choose the three that pass


def test_runs_that_all_pass_can_still_differ_in_rank():
    rows = [("published", "track", "acdf", 98.1 + i / 10) for i in range(4)]
    rows += [(deep.PAPERS, "track", "acdf", 99.1 + i / 10) for i in range(3)]
    runs = pd.DataFrame(rows, columns=["source", "environment", "method", "planning_percent"])
    (row,) = deep.against_published(runs).itertuples()
    # Three of seven runs can be chosen in 35 ways. One has the three failures, and two have the ranks of one end.
    assert (row.p, row.would_differ, row.rank_p) == (1, "0", pytest.approx(2 / 35))
