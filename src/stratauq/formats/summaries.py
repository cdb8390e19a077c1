"""Eclipse summary files, as OPM Flow and most other reservoir simulators write them."""

import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import resfo
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError
from stratauq.formats.files import write_files
from stratauq.formats.summary_files import SUFFIX, file_arrays, header_file, step_files
from stratauq.formats.vectors import WORD, characters, header_arrays, texts, vector_names

MAX_RESTARTS = 200  # past this, a case is taken to name itself as its base


@dataclass(frozen=True)
class _Case:
    """One case's own steps, as ``read_summary`` gives them.

    Attributes
    ----------
    reports
        The number of the report that each step belongs to.
    base, restart
        The case that this one restarts from, and at which report; 0 if that is not stated.
    """

    table: pd.DataFrame
    reports: NDArray
    base: Path | None
    restart: int


def read_summary(
    path: str | Path, vectors: Collection[str] | None = None, *, base_needed: bool = True
) -> pd.DataFrame:
    """The vectors of a case, given any of its summary files.

    A restarted case begins with the steps of its base case, up to the restart.

    Parameters
    ----------
    vectors
        If given, only these need be unambiguous; any other whose name stands for two different
        vectors, as when long well names are cut short, is left out instead of refused.
    base_needed
        If false, a missing base case is no error, and is named in ``attrs["missing_base"]``.

    Returns
    -------
    pandas.DataFrame
        Indexed by days, with ERT's names as columns: ``FOPT``, ``WBHP:INJ``, ``RPR:2``,
        ``ROFT:1-2``, ``BPR:5,1,3``. ``attrs`` has their ``units``, the ``start``, the grid's
        ``shape``, and the days of the ``reports``: the steps that the deck asked for.
    """
    path = Path(path)
    case = _case(path, vectors)
    table, restart = case.table, case.restart
    attrs = table.attrs
    parts = [table]
    while case.base is not None:
        beside = path.with_name(case.base.name)  # where it is if both were moved
        found = header_file(case.base) or header_file(beside)
        if found is None or found.samefile(header_file(path) or path):
            if base_needed:
                raise InputError(
                    f"{path} is a restart of {case.base}, which is missing. Put it back."
                )
            attrs["missing_base"] = str(case.base)
            break
        if len(parts) > MAX_RESTARTS:
            raise InputError(f"{path} is a restart of cases that are restarts of each other.")
        case = _case(found, vectors)
        earlier = case.table
        shift = (earlier.attrs["start"] - attrs["start"]) / pd.Timedelta(days=1)
        earlier.index += shift
        # The base may go on past the restart, into a future that this case replaces.
        past = earlier.index < parts[0].index[0]
        if restart:
            past &= case.reports <= restart
        if past.any():
            ends = np.add(earlier.attrs["reports"], shift)
            attrs["reports"] = ends[ends <= earlier.index[past][-1]].tolist() + attrs["reports"]
            parts.insert(0, earlier[past].reindex(columns=table.columns))
        restart = min((x for x in (restart, case.restart) if x), default=0)
    if len(parts) > 1:
        table = pd.concat(parts)
    table.attrs = attrs
    return table


def write_summary(path: str | Path, table: pd.DataFrame) -> None:
    """Write a table such as ``read_summary`` gives as CASE.SMSPEC and CASE.UNSMRY.

    ``path`` is either file, or CASE alone. Values are kept in single precision. Without
    ``attrs["reports"]``, each row is a report step.
    """
    case = SUFFIX.sub("", str(path))
    start = pd.Timestamp(table.attrs["start"])
    units = {"TIME": "DAYS"} | table.attrs.get("units", {})
    names = ["TIME", *(name for name in table if name != "TIME")]
    times = table.index.to_numpy(float) * _per_day(units["TIME"])
    microseconds = start.second * 10**6 + start.microsecond
    header = header_arrays(names, table.attrs.get("shape")) | {
        "UNITS": characters([units.get(name, "") for name in names]),
        "STARTDAT": np.array(
            [start.day, start.month, start.year, start.hour, start.minute, microseconds], np.int32
        ),
    }
    ends_report = table.index.isin(table.attrs.get("reports", table.index))
    steps: list[tuple[str, Any]] = []
    for k, row in enumerate(np.column_stack([times, table[names[1:]]]).astype(np.float32)):
        number = np.array([k], np.int32)
        if k == 0 or ends_report[k - 1]:
            steps.append(("SEQHDR", number))
        steps += [("MINISTEP", number), ("PARAMS", row)]
    contents = {}
    for suffix, arrays in ((".SMSPEC", header.items()), (".UNSMRY", steps)):
        stream = io.BytesIO()
        resfo.write(stream, [(key.ljust(WORD), values) for key, values in arrays])
        contents[Path(case + suffix)] = stream.getvalue()
    write_files(contents)


