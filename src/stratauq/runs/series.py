"""Outputs over time: found among the columns, or made into columns from rows."""

import re
from collections.abc import Collection, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError, some, suggestion
from stratauq.formats import is_rate, require_size
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import as_quantities, is_whole

DATE_FORMATS = (
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y"),
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y"),
)
WIDEST_GAP = 0.25  # of the whole span: shared times further apart would hide a history's shape
TIME_DIGITS = 7  # simulators keep times in single precision
_TIME = r"(?:@|[_ :\[(]*(?=[\dtdy]))(?:t=?|day_?|year_?)?([+-]?\.?\d[\d.:eET +-]*)[\])]?"


def find_columns(columns: Iterable[str], name: str) -> dict[str, Any]:
    """The column of an output, or its columns in order with the time of each; or none."""
    columns = list(columns)
    if name in columns:
        return {name: None}
    for flags in (re.NOFLAG, re.IGNORECASE):
        plain = re.compile(re.escape(name) + r"(\s*[\[(]\D.*)?", flags)
        found = list(filter(plain.fullmatch, columns))
        if len(found) == 1:
            return {found[0]: None}
        if series := _series_columns(columns, re.compile(re.escape(name) + _TIME, flags)):
            return series
    stem, at, time = name.rpartition("@")
    series = find_columns(columns, stem) if at else {}
    return {x: None for x, t in series.items() if _same_time(t, time)}


def require_columns(columns: Collection[str], name: str, place: str) -> dict[str, Any]:
    """As ``find_columns``, for an output that must be there."""
    if found := find_columns(columns, name):
        return found
    known = list(dict.fromkeys(map(family, columns)))
    if family(name) in known:  # it is the time that is wrong
        known = list(columns)
    raise ColumnError(f"{place} has no column {name!r}. {suggestion(name, known)}")


def family(column: str) -> str:
    """The name of the series that a column belongs to, or else its own."""
    return match[1] if (match := names.SERIES.fullmatch(column)) else column


def time_label(moment: Any) -> str:
    """A time as it stands in a column's name: 10 and not 10.0, and a date with no midnight."""
    return str(moment).removesuffix(" 00:00:00").removesuffix(".0")


def as_moments(column: pd.Series, place: str) -> pd.Series:
    """A column of times as numbers or dates, of which each has one reading."""
    found = _as_each_format(column)
    whole = [x for x in found if x.notna().all()]
    if not whole:
        bad = min(found, key=lambda x: x.isna().sum()).isna()
        raise InputError(
            f"{place}: {column.name!r} is no time in rows {some(column.index[bad])}. Give a "
            "number, or a date such as 2030-01-31."
        )
    differ = whole[0] != whole[-1]
    if differ.any():
        raise InputError(
            f"{place}: {column[differ].iloc[0]!r} in {column.name!r} could have the day or the "
            "month first. Save the dates as 2030-01-31."
        )
    return whole[0]


def widened(
    table: pd.DataFrame,
    run: NDArray,
    moments: pd.Series,
    series: list[str],
    markers: Collection[float],
    place: str,
) -> pd.DataFrame:
    """A row for each ``run``, in which each of ``series`` has a column ``name@time`` for each time.

    A run with time steps of its own is interpolated within its span. Nothing else is filled in.
    """
    run, _ = pd.factorize(run)
    step, times = pd.factorize(moments, sort=True)
    days = np.array((times - times[0]) / pd.Timedelta(days=1) if times.dtype.kind == "M" else times)
    order = np.lexsort((step, run))
    rows = np.split(order, np.flatnonzero(np.diff(run[order])) + 1)
    index = table.index[[x.min() for x in rows]]
    ended = table.drop(columns=series).iloc[order].groupby(run[order]).last().set_axis(index)
    if not series:
        return ended
    grid = _common_steps([step[x] for x in rows], days)
    require_size(len(grid), len(rows) * len(series), place)
    values = as_quantities(table[series], place, markers).to_numpy()
    held = np.array([_is_rate(x) for x in series])
    cube = np.stack([_on_grid(values[x], step[x], grid, days, held).T for x in rows])
    labels = [f"{name}@{time}" for name, time in product(series, map(time_label, times[grid]))]
    return pd.concat([ended, pd.DataFrame(cube.reshape(len(rows), -1), index, labels)], axis=1)


def _series_columns(columns: list[str], pattern: re.Pattern[str]) -> dict[str, Any]:
    """The columns that match, in order, each with the time that the pattern finds in it."""
    texts = {x: match[1] for x in columns if (match := pattern.fullmatch(x))}
    if not texts:
        return {}
    # Beside q@10 and q@20, a column q1 is something else.
    stamped = {column: text for column, text in texts.items() if "@" in column}
    labels = pd.Series(stamped or texts)
    numbers = pd.to_numeric(labels, errors="coerce")
    times = numbers if numbers.notna().all() else labels
    return times.sort_values().to_dict()


def _as_each_format(column: pd.Series) -> list[pd.Series]:
    """Each way to read a column of times, with NaN where it fails."""
    if column.dtype.kind == "f" and not is_whole(column):
        return [column.map({x: float(f"{x:.{TIME_DIGITS}g}") for x in column.unique()})]
    if not is_text(column) or column.dtype.kind == "M":
        return [column]
    texts = column.astype(str).str.replace("JLY", "JUL")  # as Eclipse spells it
    iso = pd.to_datetime(texts, format="ISO8601", errors="coerce")
    if iso.notna().all():
        return [iso]
    return [iso, *(pd.to_datetime(texts, format=x, errors="coerce") for x in DATE_FORMATS)]


def _common_steps(steps: list[NDArray], days: NDArray) -> NDArray:
    """The times that most runs under way report; or else those of a typical run of the longest."""
    count = len(days)
    reporting = np.bincount(np.concatenate(steps), minlength=count)
    ends = np.sort([x[-1] for x in steps])
    under_way = len(steps) - np.searchsorted(ends, np.arange(count))
    shared = np.flatnonzero(reporting >= np.maximum(under_way / 2, 2))
    gaps = np.diff(days[[0, *shared, ends[len(ends) // 2]]])
    most = len(shared) > np.median([len(x) for x in steps]) / 2
    if most or gaps.max() <= WIDEST_GAP * (days[-1] - days[0]):
        return shared
    longest = sorted((x for x in steps if x[-1] == ends[-1]), key=len)
    return longest[len(longest) // 2]


def _on_grid(
    values: NDArray, steps: NDArray, grid: NDArray, days: NDArray, held: NDArray
) -> NDArray:
    """One run's ``values`` (steps, series) at the steps ``grid``."""
    after = np.searchsorted(steps, grid).clip(max=len(steps) - 1)
    found = np.where((steps[after] == grid)[:, None], values[after], np.nan)
    between = (steps[after] > grid) & (after > 0)
    if between.any() and not np.isin(steps[:-1], grid).all():
        after = after[between]
        start, end = days[steps[after - 1]], days[steps[after]]
        share = ((days[grid[between]] - start) / (end - start))[:, None]
        line = values[after - 1] + share * (values[after] - values[after - 1])
        # A simulator's rate holds over the step that ends at its time.
        found[between] = np.where(held, values[after], line)
    return found


def _is_rate(name: str) -> bool:
    return bool(names.VECTOR.fullmatch(name)) and is_rate(name)


def _same_time(time: Any, text: str) -> bool:
    return time is not None and (time_label(time) == text or time == pd.to_numeric(text, "coerce"))
