"""When to stop: a score for every number of steps, from none upward."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stratauq.boosting.descent import Path
from stratauq.boosting.learners import Learners
from stratauq.errors import LimitError, TooFewRunsError

MAX_AIC_RUNS = 3000  # the boosting operator is a matrix of runs by runs


def cross_validated_loss(
    fit: Callable[[NDArray, int], Path], n_runs: int, n_folds: int, rng: np.random.Generator
) -> NDArray:
    """The mean held-out loss. ``fit`` takes an order of the runs, and how many of them train."""
    if n_runs < n_folds:
        raise TooFewRunsError(
            f"{n_folds} folds need at least {n_folds} runs, and got n_samples={n_runs}. "
            "Lower n_folds, or give n_steps as a number."
        )
    fold = rng.permutation(n_runs) % n_folds
    paths = (fit(np.argsort(fold == k, kind="stable"), np.sum(fold != k)) for k in range(n_folds))
    return np.sum([path.held_out_loss for path in paths], axis=0) / n_runs


def corrected_aic(learners: Learners, path: Path, rate: float) -> NDArray:
    """Hurvich's criterion, with the trace of the boosting operator as the degrees of freedom."""
    n = learners.columns.shape[1]
    if n > MAX_AIC_RUNS:
        raise LimitError(f"n_steps='aic' is limited to {MAX_AIC_RUNS:,} runs. Use n_steps='cv'.")
    unfitted = np.eye(n)  # the identity less the boosting operator
    freedom = np.zeros(len(path.selected) + 1)
    for step, j in enumerate(path.selected, start=1):
        rows = slice(learners.starts[j], learners.starts[j + 1])
        columns = learners.columns[rows]
        unfitted -= (rate * learners.shrinkage[rows] * columns.T) @ (columns @ unfitted)
        freedom[step] = n - np.trace(unfitted)
    room = 1 - (freedom + 2) / n
    with np.errstate(divide="ignore"):
        return np.where(room > 0, np.log(path.training_loss / n) + (1 + freedom / n) / room, np.inf)
