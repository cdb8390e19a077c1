"""Figures of what matters to an output."""

import pandas as pd
from matplotlib.axes import Axes

from stratauq import charts
from stratauq.plots.drawing import draw


def sobol_bars(
    ax: Axes, indices: pd.DataFrame, exact: pd.DataFrame | None = None, title: str = ""
) -> None:
    """Indices as bars, with any error bars, and a mark at each ``exact`` value."""
    draw(ax, charts.share_bars(indices, exact=exact))
    ax.set_title(title)


def shares_over_time(ax: Axes, indices: pd.DataFrame) -> None:
    """The leading inputs' total indices, or Shapley effects, at each time of a series."""
    chart = charts.share_lines(charts.shares_by_time(indices))
    draw(ax, chart)
    # The leader is drawn last, and named first.
    names = [mark.label for mark in reversed(chart.marks)]
    lines = list(ax.lines)[::-1][: len(names)]
    ax.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5))


def main_effect(ax: Axes, effect: pd.Series | pd.DataFrame) -> None:
    """``AutoSurrogate.main_effect``, or ``forecast.main_effect`` with its band."""
    table = effect.to_frame("value") if isinstance(effect, pd.Series) else effect
    draw(ax, charts.effect(table, charts.Axis()))
