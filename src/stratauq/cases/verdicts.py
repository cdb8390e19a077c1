"""The book's one rule for deciding whether a claim holds.

A claim says that the ratio of two positive quantities, usually two errors, lies in some range.
Each repeat gives one paired difference of their logarithms. The claim *holds* if the 95% Student
interval for the mean difference lies inside the range, *does not hold* if it lies outside, and
is otherwise *inconclusive*.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

Expectation = Literal["lower", "higher", "alike", "no higher"]
Outcome = Literal["holds", "does not hold", "inconclusive"]
Setup = Literal["the paper's", "assumed parameters", "analogue"]

CONFIDENCE = 0.95
MARGIN = 0.1  # two errors within 10% of each other are alike
ROUGH_MARGIN = 0.5  # for claims of the form "about so many"


@dataclass(frozen=True)
class Verdict:
    """A claim, what the numbers say of it, and how close our setup is to the paper's."""

    claim: str
    outcome: Outcome
    evidence: str
    setup: Setup

    @property
    def label(self) -> str:
        """The outcome as printed: an analogue can support a claim but cannot refute it."""
        if self.outcome == "does not hold" and self.setup == "analogue":
            return "does not hold in our analogue"
        return self.outcome


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of paired ratios, with its interval (unbounded for one repeat)."""

    name: str
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, name: str, numerator: ArrayLike, denominator: ArrayLike) -> "Ratio":
        """From one value per repeat on each side; either side may be a single number."""
        differences = np.atleast_1d(np.log(np.asarray(numerator) / np.asarray(denominator)))
        count, mean = len(differences), differences.mean()
        spread = np.inf
        if count > 1:
            spread = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * stats.sem(differences)
        return cls(name, *np.exp([mean, mean - spread, mean + spread]).tolist())

    def __str__(self) -> str:
        estimate, low, high = (
            np.format_float_positional(value, 3 if value >= 1 else 2, fractional=False, trim="-")
            for value in (self.estimate, self.low, self.high)
        )
        return f"{estimate} ({low} to {high})" if np.isfinite(self.high) else estimate

    @property
    def in_words(self) -> str:
        """What goes between the two sides in a sentence, such as "35% lower than"."""
        if self.outcome("alike") == "holds":
            return f"within {MARGIN:.0%} of"
        if self.low <= 1 <= self.high:
            return "not clearly different from"
        direction = "lower" if self.estimate < 1 else "higher"
        factor = max(self.estimate, 1 / self.estimate)
        if factor > 1000:
            return f"over 1,000 times {direction} than"
        if factor < 1.95:
            return f"{abs(self.estimate - 1):.0%} {direction} than"
        return f"{factor:,.{int(factor < 10)}f} times {direction} than"

    def outcome(self, expect: Expectation, margin: float = MARGIN) -> Outcome:
        """Whether the ratio is where ``expect`` puts it, a factor ``1 + margin`` from one."""
        factor = 1 + margin
        floor, ceiling = {
            "lower": (0, 1 / factor),
            "higher": (factor, np.inf),
            "alike": (1 / factor, factor),
            "no higher": (0, factor),
        }[expect]
        if floor <= self.low and self.high <= ceiling:
            return "holds"
        return "does not hold" if self.high < floor or self.low > ceiling else "inconclusive"


def judge(
    claim: str, ratios: Sequence[Ratio], expect: Expectation, setup: Setup, margin: float = MARGIN
) -> Verdict:
    """Judge a claim that needs every one of ``ratios`` to be as expected."""
    outcomes = {ratio.outcome(expect, margin) for ratio in ratios}
    worst_first: tuple[Outcome, ...] = ("does not hold", "inconclusive", "holds")
    outcome = next(candidate for candidate in worst_first if candidate in outcomes)
    return Verdict(claim, outcome, "; ".join(f"{ratio.name}: {ratio}" for ratio in ratios), setup)
