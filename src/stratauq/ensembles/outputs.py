"""One output of a run: a series, taken at some moments or reduced to one number."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from stratauq.ensembles.histories import History, Moment
from stratauq.errors import ColumnError, InputError
from stratauq.formats import between_steps

REDUCTIONS = ("last", "max", "min", "rise")
CALENDARS = {"yearly": "YS", "monthly": "MS"}  # the first of each year, and of each month
ALL = "all"
ROUNDING = 1e-6  # summaries hold times in single precision


@dataclass(frozen=True)
class Output:
    """A ``vector`` of the results, or a ``formula``; ``at`` some moments, or else reduced.

    Its ``repr`` is part of ``Reader.version``, under which runs are stored.
    """

    vector: str
    at: Moment | list[Moment] | str | None = None
    reduce: str | None = None
    initial: float | None = None
    formula: str | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Curve:
    """A series, indexed by day.

    Attributes
    ----------
    held
        Whether each value stands for the whole step that ends at its day, as a rate's does.
    labels
        A name for each day, if the days were asked for. Otherwise they are the run's own steps.
    """

    series: pd.Series
    held: bool = False
    labels: list[str] | None = None

    def columns(self, name: str) -> dict[str, float]:
        """The value at each label, as name@label."""
        assert self.labels is not None
        return {f"{name}@{x}": value for x, value in zip(self.labels, self.series, strict=True)}


type Value = float | Curve


def pick(output: Output, history: History, open_ended: bool) -> Value:
    """A vector's output. If ``open_ended``, a series just lacks the moments after the run's end."""
    curve = Curve(history.series(output.vector), history.holds(output.vector))
    whole = history.is_whole(output.vector)
    if not whole and output.reduce not in (None, "last"):
        raise ColumnError(
            f"The {output.reduce} of {output.vector} needs the history before the restart, from "
            f"{history.missing_base or 'a base case that lacks this vector'}. Put it back."
        )
    if whole and curve.held and output.at is not None and curve.series.index[0] > 0:
        first = pd.Series(curve.series.iloc[0], [0.0])  # the first step begins at day 0
        curve = Curve(pd.concat([first, curve.series]), held=True)
    return taken(curve, output, history, open_ended)


def taken(curve: Curve, output: Output, history: History, open_ended: bool) -> Value:
    """What the output's ``at`` or ``reduce`` makes of a curve."""
    at = output.at
    if at is None:
        return _reduced(curve.series, output, history)
    history.require_times()
    if at == ALL:
        return _at_every_step(curve, history)
    if not isinstance(at, list | str):
        return float(_at(curve, [at], history)[0])
    moments = at if isinstance(at, list) else _calendar(at, curve.series, history)
    if open_ended:
        moments = [x for x in moments if reaches(curve.series.index[-1], history.day(x))]
    values = pd.Series(_at(curve, moments, history), list(map(history.day, moments)), float)
    return Curve(values, curve.held, list(map(str, moments)))


def _at_every_step(curve: Curve, history: History) -> Curve:
    """At a summary's report steps, if it has several, or else at every row."""
    times = curve.series.index
    days = [day for day in history.reports or [] if day >= times[0]]
    if len(days) < 2:
        days = list(dict.fromkeys(times))
    if history.is_summary:
        days = [day for day in days if day > 0]
    return Curve(pd.Series(between_steps(curve.series, days, curve.held), days), curve.held)


def _reduced(series: pd.Series, output: Output, history: History) -> float:
    match output.reduce:
        case "max":
            return float(series.max())
        case "min":
            return float(series.min())
        case "rise":
            return float(series.max() - _initial(series, output, history))
        case _:
            return float(series.iloc[-1])


def _initial(series: pd.Series, output: Output, history: History) -> float:
    if output.initial is not None:
        return output.initial
    if history.is_summary and series.index[0] > 0:
        raise ColumnError(
            f"The summary begins at day {series.index[0]:g}, when {output.vector} is already "
            f"{series.iloc[0]:g}, so its rise is not known. Give the output its initial value, as "
            "in initial = 200. No run will be repeated."
        )
    return series.iloc[0]


def _calendar(every: str, series: pd.Series, history: History) -> list[Moment]:
    if history.start is None:
        raise ColumnError(f'at = "{every}" needs results with dates. Give a list, or "all".')
    end = history.start + pd.Timedelta(days=series.index[-1] * (1 + ROUNDING))
    dates = pd.date_range(history.start, end, freq=CALENDARS[every], normalize=True).date
    moments = [x for x in dates if history.day(x) > 0 and history.day(x) >= series.index[0]]
    if not moments:
        raise InputError(f"The results stop on {end.date()}, before any {every} date.")
    return moments


def _at(curve: Curve, moments: list[Moment], history: History) -> NDArray:
    times = curve.series.index
    if not times.is_monotonic_increasing:
        raise ColumnError("For at, the first column of the results must be a time that increases.")
    days = list(map(history.day, moments))
    for moment, day in zip(moments, days, strict=True):
        if not reaches(times[-1], day):
            raise InputError(f"The results stop early, at day {times[-1]:g}, before {moment}.")
        if not reaches(day, times[0]):
            raise ColumnError(f"The results begin at day {times[0]:g}, after {moment}.")
    return between_steps(curve.series, days, curve.held)


def reaches(last: Any, day: Any) -> Any:
    """Whether results that go on to ``last`` include ``day``. Either may be an array."""
    return day <= last + abs(last) * ROUNDING
