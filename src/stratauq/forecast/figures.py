"""The numbers of a forecast at each of its times, and how far they can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.forecast.distribution import Forecast, plain_forecast
from stratauq.forecast.regression import TINY

# Half of the widest error bar, over the range from P10 to P90. A plain sample of a normal output
# needs about 120 runs to be good, and 20 to be fair.
GOOD, FAIR = 0.1, 0.25
NARROW = 0.05  # of a series' widest range: a date with less is judged against this


@dataclass(frozen=True)
class Exceedance:
    """The ``probability`` of passing ``threshold``, with its bar. ``count`` of the ``runs`` do."""

    threshold: float
    probability: float
    low: float
    high: float
    count: int
    runs: int

    @classmethod
    def of(cls, forecast: Forecast, threshold: float) -> Exceedance:
        """From the forecast of a single output, or of a series' peak."""
        found: dict[str, Any] = forecast.exceedance(threshold)
        return cls(threshold, **found)


@dataclass(frozen=True)
class Figures:
    """``quantiles`` and the ends of their 90% bars are (times, P10 P50 P90); the rest (times,)."""

    mean: NDArray
    variance: NDArray
    quantiles: NDArray
    low: NDArray
    high: NDArray
    exceedance: Exceedance | None = None

    @classmethod
    def of(cls, forecasts: Sequence[Forecast], exceedance: Exceedance | None = None) -> Figures:
        """From the forecast at each time."""
        tables = np.array([x.quantiles().to_numpy() for x in forecasts])
        quantiles, low, high = np.moveaxis(tables, -1, 0)
        mean = np.array([x.mean for x in forecasts])
        variance = np.array([x.variance for x in forecasts])
        return cls(mean, variance, quantiles, low, high, exceedance)

    @property
    def looseness(self) -> NDArray:
        """Half of the widest bar at each time, over the range from P10 to P90."""
        return (self.high - self.low).max(axis=1) / 2 / (self._ranges + TINY)

    @property
    def grades(self) -> list[str]:
        """At each time, ``good``, ``fair`` or ``weak``."""
        return [grade(x) for x in self.looseness]

    def gain_over(self, other: Figures) -> float:
        """How many times more runs ``other`` would need for bars as narrow as these."""
        scale = other._ranges[:, None] if other._ranges.any() else 1
        mine, theirs = (np.sum(((x.high - x.low) / scale) ** 2) for x in (self, other))
        return float(theirs / mine) if mine else 1.0

    @property
    def _ranges(self) -> NDArray:
        """From P10 to P90 at each time: what a bar is judged against."""
        ranges = np.ptp(self.quantiles, axis=1)
        return np.maximum(ranges, NARROW * ranges.max())


def plain_figures(actual: pd.DataFrame, threshold: float | None) -> Figures:
    """Of the runs (runs, times) on their own. The threshold is for the peaks of whole runs."""
    exceedance = None
    if threshold is not None:
        whole = actual.dropna() if actual.notna().all(axis=1).any() else actual
        exceedance = Exceedance.of(plain_forecast(whole.max(axis=1)), threshold)
    return Figures.of([plain_forecast(x.dropna()) for _, x in actual.items()], exceedance)


def grade(looseness: float) -> str:
    """A word for how well a forecast is known."""
    if looseness <= GOOD:
        return "good"
    return "fair" if looseness <= FAIR else "weak"
