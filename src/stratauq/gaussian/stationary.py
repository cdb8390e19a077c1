"""The kernel of the Gaussian-process members: distances in coordinates that are learned.

The plain kernel has a length for each input. But many simulators respond mostly to one combination
of their inputs, such as a ratio of mobilities or the sum of the layers' permeabilities, and seldom
to an input on the scale of its law. So the richer kernel also learns each input's scale, one
direction, and one weighted sum of the inputs whose laws are logarithmic.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Factors, Polynomials, Univariate
from stratauq.gaussian.likelihood import SETTLED, Slopes

# Prior deviations, on standardised inputs. The tuning halves of the benchmarks chose them.
SHARED_SD, OWN_SD = 1.5, 0.8  # of the logarithms of the inverse lengths
ROUGH_SD, LINEAR_SD = 4.0, 2.0  # of the logarithms of those parts' weights
DIRECTION_SD = 0.2
CURVE_SD = 0.2
SHARE_SD = 1.5  # of the logarithms of the sum's weights, and of its inverse length
ROUGH, LINEAR = 5.0, 3.0  # the usual weights of those parts
RATE, SUM_RATE = 0.7, 0.6  # the usual inverse lengths: of all inputs together, and of the sum
# For each parameter. With so many, the search must stop sooner still.
SETTLED_RICH = 0.1
LARGEST_EXPONENT = 30.0  # reached only far outside the runs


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
        return self.parts(*(self.scaled(x) @ self.projection.T for x in (first, second)))[0]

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

    def parts(self, a: NDArray, b: NDArray) -> tuple[NDArray, ...]:
        """Between two sets of u: the kernel, its three parts, and -6/5 of Matern's slope by r^2."""
        # In place, since making these matrices costs more than the arithmetic on them.
        inner = a @ np.ascontiguousarray(b.T)
        squares = inner - np.sum(a * a, axis=1)[:, None] / 2
        squares -= np.sum(b * b, axis=1) / 2
        smooth = np.exp(squares)
        squares *= -10
        leading = np.sqrt(np.abs(squares))  # rounding may leave 5 r^2 just below zero
        decay = np.exp(-leading)
        leading += 1
        leading *= decay
        matern = np.multiply(squares, decay, out=squares)
        matern *= self.rough / 3
        matern += self.rough * leading
        inner *= self.linear
        total = np.add(smooth, matern, out=decay)
        total += inner
        return total, smooth, matern, inner, leading


