"""An output as a line on its proxy, plus principal components. Its shape is (runs, times)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.utils.extmath import svd_flip

from stratauq.chaos import Design, varies
from stratauq.stacking.blend import Blend
from stratauq.stacking.contest import Contest
from stratauq.stacking.features import Points
from stratauq.stacking.members import NEARLY_EXACT, Columns
from stratauq.stacking.task import Task
from stratauq.stacking.threads import each

# Where a series' principal components are split into the sets that each share their kernels.
SPLITS = (0, 1, 2, 4, 16)
NEGLIGIBLE = 1e-7  # a component with less of the variance is left out
LEAST_GAIN = 0.02  # of the squared error so far: later components are not worth fitting for less
BLOCK = 4096  # points that one thread predicts at a time
PROXY_DOUBT = 1.5  # the prior log odds against a proxy's slope
ROUNDING = 1e-24  # of a component's variance: no spread is smaller
TINY = 1e-200  # keeps a constant output from dividing by zero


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

    def mean(self, points: Points) -> NDArray:
        """The prediction."""
        level, slope = self.trend
        return level + slope * points.proxy + self._components(Blend.mean, points) @ self.basis

    def spread(self, points: Points) -> NDArray:
        """An uncalibrated error."""
        variance = (self._components(Blend.variance, points) + ROUNDING) @ self.basis**2
        return np.sqrt(variance + self.outside + (points.proxy_doubt * self.trend[1]) ** 2 + TINY)

    def _components(self, method: Callable[[Blend, Columns], NDArray], points: Points) -> NDArray:
        def block(start: int) -> NDArray:
            columns = [column[start : start + BLOCK] for column in points.columns]
            return np.column_stack([method(blend, columns) for blend in self.blends])

        if not len(points.proxy):
            return np.zeros((0, len(self.basis)))
        return np.vstack(list(each(block, range(0, len(points.proxy), BLOCK), heavy=True)))


def fit_stack(design: Design, y: NDArray, proxy: NDArray, folds: NDArray, limits: NDArray) -> Stack:
    """With members weighted by a cross-validation over ``folds``. ``y`` may pass its ``limits``."""
    trend = _trend(proxy, y)
    left = np.where(varies(y), y - trend[0] - trend[1] * proxy, 0)
    scores, basis = _principal_components(left)
    outside = np.mean((left - scores @ basis) ** 2, axis=0)
    single, ends = y.shape[1] == 1, (-np.inf, np.inf)
    if single and basis.any() and not trend[1].any():  # its component is then the output itself
        low, high = (limits[:, 0] - trend[0]) / basis[0]
        ends = low, high
    leading = Contest(Task(design, scores[:, 0], folds, ends))
    leading.try_leading(with_sparse=single)
    contests = [leading, *_later_contests(leading, scores)]
    return Stack(trend, basis, outside, tuple(contest.blend() for contest in contests))


def _trend(proxy: NDArray, y: NDArray) -> NDArray:
    """The line at each time. Its slope is multiplied by the chance that it is real, by the BIC."""
    n_runs = len(y)
    level = np.where(varies(y), y.mean(axis=0), y[0])
    x = np.where(varies(proxy), proxy - proxy.mean(axis=0), 0)
    y = np.where(varies(y), y - level, 0)
    squares = np.sum(x**2, axis=0) + TINY
    slope = np.sum(x * y, axis=0) / squares
    unexplained = 1 - slope**2 * squares / (np.sum(y**2, axis=0) + TINY)
    evidence = -(n_runs - 2) / 2 * np.log(unexplained.clip(TINY)) - np.log(n_runs) / 2
    slope *= special.expit(evidence - PROXY_DOUBT)
    return np.array([level - slope * proxy.mean(axis=0), slope])


def _principal_components(centred: NDArray) -> tuple[NDArray, NDArray]:
    """Scores (runs, components) and a basis (components, times), whose largest entries are > 0."""
    deviations = centred.std(axis=0)
    # Halfway to equal variances: quiet times count, but their kinks do not lead the components.
    scale = np.sqrt(deviations * np.sqrt(np.mean(deviations**2)))
    u, sizes, vt = np.linalg.svd(centred / np.where(scale > 0, scale, 1), full_matrices=False)
    count = np.clip(np.sum(sizes**2 > NEGLIGIBLE * np.sum(sizes**2)), 1, SPLITS[-1])
    u, vt = svd_flip(u[:, :count], vt[:count], u_based_decision=False)
    return u * sizes[:count], vt * scale


def _later_contests(leading: Contest, scores: NDArray) -> list[Contest]:
    """One for each later set of components. Those too small or too noisy get the trend alone."""
    contests, last = [], leading
    missed = leading.least_error * scores[:, 0].var()
    for start, stop in pairwise(SPLITS[1:]):
        if start >= scores.shape[1]:
            break
        y = scores[:, start] if stop == start + 1 else scores[:, start:stop]
        variance = np.sum(y.var(axis=0))
        contest = Contest(Task(leading.task.design, y, leading.task.folds))
        if last.has_skill and variance >= LEAST_GAIN * missed:
            contest.try_later(after_smooth=leading.least_error < NEARLY_EXACT)
        missed += contest.least_error * variance
        contests.append(contest)
        last = contest
    return contests
