"""A smooth output behind a plateau.

A well on its limit hides how far past the limit it would have gone. The members fit a kink badly,
so they are given the smoothest continuation instead, and predictions are cut off afterwards. The
times that a run did not reach are filled in by the same rule, for the fit alone.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from stratauq.chaos import Design
from stratauq.forecast import on_limit
from stratauq.stacking.screening import fit_guide

MOST_RUNS = 600  # more runs than this resolve a kink by themselves
FEWEST_FREE = 8  # the kernel is learned from the runs off the limit, if there are this many
REACH = 3.0  # a continuation goes at most this many times the runs' range past the limit


def continued(design: Design, y: NDArray, limits: NDArray) -> NDArray:
    """``y`` (runs, times), with the runs on the ``limits`` moved past them, and no NaN."""
    sides, missing = on_limit(y, limits), np.isnan(y)
    hidden, filled = (sides != 0) | missing, np.where(missing, np.nanmean(y, axis=0), y)
    times = np.flatnonzero(hidden.any(axis=0) & (np.ptp(filled, axis=0) > 0))
    if not len(times) or len(y) > MOST_RUNS:
        return filled
    # One kernel serves all times: that of the time at which a quarter of the runs is hidden.
    typical = times[np.abs(hidden[:, times].mean(axis=0) - 0.25).argmin()]
    free = ~hidden[:, typical] | (np.sum(~hidden[:, typical]) < FEWEST_FREE)
    prior = fit_guide(design.rows(free), filled[free, typical]).prior(design.columns)
    prior += 1e-10 * np.diag(prior.diagonal())
    whiten = linalg.solve_triangular(linalg.cholesky(prior, lower=True), np.eye(len(y)), lower=True)
    for time in times:
        values, span = filled[:, time], np.ptp(filled[:, time])
        # Each column is a way that one run may move. A missing value may move either way.
        signs = np.diag(sides[:, time] + missing[:, time])
        moves = np.hstack([signs[:, hidden[:, time]], -signs[:, missing[:, time]]])
        start = whiten @ (values - values.mean()) / span
        steps = optimize.nnls(whiten @ moves, -start, maxiter=50 * len(y))[0]
        values += span * np.clip(moves @ steps, -REACH, REACH)
    return filled