class Stationaries:
    """The family, on factors of degree one. A category's features share a length.

    The parameters are the two parts' weights, the shared and each input's own inverse length and,
    if ``rich``, the direction, the curves, and the sum's inverse length and shares.
    """

    def __init__(self, factors: Factors, rich: bool) -> None:
        functions = [factors.functions[k] for k in factors.inputs[1:]]
        self._of_input = factors.inputs[1:, None] == np.unique(factors.inputs[1:])
        self._growth = np.array([_growth(function) for function in functions])
        self._curved = np.flatnonzero([rich and isinstance(x, Polynomials) for x in functions])
        self._summed = np.flatnonzero(self._growth * (rich and np.count_nonzero(self._growth) > 1))
        sums, n_inputs = min(len(self._summed), 1), self._of_input.shape[1]
        sizes = 3, n_inputs, rich * (len(functions) + sums), len(self._curved), sums
        ends = np.cumsum([0, *sizes, len(self._summed)])
        self._slices = list(map(slice, ends[:-1], ends[1:]))
        self.settled = SETTLED_RICH * ends[-1] if rich else SETTLED

    def start(self, points: NDArray, t: NDArray) -> NDArray:
        """The prior's centre, with the direction along a ridge regression's slopes."""
        parameters = np.zeros(self._slices[-1].stop)
        direction = parameters[self._slices[2]]
        if len(direction):
            gram = points @ points.T + 3 * np.eye(len(points))
            slopes = np.linalg.solve(gram, points @ (t - t.mean()))
            direction[: len(slopes)] = slopes / (np.linalg.norm(slopes) or 1)
        if len(self._summed):  # the terms of a sum act the same way, in proportion to their shares
            shares = direction[self._summed] / self._growth[self._summed]
            shares *= np.sign(shares.sum()) / (np.abs(shares).max() or 1)
            logarithms = np.log(np.maximum(shares, 0.05))
            parameters[self._slices[-1]] = (logarithms - logarithms.mean()) / SHARE_SD
        return parameters

    def kernel(self, parameters: NDArray) -> Stationary:
        """The kernel at these parameters."""
        (rough, linear, shared), own, direction, bends, of_sum, terms = (
            parameters[part] for part in self._slices
        )
        rates = RATE / np.sqrt(max(len(own), 1)) * np.exp(SHARED_SD * shared + OWN_SD * own)
        projection = np.diag(
            np.append(self._of_input @ rates, SUM_RATE * np.exp(SHARE_SD * of_sum))
        )
        if len(direction):
            projection = np.vstack([projection, DIRECTION_SD * direction])
        curves, shares = np.zeros((2, len(self._growth)))
        curves[self._curved] = CURVE_SD * bends
        shares[self._summed] = np.exp(SHARE_SD * terms) / np.exp(SHARE_SD * terms).sum()
        weights = (
            float(ROUGH * np.exp(ROUGH_SD * rough)),
            float(LINEAR * np.exp(LINEAR_SD * linear)),
        )
        return Stationary(projection, *weights, curves, self._growth, shares)

    def gram(self, parameters: NDArray, points: NDArray) -> tuple[NDArray, Slopes]:
        """The kernel matrix, and its derivatives."""
        kernel = self.kernel(parameters)
        z = kernel.scaled(points)
        u = z @ kernel.projection.T
        gram, smooth, matern, inner, leading = kernel.parts(u, u)

        def slopes(by_gram: NDArray, probe: NDArray) -> tuple[NDArray, NDArray]:
            axes, shifts = self._shifts(kernel, points.T, z)
            along = u @ axes
            steep = leading * (-5 / 3 * kernel.rough)
            steep -= smooth  # twice the kernel's slope by r^2
            pairs = by_gram * steep
            by_u = pairs.sum(axis=1)[:, None] * u - pairs @ u + kernel.linear * (by_gram @ u)
            steep *= probe
            pulls = steep.sum(axis=1)[:, None] * u - steep @ u + kernel.linear * (probe @ u)
            moved = (pulls @ axes) * shifts + steep @ (along * shifts)
            moved += along * (kernel.linear * (probe @ shifts) - steep @ shifts)
            # The gradient goes in a first row, since both are then gathered in the same way.
            both = np.vstack([2 * np.sum((by_u @ axes) * shifts, axis=0), moved])
            own = both[:, : len(points)] @ self._of_input
            rough, linear = (np.append(np.vdot(by_gram, x), x @ probe) for x in (matern, inner))
            mixes = ROUGH_SD * rough, LINEAR_SD * linear, SHARED_SD * own.sum(axis=1)
            both = np.column_stack([*mixes, OWN_SD * own, both[:, len(points) :]])
            return both[0], both[1:]

        return gram, slopes

    def _shifts(self, kernel: Stationary, x: NDArray, z: NDArray) -> tuple[NDArray, NDArray]:
        """For each feature's length and each later parameter: an axis in u, and each run's move."""
        projection, count = kernel.projection, x.shape[1]
        axes, shifts = [np.eye(len(projection), count) * projection[:, :count]], [z[:, :count]]
        if len(projection) > z.shape[1]:
            axes.append(np.outer(np.eye(len(projection))[-1], np.full(z.shape[1], DIRECTION_SD)))
            curves, plain, bent = (a[..., self._curved] for a in (kernel.curves, x, z))
            by_curve = plain**2 / 2
            rise = plain - bent + curves * plain * bent
            np.divide(rise, curves, out=by_curve, where=np.abs(curves) > 1e-6)
            axes.append(CURVE_SD * projection[:, self._curved])
            shifts += [z, by_curve]
        if len(self._summed):
            terms = kernel.shares * np.expm1(kernel.growth * x - z[:, -1:])
            axes.append(SHARE_SD * np.eye(len(projection), 1, -count) * projection[:, -1:])
            axes.append(SHARE_SD * projection[:, -1:].repeat(len(self._summed), axis=1))
            shifts += [z[:, -1:], terms[:, self._summed]]
        return np.hstack(axes), np.hstack(shifts)


def _growth(function: Univariate) -> float:
    """If a feature x is the logarithm of its input: the g at which the input is exp(g x)."""
    if isinstance(function, Polynomials) and function.variable.kind == "log":
        return float(function.variable.scale * function.b[0])
    return 0.0
