"""What a model's held-out errors say of its forecast at a setting of some inputs.

A surrogate may flatten an input's effect, or draw a line through a peak, and all its folds may
agree. Its held-out errors then depend on that input. So they are regressed on it by a Gaussian
process. In units of the scatter, the errors of two runs have the covariance::

    1 + amplitude^2 x curve(distance between their settings) + noise

The posterior mean corrects the forecast at each setting, and the posterior covariance is the doubt
that is left. This needs no skill of the model: with none, it is a regression of the runs on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg

from stratauq.forecast.fitted import Fitted
from stratauq.forecast.kernel import matern
from stratauq.forecast.regression import TINY, covariance_root
from stratauq.forecast.scatter import without_skill
from stratauq.forecast.shift import Shift
from stratauq.inputs import is_text

# In ranges of the runs. An error may rise and fall once across the range, and a share of it as
# sharply as at a cliff. Chosen on the tuning half of benchmarks/bench_options.py.
LENGTH, SHARP_LENGTH, SHARP_SHARE = 0.5, 0.12, 0.25
# The curve's deviation over the scatter about it. The likeliest of these is taken. The least is
# more than the runs often ask for, since a curve that they cannot see may still be there.
AMPLITUDES = (0.9, 1.8, 4.0, 10.0)
# Away from all runs the output may bend. Halfway between two levels, or half a range beyond the
# last run, it may be off by its own deviation.
BEND = 4.0
# An input may hide a setting's effect if their correlation is above TIED, and above BEYOND_CHANCE
# standard errors.
TIED, BEYOND_CHANCE = 0.5, 3.5
SPARE_RUNS = 5  # repeats of a realization for each slope that is fitted within them
LEAST_SCATTER = 1e-4  # of the output's deviation: no model is taken to be more exact
MOST_LIKENESS = 0.9999  # at 1, the covariance of a group's errors would be singular
GROUPS_PER_FREEDOM, LEAST_FREEDOM = 3, 3  # of Student's law for the bars; a convention
MOST_RUNS = 1000  # the cost grows as their cube


def squared_distances(a: pd.DataFrame, b: pd.DataFrame, runs: pd.DataFrame) -> NDArray:
    """Between the rows of ``a`` and ``b``, over the columns of ``b``, in ranges of the ``runs``.

    Two levels are a range apart.
    """
    squares = np.zeros((len(a), len(b)))
    for name in b:
        if is_text(runs[name]):
            squares += np.not_equal.outer(a[name].to_numpy(), b[name].to_numpy())
        else:
            differences = np.subtract.outer(a[name].to_numpy(float), b[name].to_numpy(float))
            differences /= _range(runs[name])
            squares += differences**2
    return squares


@dataclass(frozen=True)
class Tilt:
    """The ``errors`` (runs, times) of the ``runs``, smoothed over the inputs ``names``.

    Attributes
    ----------
    spread
        The output's own deviation at each time.
    likeness
        The correlation of two errors in one group.
    """

    runs: pd.DataFrame
    names: list[str]
    errors: NDArray
    groups: NDArray
    spread: NDArray
    likeness: float

    @classmethod
    def of(cls, fit: Fitted, names: Sequence[str]) -> Tilt:
        """Of a fitted model."""
        errors = fit.actual - fit.held_out.clip(*fit.limits)
        return cls.from_errors(fit.inputs, names, errors, fit.groups, np.nanstd(fit.actual, axis=0))

    @classmethod
    def from_errors(
        cls,
        runs: pd.DataFrame,
        names: Sequence[str],
        errors: NDArray,
        groups: NDArray,
        spread: NDArray,
    ) -> Tilt:
        """A run that did not reach a time has no error there, and the others' count for more."""
        used = np.sort(np.random.default_rng(0).permutation(len(runs))[:MOST_RUNS])
        runs, groups = runs.iloc[used], pd.factorize(groups[used])[0]
        known = np.isfinite(errors[used])
        errors = np.where(known, errors[used], 0) / (known.mean(axis=0) + TINY)
        likeness = _likeness(errors[:, errors.var(axis=0).argmax()], groups, runs[list(names)])
        return cls(runs, list(names), errors, groups, spread, likeness)

    def at(self, settings: pd.DataFrame) -> Shift:
        """For each row of ``settings``."""
        n = len(self.runs)
        both = pd.concat([self.runs[self.names], settings[self.names]])
        distances = np.sqrt(squared_distances(both, both, self.runs))
        curve = (1 - SHARP_SHARE) * matern(distances / LENGTH)
        curve += SHARP_SHARE * matern(distances / SHARP_LENGTH)
        shared = self.likeness * np.equal.outer(self.groups, self.groups)
        noise = shared.copy()
        np.fill_diagonal(noise, 1)

        amplitude, factor, scatter = _likeliest(curve[:n, :n], noise, self.errors)
        sizes = np.hypot(np.sqrt(np.mean(scatter**2, axis=0)), LEAST_SCATTER * self.spread)
        prior = 1 + amplitude**2 * curve
        tied = self._tied_columns(both)
        if tied.size:  # each may have a slope as large as the output's deviation
            prior += np.median(self.spread / (sizes + TINY)) ** 2 * tied @ tied.T
            factor = linalg.cho_factor(prior[:n, :n] + noise)
        weights = linalg.cho_solve(factor, prior[:n, n:], check_finite=False).T

        # What the smoothing misses of the true curve, and what it takes up of the groups' errors.
        misses = np.hstack([-weights, np.eye(len(settings))])
        missed = misses @ prior @ misses.T + weights @ shared @ weights.T
        # Errors often grow with a setting, so each run's counts with a size half its own.
        own_sizes = np.sqrt((1 - self.likeness) * (scatter**2 + sizes**2) / 2)
        sources = [
            covariance_root(missed)[..., None] * sizes,
            weights[..., None] * own_sizes,
            np.diag(BEND * self._gaps(settings))[..., None] * self.spread,
        ]
        freedom = max(len(set(self.groups)) / GROUPS_PER_FREEDOM, LEAST_FREEDOM)
        return Shift(weights @ self.errors, np.hstack(sources), freedom)

    def unshared(self, a: pd.DataFrame, b: pd.DataFrame) -> NDArray:
        """The deviation at each time of the errors' difference between two settings of one case.

        Runs that share no case cannot show it. Half of the error is taken to depend on the setting.
        """
        correlation = matern(np.sqrt(squared_distances(a, b, self.runs)) / LENGTH).item()
        return np.sqrt((1 - correlation) * (1 - self.likeness) * np.mean(self.errors**2, axis=0))

    def _tied_columns(self, both: pd.DataFrame) -> NDArray:
        """Set inputs, and others that vary with them, so that the runs cannot share out a slope.

        ``both`` has the runs and then the settings, at which the other inputs are at their means.
        """
        n = len(self.runs)
        own = _standardized(both, n)
        others = _standardized(self.runs.drop(columns=self.names), n)
        tied = np.abs(own[:n].T @ others / n) > max(TIED, BEYOND_CHANCE / np.sqrt(n))
        others = np.pad(others[:, tied.any(axis=0)], ((0, len(both) - n), (0, 0)))
        return np.hstack([own[:, tied.any(axis=1)], others])

    def _gaps(self, settings: pd.DataFrame) -> NDArray:
        """The product of a setting's distances to the runs on its two sides, or the one's square.

        It is in ranges of the runs, and summed over the numeric inputs.
        """
        gaps = np.zeros(len(settings))
        for name in self.names:
            if is_text(self.runs[name]):
                continue
            values = np.unique(self.runs[name].to_numpy(float))
            wanted = settings[name].to_numpy(float)
            position = values.searchsorted(wanted)
            below, above = values.take([position - 1, position], mode="clip")
            gaps += np.abs((wanted - below) * (wanted - above)) / _range(self.runs[name]) ** 2
        return gaps


