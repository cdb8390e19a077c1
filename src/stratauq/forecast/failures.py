"""What failed runs mean for a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq.forecast.distribution import PERCENTILES, Forecast
from stratauq.forecast.figures import Exceedance
from stratauq.inputs import is_text

FALSE_ALARM = 0.02
MOSTLY = 0.8  # where this share of the runs fail, the forecast leaves the region out


@dataclass(frozen=True)
class Pattern:
    """Runs fail where input ``name`` is at one of ``levels``, or else beyond ``cut``.

    ``rate`` is the share of the runs there that fail.
    """

    name: str
    levels: list[Any]
    cut: float = np.nan
    above: bool = True
    rate: float = 1.0

    def covers(self, table: pd.DataFrame) -> pd.Series:
        """Whether each row lies where runs fail."""
        column = table[self.name]
        return column.isin(self.levels) if self.levels else (column > self.cut) == self.above

    def __str__(self) -> str:
        if self.levels:
            return f"{self.name} is {' or '.join(map(str, self.levels))}"
        return f"{self.name} is {'above' if self.above else 'below'} {self.cut:.3g}"


def failure_pattern(inputs: pd.DataFrame, failed: pd.Series) -> Pattern | None:
    """The one split of one input that best separates the failed runs, if it is beyond chance."""
    if not failed.any() or inputs.empty:
        return None
    best, lowest = None, FALSE_ALARM / inputs.shape[1]
    for name, column in inputs.items():
        counts = failed.astype(int).groupby(column, observed=True).agg(["sum", "size", "mean"])
        if is_text(column):
            counts = counts.sort_values("mean")
        for rising in (True,) if is_text(column) else (True, False):
            beyond = counts.iloc[:: -1 if rising else 1].cumsum().iloc[:-1]
            if beyond.empty:
                continue
            chances = stats.hypergeom.sf(
                beyond["sum"] - 1, len(failed), failed.sum(), beyond["size"]
            )
            # Neighbouring cuts are nearly the same test, so they count as a few.
            if (chance := chances.min() * 2 * np.log2(len(counts))) < lowest:
                inside = beyond.index[: chances.argmin() + 1]
                lowest, best = chance, Pattern(name, inside.tolist())
                if not is_text(column):
                    rest = counts.index.difference(inside)
                    best = Pattern(name, [], (inside[-1] + rest[-1 if rising else 0]) / 2, rising)
    return best and replace(best, rate=float(failed[best.covers(inputs)].mean()))


@dataclass(frozen=True)
class WorstCase:
    """``quantiles`` is (times, P10 P50 P90), and NaN where one falls among the failed runs."""

    quantiles: NDArray
    exceedance: float | None


@dataclass(frozen=True)
class Failures:
    """The ``runs`` that failed or stopped early, each with its reason.

    ``share`` counts those with no value at all. ``worst_cases`` has the figures if they were the
    ``lowest`` of all runs, or the ``highest``.
    """

    runs: list[tuple[Any, str]]
    share: float
    pattern: Pattern | None
    worst_cases: dict[str, WorstCase]

    @classmethod
    def of(
        cls,
        runs: list[tuple[Any, str]],
        share: float,
        pattern: Pattern | None,
        forecasts: Sequence[Forecast],
        exceedance: Exceedance | None,
    ) -> "Failures | None":
        """None if every run is whole."""
        cases = {}
        for side, below in (("lowest", share), ("highest", 0.0)) if share else ():
            within = (np.array(PERCENTILES) - below) / (1 - share)
            quantiles = np.array([np.quantile(x.draws, within.clip(0, 1)) for x in forecasts])
            quantiles[:, (within <= 0) | (within >= 1)] = np.nan
            passing = (
                None if exceedance is None else (1 - share) * exceedance.probability + share - below
            )
            cases[side] = WorstCase(quantiles, passing)
        return cls(runs, share, pattern, cases) if runs else None
