"""The tables of one output."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stratauq.charts import likelihood, percent, setting_text, typed
from stratauq.forecast import Failures, Figures, Option
from stratauq.report.answers import chance
from stratauq.report.comparisons import difference_scale
from stratauq.report.document import Column, Table
from stratauq.report.reading import LAST, Reading

INDICES = {"first": "Share alone", "total": "Share in all", "shapley": "Shapley effect"}
DIFFERENCE, HIGHER = "Mean difference", "Chance of being higher"
INPUTS_BY_TIME = 10  # summary.json has every input at every time
FAILURES_SHOWN = 50  # on a page; the workbook has them all


def forecast(reading: Reading) -> Table:
    """A row for every time."""
    found = reading.found
    columns = [
        *_times(reading),
        Column.hidden("Unit", [found.unit] * len(reading.grades)),
        *_cases(reading, [found.figures]),
        Column.of("Trust", reading.grades),
        Column.hidden("Mean", found.figures.mean),
        Column.hidden("Runs that reach it", found.actual.count().to_numpy()),
    ]
    for source, other in (("before the history", found.prior), ("of the runs alone", found.plain)):
        if other:
            columns += [
                Column.hidden(f"{name} {source}", values)
                for name, values in zip(reading.names, other.quantiles.T, strict=True)
            ]
    if reading.times:
        title = f"{found.name} at every {reading.time_word}"
    else:
        title = f"{found.name} in numbers, over their error bars"
    return Table(found.name, title, columns, own_sheet=True)


def beside_the_runs(reading: Reading) -> Table:
    """The forecast at one time, beside its prior and what the runs say on their own."""
    found = reading.found
    k = reading.key
    sources = {"Forecast": found.figures, **_baselines(reading)}
    figures = list(sources.values())
    means = [x.mean[k] for x in figures]
    texts = [reading.roughly(x.mean[k], k, x) for x in figures]
    columns = [
        Column("", {"Source": list(sources)}, list(sources), numeric=False),
        *_cases(reading, figures, k),
        Column("Mean", {"Mean": means}, texts, unit=reading.scale.label),
    ]
    return Table("Beside the runs", found.name + reading.when(k), columns, _about(reading, k))


def threshold(reading: Reading) -> Iterator[Table]:
    """The chance of passing it, by each forecast that there is."""
    found = reading.found
    if found.options:
        sources = {setting_text(x.at): x.figures for x in found.options}
    else:
        sources = {"Forecast": found.figures}
    sources |= _baselines(reading)
    passing = {name: x.exceedance for name, x in sources.items() if x.exceedance}
    if not passing:
        return
    limit = next(iter(passing.values())).threshold
    numbers = np.array([(x.probability, x.low, x.high) for x in passing.values()]).T
    texts = [chance(x).replace("error bar ", "") for x in passing.values()]
    columns = [
        Column.of("Source", passing),
        replace(Column.barred("Chance", *numbers), texts=texts),
    ]
    title = f"The chance that {found.name} passes {typed(limit, found.unit)}"
    yield Table("Thresholds", title, columns, reading.about | {"Threshold": limit})


def options(reading: Reading) -> Iterator[Table]:
    """Side by side at the last time; and for the workbook, at every time."""
    found = reading.found
    if not found.options:
        return
    names = [setting_text(x.at) for x in found.options]
    subject = found.name + reading.when(LAST)
    about = _about(reading, LAST)
    cases = _cases(reading, [x.figures for x in found.options], LAST)
    yield Table(
        "Options", f"{subject} with each option", [Column.of("Option", names), *cases], about
    )
    means, lows, highs, chances = _differences(found.options[1:])[:, :, LAST]
    columns = [
        Column.of("Option", names[1:]),
        Column.estimates(DIFFERENCE, difference_scale(reading), means, lows, highs),
        Column(HIGHER, {HIGHER: chances}, [likelihood(x) for x in chances]),
    ]
    title = f"{subject} against {names[0]}"
    yield Table("Differences", title, columns, about | {"Against": names[0]})
    if found.times:
        yield _options_over_time(reading, names, found.times)


def _options_over_time(reading: Reading, names: list[str], times: list[Any]) -> Table:
    options = reading.found.options
    columns = [
        Column.hidden("Option", [name for name in names for _ in times]),
        Column.hidden(reading.time_word.capitalize(), times * len(names)),
    ]
    values, lows, highs = _stacked([x.figures for x in options], slice(None))
    for j, name in enumerate(reading.names):
        columns.append(Column.barred(name, values[:, j], lows[:, j], highs[:, j]))
    *difference, chances = _differences(options)
    columns += [Column.barred(DIFFERENCE, *difference), Column.hidden(HIGHER, chances.ravel())]
    return Table("Options over time", "", columns, reading.about)


def _differences(options: Sequence[Option]) -> NDArray:
    """Shape (4, options, times): the mean, the ends of its bar, and the chance of being higher."""
    gaps = [option.difference for option in options]
    return np.stack([[gap.mean, gap.low, gap.high, gap.chance_higher] for gap in gaps], axis=1)


def sweeps(reading: Reading) -> Iterator[Table]:
    """For the workbook: the numbers of each decision's figure."""
    for sweep in reading.found.sweeps:
        table = sweep.table
        columns = [
            Column.hidden("Setting", table.index),
            Column.barred("Mean", *table[["mean", "low", "high"]].to_numpy().T),
        ]
        columns += map(
            Column.hidden, reading.names, table[["p10", "p50", "p90"]].to_numpy().T, strict=True
        )
        yield Table("Decisions", "", columns, _about(reading, LAST) | {"Decision": sweep.name})


