"""The family of ``Stationary`` kernels, whose parameters set the coordinates.

The plain kernel has a length for each input. But many simulators respond mostly to a few
combinations of their inputs, such as a ratio of mobilities or the sum of the layers'
permeabilities, and seldom to an input on the scale of its law. So the richer kernel also learns
each input's scale, directions, and a weighted sum of the inputs whose laws are logarithmic.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Factors, Polynomials, Univariate
from stratauq.gaussian.likelihood import Slopes
from stratauq.gaussian.newton import SETTLED
from stratauq.gaussian.stationary import Stationary

# Prior deviations, on standardised inputs. The tuning halves of the benchmarks chose them.
SHARED_SD, OWN_SD = 1.5, 0.8  # of the logarithms of the inverse lengths
ROUGH_SD, LINEAR_SD = 4.0, 2.0  # of the logarithms of those parts' weights
DIRECTION_SD = 0.2
CURVE_SD = 0.2
SHARE_SD = 1.5  # of the logarithms of the sum's weights, and of its inverse length
ROUGH, LINEAR = 5.0, 3.0  # the usual weights of those parts
RATE, SUM_RATE = 0.7, 0.6  # the usual inverse lengths: of all inputs together, and of the sum
SETTLED_RICH = 0.1  # for each parameter: with so many, the search must stop sooner still
START_RIDGE, LEAST_START_SHARE = 3.0, 0.05  # only where the search starts
LATER_DIRECTION = 0.4  # the size at which they start, since at zero their gradient is zero too


class _Parameters(NamedTuple):
    """Views of the parts of a vector of parameters. The last four are empty for a plain kernel."""

    mix: NDArray  # the weights of the rough and the linear part, and the shared inverse length
    rates: NDArray  # each input's own inverse length: a category's features share one
    directions: NDArray
    curves: NDArray
    sum_rate: NDArray
    shares: NDArray


class Stationaries:
    """The family on factors of degree one: plain with no directions, and else the richer one."""

    def __init__(self, factors: Factors, n_directions: int = 0) -> None:
        rich = n_directions > 0
        owners = factors.inputs[1:]
        functions = [factors.functions[k] for k in owners]
        self._of_input = owners[:, None] == np.unique(owners)
        self._growth = np.array([_growth(function) for function in functions])
        self._curved = np.flatnonzero([rich and isinstance(x, Polynomials) for x in functions])
        has_sum = rich and np.count_nonzero(self._growth) > 1
        self._summed = np.flatnonzero(self._growth if has_sum else [])
        self._width = len(functions) + int(has_sum)  # of z
        self._n_directions = n_directions if functions else 0
        sizes = [3, self._of_input.shape[1], self._n_directions * self._width, len(self._curved)]
        self._edges = np.cumsum([0, *sizes, int(has_sum), len(self._summed)])
        with_one_direction = self._edges[-1] - (self._n_directions - 1) * self._width
        self.settled = SETTLED_RICH * with_one_direction if rich else SETTLED

    def start(self, points: NDArray, t: NDArray) -> NDArray:
        """The prior's centre, with the first direction and the shares from a ridge regression.

        Later directions are those in which its residuals curve most.
        """
        parameters = np.zeros(self._edges[-1])
        if not self._n_directions:
            return parameters
        named = self._named(parameters)
        gram = points @ points.T + START_RIDGE * np.eye(len(points))
        slopes = np.linalg.solve(gram, points @ (t - t.mean()))
        residuals = t - slopes @ points
        curvatures, axes = np.linalg.eigh((points * (residuals - residuals.mean())) @ points.T)
        later = axes[:, np.argsort(-np.abs(curvatures))[: self._n_directions - 1]].T
        directions = named.directions.reshape(self._n_directions, self._width)[:, : len(slopes)]
        directions[0] = slopes / (np.linalg.norm(slopes) or 1)
        directions[1 : 1 + len(later)] = LATER_DIRECTION * later
        if len(self._summed):  # the terms of a sum act the same way, in proportion to their shares
            shares = slopes[self._summed] / self._growth[self._summed]
            shares *= np.sign(shares.sum()) / (np.abs(shares).max() or 1)
            logarithms = np.log(np.maximum(shares, LEAST_START_SHARE))
            named.shares[:] = (logarithms - logarithms.mean()) / SHARE_SD
        return parameters

    def kernel(self, parameters: NDArray) -> Stationary:
        """The kernel at these parameters."""
        named = self._named(parameters)
        rough, linear, shared = named.mix
        usual = RATE / np.sqrt(max(len(named.rates), 1))
        rates = self._of_input @ (usual * np.exp(SHARED_SD * shared + OWN_SD * named.rates))
        lengths = np.diag(np.append(rates, SUM_RATE * np.exp(SHARE_SD * named.sum_rate)))
        directions = DIRECTION_SD * named.directions.reshape(self._n_directions, self._width)
        curves, shares = np.zeros((2, len(self._growth)))
        curves[self._curved] = CURVE_SD * named.curves
        terms = np.exp(SHARE_SD * named.shares)
        shares[self._summed] = terms / terms.sum()
        return Stationary(
            projection=np.vstack([lengths, directions]),
            rough=float(ROUGH * np.exp(ROUGH_SD * rough)),
            linear=float(LINEAR * np.exp(LINEAR_SD * linear)),
            curves=curves,
            growth=self._growth,
            shares=shares,
        )

    def gram(self, parameters: NDArray, points: NDArray) -> tuple[NDArray, Slopes]:
        """The kernel matrix, and its derivatives."""
        kernel = self.kernel(parameters)
        z = kernel.scaled(points)
        u = z @ kernel.projection.T
        parts = kernel.parts(u, u)

        def slopes(by_gram: NDArray, probe: NDArray) -> tuple[NDArray, NDArray]:
            axes, shifts = self._shifts(kernel, points.T, z)
            steep = parts.decay * (-5 / 3 * kernel.rough)
            steep -= parts.smooth  # twice the kernel's slope by r^2
            pairs = by_gram * steep
            by_u = pairs.sum(axis=1)[:, None] * u - pairs @ u + kernel.linear * (by_gram @ u)
            gradient = 2 * np.sum((by_u @ axes) * shifts, axis=0)
            # K @ probe moves with each run's own u, and with the others'.
            steep *= probe
            pulls = steep.sum(axis=1)[:, None] * u - steep @ u + kernel.linear * (probe @ u)
            along = u @ axes
            moved = (pulls @ axes) * shifts + steep @ (along * shifts)
            moved += along * (kernel.linear * (probe @ shifts) - steep @ shifts)
            # The gradient goes in a first row, since both are then gathered in the same way.
            by_length, by_rest = np.hsplit(np.vstack([gradient, moved]), [len(points)])
            by_rate = by_length @ self._of_input
            by_rough = ROUGH_SD * np.append(np.vdot(by_gram, parts.rough), parts.rough @ probe)
            by_linear = LINEAR_SD * np.append(np.vdot(by_gram, parts.linear), parts.linear @ probe)
            by_shared = SHARED_SD * by_rate.sum(axis=1)
            both = np.column_stack([by_rough, by_linear, by_shared, OWN_SD * by_rate, by_rest])
            return both[0], both[1:]

        return parts.total, slopes

    def _named(self, parameters: NDArray) -> _Parameters:
        return _Parameters(*(parameters[start:stop] for start, stop in pairwise(self._edges)))

    def _shifts(self, kernel: Stationary, x: NDArray, z: NDArray) -> tuple[NDArray, NDArray]:
        """For each feature's length and each later parameter: an axis in u, and each run's move."""
        projection, n_features = kernel.projection, x.shape[1]
        unit = np.eye(len(projection))
        axes = [unit[:, :n_features] * projection[:, :n_features]]
        shifts = [z[:, :n_features]]
        for row in range(self._width, len(projection)):
            axes.append(DIRECTION_SD * unit[:, [row] * self._width])
            shifts.append(z)
        if len(self._curved):
            curves, plain, bent = (a[..., self._curved] for a in (kernel.curves, x, z))
            by_curve = plain**2 / 2  # the limit at no curve
            rise = plain - bent + curves * plain * bent
            np.divide(rise, curves, out=by_curve, where=np.abs(curves) > 1e-6)
            axes.append(CURVE_SD * projection[:, self._curved])
            shifts.append(by_curve)
        if len(self._summed):
            total, of_total = z[:, -1:], projection[:, -1:]
            axes.append(SHARE_SD * unit[:, [n_features]] * of_total)
            shifts.append(total)
            axes.append(SHARE_SD * of_total.repeat(len(self._summed), axis=1))
            shifts.append((kernel.shares * np.expm1(kernel.growth * x - total))[:, self._summed])
        return np.hstack(axes), np.hstack(shifts)


def _growth(function: Univariate) -> float:
    """If a feature x is the logarithm of its input: the g at which the input is exp(g x)."""
    if isinstance(function, Polynomials) and function.variable.kind == "log":
        return float(function.variable.scale * function.b[0])
    return 0.0
