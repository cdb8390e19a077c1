"""A prior over the whole tensor basis, as a kernel, so that the basis is never listed.

A term's prior variance is the product of its factors' variances, times 1 + ``additive`` if it has
only one. With k_i(x, x') = sum over a of variance_{i,a} p_a(x_i) p_a(x'_i), the sum over all terms
but the constant is  prod (1 + k_i) - 1 + additive sum k_i.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Factors
from stratauq.gaussian.likelihood import SETTLED, Slopes


@dataclass(frozen=True)
class Spectrum:
    """Input i has the factors ``starts[i]`` to ``starts[i + 1]``; points are their values."""

    starts: NDArray
    variances: NDArray
    additive: float

    def __call__(self, first: NDArray, second: NDArray) -> NDArray:
        product, total = _sums(first, second, self.starts, self.variances, False)
        return product + self.additive * total

    def diagonal(self, points: NDArray) -> NDArray:
        """The prior variance at each point."""
        squares = self.variances[:, None] * points**2
        parts = np.add.reduceat(squares, np.unique(self.starts)[:-1])
        return np.expm1(np.log1p(parts).sum(axis=0)) + self.additive * parts.sum(axis=0)

    def variance_within(self, inside: NDArray, points: NDArray, weights: NDArray) -> float:
        """The variance from the terms in only these inputs, of ``kernel(x, points) @ weights``."""
        return max(float(weights @ self.squared(inside)(points, points) @ weights), 0.0)

    def squared(self, inside: NDArray) -> "Spectrum":
        """The spectrum with each variance squared, and only the terms in these inputs."""
        variances = self.variances**2 * np.repeat(inside, np.diff(self.starts))
        return Spectrum(self.starts, variances, (1 + self.additive) ** 2 - 1)


def highest_degree(n_inputs: int) -> int:
    """Few inputs can afford, and can determine, a high degree."""
    return int(np.clip(round(28 / np.sqrt(n_inputs)), 3, 16))


class Spectra:
    """The family of spectra: ln variance_{i,a} = size_i - decay_i (a - 1) + shape_a + detail_{i,a}.

    Sizes and decays have a part that all inputs share, which pulls the inputs together.
    """

    settled = SETTLED

    def __init__(self, factors: Factors) -> None:
        owners, above = factors.inputs[1:], factors.degrees[1:] - 1.0
        self._starts = np.searchsorted(owners, np.arange(len(factors.functions) + 1))
        of_input = owners[:, None] == np.unique(owners)
        n_inputs = max(of_input.shape[1], 1)
        of_degree = above[:, None] == np.unique(above)
        # A category's contrasts share one variance, so the order of its levels does not matter.
        codes = owners * 100 + above
        own = codes[:, None] == np.unique(codes)
        shared = [np.full(len(owners), 2.5), 1.2 * above]
        parts = [1.5 * of_input, 0.6 * of_input * above[:, None], 1.2 * of_degree, 1.2 * own]
        self._loadings = np.column_stack([*shared, *parts])
        self._prior = -np.log(2.0 * n_inputs) - 1.2 * above

    def start(self, points: NDArray, t: NDArray) -> NDArray:
        """The prior's centre."""
        return np.zeros(self._loadings.shape[1] + 1)

    def kernel(self, parameters: NDArray) -> Spectrum:
        """The spectrum at these parameters."""
        logarithms = np.minimum(self._prior + self._loadings @ parameters[1:], 8)
        return Spectrum(self._starts, np.exp(logarithms), float(np.exp(3 * parameters[0])))

    def gram(self, parameters: NDArray, points: NDArray) -> tuple[NDArray, Slopes]:
        """The kernel matrix, and its derivatives."""
        starts, variances, additive = vars(self.kernel(parameters)).values()
        product, total = _sums(points, points, starts, variances, True)

        def slopes(by_gram: NDArray, probe: NDArray) -> tuple[NDArray, NDArray]:
            by_variance, moved = _slopes(
                points, starts, variances, additive, product, by_gram, probe
            )
            loadings = variances[:, None] * self._loadings
            return (
                np.append(3 * additive * np.vdot(by_gram, total), by_variance @ loadings),
                np.column_stack([3 * additive * (total @ probe), moved @ loadings]),
            )

        return product + additive * total, slopes


@numba.njit(cache=True, inline="always", fastmath=True)
def _one_input(
    row: NDArray,
    points: NDArray,
    r: int,
    others: NDArray,
    variances: NDArray,
    start: int,
    stop: int,
) -> None:
    for j in range(len(row)):
        row[j] = 0.0
    for f in range(start, stop):
        weight, values = variances[f] * points[f, r], others[f]
        if weight != 0:
            for j in range(len(row)):
                row[j] += weight * values[j]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sums(
    first: NDArray, second: NDArray, starts: NDArray, variances: NDArray, symmetric: bool
) -> tuple[NDArray, NDArray]:
    """prod (1 + k_i) - 1, built up so that small k_i keep their digits, and sum k_i."""
    product = np.zeros((first.shape[1], second.shape[1]))
    total, work = np.zeros(product.shape), np.zeros(second.shape[1])
    for r in range(first.shape[1]):
        row, products, totals = work[: r + 1 if symmetric else len(work)], product[r], total[r]
        for i in range(len(starts) - 1):
            if starts[i] == starts[i + 1]:
                continue
            _one_input(row, first, r, second, variances, starts[i], starts[i + 1])
            for j in range(len(row)):
                products[j] += row[j] + row[j] * products[j]
                totals[j] += row[j]
        for j in range(r if symmetric else 0):
            product[j, r], total[j, r] = products[j], totals[j]
    return product, total


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _slopes(
    points: NDArray,
    starts: NDArray,
    variances: NDArray,
    additive: float,
    product: NDArray,
    by_gram: NDArray,
    probe: NDArray,
) -> tuple[NDArray, NDArray]:
    """By each factor's variance: the derivatives of sum(by_gram K), and of K @ probe."""
    n = len(product)
    gradient, moved = np.zeros(len(variances)), np.zeros((n, len(variances)))
    row, probed = np.zeros(n), np.zeros(n)
    for r in range(n):
        for i in range(len(starts) - 1):
            if starts[i] == starts[i + 1]:
                continue
            _one_input(row, points, r, points, variances, starts[i], starts[i + 1])
            for j in range(n):
                others = (1 + product[r, j]) / (1 + row[j]) + additive
                row[j], probed[j] = others * by_gram[r, j], others * probe[j]
            for f in range(starts[i], starts[i + 1]):
                first, second = 0.0, 0.0
                for j in range(n):
                    first += row[j] * points[f, j]
                    second += probed[j] * points[f, j]
                gradient[f] += first * points[f, r]
                moved[r, f] = second * points[f, r]
    return gradient, moved
