"""All that inference needs to know of a fit, whatever the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.forecast.limits import piles, runs_limits
from stratauq.forecast.suspects import are_suspect
from stratauq.inputs import Space

type Predictor = Callable[[pd.DataFrame], NDArray]


@dataclass(frozen=True)
class Fitted:
    """A model with its held-out predictions. Arrays have the shape (runs or points, times).

    Attributes
    ----------
    inputs, actual
        The runs. ``actual`` is NaN at the times that a run did not reach.
    held_out, held_spread
        Each run as predicted by a model that never saw it, and the size of error that it expected.
    predict, spread
        The same for any table of points, by the model of all runs. Predictions may pass the
        ``limits``, and only the ratios of spreads matter.
    needs
        The columns that those read.
    folds
        The models that each lack some of the runs.
    groups, fair
        A number that runs held out together share, and whether each run is a fair draw.
    limits
        Shape (2, times): what the output does not pass.
    space, estimated
        The inputs' joint law, and whether it was only taken from the runs.
    times
        The labels of a series, or None for a single output.
    """

    inputs: pd.DataFrame
    actual: NDArray
    held_out: NDArray
    held_spread: NDArray
    predict: Predictor
    spread: Predictor
    needs: list[str]
    folds: tuple[Predictor, ...]
    groups: NDArray
    fair: NDArray
    limits: NDArray
    space: Space
    estimated: bool
    times: list[Any] | None

    @classmethod
    def plain(cls, actual: pd.DataFrame, groups: NDArray, fair: NDArray) -> Fitted:
        """Of runs (runs, times) that have no inputs: each is predicted by the mean."""
        values = actual.to_numpy(float)

        def constant(level: NDArray) -> Predictor:
            return lambda table: np.tile(level, (len(table), 1))

        mean, one = constant(np.nanmean(values, axis=0)), constant(np.ones(values.shape[1]))
        return cls(
            inputs=actual[[]],
            actual=values,
            held_out=mean(actual),
            held_spread=one(actual),
            predict=mean,
            spread=one,
            needs=[],
            folds=(mean,),
            groups=groups,
            fair=fair,
            limits=piles(values, groups[:, None]),
            space=Space.of({}),
            estimated=True,
            times=list(actual.columns) if values.shape[1] > 1 else None,
        )

    @property
    def q2(self) -> NDArray:
        """The share of the variance predicted in held-out runs; NaN for a constant."""
        return explained(self.actual, np.clip(self.held_out, *self.limits))

    @property
    def unexplained(self) -> NDArray:
        """The share of the variance that no input accounts for."""
        return np.clip(1 - self.q2, 0, 1)

    def suspects(self) -> pd.Index:
        """The runs that lie far from all that the others predict."""
        spread = tempered(self.held_spread)
        return self.inputs.index[are_suspect(self.actual, self.held_out, spread, self.limits)]

    def derived(self, function: Callable[[NDArray], NDArray]) -> Fitted:
        """The fit of one number a run, such as a series' peak. ``function`` maps each row to it."""

        def of(series: NDArray) -> NDArray:
            return function(np.clip(series, *self.limits))[:, None]

        def through(model: Predictor) -> Predictor:
            return lambda table: of(model(table))

        actual, predicted = of(self.actual), of(self.held_out)
        return replace(
            self,
            actual=actual,
            held_out=predicted,
            held_spread=np.ones_like(actual),
            predict=through(self.predict),
            spread=lambda table: np.ones((len(table), 1)),
            folds=tuple(map(through, self.folds)),
            limits=runs_limits(actual, predicted, self.groups[:, None]),
            times=None,
        )

    def last(self) -> Fitted:
        """The fit of a series at its last time, as a single output."""

        def through(model: Predictor) -> Predictor:
            return lambda table: model(table)[:, -1:]

        arrays = {x: getattr(self, x)[:, -1:] for x in ("actual", "held_out", "held_spread")}
        return replace(
            self,
            **arrays,
            predict=through(self.predict),
            spread=through(self.spread),
            folds=tuple(map(through, self.folds)),
            limits=self.limits[:, -1:],
            times=None,
        )

    def at(self, setting: Mapping[str, Any]) -> Fitted:
        """The fit in the other inputs, as if every run had been made at this ``setting``."""

        def through(model: Predictor) -> Predictor:
            return lambda table: model(table.assign(**setting))

        before = self.predict(self.inputs).clip(*self.limits)
        after = through(self.predict)(self.inputs).clip(*self.limits)
        free = [name not in setting for name in self.space.laws]
        laws = {name: law for name, law in self.space.laws.items() if name not in setting}
        return replace(
            self,
            inputs=self.inputs.drop(columns=list(setting)),
            actual=self.actual + after - before,
            held_out=self.held_out.clip(*self.limits) + after - before,
            predict=through(self.predict),
            spread=through(self.spread),
            needs=[name for name in self.needs if name not in setting],
            folds=tuple(map(through, self.folds)),
            space=Space(laws, self.space.correlation[np.ix_(free, free)]),
        )

    def by_time(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """One table from one for each time."""
        if self.times is None:
            return tables[0]
        return pd.concat(tables, keys=self.times, names=["output"])


def explained(actual: NDArray, predicted: NDArray) -> NDArray:
    """The share of the variance that ``predicted`` explains at each time; NaN for a constant."""
    varies = np.nanmax(actual, axis=0) > np.nanmin(actual, axis=0)
    variance = np.where(varies, np.nanvar(actual, axis=0), np.nan)
    return 1 - np.nanmean((actual - predicted) ** 2, axis=0) / variance


def tempered(spread: NDArray) -> NDArray:
    """Spreads under which errors of very different sizes count alike, but a few never decide."""
    return np.hypot(spread, np.median(spread, axis=0))