def causes(reading: Reading) -> Iterator[Table]:
    """For the workbook: the numbers of the figures of what matters."""
    shares = reading.shares
    if shares is None:
        return
    about = {"Output": reading.found.name}
    columns = [Column.hidden("Input", shares.index)]
    for kind, title in INDICES.items():
        if kind in shares:  # an end that it lacks is left blank
            numbers = shares.reindex(columns=[kind, f"{kind}_low", f"{kind}_high"]).to_numpy()
            columns.append(Column.barred(title, *numbers.T))
    yield Table("What matters", "", columns, about | _time_of(reading, reading.explained_at))
    by_time = reading.shares_by_time
    if by_time is not None:
        leading = by_time.mean().nlargest(INPUTS_BY_TIME).index
        columns = [Column.hidden(reading.time_word.capitalize(), by_time.index)]
        columns += [Column.hidden(f"Share of {name}", by_time[name]) for name in leading]
        yield Table("What matters over time", "", columns, about)
    for effect in reading.found.effects:
        mean = Column.barred("Mean", *effect[["value", "low", "high"]].to_numpy().T)
        cells = reading.about | {"Input": effect.index.name}
        yield Table("Main effects", "", [Column.hidden("Value", effect.index), mean], cells)


def failures(reading: Reading) -> Iterator[Table]:
    """The worst cases, and the runs that failed or stopped early."""
    found = reading.found
    if found.failures is None:
        return
    if found.failures.worst_cases:
        yield _worst_cases(reading, found.failures)
    runs, reasons = zip(*found.failures.runs, strict=True)
    columns = [Column.of("Run", runs), Column.of("Reason", reasons)]
    title = f"Runs that lack {found.name}"
    yield Table("Failed runs", title, columns, {"Output": found.name}, rows=FAILURES_SHOWN)


def _worst_cases(reading: Reading, failed: Failures) -> Table:
    cases = failed.worst_cases
    k = reading.key
    columns = [Column.of("If they were", [f"the {side}" for side in cases])]
    for j, name in enumerate(reading.names):
        values = [x.quantiles[k, j] for x in cases.values()]
        texts = [reading.roughly(x, k) for x in values]
        columns.append(Column(name, {name: values}, texts, unit=reading.scale.label))
    chances = [x.exceedance for x in cases.values() if x.exceedance is not None]
    if chances:
        columns.append(Column.shares("Chance of passing the threshold", chances))
    title = f"{reading.found.name}{reading.when(k)} at worst, with the failed runs counted in"
    if any(np.isnan(x.quantiles[k]).any() for x in cases.values()):
        title += ". A case that falls among them is unknown"
    return Table("Worst cases", title, columns, _about(reading, k))


def _baselines(reading: Reading) -> dict[str, Figures]:
    """What a forecast is compared with."""
    found = reading.found
    prior = {"Before the history": found.prior} if found.prior else {}
    return prior | {"The runs alone": found.plain}


def _cases(reading: Reading, figures: Sequence[Figures], k: int | None = None) -> list[Column]:
    """At every time of one forecast, or at time ``k`` of several."""
    values, lows, highs = _stacked(figures, slice(None) if k is None else [k])
    return [
        Column.estimates(name, reading.scale, values[:, j], lows[:, j], highs[:, j])
        for j, name in enumerate(reading.names)
    ]


def _stacked(
    figures: Sequence[Figures], times: slice | list[int]
) -> tuple[NDArray, NDArray, NDArray]:
    """The cases and the ends of their bars, one forecast under another: each (rows, cases)."""
    return (
        np.vstack([x.quantiles[times] for x in figures]),
        np.vstack([x.low[times] for x in figures]),
        np.vstack([x.high[times] for x in figures]),
    )


def _times(reading: Reading) -> list[Column]:
    if not reading.found.times:
        return []
    title = reading.time_word.capitalize()
    notes = [f"{percent(x)} of runs" if x < 1 else "" for x in reading.found.reached]
    return [Column(title, {title: reading.found.times}, reading.times, notes, numeric=False)]


def _time_of(reading: Reading, k: int) -> dict[str, object]:
    return {reading.time_word.capitalize(): reading.found.times[k]} if reading.found.times else {}


def _about(reading: Reading, k: int) -> dict[str, object]:
    return reading.about | _time_of(reading, k)
