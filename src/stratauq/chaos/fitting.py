"""Fit one output: choose the basis, tune the solver on it, and run the final path."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.basis import ImplicitBasis
from stratauq.chaos.design import Design
from stratauq.chaos.expansion import Expansion
from stratauq.chaos.factors import Factors
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.settings import Settings
from stratauq.chaos.solvers import Solver
from stratauq.chaos.terms import Truncation
from stratauq.chaos.tuning import Trial, held_out_masks, tune

AUTO_DEGREES = (2, 3, 4, 6, 8, 10, 12, 16, 20)
ALWAYS_TRIED = 4  # degrees up to this one are tried in full, whatever the lower ones gave
AUTO_Q = (1.0, 0.75, 0.5)  # the first whose basis is small enough is used
AUTO_BASIS = 20_000  # candidate terms
PROMISING = 0.8  # unless the last degree cut the error to this share,
PROBE_BASIS = 1_000  # the next lowers q to stay within this many terms
AUTO_MAX_TERMS = 500  # terms picked
IDLE_DEGREES = 2  # an odd or even function gains nothing from every other degree
ROUNDING = 4  # units in the last place: values that differ by no more are the same


@dataclass(frozen=True)
class Fit:
    """One output's expansion, with the choices behind it."""

    expansion: Expansion
    truncation: Truncation
    basis_size: int
    solver: Solver
    cv_error: float
    unexplained: float


def varies(y: NDArray) -> NDArray:
    """Whether each output varies over the runs by more than rounding, which is no signal."""
    return np.ptp(y, axis=0) > ROUNDING * np.spacing(np.abs(y).max(axis=0))


def fit_output(design: Design, y: NDArray, settings: Settings) -> Fit:
    """Fit the output ``y``, choosing whatever ``settings`` leaves open."""
    if varies(y):
        center, scale = y.mean(), y.std()
    else:
        center, scale = y[0], 0.0
    standard = (y - center) / scale if scale else np.zeros(len(y))
    basis, trial = _choose(design, standard, settings)
    length = max(trial.size, settings.max_terms or 0)
    whole = settings.max_terms is not None
    steps = list(trial.solver.path(Problem(basis, standard), length, whole))
    sizes = np.array([step.size for step in steps])
    chosen = int(sizes.searchsorted(trial.size, side="right")) - 1
    terms, path = _coefficient_path(basis, steps, center, scale)
    expansion = Expansion(tuple(design.laws), basis.factors, terms, sizes, path, chosen)
    missed = np.mean(steps[chosen].residual ** 2) if np.isnan(trial.error) else trial.error
    unexplained = float(np.clip(missed, 0, 1))
    return Fit(expansion, basis.truncation, basis.size + 1, trial.solver, trial.error, unexplained)


def _coefficient_path(
    basis: ImplicitBasis, steps: list[Step], center: float, scale: float
) -> tuple[NDArray, NDArray]:
    """The terms picked, and each step's constant and coefficients in the output's own unit."""
    indices = np.array(steps[-1].indices, dtype=np.intp)
    path = np.zeros((len(steps), 1 + len(indices)))
    for row, step in zip(path, steps, strict=True):
        row[1 : 1 + len(step.indices)] = scale * step.coefficients
    path[:, 0] = center - path[:, 1:] @ basis.columns(indices).mean(axis=1)
    return basis.terms(indices), path


def _choose(design: Design, y: NDArray, settings: Settings) -> tuple[ImplicitBasis, Trial]:
    """The basis asked for, or else the best of rising degrees, with the solver tuned on it."""
    masks = held_out_masks(y, np.random.default_rng(settings.seed))
    first = Truncation(settings.degree or 1, settings.q or 1.0, settings.max_interaction)
    factors = design.factors(first.degree, y, settings.chebyshev)
    best_basis = ImplicitBasis(factors, first, design.columns)
    best = _tuned(best_basis, y, masks, settings)
    if settings.degree:
        return best_basis, best
    idle = 0
    promising = True
    for degree in AUTO_DEGREES:
        factors = design.factors(degree, y, settings.chebyshev)
        truncation = _fullest(factors, degree, settings, promising or degree <= ALWAYS_TRIED)
        if truncation is not None:
            basis = ImplicitBasis(factors, truncation, design.columns)
            trial = _tuned(basis, y, masks, settings)
            promising = trial.error < PROMISING * best.error
            if trial.beats(best):
                best_basis, best = basis, trial
                idle = 0
            else:
                idle += 1
        if idle >= IDLE_DEGREES and degree >= ALWAYS_TRIED:
            break
    return best_basis, best


def _fullest(
    factors: Factors, degree: int, settings: Settings, generous: bool
) -> Truncation | None:
    """The truncation with the highest q that is small enough. The lowest q gets all the room."""
    options = (settings.q,) if settings.q else AUTO_Q
    for q in options:
        room = AUTO_BASIS if generous or q == options[-1] else PROBE_BASIS
        truncation = Truncation(degree, q, settings.max_interaction)
        if truncation.count(function.degrees for function in factors.functions) <= room:
            return truncation
    return None


def _tuned(basis: ImplicitBasis, y: NDArray, masks: list[NDArray], settings: Settings) -> Trial:
    """The solver's size and penalties on one basis. With nothing to choose, the error is NaN."""
    if settings.degree and settings.n_terms and not (settings.choose_l1 or settings.choose_l2):
        return Trial(settings.solver, settings.n_terms, np.nan)
    return tune(
        [Problem(basis, y, mask) for mask in masks],
        settings.solver,
        settings.n_terms or settings.max_terms or AUTO_MAX_TERMS,
        choose_size=settings.n_terms is None,
        choose_l1=settings.choose_l1,
        choose_l2=settings.choose_l2,
    )
