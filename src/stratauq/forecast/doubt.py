"""Doubt about the population itself, which no surrogate can remove."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

BLOCKS = 4
# A quantile of a fitted normal law has about this share of a sample quantile's variance, from P10
# to P90. So laws taken from the runs leave at least this share of the plain sample's doubt.
FITTED_LAW = 0.63
# The runs and laws taken from them get equal weight at this chi-square on three degrees of freedom.
# Independent inputs seldom reach it, since their laws were fitted to the same runs.
DISAGREEMENT = 2.0
PLAIN_ERROR = 0.4  # the root of p (1 - p), between its values at P10 and at P50


def disagreement(of_runs: NDArray, of_points: NDArray) -> float:
    """How clearly the runs' predictions are not a sample of the points': from 0 to 1.

    Whatever the laws missed, such as any kind of dependence, matters only if it shows here. The
    measure is Neyman's smooth test of location, width and skewness.
    """
    ordered = np.sort(of_points)
    degrees = np.arange(1, 4)

    def moments(values: NDArray) -> NDArray:
        twice_ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
        return special.eval_legendre(degrees[:, None], twice_ranks / len(ordered) - 1).mean(axis=1)

    statistic = len(of_runs) * (2 * degrees + 1) @ (moments(of_runs) - moments(ordered)) ** 2
    return float(statistic**2 / (statistic**2 + DISAGREEMENT**2))


def attrition(lost: float, n_runs: int) -> float:
    """The weight of the plain sample of the runs that go on, when the share ``lost`` has stopped.

    The surrogate describes all the runs, so it is off by up to ``lost`` in probability. The plain
    sample is off by PLAIN_ERROR / sqrt(runs). This weight gives the least squared error.
    """
    return lost**2 / (lost**2 + PLAIN_ERROR**2 / n_runs)


def sampling_variance(draws: NDArray) -> float:
    """The variance of a probability from these evenly spread draws, over p (1 - p)."""
    p = np.linspace(0.1, 0.9, 9)
    cuts = np.quantile(draws, p)
    shares = [np.mean(block[:, None] <= cuts, axis=0) for block in np.array_split(draws, BLOCKS)]
    return float(np.mean(np.var(shares, axis=0, ddof=1) / (p * (1 - p))) / BLOCKS)
