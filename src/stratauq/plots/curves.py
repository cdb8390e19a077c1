"""Results against a setting, over repeats: learning curves and sweeps."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from stratauq.plots.drawing import log_scale
from stratauq.plots.style import is_variant, method_color

WIDE = 4  # values that span more than this ratio get a logarithmic axis


def repeat_bands(
    ax: Axes, table: pd.DataFrame, x: str, y: str, by: str | None = None, band: bool = True
) -> None:
    """The median of column ``y`` against ``x``, and its middle 80%; a line for each ``by``."""
    groups = table.groupby(by, sort=False) if by else [("", table)]
    for label, rows in groups:
        points = rows.groupby(x)[y].quantile([0.1, 0.5, 0.9]).unstack()
        style: dict[str, Any] = {}
        if by == "method":
            style = {"color": method_color(label), "linestyle": "--" if is_variant(label) else "-"}
        (line,) = ax.plot(points[0.5], marker="o", markersize=3, label=label, **style)
        if band:
            color = line.get_color()
            ax.fill_between(points.index, points[0.1], points[0.9], color=color, alpha=0.15, lw=0)
    ax.set(xlabel=x, ylabel=y)
    if table[y].min() > 0 and table[y].max() > WIDE * table[y].min():
        log_scale(ax, "y")


def learning_curves(
    ax: Axes, table: pd.DataFrame, y: str, label: str, title: str = "", band: bool = True
) -> None:
    """Column ``y`` against the column ``runs``, for each ``method``."""
    repeat_bands(ax, table, "runs", y, "method", band)
    log_scale(ax, "x")
    ax.set(ylabel=label, title=title)
