"""What each run gives for each observation."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError, some, suggestion
from stratauq.runs import names
from stratauq.runs.cells import as_quantities
from stratauq.runs.observations import refuse_rows
from stratauq.runs.results import Output, Results
from stratauq.runs.series import as_moments, family, find_columns, time_label
from stratauq.runs.table import Runs

CLOSEST_LINK = 0.9999  # errors that are one shared bias keep a hundredth of their own
PRESSURES = {"bara": "bar", "bars": "bar", "barsa": "bar", "psia": "psi", "psisa": "psi"}
REPEATED = "repeat an earlier row. Delete them"


@dataclass(frozen=True)
class Simulated:
    """The observations' ``table``, with ``runs`` (runs, observations) and the ``proxy``'s rows.

    The table is in order of series and time. ``link`` is the correlation of an error with that of
    the row before. Between the runs' times, ``error`` also holds that of the interpolation.
    """

    table: pd.DataFrame
    runs: pd.DataFrame
    proxy: pd.DataFrame | None


def simulated_observations(observations: pd.DataFrame, runs: Runs) -> Simulated:
    """Find each observation among the columns of the ``runs``, between their times if need be."""
    place = observations.attrs["place"]
    table = observations.copy(deep=False)
    table.attrs = {}
    single = table["series"].isin(runs.results.table.columns) & (table["time"] == "")
    blocks = [_series(*found, place) for found in _outputs(table[~single], runs, place)]
    if single.any():
        blocks.append(_numbers(table[single], runs.results, place))
    rows = runs.inputs.index if runs.population is None else runs.population.index
    full = pd.concat([x.runs.reindex(runs.inputs.index) for x in blocks], axis=1, ignore_index=True)
    proxies = [x.runs[:0] if x.proxy is None else x.proxy for x in blocks]
    cheap = pd.concat([x.reindex(rows) for x in proxies], axis=1, ignore_index=True)
    table = pd.concat([x.table for x in blocks], ignore_index=True)
    table = table[["name", "series", "time", "unit", "value", "error", "link"]]
    return Simulated(table, full, cheap if cheap.notna().to_numpy().any() else None)


def _series(name: str, part: pd.DataFrame, output: Output, place: str) -> Simulated:
    _require_unit(part["unit"], output.unit, name, place)
    stored, wanted, labels = _times(part["time"], output, name, place)
    part = part.assign(time=labels, moment=wanted).sort_values("moment", kind="stable")
    # Two gauges may be read on one day, but a row that was pasted twice would count double.
    refuse_rows(part.duplicated(["moment", "value"]), place, REPEATED)
    wanted = part["moment"].to_numpy()
    part = part.assign(
        name=[name if x is None else f"{name}@{time_label(x)}" for x in part["time"]],
        unit=output.unit,
        error=np.hypot(part["error"], _bend(output.values.to_numpy(float), stored, wanted)),
        link=_links(wanted, part["correlation_time"].to_numpy()),
    )
    proxy = None if output.proxy is None else _between(output.proxy, stored, wanted)
    return Simulated(part, _between(output.values, stored, wanted), proxy)


def _links(times: NDArray, correlation_times: NDArray) -> NDArray:
    """The correlation of each error with the one before, which decays exponentially."""
    gaps = np.diff(times, prepend=-np.inf)
    linked = correlation_times > 0
    links = np.zeros(len(times))
    links[linked] = np.exp(-gaps[linked] / correlation_times[linked])
    return links.clip(max=CLOSEST_LINK)


def _numbers(part: pd.DataFrame, results: Results, place: str) -> Simulated:
    """Observations of columns that have no time, all at once since there may be thousands."""
    refuse_rows(part.duplicated(["series", "value"]), place, REPEATED)
    columns = part["series"].tolist()
    units = {name: results.unit(name, name) for name in columns}
    for name, given in part.loc[part["unit"] != ""].groupby("series")["unit"]:
        _require_unit(given, units[name], name, place)

    def values_of(wanted: list[str]) -> pd.DataFrame:
        cells = results.table.reindex(columns=list(dict.fromkeys(wanted)))
        return as_quantities(cells, results.place, results.markers)[wanted]

    part = part.assign(name=columns, time=None, unit=[units[x] for x in columns], link=0.0)
    full = values_of(columns)[results.full & ~results.failed]
    return Simulated(part, full, values_of([names.PROXY + x for x in columns]))


def _outputs(
    table: pd.DataFrame, runs: Runs, place: str
) -> Iterator[tuple[str, pd.DataFrame, Output]]:
    """Each series that is observed, with its rows and the runs' values."""
    results = runs.results
    columns: dict[str, list[str]] = {}
    for column in results.table.columns:
        columns.setdefault(family(column).removeprefix(names.PROXY), []).append(column)
    for name, part in table.groupby("series", sort=False):
        if name in runs.outputs:
            yield name, part, runs.outputs[name]
        elif name in columns:  # a table may have thousands of columns, so each is searched once
            narrow = results.table[columns[name] + columns.get(name + names.UNIT, [])]
            yield name, part, replace(results, table=narrow).output(name)
        elif find_columns(results.table.columns, name):
            yield name, part, results.output(name)
        else:
            raise ColumnError(
                f"{place}: rows {some(part.index)} name {name!r}, which {runs.place} does not "
                f"have. {suggestion(name, columns)}"
            )


