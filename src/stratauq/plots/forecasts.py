"""Figures of predictions and of the distributions that they give."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from stratauq.plots.solvers import method_color
from stratauq.plots.style import BLACK, BLUE


def cross_plot(
    ax: Axes, actual: ArrayLike, predicted: ArrayLike, label: str, color: str = BLUE
) -> None:
    """Predictions against the true values, on equal axes, with the line of perfect agreement."""
    ax.scatter(actual, predicted, s=7, color=color, alpha=0.45, linewidth=0)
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
