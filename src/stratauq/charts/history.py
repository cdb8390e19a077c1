"""Charts of what a history changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stratauq.charts.axes import input_axis, row_axis, share_axis, time_axis, value_axis
from stratauq.charts.colors import BLACK, BLUE, GREY, RED
from stratauq.charts.forecasts import (
    BEFORE,
    CURVE,
    cumulative,
    fan_marks,
    forecast_curve,
    forecast_fan,
    prior_band,
)
from stratauq.charts.marks import ROW, SHORT, Band, Chart, Dots, Hover, Lines, Mark
from stratauq.charts.quantities import Scale, percent, plain, range_name

if TYPE_CHECKING:
    from stratauq.forecast import Findings, History

AFTER = "given the history"
MOST_BARS = 60  # past this many observations, their error bars would merge
MOST_LEVELS = 12  # of a category, in one figure


def forecast(
    found: Findings,
    history: History | None,
    reserves: bool = False,
    remarks: Sequence[str] = (),
    with_runs: bool = True,
) -> Chart:
    """An output's first figure. ``remarks`` on each time show on hover.

    Runs at other settings, or with other histories, are no sample of a forecast: leave them out.
    """
    with_runs = with_runs and found.prior is None
    if not found.times:
        return forecast_curve(found, reserves, with_runs)
    chart = forecast_fan(found, reserves, with_runs, remarks)
    if history is None:
        return chart
    return _with_observations(
        chart, history.observations[history.observations["series"] == found.name]
    )


def _with_observations(chart: Chart, observed: pd.DataFrame) -> Chart:
    """A fan, with the rows of ``History.observations`` that belong to its series."""
    if observed.empty:
        return chart
    _, at = time_axis(observed["time"])
    values, errors = observed[["value", "error"]].to_numpy(float).T
    unexplained = observed["unexplained"].to_numpy(bool)
    few = len(at) <= MOST_BARS
    marks = list(chart.marks)
    for rows, color, label in (
        (~unexplained, BLACK, "observed"),
        (unexplained, RED, "observed, unexplained"),
    ):
        if not rows.any():
            continue
        if few:
            ends = values[rows, None] + errors[rows, None] * [-1, 1]
            marks.append(Lines(at[rows, None], ends, color, width=1.2))
        marks.append(Dots(at[rows], values[rows], color, label, width=7 if few else 3))
    if not few:
        return replace(chart, marks=marks)
    scale = chart.y.scale
    texts = [
        f"{time}\nobserved {scale.exact(value)} ± {scale.with_unit(scale.exact(error, 2))}"
        for time, value, error in zip(observed["time"], values, errors, strict=True)
    ]
    return replace(chart, marks=marks, hovers=[*chart.hovers, Hover(texts, at, values)])


def stage_cases(table: pd.DataFrame, stage: str) -> pd.DataFrame:
    """The low, mid and high case of a history's table at the stage ``prior`` or ``posterior``."""
    return table[[f"{stage}_p10", f"{stage}_p50", f"{stage}_p90"]]


def match(observed: pd.DataFrame, reserves: bool = False) -> Chart:
    """The observations of one series, over what was expected before them and after."""
    _, unsorted = time_axis(observed["time"])
    observed = observed.iloc[np.argsort(unsorted, kind="stable")]
    x, at = time_axis(observed["time"])
    before = stage_cases(observed, "prior").to_numpy(float)
    after = stage_cases(observed, "posterior").to_numpy(float)
    first = observed.iloc[0]
    scale = Scale.of(after, first["unit"])
    texts = [
        f"{time}\nobserved {scale.with_unit(scale.exact(value))}\n"
        f"{range_name(reserves)}: {scale.between(middle, low, high)}"
        for time, value, (low, middle, high) in zip(
            observed["time"], observed["value"], after, strict=True
        )
    ]
    marks = [prior_band(at, before), *fan_marks(at, after, reserves)]
    chart = Chart(x, value_axis(first["series"], scale), marks, [Hover(texts, at)])
    return _with_observations(chart, observed)


def input_update(before: pd.Series, after: pd.Series, color: str = BLUE) -> Chart:
    """An input's law before the history and after, from equally likely draws of each."""
    if before.dtype.kind not in "fiu":
        return _level_update(before, after, color)
    curves = {BEFORE: np.quantile(before, CURVE), AFTER: np.quantile(after, CURVE)}
    chart = cumulative(curves, [GREY, color], input_axis(str(before.name), before, curves[BEFORE]))
    at = curves[BEFORE][5::5]  # every 5% of the law
    texts = [
        f"{before.name} below {plain(value, 3)}\n{percent(np.mean(before <= value))} {BEFORE}\n"
        f"{percent(np.mean(after <= value))} {AFTER}"
        for value in at
    ]
    return replace(chart, hovers=[Hover(texts, at)], height=SHORT)


def _level_update(before: pd.Series, after: pd.Series, color: str) -> Chart:
    shares = pd.DataFrame(
        {
            BEFORE: before.astype(str).value_counts(normalize=True),
            AFTER: after.astype(str).value_counts(normalize=True),
        }
    )
    shares = shares.fillna(0).nlargest(MOST_LEVELS, AFTER)
    marks: list[Mark] = []
    for y, (old, new) in enumerate(shares.to_numpy()):
        marks.append(Band([0, old], np.array([[y - 0.18], [y]]), GREY, BEFORE, opacity=0.5))
        marks.append(Band([0, new], np.array([[y], [y + 0.24]]), color, AFTER))
    texts = [f"{x}\n{old:.0%} {BEFORE}\n{new:.0%} {AFTER}" for x, old, new in shares.itertuples()]
    x = share_axis(f"chance of each level of {before.name}")
    rows = np.arange(len(shares))
    return Chart(x, row_axis(shares.index), marks, [Hover(texts, y=rows)], height=ROW * len(rows))
