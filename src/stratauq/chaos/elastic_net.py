"""An elastic net on a few terms, which chooses its own penalties by cross-validation."""

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.descent import descend
from stratauq.chaos.problem import Problem

# The grid, the folds and the sweeps of polychaos-learn's example, for an output of unit variance.
STRENGTHS = np.logspace(1, -5, 5)
L1_SHARES = np.linspace(0.05, 0.95, 10)
N_FOLDS = 5
MAX_SWEEPS = 500


class ElasticNet:
    """Fits on a problem's training runs, all with the same folds."""

    def __init__(self, problem: Problem) -> None:
        # Dealt in order of the output, so that the order of the rows does not matter.
        (runs,) = np.nonzero(~problem.held_out)
        runs = runs[np.argsort(problem.target[runs], kind="stable")]
        self.folds = [runs[k::N_FOLDS] for k in range(min(N_FOLDS, len(runs)))]

    def fit(self, columns: NDArray, target: NDArray) -> NDArray:
        """The coefficients of ``columns`` (terms, runs), beside an intercept with no penalty."""
        rows = np.vstack([np.ones(len(target)), columns, target])
        parts = (rows[:, fold] for fold in self.folds)
        return _tuned_fit(np.array([part @ part.T for part in parts]))


@numba.njit(cache=True, nogil=True)
def _tuned_fit(sums: NDArray) -> NDArray:
    """``sums`` holds each fold's sums of products of 1, the terms and the target."""
    total = sums.sum(axis=0)
    losses = np.zeros((len(L1_SHARES), len(STRENGTHS)))
    misfit = np.ones(len(total))  # the residual, as a combination of 1, the terms and the target
    for fold in range(len(sums)):
        held_out = sums[fold]  # indexed, since numba forgets that an iterated array is contiguous
        means, gram, slopes = _centred(total - held_out)
        coefficients = np.zeros(len(gram))
        for column, strength in enumerate(STRENGTHS):
            for row, share in enumerate(L1_SHARES):
                coefficients = _solve(gram, slopes, coefficients, strength, share)
                misfit[1:-1] = -coefficients
                misfit[0] = -(misfit[1:] @ means)
                losses[row, column] += misfit @ held_out @ misfit / held_out[0, 0]
    row, column = divmod(int(losses.argmin()), len(STRENGTHS))
    _, gram, slopes = _centred(total)
    return _solve(gram, slopes, np.zeros(len(gram)), STRENGTHS[column], L1_SHARES[row])


@numba.njit(cache=True, nogil=True)
def _centred(sums: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The means, the terms' covariances, and their covariances with the target."""
    means = sums[0, 1:] / sums[0, 0]
    covariances = sums[1:, 1:] / sums[0, 0] - np.outer(means, means)
    return means, covariances[:-1, :-1].copy(), covariances[-1, :-1].copy()


@numba.njit(cache=True, nogil=True)
def _solve(
    gram: NDArray, slopes: NDArray, start: NDArray, strength: float, share: float
) -> NDArray:
    l1, l2 = strength * share, strength * (1 - share)
    return descend(gram, slopes - gram @ start, start, l1, l2, MAX_SWEEPS)
