"""How an output follows its surrogate at one time: a line, and errors of a size that may vary."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.distribution import midpoints
from stratauq.forecast.regression import TINY

# A fitted departure keeps the share 1 - CHANCE / chi-square (James and Stein). At 2, the line has
# no slope at all for over nine in ten outputs that are pure noise.
CHANCE = 2.0
NEIGHBOURHOOD = 0.2  # the errors' size is averaged over this share of the predictions' ranks,
PRIOR_RUNS = 4.0  # with this many more runs of the overall size
KNOTS = np.linspace(0, 1, 11)  # the ranks at which that size is kept
CENSORING_ROUNDS = 3
EXACT = 1e-12  # of the range: an error is at least this, which is rounding
FEWEST_FREE = 5  # fewer runs off the limits cannot show that a surrogate has skill


@dataclass(frozen=True)
class Scatter:
    """value = line(prediction) + size(prediction, spread) x error, fitted to held-out runs.

    Attributes
    ----------
    values
        The runs. One that lies on a limit has a likely value beyond it.
    slope, level
        The line. The slope is 0 if the surrogate's skill could be chance.
    knots, sizes
        The factor on the spread, at some predictions.
    errors
        Each run's error over its size.
    likeness
        The correlation of two errors in one group.
    independent
        How many independent runs these are worth.
    told
        The share of those that tell of the surrogate's errors, and are not hidden by a limit.
    largest
        The most that a size can be, for a prediction at the runs' mean.
    """

    values: NDArray
    slope: float
    level: float
    knots: NDArray
    sizes: NDArray
    errors: NDArray
    likeness: float
    independent: float
    told: float = 1.0
    largest: float = np.inf

    def line(self, predicted: NDArray) -> NDArray:
        """The expected value."""
        return self.level + self.slope * predicted

    def size(self, predicted: NDArray, spread: NDArray) -> NDArray:
        """The scale of the error."""
        if not self.slope:
            return np.ones(len(predicted))
        # A point's spread can be a hundred times any run's, but its error need not be. If the
        # surrogate knows nothing of it, the truth is like any run, however far the prediction is.
        away = (self.line(predicted) - self.values.mean()) / (self.errors.std() + TINY)
        sizes = np.interp(predicted, self.knots, self.sizes) * spread
        return np.minimum(sizes, np.hypot(self.largest, away))

    @property
    def deviation(self) -> float:
        """The normal law's deviation under which two errors differ by as much as these do.

        The order of the runs depends on that mean difference, and one wild error hardly moves it.
        """
        n = len(self.errors)
        gini = 2 * np.sort(self.errors) @ (2 * np.arange(n) - n + 1) / (n * (n - 1))
        return float(gini * np.sqrt(np.pi) / 2)


def fit_scatter(
    actual: NDArray, predicted: NDArray, spread: NDArray, groups: NDArray, sides: NDArray
) -> Scatter:
    """``sides`` is -1 or 1 for the runs on a lower or an upper limit, and else 0."""
    piled, free = np.flatnonzero(sides), np.sum(sides == 0)
    if not len(piled):
        return _fit(actual, predicted, spread, groups, 1.0)
    if free < FEWEST_FREE:
        predicted = np.zeros(len(actual))
    # A run that is on a limit, and was predicted there, says next to nothing of the errors.
    foreseen = sides * (predicted - actual) > 0
    told = min(1.0, 2 * free / len(actual)) if np.ptp(predicted) else 1.0
    found = _fit(np.where(foreseen, predicted, actual), predicted, spread, groups, told)
    side, shares = sides[piled], np.random.default_rng(0).permutation(midpoints(len(piled)))
    for _ in range(CENSORING_ROUNDS):
        centre, size = found.line(predicted)[piled], found.size(predicted, spread)[piled]
        seen = np.sqrt(np.mean(found.errors[~foreseen] ** 2)) if found.slope else found.deviation
        size = size * seen + EXACT * np.ptp(actual)
        past = special.log_ndtr(side * (centre - actual[piled]) / size)
        values = actual.copy()
        values[piled] = centre - side * size * special.ndtri_exp(past + np.log(shares))
        found = _fit(values, predicted, spread, groups, told)
    return found


def without_skill(actual: NDArray, groups: NDArray, sides: NDArray) -> Scatter:
    """The runs on their own."""
    return fit_scatter(actual, np.zeros(len(actual)), np.ones(len(actual)), groups, sides)


def _fit(
    values: NDArray, predicted: NDArray, spread: NDArray, groups: NDArray, told: float
) -> Scatter:
    """``told`` is the share of the runs that count as evidence."""
    n, knots = len(values), np.quantile(predicted, KNOTS)
    errors = values - values.mean()
    flat = Scatter(values, 0.0, values.mean(), knots, knots, errors, *_grouping(errors, groups))
    if not np.ptp(predicted):
        return flat
    sizes = _sizes(predicted, np.abs(values - predicted) / spread)
    weights = 1 / (np.interp(predicted, knots, sizes) * spread) ** 2
    mean_x, mean_y = np.average([predicted, values], axis=1, weights=weights)
    x, y = predicted - mean_x, values - mean_y
    slope = (weights @ (x * y)) / (weights @ x**2)
    left = y - slope * x
    likeness, independent = _grouping(left * np.sqrt(weights), groups)
    noise = (weights @ left**2) / (n - 2) * n / (independent * told) + TINY
    skill = _beyond_chance(max(slope, 0) ** 2 * (weights @ x**2), noise)
    if not skill:
        return flat
    # The surrogate is taken as it is unless the runs show a bias.
    bias = _beyond_chance(weights @ (mean_y - mean_x + (slope - 1) * x) ** 2, 2 * noise)
    level = bias * (mean_y - slope * mean_x)
    slope = 1 + bias * (slope - 1)
    # And that line falls back to the mean as far as its skill could be chance.
    level = values.mean() + skill * (level - values.mean())
    slope *= skill
    left = values - level - slope * predicted
    sizes = _sizes(predicted, np.abs(left) / spread)
    found = Scatter(values, slope, level, knots, sizes, left, likeness, independent, told)
    tested = found.size(predicted, spread)
    errors = left / tested
    errors = (errors - errors.mean()) * np.sqrt(n / (n - 1 - bias))
    ignorant = max(values.std(), np.abs(left).max()) / (errors.std() + TINY)
    return replace(found, errors=errors, largest=max(tested.max(), ignorant))


def _beyond_chance(squares: float, noise: float) -> float:
    return float(1 - CHANCE * noise / squares) if squares > CHANCE * noise else 0.0


def _sizes(predicted: NDArray, misses: NDArray) -> NDArray:
    """The mean miss near each tenth of the predictions, over the overall mean."""
    ranks = midpoints(len(predicted))[np.argsort(np.argsort(predicted))]
    near = np.exp(-0.5 * ((KNOTS[:, None] - ranks) / NEIGHBOURHOOD) ** 2)
    return (near @ (misses / (misses.mean() or 1)) + PRIOR_RUNS) / (near.sum(axis=1) + PRIOR_RUNS)


def _grouping(errors: NDArray, groups: NDArray) -> tuple[float, float]:
    """The errors' correlation within groups, and the number of independent runs that leaves."""
    counts, n = np.bincount(groups), len(errors)
    pairs, total = counts @ (counts - 1), errors.var(ddof=1)
    if not pairs or not total:
        return 0.0, float(n)
    means = np.bincount(groups, errors) / counts.clip(1)
    within = np.sum((errors - means[groups]) ** 2) / (n - np.count_nonzero(counts))
    likeness = float(np.clip(1 - within / total, 0, 1))
    return likeness, float(n / (1 + likeness * pairs / n))
