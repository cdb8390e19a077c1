"""Charts that compare the settings of a decision."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from stratauq.charts.axes import Axis, row_axis, time_axis, value_axis
from stratauq.charts.colors import BLACK, BLUE, GREY, OPTION_COLORS
from stratauq.charts.forecasts import quantile_lines
from stratauq.charts.marks import ROW, USUAL, Band, Chart, Dots, Hover, Lines, Mark, evenly
from stratauq.charts.quantities import Scale, likelihood, plain, range_name
from stratauq.charts.sensitivity import effect

if TYPE_CHECKING:
    from stratauq.forecast import Findings, Option, Sweep

SETTING_DIGITS = 7  # the user typed it
GROUPED = 10_000  # a whole setting this large is written with commas; a smaller may be a year
MOST_TEXTS = 40  # times of a difference that have a hover text, since each is long


def setting_text(at: Mapping[str, Any]) -> str:
    """Such as ``rate = 50, well = A``."""
    parts = []
    for name, value in at.items():
        if isinstance(value, int) and abs(value) >= GROUPED:
            value = float(value)
        parts.append(f"{name} = {plain(value, SETTING_DIGITS)}")
    return ", ".join(parts)


def option_ranges(found: Findings, scale: Scale, reserves: bool = False) -> Chart:
    """Each option's forecast: for a series, at its last time."""
    rows = np.arange(len(found.options))
    quantiles = np.array([x.figures.quantiles[-1] for x in found.options])
    marks = [
        Lines(quantiles[:, ::2], rows[:, None], BLUE, range_name(reserves), width=12, opacity=0.3),
        Dots(quantiles[:, 1], rows, BLUE, "P50", width=10),
    ]
    labels = [setting_text(x.at) for x in found.options]
    texts = [
        f"{label}\n{quantile_lines(option.figures, -1, scale, reserves)}"
        for label, option in zip(labels, found.options, strict=True)
    ]
    x = value_axis(found.name, scale)
    return Chart(x, row_axis(labels), marks, [Hover(texts, y=rows)], height=ROW * len(rows))


def differences(found: Findings, scale: Scale) -> Chart:
    """The mean of each option less the first's, with its error bar."""
    axis = value_axis(f"difference in {found.name}", scale)
    if found.times:
        return _differences_over_time(found.options[1:], found.times, axis)
    return _difference_rows(found.options[1:], axis)


def _difference_rows(options: Sequence[Option], x: Axis) -> Chart:
    rows = np.arange(len(options))
    mean, low, high = np.array([_difference(option, 0) for option in options]).T
    marks = [
        Lines(0, [-0.5, len(rows) - 0.5], BLACK, width=1, dashed=True),
        Lines(np.column_stack([low, high]), rows[:, None], BLUE, "error bar"),
        Dots(mean, rows, BLUE, "mean difference", width=10),
    ]
    hover = Hover([_difference_text(option, 0, x.scale) for option in options], y=rows)
    y = row_axis(setting_text(option.at) for option in options)
    return Chart(x, y, marks, [hover], height=ROW * len(rows))


def _differences_over_time(options: Sequence[Option], times: Sequence[Any], y: Axis) -> Chart:
    x, at = time_axis(times)
    marks: list[Mark] = [Lines(at, 0, GREY, width=1, dashed=True)]
    for option, color in reversed(list(zip(options, cycle(OPTION_COLORS)))):  # the first on top
        gap = option.difference
        marks.append(Band(at, np.array([gap.low, gap.high]), color, opacity=0.15))
        marks.append(Lines(at, gap.mean, color, setting_text(option.at)))
    shown = evenly(len(at), MOST_TEXTS)
    texts = [
        "\n".join([str(times[k]), *(_difference_text(option, k, y.scale) for option in options)])
        for k in shown
    ]
    return Chart(x, y, marks, [Hover(texts, at[shown])])


def sweep(across: Sweep, name: str, scale: Scale, reserves: bool = False) -> Chart:
    """Output ``name`` across a decision's range: its mean with a band, within its low and high."""
    table = across.table.rename_axis(across.name)
    chart = effect(table.rename(columns={"mean": "value"}), value_axis(name, scale))
    bar, mean = chart.marks
    (hover,) = chart.hovers
    ends = table[["p10", "p90"]].to_numpy()
    label = range_name(reserves)
    spread: Mark
    if isinstance(bar, Band):  # a decision that is a number
        spread = Band(bar.x, ends.T, GREY, label, opacity=0.18)
    elif chart.y.rows:
        spread = Lines(ends, bar.y, GREY, label, width=12, opacity=0.3)
    else:
        spread = Lines(bar.x, ends, GREY, label, width=12, opacity=0.3)
    marks = [spread, replace(bar, label="its error bar"), replace(mean, label="the mean")]
    texts = [
        f"{text}\n{label}: {scale.between(low, low, high)}"
        for text, (low, high) in zip(hover.texts, ends, strict=True)
    ]
    height = chart.height if chart.y.rows else USUAL
    return replace(chart, marks=marks, hovers=[replace(hover, texts=texts)], height=height)


def _difference(option: Option, k: int) -> tuple[float, float, float]:
    gap = option.difference
    return gap.mean[k], gap.low[k], gap.high[k]


def _difference_text(option: Option, k: int, scale: Scale) -> str:
    chance = likelihood(option.difference.chance_higher[k])
    amount = scale.with_bar(*_difference(option, k))
    return f"{setting_text(option.at)}: {amount}, {chance} chance of being higher"
