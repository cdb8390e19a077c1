"""Outputs, made from the cells of a table of runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError, some
from stratauq.runs import names
from stratauq.runs.cells import as_quantities
from stratauq.runs.series import family, find_columns, require_columns


@dataclass(frozen=True)
class Output:
    """One output of the runs: a number, or a series.

    Attributes
    ----------
    values
        Shape (runs, times), with NaN where a run failed or had stopped. The columns are the
        times; or for a number, its one name.
    times
        Numbers, or dates as text, in order. None for a number.
    columns
        The file's name for each column of ``values``.
    proxy
        A cheap model's values at the same times, for each row of the population. NaN where it
        failed.
    """

    values: pd.DataFrame
    times: list[Any] | None
    unit: str | None
    columns: list[str]
    proxy: pd.DataFrame | None


@dataclass(frozen=True)
class Results:
    """The cells from which outputs are made.

    ``full`` says which rows are full runs, and ``failed`` which of them a status rejects.
    """

    table: pd.DataFrame
    place: str
    units: Mapping[str, str]
    markers: tuple[float, ...]
    full: pd.Series
    failed: pd.Series

    def output(self, name: str) -> Output:
        """The column or the series called ``name``."""
        found = require_columns(self.table.columns, name, self.place)
        columns = list(found)
        times = list(found.values()) if len(found) > 1 else None
        values = self._numbers(columns)
        values = values[~self._rejected(columns[0])].reindex(values.index[self.full])
        proxy = self._proxy(name, found)
        return Output(
            values.set_axis(times or columns, axis=1),
            times,
            self.unit(name, columns[0]),
            columns,
            None if proxy is None else proxy.set_axis(times or columns, axis=1),
        )

    def _numbers(self, columns: list[str]) -> pd.DataFrame:
        markers = [x for x in self.markers if x]
        table = as_quantities(self.table[columns], self.place, markers)
        if 0 in self.markers:  # a history may start at 0, so only zeros to its end are marks
            backwards = (table.fillna(0) == 0).iloc[:, ::-1]
            table = table.mask(backwards.cummin(axis=1).iloc[:, ::-1])
        return table

    def _rejected(self, column: str) -> pd.Series:
        """The failed runs, but for those whose series breaks off: they keep what they reached."""
        if not self.failed.any() or family(column) == column:
            return self.failed
        series = self._numbers(list(find_columns(self.table.columns, family(column))) or [column])
        return self.failed & series.iloc[:, -1].notna()

    def _proxy(self, name: str, found: Mapping[str, Any]) -> pd.DataFrame | None:
        columns = [names.PROXY + x for x in found]
        if not any(x in self.table for x in columns):
            theirs = find_columns(self.table.columns, names.PROXY + name)
            by_time = {time: column for column, time in theirs.items()}
            columns = [by_time.get(time, "") for time in found.values()]
        present = [x for x in columns if x in self.table]
        return self._numbers(present).reindex(columns=columns) if present else None

    def unit(self, name: str, column: str) -> str | None:
        """That of the output ``name``, which begins with ``column``."""
        for label in dict.fromkeys(x + names.UNIT for x in (column, family(column), name)):
            units = self.table[label].dropna().unique() if label in self.table else []
            if len(units) > 1:
                raise InputError(
                    f"The runs give {name!r} in several units, {some(units)}. Convert them."
                )
            if len(units):
                return str(units[0])
        bracket = re.search(r"[\[(](\D.*)[\])]$", column) if column != name else None
        return bracket[1] if bracket else self.units.get(column, self.units.get(family(column)))

    def of_rows(self, rows: pd.Index) -> Results:
        """With only these rows."""
        return replace(
            self, table=self.table.loc[rows], full=self.full.loc[rows], failed=self.failed.loc[rows]
        )

    def by_series(self, columns: list[str]) -> dict[str, NDArray]:
        """Those of ``columns`` that hold numbers, as (runs, times) for each series."""
        table = self.table.loc[self.full, columns].select_dtypes("number")
        values = table.to_numpy(float, na_value=np.nan, copy=True)
        values[self.failed[self.full]] = np.nan
        series: dict[str, list[int]] = {}
        for k, name in enumerate(table):
            series.setdefault(family(name), []).append(k)
        return {name: values[:, part] for name, part in series.items()}
