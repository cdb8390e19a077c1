"""The runs that lie far from all that the others predict."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from stratauq.forecast.distribution import PERCENTILES
from stratauq.forecast.limits import on_limit
from stratauq.runs import MIN_RUNS

FALSE_ALARM = 0.01  # the chance of a suspect among sound runs,
FREEDOM = 4  # if their errors follow Student's law with these degrees of freedom
USUAL = 0.75  # the quantile of the errors that sets their scale, which a few wild ones do not move
# A miss under this share of the output's range from P10 to P90 changes no forecast, and one under
# this share of the worst may be that run's doing.
LARGE = 0.5


def are_suspect(actual: NDArray, held_out: NDArray, spread: NDArray, limits: NDArray) -> NDArray:
    """Whether each run is, at any time. The arrays have the shape (runs, times)."""
    errors = np.abs(actual - held_out.clip(*limits))
    # Runs on a limit are predicted exactly, and would make any other run look wild.
    free = np.isfinite(errors) & (on_limit(actual, limits) == 0)
    tested = free.sum(axis=0) >= MIN_RUNS
    if not tested.any():
        return np.zeros(len(actual), dtype=bool)
    errors = np.where(free, errors, np.nan)[:, tested]
    scores = errors / spread[:, tested]
    scale = np.nanquantile(scores, USUAL, axis=0) / stats.t.isf((1 - USUAL) / 2, FREEDOM)
    rare = stats.t.isf(FALSE_ALARM / 2 / np.isfinite(errors).sum(), FREEDOM)
    ranges = np.ptp(np.nanquantile(actual[:, tested], PERCENTILES, axis=0), axis=0)
    large = LARGE * np.maximum(ranges.clip(min=np.median(ranges)), np.nanmax(errors, axis=0))
    return ((scores > rare * scale) & (errors > large)).any(axis=1)
