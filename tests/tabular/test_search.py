import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tqdm import tqdm

from acdfrepro import ExBMDP, InputError, Trajectories, catalog, count_pairs, loss, search
from acdfrepro.core.base import METHODS
from acdfrepro.experiments.stream import count_walks, draw_walks
from acdfrepro.experiments.tabular import GRID, beside_paper, reproduce_tabular
from acdfrepro.tabular import partitions
from acdfrepro.tabular._kernels import layout
from acdfrepro.tabular._lanes import Rows
from acdfrepro.tabular.exact import PAPER_TOLERANCE, search_every_K
from acdfrepro.tabular.partitions import SINGLE_ROUNDING, Losses, Tolerance, _partitions_before, cheapest, members
from acdfrepro.tabular.tables import LossTables


@st.composite
def counts(draw):
    """Sparse counts, so that ties, the floor and the fallbacks all occur."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = (2, *[draw(st.integers(1, 5))] * 2, draw(st.integers(1, 3)), draw(st.integers(1, 3)))
    both = rng.poisson(draw(st.sampled_from([1, 30])), shape) * (
        rng.random(shape) < draw(st.sampled_from([0.1, 0.4, 1]))
    )
    both[1, 0, 0, 0] += 1
    return both.astype(float)


def test_losses_by_hand():
    train = count_pairs(Trajectories([0, 0, 1, 0, 1], [0, 1, 1, 1]), 1)
    assert loss([0, 1], "acdf", train) == 0
    assert loss([0, 0], "ac-state", train) == pytest.approx(-(np.log(1 / 4) + 3 * np.log(3 / 4)) / 4)
    validation = np.zeros_like(train)
    validation[0, 0, 1] = validation[1, 1, 0] = 1  # an unseen action, and an unseen pair
    assert loss([0, 1], "ac-state", train, validation) == pytest.approx((np.log(1e7) + np.log(2)) / 2)


@plain.quick
@given(counts(), st.sampled_from(METHODS))
def test_losses_agree_with_the_definition(both, method):
    for phi in plain.partitions(both.shape[1])[::7]:
        assert loss(phi, method, *both) == pytest.approx(plain.loss(phi, method, *both), abs=1e-12)


@plain.quick
@given(counts(), st.sampled_from(METHODS))
def test_the_search_returns_what_enumeration_returns(both, method):
    found = LossTables(*both[..., None]).at(both.shape[-1], method).minimise(PAPER_TOLERANCE)
    assert found.encoders[0].tolist() == plain.search(method, *both)


@plain.quick
@given(counts())
def test_so_does_the_single_precision_search(both):
    for method, found in zip(METHODS, search_every_K(*both[..., None]), strict=True):
        assert found[-1, 0].tolist() == plain.search(method, *both)


@pytest.mark.parametrize(("name", "K", "steps"), [("double-prime-loop", 30, 16000), ("prime-loop", 7, 200)])
def test_single_precision_matches_double_on_the_papers_data(name, K, steps):
    train, validation = (count_walks(*walk, 10, 2, K) for walk in draw_walks(catalog.get(name), steps, 64, 5))
    found, single = search_every_K(train, validation), LossTables(train, validation, dtype=np.float32)
    doubles = [LossTables(train[..., [lane]], validation[..., [lane]]) for lane in range(3)]
    for k, index in np.ndindex(K, 2):
        least = single.at(k + 1, METHODS[index]).minimise(PAPER_TOLERANCE).least
        for lane, tables in enumerate(doubles):
            exact = tables.at(k + 1, METHODS[index]).minimise(PAPER_TOLERANCE)
            assert found[index, k, lane].tolist() == exact.encoders[0].tolist()
            assert (
                exact.least[0] * (1 - SINGLE_ROUNDING / 2) <= least[lane] <= exact.least[0] * (1 + 2 * SINGLE_ROUNDING)
            )


@pytest.mark.parametrize("method", METHODS)
def test_a_search_in_shares_is_right_for_any_worker_count(method):
    table = catalog.random_table(6, 3, np.random.default_rng(1))
    model = ExBMDP(table, catalog.flip(0.3))
    one, three = (search(model.sample(30_000), 3, method, workers=workers).assignment for workers in (1, 3))
    assert one.tolist() == three.tolist() == model.state_of.tolist()


def test_validation_data_may_number_its_labels_differently():
    data = Trajectories(list("abcabcaab"), list("RRRRRRLR"))
    validation = Trajectories(list("bcb"), list("RR"))
    own = np.zeros((3, 3, 2, 1))
    own[1, 2, 1] = own[2, 1, 1] = 1
    assert search(data, 1, validation=validation).assignment.tolist() == plain.search("acdf", count_pairs(data, 1), own)


def test_the_search_refuses_what_it_cannot_do():
    with pytest.raises(InputError, match="at most 16 distinct observations, not 17"):
        search(Trajectories(range(17), [0] * 16), 1)
    with pytest.raises(InputError, match="past the limit of 256"):
        search(Trajectories(range(15), [0, 1] * 7), 129)
    with pytest.raises(InputError, match="too short"):
        search(Trajectories([0, 1, 0], [0, 1]), 5)


def test_the_published_stream_reproduces_the_published_cells():
    cells = beside_paper(reproduce_tabular())
    assert (len(cells), (cells.published == cells.computed).sum()) == (580, 575)


def test_the_stream_draws_every_action_and_refuses_other_noise():
    model = catalog.get("full-multi")
    seen, taken = draw_walks(model, 300, 2, 0)[0]
    assert np.array_equal(model.transitions[seen[:, :-1], taken], seen[:, 1:])
    assert count_walks(seen, taken, 6, 3, 1).sum(axis=(0, 1, 3, 4)) == pytest.approx([200] * 3, abs=40)
    with pytest.raises(InputError, match="no noise but one bit"):
        draw_walks(catalog.get("coupled-clock"), 10, 1, 0)


def test_another_seed_draws_afresh():
    first, second = (reproduce_tabular(seed, 7, grid=GRID[3:]) for seed in (1, 2))
    assert set(first.trials) == {7} and not first.equals(second)


def test_large_costs_cannot_round_the_finest_partition_out_of_reach():
    for seed in range(40):
        prices = np.random.default_rng(seed).uniform(1e5, 2e5, 64)
        cubed = members(6).sum(axis=1) ** 3 * prices  # merging always costs more
        assert cheapest(6, lambda one, other, of=cubed: of[one] * of[other] / 1e5, 6).tolist() == list(range(6))


def test_sixteen_observations_fit_a_partitions_code():
    table = Rows(3**16 // 2, 1, dtype=float)
    first_row = layout(16)[1]
    table.array[first_row[1:-1], 0] = members(16)[1:].sum(axis=1) ** 4  # only blocks cost, and large ones most
    found = Losses(table, table.new(1 << 16, values=members(16).sum(axis=1, keepdims=True))).minimise(Tolerance())
    assert found.encoders[0].tolist() == list(range(16)) and found.least[0] == 16


def test_progress_counts_every_partition_and_changes_no_result():
    # Before the first block {0}, the walk has passed all but the 5 partitions of the other three.
    assert _partitions_before(4)[[0b1111, 0b1110, 0b1000, 0]].tolist() == [0, 1, 10, 15]
    data = ExBMDP(catalog.random_table(11, 2, np.random.default_rng(0))).sample(500)
    assert np.array_equal(search(data, 2, progress=True).assignment, search(data, 2).assignment)


def test_the_progress_bar_advances_as_the_search_does(monkeypatch):
    bars, done = [], []

    def watched(work, n, workers, meanwhile):
        for share in range(partitions.SHARES):
            yield work(share, partitions.SHARES)
            meanwhile()
            done.append(bars[-1].n / bars[-1].total)

    monkeypatch.setattr(partitions, "tqdm", lambda **options: bars.append(tqdm(**options)) or bars[-1])
    monkeypatch.setattr(partitions, "in_shares", lambda *arguments: list(watched(*arguments)))
    noise = ExBMDP([[0, 0]], catalog.random_chain(11, np.random.default_rng(0))).sample(500)
    search(noise, 2, "ac-state", progress=True)
    assert done[: partitions.SHARES] == pytest.approx(np.arange(1, partitions.SHARES + 1) / partitions.SHARES)
