"""The choice of time steps under a schedule, and of how many share one pressure solution."""

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.tables import TINY
from stratauq.units import DAY

FIRST_STEP, GROWTH = DAY, 3.0  # a run starts with short steps, as full simulators do
# Steps grow by (PRESSURE_CHANGE / the relative change in pressure) ** DAMPING, much as in OPM Flow.
PRESSURE_CHANGE, DAMPING = 0.3, 0.35
FEWEST_STEPS, MOST_STEPS = 20, 150  # in a run, unless the controls change more often
MOST_CUTS = 1000  # a step that does not settle is halved, down to this fraction of the run
RECOVERY = 1.15  # the growth of the steps after that
FEWEST_STRIDES = 10
STRIDE_GROWTH, STRIDE_CUT = 2.0, 3.0  # the most that a stride grows by, and what a retry divides by
ROUNDING = 1 + 1e-9  # so that a step of just the length allowed is not split


class Clock:
    """Hands out strides: runs of time steps that share a pressure solution.

    The steps end at the report times, which a full simulator also steps to, so that the two smear
    a front alike. Long intervals are split, and short ones joined.

    Parameters
    ----------
    end
        The length of the run, in seconds.
    rough_steps
        For a sketch: about this many steps in all, and one stride for each set of controls.
    """

    def __init__(self, end: float, rough_steps: int | None = None) -> None:
        self.end, self.rough_steps = end, rough_steps
        self.now = 0.0
        self.ahead = np.zeros(0)  # the times still to step to under these controls
        self.span = 0.0  # the longest that the next stride may be
        self.allowed = FIRST_STEP  # the longest step, by the change in pressure
        self.safe = np.inf  # the longest step, since one did not settle

    def plan(self, reports: NDArray) -> None:
        """Lay out the steps under new controls, which hold for these report times."""
        if self.rough_steps:
            count = max(1, round(self.rough_steps * (reports[-1] - self.now) / self.end))
            self.ahead = np.linspace(self.now, reports[-1], count + 1)[1:]
            self.span = self.allowed = np.inf
            return
        times = [self.now]
        for report, following in zip(reports, [*reports[1:], np.inf], strict=True):
            if following - times[-1] > self.end / MOST_STEPS:
                times.append(report)
        self.ahead = np.array(times[1:])
        self.span = 0.0

    def stride(self) -> NDArray:
        """The ends of the next steps."""
        longest = min(self.allowed, self.safe) * ROUNDING
        steps = np.diff(self.ahead, prepend=self.now)
        if steps[0] > longest:
            return np.array([self.now + steps[0] / np.ceil(steps[0] / longest)])
        latest = self.now + min(self.span, self.safe) * ROUNDING
        fitting = np.logical_and.accumulate((self.ahead <= latest) & (steps <= longest))
        return self.ahead[: max(1, fitting.sum())]

    def shorten(self, times: NDArray, cuts: int) -> bool:
        """Ask for less than this stride, with no step under ``end / cuts``. Say if that can be."""
        if self.rough_steps or (len(times) == 1 and times[0] - self.now < 2 * self.end / cuts):
            return False
        self.span = (times[-1] - self.now) / STRIDE_CUT
        if len(times) == 1:
            self.safe = (times[0] - self.now) / 2
        return True

    def advance(self, times: NDArray, strain: float, swing: float) -> None:
        """Move past a stride.

        It changed the flux ``strain`` times as much as one should, and the pressure by the share
        ``swing``.
        """
        span = times[-1] - self.now
        self.span = min(span / max(strain, 1 / STRIDE_GROWTH), self.end / FEWEST_STRIDES)
        self.now = times[-1]
        self.ahead = self.ahead[self.ahead > self.now]
        growth = min(GROWTH, (PRESSURE_CHANGE * len(times) / (swing + TINY)) ** DAMPING)
        if not self.rough_steps:
            allowed = max(growth * span / len(times), min(growth, 1) * self.allowed)
            self.allowed = min(allowed, self.end / FEWEST_STEPS)
            self.safe *= RECOVERY
