"""Gaussian-process regression for any kernel, with its parameters learned from the runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from stratauq.chaos import Factors
from stratauq.gaussian.likelihood import JITTER, Family, Kernel, covariance
from stratauq.gaussian.newton import Mode, most_probable
from stratauq.gaussian.warp import Warp

TUNING_RUNS = 300  # the kernel is learned from at most this many runs
BLOCK = 4096  # points whose features are held at once
CHUNK_VALUES = 100_000  # of a kernel at once: few enough for the cache, and enough to leave the GIL
FEWEST_IN_CHUNK = 32


@dataclass(frozen=True)
class Process:
    """The posterior of t = warp(y), whose prior covariance is scale (kernel / size + 1 + noise).

    The kernel's features are the values of ``factors``. ``runs`` has one row for each input.
    ``targets`` has the shape (runs,), or (runs, outputs), and predictions follow it. A variance
    costs the square of the number of runs, so it may rest on only ``spread_runs`` of them.
    """

    factors: Factors
    kernel: Kernel
    warp: Warp
    runs: NDArray
    targets: NDArray
    size: float
    noise: float
    spread_runs: int | None = None

    @cached_property
    def points(self) -> NDArray:
        """The features of the training runs."""
        return self.factors(list(self.runs))[1:]

    @cached_property
    def _factor(self) -> NDArray:
        gram = np.vstack([self.kernel(x, self.points) for x in self._chunks(list(self.runs))])
        # Transposed, it is in the order that LAPACK takes without a copy: three times as fast.
        matrix = covariance(gram, self.size, self.noise).T
        return linalg.cholesky(matrix, overwrite_a=True, check_finite=False).T

    @cached_property
    def _for_spreads(self) -> Process:
        return self.thinned(self.spread_runs or len(self.targets))

    @cached_property
    def weights(self) -> NDArray:
        """The posterior mean is ``level`` plus these times the kernel at the training points."""
        centred = self.targets - self.targets.mean(axis=0)
        return linalg.cho_solve((self._factor.T, False), centred, check_finite=False) / self.size

    @property
    def level(self) -> NDArray:
        """The constant of the posterior mean."""
        return self.targets.mean(axis=0) + self.weights.sum(axis=0) * self.size

    @cached_property
    def scale(self) -> NDArray:
        """The prior variance that the runs make likeliest."""
        centred = self.targets - self.targets.mean(axis=0)
        return np.sum(centred * self.weights, axis=0) * self.size / (len(centred) - 1)

    def mean(self, columns: Sequence[NDArray]) -> NDArray:
        """The prediction of y."""
        parts = [self.kernel(chunk, self.points) @ self.weights for chunk in self._chunks(columns)]
        return self.warp.inverse(self.level + np.concatenate(parts), self.noise * self.scale)

    def moments(self, columns: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
        """The prediction, and the posterior variance of y in a new run, noise included."""
        if self.spread_runs and self.spread_runs < len(self.targets):
            return self.mean(columns), self._for_spreads.moments(columns)[1]
        centres, shares = [], []
        for chunk in self._chunks(columns):
            cross = self.kernel(chunk, self.points)
            whitened = self._whitened(cross)
            known = np.einsum("ij,ij->j", whitened, whitened)
            centres.append(cross @ self.weights)
            shares.append(self.kernel.diagonal(chunk) / self.size + 1 - known)
        t = self.level + np.concatenate(centres)
        left = np.maximum(np.concatenate(shares), JITTER * len(self.targets)) + self.noise
        variance = np.multiply.outer(left, self.scale) * self.warp.slope(t) ** 2
        return self.warp.inverse(t, self.noise * self.scale), variance

    def posterior(self, columns: Sequence[NDArray]) -> NDArray:
        """The posterior covariance of t over ``scale``, without noise."""
        points = self.factors(columns)[1:]
        whitened = self._whitened(self.kernel(points, self.points))
        return self.kernel(points, points) / self.size + 1 - whitened.T @ whitened

    def prior(self, columns: Sequence[NDArray]) -> NDArray:
        """The prior covariance of t over ``scale``, with noise."""
        points = self.factors(columns)[1:]
        return covariance(self.kernel(points, points), self.size, self.noise)

    def thinned(self, count: int) -> Process:
        """Conditioned on at most ``count`` of its runs."""
        kept = some_rows(len(self.targets), count)
        return replace(self, runs=self.runs[:, kept], targets=self.targets[kept])

    def crossed(
        self, columns: Sequence[NDArray], t: NDArray, folds: NDArray
    ) -> tuple[NDArray, NDArray]:
        """Each run's ``t`` and its noise, from the other ``folds`` with the same settings."""
        prior = self.prior(columns)
        predicted, scatter = np.empty_like(t), np.empty_like(t)
        for held in (folds == fold for fold in np.unique(folds)):
            known = prior[~held]
            level = t[~held].mean(axis=0)
            centred = t[~held] - level
            factor = np.linalg.cholesky(known[:, ~held]).T
            weights = linalg.cho_solve((factor, False), centred, check_finite=False)
            predicted[held] = level + known[:, held].T @ weights
            scatter[held] = self.noise * np.sum(centred * weights, axis=0) / len(centred)
        return predicted, scatter

    def _whitened(self, cross: NDArray) -> NDArray:
        prior = cross.T / self.size + 1
        return linalg.solve_triangular(self._factor, prior, lower=True, check_finite=False)

    def _chunks(self, columns: Sequence[NDArray]) -> Iterator[NDArray]:
        step = max(FEWEST_IN_CHUNK, CHUNK_VALUES // len(self.targets))
        for start in range(0, len(columns[0]), BLOCK):
            points = self.factors([column[start : start + BLOCK] for column in columns])[1:]
            for first in range(0, points.shape[1], step):
                yield np.ascontiguousarray(points[:, first : first + step])


def some_rows(n_runs: int, count: int) -> NDArray:
    """At most ``count`` rows, at random but always the same."""
    return np.sort(np.random.default_rng(0).permutation(n_runs)[:count])


def fit_process(
    family: Family,
    factors: Factors,
    columns: Sequence[NDArray],
    y: NDArray,
    warped: bool,
    starts: Sequence[Mode | None] = (None,),
) -> tuple[Process, Mode]:
    """The most probable kernel, noise and, if ``warped``, output scale.

    ``y`` has the shape (runs,), or (runs, outputs) for outputs that share all three. The search
    is made from each of ``starts``, where None is the prior's centre.
    """
    few = some_rows(len(y), TUNING_RUNS)
    runs = np.array(columns)
    sample = factors(list(runs[:, few]))[1:]
    u = Warp.spanning(y)(y[few]).reshape(len(few), -1)
    modes = (most_probable(family, sample, u, warped, start) for start in starts)
    mode = min(modes, key=lambda found: found.cost)
    kernel = family.kernel(mode.parameters)
    warp = Warp.spanning(y, mode.bend)
    size = float(kernel.diagonal(sample).mean()) or 1.0  # zero if no input varies
    return Process(factors, kernel, warp, runs, warp(y), size, mode.noise), mode
