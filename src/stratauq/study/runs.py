"""One row a run, from one table or two, with outputs over time as columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError
from stratauq.formats import read_table
from stratauq.formats.numerals import MISSING, readings
from stratauq.inputs.tables import is_text, some
from stratauq.study.sections import suggestion

Table: TypeAlias = str | Path | pd.DataFrame

SENTINELS = (-999.0, -999.25, -9999.0, -99999.0, -999999.0, 1e30, -1e30)
ID = re.compile(
    r"((run|case|real|reali[sz]ation|sample|sim|simulation|model|member|job|experiment)"
    r"[ _.-]?(id|no|nr|num|number|name|#)?\.?"
    r"|id|index|no\.?|nr\.?|#|name|\(unnamed\)|unnamed: \d+)",
    re.IGNORECASE,
)
REALIZATION = re.compile(r"real(i[sz]ation)?[ _.-]?(id|no|nr|number)?|(.*[ _])?seed", re.IGNORECASE)
FEWEST_IDS = 5  # a column called "case" with the levels low, base and high is an input
TIME = re.compile(r"(t|time|dates?|days?|years?|step|pvi)([ _]*[\[(_].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Runs:
    """``table`` is indexed by the row in the file. ``results`` are columns known to be outputs."""

    table: pd.DataFrame
    place: str
    id: str | None
    chosen: bool  # whether the user named the id
    results: list[str]
    notes: list[str]

    @property
    def realization(self) -> str | None:
        """The column that says which geology a run had. Unlike an id, it may repeat."""
        table = self.table
        named = [x for x in table if REALIZATION.fullmatch(x) and table[x].nunique() >= FEWEST_IDS]
        even = [x for x in named if table[x].value_counts().max() <= len(table) / 4]
        return (
            self.id if self.chosen else min(even, key=lambda x: table[x].nunique(), default=self.id)
        )


def read_runs(
    runs: Table, results: Table | None, outputs: Sequence[str], id: str | None, sheet: str | None
) -> Runs:
    """Read the table of runs, and join the table of ``results`` to it by id."""
    table, place = _read(runs, sheet, [] if results is not None else outputs)
    notes = [
        f"Rows {some(x)} are not runs, and were skipped." for x in [table.attrs.get("skipped")] if x
    ]
    key = _id_column(table, id, place)
    if results is None:
        return Runs(_widened(table, key, outputs), place, key, bool(id), [], notes)
    other, other_place = _read(results, None, outputs)
    other_key = key if key in other else _id_column(other, None, other_place)
    if key is None or other_key is None:
        raise ColumnError(
            f"{place} and {other_place} must both have a column of run ids, since rows are never "
            "matched by position. Add one, and name it with --id."
        )
    units = table.attrs.get("units", {}) | other.attrs.get("units", {})
    other = _widened(other, other_key, outputs)
    left, right = matching_keys(table[key], other[other_key])
    for keys, where in ((left, place), (right, other_place)):
        if (bad := keys.duplicated() | keys.isna()).any():
            raise InputError(
                f"{where} repeats or lacks an id in rows {some(keys.index[bad])}. Mend it."
            )
    if not left.isin(right).any():
        raise InputError(
            f"No id of {place} ({some(left, 3)}) is in {other_place} ({some(right, 3)})."
        )
    for lone, where in (
        (table[key][~left.isin(right)], place),
        (other[other_key][~right.isin(left)], other_place),
    ):
        notes += [f"The ids {some(lone, 50)} are only in {where}."] * bool(len(lone))
    shared = [name for name in other if name in table and name not in outputs]
    other = other.drop(columns={other_key, *shared}).set_axis(right).reindex(left)
    joined = table.drop(columns=other.columns, errors="ignore").join(other.set_axis(table.index))
    joined.attrs = {"units": units}
    return Runs(joined, place, key, bool(id), list(other.columns), notes)


def matching_keys(first: pd.Series, second: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Two sets of ids in one spelling: as they are if any agree, or else by their last number."""
    texts = [
        ids.astype(object).map(lambda x: str(x).removesuffix(".0"), "ignore")
        for ids in (first, second)
    ]
    if not texts[0].isin(texts[1]).any():
        texts = [ids.str.replace(r"^.*?0*(\d+)\D*$", r"\1", regex=True) for ids in texts]
    return texts[0], texts[1]


