"""The same jobs give the same results on any number of workers, and on a cluster that loses one."""

import os
from functools import partial

import dask
import pandas as pd
import pytest
from distributed import LocalCluster

from acdfrepro import benchmark
from acdfrepro.core.base import WorkerLost
from acdfrepro.deep import Settings
from acdfrepro.experiments.deep_runs import finished, sweep, train_record
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.tabular import GRID, reproduce_tabular

small_grid = partial(reproduce_tabular, 3, 30, grid=GRID[2:])


@pytest.fixture(scope="module")
def cluster():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
    ):
        yield Runner(scheduler=cluster.scheduler_address)


def test_tabular_results_do_not_depend_on_where_they_run(cluster):
    alone = small_grid(runner=Runner(1))
    pd.testing.assert_frame_equal(small_grid(runner=Runner(3)), alone)
    pd.testing.assert_frame_equal(small_grid(runner=cluster), alone)


def test_nor_do_the_benchmarks(cluster):
    run = partial(benchmark, lambda data: lambda batch: batch // 2, ["control", "periodic"], 2)
    here, there = (runs.drop(columns="cpu_seconds") for runs in (run(), run(scheduler=cluster.scheduler)))
    pd.testing.assert_frame_equal(here, there)


def test_a_sweep_survives_a_worker_killed_part_way(cluster, tmp_path, monkeypatch):
    grid, marker = [Settings("track", seed=seed, steps=70) for seed in range(3)], tmp_path / "killed"

    def killed_once(settings, **options):
        from acdfrepro.deep import loop
        from acdfrepro.experiments.deep_runs import train_record

        save = loop.Checkpoint.save

        def save_and_die(*arguments):
            save(*arguments)
            if settings.seed == 1 and not marker.exists():
                marker.touch()
                os._exit(1)

        loop.CHECKPOINT_EVERY, loop.Checkpoint.save = 50, save_and_die
        try:
            return train_record(settings, **options)
        finally:
            loop.Checkpoint.save = save

    monkeypatch.setattr("acdfrepro.experiments.deep_runs.train_record", killed_once)
    sweep(grid, tmp_path, cluster, "cpu")
    assert marker.exists()
    for settings in grid:
        assert finished(settings, tmp_path)["evaluations"] == train_record(settings, None, "cpu")["evaluations"]


def test_a_job_that_kills_its_workers_is_named(cluster):
    for runner, message in ((Runner(2), "worker process was killed"), (cluster, "killed each Dask worker")):
        with pytest.raises(WorkerLost, match=message):
            runner.map(os._exit, [1], "dying")


def test_a_cancelled_job_is_named(cluster, monkeypatch):
    from distributed import Client

    def submit_and_cancel(client, *arguments, submit=Client.submit, **options):
        (future := submit(client, *arguments, **options)).cancel()
        return future

    monkeypatch.setattr(Client, "submit", submit_and_cancel)
    with pytest.raises(WorkerLost, match="cancelled"):
        cluster.map(abs, [1], "cancelled")
