"""One output as a report reads it: its scale, the times worth a sentence, and its trust."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq import charts
from stratauq.forecast import Figures, Findings, Outlook

LAST = -1
LOW, MID, HIGH = range(3)  # the cases
# If the range at the last time is under this share of the widest, it alone would mislead.
NARROWED = 0.5
TIME_DIGITS = 7  # enough that neighbouring times read differently


@dataclass(frozen=True)
class Reading:
    """With ``reserves``, the low case is called P90."""

    found: Findings
    outlook: Outlook
    reserves: bool = False

    @cached_property
    def scale(self) -> charts.Scale:
        """Of all its numbers."""
        return charts.output_scale(self.found)

    @property
    def names(self) -> tuple[str, str, str]:
        """Of the low, the mid and the high case."""
        return charts.case_names(self.reserves)

    @property
    def about(self) -> dict[str, Any]:
        """What its rows say in a sheet that outputs share."""
        return {"Output": self.found.name, "Unit": self.found.unit}

    @cached_property
    def times(self) -> list[str]:
        """As text. A single output has none."""
        return [charts.plain(x, TIME_DIGITS) for x in self.found.times or ()]

    @property
    def time_word(self) -> str:
        """``date`` or ``time``."""
        times = self.found.times
        return "date" if times and isinstance(times[0], str) else "time"

    @cached_property
    def varies(self) -> NDArray:
        """At each time, whether the runs differ."""
        return (self.found.actual.max() > self.found.actual.min()).to_numpy()

    @cached_property
    def predicted(self) -> NDArray:
        """At each time, whether the fitted model tells more than chance."""
        return self.found.ensemble.skilled & self.varies

    @cached_property
    def grades(self) -> list[str]:
        """At each time: ``good``, ``fair``, ``weak`` or ``constant``."""
        grades = "weak" if unexplained(self.outlook) else self.found.figures.grades
        return np.where(self.varies, grades, "constant").tolist()

    @cached_property
    def key(self) -> int:
        """The time that shows the uncertainty: the last, unless the range has closed by then."""
        ranges = np.ptp(self.found.figures.quantiles, axis=1)
        return int(ranges.argmax()) if ranges[LAST] < NARROWED * ranges.max() else len(ranges) - 1

    @cached_property
    def explained_at(self) -> int:
        """The nearest time to that at which the fitted model has skill, if it has any."""
        return min(
            np.flatnonzero(self.predicted).tolist(),
            key=lambda k: abs(k - self.key),
            default=self.key,
        )

    @cached_property
    def shares(self) -> pd.DataFrame | None:
        """The inputs' shares of the variance then, the largest first; unless they mean nothing."""
        table = self.found.sensitivity
        if table is None or not self.predicted.any():
            return None
        if self.found.times:
            table = table.loc[self.found.times[self.explained_at]]
        whole = charts.whole_share(table)
        table = table.dropna(subset=whole).sort_values(whole, ascending=False, kind="stable")
        return table if len(table) else None

    @cached_property
    def shares_by_time(self) -> pd.DataFrame | None:
        """Shape (times, inputs), and NaN where the fitted model has no skill."""
        if self.shares is None or not self.found.times:
            return None
        table = charts.shares_by_time(self.found.sensitivity).loc[self.found.times]
        return table.mul(np.where(self.predicted, 1, np.nan), axis=0)

    def when(self, k: int, word: str = "at") -> str:
        """Such as `` at 2030-01-01``, to follow a name; nothing for a single output."""
        return f" {word} {self.as_time(self.times[k])}" if self.times else ""

    def as_time(self, text: str) -> str:
        """A date stands alone in a sentence, and a number follows the word ``time``."""
        return text if self.time_word == "date" else f"time {text}"

    def case(
        self, k: int, which: int, figures: Figures | None = None
    ) -> tuple[float, float, float]:
        """The case ``LOW``, ``MID`` or ``HIGH`` at time ``k``, and the ends of its error bar."""
        figures = figures or self.found.figures
        return figures.quantiles[k, which], figures.low[k, which], figures.high[k, which]

    def amount(self, k: int, which: int, figures: Figures | None = None) -> str:
        """That case, with its unit."""
        return self.scale.amount(*self.case(k, which, figures))

    def roughly(self, value: float, k: int, figures: Figures | None = None) -> str:
        """A number that has no bar of its own, with the digits of the cases at time ``k``."""
        figures = figures or self.found.figures
        reach = np.mean(figures.high[k] - figures.low[k]) / 2
        return self.scale.estimate(value, value - reach, value + reach)[0]

    def exact(self, value: float, digits: int | None = None) -> str:
        """A number that has no error bar, with its unit."""
        return self.scale.with_unit(self.scale.exact(value, digits))


def unexplained(outlook: Outlook) -> bool:
    """Whether there is a history that the prior cannot explain."""
    return bool(outlook.history and (outlook.history.conflict or outlook.history.unexplained))


def runs_used(outlook: Outlook) -> int:
    """The runs behind the output that has the most."""
    return max(len(found.actual) for found in outlook.outputs.values())
