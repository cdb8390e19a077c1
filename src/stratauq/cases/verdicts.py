"""The book's one rule for deciding whether a claim holds.

A claim says that the ratio of two positive quantities, usually two errors, lies in some range.
Each repeat gives one paired difference of their logarithms. Under one *reading* of the paper, the
claim *holds* if the 95% Student interval for the mean difference lies inside the range, *does not
hold* if it lies outside, and is otherwise *inconclusive*. Where the paper allows several readings,
the one kindest to it decides, and the verdict names those that differ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

type Expectation = Literal["lower", "higher", "alike", "no higher"]
type Outcome = Literal["holds", "inconclusive", "does not hold"]
type Setup = Literal["the paper's", "assumed parameters", "analogue"]

BEST_FIRST: tuple[Outcome, ...] = ("holds", "inconclusive", "does not hold")
NAMED = 2  # readings in a caveat; a chapter lists them all
CONFIDENCE = 0.95
ROUGHLY = 1.5  # the factor allowed to "similar", "about" and "as good as", which give no number
CLEARLY = 1.1  # our stricter test: a lead must pass this factor, and a tie stay within it
ROUNDING = 1e-12  # repeats that differ by less agree
MOST_DIGITS = 14
TWOFOLD, VAST = 1.95, 1000  # factors from which words say "times", and no longer say how many


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of paired ratios, with its interval."""

    name: str
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, name: str, numerator: ArrayLike, denominator: ArrayLike) -> Ratio:
        """From one value per repeat on each side; either side may be a single number.

        Repeats that all agree tell as little of the scatter as one does: the interval is unbounded.
        """
        differences = np.atleast_1d(np.log(np.asarray(numerator) / np.asarray(denominator)))
        mean = differences.mean()
        spread = np.inf
        if np.ptp(differences) > ROUNDING:
            spread = stats.t.ppf((1 + CONFIDENCE) / 2, len(differences) - 1) * stats.sem(
                differences
            )
        with np.errstate(over="ignore"):
            return cls(name, *np.exp([mean, mean - spread, mean + spread]).tolist())

    def __str__(self) -> str:
        for digits in range(2, MOST_DIGITS):  # as many as tell the interval's ends apart
            estimate, low, high = (
                _written(x, digits) for x in (self.estimate, self.low, self.high)
            )
            if low != high:
                break
        return f"{estimate} ({low} to {high})" if np.isfinite(self.high) else estimate

    @property
    def in_words(self) -> str:
        """What goes between the two sides in a sentence, such as "35% lower than"."""
        if self.outcome("alike", strict=True) == "holds":
            return f"within {CLEARLY - 1:.0%} of"
        if self.low <= 1 <= self.high:
            return "not clearly different from"
        direction = "lower" if self.estimate < 1 else "higher"
        factor = max(self.estimate, 1 / self.estimate)
        if factor > VAST:
            return f"over {VAST:,} times {direction} than"
        if factor < TWOFOLD:
            return f"{abs(self.estimate - 1):.0%} {direction} than"
        decimals = 1 if factor < 10 else 0
        return f"{factor:,.{decimals}f} times {direction} than"

    def outcome(self, expect: Expectation, strict: bool = False) -> Outcome:
        """Whether the ratio is where ``expect`` puts it."""
        lead, tie = (CLEARLY, CLEARLY) if strict else (1, ROUGHLY)
        floor, ceiling = {
            "lower": (0, 1 / lead),
            "higher": (lead, np.inf),
            "alike": (1 / tie, tie),
            "no higher": (0, tie),
        }[expect]
        if floor <= self.low and self.high <= ceiling:
            return "holds"
        return "does not hold" if self.high < floor or self.low > ceiling else "inconclusive"


@dataclass(frozen=True)
class Reading:
    """One way to test a claim, named by words that can follow "holds", and what it gives."""

    name: str
    outcome: Outcome
    evidence: str

    @classmethod
    def of(
        cls, name: str, ratios: Sequence[Ratio], expect: Expectation, strict: bool = False
    ) -> Reading:
        """The claim needs every one of ``ratios`` to be as expected."""
        outcome = max((ratio.outcome(expect, strict) for ratio in ratios), key=BEST_FIRST.index)
        return cls(name, outcome, "; ".join(f"{ratio.name}: {ratio}" for ratio in ratios))


