"""The distribution of an output over the uncertain inputs, with error bars."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

from stratauq.errors import InputError

LEVEL = 0.9
PERCENTILES = (0.1, 0.5, 0.9)
ENDS = np.array([1 - LEVEL, 1 + LEVEL]) / 2
NORMAL_REACH = special.ndtri(ENDS[1])  # half of a 90% bar, in standard deviations


@dataclass(frozen=True)
class Forecast:
    """An output's distribution. Every ``low`` and ``high`` is an end of a 90% error bar.

    Attributes
    ----------
    draws
        Values of the output, scatter included.
    replicates
        Other distributions that the runs allow, one a row, each as its quantiles at the
        ``midpoints`` of the row; or None for a plain sample.
    runs
        The simulated values that are a fair sample.
    """

    draws: NDArray
    replicates: NDArray | None
    runs: NDArray

    @property
    def mean(self) -> float:
        """The expectation."""
        return float(self.draws.mean())

    @property
    def variance(self) -> float:
        """The variance."""
        return float(self.draws.var())

    def quantiles(self, probabilities: ArrayLike = PERCENTILES) -> pd.DataFrame:
        """The ``value``, ``low`` and ``high`` of each quantile. 0.1 is the low one."""
        p = np.atleast_1d(np.asarray(probabilities, dtype=float))
        if not np.all((p > 0) & (p < 1)):
            raise InputError(f"Give probabilities between 0 and 1, such as 0.1 for P10; got {p}.")
        value = np.quantile(self.draws, p)
        if self.replicates is None:  # order statistics, whatever the distribution
            n = len(self.runs)
            ranks = stats.binom.ppf(ENDS[:, None], n, p).astype(int) + np.array([[-1], [0]])
            low, high = np.sort(self.runs)[ranks.clip(0, n - 1)]
        else:
            others = np.quantile(self.replicates, p, axis=1, method="hazen")
            low, high = np.quantile(others, ENDS, axis=1)
        table = {"value": value, "low": np.minimum(low, value), "high": np.maximum(high, value)}
        return pd.DataFrame(table, index=pd.Index(p, name="quantile"))

    def exceedance(self, threshold: float) -> dict[str, float]:
        """The ``probability`` of passing ``threshold``, and the ``count`` of ``runs`` that do."""
        if not np.isfinite(threshold):
            raise InputError(f"The threshold must be a finite number, got {threshold!r}.")
        count, n = int(np.sum(self.runs > threshold)), len(self.runs)
        probability = float(np.mean(self.draws > threshold))
        low, high = stats.binomtest(count, n).proportion_ci(LEVEL)
        if self.replicates is not None:
            levels = midpoints(self.replicates.shape[1])
            below = [np.interp(threshold, row, levels, 0, 1) for row in self.replicates]
            ends = np.quantile(1 - np.array(below), ENDS)
            # Beyond every run the surrogate is untested, and only the count gives a bound.
            low = min(low, ends[0]) if count == n else ends[0]
            high = max(high, ends[1]) if count == 0 else ends[1]
        ends = {"low": float(min(low, probability)), "high": float(max(high, probability))}
        return {"probability": probability, **ends, "count": count, "runs": n}

    def _repr_html_(self) -> str:
        return self.quantiles().to_html(float_format="{:.4g}".format)


def midpoints(count: int) -> NDArray:
    """The middles of ``count`` equal shares of probability."""
    return (np.arange(count) + 0.5) / count


def plain_forecast(values: ArrayLike) -> Forecast:
    """What the runs say on their own, with exact error bars for a random sample."""
    runs = np.asarray(values, dtype=float).ravel()
    if not runs.size or not np.isfinite(runs).all():
        raise InputError("Give one or more finite values: leave the failed runs out.")
    return Forecast(runs, None, runs)
