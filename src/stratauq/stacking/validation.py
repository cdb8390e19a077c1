"""Nested cross-validation: nothing that predicts a run has seen it, the weights included."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.linear_model import RidgeCV
from tqdm import tqdm

from stratauq.chaos import N_FOLDS, Design, dealt_folds
from stratauq.errors import InputError, TooFewRunsError
from stratauq.forecast import piles, tie_width
from stratauq.stacking.features import Points
from stratauq.stacking.latent import continued
from stratauq.stacking.members import NEARLY_EXACT
from stratauq.stacking.stack import Stack, fit_stack
from stratauq.stacking.threads import each

MANY_RUNS = 600  # past this, three folds hold out enough
FEWEST_FOLDS = 3
LEVEL_POINTS = 64  # at which the fits' spreads are compared
# The error of the fit to all runs, over its folds', is at least LEAST_RATIO if the runs are noisy.
# That bound falls as this power of the unexplained share, once the fit is nearly exact.
LEAST_RATIO, RATIO_POWER = 0.95, 0.25
DISCOUNT = 2.0  # a fit that claims to be within this factor of its folds is taken as their equal
TAIL_FREEDOM = 4  # past what the runs can show, errors follow Student's law
THREADED_RUNS = 100  # a smaller fit is mostly Python's own work, which threads cannot share
RIDGE_PENALTIES = np.logspace(-6, 4, 21)


@dataclass(frozen=True)
class Validation:
    """Each run's output beside what was predicted without it, all of shape (runs, times).

    ``predicted`` may pass the output's limits, and ``linear`` is by ridge regression. ``spread``
    is the size of error that was expected, and ``misses`` are the errors over the spreads.
    """

    actual: NDArray
    predicted: NDArray
    linear: NDArray
    spread: NDArray
    misses: NDArray

    def multiplier(self, level: float) -> NDArray:
        """How many spreads hold the share ``level`` of new runs: the conformal quantile."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.9; got {level!r}.")
        reached = min(level, len(self.misses) / (len(self.misses) + 1))
        wanted, seen = stats.t.ppf((1 + np.array([level, reached])) / 2, TAIL_FREEDOM)
        return wanted / seen * np.nanquantile(self.misses, reached, axis=0, method="weibull")


class _Fit(NamedTuple):
    """A stack, and its typical spread. The other arrays are for the runs that it lacks."""

    stack: Stack
    level: NDArray
    predicted: NDArray
    within_limits: NDArray
    spread: NDArray


def assign_folds(groups: NDArray, rng: np.random.Generator) -> NDArray:
    """Deal the groups of runs, numbered in order of their output, evenly to the folds."""
    n_groups = groups.max() + 1
    n_folds = FEWEST_FOLDS if len(groups) > MANY_RUNS else min(N_FOLDS, n_groups)
    folds = dealt_folds(n_groups, n_folds, rng)[groups]
    fewest_left = np.sort(np.bincount(folds))[:-2].sum()  # with an outer and an inner fold held out
    if fewest_left < N_FOLDS:
        raise TooFewRunsError(
            f"The runs come from only {n_groups} realizations, too few or too uneven to hold some "
            "out. Add realizations, or treat them as the levels of a categorical input."
        )
    return folds


def validate(
    design: Design, runs: Points, y: NDArray, folds: NDArray, settings: NDArray, progress: bool
) -> tuple[Stack, list[Stack], Validation]:
    """The stack of all runs, the stacks that each lack one fold, and their held-out predictions.

    Each stack takes its weights from a cross-validation within its own runs. ``settings`` is as
    for ``piles``.
    """
    complete = np.where(np.isnan(y), np.nanmean(y, axis=0), y)
    fresh = _fresh_points(runs)

    def without(held: NDArray) -> _Fit:
        # A time that only the held runs reach still needs some value.
        known = np.where(np.isnan(y[~held]).all(axis=0), complete[~held], y[~held])
        part = design.rows(~held)
        limits = piles(known, settings[~held])
        filled = continued(part, known, limits)
        stack = fit_stack(part, filled, runs.proxy[~held], folds[~held], limits)
        level = np.median(stack.spread(fresh), axis=0)
        predicted, spread = stack.mean(runs.rows(held)), stack.spread(runs.rows(held))
        return _Fit(stack, level, predicted, predicted.clip(*limits), spread)

    def gathered(values: Iterable[NDArray]) -> NDArray:
        """From one array a fold, to the order of the runs."""
        return np.vstack(list(values))[np.argsort(np.argsort(folds, kind="stable"))]

    masks = [folds == fold for fold in range(folds.max() + 1)]
    fits = each(without, [np.zeros(len(y), dtype=bool), *masks], heavy=len(y) >= THREADED_RUNS)
    shown = tqdm(fits, "Fitting", len(masks) + 1, leave=False, unit="fit", disable=not progress)
    whole, *parts = shown

    predicted = gathered(part.predicted for part in parts)
    within_limits = gathered(part.within_limits for part in parts)
    variance = (complete - runs.proxy * whole.stack.trend[1]).var(axis=0)
    unexplained = np.nanmean((within_limits - y) ** 2, axis=0) / np.where(variance > 0, variance, 1)
    level = _folds_level(whole, parts, unexplained)
    spread = gathered(part.spread * (level / part.level) for part in parts)
    # A run on a limit is no miss for a prediction past it.
    foreseen = (np.abs(y - within_limits) <= tie_width(y)) & (within_limits != predicted)
    misses = np.where(foreseen, 0, np.abs(y - predicted)) / spread
    lines = design.factors(1, np.zeros(len(y)), chebyshev=False)(design.columns).T
    linear = gathered(each(lambda held: _ridge(lines, complete, held), masks, heavy=False))
    validation = Validation(y, predicted, linear, spread, misses)
    return whole.stack, [part.stack for part in parts], validation


def _fresh_points(runs: Points) -> Points:
    """Points like the runs, at which no fit is sure."""
    rng = np.random.default_rng(0)
    some = runs.rows(np.arange(LEVEL_POINTS) % len(runs.proxy))
    return replace(some, columns=[rng.choice(column, LEVEL_POINTS) for column in runs.columns])


def _folds_level(whole: _Fit, parts: list[_Fit], unexplained: NDArray) -> NDArray:
    """The level to which every fold's spreads are brought: near that of the fit to all runs.

    On a few runs one fit finds noise where the next finds none, and their spreads differ
    severalfold though their errors do not. So spreads only say where errors are larger, and the
    held-out errors say how large. Only a nearly exact fit may be far from its folds, either way.
    """
    claimed = whole.level / np.median([part.level for part in parts], axis=0)
    least = LEAST_RATIO * np.clip(unexplained / NEARLY_EXACT, 1e-8, 1) ** RATIO_POWER
    ahead = np.clip(DISCOUNT * claimed, least, 1)
    behind = np.clip(claimed / DISCOUNT, 1, LEAST_RATIO / least)
    return whole.level / (ahead * behind)


def _ridge(lines: NDArray, y: NDArray, held: NDArray) -> NDArray:
    """The ``held`` runs, by a ridge regression on the others."""
    deviations = y[~held].std(axis=0)
    scale = np.where(deviations > 0, deviations, 1)
    ridge = RidgeCV(RIDGE_PENALTIES).fit(lines[~held], y[~held] / scale)
    return ridge.predict(lines[held]).reshape(-1, y.shape[1]) * scale
