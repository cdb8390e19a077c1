"""A figure, described apart from whatever draws it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.charts.axes import Axis
from stratauq.charts.colors import BLUE

# Heights of a plotting area, in pixels. One with rows gets ROW for each bar and its name.
SHORT, USUAL, TALL = 170, 220, 300
ROW = 42


@dataclass(frozen=True)
class Mark:
    """``x`` and ``y`` broadcast together. A ``label`` puts it in the legend."""

    x: ArrayLike
    y: ArrayLike
    color: str = BLUE
    label: str = ""
    _: KW_ONLY
    width: float = 2.0  # in pixels
    opacity: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Lines(Mark):
    """One line, or one for each row; broken at NaN. Those in the ``background`` may be cut off."""

    dashed: bool = False
    background: bool = False


@dataclass(frozen=True)
class Band(Mark):
    """The area between the two rows of ``y``."""


@dataclass(frozen=True)
class Dots(Mark):
    """Points, ``width`` across."""


@dataclass(frozen=True)
class Note:
    """A few words beside a point: to its right, or else ``before`` it."""

    x: float
    y: float
    text: str
    before: bool = False


@dataclass(frozen=True)
class Hover:
    """Text for each point; for each column, without ``y``; or for each row, without ``x``."""

    texts: Sequence[str]
    x: ArrayLike | None = None
    y: ArrayLike | None = None


@dataclass(frozen=True)
class Chart:
    """Later ``marks`` lie on top. ``height`` is that of the plotting area on a page, in pixels."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    hovers: Sequence[Hover] = ()
    notes: Sequence[Note] = ()
    height: int = USUAL

    @property
    def legend(self) -> list[Mark]:
        """The first mark with each label, starting with the label that lies on top."""
        return list({mark.label: mark for mark in reversed(self.marks) if mark.label}.values())


def evenly(count: int, most: int) -> NDArray:
    """At most ``most`` of the numbers below ``count``, evenly spread from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))
