"""The one-input functions of all inputs, numbered so that a term is a short row of numbers.

Factor 0 is the constant 1. A term such as p_2(x1) p_1(x45) is the numbers of its two factors,
padded with zeros: its size does not grow with the number of inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.univariate import Univariate


@dataclass(frozen=True)
class Factors:
    """Each input's orthonormal functions, in the order of the inputs."""

    functions: tuple[Univariate, ...]

    @cached_property
    def inputs(self) -> NDArray:
        """The input that each factor depends on; -1 for the constant."""
        counts = [1] + [len(function.degrees) for function in self.functions]
        return np.repeat(np.arange(-1, len(self.functions)), counts)

    @cached_property
    def degrees(self) -> NDArray:
        """Each factor's degree."""
        return np.concatenate([[0], *(function.degrees for function in self.functions)])

    @cached_property
    def fourth_moments(self) -> NDArray:
        """Each factor's E[p^4]."""
        return np.concatenate([[1.0], *(function.fourth_moments for function in self.functions)])

    @cached_property
    def classical_norms(self) -> NDArray:
        """Each factor's norm in its classical scaling."""
        return np.concatenate([[1.0], *(function.classical_norms for function in self.functions)])

    def __call__(self, columns: Sequence[NDArray]) -> NDArray:
        """Every factor at the points given by one column per input: shape (factors, points)."""
        values = [
            function(column) for function, column in zip(self.functions, columns, strict=True)
        ]
        return np.concatenate([np.ones((1, len(columns[0]))), *values])


def term_values(table: NDArray, terms: NDArray, dtype: type = np.float64) -> NDArray:
    """The products of the rows of ``table`` that ``terms`` name: shape (terms, points)."""
    values: NDArray = np.empty((len(terms), table.shape[1]), dtype=dtype)
    _multiply(table.astype(dtype, copy=False), terms, values)
    return values


@numba.njit(cache=True, nogil=True)
def _multiply(table: NDArray, terms: NDArray, values: NDArray) -> None:
    for term in range(len(terms)):
        product, first = values[term], table[terms[term, 0]]
        for point in range(len(product)):
            product[point] = first[point]
        for slot in range(1, terms.shape[1]):
            if terms[term, slot]:
                factor = table[terms[term, slot]]
                for point in range(len(product)):
                    product[point] *= factor[point]
