"""The members of the stack. Each tunes itself on the runs that it is given, and on no others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Expansion, Factors, term_values
from stratauq.gaussian import Process, Warp
from stratauq.stacking.averaging import DEGREE, QUICK_SWEEPS, SWEEPS, average_polynomial
from stratauq.stacking.sparse import luck, select_terms
from stratauq.stacking.task import Task

type Columns = Sequence[NDArray]

PROCESS_RUNS = 2000  # a process is conditioned on at most this many, at a cost of their cube
SPREAD_RUNS = 500  # its variances rest on fewer, since held-out errors set their scale anyway
NEARLY_EXACT = 0.01  # of the variance: a smaller error shows a smooth output with little scatter
# Of the variance on a log scale: with a smaller error, that scale is followed past the runs. At 0.1
# a waterflood's predictions ran wild. Never following it cuts spe9's water short.
SURE_ON_LOG_SCALE = 0.03
# With a share f of the runs spent on its settings, a process' errors on the tuning tables were
# about exp(f / (1 - f)) times as large in new runs as in folds that kept the settings.
MOST_SPENT = 0.9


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


type Member = Constant | Polynomial | Process


class Trained(NamedTuple):
    """A member, with its cross-validated squared error as a share of the variance."""

    member: Member
    error: float


def constant(task: Task) -> Trained:
    """The member that gives up."""
    few = task.tried
    crossed = few.crossed(lambda held: few.y[~held].mean(axis=0))
    return Trained(Constant(np.mean(task.y**2, axis=0)), few.error(crossed))


def process(task: Task, fitted: Process, freedom: float) -> Trained:
    """A Gaussian process that ``fit_process`` has tuned.

    It keeps its settings from fold to fold, which is quick but flatters it. So its errors are
    raised for its ``freedom``, the number of parameters that the runs decided.
    """
    few = task.tried
    spent = min(freedom / task.evidence, MOST_SPENT)
    optimism = float(np.exp(spent / (1 - spent)))
    t = fitted.warp(few.y)
    predicted, scatter = fitted.crossed(few.design.columns, t, few.folds)
    sure = optimism**2 * np.mean((predicted - t) ** 2) < SURE_ON_LOG_SCALE * t.var()
    warp = replace(fitted.warp, straight=not sure)
    error = optimism**2 * few.error(warp.inverse(predicted, scatter))
    member = replace(fitted.thinned(PROCESS_RUNS), warp=warp, spread_runs=SPREAD_RUNS)
    return Trained(member, error)


def averaged(task: Task) -> Trained:
    """The averaged polynomial."""
    warp, few = Warp.spanning(task.y), task.tried
    factors = task.factors(DEGREE)
    table, t = factors(few.design.columns), warp(few.y)

    def predict(held: NDArray) -> NDArray:
        fit = average_polynomial(factors, table[:, ~held].copy(), t[~held], QUICK_SWEEPS)
        return warp.inverse(fit.coefficients @ _with_constant(table[:, held].copy(), fit.terms))

    fit = average_polynomial(factors, factors(task.design.columns), warp(task.y), SWEEPS)
    expansion = _expansion(task, factors, fit.terms, fit.coefficients)
    return Trained(Polynomial(expansion, warp, fit.variance), few.error(few.crossed(predict)))


def sparse(task: Task, warp: Warp, to_beat: float) -> Trained | None:
    """The sparse PCE, unless it misses over the share ``to_beat`` of its own runs' variance."""
    t, few = warp(task.y), task.tried
    scale = t.std() or 1
    chosen = select_terms(few.design, (warp(few.y) - t.mean()) / scale)
    factors = chosen.basis.factors
    values = _with_constant(factors(task.design.columns), chosen.terms)
    coefficients = np.linalg.lstsq(values.T, t)[0]
    misfit = task.error(warp.inverse(coefficients @ values))
    if misfit > to_beat:
        return None
    proven = misfit * luck(len(t), len(values), chosen.basis.size)
    missed = scale * few.crossed(chosen.residual)
    variance = min(np.mean(missed**2), proven * t.var())
    expansion = _expansion(task, factors, chosen.terms, coefficients)
    crossed = warp.inverse(warp(few.y) - missed, variance)
    return Trained(Polynomial(expansion, warp, variance, proven), few.error(crossed))


def _with_constant(table: NDArray, terms: NDArray) -> NDArray:
    return np.vstack([np.ones(table.shape[1]), term_values(table, terms)])


def _expansion(task: Task, factors: Factors, terms: NDArray, coefficients: NDArray) -> Expansion:
    """One fit, with no path. The coefficients begin with the constant."""
    sizes = np.array([len(terms)])
    return Expansion(tuple(task.design.laws), factors, terms, sizes, coefficients[None], 0)