def output_columns(table: pd.DataFrame, name: str, place: str) -> dict[str, Any]:
    """The column of an output, or its columns with the time of each, such as ``rate@10``."""
    plain = [
        x for x in table if name.lower() in (x.lower(), re.sub(r"\s*[\[(]\D.*", "", x).lower())
    ]
    if name in table or len(plain) == 1:
        return {name if name in table else plain[0]: None}
    pattern = re.compile(re.escape(name) + r"[@_ :\[(]*(?:t=?|day_?|year_?)?(\d[\d.:eE +-]*)[\])]?")
    found = {x: match[1] for x in table if (match := pattern.fullmatch(x))}
    if not found:
        raise ColumnError(
            f"{place} has no column {name!r}. {suggestion(name, list(table.columns))}"
        )
    times = pd.to_numeric(pd.Series(found), errors="coerce")
    return (times if times.notna().all() else pd.Series(found)).sort_values().to_dict()


def as_quantity(column: pd.Series, place: str) -> pd.Series:
    """A column as floats, with NaN for blanks, error marks and values such as -999."""
    if is_text(column):
        cells = column.astype(object).fillna("").astype(str)
        if len(text := column[[not (readings(x) or MISSING.fullmatch(x)) for x in cells]]):
            raise InputError(
                f"{place}: {column.name!r} should hold numbers, but has {some(text)} in rows "
                f"{some(text.index)}. Correct them, or leave the cell blank for a failed run."
            )
        column = cells.map(lambda cell: next(iter(readings(cell).values()), np.nan))
    values = column.astype(float)
    return values.mask(values.isin(SENTINELS) | np.isinf(values))


def is_id(table: pd.DataFrame, name: str) -> bool:
    """Whether a column has the name of an id, and values that could be one."""
    column = table[name]
    if not ID.fullmatch(name) or column.nunique() < min(FEWEST_IDS, len(table)):
        return False
    return column.dtype.kind != "f" or not (column.dropna() % 1).any()


def holds_levels(column: pd.Series) -> bool:
    """Whether a column is text, and not numbers with a few slips."""
    cells = column.dropna().unique()[:200] if is_text(column) else []
    numeric = sum(bool(readings(str(cell))) for cell in cells)
    return is_text(column) and not (len(cells) > 8 and numeric > len(cells) / 2)


def _read(source: Table, sheet: str | None, wanted: Sequence[str]) -> tuple[pd.DataFrame, str]:
    if not isinstance(source, pd.DataFrame):
        return read_table(source, sheet, wanted), str(source)
    table = source.rename(columns=str)
    if table.columns.has_duplicates:
        raise ColumnError(f"Rename the repeated {some(table.columns[table.columns.duplicated()])}.")
    return table if table.index.is_unique else table.reset_index(drop=True), "The table"


def _id_column(table: pd.DataFrame, id: str | None, place: str) -> str | None:
    if id is not None and id not in table:
        raise ColumnError(f"{place} has no column {id!r}. {suggestion(id, list(table.columns))}")
    named = sorted(
        filter(partial(is_id, table), table),
        key=lambda x: ("unnamed" in x.lower(), -table[x].nunique()),
    )
    texts = [x for x in table if holds_levels(table[x]) and table[x].is_unique]
    return id or next(iter(named + texts), None)


def _widened(table: pd.DataFrame, key: str | None, outputs: Sequence[str]) -> pd.DataFrame:
    """A table with a row for each run and time, as one with a row for each run."""
    time = next((x for x in table if TIME.fullmatch(x) and x not in outputs), None)
    if key is None or time is None or table.groupby(key)[time].nunique().median() < 2:
        return table
    moments = table[time]
    if is_text(moments):
        moments = pd.to_datetime(moments, format="ISO8601", errors="coerce")
    if (bad := moments.isna() | table.duplicated([key, time])).any():
        raise InputError(
            f"Rows {some(table.index[bad])} repeat a run's {time!r}, or do not give it as a number "
            "or a date such as 2030-01-31. Give each run one row a time."
        )
    varying = table.groupby(key).nunique().max() > 1
    wide = table.drop_duplicates(key).drop(columns=varying.index[varying])
    for name in varying.index[varying].drop(time):
        if name in outputs or not is_text(table[name]):
            values = as_quantity(table[name], "The table")
            series = values.set_axis([moments, table[key]]).unstack()
            longest = series.count().idxmax()
            if len(series) > 1.2 * series[longest].count():  # each run has its own time steps
                series = series.interpolate("index", limit_area="inside")[series[longest].notna()]
            labels = [f"{name}@{str(x).removesuffix(' 00:00:00')}" for x in series.index]
            wide = wide.join(series.set_axis(labels).T, on=key)
    wide.attrs = table.attrs
    return wide
