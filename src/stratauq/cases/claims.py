"""The first paper's claims about solvers, each measured in the same few ways."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from stratauq.cases.comparison import (
    FURTHER,
    LARS,
    PROSE,
    RANK,
    STATED,
    THEIR_LARS,
    Comparison,
    Sizes,
)
from stratauq.cases.verdicts import Expectation, Ratio, Reading, Setup, Verdict, judge, kindest


@dataclass(frozen=True)
class Measure:
    """How errors are read off a comparison. The defaults are the solvers that the paper ran.

    With no ``sizes``, each solver is scored where cross-validation stopped it.
    """

    sizes: Sizes | None
    rank: str = RANK
    lars: str = THEIR_LARS

    @property
    def name(self) -> str:
        """Words that can follow "holds"."""
        if self.sizes is None:
            return "with each solver stopped by cross-validation"
        low, high = self.sizes
        return f"with {low} to {high} terms" if low < high else f"with {high} terms"

    def errors(self, comparison: Comparison, method: str) -> pd.Series:
        """A solver's error in each repeat."""
        return comparison.errors(self._form(method), self.sizes)

    def ratio(self, comparison: Comparison, method: str, rival: str) -> Ratio:
        """One solver's error over another's."""
        ratio = comparison.ratio(self._form(method), self._form(rival), self.sizes)
        return replace(ratio, name=f"{method} / {rival}")

    def _form(self, method: str) -> str:
        return {RANK: self.rank, LARS: self.lars}.get(method, method)


type Test = Callable[[Measure], Sequence[Ratio]]


def between(comparison: Comparison, *pairs: tuple[str, str]) -> Test:
    """The test that takes the ratio of each pair of solvers."""
    return lambda measure: [measure.ratio(comparison, *pair) for pair in pairs]


def solver_verdict(
    claim: str,
    source: str,
    setup: Setup,
    expect: Expectation,
    tests: Test | Mapping[str, Test],
    extent: Comparison,
    ranges: Sequence[Sizes] = (STATED, FURTHER),
    doubts: Callable[[str], Mapping[str, Test]] = lambda _: {},
) -> Verdict:
    """Judge the released Rank-PCE at equal N_D, and set the other measures beside that.

    Parameters
    ----------
    tests
        The ratios that the claim is about; several by name, if the paper does not say which.
    extent
        Any of the comparisons tested, to tell how far the curves go and if they were stopped.
    ranges
        The ranges of N_D that the paper's text allows.
    doubts
        From the name of the test that decides, the same test under other assumptions.
    """
    named = tests if isinstance(tests, Mapping) else {"": tests}
    allowed = [Measure(extent.reached(sizes)) for sizes in ranges]
    measures = {measure.name: measure for measure in allowed}

    def read(name: str, test: Test, measure: Measure, strict: bool = False) -> Reading:
        return Reading.of(name, test(measure), expect, strict)

    (label, terms), best, others = kindest(
        {(x, y): read("", named[x], measures[y]) for x in named for y in measures}
    )
    test, measure = named[label], measures[terms]
    others = [*(read(name, other, measure) for name, other in doubts(label).items()), *others]
    beside = []
    stricter = None
    if LARS in best.evidence:
        beside.append(read("with Efron's LARS", test, replace(measure, lars=LARS)))
    if extent.is_stopped:
        beside.append(read("with Rank-PCE as in the prose", test, replace(measure, rank=PROSE)))
        stopped = Measure(None, lars=LARS)
        stricter = read(stopped.name, test, stopped, strict=True)
    return judge(claim, source, setup, best, others, beside, stricter)
