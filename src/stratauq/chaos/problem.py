"""What a solver is given, and what it hands back at each step."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.basis import ImplicitBasis

EXACT = 1e-13  # a residual this small, in standard deviations of the output, is rounding
# A variance is a difference of sums in single precision. Under this share of the term's mean
# square, plus LEAST_VARIANCE, the term is taken as fixed over the runs.
FIXED_SHARE = 1e-4
LEAST_VARIANCE = 1e-12


class Step(NamedTuple):
    """One point of a solver's path."""

    size: int  # N_D: how many terms have been picked, counting repeats
    indices: tuple[int, ...]  # the distinct terms, in order of entry
    coefficients: NDArray
    residual: NDArray  # at every run, held-out ones included


class Problem:
    """A standardised output to fit on some of a basis's runs.

    Held-out runs have weight zero. So all folds share one basis, and a residual that is carried
    along for every run gives the validation error for free. The intercept is always fitted: the
    output and the terms are centred on the training runs.
    """

    def __init__(self, basis: ImplicitBasis, y: NDArray, held_out: NDArray | None = None) -> None:
        self.basis = basis
        self.held_out = np.zeros(len(y), dtype=bool) if held_out is None else held_out
        self.n_runs = int(np.count_nonzero(~self.held_out))
        self.weights = np.where(self.held_out, 0.0, 1 / self.n_runs)
        self.target = y - self.weights @ y

    def covariances(self, residual: NDArray) -> NDArray:
        """V_A, the mean of a centred vector times each term."""
        return self.basis.project(self.weights * residual)

    def columns(self, indices: NDArray) -> NDArray:
        """The centred values of some terms: shape (terms, runs)."""
        values = self.basis.columns(indices)
        values -= (values @ self.weights)[:, None]
        return values

    def is_solved(self, residual: NDArray) -> bool:
        """Whether nothing but rounding is left to fit."""
        return bool(self.weights @ (residual * residual) < EXACT**2)

    @cached_property
    def mean_squares(self) -> NDArray:
        """M_AA, each term's mean square."""
        return self.basis.project(self.weights, squarings=1)

    @cached_property
    def inverse_deviations(self) -> NDArray:
        """One over each term's standard deviation; zero for a term that these runs keep fixed."""
        variances = self.mean_squares - np.square(self.basis.project(self.weights))
        varies = variances > FIXED_SHARE * self.mean_squares + LEAST_VARIANCE
        return np.where(varies, 1 / np.sqrt(np.maximum(variances, LEAST_VARIANCE)), 0)
