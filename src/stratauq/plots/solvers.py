"""Figures that compare sparse solvers."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stratauq.charts import BLACK
from stratauq.plots.drawing import log_scale
from stratauq.plots.style import is_variant, method_color

ERROR_LABEL = "test error (MSE / variance)"
_DASHES = {"OMP": (4, 1.5), "LARS": (1, 1)}  # so that the curves differ in grey print too


def error_bands(ax: Axes, bands: pd.DataFrame, title: str = "") -> None:
    """Test error against N_D: a median line and a band for each method of ``Comparison.bands``.

    A solver's other form, such as "LARS, scikit-learn", gets a thin line and no band.
    """
    for method in bands.index.unique("method"):
        band = bands.loc[method]
        color = method_color(method)
        if is_variant(method):
            ax.plot(band["median"], ".-", color=color, linewidth=0.6, markersize=3, label=method)
            continue
        ax.fill_between(band.index, band["low"], band["high"], color=color, alpha=0.18, linewidth=0)
        ax.plot(band["median"], color=color, dashes=_DASHES.get(method, ()), label=method)
    ax.set(xlabel="terms, $N_D$", ylabel=ERROR_LABEL, title=title)
    log_scale(ax, "y")
    ax.label_outer()


def error_spread(ax: Axes, errors: pd.DataFrame, title: str = "") -> None:
    """A row for each column of ``errors``: a dot for each repeat and a bar at their median."""
    offsets = np.linspace(-0.2, 0.2, len(errors))
    for row, (method, values) in enumerate(errors.items()):
        ax.scatter(values, row + offsets, s=11, color=method_color(method), alpha=0.6, linewidth=0)
        ax.vlines(values.median(), row - 0.36, row + 0.36, color=BLACK, linewidth=1.6)
    ax.set_yticks(range(errors.shape[1]), errors.columns)
    ax.set(xlabel=ERROR_LABEL, title=title, ylim=(errors.shape[1] - 0.4, -0.6))
    log_scale(ax, "x")


def picked_terms(ax: Axes, terms: pd.DataFrame, method: str) -> None:
    """The size of each coefficient of ``SparsePCE.terms`` in order of entry, by interaction."""
    entry = np.arange(1, len(terms) + 1)
    color = method_color(method)
    styles = {
        "one input": (terms["interaction"] == 1, "o", color),
        "two inputs": (terms["interaction"] == 2, "s", "none"),
        "three or more": (terms["interaction"] > 2, "^", "none"),
    }
    for label, (rows, marker, fill) in styles.items():
        size = terms["coefficient"][rows].abs()
        ax.scatter(
            entry[rows], size, 18, marker=marker, facecolor=fill, edgecolor=color, label=label
        )
    ax.set(yscale="log", xlabel="order of entry", ylabel="|coefficient|", title=method)
    ax.label_outer()