def _require_unit(given: pd.Series, unit: str | None, name: str, place: str) -> None:
    stated = [x for x in given.unique() if x]
    if not stated:
        return
    expected = _plain_unit(unit or stated[0])
    if others := [x for x in stated if _plain_unit(x) != expected]:
        conflict = f"the runs give it in {unit}" if unit else f"also in {stated[0]}"
        raise InputError(
            f"{place} gives {name!r} in {others[0]}, but {conflict}. Convert the values and their "
            "errors."
        )


def _plain_unit(unit: str) -> str:
    plain = re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", unit).lower())
    return re.sub(r"/d$", "/day", PRESSURES.get(plain, plain))


def _times(
    given: pd.Series, output: Output, name: str, place: str
) -> tuple[NDArray, NDArray, list[Any]]:
    """The runs' times and the observations' on one axis, in days for dates; and their labels."""
    first = output.columns[0]
    stamp = first[len(family(first)) + 1 :]  # of a series with one time, such as rate@10
    times = output.times or ([stamp] if stamp else [])
    if not times:
        refuse_rows(given != "", place, f"have a time, but {name!r} is one number in the runs")
        return np.zeros(1), np.zeros(len(given)), [None] * len(given)
    if len(times) == 1:
        given = given.replace("", str(times[0]))
    refuse_rows(
        given == "", place, f"have no time, but {name!r} is a series. Write {name}@{times[0]}"
    )
    stored, wanted = (pd.to_numeric(pd.Series(x), errors="coerce") for x in (times, given))
    labels = wanted.tolist()
    if stored.notna().all():
        refuse_rows(wanted.isna(), place, f"have a date, but the runs' times are like {times[0]}")
    else:
        refuse_rows(
            wanted.notna(), place, f"have a number for a time, but the runs have {times[0]}"
        )
        dates = [as_moments(pd.Series(x, name="time"), place) for x in (times, given)]
        stored, wanted = ((x - dates[0].iloc[0]) / pd.Timedelta(days=1) for x in dates)
        labels = [time_label(x) for x in dates[1]]
    outside = (wanted < stored.iloc[0]) | (wanted > stored.iloc[-1])
    span = f"{times[0]} to {times[-1]}"
    refuse_rows(
        outside, place, f"lie outside the times of {name!r} in the runs, {span}. Delete them"
    )
    return stored.to_numpy(float), wanted.to_numpy(float), labels


def _between(values: pd.DataFrame, stored: NDArray, wanted: NDArray) -> pd.DataFrame:
    """At the times ``wanted``, along straight lines between those ``stored``."""
    known = values.to_numpy(float)
    after = np.searchsorted(stored, wanted)
    before = np.where(stored[after] == wanted, after, after - 1)
    steps = np.where(before == after, 1, stored[after] - stored[before])  # on a time, any will do
    share = (wanted - stored[before]) / steps
    return pd.DataFrame(known[:, before] * (1 - share) + known[:, after] * share, values.index)


def _bend(values: NDArray, stored: NDArray, wanted: NDArray) -> NDArray:
    """How far a straight line may be off at the times ``wanted``, from the runs' own curvature."""
    if len(stored) < 3:
        return np.zeros(len(wanted))
    slopes = np.diff(values, axis=1) / np.diff(stored)
    second = pd.DataFrame(np.diff(slopes, axis=1) / (stored[2:] - stored[:-2]))
    typical = np.pad(np.sqrt((second**2).mean().fillna(0).to_numpy()), 1, mode="edge")
    after = np.searchsorted(stored, wanted).clip(1)
    curvature = np.maximum(typical[after - 1], typical[after])
    return curvature * (wanted - stored[after - 1]) * (stored[after] - wanted)
