"""Any module, trained by the one loop on any trajectories."""

import json
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from acdfrepro import ExBMDP, InputError, catalog, learn, load_machine, plan, save_machine
from acdfrepro.core.agreement import accuracy
from acdfrepro.deep import ACDFLoss, Settings, fit, load_encoder, loop, train
from acdfrepro.deep.plain import mlp
from acdfrepro.deep.runtime import pick_device
from acdfrepro.learners.neural import learner, states
from acdfrepro.worlds.plain import mixed

MODEL = catalog.get("control")
LABELS = MODEL.sample(3000)
FRAMES = LABELS.with_frames(np.eye(10, dtype=bool)[LABELS.observations].reshape(-1, 2, 5))
short = partial(fit, steps=30, device="cpu")


def small():
    return nn.Sequential(nn.Flatten(), nn.Linear(10, 6), nn.BatchNorm1d(6), nn.Dropout(0.1), nn.Linear(6, 4))


def test_at_its_defaults_it_finds_a_machine_that_is_like_any_other(tmp_path):
    task = mixed(catalog.get("periodic"), seed=0)
    run = fit(mlp, task.data)
    assert (run.status, run.machine.n_states, run.machine.diagnosis.verdict) == ("ok", 5, "sound")
    assert accuracy(task.held_out_states, run.machine.encode_batch(task.held_out)) > 0.99
    assert np.array_equal(run.encoder(task.held_out), run.machine.encode_batch(task.held_out))
    save_machine(run.machine, tmp_path / "machine.json")
    a, e = (task.held_out[task.held_out_states == state][0] for state in (0, 4))
    way = plan(load_machine(tmp_path, network=mlp), a, e)
    assert len(way) == 2 and way[0] == "R"


@pytest.mark.parametrize("method", ["acdf", "ac-state"])
def test_a_module_learns_the_state_from_labels(method):
    run = fit(lambda: nn.Embedding(10, 8), LABELS, method, K=2, steps=150, learning_rate=0.03, device="cpu")
    assert run.machine.n_states == 5 and accuracy(MODEL.state_of, run.machine.assignment) == 1


@pytest.mark.parametrize("method", ["acdf", "ac-state"])
def test_learn_runs_the_same_code_and_both_take_files_and_arrays(method, monkeypatch, tmp_path):
    monkeypatch.setattr(learner, "FIT_STEPS", 30)
    frames, actions = FRAMES.observations, FRAMES.actions[:-1]
    np.savez(tmp_path / "frames.npz", observations=frames, actions=actions)
    machines = [
        learn(frames, actions, learner="neural", network=small, method=method, device="cpu"),
        short(small, frames, method, actions=actions).machine,
        short(small, tmp_path / "frames.npz", method).machine,
    ]
    assert len({machine.encoder.learned.weights for machine in machines}) == 1


def test_no_step_of_ac_state_looks_forward(monkeypatch):
    weights, forward = [], ACDFLoss.forward

    def watched(objective, *batch):
        weights.append(objective.forward_weight)
        return forward(objective, *batch)

    monkeypatch.setattr(ACDFLoss, "forward", watched)
    monkeypatch.setattr(learner, "FIRST_ROUND", 10)
    for name in ("merge_codes", "merge", "smoothed", "machine_of"):
        monkeypatch.delattr(states, name)
    assert [row["step"] for row in short(small, FRAMES, "ac-state").evaluations] == [10, 30]
    assert weights == [0] * 30


def test_a_later_round_predicts_the_clusters_of_the_round_before(monkeypatch):
    found, calls, forward = [], [], ACDFLoss.forward

    def unfinished(*arguments):
        found.append(states.candidate(*arguments)._replace(is_complete=False))
        return found[-1]

    def watched(objective, latents, actions, ended, targets):
        calls.append((latents, targets, forward(objective, latents, actions, ended, targets)))
        return calls[-1][2]

    monkeypatch.setattr(ACDFLoss, "forward", watched)
    monkeypatch.setattr(learner, "candidate", unfinished)
    monkeypatch.setattr(learner, "FIRST_ROUND", 10)
    short(small, FRAMES, steps=60)
    assert all(targets is None and out.forward == 0 for _, targets, out in calls[:10])
    assert {int(label) for _, targets, _ in calls[10:] for label in targets.unique()} == set(found[0].clusters)
    assert calls[-1][2].forward < 0.9 * calls[10][2].forward


def test_the_forward_rounds_find_the_track_which_the_first_round_does_not():
    task = mixed(catalog.get("track"), seed=0)
    run = fit(mlp, task.data)
    assert run.evaluations[0]["codes_used"] != 40
    assert (run.status, run.machine.n_states) == ("ok", 40)
    assert accuracy(task.held_out_states, run.machine.encode_batch(task.held_out)) > 0.99


def test_a_ring_of_half_the_true_length_is_not_ok():
    """It is deterministic, and each step gives its action away. Only a gap of two shows what it lacks."""
    data = ExBMDP((np.arange(8)[:, None] + [0, 1, -1]) % 8).sample(5000)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(data), 8))

    class Folded(nn.Module):
        def forward(self, frames):
            return 3 * frames.unflatten(1, (2, 4)).sum(1)

    run = short(Folded, data.with_frames(np.eye(8)[data.observations] + noise))
    assert (run.machine.n_states, run.status) == (4, "doubtful")


def test_checkpoints_do_not_spoil_the_second_training_on_labels(monkeypatch, tmp_path):
    monkeypatch.setattr(learner, "FIT_STEPS", 30)
    both = [learn(LABELS, learner="neural", network=lambda: nn.Embedding(10, 8), folder=f) for f in (None, tmp_path)]
    assert both[0].diagnosis == both[1].diagnosis


