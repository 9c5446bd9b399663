import json
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from acdfrepro import ExBMDP, InputError, Trajectories, explore, learn, load_machine, plan, save_machine, write_report
from acdfrepro.core.agreement import accuracy
from acdfrepro.core.machine import UNSEEN
from acdfrepro.core.statistics import SIGMAS
from acdfrepro.deep import stages
from acdfrepro.deep.attention import AttentionEncoder
from acdfrepro.deep.settings import Recipe
from acdfrepro.diagnosis.sufficient import beyond_states
from acdfrepro.learners.neural import learner, rounds, smoothing
from acdfrepro.learners.neural.responsive import responsive
from acdfrepro.learners.neural.states import without_rare_copies, without_rare_starts
from acdfrepro.pipeline import learning
from acdfrepro.worlds import catalog
from acdfrepro.worlds.panels import World
from acdfrepro.worlds.pictures import SpriteEnv


def dot_world(side=3):
    """A bright dot on a grid, over noise."""

    def render(states, rng):
        frames = rng.integers(0, 60, (len(states), 2 * side, 2 * side), np.uint8)
        row, column = np.divmod(states[:, 0], side)
        frames.reshape(-1, side, 2, side, 2)[np.arange(len(states)), row, :, column] = 255
        return frames

    return World(ExBMDP(catalog.grid_table(side), action_names="NESW"), render, 1, 10, 149)


def own_network():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.LayerNorm(36), torch.nn.Linear(36, 8))


def shorten(patch, training, readout):
    patch.setattr(learner, "FIT_STEPS", training)
    patch.setattr(learner, "READOUT_STEPS", readout)


@pytest.fixture
def brief(monkeypatch):
    shorten(monkeypatch, 12, (6,))


@pytest.fixture(scope="module")
def dots():
    data, states = dot_world().collect(0)
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch, 150, (60,))
        return data, states, learn(data, learner="neural", device="cpu")


def test_it_finds_the_grid_and_plans_between_fresh_frames(dots):
    _, _, machine = dots
    frames, states = dot_world().trials(1)
    assert (machine.n_states, machine.diagnosis.verdict) == (9, "sound")
    assert accuracy(states, machine.encode_batch(frames)) > 0.99
    assert sorted(plan(machine, frames[states == 0][0], frames[states == 8][0])) == ["E", "E", "S", "S"]


def test_a_saved_machine_reads_frames_as_before_and_names_what_is_amiss(dots, tmp_path):
    data, _, machine = dots
    write_report(machine, tmp_path, data.observations)
    weights = tmp_path / "machine.encoder.safetensors"
    assert "quantiser.vectors" in load_file(weights)
    assert np.array_equal(load_machine(tmp_path).encode_batch(data.observations), machine.assignment)
    with pytest.raises(InputError, match="takes none"):
        load_machine(tmp_path, network=own_network)
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match="not the file it was saved with"):
        load_machine(tmp_path)
    weights.unlink()
    with pytest.raises(InputError, match="are not beside it"):
        load_machine(tmp_path)


def test_the_verdict_asks_the_network_whether_the_frames_know_more(dots, monkeypatch):
    """Columns alone are a deterministic machine, and one that misses the rows."""
    data, states, machine = dots
    found, column_of = machine.encoder.learned, np.zeros(9, int)
    column_of[machine.assignment] = states % 3

    def columns(frames):
        return column_of[machine.encoder(frames)]

    columns.witness = found.witness
    codes = [one.code for one in learning.learn(data, learner=lambda _: columns).diagnosis.findings]
    assert "frames-know-more" in codes


