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

FALSE_ALARM = 0.02  # that runs which fail at random show a pattern, in any input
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
        if self.levels:
            return column.isin(self.levels)
        beyond = column > self.cut
        return beyond if self.above else ~beyond

    def __str__(self) -> str:
        if self.levels:
            return f"{self.name} is {' or '.join(map(str, self.levels))}"
        return f"{self.name} is {'above' if self.above else 'below'} {self.cut:.3g}"


def failure_pattern(inputs: pd.DataFrame, failed: pd.Series) -> Pattern | None:
    """The one split of one input that best separates the failed runs, if it is beyond chance."""
    if not failed.any() or inputs.empty:
        return None
    splits = [x for name, column in inputs.items() for x in _splits(name, column, failed)]
    chance, best = min(splits, key=lambda split: split[0], default=(1.0, None))
    if best is None or chance >= FALSE_ALARM / inputs.shape[1]:
        return None
    return replace(best, rate=float(failed[best.covers(inputs)].mean()))


def _splits(name: str, column: pd.Series, failed: pd.Series) -> list[tuple[float, Pattern]]:
    """The best set of levels, or the best cut from each end, with the chance of one as good."""
    counts = failed.astype(int).groupby(column, observed=True).agg(["sum", "size", "mean"])
    if len(counts) < 2:
        return []
    if is_text(column):
        counts = counts.sort_values("mean").iloc[::-1]
        chance, size = _best_cut(counts, failed)
        return [(chance, Pattern(name, counts.index[:size].tolist()))]
    splits = []
    for above, ordered in ((True, counts.iloc[::-1]), (False, counts)):
        chance, size = _best_cut(ordered, failed)
        cut = (ordered.index[size - 1] + ordered.index[size]) / 2
        splits.append((chance, Pattern(name, [], cut, above)))
    return splits


def _best_cut(counts: pd.DataFrame, failed: pd.Series) -> tuple[float, int]:
    """By Fisher's exact test: its chance, and how many leading rows of ``counts`` it takes."""
    inside = counts.cumsum().iloc[:-1]
    chances = stats.hypergeom.sf(inside["sum"] - 1, len(failed), failed.sum(), inside["size"])
    # Neighbouring cuts are nearly the same test, so they count as a few.
    n_tests = 2 * np.log2(len(counts))
    return chances.min() * n_tests, chances.argmin() + 1


@dataclass(frozen=True)
class WorstCase:
    """``quantiles`` is (times, P10 P50 P90), and NaN where one falls among the failed runs."""

    quantiles: NDArray
    exceedance: float | None

    @classmethod
    def of(
        cls, forecasts: Sequence[Forecast], passing: Exceedance | None, below: float, above: float
    ) -> WorstCase:
        """If failed runs lay ``below`` all the others, and ``above``, in these shares of all."""
        finished = 1 - below - above
        within = (np.array(PERCENTILES) - below) / finished
        quantiles = np.array([np.quantile(x.draws, within.clip(0, 1)) for x in forecasts])
        quantiles[:, (within <= 0) | (within >= 1)] = np.nan
        return cls(quantiles, None if passing is None else finished * passing.probability + above)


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
    ) -> Failures | None:
        """None if every run is whole."""
        if not runs:
            return None
        cases = {}
        if share:
            cases["lowest"] = WorstCase.of(forecasts, exceedance, below=share, above=0.0)
            cases["highest"] = WorstCase.of(forecasts, exceedance, below=0.0, above=share)
        return cls(runs, share, pattern, cases)
