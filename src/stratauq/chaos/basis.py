"""A basis at the training runs, never stored whole.

Split the inputs in two. A term that involves both halves is a term of the left half times one of
the right, so its inner products with a vector are entries of a matrix product of the two halves'
much smaller bases. Terms within one half are split again, until few enough are left to store.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.factors import Factors, term_values
from stratauq.chaos.terms import MAX_TERMS, Truncation
from stratauq.errors import LimitError

MAX_BYTES = 4e9
FEW_VALUES = 100_000  # up to this many, one matrix-vector product beats a further split
FEW_TERMS = 100  # this many are not split, however many runs there are
LARGEST_HALF = 1e18  # the product of two such numbers is still finite in single precision
TIE_BREAK = 2e-6  # lost per degree: some tens of roundings in single precision
SMALLER = "Lower degree, set q below 1, or set max_interaction."


class _Group(NamedTuple):
    """Stored terms of one cost and order, which admit the same partners."""

    cost: int
    order: int
    rows: slice


class ImplicitBasis:
    """Every nonconstant term of a truncation, at fixed points, numbered from 0 to ``size``.

    Passes over all terms only decide which terms to look at, so they run in single precision.
    The values of chosen terms, and so every coefficient, are in double precision.
    """

    def __init__(self, factors: Factors, truncation: Truncation, columns: list[NDArray]) -> None:
        self.factors = factors
        self.truncation = truncation
        inputs, n_runs = range(len(columns)), len(columns[0])
        self.size = self._count(inputs)
        if self.size > MAX_TERMS:
            raise LimitError(
                f"The basis would have {self.size + 1:,} terms, and the limit is {MAX_TERMS:,}. "
                + SMALLER
            )
        self._few_terms = max(FEW_TERMS, FEW_VALUES // n_runs)
        self._stored = [np.zeros((1, truncation.width), dtype=np.intp)]  # row 0 is the constant
        self._blocks = list(self._split(inputs)) if self.size else []
        self._halves = np.concatenate(self._stored)
        needed = np.float32().itemsize * len(self._halves) * n_runs
        if needed > MAX_BYTES:
            raise LimitError(
                f"This basis needs {needed / 1e9:.1f} GB at {n_runs:,} runs, and the "
                f"limit is {MAX_BYTES / 1e9:.0f} GB. " + SMALLER
            )
        self._table = factors(columns)
        self._lay_out_blocks(term_values(self._table, self._halves, np.float32))

    def _lay_out_blocks(self, values: NDArray) -> None:
        """Number the terms block by block, and give each block its matrix within ``_sums``."""
        self._tall_starts = np.array([tall.start for tall, _ in self._blocks], dtype=int)
        self._wide_starts = np.array([wide.start for _, wide in self._blocks], dtype=int)
        self._widths = np.array([_length(wide) for _, wide in self._blocks], dtype=int)
        sizes = [_length(tall) * _length(wide) for tall, wide in self._blocks]
        self._offsets = np.cumsum([0, *sizes])
        self._sums = np.empty(self.size, dtype=np.float32)
        self._products = [
            (values[tall], values[wide], self._sums[start:stop].reshape(-1, _length(wide)))
            for (tall, wide), (start, stop) in zip(
                self._blocks, pairwise(self._offsets), strict=True
            )
        ]

    def project(self, vector: NDArray, squarings: int = 0) -> NDArray:
        """The sum over runs of ``vector`` times each term, or its square, or its fourth power."""
        vector = vector.astype(np.float32)
        for left, right, sums in self._products:
            for _ in range(squarings):
                left, right = np.square(left), np.square(right)
            left.dot((right * vector).T, sums)
        return self._sums.copy()

    def products(self, per_factor: NDArray) -> NDArray:
        """For each term, the product of a quantity given for each factor."""
        halves = np.minimum(per_factor[self._halves].prod(axis=1), LARGEST_HALF).astype(np.float32)
        blocks = [np.outer(halves[tall], halves[wide]).ravel() for tall, wide in self._blocks]
        return np.concatenate(blocks) if blocks else np.zeros(0, np.float32)

    @cached_property
    def fourth_moments(self) -> NDArray:
        """Each term's E[p^4] under the input laws."""
        return self.products(self.factors.fourth_moments)

    @cached_property
    def classical_norms(self) -> NDArray:
        """Each term's norm when it is a product of classical polynomials."""
        return self.products(self.factors.classical_norms)

    @cached_property
    def tie_break(self) -> NDArray:
        """Just under 1, falling with degree: of terms that a design confounds, the simpler wins."""
        return self.products(1 - TIE_BREAK * self.factors.degrees)

    def terms(self, indices: NDArray) -> NDArray:
        """The factors of the terms numbered ``indices``, padded with zeros."""
        block = self._offsets.searchsorted(indices, side="right") - 1
        row, column = np.divmod(indices - self._offsets[block], self._widths[block])
        left = self._halves[self._tall_starts[block] + row]
        right = self._halves[self._wide_starts[block] + column]
        return np.concatenate([left, right], axis=1)

    def columns(self, indices: NDArray) -> NDArray:
        """The values of the terms numbered ``indices``: shape (terms, runs)."""
        return term_values(self._table, self.terms(indices))

    def _count(self, inputs: range) -> int:
        return self.truncation.count(self.factors.functions[i].degrees for i in inputs)

    def _split(self, inputs: range) -> Iterator[tuple[slice, slice]]:
        """Pairs of row ranges, the longer first, whose products are the terms in ``inputs``."""
        if len(inputs) == 1 or self.truncation.width == 1 or self._count(inputs) <= self._few_terms:
            yield self._store(self.truncation.terms(self.factors, inputs)), slice(0, 1)
            return
        middle = len(inputs) // 2
        left, right = self._groups(inputs[:middle]), self._groups(inputs[middle:])
        for group in left:
            for partners in self._partners(group, right):
                if _length(group.rows) >= _length(partners):
                    yield group.rows, partners
                else:
                    yield partners, group.rows
        yield from self._split(inputs[:middle])
        yield from self._split(inputs[middle:])

    def _partners(self, group: _Group, others: list[_Group]) -> list[slice]:
        """The rows of ``others`` whose products with ``group`` are in the basis, in few ranges."""
        ranges: list[slice] = []
        for other in others:
            too_costly = group.cost + other.cost > self.truncation.budget
            if too_costly or group.order + other.order > self.truncation.width:
                continue
            if ranges and ranges[-1].stop == other.rows.start:
                ranges[-1] = slice(ranges[-1].start, other.rows.stop)
            else:
                ranges.append(other.rows)
        return ranges

    def _groups(self, inputs: range) -> list[_Group]:
        """Store a half's terms, sorted into groups."""
        terms = self.truncation.terms(self.factors, inputs, spare=1)
        costs = self.truncation.cost(self.factors.degrees)[terms].sum(axis=1)
        if self.truncation.max_interaction:
            orders = np.count_nonzero(terms, axis=1)
        else:  # the cost alone decides
            orders = np.zeros(len(terms), dtype=int)
        by_group = np.lexsort((costs, orders))
        costs, orders = costs[by_group], orders[by_group]
        first = self._store(terms[by_group]).start
        is_new = (np.diff(costs, prepend=-1) != 0) | (np.diff(orders, prepend=-1) != 0)
        edges = [*np.flatnonzero(is_new).tolist(), len(terms)]
        return [
            _Group(int(costs[start]), int(orders[start]), slice(first + start, first + stop))
            for start, stop in pairwise(edges)
        ]

    def _store(self, terms: NDArray) -> slice:
        """Add ``terms`` to those whose values are held, and return their rows."""
        start = sum(map(len, self._stored))
        self._stored.append(terms)
        return slice(start, start + len(terms))


def _length(rows: slice) -> int:
    return rows.stop - rows.start
