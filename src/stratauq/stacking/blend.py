"""A weighted average of members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.stacking.members import Columns, Member


@dataclass(frozen=True)
class Blend:
    """Members that predict the same components, and the weights of those in use."""

    members: dict[str, Member]
    weights: dict[str, float]

    def mean(self, columns: Columns) -> NDArray:
        """Shape (points,), or (points, components)."""
        return self._average([self.members[name].mean(columns) for name in self.weights])

    def variance(self, columns: Columns) -> NDArray:
        """The members' own estimates of their squared errors, and their disagreement."""
        means, own = np.stack([self.members[name].moments(columns) for name in self.weights], 1)
        return self._average(own + (means - self._average(means)) ** 2)

    def _average(self, values: Sequence[NDArray] | NDArray) -> NDArray:
        return np.tensordot(list(self.weights.values()), values, 1)
