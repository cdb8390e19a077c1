"""Figures of predictions and of the distributions that they give."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from stratauq.plots.style import BLACK, BLUE, GREY, method_color, time_axis


def cross_plot(
    ax: Axes, actual: ArrayLike, predicted: ArrayLike, label: str, color: str = BLUE
) -> None:
    """Predictions against the true values, on equal axes, with the line of perfect agreement."""
    size = 7 if np.size(actual) > 150 else 16
    ax.scatter(actual, predicted, s=size, color=color, alpha=0.5, linewidth=0)
    low, high = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot([low, high], [low, high], color=BLACK, linewidth=0.8)
    ax.set(xlim=(low, high), ylim=(low, high), xlabel=f"true {label}", ylabel="predicted")
    ax.set_box_aspect(1)


def distributions(
    ax: Axes,
    samples: Mapping[str, ArrayLike],
    label: str,
    weights: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Each method's cumulative distribution, with guides at 10%, 50% and 90%."""
    for method, values in samples.items():
        ax.ecdf(
            np.asarray(values),
            weights=(weights or {}).get(method),
            color=method_color(method),
            linestyle="--" if "," in method else "-",
            label=method,
        )
    ax.set(xlabel=label, ylabel="cumulative probability", yticks=[0, 0.1, 0.5, 0.9, 1])
    ax.grid(axis="y", linewidth=0.5)


def quantile_bars(ax: Axes, quantiles: pd.DataFrame) -> None:
    """The error bars of ``Forecast.quantiles``, on a plot of distributions."""
    ax.hlines(quantiles.index, quantiles["low"], quantiles["high"], BLACK, linewidth=2.5, zorder=3)


def forecast_bands(ax: Axes, bands: pd.DataFrame, runs: pd.DataFrame, label: str) -> None:
    """P10 to P90 and P50 of ``AutoSurrogate.bands``, over the runs (one row each)."""
    low, middle, high = bands["value"].unstack(sort=False).to_numpy().T
    times = time_axis(runs.columns)
    ax.plot(times, runs.head(100).to_numpy().T, color=GREY, linewidth=0.4, alpha=0.5)
    ax.fill_between(times, low, high, color=BLUE, alpha=0.3, zorder=2, label="P10 to P90")
    ax.plot(times, middle, color=BLUE, label="P50")
    ax.set(xlabel="time", ylabel=label)


def repeated_bars(ax: Axes, bars: pd.DataFrame, truth: float, method: str) -> None:
    """One error bar (``low``, ``high``) for each repeat, heavier where it misses ``truth``."""
    hit = ((bars["low"] <= truth) & (truth <= bars["high"])).to_numpy()
    colors = np.where(hit, method_color(method), BLACK).tolist()
    ax.vlines(
        np.arange(len(bars)), bars["low"], bars["high"], colors, linewidth=np.where(hit, 1, 2)
    )
    ax.axhline(truth, color=BLACK, linewidth=0.8)
    ax.set(title=method, xlabel="repeat")
