"""Nested cross-validation: nothing that predicts a run has seen it, the weights included."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.linear_model import RidgeCV
from tqdm import tqdm

from stratauq.chaos import N_FOLDS, Design, dealt_folds
from stratauq.errors import InputError, TooFewRunsError
from stratauq.forecast import ROUNDING, piles
from stratauq.stacking.contest import NOISY
from stratauq.stacking.features import Points
from stratauq.stacking.latent import continued
from stratauq.stacking.stack import Stack, fit_stack, reweighted
from stratauq.stacking.threads import each

MANY_RUNS = 600  # past this, three folds hold out enough
FEWEST_FOLDS = 3
LEVEL_POINTS = 64
LEAST_RATIO = 0.95  # of a noisy fit's error, to its folds'
DISCOUNT = 2.0  # a fit that claims to be this many times ahead of its folds is taken as their equal
THREADED_RUNS = 100  # a smaller fit is mostly Python's own work, which threads cannot share


@dataclass(frozen=True)
class Validation:
    """Each run's output beside what was predicted without it, all of shape (runs, times).

    ``predicted`` comes from weights that did not see the run either, and may pass the output's
    limits. ``spread`` uses the final weights, since members misjudge their own errors in different
    ways. ``misses`` are the errors over the spreads.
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
        # Past what the runs can show, the tail is taken to be Student's with 4 degrees of freedom.
        beyond = stats.t.ppf((1 + level) / 2, 4) / stats.t.ppf((1 + reached) / 2, 4)
        return beyond * np.nanquantile(self.misses, reached, axis=0, method="weibull")


@dataclass(frozen=True)
class _Fold:
    """A stack, and what it and each member of its blends make of the runs that it lacks."""

    stack: Stack
    limits: NDArray
    predicted: NDArray
    alternatives: list[dict[str, NDArray]]

    def alone(self, blend: int, name: str) -> NDArray:
        """A member that dropped out of this fold is taken to do as the fold's stack does."""
        found = self.alternatives[blend] if blend < len(self.alternatives) else {}
        return found.get(name, self.predicted).clip(*self.limits)


def assign_folds(groups: NDArray, rng: np.random.Generator) -> NDArray:
    """Deal the groups of runs, numbered in order of their output, evenly to the folds."""
    n_groups = groups.max() + 1
    n_folds = FEWEST_FOLDS if len(groups) > MANY_RUNS else min(N_FOLDS, n_groups)
    folds = dealt_folds(n_groups, n_folds, rng)[groups]
    if np.sort(np.bincount(folds))[:-2].sum() < N_FOLDS:
        raise TooFewRunsError(
            f"The runs come from only {n_groups} realizations, too few or too uneven to hold some "
            "out. Add realizations, or treat them as the levels of a categorical input."
        )
    return folds