def _likeness(errors: NDArray, groups: NDArray, settings: pd.DataFrame) -> float:
    """The correlation of two errors in one group, where the settings' own effect is no scatter."""
    repeats = len(groups) - len(set(groups))
    if not repeats:
        return 0.0
    columns = pd.DataFrame(_standardized(settings, len(settings)))
    within = (columns - columns.groupby(groups).transform("mean")).to_numpy()
    if within.size and repeats > SPARE_RUNS * within.shape[1]:
        errors = errors - within @ np.linalg.lstsq(within, errors)[0]
    return min(without_skill(errors, groups, np.zeros(len(errors), int)).likeness, MOST_LIKENESS)


def _likeliest(
    curve: NDArray, noise: NDArray, errors: NDArray
) -> tuple[float, tuple[NDArray, bool], NDArray]:
    """The amplitude, the Cholesky factor of its covariance, and each run's scatter about the curve.

    All times share the amplitude. Each has its own variance, which is profiled out.
    """
    squares = np.mean(errors**2, axis=0) + TINY
    without_curve = 1 + noise
    fits = []
    for amplitude in AMPLITUDES:
        covariance = amplitude**2 * curve
        covariance += without_curve
        # The transpose is the same matrix in Fortran's order, which is factored with no copy.
        factor = linalg.cho_factor(covariance.T, overwrite_a=True, check_finite=False)
        duals = linalg.cho_solve(factor, errors, check_finite=False)
        variances = np.mean(duals * errors, axis=0)
        log_determinant = 2 * np.log(factor[0].diagonal()).sum()
        loss = len(errors) * np.log(np.sum(variances / squares) + TINY) + log_determinant
        fits.append((loss, amplitude, factor, duals, variances))
    _, amplitude, factor, duals, variances = min(fits, key=lambda fit: fit[0])
    # The residuals of a smoother are smaller than the scatter, so they are scaled up to it.
    residuals = noise @ duals
    scatter = residuals * np.sqrt(variances / (np.mean(residuals**2, axis=0) + TINY))
    return amplitude, factor, scatter


def _range(column: pd.Series) -> float:
    """A constant input has no range, and is measured in its own unit."""
    return float(np.ptp(column.to_numpy(float))) or 1.0


def _standardized(table: pd.DataFrame, n: int) -> NDArray:
    """Numbers and levels as columns that are standard over the first ``n`` rows.

    A proxy's values are no inputs, and are left out.
    """
    table = table.loc[:, [not str(name).startswith("proxy:") for name in table]]
    if not table.shape[1]:
        return np.zeros((len(table), 0))
    values = np.nan_to_num(pd.get_dummies(table).to_numpy(float))
    values = values[:, np.ptp(values[:n], axis=0) > 0]
    return (values - values[:n].mean(axis=0)) / values[:n].std(axis=0)
