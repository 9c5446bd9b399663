"""The paper's counterexamples, bounds and theorems, checked by exact computation."""

import json
from functools import cache

import numpy as np
import pandas as pd

from acdfrepro.core.base import METHOD_TITLES
from acdfrepro.core.model import ExBMDP
from acdfrepro.experiments.claims.claim import BOTH, CAVEAT, FAILED, STORED, Claims, Finding
from acdfrepro.experiments.store import stored
from acdfrepro.experiments.tabular import GRID
from acdfrepro.theory import Population, check_encoder, least_K, merges, minimal_representations, period
from acdfrepro.theory.analysis import analyze
from acdfrepro.theory.bounds import family_table, paper_bound
from acdfrepro.theory.census import kinds
from acdfrepro.theory.finite import margins
from acdfrepro.theory.lemmas import lemma_c1_holds, lemma_e2_holds, lemma_f1_and_theorem_f2, small_models
from acdfrepro.theory.population import TOLERANCE
from acdfrepro.worlds import catalog

claim = Claims()


def _population(name: str) -> Population:
    return Population(catalog.get(name))


@cache
def _census() -> pd.DataFrame:
    return stored("census")


@cache
def _encoders() -> pd.DataFrame:
    return pd.concat(map(lemma_f1_and_theorem_f2, small_models()))


@claim(
    "example",
    "Section 2.2, Figure 2",
    "AC-State merges b with c and d with e, which is not deterministic.",
    expected=CAVEAT,
)
def figure_2() -> Finding:
    """List the smallest minimisers at K = D. That others tie with the published one is a caveat."""
    population = _population("periodic")
    winners = population.minimisers("ac-state", 4)
    wrong = sum(not check_encoder(population, encoder) for encoder in winners)
    published = [0, 1, 1, 2, 2] * 2 in winners.tolist()
    got = (
        f"the published encoder is {'' if published else 'not '}among {len(winners)} tied minimisers, of which "
        f"{wrong} are wrong"
    )
    return Finding(got, published and wrong == len(winners), len(winners) == 1)


@claim("assumptions", "Appendix C.1", "On the coupled clock ACDF finds 5 states, and AC-State a wrong 3.")
def coupled_clock() -> Finding:
    """Search all encoders at K = 4."""
    population = _population("coupled-clock")
    found = [population.minimisers(method, 4)[0] for method in ("acdf", "ac-state")]
    outcome = [(int(encoder.max()) + 1, check_encoder(population, encoder).valid) for encoder in found]
    got = " and ".join(f"{size} states ({'valid' if valid else 'wrong'})" for size, valid in outcome)
    return Finding(got, outcome == [(5, True), (3, False)])


@claim("assumptions", "Lemma C.1", "Among the values of (s, e), reachability is mutual.")
def lemma_c1() -> Finding:
    """Test it on random models, with periodic and reducible noise."""
    results = [lemma_c1_holds(model) for model in small_models()]
    return Finding(f"true on {sum(results)} of {len(results)} models", all(results))


@claim("assumptions", "Appendix C", "A periodic machine can have a stationary distribution that covers every state.")
def stationary() -> Finding:
    """Solve for it on the periodic example, and apply one step of the chain."""
    population = _population("periodic")
    share, cycle = population.occupancy, period(population.model.transitions)
    still = np.allclose(share @ population.moves.sum(axis=1), share) and len(share) == population.model.n_observations
    return Finding(f"the period is {cycle}, and the least share {share.min():.3f}", still and cycle > 1)


@claim("assumptions", "Appendix D", "A minimal representation need not be unique.")
def not_unique() -> Finding:
    """List those of the stay-move model, and test each against the definition."""
    population = _population("stay-move")
    valid = sum(check_encoder(population, encoder).valid for encoder in minimal_representations(population))
    return Finding(f"{valid} valid encoders of the least size", valid == 2)


@claim("witness", "Figure 3B-D", "W can exceed D, and then AC-State fails at K = D.")
def long_witness() -> Finding:
    """Analyse the four-state example."""
    result = analyze("long-witness")
    found = (result.diameter, result.witness_distance, (result.min_k or {})["ac-state"])
    return Finding("D = {}, W = {}, least K = {}".format(*found), found == (3, 4, 4))


