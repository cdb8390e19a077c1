"""Everything that a report says, as frozen results."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.forecast.choices import Case, Option, Precision, Sweep
from stratauq.forecast.distribution import Forecast
from stratauq.forecast.failures import Failures
from stratauq.forecast.figures import Figures
from stratauq.forecast.matches import Check, History
from stratauq.forecast.propagation import Ensemble
from stratauq.inputs import Law


@dataclass(frozen=True)
class ProxyWorth:
    """What a cheap model did for one output.

    Attributes
    ----------
    runs, failed
        The size of its population, and how many of those lack a value.
    explained
        The share of the held-out runs' variance that was predicted with its help.
    gain
        How many times more full runs the same error bars would take without it.
    used
        Whether the forecast rests on it. One that does not narrow the bars is left out.
    """

    runs: int
    failed: int
    explained: float
    gain: float
    used: bool


@dataclass(frozen=True)
class Findings:
    """One output. Arrays have an entry for each time, and a single output has one time.

    Attributes
    ----------
    model, ensemble
        The fitted surrogate, and its joint draws.
    actual, labels
        The values (runs, times) of the runs that were fitted, and those runs' names.
    figures, plain
        The forecast, and what the fair runs say on their own.
    sensitivity, effects
        Shares of the variance, if there are inputs; and main effects, with their bands.
    suspects
        The names of runs that lie far from all that the others predict.
    times_left_out
        Times that too few runs reach.
    precision
        Whether there are enough runs.
    prior, check
        With a history: the forecast without it, and how the posterior fared on the runs.
        ``figures`` and ``ensemble`` are then the posterior's.
    options, sweeps
        The forecast at each of several settings, and across the range of each decision.
    """

    name: str
    unit: str | None
    model: Any
    ensemble: Ensemble
    actual: pd.DataFrame
    labels: pd.Series
    figures: Figures
    plain: Figures
    sensitivity: pd.DataFrame | None
    effects: list[pd.DataFrame]
    failures: Failures | None
    suspects: list[Any]
    proxy: ProxyWorth | None
    times_left_out: list[Any]
    precision: Precision | None = None
    prior: Figures | None = None
    check: Check | None = None
    options: list[Option] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)

    @property
    def times(self) -> list[Any] | None:
        """The times of a series."""
        return self.ensemble.fit.times

    @property
    def forecast(self) -> Forecast | None:
        """The distribution of a single output."""
        return None if self.times else self.ensemble.forecast

    @property
    def bands(self) -> pd.DataFrame | None:
        """The quantiles of a series."""
        return self.ensemble.bands() if self.times else None

    @property
    def reached(self) -> NDArray:
        """The share of the fitted runs that reach each time: the forecast describes those."""
        return self.actual.notna().mean().to_numpy()

    def overall(self, q2: ArrayLike) -> float:
        """Q2 over all times, each counted by its variance."""
        weights = np.where(np.isnan(q2), 0, self.actual.var())
        total = weights.sum()
        return float(np.sum(np.nan_to_num(q2) * weights) / total) if total else np.nan


@dataclass(frozen=True)
class Outlook:
    """The findings for each of the ``outputs`` of one table of runs.

    Attributes
    ----------
    runs, roles, notes
        The number of full runs in the table, each column's role, and what reading it showed.
    laws, declared
        The inputs' laws, and whether the user gave them.
    explored
        For each input whose law the runs leave partly unexplored, the share within their range.
    next_runs
        The runs to make next.
    realizations
        With fields, the weights of the few that stand for all.
    settings, decisions
        The value of each input that is fixed in the ``figures``, and those that are choices.
    cases
        The low, the mid and the high run.
    history
        What the observations say, if there are any.
    """

    outputs: dict[str, Findings]
    runs: int
    roles: dict[str, str]
    notes: list[str]
    laws: dict[str, Law]
    declared: bool
    explored: dict[str, float]
    next_runs: pd.DataFrame
    realizations: pd.Series | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    decisions: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    history: History | None = None
