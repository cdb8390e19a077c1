"""The members of the stack. Each tunes itself on the runs that it is given, and on no others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Design, Expansion, Factors, Polynomials, Variable, term_values
from stratauq.gaussian import TUNING_RUNS, Process, Warp, highest_degree, some_rows
from stratauq.stacking.averaging import DEGREE, SWEEPS, average_polynomial
from stratauq.stacking.sparse import select_terms

Columns = Sequence[NDArray]

PROCESS_RUNS = 2000  # a process is conditioned on at most this many, at a cost of their cube
SELECTION_RUNS = 600  # members choose their terms, and are tried out, on at most this many
# With a share f of the runs spent on its settings, a process' errors were exp(OPTIMISM f / (1 - f))
# times as large in new runs as in folds that kept the settings, on the tuning tables.
OPTIMISM = 1.2
MOST_SPENT = 0.9
NONE = np.zeros(0)
IGNORED = Polynomials(Variable("linear", 0.0, 1.0), NONE, NONE, NONE.astype(int), NONE)


@dataclass(frozen=True)
class Constant:
    """Predicts zero, which leaves the output to its trend. ``error`` is the squared error."""

    error: NDArray

    def mean(self, columns: Columns) -> NDArray:
        """The prediction."""
        return np.zeros((len(columns[0]), *np.shape(self.error)))

    def moments(self, columns: Columns) -> tuple[NDArray, NDArray]:
        """The prediction, and the member's own estimate of its squared error."""
        return self.mean(columns), self.mean(columns) + self.error


@dataclass(frozen=True)
class Polynomial:
    """An expansion of the warped output, whose squared error on that scale is ``error``.

    ``proven`` is a share of the variance that its error stays under even if every term was the
    luckiest pick from the basis.
    """

    expansion: Expansion
    warp: Warp
    error: float
    proven: float = np.inf

    def mean(self, columns: Columns) -> NDArray:
        """The prediction."""
        return self.warp.inverse(self.expansion(columns), self.error)

    def moments(self, columns: Columns) -> tuple[NDArray, NDArray]:
        """The prediction, and the member's own estimate of its squared error."""
        t = self.expansion(columns)
        return self.warp.inverse(t, self.error), self.error * self.warp.slope(t) ** 2


Member = Constant | Polynomial | Process


@dataclass(frozen=True)
class Trained:
    """A member, with its prediction of each ``Task.tried`` run from the other folds' runs."""

    member: Member
    crossed: NDArray


@dataclass(frozen=True)
class Task:
    """An output ``y`` with the mean zero: (runs,), or (runs, outputs) to be fitted alike."""

    design: Design
    y: NDArray
    folds: NDArray
    inputs: NDArray | None = None  # the only ones that have factors, if not all

    @property
    def tried(self) -> "Task":
        """At most SELECTION_RUNS of the runs."""
        few = tried_rows(len(self.y))
        return Task(self.design.rows(few), self.y[few], self.folds[few])

    def crossed(self, predict: Callable[[NDArray], NDArray]) -> NDArray:
        """Each fold's part of ``predict``, which takes the mask of the runs that are held out."""
        values = np.empty_like(self.y)
        for fold in np.unique(self.folds):
            values[self.folds == fold] = predict(self.folds == fold)
        return values

    def factors(self, degree: int | None = None) -> Factors:
        """Each input's functions: by default, as many as the Bayesian PCE takes."""
        y = self.y.reshape(len(self.y), -1)[:, 0]
        used = range(len(self.design.laws)) if self.inputs is None else self.inputs
        degree = degree or highest_degree(len(used))
        found = self.design.factors(degree, (y - y.mean()) / (y.std() or 1), chebyshev=False)
        return Factors(tuple(x if k in used else IGNORED for k, x in enumerate(found.functions)))


def tried_rows(n_runs: int) -> NDArray:
    """The runs on which members are tried out."""
    return some_rows(n_runs, SELECTION_RUNS)


def constant(task: Task) -> Trained:
    """The member that gives up."""
    few = task.tried
    crossed = few.crossed(lambda held: few.y[~held].mean(axis=0))
    return Trained(Constant(np.mean(task.y**2, axis=0)), crossed)


def process(task: Task, fitted: Process, freedom: float) -> Trained:
    """A Gaussian process that ``fit_process`` has tuned.

    It keeps its settings from fold to fold, which is quick but flatters it. So its errors are
    raised for its ``freedom``, the number of parameters that the runs decided.
    """
    few = task.tried
    missed = fitted.crossed(few.design.columns, few.y, few.folds) - few.y
    spent = min(freedom / few.y[:TUNING_RUNS].size, MOST_SPENT)
    optimism = np.exp(OPTIMISM * spent / (1 - spent))
    return Trained(fitted.thinned(PROCESS_RUNS), few.y + optimism * missed)


def averaged(task: Task) -> Trained:
    """The averaged polynomial."""
    warp, few = Warp.spanning(task.y), task.tried
    factors = task.factors(DEGREE)
    table, t = factors(few.design.columns), warp(few.y)

    def predict(held: NDArray) -> NDArray:
        terms, found, _ = average_polynomial(factors, table[:, ~held].copy(), t[~held], SWEEPS // 6)
        return warp.inverse(found[0] + found[1:] @ term_values(table[:, held].copy(), terms))

    *fit, error = average_polynomial(factors, factors(task.design.columns), warp(task.y), SWEEPS)
    return Trained(Polynomial(_expansion(task, factors, *fit), warp, error), few.crossed(predict))


def sparse(task: Task, warp: Warp, to_beat: float) -> Trained | None:
    """The sparse PCE, unless it misses over the share ``to_beat`` of its own runs' variance."""
    t, few = warp(task.y), task.tried
    centre, scale = t.mean(), t.std() or 1
    found = select_terms(few.design, (warp(few.y) - centre) / scale)
    factors, terms = found.basis.factors, found.terms
    values = np.vstack([np.ones(len(t)), term_values(factors(task.design.columns), terms)])
    coefficients = np.linalg.lstsq(values.T, t)[0]
    misfit = np.mean((warp.inverse(coefficients @ values) - task.y) ** 2) / (task.y.var() or 1)
    if misfit > to_beat:
        return None
    # The best of P chance terms takes 2 ln(P) / (runs left) of the squared residual.
    luck = (len(t) / max(len(t) - len(values), 1)) ** (2 + 2 * np.log(found.basis.size + 1))
    proven = misfit * luck
    missed = scale * few.crossed(found.residual)
    error = min(np.mean(missed**2), proven * t.var())
    member = Polynomial(_expansion(task, factors, terms, coefficients), warp, error, proven)
    return Trained(member, warp.inverse(warp(few.y) - missed, error))


def _expansion(task: Task, factors: Factors, terms: NDArray, coefficients: NDArray) -> Expansion:
    """One fit, with no path. The coefficients begin with the constant."""
    sizes = np.array([len(terms)])
    return Expansion(tuple(task.design.laws), factors, terms, sizes, coefficients[None], 0)
