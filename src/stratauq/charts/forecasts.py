"""Charts of a forecast: over time, as a distribution, and against the runs."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.charts.axes import Axis, time_axis, value_axis
from stratauq.charts.colors import BLACK, BLUE, GREY
from stratauq.charts.marks import TALL, Band, Chart, Dots, Hover, Lines, Mark, Note
from stratauq.charts.quantities import Scale, case_names, percent, range_name, typed

if TYPE_CHECKING:
    from stratauq.forecast import Figures, Findings

RUNS_DRAWN, POINTS_DRAWN = 60, 3000  # more would hide the fan, and swell the page
FEWEST_DRAWN = 5  # runs, however many times each has
CROWDED = 150  # a cross plot of more runs has smaller dots
SHARES = np.array([0.1, 0.5, 0.9])
CURVE = np.r_[0.005, np.arange(1, 100) / 100, 0.995]  # the chances at which a law is drawn
NAME_OFFSET = 0.055  # of the axis of chances: a case's name stands this far off its bar
BEFORE = "before the history"


def output_scale(found: Findings) -> Scale:
    """The one scale of every number and figure of an output."""
    return Scale.of(found.figures.quantiles, found.unit)


def fan(
    times: Sequence[Any], quantiles: NDArray, runs: NDArray, y: Axis, reserves: bool = False
) -> Chart:
    """``quantiles`` (times, low mid high), over the ``runs`` (runs, times)."""
    x, at = time_axis(times)
    return Chart(x, y, [_runs_lines(at, runs), *fan_marks(at, quantiles, reserves)], height=TALL)


def fan_marks(at: NDArray, quantiles: NDArray, reserves: bool) -> list[Mark]:
    """The band from the low case to the high, and the line of the mid case."""
    return [
        Band(at, quantiles.T[::2], BLUE, range_name(reserves), opacity=0.3),
        Lines(at, quantiles[:, 1], BLUE, "P50", width=2.5),
    ]


def forecast_fan(found: Findings, reserves: bool, with_runs: bool, remarks: Sequence[str]) -> Chart:
    """Of a series, with its error bars, its prior and its threshold. ``remarks`` show on hover."""
    assert found.times is not None
    scale = output_scale(found)
    figures = found.figures
    x, at = time_axis(found.times)
    ends = np.array([figures.low[:, 0], figures.high[:, 2]])
    marks: list[Mark] = []
    if with_runs:
        marks.append(_runs_lines(at, found.actual.to_numpy(float)))
    if found.prior:
        marks.append(prior_band(at, found.prior.quantiles))
    limit = _threshold_near(found, ends)
    if limit is not None:
        marks.append(_threshold_line(at, limit, typed(limit, found.unit)))
    marks.append(Band(at, ends, BLUE, "error bars", opacity=0.1))
    marks += fan_marks(at, figures.quantiles, reserves)
    texts = [
        f"{time}\n{_cases_text(found, k, scale, reserves)}" for k, time in enumerate(found.times)
    ]
    if remarks:
        texts = [f"{text}\n{remark}" for text, remark in zip(texts, remarks, strict=True)]
    return Chart(x, value_axis(found.name, scale), marks, [Hover(texts, at)], height=TALL)


def prior_band(at: ArrayLike, quantiles: NDArray) -> Band:
    """What a fan was before the history."""
    return Band(at, quantiles.T[::2], GREY, BEFORE, opacity=0.22)


def quantile_lines(figures: Figures, k: int, scale: Scale, reserves: bool) -> str:
    """A line for each case at time ``k``, from the top down."""
    numbers = figures.quantiles[k].tolist(), figures.low[k].tolist(), figures.high[k].tolist()
    lines = []
    for name, quantile, low, high in zip(case_names(reserves), *numbers, strict=True):
        value, bar = scale.estimate(quantile, low, high)
        lines.append(f"{name} {scale.with_unit(value)}" + (f" ({bar})" if bar else ""))
    return "\n".join(reversed(lines))


def cumulative(
    samples: Mapping[str, ArrayLike],
    colors: Sequence[str],
    x: Axis,
    weights: Mapping[str, ArrayLike] | None = None,
    reserves: bool = False,
    dashed: Collection[str] = (),
) -> Chart:
    """The distribution of each sample, as steps. With ``reserves``, the chance of more."""
    marks = []
    for (name, sample), color in zip(samples.items(), colors, strict=True):
        values = np.ravel(sample)
        order = np.argsort(values)
        mass = (
            np.ravel(weights[name])[order] if weights and name in weights else np.ones(len(order))
        )
        below = np.append(0, mass.cumsum() / mass.sum()).repeat(2)[1:-1]  # each step's foot and top
        chance = 1 - below if reserves else below
        marks.append(Lines(values[order].repeat(2), chance, color, name, dashed=name in dashed))
    ticks = {float(p): f"{p:.0%}" for p in (0, *SHARES, 1)}
    label = f"chance of a {'higher' if reserves else 'lower'} value"
    return Chart(x, Axis(label, ticks=ticks, limits=(-0.02, 1.02)), marks, height=TALL)


def forecast_curve(found: Findings, reserves: bool, with_runs: bool) -> Chart:
    """Of a single output, with its error bars, its runs, its prior and its threshold."""
    scale = output_scale(found)
    figures = found.figures
    distribution = found.ensemble.forecasts[0]
    values = np.quantile(distribution.draws, CURVE)
    runs = np.sort(distribution.runs)[:: math.ceil(len(distribution.runs) / POINTS_DRAWN)]
    chances = 1 - CURVE if reserves else CURVE
    levels = 1 - SHARES if reserves else SHARES
    x = value_axis(found.name, scale, np.r_[values, runs, figures.low[0]])
    chart = cumulative({"the runs": runs}, [GREY], x, reserves=reserves)
    marks: list[Mark] = [replace(chart.marks[0], width=1.2)] if with_runs else []
    if found.prior:
        marks.append(Dots(found.prior.quantiles[0], levels, GREY, width=7))
        marks.append(Lines(found.prior.quantiles[0], levels, GREY, BEFORE, dashed=True))
    limit = _threshold_near(found, values)
    if limit is not None:
        marks.append(_threshold_line(limit, [0, 1], typed(limit, found.unit)))
    cases = figures.quantiles[0]
    bars = np.column_stack([figures.low[0], figures.high[0]])
    marks += [
        Lines(bars, levels[:, None], BLUE, "error bar", width=9, opacity=0.3),
        Dots(cases, levels, width=9),
        Lines(values, chances, BLUE, "the forecast", width=2.5),
    ]
    middle = np.sqrt(values[0] * values[-1]) if x.log else values[[0, -1]].mean()
    hovers = [
        Hover(_curve_texts(values, chances, figures, scale, reserves), values),
        Hover([_cases_text(found, 0, scale, reserves)] * len(cases), cases, levels),
    ]
    notes = _case_notes(cases, levels, middle, reserves)
    return replace(chart, marks=marks, notes=notes, hovers=hovers)


def cross_plot(
    actual: ArrayLike,
    predicted: ArrayLike,
    label: str,
    scale: Scale,
    color: str = BLUE,
    runs: pd.Series | None = None,
) -> Chart:
    """Predictions against the true values, with the line of perfect agreement."""
    actual, predicted = np.ravel(actual), np.ravel(predicted)
    ends = [np.nanmin([actual, predicted]), np.nanmax([actual, predicted])]
    marks = [
        Lines(ends, ends, BLACK, width=1),
        Dots(actual, predicted, color, width=4 if actual.size > CROWDED else 6.5, opacity=0.6),
    ]
    hovers = []
    if runs is not None:
        texts = [
            f"Run {run}\nsimulated {scale.with_unit(scale.exact(simulated))}\n"
            f"predicted {scale.with_unit(scale.exact(prediction))}"
            for run, simulated, prediction in zip(runs, actual, predicted, strict=False)
        ]
        hovers.append(Hover(texts, actual, predicted))
    return Chart(value_axis(label, scale), value_axis("predicted", scale), marks, hovers)


def _runs_lines(at: NDArray, runs: NDArray) -> Lines:
    drawn = runs[: np.clip(POINTS_DRAWN // len(at), FEWEST_DRAWN, RUNS_DRAWN)]
    label = "the runs" if len(drawn) == len(runs) else f"{len(drawn)} of the {len(runs)} runs"
    return Lines(
        at, drawn, GREY, label if len(runs) else "", width=0.7, opacity=0.45, background=True
    )


def _case_notes(cases: NDArray, levels: NDArray, middle: float, reserves: bool) -> list[Note]:
    """Each name stands on the side of its point that has room, clear of the curve and its bar."""
    notes = []
    for value, level, name in zip(cases, levels, case_names(reserves), strict=True):
        before = value > middle
        above = before != reserves  # with reserves the curve falls
        notes.append(Note(value, level + (NAME_OFFSET if above else -NAME_OFFSET), name, before))
    return notes


def _curve_texts(
    values: NDArray, chances: NDArray, figures: Figures, scale: Scale, reserves: bool
) -> list[str]:
    """Each value has the digits of an error bar interpolated between those of the three cases."""
    cases = figures.quantiles[0]
    lows = values + np.interp(values, cases, figures.low[0] - cases)
    highs = values + np.interp(values, cases, figures.high[0] - cases)
    side = "more" if reserves else "less"
    return [
        f"{percent(chance)} chance of {side} than {scale.amount(value, low, high)}"
        for chance, value, low, high in zip(chances, values, lows, highs, strict=True)
    ]


def _cases_text(found: Findings, k: int, scale: Scale, reserves: bool) -> str:
    """The three cases at time ``k``, and their range before any history."""
    text = quantile_lines(found.figures, k, scale, reserves)
    prior = found.prior
    if prior is None:
        return text
    low, high = (
        scale.estimate(prior.quantiles[k, j], prior.low[k, j], prior.high[k, j])[0] for j in (0, 2)
    )
    return f"{text}\nBefore the history: {low} to {scale.with_unit(high)}"


def _threshold_line(x: ArrayLike, y: ArrayLike, amount: str) -> Lines:
    return Lines(x, y, BLACK, f"threshold, {amount}", width=1, dashed=True)


def _threshold_near(found: Findings, drawn: NDArray) -> float | None:
    """The threshold, unless it is so far off that the forecast would shrink to a line."""
    passing = found.figures.exceedance
    if passing is None:
        return None
    near = abs(passing.threshold - (drawn.min() + drawn.max()) / 2) <= np.ptp(drawn)
    return passing.threshold if near else None
