"""How the channels and the 3-D field read P10, P50 and P90 off a forecast, and score them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.forecast import PERCENTILES

ROUGH_CORRELATION = 0.9  # of a rough proxy with the good one from which it is made: our choice


def weighted_quantiles(values: NDArray, shares: NDArray | None = None) -> NDArray:
    """Each value stands at the middle of its share of the whole; by default, equal shares."""
    order = np.argsort(values)
    shares = np.full(len(values), 1 / len(values)) if shares is None else shares[order]
    return np.interp(PERCENTILES, np.cumsum(shares) - shares / 2, values[order])


def miss(quantiles: ArrayLike, values: ArrayLike) -> float:
    """The mean miss of the P10, P50 and P90 of ``values``, over the range from P10 to P90."""
    truth = np.quantile(np.asarray(values), PERCENTILES)
    return float(np.abs(np.asarray(quantiles) - truth).mean() / np.ptp(truth))
