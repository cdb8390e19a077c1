"""A chart on matplotlib's axes, and the ticks of those axes."""

from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from stratauq.charts import Axis, Band, Chart, Dots, Lines

POINTS = 0.75  # in a pixel
# A logarithmic axis whose ends are within this ratio has ticks at these multiples of each decade.
LOG_TICKS = {6: (1, 1.5, 2, 3, 4, 6, 8), 200: (1, 2, 5)}


def draw(ax: Axes, chart: Chart) -> None:
    """In the data's own units, so that more can be drawn on top. The legend is the caller's."""
    legend = chart.legend
    drawn: list[Any]
    for order, mark in enumerate(chart.marks):
        x, y = np.broadcast_arrays(*np.atleast_2d(mark.x, mark.y))
        paint: dict[str, Any] = {
            "color": mark.color,
            "alpha": mark.opacity,
            "zorder": 2 + order / 1000,  # in order, and all near the 2 of plain lines
        }
        width = POINTS * mark.width
        if isinstance(mark, Band):
            drawn = [ax.fill_between(x[0], y[0], y[1], linewidth=0, **paint)]
        elif isinstance(mark, Dots):
            drawn = [ax.scatter(x, y, width**2, linewidth=0, **paint)]
        elif isinstance(mark, Lines):
            style = "--" if mark.dashed else "-"
            drawn = ax.plot(x.T, y.T, style, linewidth=width, solid_capstyle="butt", **paint)
        if any(mark is key for key in legend):
            drawn[0].set_label(mark.label)
    _set_up(ax, "x", chart.x)
    _set_up(ax, "y", chart.y)


def log_scale(ax: Axes, side: str) -> None:
    """Make an axis logarithmic, with plain numbers, and more of them if it spans few decades."""
    ax.set(**{f"{side}scale": "log"})
    ruler = getattr(ax, f"{side}axis")
    low, high = ruler.get_view_interval()
    ruler.set_major_locator(ticker.LogLocator())
    for ratio, multiples in LOG_TICKS.items():
        if high / low < ratio:
            ruler.set_major_locator(ticker.LogLocator(subs=multiples))
            ruler.set_minor_locator(ticker.NullLocator())
            break
    ruler.set_major_formatter("{x:g}")


def _set_up(ax: Axes, side: str, axis: Axis) -> None:
    ruler = getattr(ax, f"{side}axis")
    ruler.set_label_text(axis.label)
    if axis.log:
        ax.set(**{f"{side}scale": "log"})
    if axis.ticks is not None:
        ruler.set_ticks(list(axis.ticks), list(axis.ticks.values()))
    elif axis.dated:
        ruler.axis_date()
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ruler.set_major_locator(locator)
        ruler.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif axis.scale.power:
        ruler.set_major_formatter(ticker.FuncFormatter(lambda at, _: axis.scale.exact(at, 6)))
    if axis.limits:
        ax.set(**{f"{side}lim": axis.limits})
