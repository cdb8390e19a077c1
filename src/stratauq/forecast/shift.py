"""The error of a forecast's mean at several settings: what is expected, and the doubt about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.distribution import LEVEL
from stratauq.forecast.fitted import Fitted

FOLD_POINTS = 128  # at each setting, over which the folds' models are compared


@dataclass(frozen=True)
class Shift:
    """error = ``mean`` + the sum of ``sources``, each times its own standard random number.

    ``mean`` is (settings, times) and ``sources`` is (settings, sources, times). So the sources are
    a square root of the covariance between settings. Bars follow Student's law with ``freedom``.
    """

    mean: NDArray
    sources: NDArray
    freedom: float

    def deviation(self, weights: NDArray) -> NDArray:
        """The standard error at each time of a weighted sum of the settings' means."""
        return np.linalg.norm(np.tensordot(weights, self.sources, 1), axis=0)

    def reach(self, weights: NDArray) -> NDArray:
        """Half of its 90% bar."""
        return self._quantile * self.deviation(weights)

    @property
    def reaches(self) -> NDArray:
        """Half of the 90% bar of each setting's own mean: (settings, times)."""
        return self._quantile * np.linalg.norm(self.sources, axis=1)

    def plus(self, sources: NDArray, mean: NDArray | float = 0.0) -> Shift:
        """With another, independent, error."""
        return Shift(self.mean + mean, np.hstack([self.sources, sources]), self.freedom)

    @property
    def _quantile(self) -> float:
        return special.stdtrit(self.freedom, (1 + LEVEL) / 2)


def fold_sources(fit: Fitted, tables: Sequence[pd.DataFrame]) -> NDArray:
    """As sources of a ``Shift``: how the folds' models differ on the mean over each of ``tables``.

    An effect that rests on a few runs shows here, even if those runs' errors are small.
    """
    points = pd.concat([table[:FOLD_POINTS] for table in tables])
    predicted = np.array([fold(points).clip(*fit.limits) for fold in fit.folds])
    n_folds, _, n_times = predicted.shape
    means = predicted.reshape(n_folds, len(tables), -1, n_times).mean(axis=2)
    return (means - means.mean(axis=0)).swapaxes(0, 1) / np.sqrt(n_folds)
