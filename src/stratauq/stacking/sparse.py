"""The sparse member's terms: matching pursuit, stopped where the next terms could be luck.

This takes a sixth of the time of the cross-validation by which ``SparsePCE`` chooses its size.
"""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import (
    AUTO_MAX_TERMS,
    AUTO_Q,
    Design,
    ImplicitBasis,
    Problem,
    Solver,
    Step,
    Truncation,
)

SOLVER = Solver("omp", "snr")
DEGREES = (2, 4, 6, 9, 12, 16)
LARGEST_BASIS = 5_000  # but for the first degree, whose pairs of inputs are worth more room
FIRST_BASIS = 20_000
PATIENCE, MORE_PATIENCE = 8, 0.25  # terms tried past the best size, and a share of that size
# The best of P chance terms takes at most WORST_CHANCE ln(P) / (runs left) of the squared residual.
# Terms are alike, so they usually take less.
WORST_CHANCE, USUAL_CHANCE = 2.0, 1.5
MOST_TERMS = 2 / 3  # of the runs
ROUNDING = 1e-24  # a squared residual this small is as good as none
WORTHWHILE = 0.9  # a higher degree must bring the score under this share of the best so far


@dataclass(frozen=True)
class Selection:
    """A fit of the standardised output ``t``. ``score`` is its misfit, raised for its luck."""

    basis: ImplicitBasis
    t: NDArray
    step: Step
    score: float

    @property
    def terms(self) -> NDArray:
        """The factors of each term in use."""
        return self.basis.terms(np.array(self.step.indices, dtype=np.intp))

    def residual(self, held: NDArray) -> NDArray:
        """At the ``held`` runs, with as many terms selected afresh from the others."""
        path = SOLVER.path(Problem(self.basis, self.t, held), max(self.step.size, 1))
        return deque(islice(path, self.step.size + 1), maxlen=1)[0].residual[held]


def select_terms(design: Design, t: NDArray) -> Selection:
    """The best of rising degrees."""
    best = _pursued(_basis(design, t, DEGREES[0], FIRST_BASIS), t)
    for degree in DEGREES[1:]:
        found = _pursued(_basis(design, t, degree, LARGEST_BASIS), t)
        if found.score >= WORTHWHILE * best.score:
            break
        best = found
    return best


def luck(n_runs: int, n_terms: int, basis_size: int, chance: float = WORST_CHANCE) -> float:
    """The squared error over the squared residual, after ``n_terms`` lucky picks."""
    return float((n_runs / max(n_runs - n_terms, 1)) ** (2 + chance * np.log(basis_size + 1)))


def _basis(design: Design, t: NDArray, degree: int, room: int) -> ImplicitBasis:
    """The fullest truncation that fits in ``room``, or else one without interactions."""
    factors = design.factors(degree, t, chebyshev=False)
    degrees = [function.degrees for function in factors.functions]
    options = (Truncation(degree, q, None) for q in AUTO_Q)
    fitting = (option for option in options if option.count(degrees) <= room)
    return ImplicitBasis(factors, next(fitting, Truncation(degree, 1.0, 1)), design.columns)


def _pursued(basis: ImplicitBasis, t: NDArray) -> Selection:
    def scored(step: Step) -> Selection:
        misfit = float(step.residual @ step.residual / len(t)) + ROUNDING
        return Selection(basis, t, step, misfit * luck(len(t), step.size, basis.size, USUAL_CHANCE))

    longest = max(min(AUTO_MAX_TERMS, int(MOST_TERMS * len(t))), 1)
    path = map(scored, SOLVER.path(Problem(basis, t), longest))
    best = next(path)
    for found in path:
        if found.score < best.score:
            best = found
        elif found.step.size > (1 + MORE_PATIENCE) * best.step.size + PATIENCE:
            break
    return best