def test_a_trained_network_can_be_trained_further():
    first = short(small, FRAMES).encoder.encoder
    assert not torch.equal(short(first, FRAMES).encoder.encoder[1].weight, first[1].weight)


def test_a_collapse_is_never_ok():
    assert short(lambda: nn.Sequential(nn.Flatten(), nn.Threshold(2, 0)), FRAMES).status == "collapsed codebook"
    two = short(nn.Flatten, FRAMES, codes=2)
    assert (two.status, two.machine.n_states) == ("doubtful", 2)


def test_the_callers_modes_change_nothing():
    plain = short(small, FRAMES)
    torch.set_default_dtype(torch.float64)
    try:
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                run = short(small, FRAMES, device=torch.device("cpu"))
                assert not torch.is_grad_enabled() and torch.get_default_dtype() == torch.float64
            assert run.evaluations == plain.evaluations
            assert np.array_equal(run.encoder(FRAMES.observations), plain.machine.assignment)
    finally:
        torch.set_default_dtype(torch.float32)


def test_any_device_that_is_present_can_be_named(monkeypatch):
    for backend, count in ((torch.cuda, 2), (torch.mps, 1)):
        monkeypatch.setattr(backend, "is_available", lambda: True)
        monkeypatch.setattr(backend, "device_count", lambda count=count: count)
    for name in ("cuda:1", "mps", torch.device("cuda", 0)):
        assert pick_device(name) == torch.device(name)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    for name, message in {"cuda:2": "no CUDA device 'cuda:2'", "mps": "no MPS device", "tpu": "must be auto"}.items():
        with pytest.raises(InputError, match=message):
            short(small, FRAMES, device=name)


def test_an_encoder_with_a_growing_codebook_still_opens():
    files = Path(__file__).parents[1] / "released" / "files"
    encoder = load_encoder(files / "own-encoder.safetensors", lambda: nn.Embedding(10, 8))
    assert encoder(np.arange(10)).tolist() == json.loads((files / "own-codes.json").read_text())


def test_the_seed_decides_a_run_and_the_callers_module_and_generator_are_left_alone():
    module = small()
    before, generator = {name: value.clone() for name, value in module.state_dict().items()}, torch.get_rng_state()
    losses = [short(module, FRAMES).evaluations for _ in range(2)]
    losses += [short(small, FRAMES, seed=seed).evaluations for seed in (1, np.int64(1), 2)]
    assert losses[0] == losses[1] != losses[2] == losses[3] != losses[4]
    torch.testing.assert_close(module.state_dict(), before, atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_run_resumes_only_with_its_own_data_and_network(tmp_path, monkeypatch):
    unbroken, save = short(small, FRAMES), loop.Checkpoint.save

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 20)
    monkeypatch.setattr(loop.Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        short(small, FRAMES, folder=tmp_path)
    for network, data in ((small, FRAMES.head(2000)), (lambda: small().append(nn.Tanh()), FRAMES)):
        with pytest.raises(InputError, match="other settings or data"):
            short(network, data, folder=tmp_path)
    saved = []
    monkeypatch.setattr(loop.Checkpoint, "save", lambda *arguments: saved.append(arguments[-1].step))
    assert short(small, FRAMES, folder=tmp_path).evaluations == unbroken.evaluations
    assert saved[0] == 30  # afresh, it would save at step 20 again
    assert not list(tmp_path.iterdir())


def test_a_saved_network_can_be_trained_on_with_a_part_frozen(tmp_path):
    short(small, FRAMES).encoder.save(tmp_path / "first.safetensors")
    backbone = load_encoder(tmp_path / "first.safetensors", small).encoder
    run = short(
        lambda: nn.Sequential(load_encoder(tmp_path / "first.safetensors", small).encoder, nn.Linear(4, 4)), FRAMES
    )
    torch.testing.assert_close(run.encoder.encoder[0].state_dict(), backbone.state_dict(), atol=0, rtol=0)


def test_a_loss_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="loss is not finite"):
        short(lambda: nn.Sequential(nn.Flatten(), nn.Threshold(2, float("nan"))), FRAMES)


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
def test_a_saved_encoder_follows_the_umask_and_opens_with_its_module(tmp_path):
    encoder, path, old = short(small, FRAMES).encoder, tmp_path / "mine.safetensors", os.umask(0o027)
    try:
        encoder.save(path)
    finally:
        os.umask(old)
    assert path.stat().st_mode & 0o777 == 0o640
    assert np.array_equal(load_encoder(path, small)(FRAMES.observations), encoder(FRAMES.observations))
    with pytest.raises(InputError, match="give that too"):
        load_encoder(path)
    with pytest.raises(InputError, match="do not fit"):
        load_encoder(path, nn.Flatten)


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nn.Identity, {}, r"one vector for each observation, but for 2 it gave \(2, 2, 5\)"),
        (3, {}, "must be a torch.nn.Module"),
        (small, {"K": 0}, "K must be"),
        (small, {"method": "both"}, "'acdf' or 'ac-state'"),
        (small, {"method": FRAMES.actions}, "give the actions by name"),
    ],
)
def test_mistakes_are_named(network, options, message):
    with pytest.raises(InputError, match=message):
        short(network, FRAMES, **options)


def test_settings_take_numpy_integers():
    settings = Settings("track", seed=np.int64(3), steps=np.int32(7))
    assert {type(value) for value in asdict(settings).values()} == {str, int}
    assert json.dumps(asdict(settings)) == json.dumps(asdict(Settings("track", seed=3, steps=7)))


def test_the_cpu_never_starts_cuda(monkeypatch):
    def old_driver(*_):
        raise RuntimeError("the driver is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", old_driver)
    assert train(Settings("track", steps=3), device="cpu").evaluations[-1]["step"] == 3
