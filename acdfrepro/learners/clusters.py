"""k-means, by which both learners of frames split the states too finely before they merge."""

import warnings

from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from acdfrepro.core.labels import canonical

MIN_FRAMES = 10  # for a cluster, on average; with fewer, the counts cannot show which clusters to merge


def k_means(points: NDArray, count: int, seed: int) -> NDArray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # there may be fewer distinct points than centres
        return canonical(KMeans(count, n_init=1, max_iter=10, random_state=seed % 2**32).fit_predict(points))


def affordable(count: int, frames: int) -> int:
    """So many clusters, or as many as the frames can fill."""
    return min(count, max(frames // MIN_FRAMES, 1))
