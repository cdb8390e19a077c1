"""Figures of what matters to an output."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stratauq.plots.style import BLACK, BLUE, SKY


def sobol_bars(
    ax: Axes, indices: pd.DataFrame, exact: pd.DataFrame | None = None, title: str = ""
) -> None:
    """First-order and total indices as bars, with a mark at each ``exact`` value if given."""
    rows = np.arange(len(indices))
    for column, label, shift, color in (
        ("first", "alone", -0.2, BLUE),
        ("total", "in all", 0.2, SKY),
    ):
        ax.barh(rows + shift, indices[column], 0.38, color=color, label=f"{label} ({column})")
        if exact is not None:
            label = "exact" if column == "total" else "_"
            ax.scatter(
                exact[column], rows + shift, 90, BLACK, marker="|", label=label, clip_on=False
            )
    ax.set_yticks(rows, indices.index)
    ax.set(xlabel="share of the variance", title=title, ylim=(len(indices) - 0.5, -0.5))
