"""A smooth output behind a plateau.

A well on its limit hides how far past the limit it would have gone. The members fit a kink badly,
so they are given the smoothest continuation instead, and predictions are cut off afterwards. The
times that a run did not reach are filled in by the same rule, for the fit alone.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from stratauq.chaos import N_FOLDS, Design
from stratauq.forecast import on_limit
from stratauq.gaussian import Spectra, fit_process
from stratauq.stacking import members
from stratauq.stacking.screening import screened
from stratauq.stacking.task import Task

MOST_RUNS = 600  # more runs than this resolve a kink by themselves
TYPICAL_HIDDEN = 0.25  # one kernel serves all times: that of the time with this share hidden
FEWEST_FREE = 8  # the kernel is learned from the runs off the limit, if there are this many
# How far a continuation may go past the limit, in ranges of the runs: TRUST over the root of the
# kernel's unexplained share, within REACH. On the tuning decks, a poor kernel's went too far.
TRUST, REACH = 0.1, (0.3, 3.0)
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
    whiten, reach = _smoothness(design, filled[:, typical], ~hidden[:, typical])
    for time in times:
        values, span = filled[:, time], np.ptp(filled[:, time])
        # Each column is a way that one run may move. A missing value may move either way.
        signs = np.diag(np.where(missing[:, time], 1, sides[:, time]))
        moves = np.hstack([signs[:, hidden[:, time]], -signs[:, missing[:, time]]])
        roughness = whiten @ (values - values.mean()) / span
        steps = optimize.nnls(whiten @ moves, -roughness, maxiter=50 * len(y))[0]
        filled[:, time] += span * np.clip(moves @ steps, -reach, reach)
    return filled


def _smoothness(design: Design, y: NDArray, free: NDArray) -> tuple[NDArray, float]:
    """From the kernel that suits the ``free`` runs: a whitening of all runs, and the reach."""
    if free.sum() < FEWEST_FREE:
        free = np.ones_like(free)
    task = screened(Task(design.rows(free), y[free], np.arange(free.sum()) % N_FOLDS))
    factors = task.factors()
    process, mode = fit_process(Spectra(factors), factors, task.design.columns, task.y, False)
    error = members.process(task, process, mode.freedom + task.spent).error
    prior = process.prior(design.columns)
    prior += NUGGET * np.diag(prior.diagonal())
    whiten = linalg.solve_triangular(linalg.cholesky(prior, lower=True), np.eye(len(y)), lower=True)
    return whiten, float(np.clip(TRUST / np.sqrt(error), *REACH))
