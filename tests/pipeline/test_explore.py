import gymnasium
import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acdfrepro import GoalPolicy, InputError, benchmark, collect, explore, learn, load_machine
from acdfrepro.experiments.additions.exploring import uniform_steps
from acdfrepro.experiments.benchmark import explored
from acdfrepro.pipeline.exploring.loop import Explorer
from acdfrepro.worlds import catalog, unexplored
from acdfrepro.worlds.lock import Lock
from acdfrepro.worlds.toys import WithNoise
from acdfrepro.worlds.unexplored import Numbered
from acdfrepro.worlds.walk import Walk


class Counted(gymnasium.Wrapper):
    def __init__(self, env, failure=None, after=None):
        super().__init__(env)
        self.taken, self.resets, self.failure, self.after = [], 0, failure, after

    def reset(self, **options):
        self.resets += 1
        return self.env.reset(**options)

    def step(self, action):
        if len(self.taken) == self.after:
            raise self.failure
        self.taken.append(action)
        return self.env.step(action)


def table_by_label(machine):
    label = np.array([int(block[0].partition("|")[0]) for block in machine.blocks])
    return label[machine.transitions][np.argsort(label)].tolist()


def test_it_opens_a_lock_that_no_random_walk_would_and_stops_early_without_a_reset():
    table = Lock(25).table
    env = Counted(WithNoise(Numbered(table), 3))
    machine = explore(env, 30_000, resets=False)
    assert machine.diagnosis.verdict == "sound" and table_by_label(machine) == table.tolist()
    assert len(env.taken) < 15_000 and env.resets == 1


def test_it_opens_a_lock_from_its_bits():
    row = explored(unexplored.lock(14, seed=0, bits=40), None, 0)
    assert (row["truth"], row["verdict"], row["solved"]) == ("exact", "sound", True)


@plain.quick
@given(st.integers(1, 900), st.integers(0, 99), st.booleans(), st.sampled_from([1, 7, 10_000]))
def test_it_keeps_to_its_budget_and_is_sound_only_with_the_whole_table(steps, seed, resets, time_limit):
    table = catalog.random_table(6, 2, np.random.default_rng(seed))
    table[0, table[0].argmax() - 1] = 0  # a loop, so that no two states differ only by a clock
    table[0, table[0].argmax()] = 1
    env = Counted(gymnasium.wrappers.TimeLimit(Numbered(table), time_limit))
    machine = explore(env, steps, seed=seed, resets=resets)
    assert machine.edges[:, 3].sum() == len(env.taken) <= steps
    if machine.diagnosis.verdict == "sound":
        assert table_by_label(machine) == table.tolist()


def test_a_machine_that_fits_but_lacks_states_is_not_confirmed():
    """This learner reads the last two states as the first, which a random walk would seldom show."""
    table = Lock(12).table

    def short_sighted(data):
        return lambda frames: np.where(frames[:, 0] < 10, frames[:, 0], 0)

    shown = gymnasium.spaces.Box(0, 12, (1,), int)
    env = Counted(gymnasium.wrappers.TransformObservation(Numbered(table), lambda state: np.array([state]), shown))
    machine = explore(env, 4000, learner=short_sighted)
    assert (machine.n_states, machine.diagnosis.verdict, len(env.taken)) == (10, "doubtful", 4000)


def test_a_path_that_looks_like_staying_put_is_not_confirmed():
    """One action leads through the last eight states, and this learner reads them as one."""
    table = [[0, 1], [2, 0], *([0, (state + 1) % 10] for state in range(2, 10))]
    shown = gymnasium.spaces.Box(0, 10, (1,), int)
    env = gymnasium.wrappers.TransformObservation(Numbered(table), lambda state: np.array([state]), shown)
    explorer = Explorer(Walk(env, 0), 2000, lambda data: lambda frames: np.minimum(frames[:, 0], 2), False, 0)
    explorer.least = 200
    first, *_ = explorer.rounds()
    assert (first.conflict_share, first.transitions[2, 1]) == (0, 2)
    assert not explorer.is_confirmed


def test_the_actions_depend_on_the_learned_states_alone():
    def actions(noise_seed):
        rng, shown = np.random.default_rng(noise_seed), gymnasium.spaces.Box(0, 9, (2,), float)
        noisy = gymnasium.wrappers.TransformObservation(
            Numbered(Lock(9).table), lambda state: np.array([state, rng.random()]), shown
        )
        explore(env := Counted(noisy), 1500, learner=lambda _: lambda frames: frames[:, 0])
        return env.taken

    assert actions(0) == actions(1)


