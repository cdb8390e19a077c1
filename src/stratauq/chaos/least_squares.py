"""Least squares on a growing set of terms, by an updated QR factorisation."""

import math
from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.problem import Problem, Step

DEPENDENT = 1e-7  # a term with less than this share of its norm outside the span adds nothing
LITTLE_CANCELLED = 0.5  # if a sweep leaves this share of the norm, a second would change nothing
MAX_REJECTIONS = 100  # this many dependent terms in a row: the design can tell no more apart


class ActiveSet:
    """Terms P = R'Q, with the rows of Q orthonormal on the training runs.

    Row k of ``inverse`` holds the coefficients that make row k of ``q`` out of the terms.
    """

    def __init__(self, problem: Problem, capacity: int) -> None:
        self.capacity = min(capacity, problem.n_runs - 1, problem.basis.size)
        self.indices: tuple[int, ...] = ()
        self.q = np.empty((self.capacity, len(problem.target)))
        self.inverse = np.zeros((self.capacity, self.capacity))
        self.coefficients = np.zeros(self.capacity)
        self.residual = problem.target.copy()
        self._weights = problem.weights

    @property
    def is_full(self) -> bool:
        """Whether no further term can enter."""
        return len(self.indices) == self.capacity

    def add(self, index: int, column: NDArray) -> bool:
        """Bring in a centred term and update the fit, unless it depends on those already in."""
        if self.is_full:
            return False
        size = len(self.indices)
        added = _extend(
            size, column, self._weights, self.q, self.inverse, self.coefficients, self.residual
        )
        if added:
            self.indices += (int(index),)
        return added

    def step(self, size: int) -> Step:
        """The least-squares fit on the terms so far."""
        coefficients = self.coefficients[: len(self.indices)].copy()
        return Step(size, self.indices, coefficients, self.residual.copy())


def refitted(problem: Problem, steps: Iterator[Step], max_terms: int) -> Iterator[Step]:
    """Each step of another solver, with least-squares coefficients on the terms it has chosen."""
    active = ActiveSet(problem, max_terms)
    seen = 0
    for step in steps:
        fresh = np.array(step.indices[seen:], dtype=np.intp)
        for index, column in zip(fresh, problem.columns(fresh), strict=True):
            active.add(index, column)
        seen = len(step.indices)
        yield active.step(step.size)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _extend(
    k: int,
    column: NDArray,
    weights: NDArray,
    q: NDArray,
    inverse: NDArray,
    coefficients: NDArray,
    residual: NDArray,
) -> bool:
    """Gram-Schmidt: make ``column`` row k of ``q``, and take its share off the residual."""
    new, recipe = q[k], inverse[k]
    for run in range(len(new)):
        new[run] = column[run]
    for term in range(k):
        recipe[term] = 0.0
    recipe[k] = 1.0
    first = norm = math.sqrt(_inner(new, new, weights))
    for _ in range(2):
        before = norm
        for row in range(k):
            overlap = _inner(q[row], new, weights)
            _add_multiple(new, -overlap, q[row], len(new))
            _add_multiple(recipe, -overlap, inverse[row], row + 1)
        norm = math.sqrt(_inner(new, new, weights))
        if norm > LITTLE_CANCELLED * before:
            break
    if norm <= DEPENDENT * first:
        return False
    for run in range(len(new)):
        new[run] /= norm
    for term in range(k + 1):
        recipe[term] /= norm
    gain = _inner(new, residual, weights)
    _add_multiple(residual, -gain, new, len(new))
    _add_multiple(coefficients, gain, recipe, k + 1)
    return True


@numba.njit(cache=True, nogil=True, fastmath=True)
def _inner(left: NDArray, right: NDArray, weights: NDArray) -> float:
    total = 0.0
    for run in range(len(weights)):
        total += left[run] * right[run] * weights[run]
    return total


@numba.njit(cache=True, nogil=True, fastmath=True)
def _add_multiple(target: NDArray, multiple: float, source: NDArray, count: int) -> None:
    for entry in range(count):
        target[entry] += multiple * source[entry]
