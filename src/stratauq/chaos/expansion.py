"""A fitted expansion, and the statistics that its coefficients give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.chaos.factors import Factors, term_values
from stratauq.inputs import group_masks

CHUNK_VALUES = 250_000  # term values held at once in a prediction: they stay in the cache
FEWEST_POINTS = 1024  # in a chunk, however many terms there are


@dataclass(frozen=True)
class Expansion:
    """f(x) = mean + sum of coefficient_A p_A(x), with terms orthonormal under the input laws.

    Row k of ``path`` holds the mean and the coefficients when the solver had picked ``sizes[k]``
    terms. The expansion itself is row ``chosen``.
    """

    names: tuple[str, ...]
    factors: Factors
    terms: NDArray
    sizes: NDArray
    path: NDArray
    chosen: int

    @property
    def mean(self) -> float:
        """The expectation: the constant's coefficient."""
        return float(self.path[self.chosen, 0])

    @property
    def coefficients(self) -> NDArray:
        """The coefficient of each of ``terms``; zero for those that enter later on the path."""
        return self.path[self.chosen, 1:]

    @property
    def variance(self) -> float:
        """The sum of the squared coefficients."""
        return float(self.coefficients @ self.coefficients)

    def __call__(self, columns: Sequence[NDArray], whole_path: bool = False) -> NDArray:
        """Values at encoded points: shape (points,), or (sizes, points) for the whole path."""
        rows = self.path if whole_path else self.path[self.chosen]
        (used,) = np.nonzero(np.atleast_2d(rows)[:, 1:].any(axis=0))
        terms, slopes = self.terms[used], rows[..., 1 + used]
        values = np.empty((*rows.shape[:-1], len(columns[0])))
        step = max(FEWEST_POINTS, CHUNK_VALUES // (len(terms) + len(self.factors.degrees)))
        for start in range(0, len(columns[0]), step):
            table = self.factors([column[start : start + step] for column in columns])
            values[..., start : start + step] = rows[..., :1] + slopes @ term_values(table, terms)
        return values

    def table(self) -> pd.DataFrame:
        """The nonzero terms in order of entry: coefficient, share of variance, degree and order."""
        (used,) = np.nonzero(self.coefficients)
        owners = self.factors.inputs
        # Each factor's number among those of its own input, from 1.
        number = np.arange(len(owners)) - owners.searchsorted(owners) + 1
        labels = [
            " ".join(f"p{number[k]}({self.names[owners[k]]})" for k in np.sort(term[term > 0]))
            for term in self.terms[used]
        ]
        return pd.DataFrame(
            {
                "coefficient": self.coefficients[used],
                "share": self.coefficients[used] ** 2 / self.variance,
                "degree": self.factors.degrees[self.terms[used]].sum(axis=1),
                "interaction": np.count_nonzero(self.terms[used], axis=1),
            },
            index=pd.Index(labels, name="term"),
        )

    def sobol(self, groups: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
        """First-order and total indices of each input, or of each named group of inputs."""
        indices = {}
        for label, members in group_masks(self.names, groups).items():
            inside = self._involves[:, members].sum(axis=1)
            indices[label] = self._share(inside == self._orders), self._share(inside > 0)
        table = pd.DataFrame.from_dict(indices, orient="index", columns=["first", "total"])
        return table.rename_axis("input")

    def sobol_pairs(self) -> pd.DataFrame:
        """Second-order indices as a symmetric table, with first-order ones on the diagonal."""
        names = pd.Index(self.names, name="input")
        if not self.variance:
            return pd.DataFrame(np.nan, index=names, columns=names)
        shares = self.coefficients**2 / self.variance
        pairs = (self._involves.T * np.where(self._orders == 2, shares, 0)) @ self._involves
        np.fill_diagonal(pairs, np.where(self._orders == 1, shares, 0) @ self._involves)
        return pd.DataFrame(pairs, index=names, columns=names)

    @cached_property
    def _involves(self) -> NDArray:
        """Whether each term depends on each input."""
        involves = np.zeros((len(self.terms), len(self.names) + 1), dtype=bool)
        np.put_along_axis(involves, self.factors.inputs[self.terms], True, axis=1)
        return involves[:, :-1]  # the padding belongs to input -1

    @cached_property
    def _orders(self) -> NDArray:
        return self._involves.sum(axis=1)

    def _share(self, selected: NDArray) -> float:
        """The selected terms' share of the variance, which a constant output does not have."""
        return float(self.coefficients**2 @ selected / self.variance) if self.variance else np.nan
