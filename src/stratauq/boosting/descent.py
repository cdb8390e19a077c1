"""The boosting loop."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.boosting.effects import Effect, Steps
from stratauq.boosting.learners import Learners

MAX_GRAM_VALUES = 100_000_000  # 800 MB; past it, each step visits the runs instead
MIN_LEAF, MIN_SPLIT = 4, 10  # the fewest runs on a side of a stump, and in all
TIE = 1e-12  # of splits whose gains are this close, relatively, the lowest is taken
STUMP_WIDTH = 3  # a stump's increments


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
                width = learners.starts[j + 1] - learners.starts[j]
                effect = learners.effects[j](rows.sum(axis=0)[:width])
            else:
                thresholds, left, right = rows[np.argsort(rows[:, 0]), :STUMP_WIDTH].T
                effect = Steps(thresholds, np.cumsum([left.sum(), *(right - left)]))
            found[int(learners.owners[j])] = effect
        return found


class _Smoothers(NamedTuple):
    """The smoothers of ``Learners``, for numba. ``shrinkage`` includes the learning rate."""

    train: NDArray  # the columns at the training runs
    columns: NDArray
    starts: NDArray
    shrinkage: NDArray
    gains: NDArray


class _Stumps(NamedTuple):
    """The inputs that have stumps, and each one's training runs in rising order."""

    values: NDArray
    orders: NDArray
    rate: float


def boost(
    learners: Learners, y: NDArray, n_train: int, loss: Loss, n_steps: int, rate: float
) -> Path:
    """Boost on the first ``n_train`` runs, and follow the loss on the others."""
    offset = float(np.mean(y[:n_train]) if loss.quantile is None else np.median(y[:n_train]))
    train = np.ascontiguousarray(learners.columns[:, :n_train])
    shrinkage = learners.shrinkage * rate
    smoothers = _Smoothers(train, learners.columns, learners.starts, shrinkage, learners.gains)
    split_on = np.ascontiguousarray(learners.split_on)
    stumps = _Stumps(split_on, np.argsort(split_on[:, :n_train], axis=1), rate)
    selected = np.zeros(n_steps, dtype=np.int64)
    increments = np.zeros((n_steps, np.diff(learners.starts).max(initial=STUMP_WIDTH)))
    quantile = 0.0 if loss.quantile is None else loss.quantile
    losses = _descend(smoothers, stumps, y - offset, quantile, loss.scale, selected, increments)
    return Path(offset, selected, increments, *losses)


@numba.njit(cache=True, nogil=True)
def _descend(
    smoothers: _Smoothers,
    stumps: _Stumps,
    residual: NDArray,
    quantile: float,
    scale: float,
    selected: NDArray,
    increments: NDArray,
) -> NDArray:
    """Fill ``selected`` and ``increments``, and return the training and the held-out losses.

    A ``quantile`` of 0 stands for squared error.
    """
    train, columns, starts, shrinkage, gains = smoothers
    n_functions, n_train = train.shape
    n_smoothers = len(starts) - 1
    # Under squared error a step changes the products with the gradient by a few rows of the Gram
    # matrix, so the runs need not be visited. Rows are computed when first needed.
    by_gram = quantile == 0 and len(stumps.orders) == 0 and n_functions**2 <= MAX_GRAM_VALUES
    gram = np.empty((n_functions if by_gram else 0, n_functions))
    has_rows = np.zeros(n_smoothers, dtype=np.bool_)
    losses = np.zeros((2, len(selected) + 1))
    gradient = residual[:n_train]  # a view: under squared error it follows the residual
    products = np.zeros(n_functions)
    for step in range(len(selected) + 1):
        losses[0, step] = _loss(residual[:n_train], quantile)
        losses[1, step] = _loss(residual[n_train:], quantile)
        if step == len(selected):
            break
        if quantile:
            gradient = np.where(residual[:n_train] < 0, scale * (quantile - 1), scale * quantile)
        if n_functions and (step == 0 or not by_gram):
            products = train @ gradient
        best, gain = _best_smoother(products, gains, starts)
        added = increments[step]
        if len(stumps.orders):
            stump = _step_by_stump(stumps, gradient, gain, residual, added)
            if stump >= 0:
                selected[step] = n_smoothers + stump
                continue
        selected[step] = best
        first, last = starts[best], starts[best + 1]
        if by_gram and not has_rows[best]:
            _fill_rows(gram, has_rows, train, starts, best)
        for k in range(first, last):
            added[k - first] = shrinkage[k] * products[k]
        for k in range(first, last):
            _subtract(residual, added[k - first], columns[k])
            if by_gram:
                _subtract(products, added[k - first], gram[k])
    return losses


@numba.njit(cache=True)
def _best_smoother(products: NDArray, gains: NDArray, starts: NDArray) -> tuple[int, float]:
    """The smoother that lowers the gradient's squared error most, and by how much."""
    best = 0
    highest = -1.0
    for j in range(len(starts) - 1):
        gain = 0.0
        for k in range(starts[j], starts[j + 1]):
            gain += gains[k] * products[k] ** 2
        if gain > highest:
            best, highest = j, gain
    return best, highest


@numba.njit(cache=True)
def _step_by_stump(
    stumps: _Stumps, gradient: NDArray, to_beat: float, residual: NDArray, added: NDArray
) -> int:
    """Take the best stump's step and return its number, or -1 if none gains over ``to_beat``."""
    best = -1
    for j in range(len(stumps.orders)):
        gain, threshold, left, right = _best_stump(stumps.values[j], stumps.orders[j], gradient)
        if gain > to_beat:
            best, to_beat = j, gain
            added[0] = threshold
            added[1] = stumps.rate * left
            added[2] = stumps.rate * right
    if best >= 0:
        for run, value in enumerate(stumps.values[best]):
            residual[run] -= added[1] if value <= added[0] else added[2]
    return best


@numba.njit(cache=True)
def _fill_rows(gram: NDArray, has_rows: NDArray, train: NDArray, starts: NDArray, new: int) -> None:
    """One learner's rows of the Gram matrix. What earlier rows hold is copied, by symmetry."""
    first, last = starts[new], starts[new + 1]
    if last - first == 1:
        np.dot(train, train[first], gram[first])
    else:
        j = 0
        while j < len(has_rows):  # neighbours that all have rows, or all lack them, go together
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
        # The pinball loss has the slope quantile above the fit, and quantile - 1 below it.
        slope = quantile - (residual[k] < 0) if quantile else residual[k]
        total += residual[k] * slope
    return total


@numba.njit(cache=True)
def _best_stump(
    values: NDArray, order: NDArray, gradient: NDArray
) -> tuple[float, float, float, float]:
    """The fall in squared error from the best split, its threshold, and the means on its sides."""
    n = len(order)
    total = gradient.sum()
    best = (total**2 / n, np.inf, total / n, total / n)  # no split: a shift of the whole fit
    if n < MIN_SPLIT:
        return best
    left = 0.0
    for count in range(1, n - MIN_LEAF + 1):
        left += gradient[order[count - 1]]
        threshold = values[order[count - 1]]
        if count >= MIN_LEAF and threshold < values[order[count]]:
            right = total - left
            gain = left**2 / count + right**2 / (n - count)
            if gain > best[0] * (1 + TIE):
                best = (gain, threshold, left / count, right / (n - count))
    return best
