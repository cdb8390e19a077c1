"""Numbers that stand for a failed run. Plateaus, limits and dry wells are data."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.errors import AmbiguityError, Answer, InputError
from stratauq.formats import MARKERS
from stratauq.inputs import FEW_VALUES
from stratauq.runs.cells import number
from stratauq.runs.options import NO_MARKERS, Options

# A limit may be tens of times the other runs, as the end of a run is beside a breakthrough time.
# Nothing physical piles up at a thousand times the largest of them.
FAR = 1e3
# Values such as 1e10 and 9999 were typed, so less will do.
FAR_POWER = 100
FAR_NINES = 2
HUGE = 1e20  # a value past this needs no repeat to be suspect
MOST_MARKERS = 2  # a table may have one for each of two kinds of failure
FEW_OTHERS = FEW_VALUES // 2  # so few other values show no pattern to stand out from
PILES_TRIED = 3  # the largest are looked for in the other outputs
ROUNDING = 1e-9  # a solver's noise about zero has either sign
_USUAL = re.compile(r"-1|-9+|9{3,}(\.9+)?|-?(1|9\.9+)e\+\d+")
_NINES = re.compile(r"-?9{3,}(\.9+)?|-99")


class _Suspicion(NamedTuple):
    piles: list[float]
    why: str


def markers_of(options: Options) -> tuple[float, ...]:
    """The values that mark a failed run: the usual ones, and those declared."""
    declared = [number(x) for x in options.failed_values]
    if None in declared:
        word = options.failed_values[declared.index(None)]
        raise InputError(
            f"--failed takes a number, none, or a status as COLUMN=VALUE; got {word!r}."
        )
    usual = () if options.no_markers else MARKERS
    return (*usual, *(x for x in declared if x is not None))


def refuse_markers(
    outputs: Mapping[str, NDArray],
    others: Mapping[str, NDArray],
    options: Options,
    known: list[float],
    place: str,
) -> None:
    """Ask about a pile of one value in ``outputs`` that looks like a marker.

    Each has the shape (runs, times). ``others`` are the table's other results, and ``known`` are
    the usual markers that it has.
    """
    if options.no_markers:
        return
    for name, table in outputs.items():
        values = _varying(table)
        rest = {x: other for x, other in {**others, **outputs}.items() if x != name}
        distinct, piled = _piles(values)
        found = None
        if len(distinct) > 2:  # of two values, neither stands apart
            found = _apart_in_size(distinct, piled) or _apart_in_sign(distinct, piled)
        found = found or _shared(name, values, rest)
        if found:
            piles = [
                int(x) if x.is_integer() and abs(x) < 1e6 else x for x in found.piles
            ]  # as typed
            count = np.isin(values, piles).any(axis=1).sum()
            raise AmbiguityError(
                f"{place}: {name!r} is {' or '.join(f'{x:g}' for x in piles)} in {count} of "
                f"{len(values)} runs, {found.why}. That looks like the mark of a failed run.",
                [
                    Answer("If those runs failed", {"failed": piles}),
                    Answer("If the value is real", {"failed": [NO_MARKERS, *known]}),
                ],
            )


def _varying(table: NDArray) -> NDArray:
    """Without the times at which all runs agree, such as the start."""
    return table[:, np.fmax.reduce(table) > np.fmin.reduce(table)]


def _piles(values: NDArray) -> tuple[NDArray, NDArray]:
    """The distinct values, and whether each is repeated or else a usual marker."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    piled = counts > 1
    if len(distinct):
        for k in {0, len(distinct) - 1, *np.flatnonzero(distinct == -1)}:
            piled[k] |= bool(_USUAL.fullmatch(f"{distinct[k]:.7g}")) or abs(distinct[k]) > HUGE
    return distinct, piled & (np.abs(distinct) > ROUNDING)


def _apart_in_size(distinct: NDArray, piled: NDArray) -> _Suspicion | None:
    """Piles with a size that no other run comes near."""
    by_size = np.argsort(np.abs(distinct))
    for count in range(1, MOST_MARKERS + 1):
        top = by_size[-count:]
        largest_other = np.abs(distinct[by_size[-count - 1]])
        reach = largest_other * _far_for(distinct[top])
        if piled[top].all() and 0 < reach < np.abs(distinct[top]).min():
            why = f"and no other run's size is over {largest_other:g}"
            return _Suspicion(distinct[top].tolist(), why)
    return None


def _far_for(piles: NDArray) -> float:
    if all(_NINES.fullmatch(f"{x:.12g}") for x in piles):
        return FAR_NINES
    exponents = np.round(np.log10(np.abs(piles) + ROUNDING), 6)
    return FAR if np.any(exponents % 1) else FAR_POWER


def _apart_in_sign(distinct: NDArray, piled: NDArray) -> _Suspicion | None:
    """Piles with a sign that no other run has."""
    for odd, word in ((distinct < -ROUNDING, "negative"), (distinct > ROUNDING, "positive")):
        if not (0 < odd.sum() <= MOST_MARKERS and piled[odd].all() and (~odd).sum() > FEW_OTHERS):
            continue
        # Whole numbers that go on down through 0, -1 and -2 do come near each other.
        counts_on = not np.any(distinct % 1) and sorted(np.abs(distinct[odd])) == [1, 2]
        if not counts_on:
            return _Suspicion(distinct[odd].tolist(), f"and no other run is {word}")
    return None


def _shared(name: str, values: NDArray, others: Mapping[str, NDArray]) -> _Suspicion | None:
    """A pile that an unrelated output has too, in the very same runs."""
    if not values.size:
        return None
    steady = np.where((values == values[:, :1]).all(axis=1), values[:, 0], np.nan)
    distinct, piled = _piles(steady)
    counts = {x: np.sum(steady == x) for x in distinct[piled]}
    for pile in sorted(counts, key=counts.__getitem__, reverse=True)[:PILES_TRIED]:
        rows = steady == pile
        for other, theirs in others.items():
            same_rows = np.array_equal((theirs == pile).all(axis=1), rows)
            if same_rows and not _related(name, values[~rows], other, theirs[~rows], pile):
                return _Suspicion([float(pile)], f"and so is {other!r} in the same runs")
    return None


def _related(name: str, ours: NDArray, other: str, theirs: NDArray, pile: float) -> bool:
    """Whether two outputs are of one kind, so that one limit can hold both."""
    if ":" in name and name.split(":")[0] == other.split(":")[0]:
        return True
    ours, theirs = ours[:, -1], theirs[:, -1]
    if np.mean(ours == theirs) > 0.5 or max(len(set(ours)), len(set(theirs))) <= FEW_OTHERS:
        return True
    # A shared limit lies on one side of both, and they are of a size.
    low, middle, high = np.nanquantile(ours, [0, 0.5, 1])
    their_low, their_high = np.nanmin(theirs), np.nanmax(theirs)
    one_side = pile <= min(low, their_low) or pile >= max(high, their_high)
    overlap = low <= their_high and their_low <= high
    return bool(one_side and overlap and pile * middle > 0 and not _USUAL.fullmatch(f"{pile:g}"))
