"""One table from what was read of each run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.histories import Moment
from stratauq.ensembles.outputs import reaches
from stratauq.ensembles.store import Outcome
from stratauq.formats import ERROR, FAILED, FOLDER, OK, STATUS, between_steps


class Steps(TypedDict):
    """A series on a run's own steps, as the store holds it. ``start`` is the date of day 0."""

    days: list[float]
    values: list[float]
    held: bool
    start: str | None


def is_steps(value: Any) -> bool:
    """Whether a stored output is ``Steps``."""
    return isinstance(value, Mapping) and "held" in value


def tabulate(
    outcomes: Sequence[Outcome], folders: Sequence[str], end: Moment | str | None
) -> pd.DataFrame:
    """A row for each outcome: ``run_status``, the outputs, ``run_error`` and ``run_folder``.

    With no ``end``, a run that stops before the longest counts as failed.
    """
    if end is None:
        outcomes = _with_short_runs_failed(outcomes)
    rows = _on_common_steps([{} if isinstance(x, str) else x["run_outputs"] for x in outcomes])
    errors = [x if isinstance(x, str) else None for x in outcomes]
    fullest = max(rows, key=len, default={})  # its columns lead, so that dates stay in order
    table = pd.DataFrame(rows, range(len(rows)))
    table = table[list(dict.fromkeys([*fullest, *table]))]
    table = table.drop(columns=[STATUS, ERROR, FOLDER], errors="ignore")
    status = pd.Series([OK if x is None else FAILED for x in errors], name=STATUS)
    rest = pd.DataFrame({ERROR: np.array(errors, object), FOLDER: folders})
    return pd.concat([status, table, rest], axis=1)


def _with_short_runs_failed(outcomes: Sequence[Outcome]) -> list[Outcome]:
    # Where every run has a lone row, its first column is an output like the others. The first
    # release stored days only for summaries, which are histories.
    histories = [x for x in outcomes if not isinstance(x, str) and x.get("run_is_history", True)]
    longest = max((x["run_days"] for x in histories if x["run_days"]), default=-math.inf)

    def judged(outcome: Outcome) -> Outcome:
        day = None if isinstance(outcome, str) else outcome["run_days"]
        if day is None or reaches(day, longest):
            return outcome
        return (
            f"The results stop early, at day {day:g}; others reach {longest:g}. State end in the "
            'study to run it again, or end = "any" to accept it.'
        )

    return list(map(judged, outcomes))


def _on_common_steps(rows: list[Row]) -> list[Row]:
    """Put each series that has a run's own steps on those of the first run that goes furthest."""
    common = {}
    for name in {name for row in rows for name, x in row.items() if is_steps(x)}:
        furthest = max((row[name] for row in rows if name in row), key=lambda x: x["days"][-1])
        common[name] = np.array(furthest["days"]), np.array(_labels(furthest))
    if not common:
        return rows

    def spread(row: Row) -> Row:
        columns: Row = {}
        for name, value in row.items():
            if is_steps(value):
                columns |= _resampled(name, value, *common[name])
            else:
                columns[name] = value
        return columns

    return list(map(spread, rows))


def _resampled(name: str, steps: Steps, days: NDArray, labels: NDArray) -> Row:
    """The columns name@label, for those ``days`` that the run covers."""
    within = reaches(steps["days"][-1], days) & reaches(days, steps["days"][0])
    values = between_steps(pd.Series(steps["values"], steps["days"]), days, steps["held"])
    return {f"{name}@{x}": value for x, value in zip(labels[within], values[within], strict=True)}


def _labels(steps: Steps) -> list[str]:
    """Dates if every step ends at midnight, and else the times themselves."""
    if steps["start"]:
        moments = pd.Timestamp(steps["start"]) + pd.to_timedelta(steps["days"], "D").round("min")
        if moments.is_normalized and moments.is_unique:
            return [str(x) for x in moments.date]
    # A summary's times are in single precision, and as doubles would print with stray digits.
    single = np.array(steps["days"], np.float32)
    times = single if np.array_equal(single, steps["days"]) else np.array(steps["days"], float)
    return [np.format_float_positional(x, trim="-") for x in times]
