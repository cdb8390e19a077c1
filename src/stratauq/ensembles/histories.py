"""A run's file of results as one table: a summary, JSON, a table, or names with their values."""

import datetime
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratauq.ensembles.listings import read_json, read_listing
from stratauq.errors import ColumnError, InputError, suggestion
from stratauq.formats import (
    is_rate,
    is_summary,
    is_total,
    read_summary,
    read_table,
)

type Moment = float | datetime.date
DAY = pd.Timedelta(days=1)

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
    def read(cls, path: Path, vectors: Sequence[str]) -> History:
        """Read ``path``, of which ``vectors`` are wanted."""
        if is_summary(path):
            return cls._of_summary(read_summary(path, vectors, base_needed=False))
        suffix = path.suffix.lower()
        if suffix == ".json":
            return cls(pd.DataFrame([_flat(read_json(path))]))
        if suffix not in (".xlsx", ".xlsm"):
            lone_name = vectors[0] if len(vectors) == 1 else path.stem
            if listing := read_listing(path, lone_name):
                return cls(*listing)
        return cls._of_table(read_table(path))

    @classmethod
    def _of_summary(cls, table: pd.DataFrame) -> History:
        facts = _detach_attrs(table)
        return cls(
            table,
            facts["units"],
            facts["start"],
            timed=True,
            reports=facts["reports"],
            missing_base=facts.get("missing_base"),
        )

    @classmethod
    def _of_table(cls, table: pd.DataFrame) -> History:
        """The first column holds numbers, dates, the names of a second column's values, or text."""
        units = _detach_attrs(table)["units"]
        first = table.iloc[:, 0]
        if first.dtype.kind in "fi":
            return cls(table.set_axis(first), units, timed=bool(_TIME.match(table.columns[0])))
        with suppress(ValueError):
            dates = pd.to_datetime(first, format="ISO8601")
            start = dates.min()
            return cls(table.set_axis((dates - start) / DAY), units, start, timed=True)
        if table.shape[1] == 2 and len(table) > 1:
            return cls(pd.DataFrame([dict(zip(first, table.iloc[:, 1], strict=True))]))
        return cls(table.set_axis(first.astype(str)), units)

    @property
    def is_summary(self) -> bool:
        """Whether it is an Eclipse summary, whose names tell rates from totals."""
        return self.reports is not None

    def require_times(self) -> None:
        """Refuse results whose first column is no time."""
        if self.table.index.dtype.kind not in "fi":
            raise ColumnError(
                f"The results' first column has {self.table.index[0]!r}. Write times there as "
                "numbers, or as dates such as 2030-01-31."
            )

    def day(self, moment: Moment) -> float:
        """A moment on the table's index."""
        self.require_times()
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
        if self.missing_base:
            return False
        return vector not in self.table or self.table[vector].notna().all()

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


def _detach_attrs(table: pd.DataFrame) -> dict[Any, Any]:
    """Take a table's ``attrs`` off it, since pandas would copy them at every step."""
    attrs = table.attrs
    table.attrs = {}
    return attrs


def _flat(values: Mapping[str, Any]) -> dict[str, Any]:
    """``values`` with each list spread out as name@0, name@1, ..."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list):
            flat |= {f"{name}@{k}": x for k, x in enumerate(value)}
        else:
            flat[name] = value
    return flat
