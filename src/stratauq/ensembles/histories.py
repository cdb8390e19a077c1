"""A run's file of results as one table: a summary, JSON, a table, or names with their values."""

import datetime
import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError, suggestion
from stratauq.formats import (
    as_numbers,
    decimal_marks,
    is_rate,
    is_summary,
    is_total,
    read_summary,
    read_table,
    read_text,
)

Moment = float | datetime.date
DAY = pd.Timedelta(days=1)
MAX_MEGABYTES = 200

_NUMBER = r"(?P<value>[-+]?\.?\d[\d.,]*([eEdD][-+]?\d+)?|[-+]?(?i:nan|inf))"
_NAME = r"(?P<name>[^\W\d][^\s=;,]*?)"
_LINES = (  # "oil 5", "oil = 5 m3", Dakota's "5 oil", and a number alone
    re.compile(rf"{_NAME}(\s*[=:]\s*|\s+){_NUMBER}(\s+(?P<unit>[^\s\d.+-]\S*))?"),
    re.compile(rf"{_NAME}\s*[,;]\s*{_NUMBER}"),
    re.compile(rf"{_NUMBER}\s+{_NAME}"),
    re.compile(_NUMBER),
)
_TIME = re.compile(r"\W*(t|time|days?|dates?|years?|months?|hours?|seconds?)(\W|_|$)", re.I)


@dataclass(frozen=True)
class History:
    """A run's results, with a row for each time. A lone row need have no time.

    Attributes
    ----------
    table
        Indexed by days since ``start`` if there are dates, and else by the file's first column.
    timed
        Whether the index is known to be time, so that a run can be seen to stop early.
    reports
        For a summary, the days of its report steps, which do not depend on how the run went.
    missing_base
        The case that this one restarts from, if it is gone.
    """

    table: pd.DataFrame
    units: Mapping[str, str] = field(default_factory=dict)
    start: pd.Timestamp | None = None
    timed: bool = False
    reports: list[float] | None = None
    missing_base: str | None = None

    @classmethod
    def read(cls, path: Path, vectors: Collection[str]) -> "History":
        """Read ``path``, of which ``vectors`` are wanted."""
        if is_summary(path):
            table = read_summary(path, vectors, base_needed=False)
            attrs, table.attrs = table.attrs, {}  # pandas would copy them at every step
            base = attrs.get("missing_base")
            return cls(table, attrs["units"], attrs["start"], True, attrs["reports"], base)
        if path.suffix.lower() == ".json":
            return cls(pd.DataFrame([_flat(read_json(path))]))
        if path.suffix.lower() not in (".xlsx", ".xlsm") and (lines := _lines(path, vectors)):
            return lines
        table = read_table(path)
        units, table.attrs, first = table.attrs["units"], {}, table.iloc[:, 0]
        if first.dtype.kind in "fi":
            return cls(table.set_axis(first), units, timed=bool(_TIME.match(table.columns[0])))
        with suppress(ValueError):
            dates = pd.to_datetime(first, format="ISO8601")
            return cls(table.set_axis((dates - dates.min()) / DAY), units, dates.min(), True)
        if table.shape[1] == 2 and len(table) > 1:
            return cls(pd.DataFrame([dict(zip(first, table.iloc[:, 1], strict=True))]))
        return cls(table.set_axis(first.astype(str)), units)

    @property
    def is_summary(self) -> bool:
        """Whether it is an Eclipse summary, whose names tell rates from totals."""
        return self.reports is not None

    def day(self, moment: Moment) -> float:
        """A moment on the table's index."""
        if self.table.index.dtype.kind not in "fi":
            raise ColumnError(
                f"The results' first column has {self.table.index[0]!r}. Write times there as "
                "numbers, or as dates such as 2030-01-31."
            )
        if not isinstance(moment, datetime.date):
            return moment
        if self.start is None:
            raise ColumnError("These results have no dates. Give a value of their first column.")
        return (pd.Timestamp(moment).tz_localize(None) - self.start) / DAY

    def holds(self, vector: str) -> bool:
        """Whether the vector's value stands for the whole step that ends at its time."""
        return self.is_summary and is_rate(vector)

    def series(self, vector: str) -> pd.Series:
        """A vector over time. A summary's total is known at day 0 too, where it is 0."""
        if vector not in self.table:
            return self._listed(vector)
        series = pd.to_numeric(self.table[vector], errors="coerce").astype(float)
        whole = not self.missing_base and not np.isnan(series.iloc[0])
        if self.is_summary:
            series = series[series.notna().cummax().to_numpy()]  # a base case may lack it
        if series.empty or series.isna().any():
            raise InputError(f"{vector} has values that are missing or not numbers.")
        if self.is_summary and whole and series.index[0] > 0 and is_total(vector):
            return pd.concat([pd.Series([0.0], [0.0]), series])
        return series

    def is_whole(self, vector: str) -> bool:
        """Whether no part of the vector's past is lost with a base case."""
        return not self.missing_base and (
            vector not in self.table or self.table[vector].notna().all()
        )

    @property
    def names(self) -> list[str]:
        """The vectors, and the lists of a JSON file."""
        columns = list(map(str, self.table.columns))
        return list(dict.fromkeys([*columns, *(x.split("@")[0] for x in columns)]))

    def _listed(self, vector: str) -> pd.Series:
        """A series that stands in one row, as vector@0, vector@1, ..."""
        row = self.table.iloc[0]
        found = {x.split("@")[1]: row[x] for x in row.index if str(x).startswith(f"{vector}@")}
        if not found or len(self.table) > 1:
            raise ColumnError(f"The results have no {vector!r}. {suggestion(vector, self.names)}")
        return pd.Series(found.values(), pd.to_numeric(list(found)), float)


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object, with nested names joined by dots. A lone number takes the file's name."""
    try:
        content = json.loads(read_text(path, MAX_MEGABYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    if type(content) in (int, float):
        return {path.stem: content}
    if not isinstance(content, Mapping) or not content:
        raise InputError(f'{path.name} should hold {{"name": number, ...}}.')
    return pd.json_normalize(content).to_dict("records")[0]


def _flat(values: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        is_series = isinstance(value, list)
        flat |= {f"{name}@{k}": x for k, x in enumerate(value)} if is_series else {name: value}
    return flat


def _lines(path: Path, wanted: Collection[str]) -> History | None:
    """The file's values, if every line is one of the ``_LINES``."""
    lines = [x.strip() for x in read_text(path, MAX_MEGABYTES).split("\n")]
    lines = [x for x in lines if x and not re.match("#|-- |//", x)]
    form = next((x for x in _LINES if lines and all(map(x.fullmatch, lines))), None)
    if form is None or (form is _LINES[-1] and len(lines) > 1):
        return None
    found = [match.groupdict() for match in map(form.fullmatch, lines) if match]
    alone = next(iter(wanted)) if len(wanted) == 1 else path.stem
    names, cells = [x.get("name", alone) for x in found], [x["value"] for x in found]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ColumnError(f"{path.name} gives {twice} more than once. Write each name once.")
    try:
        numbers = as_numbers(cells, decimal_marks(cells))
    except ValueError as error:
        raise ColumnError(ambiguous_comma(path, cells[error.args[0]])) from None
    if numbers is None:
        return None
    units = {
        name: x["unit"].strip("[]()") for name, x in zip(names, found, strict=True) if x.get("unit")
    }
    return History(pd.DataFrame([numbers], columns=names), units)


def ambiguous_comma(path: Path, cell: str) -> str:
    """The message about a number such as 1,250."""
    return (
        f"{path}: {cell!r} could have a decimal comma or a thousands mark. Write it with neither."
    )
