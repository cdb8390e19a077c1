"""Cross-validation of the size and the penalties. Terms are selected afresh in every fold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.problem import Problem
from stratauq.chaos.solvers import Solver

N_FOLDS = 5
ENOUGH_HELD_OUT = 1000  # with this many validation runs, further folds add only time
WORTHWHILE = 0.99  # a more complex fit must bring the error under this share of the best so far
NEGLIGIBLE = 1e-22  # relative errors below this are all rounding
OVERSHOOT, PATIENCE = 1.5, 15  # sizes are tried up to OVERSHOOT times the best, plus PATIENCE

# Multiples of each penalty's natural scale, which the unpenalised fit's error e sets: chance
# covariances have the size sqrt(e / N), and the ridge penalty that suits noise is about e.
L1_LADDER = (0.125, 0.5, 1.5, 3.0)
L2_LADDER = (0.3, 1.5)


@dataclass(frozen=True)
class Trial:
    """A solver, its best size, and the cross-validated error there over the output's variance."""

    solver: Solver
    size: int
    error: float

    def beats(self, other: Trial) -> bool:
        """Whether this is better by enough to be worth its extra complexity."""
        return other.error > NEGLIGIBLE and self.error < WORTHWHILE * other.error


def dealt_folds(count: int, n_folds: int, rng: np.random.Generator) -> NDArray:
    """A fold for each of ``count`` ordered items, so that every fold spans their range."""
    hands = np.tile(np.arange(n_folds), (math.ceil(count / n_folds), 1))
    return rng.permuted(hands, axis=1).ravel()[:count]


def held_out_masks(y: NDArray, rng: np.random.Generator) -> list[NDArray]:
    """Folds that each span the range of ``y``, whatever the order of the rows."""
    fold_size = math.ceil(len(y) / N_FOLDS)
    n_used = min(N_FOLDS, math.ceil(ENOUGH_HELD_OUT / fold_size))
    fold = np.empty(len(y), dtype=int)
    fold[np.argsort(y, kind="stable")] = dealt_folds(len(y), N_FOLDS, rng)
    return [fold == k for k in range(n_used)]


def tune(
    folds: Sequence[Problem],
    solver: Solver,
    max_terms: int,
    *,
    choose_size: bool,
    choose_l1: bool,
    choose_l2: bool,
) -> Trial:
    """Search l1, then l2, each with its own best size (or at ``max_terms``)."""
    best = _validate(folds, solver, max_terms, choose_size)
    noise = min(best.error, 1.0)
    ladders = {}
    if choose_l1:
        ladders["l1"] = np.sqrt(noise / folds[0].n_runs) * np.array(L1_LADDER)
    if choose_l2:
        ladders["l2"] = noise * np.array(L2_LADDER)
    for name, ladder in ladders.items():
        for value in ladder.tolist():
            trial = _validate(folds, replace(best.solver, **{name: value}), max_terms, choose_size)
            if trial.error < best.error:
                best = trial
    return best


def _validate(folds: Sequence[Problem], solver: Solver, max_terms: int, choose_size: bool) -> Trial:
    """The error at ``max_terms`` or, to ``choose_size``, the least before it ceases to fall."""
    errors = _errors(folds, solver, max_terms, whole=choose_size)
    if not choose_size:
        *_, (_, last_error) = errors
        return Trial(solver, max_terms, last_error)
    best = Trial(solver, 0, np.inf)
    for size, error in errors:
        if size > OVERSHOOT * best.size + PATIENCE:
            break
        if error < best.error:
            best = Trial(solver, size, error)
    return best


def _errors(
    folds: Sequence[Problem], solver: Solver, max_terms: int, whole: bool
) -> Iterator[tuple[int, float]]:
    """Advance all folds together, and give each size with its mean squared held-out error."""
    paths = [solver.path(fold, max_terms, whole) for fold in folds]
    held_out = [np.flatnonzero(fold.held_out) for fold in folds]
    n_held_out = sum(map(len, held_out))
    squares = [0.0] * len(folds)
    for steps in zip_longest(*paths):
        for k, step in enumerate(steps):
            if step is not None:  # a finished fold keeps its last fit
                missed = step.residual[held_out[k]]
                squares[k] = missed @ missed
                size = step.size
        yield size, float(sum(squares)) / n_held_out