def validate(
    design: Design,
    runs: Points,
    y: NDArray,
    folds: NDArray,
    settings: NDArray,
    progress: bool,
) -> tuple[Stack, list[Stack], Validation]:
    """The stack of all runs, the stacks that each lack one fold, and their held-out predictions.

    The stack of all runs takes its weights from the others' held-out errors. Each of those takes
    its own from a cross-validation within its runs. ``settings`` is as for ``piles``.
    """
    complete = np.where(np.isnan(y), np.nanmean(y, axis=0), y)

    lines = design.factors(1, np.zeros(len(y)), chebyshev=False)(design.columns).T

    def without(held: NDArray) -> _Fold:
        known = np.where(np.isnan(y[~held]).all(axis=0), complete[~held], y[~held])
        part, limits = design.rows(~held), piles(known, settings[~held])
        filled = continued(part, known, limits)
        stack = fit_stack(part, filled, runs.proxy[~held], folds[~held], limits)
        if not held.any():
            return _Fold(stack, limits, y[held], [])
        points = runs.rows(held)
        scores = [{x: m.mean(points.columns) for x, m in b.members.items()} for b in stack.blends]
        predicted = stack.output(np.column_stack(stack.blended(scores)), points.proxy)
        return _Fold(stack, limits, predicted, stack.alternatives(scores, points.proxy))

    masks = [folds == k for k in range(folds.max() + 1)]
    fits = each(without, [np.zeros(len(y), dtype=bool), *masks], len(y) >= THREADED_RUNS)
    shown = tqdm(fits, "Fitting", len(masks) + 1, leave=False, unit="fit", disable=not progress)
    whole, *parts = shown

    def gathered(values: Iterable[NDArray]) -> NDArray:
        return np.vstack(list(values))[np.argsort(np.argsort(folds, kind="stable"))]

    errors = [
        {x: np.nan_to_num(gathered(part.alone(k, x) for part in parts) - y) for x in blend.members}
        for k, blend in enumerate(whole.stack.blends)
    ]
    scale = (complete - runs.proxy * whole.stack.trend[1]).std(axis=0)
    weights = [blend.weights for blend in reweighted(whole.stack, errors, scale).blends]

    final, predicted = whole.stack.weighted(weights), gathered(x.predicted for x in parts)
    cut = gathered(part.predicted.clip(*part.limits) for part in parts)
    unexplained = np.nanmean((cut - y) ** 2, axis=0) / np.where(scale > 0, scale**2, 1)
    alike = [part.stack.weighted(weights) for part in parts]
    spread = gathered(_held_spreads(final, alike, runs, masks, unexplained))
    linear = gathered(each(partial(_ridge, lines, complete), masks, heavy=False))
    # A run on a limit is no miss for a prediction past it.
    misses = np.where(
        np.isclose(y, cut, ROUNDING, 0) & (cut != predicted), 0, np.abs(y - predicted)
    )
    validation = Validation(y, predicted, linear, spread, misses / spread)
    stacks = [x.stack.weighted([blend.weights for blend in x.stack.blends]) for x in parts]
    return final, stacks, validation


def _held_spreads(
    final: Stack, parts: list[Stack], runs: Points, masks: list[NDArray], unexplained: NDArray
) -> list[NDArray]:
    """Each fold's spreads at the runs that it lacks, brought to the level of the ``final`` ones.

    On a few runs one fit finds noise where the next finds none, and their spreads differ
    severalfold though their errors do not. So spreads only say where errors are larger, and the
    held-out errors say how large. Only a nearly exact fit may claim to be far ahead of its folds.
    """
    rng, few = np.random.default_rng(0), runs.rows(np.arange(LEVEL_POINTS) % len(runs.proxy))
    fresh = replace(few, columns=[rng.choice(column, LEVEL_POINTS) for column in runs.columns])

    def spreads(job: tuple[Stack, Points]) -> NDArray:
        return job[0].spread(job[1])

    jobs = [(stack, fresh) for stack in (final, *parts)]
    jobs += [(stack, runs.rows(held)) for stack, held in zip(parts, masks, strict=True)]
    found = list(each(spreads, jobs, len(runs.proxy) >= THREADED_RUNS))
    own, levels = np.median(found[0], axis=0), np.median(found[1 : 1 + len(parts)], axis=1)
    least = LEAST_RATIO * np.clip(unexplained / NOISY, 1e-8, 1) ** 0.25
    usual = own / np.clip(DISCOUNT * own / np.median(levels, axis=0), least, 1)
    return [x * (usual / level) for x, level in zip(found[1 + len(parts) :], levels, strict=True)]


def _ridge(lines: NDArray, y: NDArray, held: NDArray) -> NDArray:
    """The ``held`` runs, by a ridge regression on the others."""
    scale = np.where(y[~held].std(axis=0) > 0, y[~held].std(axis=0), 1)
    ridge = RidgeCV(np.logspace(-6, 4, 21)).fit(lines[~held], y[~held] / scale)
    return ridge.predict(lines[held]).reshape(-1, y.shape[1]) * scale
