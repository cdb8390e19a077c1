"""Which products of factors belong to a basis: counting them and listing them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.factors import Factors

MAX_TERMS = 20_000_000


@dataclass(frozen=True)
class Truncation:
    """Terms with (sum of degree^q)^(1/q) <= ``degree``, in at most ``max_interaction`` inputs."""

    degree: int
    q: float = 1.0
    max_interaction: int | None = None

    @property
    def width(self) -> int:
        """The most factors that a term can have."""
        return min(self.max_interaction or self.degree, self.budget // self.cost(1).item())

    @property
    def budget(self) -> int:
        """What the costs of a term's factors may add up to, allowing for their rounding."""
        return self.cost(self.degree).item() + self.degree

    def cost(self, degrees: NDArray | int) -> NDArray:
        """degree^q in fixed point, so that equal sums compare equal."""
        return np.rint(np.power(degrees, float(self.q)) * 2**40).astype(np.int64)

    def count(self, degrees_by_input: Iterable[NDArray]) -> int:
        """The number of terms besides the constant, without listing them."""
        budget, width = self.budget, self.width
        counts = {(0, 0): 1}  # terms by their cost and number of factors
        for degrees in degrees_by_input:
            choices = sorted(Counter(self.cost(degrees).tolist()).items())
            for (spent, order), count in list(counts.items()):
                for cost, ways in choices if order < width else ():
                    if spent + cost > budget:
                        break
                    key = (spent + cost, order + 1 if self.max_interaction else 0)
                    counts[key] = counts.get(key, 0) + count * ways
        return sum(counts.values()) - 1

    def terms(self, factors: Factors, inputs: range, spare: int = 0) -> NDArray:
        """The nonconstant terms in ``inputs`` that leave room for ``spare`` more factors."""
        (choices,) = np.nonzero((factors.inputs >= inputs.start) & (factors.inputs < inputs.stop))
        owners, costs = factors.inputs[choices], self.cost(factors.degrees[choices])
        cheapest = self.cost(1)
        found = [np.zeros((1, self.width), dtype=np.intp)]
        room, last = np.array([self.budget - spare * cheapest]), np.array([-1])
        for slot in range(self.width - spare):
            (growing,) = np.nonzero(room >= cheapest)
            fits = (last[growing, None] < owners) & (room[growing, None] >= costs)
            parent, choice = np.nonzero(fits)
            longer = found[-1][growing[parent]]
            longer[:, slot] = choices[choice]
            found.append(longer)
            room, last = room[growing[parent]] - costs[choice], owners[choice]
        return np.concatenate(found)[1:]


def basis_size(
    n_inputs: int, degree: int, q: float = 1.0, max_interaction: int | None = None
) -> int:
    """The number of terms, with the constant, in a basis of continuous inputs."""
    return 1 + Truncation(degree, q, max_interaction).count([np.arange(1, degree + 1)] * n_inputs)
