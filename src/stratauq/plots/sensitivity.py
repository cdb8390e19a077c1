"""Figures of what matters to an output."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from stratauq.plots.style import BLACK, BLUE, SKY, time_axis

KINDS = {"first": "alone (first-order)", "total": "in all (total)", "shapley": "Shapley effect"}
LINES_SHOWN = 6


def sobol_bars(
    ax: Axes, indices: pd.DataFrame, exact: pd.DataFrame | None = None, title: str = ""
) -> None:
    """Indices as bars, with any error bars, and a mark at each ``exact`` value."""
    rows, kinds = np.arange(len(indices)), [kind for kind in KINDS if kind in indices]
    for k, kind in enumerate(kinds):
        at = rows + 0.4 * k - 0.2 * (len(kinds) - 1)
        ax.barh(at, indices[kind], 0.76 / len(kinds), color=(BLUE, SKY)[k], label=KINDS[kind])
        if f"{kind}_low" in indices:
            ax.hlines(at, indices[f"{kind}_low"], indices[f"{kind}_high"], BLACK, linewidth=1)
        if exact is not None:
            label = "exact" if kind == "total" else "_"
            ax.scatter(exact[kind], at, 90, BLACK, marker="|", label=label, clip_on=False)
    ax.set_yticks(rows, indices.index)
    ax.set(xlabel="share of the variance", title=title, ylim=(len(indices) - 0.5, -0.5))


def shares_over_time(ax: Axes, indices: pd.DataFrame) -> None:
    """The leading inputs' total indices, or Shapley effects, at each time of a series."""
    kind = "total" if "total" in indices else "shapley"
    shares = indices[kind].unstack("input", sort=False)
    leading = shares[shares.max().nlargest(LINES_SHOWN).index]
    lines = ax.plot(time_axis(shares.index), leading.to_numpy())
    ax.set(xlabel="time", ylabel=f"share of the variance ({kind})", ylim=(0, 1.02))
    ax.legend(lines, leading.columns, loc="center left", bbox_to_anchor=(1, 0.5))


def main_effect(ax: Axes, effect: pd.Series) -> None:
    """``AutoSurrogate.main_effect``: a curve, or a dot for each level."""
    if effect.index.dtype.kind == "f":
        ax.plot(effect.index, effect.to_numpy(), color=BLUE)
        ax.locator_params(nbins=3)
    else:
        ax.plot(effect.index.astype(str), effect.to_numpy(), "o", color=BLUE)
        ax.margins(x=0.2)
    ax.set_xlabel(str(effect.index.name))
