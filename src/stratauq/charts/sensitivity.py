"""Charts of what matters to an output."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.charts.axes import Axis, input_axis, row_axis, share_axis, time_axis
from stratauq.charts.colors import BLACK, BLUE, GREY, INPUT_COLORS, SKY
from stratauq.charts.marks import ROW, SHORT, Band, Chart, Dots, Hover, Lines, Mark
from stratauq.charts.quantities import plain

KINDS = {"first": "alone (first-order)", "total": "in all (total)", "shapley": "Shapley effect"}
LINES_SHOWN = 6
LEAST_LINE = 0.03  # a share that stays below this only thickens the axis
LEAST_SHARE = 0.005  # less would read as 0%
LEAST_AXIS = 0.1  # an axis of shares goes at least this far
LETTERS_ACROSS = 27  # names of levels that need more cannot stand side by side
SHARE = "share of the variance"


def whole_share(indices: pd.DataFrame) -> str:
    """The column that counts all that an input does, with the others too."""
    return "total" if "total" in indices else "shapley"


def share_bars(
    indices: pd.DataFrame,
    colors: Mapping[str, str] | None = None,
    exact: pd.DataFrame | None = None,
) -> Chart:
    """A bar for each kind of index; or with the inputs' ``colors``, one for the whole share."""
    rows = np.arange(len(indices))
    if colors:
        whole = whole_share(indices)
        paints = [colors.get(name, GREY) for name in indices.index]
        marks = _bars(indices[whole], rows, 0.14, paints, "")
        marks += _error_bars(indices, whole, rows, "error bar")
        names = [f"{name}: {share:.0%}" for name, share in indices[whole].items()]
    else:
        marks = _bars_of_each_kind(indices, exact)
        names = list(indices.index)
    reaches = [np.nanmax(np.asarray(mark.x, dtype=float), initial=0) for mark in marks]
    x = share_axis(SHARE, max([LEAST_AXIS, *reaches]))
    texts = [f"{name}\n{_shares_text(row)}" for name, row in indices.iterrows()]
    return Chart(x, row_axis(names), marks, [Hover(texts, y=rows)], height=ROW * len(rows))


def _bars_of_each_kind(indices: pd.DataFrame, exact: pd.DataFrame | None) -> list[Mark]:
    kinds = [kind for kind in KINDS if kind in indices]
    marks: list[Mark] = []
    for k, kind in enumerate(kinds):
        at = np.arange(len(indices)) + 0.4 * k - 0.2 * (len(kinds) - 1)
        color = SKY if k else BLUE
        marks += _bars(indices[kind], at, 0.38 / len(kinds), [color] * len(at), KINDS[kind])
        marks += _error_bars(indices, kind, at, "")
        if exact is not None:
            marks.append(Dots(exact[kind], at, BLACK, "exact" if kind == "total" else "", width=7))
    return marks


def _bars(shares: pd.Series, at: NDArray, half: float, colors: list[str], label: str) -> list[Mark]:
    """Bars from zero, centred on the rows ``at`` and ``half`` thick to each side."""
    return [
        Band([0, share], [[y - half], [y + half]], color, label)
        for share, y, color in zip(shares.fillna(0), at, colors, strict=True)
    ]


def _error_bars(indices: pd.DataFrame, kind: str, at: NDArray, label: str) -> list[Mark]:
    if f"{kind}_low" not in indices:
        return []
    ends = indices[[f"{kind}_low", f"{kind}_high"]].to_numpy()
    return [Lines(ends, at[:, None], BLACK, label, width=1.2)]


def shares_by_time(indices: pd.DataFrame) -> pd.DataFrame:
    """Shape (times, inputs): each one's whole share."""
    return indices[whole_share(indices)].unstack("input", sort=False)


def share_lines(shares: pd.DataFrame, colors: Mapping[str, str] | None = None) -> Chart:
    """The leading columns of ``shares`` (times, inputs)."""
    ranked = shares.mean().nlargest(LINES_SHOWN).index
    leading = shares[[x for x in ranked if x == ranked[0] or shares[x].max() >= LEAST_LINE]]
    colors = colors or dict(zip(leading, cycle(INPUT_COLORS)))
    x, at = time_axis(shares.index)
    marks = [
        Lines(at, column.to_numpy(), colors.get(name, GREY), str(name))
        for name, column in leading.items()
    ]
    texts = []
    for time, row in zip(shares.index, leading.to_numpy().tolist(), strict=True):
        named = zip(leading, row, strict=True)
        lines = [f"{name} {share:.0%}" for name, share in named if share >= LEAST_SHARE]
        texts.append("\n".join([str(time), *lines]))
    return Chart(x, share_axis(SHARE), marks[::-1], [Hover(texts, at)])


def _setting_axis(settings: pd.Index) -> tuple[Axis, NDArray]:
    """For an input's values or levels, and their places on it."""
    name = str(settings.name)
    if settings.dtype.kind in "fiu":
        at = settings.to_numpy(float)
        return input_axis(name, at, at), at
    ticks = {float(k): str(level) for k, level in enumerate(settings)}
    return Axis(name, ticks=ticks, limits=(-0.5, len(ticks) - 0.5)), np.array(list(ticks))


def effect(table: pd.DataFrame, y: Axis, color: str = BLUE) -> Chart:
    """The mean ``value`` at each setting of an input, with any ``low`` and ``high``."""
    x, at = _setting_axis(table.index)
    value = table["value"].to_numpy()
    ends = np.array([table.get(end, value) for end in ("low", "high")])
    texts = [
        f"{table.index.name} = {plain(setting)}\n{y.scale.with_bar(*numbers)}"
        for setting, *numbers in zip(table.index, value, *ends, strict=True)
    ]
    if x.ticks is None:
        marks = [Band(at, ends, color, opacity=0.2), Lines(at, value, color)]
        return Chart(x, y, marks, [Hover(texts, at)], height=SHORT)
    if len(at) * max(map(len, x.ticks.values())) > LETTERS_ACROSS:
        marks = [Lines(ends.T, at[:, None], color), Dots(value, at, color, width=9)]
        return Chart(y, row_axis(table.index), marks, [Hover(texts, y=at)], height=ROW * len(at))
    marks = [Lines(at[:, None], ends.T, color), Dots(at, value, color, width=9)]
    return Chart(x, y, marks, [Hover(texts, at)], height=SHORT)


def _shares_text(row: pd.Series) -> str:
    lines = []
    for kind, words in KINDS.items():
        if kind not in row:
            continue
        ends = [row.get(f"{kind}_{end}", np.nan) for end in ("low", "high")]
        bar = " ({:.0%} to {:.0%})".format(*ends) if np.isfinite(ends).all() else ""
        lines.append(f"{words} {row[kind]:.0%}{bar}")
    return "\n".join(lines)