def test_a_trap_needs_resets():
    trap = [[1, 3], [2, 3], [0, 3], [3, 3]]
    assert table_by_label(explore(Numbered(trap), 3000)) == trap
    assert explore(Numbered(trap), 3000, resets=False).diagnosis.verdict != "sound"


def test_an_interrupt_or_a_failure_keeps_what_was_gathered(tmp_path):
    kept, table = tmp_path / "steps.npz", catalog.grid_table(3)
    with pytest.warns(match="interrupted after 250 steps"):
        machine = explore(Counted(Numbered(table), KeyboardInterrupt, 250), 5000, keep=kept)
    assert machine.edges[:, 3].sum() == learn(kept).edges[:, 3].sum() == 250
    assert machine.diagnosis.findings[0].code == "unconfirmed"
    with pytest.raises(RuntimeError):
        explore(Counted(Numbered(table), RuntimeError, 120), 5000, keep=kept)
    assert learn(kept).edges[:, 3].sum() == 250 + 120


def test_the_command_writes_a_machine_and_its_steps(cli):
    found = cli.json("explore", "FrozenLake-v1", "--option", "is_slippery=false", "--out", "lake")
    assert (found["states"], found["verdict"], found["confirmed"]) == (16, "sound", True)
    assert len(found["terminal_states"]) == 5
    assert load_machine("lake").edges[:, 3].sum() == learn("lake/steps.npz").edges[:, 3].sum() == found["steps"]
    assert "doesn't exist" in cli.fails("explore", "Nothing-v0")
    assert "cannot make" in cli.fails("explore", "FrozenLake-v1", "--option", "map_name=5x5")
    assert "are arrays" in cli.fails("explore", "FrozenLake-v1", "--learner", "neural")
    assert "KEY=VALUE" in cli.fails("explore", "FrozenLake-v1", "--option", "ice")
    assert "must be discrete" in cli.fails("explore", "Pendulum-v1")


def test_a_misspelt_argument_is_refused():
    with pytest.raises(InputError, match="reset: no such argument"):
        explore(Lock(), 100, reset=False)


def test_rounds_grow_even_if_each_trial_passes_and_the_verdict_does_not():
    explorer = Explorer(Walk(Numbered([[0, 0]]), 0), 20_000, None, False, 0)
    assert len(list(explorer.rounds())) < 25 and explorer.result().diagnosis.verdict == "doubtful"


def test_collect_follows_a_policy():
    lake = {"env": "FrozenLake-v1", "is_slippery": False}
    policy = GoalPolicy(explore(steps=5000, **lake), goal=15)
    data = collect(steps=60, policy=policy, **lake)
    assert [data.observation_names[label] for label in data.observations[data.terminated]] == ["15"] * 10
    with pytest.raises(InputError, match="not an action"):
        collect(steps=5, policy=lambda _: 4, **lake)


def test_a_learner_is_called_in_each_round_with_all_the_steps():
    sizes = []
    explorer = Explorer(
        Walk(Numbered(Lock(15).table), 0), 600, lambda data: sizes.append(len(data)) or np.array, False, 0
    )
    assert [explorer.walk.steps + 1 for _ in explorer.rounds()] == sizes and len(sizes) > 3


def test_the_uniform_baseline_is_a_coupon_collectors():
    one_state = unexplored.Unexplored(None, 0, False, np.zeros((1, 4), int), np.zeros(1, int))
    mean = np.mean([uniform_steps(one_state, seed) for seed in range(2000)])
    assert mean == pytest.approx(4 * (1 + 1 / 2 + 1 / 3 + 1 / 4), abs=0.3)


def test_the_benchmark_fails_a_learner_that_finds_nothing():
    (run,) = benchmark(lambda _: lambda frames: np.zeros(len(frames), int), "unexplored maze", 1).itertuples()
    assert (run.rows, run.states, run.solved, run.verdict) == (5000, 1, False, "doubtful")


def test_a_network_of_your_own_may_read_labels():
    from torch import nn

    machine = explore(Numbered([[0, 1], [1, 0]]), 300, learner="neural", network=lambda: nn.Embedding(2, 8))
    assert machine.n_states == 2 and not len(machine.conflicts)
