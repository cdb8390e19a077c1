"""A prior over the whole tensor basis, as a kernel, so that the basis is never listed.

A term's prior variance is the product of its factors' variances, times 1 + ``additive`` if it has
only one. With k_i(x, x') = sum over a of variance_{i,a} p_a(x_i) p_a(x'_i), the sum over all terms
but the constant is  prod (1 + k_i) - 1 + additive sum k_i.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Factors
from stratauq.gaussian.likelihood import Slopes
from stratauq.gaussian.newton import SETTLED

# The prior on the logarithms of the variances. The tuning half of the test functions chose it.
INTERACTION = 0.5  # the usual sum of the linear factors' variances: how much inputs act together
DECAY = 1.2  # the usual fall from one degree to the next
SHARED_SIZE_SD, SHARED_DECAY_SD = 2.5, 1.2
OWN_SIZE_SD, OWN_DECAY_SD = 1.5, 0.6
SHAPE_SD, DETAIL_SD = 1.2, 1.2
ADDITIVE_SD = 3.0
LARGEST = 8.0  # of a logarithm, so that a product over many inputs stays finite
DEGREE_BUDGET, DEGREE_RANGE = 28, (3, 16)  # the degree is the budget over the root of the inputs


@dataclass(frozen=True)
class Spectrum:
    """Input i has the factors ``starts[i]`` to ``starts[i + 1]``; points are their values."""

    starts: NDArray
    variances: NDArray
    additive: float

    @cached_property
    def inputs(self) -> list[slice]:
        """The factors of each input that has any."""
        return [slice(start, stop) for start, stop in pairwise(self.starts) if stop > start]

    def __call__(self, first: NDArray, second: NDArray) -> NDArray:
        product, total = self.sums(first, second)
        total *= self.additive
        total += product
        return total

    def sums(self, first: NDArray, second: NDArray) -> tuple[NDArray, NDArray]:
        """prod (1 + k_i) - 1, built up so that small k_i keep their digits, and sum k_i."""
        weighted = first.T * self.variances
        total = weighted @ second
        product, part, both = np.zeros_like(total), np.empty_like(total), np.empty_like(total)
        for factors in self.inputs:
            np.dot(weighted[:, factors], second[factors], out=part)
            np.multiply(part, product, out=both)
            product += part
            product += both
        return product, total

    def diagonal(self, points: NDArray) -> NDArray:
        """The prior variance at each point."""
        squares = self.variances[:, None] * points**2
        parts = np.add.reduceat(squares, np.unique(self.starts)[:-1])
        return np.expm1(np.log1p(parts).sum(axis=0)) + self.additive * parts.sum(axis=0)

    def variance_within(self, inside: NDArray, points: NDArray, weights: NDArray) -> float:
        """The variance from the terms in only these inputs, of ``kernel(x, points) @ weights``."""
        return max(float(weights @ self.squared(inside)(points, points) @ weights), 0.0)

    def squared(self, inside: NDArray) -> Spectrum:
        """The spectrum with each variance squared, and only the terms in these inputs."""
        variances = np.where(np.repeat(inside, np.diff(self.starts)), self.variances**2, 0)
        return Spectrum(self.starts, variances, (1 + self.additive) ** 2 - 1)


def highest_degree(n_inputs: int) -> int:
    """Few inputs can afford, and can determine, a high degree."""
    return int(np.clip(round(DEGREE_BUDGET / np.sqrt(n_inputs)), *DEGREE_RANGE))


class Spectra:
    """The family of spectra: ln variance_{i,a} = size_i - decay_i (a - 1) + shape_a + detail_{i,a}.

    Sizes and decays have a part that all inputs share, which pulls the inputs together. The first
    parameter is for ``additive``.
    """

    settled = SETTLED

    def __init__(self, factors: Factors) -> None:
        owners = factors.inputs[1:]
        above_linear = factors.degrees[1:] - 1
        of_input, of_degree = _indicators(owners), _indicators(above_linear)
        # A category's contrasts share one variance, so the order of its levels does not matter.
        of_both = _indicators(owners * (above_linear.max(initial=0) + 1) + above_linear)
        self._starts = np.searchsorted(owners, np.arange(len(factors.functions) + 1))
        self._usual = np.log(INTERACTION / max(of_input.shape[1], 1)) - DECAY * above_linear
        self._loadings = np.column_stack(
            [
                np.full(len(owners), SHARED_SIZE_SD),
                SHARED_DECAY_SD * above_linear,
                OWN_SIZE_SD * of_input,
                OWN_DECAY_SD * of_input * above_linear[:, None],
                SHAPE_SD * of_degree,
                DETAIL_SD * of_both,
            ]
        )

    def start(self, points: NDArray, t: NDArray) -> NDArray:
        """The prior's centre."""
        return np.zeros(self._loadings.shape[1] + 1)

    def kernel(self, parameters: NDArray) -> Spectrum:
        """The spectrum at these parameters."""
        logarithms = np.minimum(self._usual + self._loadings @ parameters[1:], LARGEST)
        additive = float(np.exp(ADDITIVE_SD * parameters[0]))
        return Spectrum(self._starts, np.exp(logarithms), additive)

    def gram(self, parameters: NDArray, points: NDArray) -> tuple[NDArray, Slopes]:
        """The kernel matrix, and its derivatives."""
        kernel = self.kernel(parameters)
        product, total = kernel.sums(points, points)
        additive = kernel.additive * total

        def slopes(by_gram: NDArray, probe: NDArray) -> tuple[NDArray, NDArray]:
            weighted, probed, whole = points.T * kernel.variances, points * probe, product + 1
            pulled, moved = np.empty((2, *points.shape))
            for factors in kernel.inputs:
                by_part = np.dot(weighted[:, factors], points[factors])  # becomes dK / dk_i
                by_part += 1
                np.divide(whole, by_part, out=by_part)
                by_part += kernel.additive
                moved[factors] = probed[factors] @ by_part
                by_part *= by_gram
                pulled[factors] = points[factors] @ by_part
            by_logarithm = np.sum(pulled.T * weighted, axis=0)
            gradient = ADDITIVE_SD * np.vdot(by_gram, additive), by_logarithm @ self._loadings
            moves = ADDITIVE_SD * (additive @ probe), (moved.T * weighted) @ self._loadings
            return np.append(*gradient), np.column_stack(moves)

        return product + additive, slopes


def _indicators(labels: NDArray) -> NDArray:
    return labels[:, None] == np.unique(labels)
