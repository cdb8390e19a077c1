"""The kernel of the Gaussian-process members: distances in coordinates that are learned."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LARGEST_EXPONENT = 30.0  # reached only far outside the runs


class Parts(NamedTuple):
    """A kernel matrix's three parts, and ``decay``: -6/5 of the plain Matern's slope by r^2."""

    smooth: NDArray
    rough: NDArray
    linear: NDArray
    decay: NDArray

    @property
    def total(self) -> NDArray:
        """The kernel matrix."""
        total = self.smooth + self.rough
        total += self.linear
        return total


@dataclass(frozen=True)
class Stationary:
    """exp(-r^2 / 2) + rough Matern(r) + linear u.u', where r = |u - u'| and u = projection @ z.

    z holds (exp(curve x) - 1) / curve for each feature x and then, if there are ``shares``, the
    logarithm of the sum of share exp(growth x).
    """

    projection: NDArray
    rough: float
    linear: float
    curves: NDArray
    growth: NDArray
    shares: NDArray

    def __call__(self, first: NDArray, second: NDArray) -> NDArray:
        return self.parts(*(self.scaled(x) @ self.projection.T for x in (first, second))).total

    def diagonal(self, points: NDArray) -> NDArray:
        """The prior variance at each point."""
        u = self.scaled(points) @ self.projection.T
        return 1 + self.rough + self.linear * np.sum(u**2, axis=1)

    def scaled(self, points: NDArray) -> NDArray:
        """z, of shape (points, features)."""
        z = x = points.T
        if self.curves.any():
            bent = np.expm1(np.minimum(self.curves * x, LARGEST_EXPONENT))
            z = np.divide(bent, self.curves, out=x.copy(), where=self.curves != 0)
        if not self.shares.any():
            return z
        total = np.exp(np.clip(self.growth * x, -LARGEST_EXPONENT, LARGEST_EXPONENT)) @ self.shares
        return np.column_stack([z, np.log(total)])

    def parts(self, a: NDArray, b: NDArray) -> Parts:
        """Between two sets of u. Matern(r) is (1 + s + s^2 / 3) exp(-s), with s^2 = 5 r^2."""
        # In place, since making these matrices costs more than the arithmetic on them.
        inner = a @ np.ascontiguousarray(b.T)
        exponent = inner - np.sum(a * a, axis=1)[:, None] / 2
        exponent -= np.sum(b * b, axis=1) / 2
        smooth = np.exp(exponent)
        s_squared = np.multiply(exponent, -10, out=exponent)
        s = np.sqrt(np.abs(s_squared))  # rounding may leave the square just below zero
        falling = np.exp(-s)
        decay = np.add(s, 1, out=s)
        decay *= falling
        rough = np.multiply(s_squared, falling, out=s_squared)
        rough *= self.rough / 3
        rough += np.multiply(decay, self.rough, out=falling)
        inner *= self.linear
        return Parts(smooth, rough, inner, decay)
