"""Where things go in a drawing: positions as pixels, and the labels that have room."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.charts.axes import Axis
from stratauq.charts.marks import Lines, Mark

WIDTH = 700  # of the plotting area, before a page stretches it
LETTER = 8.4  # pixels that a digit takes, in a wide font
# Its least width on a phone, and wherever the style sheet shows the spare labels.
PHONE, ROOMY = 290, 480
OVERHANG = 22  # pixels that are free to its right
LABEL_GAP = 6  # pixels between neighbouring labels
MARGIN = 0.03  # of what is drawn, at each end of an axis
FARTHEST = 9  # lengths of an axis: a point farther out of view is drawn here
IN_VIEW = (0.005, 0.995)  # the quantiles of lines in the background that must be in view


@dataclass(frozen=True)
class Span:
    """From positions on an axis to pixels."""

    low: float
    high: float
    log: bool
    start: float
    length: float

    @classmethod
    def of(cls, axis: Axis, drawn: list[NDArray], start: float, length: float) -> Self:
        """The axis's own limits, or else a little more than all that is ``drawn``."""
        if axis.limits:
            return cls(*axis.limits, axis.log, start, length)
        values = np.concatenate([np.ravel(x) for x in drawn], dtype=float)
        values = np.log(values[values > 0]) if axis.log else values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0, 1)
        extent = high - low
        if extent == 0:  # a constant needs some room too
            extent = abs(high) if high else 1
        ends = np.array([low - MARGIN * extent, high + MARGIN * extent])
        low, high = np.exp(ends) if axis.log else ends
        return cls(low, high, axis.log, start, length)

    def __call__(self, positions: ArrayLike) -> NDArray:
        ends = np.array([self.low, self.high])
        values = np.asarray(positions, dtype=float)
        if self.log:
            ends = np.log(ends)
            values = np.log(values.clip(self.low / 2))
        along = (values - ends[0]) / (ends[1] - ends[0])
        return self.start + self.length * along.clip(-FARTHEST, FARTHEST)


def spaced(places: NDArray, texts: list[str], among: Sequence[int], width: float) -> list[int]:
    """Every so many of the labels ``among``, so that they stay apart and in view at ``width``."""
    at = places * width / WIDTH
    lengths = [LETTER * len(text) for text in texts]
    in_view = [k for k in among if at[k] + lengths[k] / 2 <= width + OVERHANG]
    nearest = min(np.diff(at[in_view]), default=np.inf)
    needed = max(lengths, default=0) + LABEL_GAP
    return in_view[:: max(1, math.ceil(needed / nearest))]


def heights_in_view(mark: Mark) -> NDArray:
    """Those that the axis must reach. One wild run must not flatten the rest."""
    y = np.asarray(mark.y, dtype=float)
    if isinstance(mark, Lines) and mark.background and np.isfinite(y).any():
        return np.nanquantile(y, IN_VIEW)
    return y
