"""Figures of predictions and of the distributions that they give."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from stratauq import charts
from stratauq.charts import BLACK, BLUE, Axis, Scale
from stratauq.plots.drawing import draw
from stratauq.plots.style import is_variant, method_color

if TYPE_CHECKING:
    from stratauq.forecast import Findings, History, Sweep


def cross_plot(
    ax: Axes, actual: ArrayLike, predicted: ArrayLike, label: str, color: str = BLUE
) -> None:
    """Predictions against the true values, on equal axes, with the line of perfect agreement."""
    draw(ax, charts.cross_plot(actual, predicted, f"true {label}", Scale.of(actual), color))
    ax.set_box_aspect(1)


def distributions(
    ax: Axes,
    samples: Mapping[str, ArrayLike],
    label: str,
    weights: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Each method's cumulative distribution, with guides at 10%, 50% and 90%."""
    colors = [method_color(method) for method in samples]
    variants = [method for method in samples if is_variant(method)]
    draw(ax, charts.cumulative(samples, colors, Axis(label), weights, dashed=variants))
    ax.grid(axis="y", linewidth=0.5)


def quantile_bars(ax: Axes, quantiles: pd.DataFrame) -> None:
    """The error bars of ``Forecast.quantiles``, on a plot of distributions."""
    ax.hlines(quantiles.index, quantiles["low"], quantiles["high"], BLACK, linewidth=2.5, zorder=3)


def forecast_bands(ax: Axes, bands: pd.DataFrame, runs: pd.DataFrame, label: str) -> None:
    """P10 to P90 and P50 of ``AutoSurrogate.bands``, over the runs (one row each)."""
    quantiles = bands["value"].unstack(sort=False).to_numpy()
    y = charts.value_axis(label, Scale.of(quantiles))
    draw(ax, charts.fan(list(runs.columns), quantiles, runs.to_numpy(float), y))


def fans(ax: Axes, found: Findings, history: History | None = None, reserves: bool = False) -> None:
    """The report's first figure of one output: a fan, or for a single number its distribution.

    With the analysis's ``outlook.history``, a fan also shows the observations of its series.
    """
    draw(ax, charts.forecast(found, history, reserves))


def history_match(ax: Axes, history: History, series: str) -> None:
    """The observations of one series, over what was expected before them and after."""
    draw(ax, charts.match(history.observations[history.observations["series"] == series]))


def input_update(ax: Axes, history: History, name: str) -> None:
    """The law of the input ``name``, before the history and after."""
    draw(ax, charts.input_update(history.prior_draws[name], history.posterior_draws[name]))


def decision_sweep(ax: Axes, found: Findings, sweep: Sweep | None = None) -> None:
    """An output across the range of a decision: by default, the first."""
    draw(ax, charts.sweep(sweep or found.sweeps[0], found.name, charts.output_scale(found)))


def option_differences(ax: Axes, found: Findings) -> None:
    """The mean of each option less the first's, with its error bar."""
    draw(ax, charts.differences(found, charts.output_scale(found)))


def repeated_bars(ax: Axes, bars: pd.DataFrame, truth: float, method: str) -> None:
    """One error bar (``low``, ``high``) for each repeat, heavier where it misses ``truth``."""
    hit = ((bars["low"] <= truth) & (truth <= bars["high"])).to_numpy()
    colors = np.where(hit, method_color(method), BLACK).tolist()
    ax.vlines(
        np.arange(len(bars)), bars["low"], bars["high"], colors, linewidth=np.where(hit, 1, 2)
    )
    ax.axhline(truth, color=BLACK, linewidth=0.8)
    ax.set(title=method, xlabel="repeat")
