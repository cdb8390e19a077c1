"""The boosting loop."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.boosting.effects import Effect, Steps
from stratauq.boosting.learners import Learners

MIN_LEAF, MIN_SPLIT = 4, 10
MAX_GRAM_VALUES = 100_000_000


@dataclass(frozen=True)
class Loss:
    """Squared error or, with a ``quantile``, the pinball loss, its gradient times ``scale``."""

    quantile: float | None
    scale: float = 1.0


@dataclass(frozen=True)
class Path:
    """Each step's learner and what it added, and the summed loss before and after each step.

    A smoother's ``increments`` are coefficients. A stump's are its threshold and its two leaves.
    """

    offset: float
    selected: NDArray
    increments: NDArray
    training_loss: NDArray
    held_out_loss: NDArray

    def effects(self, learners: Learners, n_steps: int) -> dict[int, Effect]:
        """The effect of each input that the first ``n_steps`` selected."""
        found = {}
        for j in np.unique(self.selected[:n_steps]):
            rows = self.increments[:n_steps][self.selected[:n_steps] == j]
            if j < len(learners.effects):
                effect = learners.effects[j](
                    rows.sum(axis=0)[: learners.starts[j + 1] - learners.starts[j]]
                )
            else:
                thresholds, left, right = rows[np.argsort(rows[:, 0]), :3].T
                effect = Steps(thresholds, np.cumsum([left.sum(), *(right - left)]))
            found[int(learners.owners[j])] = effect
        return found


def boost(
    learners: Learners, y: NDArray, n_train: int, loss: Loss, n_steps: int, rate: float
) -> Path:
    """Boost on the first ``n_train`` runs, and follow the loss on the others."""
    offset = float(np.mean(y[:n_train]) if loss.quantile is None else np.median(y[:n_train]))
    split_on = np.ascontiguousarray(learners.split_on)
    width = np.diff(learners.starts).max(initial=3)
    selected, increments = np.zeros(n_steps, dtype=np.int64), np.zeros((n_steps, width))
    losses = _descend(
        (np.ascontiguousarray(learners.columns[:, :n_train]), learners.columns),
        (learners.starts, learners.shrinkage * rate, learners.gains),
        (split_on, np.argsort(split_on[:, :n_train], axis=1), rate),
        y - offset,
        loss.quantile or 0.0,
        loss.scale,
        selected,
        increments,
    )
    return Path(offset, selected, increments, *losses)


@numba.njit(cache=True, nogil=True)
def _descend(
    columns: tuple[NDArray, NDArray],
    smoothers: tuple[NDArray, NDArray, NDArray],
    stumps: tuple[NDArray, NDArray, float],
    residual: NDArray,
    quantile: float,
    scale: float,
    selected: NDArray,
    increments: NDArray,
) -> NDArray:
    (train, everywhere), (starts, shrinkage, gains) = columns, smoothers
    split_on, orders, rate = stumps
    (functions, n), n_smoothers = train.shape, len(starts) - 1
    # Under squared error a step changes the products with the gradient by a few rows of the Gram
    # matrix, so the runs need not be visited. Rows are computed when first needed.
    by_gram = quantile == 0 and len(orders) == 0 and functions**2 <= MAX_GRAM_VALUES
    gram = np.empty((functions if by_gram else 0, functions))
    has_rows = np.zeros(n_smoothers, dtype=np.bool_)
    losses, gradient, products = np.zeros((2, len(selected) + 1)), residual[:n], np.zeros(functions)
    for step in range(len(selected) + 1):
        losses[0, step], losses[1, step] = (
            _loss(residual[:n], quantile),
            _loss(residual[n:], quantile),
        )
        if step == len(selected):
            break
        if quantile:
            gradient = scale * (quantile - (residual[:n] < 0))
        if functions and (step == 0 or not by_gram):
            products = train @ gradient
        best, highest, cut = 0, -1.0, (np.inf, 0.0, 0.0)
        for j in range(n_smoothers):
            gain = 0.0
            for k in range(starts[j], starts[j + 1]):
                gain += gains[k] * products[k] ** 2
            if gain > highest:
                best, highest = j, gain
        for j in range(len(orders)):
            gain, found = _best_stump(split_on[j], orders[j], gradient)
            if gain > highest:
                best, highest, cut = n_smoothers + j, gain, found
        selected[step], added = best, increments[step]
        if best >= n_smoothers:
            added[0], added[1], added[2] = cut[0], rate * cut[1], rate * cut[2]
            for run, value in enumerate(split_on[best - n_smoothers]):
                residual[run] -= added[1] if value <= added[0] else added[2]
            continue
        first, last = starts[best], starts[best + 1]
        if by_gram and not has_rows[best]:
            _fill_rows(gram, has_rows, train, starts, best)
        for k in range(first, last):
            added[k - first] = shrinkage[k] * products[k]
        for k in range(first, last):
            _subtract(residual, added[k - first], everywhere[k])
            if by_gram:
                _subtract(products, added[k - first], gram[k])
    return losses


@numba.njit(cache=True)
def _fill_rows(gram: NDArray, has_rows: NDArray, train: NDArray, starts: NDArray, new: int) -> None:
    """One learner's rows of the Gram matrix. What earlier rows hold is copied, by symmetry."""
    first, last, j = starts[new], starts[new + 1], 0
    if last - first == 1:
        np.dot(train, train[first], gram[first])
        j = len(has_rows)
    while j < len(has_rows):
        end = j + 1
        while end < len(has_rows) and has_rows[end] == has_rows[j]:
            end += 1
        span = slice(starts[j], starts[end])
        block = gram[span, first:last] if has_rows[j] else train[span] @ train[first:last].T
        gram[first:last, span] = block.T
        j = end
    has_rows[new] = True


@numba.njit(cache=True)
def _subtract(target: NDArray, factor: float, values: NDArray) -> None:
    for k in range(len(target)):
        target[k] -= factor * values[k]


@numba.njit(cache=True, fastmath=True)
def _loss(residual: NDArray, quantile: float) -> float:
    total = 0.0
    for k in range(len(residual)):
        total += residual[k] * (quantile - (residual[k] < 0) if quantile else residual[k])
    return total


@numba.njit(cache=True)
def _best_stump(x: NDArray, order: NDArray, u: NDArray) -> tuple[float, tuple[float, float, float]]:
    """The fall in squared error from the best split, with its threshold and its two means."""
    n, total, left = len(order), u.sum(), 0.0
    highest, cut = total**2 / n, (np.inf, total / n, total / n)
    for count in range(1, n - MIN_LEAF + 1 if n >= MIN_SPLIT else 0):
        left += u[order[count - 1]]
        if count >= MIN_LEAF and x[order[count - 1]] < x[order[count]]:
            gain = left**2 / count + (total - left) ** 2 / (n - count)
            if gain > highest * (1 + 1e-12):
                highest, cut = (
                    gain,
                    (x[order[count - 1]], left / count, (total - left) / (n - count)),
                )
    return highest, cut
