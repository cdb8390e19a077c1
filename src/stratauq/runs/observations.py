"""A table of observations, as people write it."""

import re

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError, LimitError, some
from stratauq.runs.cells import as_quantity
from stratauq.runs.series import family, time_label
from stratauq.runs.sources import Table, open_table

REQUIRED = ("name", "value", "error")
OPTIONAL = ("time", "unit", "min_error", "correlation_time")
SYNONYMS = {"date": "time", "units": "unit"}
MOST_OBSERVATIONS = 100_000
_HEADER = re.compile(r"(.*?)\s*(?:[\[(](.*)[\])])?")


def read_observations(observed: Table) -> pd.DataFrame:
    """One row an observation, as in the file. A row with no value is left out.

    Returns
    -------
    pandas.DataFrame
        ``series``; ``time``, as text; ``value``; ``error``, one standard deviation in the
        value's ``unit``; and ``correlation_time``. ``attrs`` has ``place`` and ``notes``.
    """
    source = open_table(observed, None, ["value"], "The observations", percents=True)
    place = source.place
    table, units = _named(source.table, dict(source.units), place)
    if len(table) > MOST_OBSERVATIONS:
        raise LimitError(f"{place} has over {MOST_OBSERVATIONS:,} rows. Average them by month.")
    table = table.assign(value=as_quantity(table["value"], place))
    blank = table.index[table["value"].isna()]
    table = table.dropna(subset="value")
    if table.empty:
        raise InputError(f"{place} has no row with a value.")
    series, times = _series_and_times(table, place)
    errors = np.fmax(
        _errors(table, "error", units, place), _errors(table, "min_error", units, place)
    )
    refuse_rows(
        ~(errors > 0),
        place,
        "have no error above zero. Give one standard deviation, or a percentage; where a value "
        "can be 0, add a column min_error",
    )
    memory = as_quantity(table["correlation_time"], place).fillna(0)
    refuse_rows(memory < 0, place, "have a correlation_time below zero")
    found = pd.DataFrame(
        {
            "series": series,
            "time": times,
            "unit": _texts(table["unit"]).replace("", units.get("value", "")),
            "value": table["value"],
            "error": errors,
            "correlation_time": memory,
        }
    )
    notes = [f"{place}: rows {some(blank)} have no value, and were skipped."] if len(blank) else []
    found.attrs = {"place": place, "notes": notes}
    return found


def _series_and_times(table: pd.DataFrame, place: str) -> tuple[pd.Series, pd.Series]:
    """A row's time stands in its name, after an @, or in the column of times."""
    labels = table["name"].astype("string").str.strip().fillna("")
    refuse_rows(labels == "", place, "have no name. Give each the name of a column of the runs")
    series = labels.map(family)
    stamped = pd.Series([x[len(y) + 1 :] for x, y in zip(labels, series, strict=True)], table.index)
    given = _texts(table["time"])
    refuse_rows(
        (stamped != "") & (given != "") & (stamped != given), place, "have two times. Keep one"
    )
    return series.astype(object), stamped.where(stamped != "", given)


def _named(
    table: pd.DataFrame, units: dict[str, str], place: str
) -> tuple[pd.DataFrame, dict[str, str]]:
    """With the columns under their plain names, and the units that their headers give."""
    found: dict[str, pd.Series] = {}
    for header in table:
        match = _HEADER.fullmatch(header)
        words, unit = match.groups() if match else (header, None)
        name = re.sub(r"[ -]", "_", words.lower())
        name = SYNONYMS.get(name, name)
        if name in found:
            raise ColumnError(f"{place} has two columns for {name!r}. Keep one.")
        if name in REQUIRED + OPTIONAL:
            found[name] = table[header]
            units[name] = unit or units.get(header, "")
    for name in REQUIRED:
        if name not in found:
            raise ColumnError(
                f"{place} has no column {name!r}. It needs name, value and error, with a row for "
                f"each observation; it has {some(table.columns, 10)}."
            )
    return pd.DataFrame(found).reindex(columns=REQUIRED + OPTIONAL), units


def _texts(column: pd.Series) -> pd.Series:
    texts = column.astype(object).where(column.notna(), "").map(str).str.strip()
    return texts.map(time_label)


def _errors(table: pd.DataFrame, name: str, units: dict[str, str], place: str) -> pd.Series:
    marked = _texts(table[name]).str.endswith(("%", "％"))
    # A cell with a per cent sign is read as a fraction.
    sizes = as_quantity(table[name], place, ())
    refuse_rows(sizes < 0, place, f"have an {name} below zero")
    if units.get(name) == "%" and units.get("value") != "%":
        return sizes.where(marked, sizes / 100) * table["value"].abs()
    if units.get(name) and units.get("value") not in ("", units[name]):
        raise InputError(f"{place} has values in {units['value']} but {name} in {units[name]}.")
    return sizes.where(~marked, sizes * table["value"].abs())


def refuse_rows(bad: pd.Series, place: str, fault: str) -> None:
    """Name the rows that are ``bad``, if any are."""
    if bad.any():
        raise InputError(f"{place}: rows {some(bad.index[bad])} {fault}.")