def _case(path: Path, vectors: Collection[str] | None) -> _Case:
    try:
        file = header_file(path)
        if file is None:
            raise FileNotFoundError("there is no SMSPEC file")
        header = dict(file_arrays(file))
        names = vector_names(header)
        units = texts(header["UNITS"])
        values, reports = _steps(step_files(file, path), len(names))
        time = names.index("TIME")
        start = _start(header["STARTDAT"].tolist())
    except (OSError, ValueError, KeyError, resfo.ResfoParsingError) as error:
        raise InputError(f"The summary {path.stem} is missing or cut off ({error}).") from None
    if not len(values):
        raise InputError(f"The summary {path.stem} has no time steps.")
    days = values[:, time] / _per_day(units[time])
    kept = days <= np.minimum.accumulate(days[::-1])[::-1]  # steps done again replace the first try
    ends_report = np.diff(reports, append=-1) != 0
    columns = _distinct(names, values, vectors, path)
    table = pd.DataFrame(
        values[kept][:, list(columns.values())], pd.Index(days[kept], name="days"), list(columns)
    )
    table.attrs = {
        "units": {name: units[k] for name, k in columns.items()},
        "start": start,
        "shape": tuple(header["DIMENS"][1:4].tolist()),
        "reports": days[kept & ends_report].tolist(),
    }
    base, restart = _restart(header, path)
    if not days[reports == 1].any():  # a report that holds only the initial state is number 0
        reports = reports - 1
    return _Case(table, restart + reports[kept], base, restart)


def _steps(files: list[Path], width: int) -> tuple[NDArray, NDArray]:
    """The values (steps, vectors), and each step's report, counted from 1."""
    steps, reports = [], []
    report = 0
    for file in files:
        for key, values in file_arrays(file):
            if key == "SEQHDR":
                report += 1
            elif key == "PARAMS":
                steps.append(values)
                reports.append(report)
    return np.array(steps, dtype=float).reshape(len(steps), width), np.array(reports)


def _start(stamp: list[int]) -> pd.Timestamp:
    """From STARTDAT, which may lack the time of day."""
    day, month, year, hour, minute, microseconds = [*stamp, 0, 0, 0][:6]
    return pd.Timestamp(year, month, day, hour, minute) + pd.Timedelta(microseconds, "us")


def _per_day(unit: str) -> int:
    return 24 if unit == "HOURS" else 1


def _restart(header: dict[str, Any], path: Path) -> tuple[Path | None, int]:
    """The base case, whose name is cut into words; and the report, which DIMENS may end with."""
    words = [x if isinstance(x, bytes) else x.encode("latin-1") for x in header.get("RESTART", [])]
    (name,) = texts([b"".join(word.ljust(WORD) for word in words)])
    if not name:
        return None, 0
    report = int(header["DIMENS"][5]) if len(header["DIMENS"]) > 5 else 0
    return path.parent / name.replace("\\", "/"), max(0, report)


def _distinct(
    names: list[str], values: NDArray, vectors: Collection[str] | None, path: Path
) -> dict[str, int]:
    """Each name's column. A deck may ask for a vector twice, but then the values agree."""
    columns: dict[str, int] = {}
    ambiguous = {""}  # an unused place
    for k, name in enumerate(names):
        first = columns.setdefault(name, k)
        if not name or first == k:
            continue
        if not np.array_equal(values[:, first], values[:, k], equal_nan=True):
            if vectors is None or name in vectors:
                raise ColumnError(
                    f"The summary {path.stem} has two different vectors called {name}. Give the "
                    "wells or groups names that differ in their first eight characters."
                )
            ambiguous.add(name)
    return {name: k for name, k in columns.items() if name not in ambiguous}
