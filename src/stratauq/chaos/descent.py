"""Elastic-net coordinate descent on a few terms, with all other coefficients held fixed."""

import numba
from numpy.typing import NDArray

TOLERANCE = 1e-6  # on a coefficient's change, in standard deviations of the output
MAX_SWEEPS = 10_000


@numba.njit(cache=True, nogil=True, fastmath=True)
def descend(
    gram: NDArray, slopes: NDArray, start: NDArray, l1: float, l2: float, sweeps: int
) -> NDArray:
    """Minimise mean(residual^2) / 2 + l1 |c|_1 + l2 |c|^2 / 2 from c = ``start``.

    ``gram`` holds the terms' mean products, and ``slopes`` their mean products with the residual
    at ``start``. Every update lowers the objective, so stopping early is safe.
    """
    coefficients, slopes = start.copy(), slopes.copy()
    for _ in range(sweeps):
        largest = 0.0
        for term in range(len(start)):
            pull = slopes[term] + gram[term, term] * coefficients[term]
            shrunk = max(pull - l1, 0.0) + min(pull + l1, 0.0)
            change = shrunk / (gram[term, term] + l2) - coefficients[term]
            if change == 0:
                continue
            coefficients[term] += change
            for other in range(len(start)):
                slopes[other] -= change * gram[term, other]
            largest = max(largest, abs(change))
        if largest < TOLERANCE:
            break
    return coefficients
