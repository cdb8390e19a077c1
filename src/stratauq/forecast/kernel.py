"""The emulator's kernel: k(a, b) = a . b + curvature x Matern(|a - b|), on scaled features.

Each block of features, which is usually one input, has its own scale. The scales maximize the
marginal likelihood of the runs' principal components, with each component's variance profiled out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

TUNING_RUNS = 150  # the scales are learned from at most this many
LEAST_VOTE = 0.03  # of the first component's singular value: smaller ones do not shape the kernel
RELEVANCE_DOUBT = 1.5  # the prior deviation of a block's log relevance about their mean
# The search is in logarithms. A relevance is a squared scale, on features of unit variance.
START_RELEVANCE = 0.2  # of all the blocks together
START_LOG_CURVATURE, START_LOG_NUGGET = 0.0, -4.0
LOG_RELEVANCES, LOG_CURVATURES, LOG_NUGGETS = (-12, 3), (-12, 5), (-16, 4)
SEARCH = {"maxiter": 40, "ftol": 1e-5}


def matern(distances: NDArray) -> NDArray:
    """Matern's correlation of order 5/2: (1 + r + r^2 / 3) exp(-r), with r = sqrt(5) distance."""
    r = np.sqrt(5) * distances
    # In place, since these are the largest arrays of a history.
    correlation = r * r
    correlation /= 3
    correlation += 1 + r
    correlation *= np.exp(np.negative(r, out=r), out=r)
    return correlation


@dataclass(frozen=True)
class Kernel:
    """Features less ``centre``, times ``scales``, are compared with those of the ``runs``."""

    centre: NDArray
    scales: NDArray
    runs: NDArray
    curvature: float

    @classmethod
    def of(cls, blocks: Sequence[NDArray], components: NDArray, sizes: NDArray) -> Kernel:
        """The likeliest for the runs' principal ``components``, of singular values ``sizes``."""
        centre = np.concatenate([x.mean(axis=0) for x in blocks])
        centred = np.hstack(blocks) - centre
        widths = [x.shape[1] for x in blocks]
        deviations = np.repeat([np.sqrt(x.var(axis=0).sum()) for x in blocks], widths)
        used = np.repeat([np.ptp(x, axis=0).any() for x in blocks], widths)
        scales, curvature = np.zeros(len(centre)), 1.0
        if used.any() and len(sizes):
            block_of_column = np.repeat(np.arange(len(blocks)), widths)[used]
            block_of_column = np.unique(block_of_column, return_inverse=True)[1]
            few = np.random.default_rng(0).permutation(len(centred))[:TUNING_RUNS]
            standard = centred[few][:, used] / deviations[used]
            relevance, curvature = _likeliest(standard, block_of_column, components[few], sizes)
            scales[used] = np.sqrt(relevance[block_of_column]) / deviations[used]
        return cls(centre, scales, centred * scales, curvature)

    def __call__(self, blocks: Sequence[NDArray]) -> NDArray:
        """Shape (points, runs), in units of the runs' mean variance."""
        points = (np.hstack(blocks) - self.centre) * self.scales
        covariance = matern(cdist(points, self.runs))
        covariance *= self.curvature
        covariance += points @ self.runs.T
        covariance /= np.sum(self.runs**2, axis=1).mean() + self.curvature
        return covariance


def _likeliest(
    features: NDArray, block_of_column: NDArray, components: NDArray, sizes: NDArray
) -> tuple[NDArray, float]:
    """Each block's relevance, and the curvature."""
    n_blocks = block_of_column.max() + 1
    votes = sizes / sizes[0]
    voting = votes > LEAST_VOTE
    start = np.full(n_blocks, np.log(START_RELEVANCE / n_blocks))
    logs = optimize.minimize(
        _loss,
        np.append(start, [START_LOG_CURVATURE, START_LOG_NUGGET]),
        args=(features, block_of_column, components[:, voting], votes[voting]),
        jac=True,
        bounds=[LOG_RELEVANCES] * n_blocks + [LOG_CURVATURES, LOG_NUGGETS],
        options=SEARCH,
    ).x
    return np.exp(logs[:-2]), float(np.exp(logs[-2]))


def _loss(
    logs: NDArray, features: NDArray, block_of_column: NDArray, components: NDArray, votes: NDArray
) -> tuple[float, NDArray]:
    """The sum of vote x (n log(u' inv(K) u) + log det K) over the components u, and its gradient.

    ``logs`` holds the relevances, the curvature and the nugget. A prior draws the first together.
    """
    n = len(features)
    log_relevance = logs[:-2]
    curvature, nugget = np.exp(logs[-2:])
    scaled = features * np.exp(log_relevance[block_of_column] / 2)
    distances = cdist(scaled, scaled)
    curved = matern(distances)
    factor = linalg.cho_factor(1 + scaled @ scaled.T + curvature * curved + nugget * np.eye(n))
    inverse = linalg.cho_solve(factor, np.eye(n))
    duals = inverse @ components
    squares = np.sum(duals * components, axis=0)
    log_determinant = 2 * np.log(factor[0].diagonal()).sum()
    departures = (log_relevance - log_relevance.mean()) / RELEVANCE_DOUBT
    loss = n * votes @ np.log(squares) + votes.sum() * log_determinant + departures @ departures

    # By the chain rule. Each name is the loss's derivative by that quantity, or by its logarithm.
    by_kernel = votes.sum() * inverse - n * (duals * votes / squares) @ duals.T
    r = np.sqrt(5) * distances
    by_squared_distance = curvature * by_kernel * (-5 / 6 * (1 + r) * np.exp(-r))
    by_column = np.sum(scaled * ((by_kernel - 2 * by_squared_distance) @ scaled), axis=0)
    by_column += 2 * by_squared_distance.sum(axis=1) @ scaled**2
    by_relevance = np.bincount(block_of_column, by_column) + 2 * departures / RELEVANCE_DOUBT
    by_curvature = curvature * np.sum(by_kernel * curved)
    by_nugget = nugget * np.trace(by_kernel)
    return loss, np.append(by_relevance, [by_curvature, by_nugget])
