"""The training inputs with their laws, and the one-input functions that those runs can carry."""

from copy import copy
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.factors import Factors
from stratauq.chaos.measures import measure_of
from stratauq.chaos.univariate import (
    Univariate,
    chebyshev_contrasts,
    polynomials,
    sorted_contrasts,
)
from stratauq.inputs import Categorical, Inputs


class Design:
    """The encoded training inputs with their laws, shared by all outputs."""

    def __init__(self, laws: Inputs, columns: list[NDArray]) -> None:
        self.laws = laws
        self.columns = columns
        # Keyed by identity, so that inputs declared with one law share its polynomials.
        numeric = {id(law): law for law in laws.values() if not isinstance(law, Categorical)}
        measures = {key: measure_of(law) for key, law in numeric.items()}
        self._polynomials = cache(lambda key, top: polynomials(numeric[key], measures[key], top))

    def rows(self, kept: NDArray) -> Design:
        """Some of the runs. The polynomials are built once for all such subsets."""
        subset = copy(self)
        subset.columns = [column[kept] for column in self.columns]
        return subset

    def factors(self, degree: int, y: NDArray, chebyshev: bool) -> Factors:
        """Every input's functions up to ``degree``."""
        functions: list[Univariate] = []
        for law, column in zip(self.laws.values(), self.columns, strict=True):
            if not isinstance(law, Categorical):
                functions.append(self._polynomials(id(law), _usable_degree(column, degree)))
            elif chebyshev:
                functions.append(chebyshev_contrasts(law, degree))
            else:
                functions.append(sorted_contrasts(law, column, y))
        return Factors(tuple(functions))


def _usable_degree(column: NDArray, degree: int) -> int:
    """Through k distinct values, only polynomials up to degree k - 1 can be told apart."""
    if len(set(column[: degree + 1].tolist())) > degree:  # the usual case, which needs no sort
        return degree
    return min(degree, len(np.unique(column)) - 1)