def test_predictions_that_add_nothing_to_the_states_do_not_beat_them():
    data, states = dot_world().collect(1)
    first, last = data.pairs()
    moves = catalog.grid_table(3)[states[first]] == states[last][:, None]
    best, rng = moves / moves.sum(axis=1, keepdims=True), np.random.default_rng(0)
    whole, rows = (beyond_states(best, data.actions[first], 9 * s[first] + s[last], rng) for s in (states, states // 3))
    assert whole < 1 and rows > SIGMAS


def test_an_interrupted_run_resumes_to_the_same_weights(brief, monkeypatch, tmp_path):
    data, _ = dot_world().collect(0)
    whole = learn(data, learner="neural", device="cpu")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages.Readout, "loss", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        learn(data, learner="neural", device="cpu", folder=tmp_path)
    with pytest.raises(InputError, match="other settings or data"):
        learn(data, learner="neural", device="cpu", folder=tmp_path, seed=1)
    monkeypatch.delattr(stages.Round, "loss")  # so the first round cannot be trained again
    resumed = learn(data, learner="neural", device="cpu", folder=tmp_path)
    assert resumed.encoder.learned.weights == whole.encoder.learned.weights and not list(tmp_path.iterdir())


def test_the_order_of_the_axes_and_the_scale_of_the_pixels_change_nothing():
    frames = torch.rand(20, 10, 14, 3, generator=torch.Generator().manual_seed(0))

    def latents(batch):
        torch.manual_seed(0)
        encoder = AttentionEncoder(tuple(batch.shape[1:]))
        encoder.start_from(batch)
        return encoder(batch)

    assert torch.allclose(latents(frames), latents(256 * frames.permute(0, 3, 1, 2)), atol=1e-3)


def test_the_maps_start_in_the_one_panel_that_answers_to_the_actions():
    (data, _), (other, _) = dot_world().collect(0), dot_world().collect(1)
    strangers = np.tile(other.observations, 7)

    def favoured_columns(*panels):
        encoder = rounds.Trainer(data.with_frames(np.concatenate(panels, axis=2)), Recipe("acdf", 0, 1, 1, 1)).encoder
        return encoder.fine.view(encoder.grid).any(0).nonzero().flatten().tolist()

    assert favoured_columns(strangers, data.observations) == [20, 21, 22, 23]  # its three, and one beside them
    assert favoured_columns(strangers) == favoured_columns(data.observations) == []


@pytest.mark.parametrize("steps", [100, 2000])
def test_a_rare_action_does_not_make_sparse_noise_look_responsive(steps):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        actions = rng.choice(3, steps, p=[0.499, 0.499, 0.002])
        assert not responsive(Trajectories(rng.random((steps + 1, 12, 12)) < 0.01, actions)).any()


def test_a_rare_start_is_left_for_the_network_to_place_but_a_rare_state_on_the_way_is_not():
    for states, kept in (([2, 2, *[0, 1] * 1500], 3000), ([0, 2, *[0, 1] * 1500], 3002), ([2, 0, 1, 0], 4)):
        data = Trajectories(np.eye(3)[states], np.zeros(len(states) - 1, int))
        rest, taught = without_rare_starts(data, np.array(states))
        assert len(rest) == kept and accuracy(rest.observations.argmax(axis=1), taught) == 1


def test_it_reads_colour_frames_of_96_by_96(monkeypatch):
    shorten(monkeypatch, 24, (18,))
    data, states = replace(dot_world(2), episodes=4).collect(0)
    large = np.kron(data.observations[..., None], np.ones((1, 24, 24, 3), np.uint8))
    machine = learn(data.with_frames(large), learner="neural", device="cpu")
    assert large.shape[1:] == (96, 96, 3) and accuracy(states, machine.assignment) > 0.99


def test_your_own_network_is_asked_for_again_by_the_commands(brief, cli, monkeypatch):
    data, _ = dot_world().collect(0)
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    np.savez("frames.npz", observations=data.observations[:600] / 255, actions=data.actions[:599] % 4)
    np.save("one.npy", data.observations[0] / 255)
    found = cli.json("learn", "frames.npz", "--learner", "neural", "--network", "mine:own_network", "--out", "out")
    assert "give it again" in cli.fails("plan", "out", "one.npy", "one.npy", "--force")
    assert cli.json("plan", "out", "one.npy", "0", "--force", "--network", "mine:own_network")["actions"] == []
    again = load_machine("out", network=own_network())
    assert again.encode_batch(data.observations[:600] / 255).tolist() == found["assignment"]
    save_machine(again, "copy.json")
    with open("copy.json") as file:
        assert json.load(file)["encoder"]["own_network"]


@pytest.mark.parametrize(
    ("observations", "options", "message"),
    [
        (np.arange(200) % 3, {"learner": "neural"}, "not labels"),
        (np.zeros((200, 2, 2, 2, 2)), {"learner": "neural"}, "read vectors and pictures"),
        (np.zeros((200, 8, 8)), {"learner": "neural"}, "never change"),
        (np.zeros((200, 3, 8)), {"learner": "neural"}, "sides of at least"),
        (np.zeros((200, 8, 8)), {"device": "cpu"}, "only the neural learner"),
    ],
)
def test_what_it_cannot_take_is_named(observations, options, message):
    with pytest.raises(InputError, match=message):
        learn(observations, np.arange(199) % 2, **options)


def test_a_doubtful_linear_machine_of_pictures_offers_it():
    noise = replace(dot_world(), render=lambda states, rng: rng.random((len(states), 4, 4)), episodes=2)
    assert "--learner neural" in learn(noise.collect(0)[0]).diagnosis.findings[0].advice


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_gives_the_states_that_summing_over_every_path_does(seed):
    rng = np.random.default_rng(seed)
    table, shown = rng.integers(UNSEEN, 3, (3, 2)), rng.dirichlet(np.ones(4), 3).T
    clusters, actions = (
        rng.integers(4, size=6),
        Trajectories(np.zeros(6, int), [0, 1, *rng.integers(2, size=3)]).actions,
    )
    beliefs = np.zeros((6, 3))
    for path in product(range(3), repeat=6):
        chance = shown[clusters, path].prod()
        for state, action, successor in zip(path, actions, path[1:], strict=False):
            usual = table[state, action]
            chance *= 1 / 3 if usual == UNSEEN else (1 - smoothing.SLIP) * (usual == successor) + smoothing.SLIP / 3
        beliefs[np.arange(6), path] += chance
    assert smoothing._forward_backward(table, shown, clusters, actions).tolist() == beliefs.argmax(axis=1).tolist()


def test_explore_trains_your_own_network(brief):
    built = []

    def network():
        built.append(torch.nn.Sequential(torch.nn.Flatten(), torch.nn.LazyLinear(4)))
        return built[-1]

    machine = explore(SpriteEnv(), 300, learner="neural", network=network, device=torch.device("cpu"))
    assert built and machine.encoder.learned.is_own
    with pytest.raises(InputError, match="only the neural learner takes a network"):
        explore(SpriteEnv(), 300, network=network)


def test_a_rare_copy_joins_its_nearest_state_only_if_their_moves_agree():
    data, states = dot_world().collect(0)
    row = np.flatnonzero((states == 0) & (data.actions >= 0) & (np.roll(states, -1) == 1))[0]
    copied = np.where(np.arange(len(states)) == row, 9, states)
    for nearest, expected in ((0, 9), (8, 10)):
        latents = np.eye(9)[np.where(copied == 9, nearest, states)] + 0.1 * (copied == 9)[:, None]
        assert without_rare_copies(copied, latents, data).max() + 1 == expected
