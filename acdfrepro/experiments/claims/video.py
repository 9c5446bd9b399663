"""Every numbered statement of the video appendix, in our own derivation of its formulas."""

from functools import cache, partial

import numpy as np
import pandas as pd

from acdfrepro.experiments.claims.claim import Claims, Finding
from acdfrepro.experiments.store import stored
from acdfrepro.experiments.video import DELTA
from acdfrepro.video.guarantees import lemma_gaps
from acdfrepro.video.worlds import random_videos

claim = Claims()
_LEMMAS = {
    "Lemma 1": "Under a noise-free policy, the future depends on an observation only through its state.",
    "Lemma 2": "So does the second observation of a pair, under a mixture of such policies.",
    "Lemma 3": "The Bayes classifier of real and fake pairs depends only on the two states.",
    "Lemma 4": "Merging two states costs at least the contrastive margin.",
    "Equation 8": "Every state has probability at least η/H.",
    "Uniform gaps": "With a uniform gap, each margin is at least the mean of the fixed-gap ones.",
}
_BOUNDS = {
    "Proposition 4": "The forward model's squared total variation is at most Δ².",
    "Proposition 5": "Two observations share a code but not a state with probability at most 2Δ/β.",
    "Theorem 6": "Some bijection then decodes every state with a small error ϑ.",
    "Proposition 7": "A tabular learner on the decoder loses at most 2H²ϑ more.",
    "Theorem 8": "With enough pairs, the final policy is near-optimal.",
    "Theorem 9": "The contrastive classifier's squared error is at most Δ².",
    "Theorem 10": "Observations that share a code have close Bayes classifiers.",
}


@cache
def _gaps() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame([lemma_gaps(*random_videos(rng), rng) for _ in range(50)])


def _lemma(name: str) -> Finding:
    gaps = _gaps()[name]
    return Finding(f"true on {sum(gaps <= 1e-12)} of {len(gaps)} models", gaps.max() <= 1e-12)


def _bound(name: str) -> Finding:
    rows = stored("video_bounds").query("statement == @name")
    within = rows.measured <= rows.bound + 1e-12
    telling = (rows.bound < rows.trivial).groupby(rows.n).all()
    informative = telling.index[telling].min()
    got = (
        f"within the bound in {within.sum()} of {len(rows)} runs; not vacuous from about "
        f"1e{np.log10(informative):.0f} pairs"
    )
    already_exact = rows.measured[rows.n >= informative].max() <= 1e-12
    return Finding(
        got,
        within.groupby([rows.objective, rows.n]).mean().min() >= 1 - DELTA,
        telling.any() and not already_exact,
    )


for _name, _statement in _LEMMAS.items():
    _check = partial(_lemma, _name)
    _check.__doc__ = "Compute both sides on random block MDPs."
    claim("video lemmas", f"Video appendix, {_name}", _statement)(_check)
for _name, _statement in _BOUNDS.items():
    _check = partial(_bound, _name)
    _check.__doc__ = "Read the stored runs. Being vacuous until the error is zero is a caveat."
    claim("video bounds", f"Video appendix, {_name}", _statement)(_check)