@dataclass(frozen=True)
class Verdict:
    """A claim, and what the numbers say of it when it is measured as its paper measured it.

    Attributes
    ----------
    setup
        How close our problem is to the paper's.
    source
        Where the paper makes the claim.
    reading
        The name of the reading that gave ``outcome`` and ``evidence``.
    alternatives
        Other readings that are as likely to be the paper's.
    beside
        Tests that inform but are not the paper's, such as one with another form of a solver.
    stricter, stricter_doubts
        Our own test, and the same under other assumptions.
    seeds
        The outcome under each of several seeds, where that has been tried.
    """

    claim: str
    outcome: Outcome
    evidence: str
    setup: Setup
    source: str = ""
    reading: str = ""
    alternatives: tuple[Reading, ...] = ()
    beside: tuple[Reading, ...] = ()
    stricter: Reading | None = None
    stricter_doubts: tuple[Reading, ...] = ()
    seeds: tuple[Outcome, ...] = ()

    @classmethod
    def from_plain(cls, row: Mapping[str, Any]) -> Verdict:
        """From what ``dataclasses.asdict`` gave, after a trip through JSON."""
        values = {field.name: row[field.name] for field in fields(cls)}
        for name in ("alternatives", "beside", "stricter_doubts"):
            values[name] = tuple(Reading(**reading) for reading in row[name])
        if row["stricter"] is not None:
            values["stricter"] = Reading(**row["stricter"])
        values["seeds"] = tuple(row["seeds"])
        return cls(**values)

    @property
    def label(self) -> str:
        """The outcome as printed: an analogue can support a claim but cannot refute it."""
        if self.outcome == "does not hold" and self.setup == "analogue":
            return "does not hold in our analogue"
        return self.outcome

    @property
    def caveat(self) -> str:
        """The readings and seeds that give another outcome, as sentences; empty if none does."""
        sentences = _reversals(self.outcome, self.alternatives)
        if len(set(self.seeds)) > 1:
            sentences.append(f"Unstable: {len(self.seeds)} seeds give {', '.join(self.seeds)}.")
        return " ".join(sentences)

    @property
    def stricter_caveat(self) -> str:
        """The same for our stricter test."""
        if self.stricter is None:
            return ""
        return " ".join(_reversals(self.stricter.outcome, self.stricter_doubts))


def _written(ratio: float, digits: int) -> str:
    """From 1 up there is a digit more, so that 0.97 and 1.03 are equally precise."""
    significant = digits + 1 if ratio >= 1 else digits
    return np.format_float_positional(ratio, significant, fractional=False, trim="-")


def _reversals(usual: Outcome, readings: Sequence[Reading]) -> list[str]:
    sentences = []
    differing = [x for x in readings if x.outcome != usual]
    for outcome in reversed(BEST_FIRST):
        names = [x.name for x in differing if x.outcome == outcome]
        if len(names) > NAMED + 1:
            names[NAMED:] = [f"under {len(names) - NAMED} more readings"]
        if names:
            sentences.append(f"{outcome.capitalize()} {', or '.join(names)}.")
    return sentences


def kindest(
    trials: Mapping[tuple[str, ...], Reading],
) -> tuple[tuple[str, ...], Reading, list[Reading]]:
    """Of the readings that a paper allows, the first of those that are most favourable to it.

    ``trials`` has a reading for each combination of the choices that the paper leaves open.

    Returns
    -------
    choices, reading
        Those that decide.
    neighbours
        The readings that differ in one choice, each named by that choice.
    """
    best = min(trials, key=lambda choices: BEST_FIRST.index(trials[choices].outcome))
    neighbours = []
    for choices, reading in trials.items():
        changed = [x for x, kept in zip(choices, best, strict=True) if x != kept]
        if len(changed) == 1:
            neighbours.append(replace(reading, name=changed[0]))
    return best, replace(trials[best], name=" ".join(best).strip()), neighbours


def judge(
    claim: str,
    source: str,
    setup: Setup,
    reading: Reading,
    alternatives: Sequence[Reading] = (),
    beside: Sequence[Reading] = (),
    stricter: Reading | None = None,
) -> Verdict:
    """The verdict that ``reading`` gives, with the other tests that stand beside it."""
    return Verdict(
        claim=claim,
        outcome=reading.outcome,
        evidence=reading.evidence,
        setup=setup,
        source=source,
        reading=reading.name,
        alternatives=tuple(alternatives),
        beside=tuple(beside),
        stricter=stricter,
    )
