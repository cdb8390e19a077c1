"""Which products of factors belong to a basis: counting them and listing them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.factors import Factors

MAX_TERMS = 20_000_000
COST_UNIT = 2**40  # the cost of a factor of degree 1; sums of costs stay far within 64 bits


@dataclass(frozen=True)
class Truncation:
    """Terms with (sum of degree^q)^(1/q) <= ``degree``, in at most ``max_interaction`` inputs."""

    degree: int
    q: float = 1.0
    max_interaction: int | None = None

    @cached_property
    def width(self) -> int:
        """The most factors that a term can have."""
        return min(self.max_interaction or self.degree, self.budget // COST_UNIT)

    @cached_property
    def budget(self) -> int:
        """What the costs of a term's factors may add up to, allowing for their rounding."""
        return self.cost(self.degree).item() + self.degree

    def cost(self, degrees: NDArray | int) -> NDArray:
        """degree^q in fixed point, so that equal sums compare equal."""
        return np.rint(np.power(degrees, float(self.q)) * COST_UNIT).astype(np.int64)

    def count(self, degrees_by_input: Iterable[NDArray]) -> int:
        """The number of terms besides the constant, without listing them."""
        return _count(self, tuple(tuple(degrees.tolist()) for degrees in degrees_by_input))

    def terms(self, factors: Factors, inputs: range, spare: int = 0) -> NDArray:
        """The nonconstant terms in ``inputs`` that leave room for ``spare`` more factors."""
        (choices,) = np.nonzero((factors.inputs >= inputs.start) & (factors.inputs < inputs.stop))
        owners = factors.inputs[choices]
        costs = self.cost(factors.degrees[choices])
        # Terms grow by one factor at a time, always of a later input than their last.
        found = [np.zeros((1, self.width), dtype=np.intp)]
        room = np.array([self.budget - spare * COST_UNIT])
        last_input = np.array([-1])
        for slot in range(self.width - spare):
            (growing,) = np.nonzero(room >= COST_UNIT)
            fits = (last_input[growing, None] < owners) & (room[growing, None] >= costs)
            parent, choice = np.nonzero(fits)
            longer = found[-1][growing[parent]]
            longer[:, slot] = choices[choice]
            found.append(longer)
            room = room[growing[parent]] - costs[choice]
            last_input = owners[choice]
        return np.concatenate(found)[1:]


@lru_cache  # every fold and every output asks about the same few bases
def _count(truncation: Truncation, degrees_by_input: tuple[tuple[int, ...], ...]) -> int:
    budget, width = truncation.budget, truncation.width
    # Without a limit on interactions the budget alone decides, and orders need no telling apart.
    order_step = 1 if truncation.max_interaction else 0
    counts = {(0, 0): 1}  # terms by their cost and their order
    for degrees in degrees_by_input:
        choices = sorted(Counter(truncation.cost(np.array(degrees)).tolist()).items())
        for (spent, order), count in list(counts.items()):
            if order >= width:
                continue
            for cost, ways in choices:
                if spent + cost > budget:
                    break
                key = (spent + cost, order + order_step)
                counts[key] = counts.get(key, 0) + count * ways
    return sum(counts.values()) - 1


def basis_size(
    n_inputs: int, degree: int, q: float = 1.0, max_interaction: int | None = None
) -> int:
    """The number of terms, with the constant, in a basis of continuous inputs."""
    return 1 + Truncation(degree, q, max_interaction).count([np.arange(1, degree + 1)] * n_inputs)
