"""The checked table of runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError, some
from stratauq.runs import names
from stratauq.runs.cells import as_quantities
from stratauq.runs.series import family, find_columns, require_columns

MIN_RUNS = 10  # fewer cannot be both fitted and held out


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
            self._unit(name, columns[0]),
            columns,
            None if proxy is None else proxy.set_axis(times or columns, axis=1),
        )

    def _numbers(self, columns: list[str]) -> pd.DataFrame:
        markers = [x for x in self.markers if x]
        table = as_quantities(self.table[columns], self.place, markers)
        if 0 in self.markers:  # a history may start at 0, so only zeros to its end are marks
            table = table.mask((table.fillna(0) == 0).iloc[:, ::-1].cummin(axis=1).iloc[:, ::-1])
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
            by_time = {
                t: x for x, t in find_columns(self.table.columns, names.PROXY + name).items()
            }
            columns = [by_time.get(time, "") for time in found.values()]
        present = [x for x in columns if x in self.table]
        return self._numbers(present).reindex(columns=columns) if present else None

    def _unit(self, name: str, column: str) -> str | None:
        for label in dict.fromkeys(f"{x}_unit" for x in (column, family(column), name)):
            if label in self.table and len(units := self.table[label].dropna().unique()):
                if len(units) > 1:
                    raise InputError(
                        f"The runs give {name!r} in several units, {some(units)}. Convert them."
                    )
                return str(units[0])
        bracket = re.search(r"[\[(](\D.*)[\])]$", column) if column != name else None
        return bracket[1] if bracket else self.units.get(column, self.units.get(family(column)))

    def of_rows(self, rows: pd.Index) -> "Results":
        """With only these rows."""
        table, full, failed = (x.loc[rows] for x in (self.table, self.full, self.failed))
        return replace(self, table=table, full=full, failed=failed)

    def by_series(self, columns: list[str]) -> dict[str, NDArray]:
        """Those of ``columns`` that hold numbers, as (runs, times) for each series."""
        table = self.table.loc[self.full, columns].select_dtypes("number")
        values = table.to_numpy(float, na_value=np.nan, copy=True)
        values[self.failed[self.full]] = np.nan
        series: dict[str, list[int]] = {}
        for k, name in enumerate(table):
            series.setdefault(family(name), []).append(k)
        return {name: values[:, part] for name, part in series.items()}


@dataclass(frozen=True)
class Runs:
    """A table of runs whose every row and column has a known meaning.

    Each Series and DataFrame is indexed by the row in the file.

    Attributes
    ----------
    place
        The file's name, for messages.
    inputs
        Shape (runs, inputs), with no missing value. One row a full run, failed ones too.
    outputs
        The requested ones. ``output`` gives any other.
    labels
        Each run's id, or its row.
    groups
        Runs with one label are held out together. None if every run stands alone.
    fair
        Whether each run is a fair draw, and was not chosen or suggested.
    design
        ``sample``, ``chosen`` or ``suggested``, for every run and every row of the population.
    reasons
        What a status says of each run that it does not call a success. NaN for the others.
    realization, realizations
        The column that says which geology a run had, and its value for each run.
    roles
        Of every column of the file.
    population
        If the table has a proxy: the inputs and the realization of every row, the full runs too.
    fixed
        The declared value of each input that is declared constant but varies in the runs.
    laws
        The declared laws of the other inputs, if any are declared.
    count
        The number of full runs in the file, with any that lack an input.
    """

    place: str
    inputs: pd.DataFrame
    outputs: dict[str, Output]
    labels: pd.Series
    groups: pd.Series | None
    fair: pd.Series
    design: pd.Series
    reasons: pd.Series
    folders: pd.Series | None
    realization: str | None
    realizations: pd.Series | None
    roles: dict[str, str]
    notes: list[str]
    population: pd.DataFrame | None
    fixed: dict[str, Any]
    laws: dict[str, Any] | None
    count: int
    results: Results = field(repr=False)

    def output(self, name: str) -> Output:
        """Any numeric column or series of the table, such as ``WBHP:P1@2028-01-01``."""
        return self.outputs[name] if name in self.outputs else self.results.output(name)

    def describe(self) -> str:
        """The inputs, and the columns that are set aside, in two lines."""
        fields = [f"the field of each {x}" for x, role in self.roles.items() if role == "field"]
        inputs = f"Inputs: {', '.join([*self.inputs, *fields]) or 'the realizations alone'}"
        aside = set_aside(self.roles)
        return f"{inputs}\nNot inputs: {aside}. --use changes that." if aside else inputs


def counted_as_fair(fair: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The runs that stand for the inputs' law: the ``fair`` ones, or all if those are too few."""
    return fair if fair.sum() >= MIN_RUNS else np.ones(len(fair), bool)


def set_aside(roles: Mapping[str, str], most: int = 20) -> str:
    """The columns and series that are not used, each with its role."""
    used = ("input", "output", "unit", "proxy", "field")
    unused = {family(name): role for name, role in roles.items() if role not in used}
    listed = ", ".join(f"{name} ({role})" for name, role in list(unused.items())[:most])
    return listed + (f" and {len(unused) - most} more" if len(unused) > most else "")
