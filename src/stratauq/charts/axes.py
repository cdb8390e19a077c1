"""What an axis shows, and where its ticks go."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.charts.quantities import Scale, plain

MOST_TICKS = 7
MOST_NAMES = 4  # ticks on an axis of times that are neither numbers nor dates
LAST_YEAR = 2500  # whole times below this may be years, which take no comma and no fraction
LOGARITHMIC = 100  # the ratio of the ends past which a linear axis hides the low one
EPOCH, DAY = pd.Timestamp(0), pd.Timedelta(days=1)  # as matplotlib counts dates
# A step's length in days, its name in pandas, and how to write its dates.
DATE_STEPS = (
    *((hours / 24, f"{hours}h", "%d %b %H:%M") for hours in (1, 2, 6, 12)),
    *((days, f"{days}D", "%d %b %y") for days in (1, 2, 7, 14)),
    *((30.4 * months, f"{months}MS", "%b %Y") for months in (1, 3, 6)),
)


@dataclass(frozen=True)
class Axis:
    """Positions along it are numbers: if it is ``dated``, days since 1970.

    Without ``ticks`` and ``limits``, they follow from what is drawn. An axis of ``rows`` has a tick
    for each, from the top down.
    """

    label: str = ""
    scale: Scale = field(default_factory=Scale)
    ticks: Mapping[float, str] | None = None
    limits: tuple[float, float] | None = None
    dated: bool = False
    log: bool = False
    rows: bool = False

    def ticks_within(self, low: float, high: float) -> dict[float, str]:
        """The label at each tick."""
        if self.ticks is not None:
            ticks = dict(self.ticks)
        elif self.dated:
            ticks = _date_ticks(low, high)
        elif self.log:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            shown = powers[:: math.ceil(len(powers) / MOST_TICKS)]
            ticks = {10.0**k: plain(10.0 ** (k - self.scale.power)) for k in shown}
        else:
            step = _round_step(high - low)
            values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
            ticks = {x: self.scale.rounded(x, math.floor(math.log10(step))) for x in values}
        return {x: text for x, text in ticks.items() if low <= x <= high}


def value_axis(name: str, scale: Scale, values: ArrayLike | None = None) -> Axis:
    """Logarithmic if ``values`` are given, and span orders of magnitude."""
    if values is None:
        return Axis(scale.title(name), scale)
    low, high = np.asarray(values).min(), np.asarray(values).max()
    return Axis(scale.title(name), scale, log=bool(low > 0 and high > LOGARITHMIC * low))


def input_axis(name: str, values: ArrayLike, shown: ArrayLike) -> Axis:
    """For an input, in the multiple that suits its ``values``. ``shown`` are those drawn."""
    return value_axis(name, Scale(power=Scale.of(values).power), shown)


def share_axis(label: str, most: float = 1.0) -> Axis:
    """From nothing to ``most``, in per cent."""
    step = 0.25 if most > 0.6 else 0.1
    ticks = {float(x): f"{x:.0%}" for x in np.arange(0, 1.01, step)}
    return Axis(label, ticks=ticks, limits=(0, 1.02 * most))


def row_axis(names: Iterable[Any]) -> Axis:
    """Row k is at k."""
    ticks = {float(k): str(name) for k, name in enumerate(names)}
    return Axis(ticks=ticks, limits=(len(ticks) - 0.5, -0.5), rows=True)


def time_axis(times: Iterable[Any]) -> tuple[Axis, NDArray]:
    """An axis for numbers, dates or columns such as ``oil@2030-01-31``, and their places on it."""
    texts = pd.Index([str(x).rpartition("@")[2] for x in times])
    numbers = pd.to_numeric(texts, errors="coerce")
    if not numbers.hasnans:
        at = numbers.to_numpy(float)
        if (at % 1).any() or at.max() >= LAST_YEAR:
            return Axis("time"), at
        whole = [x for x in Axis().ticks_within(at.min(), at.max()) if x % 1 == 0]
        return Axis("time", ticks={x: f"{x:g}" for x in whole}), at
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    if not dates.hasnans:
        return Axis(dated=True), ((dates.as_unit("s") - EPOCH.as_unit("s")) / DAY).to_numpy()
    shown = range(0, len(texts), math.ceil(len(texts) / MOST_NAMES))
    return Axis("time", ticks={k: texts[k] for k in shown}), np.arange(len(texts), dtype=float)


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten: the least that gives few enough ticks."""
    least = (span if span else 1) / MOST_TICKS  # a single point has no span
    decade = 10.0 ** math.floor(math.log10(least))
    return next(k * decade for k in (1, 2, 5, 10) if span / (k * decade) <= MOST_TICKS)


def _date_ticks(low: float, high: float) -> dict[float, str]:
    start, end = (
        pd.Timestamp(np.datetime64(round(DAY.total_seconds() * x), "s")) for x in (low, high)
    )
    for days, step, form in DATE_STEPS:
        if (high - low) / days < MOST_TICKS - 1:
            first = start.normalize()
            if step.endswith("MS"):  # so that quarters and halves are those of the calendar
                first = first.replace(month=1, day=1)
            dates = pd.date_range(first, end, freq=step)
            return {(x - EPOCH) / DAY: x.strftime(form) for x in dates}
    every = math.ceil(_round_step((high - low) / 365.25))
    years = range(start.year // every * every, end.year + 1, every)
    return {float(np.datetime64(f"{x:04}-01-01").astype(int)): str(x) for x in years}
