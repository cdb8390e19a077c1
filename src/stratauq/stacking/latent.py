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
from stratauq.gaussian import Spectra, fit_process
from stratauq.stacking.screening import screened
from stratauq.stacking.task import Task

MOST_RUNS = 600  # more runs than this resolve a kink by themselves
TYPICAL_HIDDEN = 0.25  # one kernel serves all times: that of the time with this share hidden
FEWEST_FREE = 8  # the kernel is learned from the runs off the limit, if there are this many
REACH = 3.0  # a continuation goes at most this many times the runs' range past the limit
NUGGET = 1e-10  # of the prior variance, so that whitening an exact fit does not magnify rounding


def continued(design: Design, y: NDArray, limits: NDArray) -> NDArray:
    """``y`` (runs, times), with the runs on the ``limits`` moved past them, and no NaN."""
    sides, missing = on_limit(y, limits), np.isnan(y)
    hidden = (sides != 0) | missing
    filled = np.where(missing, np.nanmean(y, axis=0), y)
    times = np.flatnonzero(hidden.any(axis=0) & (np.ptp(filled, axis=0) > 0))
    if not len(times) or len(y) > MOST_RUNS:
        return filled
    typical = times[np.abs(hidden[:, times].mean(axis=0) - TYPICAL_HIDDEN).argmin()]
    whiten = _whitening(design, filled[:, typical], ~hidden[:, typical])
    for time in times:
        values, span = filled[:, time], np.ptp(filled[:, time])
        # Each column is a way that one run may move. A missing value may move either way.
        signs = np.diag(np.where(missing[:, time], 1, sides[:, time]))
        moves = np.hstack([signs[:, hidden[:, time]], -signs[:, missing[:, time]]])
        roughness = whiten @ (values - values.mean()) / span
        steps = optimize.nnls(whiten @ moves, -roughness, maxiter=50 * len(y))[0]
        filled[:, time] += span * np.clip(moves @ steps, -REACH, REACH)
    return filled


def _whitening(design: Design, y: NDArray, free: NDArray) -> NDArray:
    """The inverse root of the runs' prior covariance, under the kernel that suits the ``free``."""
    if free.sum() < FEWEST_FREE:
        free = np.ones_like(free)
    task = screened(Task(design.rows(free), y[free], folds=np.zeros(free.sum())))
    factors = task.factors()
    process, _ = fit_process(Spectra(factors), factors, task.design.columns, task.y, warped=False)
    prior = process.prior(design.columns)
    prior += NUGGET * np.diag(prior.diagonal())
    return linalg.solve_triangular(linalg.cholesky(prior, lower=True), np.eye(len(y)), lower=True)