@claim("witness", "Figure 3E-F", "On periodic dynamics AC-State can fail at every K.")
def no_K() -> Finding:
    """Follow the minimisers to the gap after which they cannot change."""
    ac_state, acdf = (least_K(_population("periodic"), method).K for method in ("ac-state", "acdf"))
    return Finding(f"least K: {ac_state or 'none'} for AC-State, {acdf} for ACDF", ac_state is None)


@claim("witness", "Section 1", "On all periodic dynamics, AC-State fails at every K.", STORED, FAILED)
def always_on_periodic() -> Finding:
    """Read the stored census's periodic machines that need all their states."""
    rows = _census().query("period > 1")
    rows = rows[[merges.is_minimal(np.array(json.loads(table))) for table in rows.transitions]]
    works = rows.ac_state_K.notna()
    return Finding(f"it succeeds at some K on {works.sum()} of {len(rows)} such machines", not works.any())


@claim("bounds", "Theorem E.1", "W is at most 2D² + D within a cyclic class, and infinite between classes.", STORED)
def theorem_e1() -> Finding:
    """Compare W with the bound on every machine of the stored census, which also checked the classes."""
    holds = _census().E1 & (paper_bound(_census().D) >= _census().W)
    return Finding(f"true on {holds.sum():,} of {len(holds):,} machines", holds.all())


@claim("bounds", "Lemma E.2", "A deterministic, aperiodic model has only the trivial encoder.")
def lemma_e2() -> Finding:
    """Test every encoder of every such machine of up to four states."""
    results = lemma_e2_holds(4)
    return Finding(f"true on {sum(results)} of {len(results)} machines", all(results))


def _lower_bound(family: str) -> Finding:
    rows = family_table().query("family == @family")
    last, holds = rows.iloc[-1], rows["least K"] > rows["fails up to"]
    got = (
        f"true for {holds.sum()} of {len(rows)} choices of primes; at D = {last.D} the least K is "
        f"{last['least K'] / last.D**2:.2f} D²"
    )
    return Finding(got, holds.all())


@claim("bounds", "Proposition E.3", "AC-State can need K of about D²/2.")
def proposition_e3() -> Finding:
    """Compare the single loop's least K with Equation 22."""
    return _lower_bound("single loop")


@claim("bounds", "Proposition E.4", "ACDF can need K of about D²/4.")
def proposition_e4() -> Finding:
    """Compare the double loop's least K with Equation 38."""
    return _lower_bound("double loop")


@claim("bounds", "Footnote 7", "On the single loop of 3 and 5, AC-State fails up to K = 6 and ACDF works at 1.")
def footnote_7() -> Finding:
    """Search all encoders."""
    least = analyze("prime-loop").min_k or {}
    return Finding(f"least K: {least['ac-state']} and {least['acdf']}", least == {"ac-state": 7, "acdf": 1})


@claim("bounds", "Section 5", "With no noise, one self-loop makes K = D enough for AC-State.", STORED)
def self_loop() -> Finding:
    """Read the stored census's machines that have one."""
    rows = _census().query("self_loop and states > 1")
    enough = (rows.ac_state_K <= rows.D) & (rows.W <= rows.D)
    return Finding(f"true on {enough.sum():,} of {len(rows):,} machines", enough.all())


@claim("correctness", "Section 3.1.1", "On aperiodic dynamics with no noise, K = W is enough for AC-State.", STORED)
def aperiodic() -> Finding:
    """Read the stored census's aperiodic machines."""
    rows = _census().query("period == 1 and states > 1")
    return Finding(
        f"true on {sum(rows.ac_state_K <= rows.W):,} of {len(rows):,} machines", all(rows.ac_state_K <= rows.W)
    )


