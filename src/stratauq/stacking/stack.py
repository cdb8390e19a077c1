"""A weighted average of the members. Outputs always have the shape (runs, times)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.utils.extmath import svd_flip

from stratauq.chaos import Design, varies
from stratauq.stacking import members
from stratauq.stacking.contest import GUIDE, TREND, fit_members, stacking_weights
from stratauq.stacking.features import Points
from stratauq.stacking.members import Columns, Member, Task, Trained, tried_rows
from stratauq.stacking.threads import each

# Where a series' principal components are split into the sets that each share their kernels.
SPLITS = (1, 2, 4, 16)
NEGLIGIBLE = 1e-7  # a component with less of the variance is left out
LEAST_GAIN = 0.02  # of the squared error so far: later components are not worth fitting for less
BLOCK = 4096  # points that one thread predicts at a time
PROXY_DOUBT = 1.5  # the prior log odds against a proxy's slope


@dataclass(frozen=True)
class Blend:
    """Members that predict the same components, and their weights."""

    members: dict[str, Member]
    weights: dict[str, float]

    def weighted(self, weights: dict[str, float]) -> "Blend":
        """Under as many of these weights as it has members for, and without unused members."""
        weights = {x: weight for x, weight in weights.items() if x in self.members} or self.weights
        kept = {x: member for x, member in self.members.items() if x in weights or x == GUIDE}
        return Blend(kept, {x: weight / sum(weights.values()) for x, weight in weights.items()})

    def mean(self, columns: Columns) -> NDArray:
        """Shape (points,), or (points, components)."""
        return self.average([self.members[name].mean(columns) for name in self.weights])

    def variance(self, columns: Columns) -> NDArray:
        """The members' own estimates of their squared errors, and their disagreement."""
        means, own = np.stack([self.members[name].moments(columns) for name in self.weights], 1)
        return self.average(own + (means - self.average(means)) ** 2)

    def average(self, values: Sequence[NDArray] | NDArray) -> NDArray:
        """Of one array for each weight."""
        return np.tensordot(list(self.weights.values()), values, 1)


@dataclass(frozen=True)
class Stack:
    """output = trend + (the blends' components) @ basis, before it is cut off at its limits.

    Attributes
    ----------
    trend
        Two rows: the constant, and the slope on the proxy.
    basis
        Shape (components, times). A single output has one component.
    outside
        The variance at each time that the basis leaves out.
    """

    trend: NDArray
    basis: NDArray
    outside: NDArray
    blends: tuple[Blend, ...]

    def weighted(self, weights: Sequence[dict[str, float]]) -> "Stack":
        """The same fits under these weights, a set for each blend as far as they go."""
        padded = [*weights, *[{}] * len(self.blends)]
        return replace(self, blends=tuple(map(Blend.weighted, self.blends, padded)))

    def mean(self, points: Points) -> NDArray:
        """The prediction."""
        return self.output(self._in_blocks(Blend.mean, points), points.proxy)

    def spread(self, points: Points) -> NDArray:
        """An uncalibrated error."""
        variance = self._in_blocks(Blend.variance, points) @ self.basis**2 + self.outside
        variance += (points.proxy_doubt * self.trend[1]) ** 2
        return np.sqrt(variance + 1e-24 * np.sum(self.basis**2, axis=0) + 1e-200)

    def output(self, scores: NDArray, proxy: NDArray) -> NDArray:
        """From the components' values, of shape (points, components)."""
        return self.trend[0] + proxy * self.trend[1] + scores @ self.basis

    def blended(self, predicted: Sequence[dict[str, NDArray]]) -> list[NDArray]:
        """Each blend's components, from what its members ``predicted``."""
        pairs = zip(self.blends, predicted, strict=True)
        return [blend.average([found[x] for x in blend.weights]) for blend, found in pairs]

    def alternatives(
        self, predicted: Sequence[dict[str, NDArray]], proxy: NDArray
    ) -> list[dict[str, NDArray]]:
        """For each blend and each of its members: the output, if that one had all the weight."""
        usual = self.blended(predicted)
        return [
            {
                name: self.output(np.column_stack([*usual[:k], alone, *usual[k + 1 :]]), proxy)
                for name, alone in found.items()
            }
            for k, found in enumerate(predicted)
        ]

    def _in_blocks(self, method: Callable[[Blend, Columns], NDArray], points: Points) -> NDArray:
        def block(start: int) -> NDArray:
            columns = [column[start : start + BLOCK] for column in points.columns]
            return np.column_stack([method(blend, columns) for blend in self.blends])

        return np.vstack(list(each(block, range(0, len(points.proxy), BLOCK), heavy=True)))


