"""The joint law of the inputs: each one's own law, joined by a Gaussian copula."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.errors import InputError
from stratauq.inputs.designs import EDGE, at_quantiles, unit_design
from stratauq.inputs.laws import Law

type Correlations = Mapping[tuple[str, str], float]

SINGULAR = 1e-10  # a correlation matrix with a smaller eigenvalue is singular but for rounding


@dataclass(frozen=True)
class Space:
    """``correlation`` is that of the inputs' normal scores, in the order of ``laws``."""

    laws: dict[str, Law]
    correlation: NDArray

    @classmethod
    def of(cls, laws: Mapping[str, Law], correlations: Correlations | None = None) -> Space:
        """From the correlations of some pairs. The other pairs have none."""
        names = list(laws)
        matrix = np.eye(len(laws))
        for pair, value in (correlations or {}).items():
            if len(set(pair) & set(names)) != 2:
                raise InputError(f"The correlation {pair} must name two of the inputs {names}.")
            i, j = map(names.index, pair)
            matrix[i, j] = matrix[j, i] = value
        if not np.isfinite(matrix).all() or np.any(np.linalg.eigvalsh(matrix) < SINGULAR):
            raise InputError(
                "The correlations contradict each other (their matrix is not positive definite). "
                "Weaken them, or declare the pairs left out, which count as 0."
            )
        return cls(dict(laws), matrix)

    def with_laws(self, others: Mapping[str, Law]) -> Space:
        """With more inputs, which are independent of all."""
        correlation = np.eye(len(self.laws) + len(others))
        correlation[: len(self.laws), : len(self.laws)] = self.correlation
        return Space({**self.laws, **others}, correlation)

    @property
    def dependent(self) -> bool:
        """Whether any inputs vary together."""
        return int(np.count_nonzero(self.correlation)) > len(self.laws)

    def at(self, scores: NDArray) -> pd.DataFrame:
        """The inputs whose normal scores are the rows of ``scores``."""
        return at_quantiles(self.laws, special.ndtr(scores))

    def sample(self, n: int, seed: int) -> pd.DataFrame:
        """``n`` evenly spread points. With the same seed, more points extend fewer."""
        scores = normal_scores(n, len(self.laws), seed)
        return self.at(scores @ np.linalg.cholesky(self.correlation).T)


def normal_scores(n: int, n_inputs: int, seed: int) -> NDArray:
    """Independent standard normal points from a scrambled Sobol sequence."""
    unit = unit_design(n, n_inputs, "sobol", np.random.default_rng(seed))
    return special.ndtri(unit.clip(EDGE, 1 - EDGE))