@claim(
    "correctness",
    "Sections 3.1.1, 5",
    "Under any noise, K = W is enough for AC-State on aperiodic dynamics.",
    expected=FAILED,
)
def aperiodic_with_noise() -> Finding:
    """Search all encoders of a machine that remembers two actions, beside a noise bit that always flips."""
    result = analyze(ExBMDP([[0, 1], [2, 3], [0, 1], [2, 3]], catalog.flip(1)))
    K = (result.min_k or {})["ac-state"]
    got = f"it has a self-loop, D = {result.diameter} and W = {result.witness_distance}; the least K is {K or 'none'}"
    return Finding(got, K is not None and result.witness_distance >= K)


@claim("census", "Section 5", "The machines that defeat AC-State are edge cases.", STORED)
def edge_cases() -> Finding:
    """Count the stored census's machines on which K = D fails. Under one in twenty counts as rare."""
    share = kinds(_census())["AC-State fails at K = D"].mean()
    return Finding(f"{share:.1%} of {len(_census()):,} machines", share < 0.05)


@claim(
    "correctness",
    "Lemma F.1",
    "A deterministic encoder is valid if, with the enhanced noise, it determines the true state.",
)
def lemma_f1() -> Finding:
    """Test every encoder of random models, most with noise, against the definition."""
    covered = _encoders().query("lemma")
    return Finding(f"{covered.valid.sum()} of the {len(covered)} such encoders are valid", covered.valid.all())


@claim(
    "correctness",
    "Theorem F.2",
    "Every minimiser of the ACDF loss at K = W is valid, and a minimal one is among them.",
    BOTH,
)
def theorem_f2() -> Finding:
    """Test every encoder of random models, most with noise, and read the stored census."""
    agree = _encoders().minimises == _encoders().valid
    small, sampled = _census().F2[_census().seed.isna()], _census().F2[_census().seed.notna()]
    got = (
        f"minimising and validity agree on {agree.sum():,} of {len(agree):,} encoders, and on {small.sum():,} of "
        f"{len(small):,} machines; the smallest minimisers are valid on {sampled.sum():,} of {len(sampled):,} more"
    )
    return Finding(got, agree.all() and _census().F2.all())


def _winners(population: Population, objective: str, K: int) -> list[tuple[int, bool]]:
    best = population.minimisers(objective, K)
    return [(int(encoder.max()) + 1, check_encoder(population, encoder).valid) for encoder in best]


@claim("fixes", "Appendix G.1.1", "Predicting all the actions solves the periodic example.")
def full_multi_promise() -> Finding:
    """Search all encoders at K = 3."""
    winners = _winners(Population(ExBMDP(catalog.get("periodic").transitions)), "all-actions", 3)
    return Finding(f"{len(winners)} minimiser, of {winners[0][0]} states", winners == [(5, True)])


@claim("fixes", "Appendix G.1.2", "Predicting all the actions fails on Figure 10.")
def full_multi_failure() -> Finding:
    """Search all encoders at K = 4."""
    winners = _winners(_population("full-multi"), "all-actions", 4)
    return Finding(
        f"the minimiser has {winners[0][0]} states and is {'valid' if winners[0][1] else 'wrong'}",
        winners == [(5, False)],
    )


@claim("fixes", "Appendix G.2.2", "With an imprecise gap, keeping noise lowers the loss.")
def imprecise_k() -> Finding:
    """Compare the true encoder with the one that keeps everything, at K = 2."""
    population = _population("imprecise-k")
    true, leaky = (population.loss(encoder, "imprecise-k", 2) for encoder in (population.true_encoder, np.arange(6)))
    return Finding(f"{true:.3f} nats against {leaky:.3f}", leaky < true - 1e-9)


@claim("finite data", "Section 4", "In the tabular experiment, sampling is the only source of error.", expected=FAILED)
def only_sampling() -> Finding:
    """Look for settings of the grid at which K is large enough, but the 0.1% rule fails with infinite data."""
    found = pd.concat(margins(catalog.get(name).transitions, K).assign(model=name) for name, K, _ in GRID)
    lost = found[(found.margin > TOLERANCE) & (found.margin <= found.tolerance)]
    settings = [
        f"{METHOD_TITLES[method]} on {name} at K = {', '.join(map(str, rows.K))}"
        for (name, method), rows in lost.groupby(["model", "method"])
    ]
    return Finding(f"the rule fails for {'; '.join(settings) or 'no setting'}", lost.empty)
