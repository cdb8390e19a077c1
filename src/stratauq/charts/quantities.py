"""Numbers as a reader wants them: in a handy multiple of their unit, and with no idle digit."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

MULTIPLES = {0: "", 3: "thousand", 6: "million", 9: "billion", 12: "trillion"}
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
DIGITS = 4  # more tell a reader nothing, unless a small spread sits on a large offset
MOST_DIGITS = 10
NEGLIGIBLE = 100  # so many times below the largest number's last digit
UNKNOWN = "unknown"
SPREAD_DIGITS = 2  # a quantity has enough digits to show this many of its spread
UNSCALED = (0.01, 1e5)  # a quantity of a size within these takes no multiple,
PLAIN = (1e-3, 1e7)  # nor does a value on its own within these


@dataclass(frozen=True)
class Scale:
    """How to write one quantity: in ten to the ``power`` of its ``unit``.

    However narrow an error bar is, a number has at most ``digits``, and none below ``finest``.
    """

    unit: str | None = None
    power: int = 0
    finest: float = 0.0
    digits: int = DIGITS

    @classmethod
    def of(cls, values: ArrayLike, unit: str | None = None) -> Self:
        """The scale that suits ``values``. A table's missing ``unit``, which is NaN, is none."""
        if not isinstance(unit, str):
            unit = None
        finite = np.asarray(values, dtype=float)
        finite = finite[np.isfinite(finite)]
        if not finite.any():
            return cls(unit)
        size = np.abs(finite).max()
        spread = np.ptp(finite)
        needed = _place(size) - _place(spread) + SPREAD_DIGITS if spread else DIGITS
        digits = min(max(needed, DIGITS), MOST_DIGITS)
        # Under a long tail or on a large offset, millions would need a string of decimals.
        usual = np.median(np.abs(finite[finite != 0])) / 10 ** (digits - DIGITS)
        power = min(_power(size), max(_power(usual), 0))
        return cls(unit, power, float(size / 10**digits / NEGLIGIBLE), digits)

    @property
    def label(self) -> str:
        """What follows a number, such as ``million STB``."""
        multiple = MULTIPLES.get(self.power, f"×10{str(self.power).translate(RAISED)}")
        return f"{multiple} {self.unit or ''}".strip()

    def title(self, name: str) -> str:
        """For an axis."""
        return f"{name}, {self.label}" if self.label else name

    def with_unit(self, number: str) -> str:
        """A number of this scale, for a sentence."""
        return number if number == UNKNOWN else f"{number} {self.label}".strip()

    def rounded(self, value: float, place: int) -> str:
        """To the digit that counts ten to the ``place`` of the unit."""
        if not math.isfinite(value):
            return UNKNOWN
        decimals = self.power - place
        number = round(value / 10.0**self.power, decimals)
        return f"{number:,.{max(decimals, 0)}f}".replace("-", "−") if number else "0"

    def exact(self, value: float, digits: int | None = None) -> str:
        """A number that has no error bar."""
        step = abs(value) / 10 ** ((digits or self.digits) - 1)
        text = self.rounded(value, _place(max(step, self.finest)))
        return text.rstrip("0").rstrip(".") if "." in text else text

    def place(self, value: float, low: float, high: float) -> int:
        """The last digit that a bar supports: its half-width's first, or the next after a 1."""
        step = (high - low) / 4
        if low > 0 or high < 0:  # a long tail on one side must not round the value to nothing
            step = min(step, abs(value) / 2)
        return _place(max(step, abs(value) / 10 ** (self.digits - 1), self.finest))

    def estimate(self, value: float, low: float, high: float) -> tuple[str, str]:
        """The value, and its bar as ``11 to 14``. A bar with no width is left empty."""
        if not high - low > self.finest:
            return self.exact(value), ""
        place = self.place(value, low, high)
        first, last = (self._end(end, place) for end in (low, high))
        bar = "" if first == last else f"{first} to {last}"
        return self.rounded(value, place), bar

    def _end(self, end: float, place: int) -> str:
        """An end that is far nearer to zero than the other keeps a digit, and so its sign."""
        if end != 0:
            place = min(place, _place(max(abs(end), self.finest)))
        return self.rounded(end, place)

    def between(self, middle: float, low: float, high: float) -> str:
        """Such as ``11 to 14 STB``; or ``middle``, if the two ends read the same."""
        _, bar = self.estimate(middle, low, high)
        return self.with_unit(bar or self.exact(middle))

    def amount(self, value: float, low: float, high: float) -> str:
        """The value with its unit."""
        return self.with_unit(self.estimate(value, low, high)[0])

    def with_bar(self, value: float, low: float, high: float) -> str:
        """The value and its bar, each with its unit."""
        number, bar = self.estimate(value, low, high)
        return self.with_unit(number) + (f" ({self.with_unit(bar)})" if bar else "")


def plain(value: Any, digits: int = DIGITS) -> str:
    """A value on its own, such as an input's, a time or a level."""
    if not isinstance(value, float | np.floating):
        return str(value)
    number = float(value)
    scale = Scale() if PLAIN[0] <= abs(number) < PLAIN[1] else Scale(power=Scale.of(number).power)
    return scale.with_unit(scale.exact(number, digits))


def typed(value: float, unit: str | None) -> str:
    """A number that the user gave, such as a threshold, with all its digits."""
    scale = Scale(unit, Scale.of(value).power)
    return scale.with_unit(scale.exact(value, MOST_DIGITS))


def percent(share: float) -> str:
    """A share that never rounds to a certainty."""
    if not math.isfinite(share):
        return UNKNOWN
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def likelihood(chance: float) -> str:
    """A chance that was counted among draws, which cannot show that anything is certain."""
    return percent(np.clip(chance, 1e-9, 1 - 1e-9))


def case_names(reserves: bool = False) -> tuple[str, str, str]:
    """Of the low, the mid and the high case."""
    return ("P90", "P50", "P10") if reserves else ("P10", "P50", "P90")


def range_name(reserves: bool = False) -> str:
    """From the low case to the high."""
    low, _, high = case_names(reserves)
    return f"{low} to {high}"


def _power(size: float) -> int:
    """The power of ten in which to write a quantity of this size."""
    if size < UNSCALED[0]:
        return _place(size)
    if size < UNSCALED[1]:
        return 0
    return 3 * (_place(size) // 3)


def _place(step: float) -> int:
    """The power of ten that its first digit counts."""
    return math.floor(math.log10(step)) if 0 < step < math.inf else 0
