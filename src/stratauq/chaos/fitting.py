"""Fit one output: choose the basis, tune the solver on it, and run the final path."""

from copy import copy
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.basis import ImplicitBasis
from stratauq.chaos.expansion import Expansion
from stratauq.chaos.factors import Factors
from stratauq.chaos.measures import measure_of
from stratauq.chaos.problem import Problem
from stratauq.chaos.settings import Settings
from stratauq.chaos.solvers import Solver
from stratauq.chaos.terms import Truncation
from stratauq.chaos.tuning import Trial, held_out_masks, tune
from stratauq.chaos.univariate import (
    Univariate,
    chebyshev_contrasts,
    polynomials,
    sorted_contrasts,
)
from stratauq.inputs import Categorical, Inputs

AUTO_DEGREES = (2, 3, 4, 6, 8, 10, 12, 16, 20)
ALWAYS_TRIED = 4
AUTO_Q = (1.0, 0.75, 0.5)  # the first whose basis is small enough is used
AUTO_BASIS = 20_000
PROMISING = 0.8  # unless the last degree cut the error to this share,
PROBE_BASIS = 1_000  # the next lowers q to stay within this many terms
AUTO_MAX_TERMS = 500
IDLE_DEGREES = 2  # an odd or even function gains nothing from every other degree


@dataclass(frozen=True)
class Fit:
    """One output's expansion, with the choices behind it."""

    expansion: Expansion
    truncation: Truncation
    basis_size: int
    solver: Solver
    cv_error: float
    unexplained: float


class Design:
    """The encoded training inputs with their laws, shared by all outputs."""

    def __init__(self, laws: Inputs, columns: list[NDArray]) -> None:
        self.laws, self.columns = laws, columns
        numeric = {id(law): law for law in laws.values() if not isinstance(law, Categorical)}
        measures = {key: measure_of(law) for key, law in numeric.items()}
        self._polynomials = cache(lambda key, top: polynomials(numeric[key], measures[key], top))

    def rows(self, kept: NDArray) -> "Design":
        """Some of the runs. The polynomials are built once for all such subsets."""
        subset = copy(self)
        subset.columns = [column[kept] for column in self.columns]
        return subset

    def factors(self, degree: int, y: NDArray, chebyshev: bool) -> Factors:
        """Every input's functions up to ``degree``."""
        functions: list[Univariate] = []
        for law, x in zip(self.laws.values(), self.columns, strict=True):
            if not isinstance(law, Categorical):
                # Through k distinct values, only polynomials up to degree k - 1 can be told apart.
                functions.append(self._polynomials(id(law), min(degree, len(np.unique(x)) - 1)))
            elif chebyshev:
                functions.append(chebyshev_contrasts(law, degree))
            else:
                functions.append(sorted_contrasts(law, x, y))
        return Factors(tuple(functions))


def varies(y: NDArray) -> NDArray:
    """Whether each output varies over the runs by more than rounding, which is no signal."""
    return np.ptp(y, axis=0) > 4 * np.spacing(np.abs(y).max(axis=0))


def fit_output(design: Design, y: NDArray, settings: Settings) -> Fit:
    """Fit the output ``y``, choosing whatever ``settings`` leaves open."""
    center, scale = (y.mean(), y.std()) if varies(y) else (y[0], 0.0)
    y = (y - center) / scale if scale else np.zeros(len(y))
    basis, trial = _choose(design, y, settings)
    length, whole = max(trial.size, settings.max_terms or 0), settings.max_terms is not None
    steps = list(trial.solver.path(Problem(basis, y), length, whole))
    indices = np.array(steps[-1].indices, dtype=np.intp)
    path = np.zeros((len(steps), 1 + len(indices)))
    for row, step in zip(path, steps, strict=True):
        row[1 : 1 + len(step.indices)] = scale * step.coefficients
    path[:, 0] = center - path[:, 1:] @ basis.columns(indices).mean(axis=1)
    sizes = np.array([step.size for step in steps])
    chosen = int(sizes.searchsorted(trial.size, side="right")) - 1
    terms = basis.terms(indices)
    expansion = Expansion(tuple(design.laws), basis.factors, terms, sizes, path, chosen)
    missed = np.mean(steps[chosen].residual ** 2) if np.isnan(trial.error) else trial.error
    unexplained = float(np.clip(missed, 0, 1))
    return Fit(expansion, basis.truncation, basis.size + 1, trial.solver, trial.error, unexplained)


def _choose(design: Design, y: NDArray, settings: Settings) -> tuple[ImplicitBasis, Trial]:
    """The basis asked for, or else the best of rising degrees, with the solver tuned on it."""
    masks = held_out_masks(y, np.random.default_rng(settings.seed))

    def attempt(factors: Factors, truncation: Truncation) -> tuple[ImplicitBasis, Trial]:
        basis = ImplicitBasis(factors, truncation, design.columns)
        if settings.degree and settings.n_terms and not (settings.choose_l1 or settings.choose_l2):
            return basis, Trial(settings.solver, settings.n_terms, np.nan)
        return basis, tune(
            [Problem(basis, y, mask) for mask in masks],
            settings.solver,
            settings.n_terms or settings.max_terms or AUTO_MAX_TERMS,
            choose_size=settings.n_terms is None,
            choose_l1=settings.choose_l1,
            choose_l2=settings.choose_l2,
        )

    first = Truncation(settings.degree or 1, settings.q or 1.0, settings.max_interaction)
    best = attempt(design.factors(first.degree, y, settings.chebyshev), first)
    idle, promising = 0, True
    for degree in () if settings.degree else AUTO_DEGREES:
        factors = design.factors(degree, y, settings.chebyshev)
        options = (settings.q,) if settings.q else AUTO_Q
        for q in options:
            generous = promising or degree <= ALWAYS_TRIED or q == options[-1]
            room = AUTO_BASIS if generous else PROBE_BASIS
            truncation = Truncation(degree, q, settings.max_interaction)
            if truncation.count(function.degrees for function in factors.functions) <= room:
                basis, trial = attempt(factors, truncation)
                promising = trial.error < PROMISING * best[1].error
                best, idle = ((basis, trial), 0) if trial.beats(best[1]) else (best, idle + 1)
                break
        if idle >= IDLE_DEGREES and degree >= ALWAYS_TRIED:
            break
    return best
