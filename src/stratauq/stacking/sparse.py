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
PATIENCE = 8  # terms tried past the best size, on top of a quarter of that size
CHANCE = 1.5  # times ln(terms) / runs left: the share of the residual that a chance term takes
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
        if found.score < WORTHWHILE * best.score:
            best = found
        else:
            break
    return best


def _basis(design: Design, t: NDArray, degree: int, room: int) -> ImplicitBasis:
    """The fullest truncation that fits in ``room``, or else one without interactions."""
    factors = design.factors(degree, t, chebyshev=False)
    degrees = [function.degrees for function in factors.functions]
    options = (Truncation(degree, q, None) for q in AUTO_Q)
    fitting = (option for option in options if option.count(degrees) <= room)
    return ImplicitBasis(factors, next(fitting, Truncation(degree, 1.0, 1)), design.columns)


def _pursued(basis: ImplicitBasis, t: NDArray) -> Selection:
    n, best = len(t), None
    for step in SOLVER.path(Problem(basis, t), max(min(AUTO_MAX_TERMS, 2 * n // 3), 1)):
        luck = (n / (n - step.size)) ** (2 + CHANCE * np.log(basis.size + 1))
        score = float(step.residual @ step.residual / n + 1e-24) * luck
        if best is None or score < best.score:
            best = Selection(basis, t, step, score)
        elif step.size > 1.25 * best.step.size + PATIENCE:
            break
    assert best is not None
    return best