def fit_stack(design: Design, y: NDArray, proxy: NDArray, folds: NDArray, limits: NDArray) -> Stack:
    """All members that stand a chance, weighted by a cross-validation over ``folds``.

    ``y`` may pass its ``limits``, and what lies past them counts for nothing in the weights.
    """
    varying = varies(y)
    level = np.where(varying, y.mean(axis=0), y[0])
    left, centred = (y - level) * varying, proxy - proxy.mean(axis=0)
    slope = _proxy_slope(centred, left)
    left, level = left - centred * slope, level - proxy.mean(axis=0) * slope
    scale = left.std(axis=0)
    # Halfway to equal variances: quiet times count, but their kinks do not lead the components.
    scale = np.sqrt(scale * np.sqrt(np.mean(scale**2)))
    u, sizes, vt = np.linalg.svd(left / np.where(scale > 0, scale, 1), full_matrices=False)
    count = np.clip(np.sum(sizes**2 > NEGLIGIBLE * np.sum(sizes**2)), 1, SPLITS[-1])
    u, vt = svd_flip(u[:, :count], vt[:count], u_based_decision=False)
    scores, basis = u * sizes[:count], vt * scale
    fits = _fit_components(design, scores, folds, with_sparse=y.shape[1] == 1)
    blends = tuple(
        Blend({name: x.member for name, x in fit.items()}, dict.fromkeys(fit, 1 / len(fit)))
        for fit in fits
    )
    outside = np.mean((left - scores @ basis) ** 2, axis=0)
    stack = Stack(np.array([level, slope]), basis, outside, blends)
    few = tried_rows(len(y))
    crossed = [{name: x.crossed for name, x in fit.items()} for fit in fits]
    outputs = stack.alternatives(crossed, proxy[few])
    missed = [{x: v.clip(*limits) - y[few].clip(*limits) for x, v in of.items()} for of in outputs]
    return reweighted(stack, missed, scale)


def reweighted(stack: Stack, errors: Sequence[dict[str, NDArray]], scale: NDArray) -> Stack:
    """With each blend weighted by its members' ``errors`` in the output. No member is dropped.

    ``scale`` is the deviation of what the trend leaves at each time.
    """
    unit = np.where(scale > 0, scale, 1) * np.sqrt(len(scale))
    blends = (
        Blend(x.members, stacking_weights(x.members, {k: v / unit for k, v in missed.items()}))
        for x, missed in zip(stack.blends, errors, strict=True)
    )
    return replace(stack, blends=tuple(blends))


def _fit_components(
    design: Design, scores: NDArray, folds: NDArray, with_sparse: bool
) -> list[dict[str, Trained]]:
    """Each set of components in turn, until the rest are too small or too noisy to matter."""
    fits, missed, predictable = [], 0.0, True
    for start, stop in zip((0, *SPLITS), SPLITS, strict=False):
        if start >= scores.shape[1]:
            break
        task = Task(design, scores[:, start] if stop == start + 1 else scores[:, start:stop], folds)
        if predictable and np.sum(task.y.var(axis=0)) >= LEAST_GAIN * missed:
            fits.append(fit_members(task, with_sparse))
        else:
            fits.append({TREND: members.constant(task)})
        actual = task.tried.y
        errors = {name: np.sum((x.crossed - actual) ** 2) for name, x in fits[-1].items()}
        missed += min(errors.values()) / len(actual)
        predictable = min(errors.values()) < errors.get(TREND, np.inf)
    return fits


def _proxy_slope(proxy: NDArray, y: NDArray) -> NDArray:
    """At each time, from centred values: the slope, times the chance that it is real."""
    n, squares = len(y), np.sum(proxy**2, axis=0) + 1e-300
    slope = np.sum(proxy * y, axis=0) / squares * varies(proxy)
    explained = slope**2 * squares / (np.sum(y**2, axis=0) + 1e-300)
    odds = -(n - 2) / 2 * np.log(np.maximum(1 - explained, 1e-300)) - np.log(n) / 2 - PROXY_DOUBT
    return slope * special.expit(odds)
