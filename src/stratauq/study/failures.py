"""What failed runs mean for a forecast."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from stratauq.forecast import Forecast
from stratauq.forecast.distribution import PERCENTILES
from stratauq.inputs.tables import is_text

FALSE_ALARM = 0.02


@dataclass(frozen=True)
class Pattern:
    """Runs fail where input ``name`` is at one of ``levels``, or else beyond ``cut``."""

    name: str
    levels: list[Any]
    cut: float = np.nan
    above: bool = True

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
    best, lowest = None, FALSE_ALARM / inputs.shape[1]
    for name, column in inputs.items():
        counts = failed.groupby(column, observed=True).agg(["sum", "size", "mean"])
        if is_text(column):
            counts = counts.sort_values("mean")
        for rising in (True,) if is_text(column) else (True, False):
            beyond = counts[:: -1 if rising else 1].cumsum()[:-1]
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
    return best


def worst_cases(forecast: Forecast, share: float, threshold: float | None) -> dict[str, Any]:
    """The figures if the failed ``share`` of the runs were the lowest of all, or the highest.

    A quantile that would fall among the failed runs is unknown.
    """
    cases: dict[str, Any] = {}
    for side, below in (("lowest", share), ("highest", 0.0)):
        within = {str(p): (p - below) / (1 - share) for p in PERCENTILES}
        quantiles = {
            p: np.quantile(forecast.draws, x) if 0 < x < 1 else None for p, x in within.items()
        }
        cases[side] = {"quantiles": quantiles}
        if threshold is not None:
            cases[side]["exceedance"] = (
                (1 - share) * np.mean(forecast.draws > threshold) + share - below
            )
    return cases
