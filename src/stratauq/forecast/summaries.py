"""Thousands of observations, reduced to the principal components in which the prior varies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stratauq.forecast.observed import Observed
from stratauq.forecast.regression import principal_components

MOST_SUMMARIES = 100


@dataclass(frozen=True)
class Summaries:
    """summaries = (values - ``centre``) @ ``scaling`` @ ``axes``.

    Attributes
    ----------
    scaling
        Whitens the noise, then gives each observation's noise and model error a total variance
        of 1. So those that the model predicts badly count for less.
    noise_shares
        The noise's part of that variance.
    loadings
        Take summaries back to values, less the ``centre``.
    """

    centre: NDArray
    scaling: sparse.csr_array
    noise_shares: NDArray
    axes: NDArray
    loadings: NDArray

    @classmethod
    def of(cls, observed: Observed, rows: NDArray, errors: NDArray) -> Summaries:
        """From ``rows`` of simulated data that span the prior, and the model's held-out errors."""
        whitening = observed.whitening
        noise_shares = 1 / (1 + np.mean((errors @ whitening) ** 2, axis=0))
        scaling = whitening @ sparse.diags_array(np.sqrt(noise_shares))
        centre = rows.mean(axis=0)
        scaled = (rows - centre) @ scaling
        components, sizes = principal_components(scaled, MOST_SUMMARIES)
        if len(sizes):
            duals = components / sizes
            axes, loadings = scaled.T @ duals, duals.T @ (rows - centre)
        else:  # no run differs from another, so any one axis will do
            axes, loadings = np.eye(len(centre), 1), np.zeros((1, len(centre)))
        return cls(centre, scaling, noise_shares, axes, loadings)

    @cached_property
    def projection(self) -> NDArray:
        """Shape (observations, summaries)."""
        return self.scaling @ self.axes

    @cached_property
    def noise(self) -> NDArray:
        """The covariance of the summaries' measurement errors."""
        return self.axes.T * self.noise_shares @ self.axes

    @cached_property
    def independent_errors(self) -> NDArray:
        """That of the model's errors, if they were independent between observations."""
        return self.axes.T * (1 - self.noise_shares) @ self.axes

    def __call__(self, values: NDArray) -> NDArray:
        """Of one row of values, or several."""
        return (values - self.centre) @ self.projection

    def restored(self, summaries: NDArray) -> NDArray:
        """The values that have these summaries, among those that the prior spans."""
        return self.centre + summaries @ self.loadings

    def remainder(self, values: NDArray, ridge: float) -> NDArray:
        """The squared size, in errors, of what the summaries leave of each row."""
        left = (values - self.centre) @ self.scaling - self(values) @ self.axes.T
        variances = self.noise_shares + ridge * (1 - self.noise_shares)
        return left**2 @ (1 / variances)
