"""The report's figures, with their titles."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from stratauq import charts
from stratauq.charts import BLACK, GREY, LEAST_SHARE, Drawing, percent
from stratauq.forecast import Outlook
from stratauq.report.comparisons import difference_scale
from stratauq.report.document import Figure
from stratauq.report.reading import HIGH, LAST, LOW, Reading

BARS_SHOWN = 8
SERIES_SHOWN, INPUTS_SHOWN, CATEGORIES_SHOWN = 12, 6, 2  # of a history
LEAST_MOVE = 0.1  # of an input's range: with less, its two curves lie on one another
EFFECT_MARGIN = 0.05  # of the effects' range, above and below them
ALL_BUT = 0.9999  # the most of the variance that a title may claim, since it is never quite all


def forecast(reading: Reading) -> Figure:
    """The fan of a series, or the distribution of a number."""
    found = reading.found
    remarks = [
        f"Trust: {grade}" + (f", from {percent(share)} of the runs" if share < 1 else "")
        for grade, share in zip(reading.grades, found.reached, strict=True)
    ]
    history = reading.outlook.history
    settings = reading.outlook.settings
    chart = charts.forecast(found, history, reading.reserves, remarks, with_runs=not settings)
    title = f"The forecast of {found.name}"
    if settings:
        title += f" with {charts.setting_text(settings)}"
    return Figure(f"{found.name} forecast", title, Drawing(chart))


def options(reading: Reading) -> Iterator[Figure]:
    """The options side by side, their differences, and the whole range of each decision."""
    found = reading.found
    subject = found.name + reading.when(LAST)
    if found.options:
        chart = charts.option_ranges(found, reading.scale, reading.reserves)
        yield Figure(f"{found.name} options", f"{subject} with each option", Drawing(chart), 2)
        chart = charts.differences(found, difference_scale(reading))
        title = f"The mean difference from {charts.setting_text(found.options[0].at)}"
        yield Figure(f"{found.name} differences", title, Drawing(chart), 2)
    for sweep in found.sweeps:
        chart = charts.sweep(sweep, found.name, reading.scale, reading.reserves)
        title = f"{subject} across the range of {sweep.name}"
        yield Figure(f"{found.name} across {sweep.name}", title, Drawing(chart))


def causes(reading: Reading, colors: Mapping[str, str]) -> Iterator[Figure]:
    """The inputs' shares; then over time, or each one's effect."""
    shares = reading.shares
    if shares is None:
        return
    name = reading.found.name
    by_time = reading.shares_by_time if len(shares) > 1 else None
    count = np.clip((shares[charts.whole_share(shares)] >= LEAST_SHARE).sum(), 1, BARS_SHOWN)
    title = f"What matters to {name}{reading.when(reading.explained_at)}"
    if count < len(shares):
        title += f": the first {count} of {len(shares)} inputs"
    bars = Drawing(charts.share_bars(shares.head(count), colors))
    yield Figure(f"{name} causes", title, bars, 1 if by_time is None else 2)
    if by_time is not None:
        lines = Drawing(charts.share_lines(by_time, colors))
        yield Figure(f"{name} causes over time", f"What matters to {name} over time", lines, 2)
    yield from _effects(reading, colors)


def _effects(reading: Reading, colors: Mapping[str, str]) -> Iterator[Figure]:
    """All on one scale, so that a small effect looks small."""
    found = reading.found
    if not found.effects:
        return
    values = np.concatenate([x.to_numpy().ravel() for x in found.effects])
    spread = np.ptp(values)
    margin = EFFECT_MARGIN * (spread if spread else 1)  # flat effects need an axis too
    y = charts.value_axis(f"mean {found.name}", reading.scale)
    y = replace(y, limits=(values.min() - margin, values.max() + margin))
    for effect in found.effects:
        cause = str(effect.index.name)
        title = f"{found.name} against {cause}"
        yield Figure(title, title, Drawing(charts.effect(effect, y, colors.get(cause, GREY))), 2)


def check(reading: Reading) -> Iterator[Figure]:
    """The runs against their held-out predictions."""
    found = reading.found
    k = reading.explained_at
    if found.model is None or not reading.varies[k]:
        return
    predicted = np.reshape(found.model.held_out_, found.actual.shape)[:, k]
    actual = found.actual.iloc[:, k].to_numpy(float)
    chart = charts.cross_plot(actual, predicted, "simulated", reading.scale, runs=found.labels)
    explained = np.ravel(found.model.q2_)[k]
    share = percent(min(explained, ALL_BUT)) if explained > 0 else "none"
    title = f"{found.name}{reading.when(k)}: {share} of the variance is predicted"
    yield Figure(f"{found.name} check", title, Drawing(chart), 2)


def history(outlook: Outlook, colors: Mapping[str, str], reserves: bool) -> Iterator[Figure]:
    """The observed series that are not outputs, and the inputs that moved most."""
    assert outlook.history is not None
    history = outlook.history
    dated = history.observations.dropna(subset="time")
    dated = dated.sort_values("unexplained", ascending=False, kind="stable")
    others = [
        (str(name), rows)
        for name, rows in dated.groupby("series", sort=False)
        if name not in outlook.outputs and len(rows) > 1
    ]
    for name, rows in others[:SERIES_SHOWN]:
        chart = charts.match(rows, reserves)
        yield Figure(f"{name} history", f"The history of {name}", Drawing(chart), 2)
    numeric = _moved(history.inputs) if len(history.inputs) else []
    categories = history.levels["input"].unique() if len(history.levels) else []
    for name in [*numeric[:INPUTS_SHOWN], *categories[:CATEGORIES_SHOWN]]:
        draws = history.prior_draws[name], history.posterior_draws[name]
        chart = charts.input_update(*draws, colors.get(name, BLACK))
        yield Figure(f"{name} after history", f"What the history says of {name}", Drawing(chart), 2)


def _moved(inputs: pd.DataFrame) -> list[str]:
    """The inputs whose low or high case the history moves, the farthest first."""
    before = charts.stage_cases(inputs, "prior").to_numpy()[:, [LOW, HIGH]]
    after = charts.stage_cases(inputs, "posterior").to_numpy()[:, [LOW, HIGH]]
    moves = pd.Series(np.abs(after - before).max(axis=1), inputs.index) / np.ptp(before, axis=1)
    return moves[moves > LEAST_MOVE].sort_values(ascending=False).index.tolist()
