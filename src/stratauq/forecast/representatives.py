"""A few realizations that stand for many: the distance-based method of Scheidt and Caers (2009)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist

from stratauq.errors import InputError, LimitError
from stratauq.forecast.regression import covariance_root

MAX_CANDIDATES = 10_000  # their kernel takes 800 MB
DIMENSIONS = 12  # of the kernel's principal coordinates
MOST_FOR_DENSE = 4 * DIMENSIONS  # realizations for which every eigenvector is found
RESTARTS = 3  # of k-means


def representatives(
    responses: ArrayLike, count: int, width: float = 0.2, random_state: int = 0
) -> pd.Series:
    """Cluster realizations by kernel k-means, and take the one nearest to each cluster's centre.

    Parameters
    ----------
    responses
        One row a realization: what a fast proxy gives for it, or any coordinates in which distance
        means a difference in flow. A table's index names the realizations.
    count
        How many to choose. There are fewer if fewer are distinct.
    width
        Of the Gaussian kernel, as a share of the largest distance.

    Returns
    -------
    pandas.Series
        The weight of each chosen realization, which is its cluster's share; largest first.
    """
    from sklearn.cluster import KMeans  # slow to import, and most analyses have no fields

    table = pd.DataFrame(responses)
    points = table.to_numpy(dtype=float)
    if not np.isfinite(points).all() or not 1 <= count <= len(points):
        raise InputError(f"Give finite responses, and a count from 1 to {len(points)}.")
    if len(points) > MAX_CANDIDATES:
        raise LimitError(f"Choose among at most {MAX_CANDIDATES:,} realizations: take a subset.")
    features = _kernel_coordinates(points, width)
    count = min(count, len(np.unique(points, axis=0)))
    clusters = KMeans(count, n_init=RESTARTS, random_state=random_state).fit(features)
    offsets = np.sum((features - clusters.cluster_centers_[clusters.labels_]) ** 2, axis=1)
    members = pd.Series(offsets).groupby(clusters.labels_)
    weights = members.size().to_numpy() / len(points)
    chosen = pd.Series(weights, table.index[members.idxmin()], name="weight")
    return chosen.sort_values(ascending=False, kind="stable")


def _kernel_coordinates(points: NDArray, width: float) -> NDArray:
    """Coordinates whose inner products are the Gaussian kernel of the ``points``."""
    distances = cdist(points, points)
    length = width * distances.max() or 1  # if all the points are equal, any length will do
    kernel = np.exp(-0.5 * (distances / length) ** 2)
    if len(points) <= MOST_FOR_DENSE:
        return covariance_root(kernel)
    # A fixed start makes the result repeatable.
    values, vectors = eigsh(kernel, DIMENSIONS, v0=np.linspace(1, 2, len(points)))
    return vectors * np.sqrt(values.clip(0))
