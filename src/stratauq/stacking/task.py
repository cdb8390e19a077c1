"""What a member is asked to fit, and how its errors are counted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Design, Factors, Polynomials, Variable
from stratauq.forecast import on_limit
from stratauq.gaussian import TUNING_RUNS, highest_degree, some_rows

SELECTION_RUNS = 600  # members choose their terms, and are tried out, on at most this many
PER_FREE_RUN = 3  # runs on a limit count as evidence only up to this many in all for each free one
# Of the variance. Under this, one run in a tail often holds the whole squared error, and would pick
# the wrong member. The mean absolute error then stands in for it.
TINY_ERROR = 1e-3
LEAST_ERROR = 1e-30  # of the variance: rounding, which keeps the ratios of errors finite
_NONE = np.zeros(0)
NO_FUNCTIONS = Polynomials(Variable("linear", 0.0, 1.0), _NONE, _NONE, _NONE.astype(int), _NONE)


@dataclass(frozen=True)
class Task:
    """An output ``y`` with the mean zero: (runs,), or (runs, outputs) to be fitted alike.

    Attributes
    ----------
    folds
        Each run's, for the cross-validation that weighs the members.
    limits
        ``y`` may pass them, and what lies past them counts for nothing in an error.
    inputs, spent
        After a screening: the inputs that are left, and how many parameters that choice is worth.
    """

    design: Design
    y: NDArray
    folds: NDArray
    limits: tuple[float, float] = (-np.inf, np.inf)
    inputs: NDArray | None = None
    spent: float = 0.0

    @cached_property
    def tried(self) -> Task:
        """At most SELECTION_RUNS of the runs."""
        few = some_rows(len(self.y), SELECTION_RUNS)
        return replace(self, design=self.design.rows(few), y=self.y[few], folds=self.folds[few])

    @property
    def leading(self) -> NDArray:
        """The first of the outputs."""
        return self.y.reshape(len(self.y), -1)[:, 0]

    @property
    def evidence(self) -> float:
        """How many values a kernel is learned from. Runs that are mostly on a limit tell little."""
        values = self.y.reshape(len(self.y), -1).clip(*self.limits)
        free = np.mean(on_limit(values, np.array(self.limits)) == 0)
        return max(self.y[:TUNING_RUNS].size * min(PER_FREE_RUN * float(free), 1), 1)

    def crossed(self, predict: Callable[[NDArray], NDArray]) -> NDArray:
        """Each fold's part of ``predict``, which takes the mask of the runs that are held out."""
        values = np.empty_like(self.y)
        for fold in np.unique(self.folds):
            values[self.folds == fold] = predict(self.folds == fold)
        return values

    def error(self, predicted: NDArray) -> float:
        """The mean squared error, as a share of the variance."""
        actual = self.y.clip(*self.limits)
        misses = np.abs(predicted.clip(*self.limits) - actual)
        share = np.mean(misses**2) / (actual.var() or 1)
        if share < TINY_ERROR:  # for normal errors, this is the same share
            scatter = np.abs(actual - actual.mean()).mean() or 1
            share = min(share, (misses.mean() / scatter) ** 2)
        return max(float(share), LEAST_ERROR)

    def factors(self, degree: int | None = None) -> Factors:
        """Each input's functions: by default, as many as the Bayesian PCE takes."""
        used = range(len(self.design.laws)) if self.inputs is None else self.inputs
        standard = (self.leading - self.leading.mean()) / (self.leading.std() or 1)
        found = self.design.factors(degree or highest_degree(len(used)), standard, chebyshev=False)
        return Factors(
            tuple(x if k in used else NO_FUNCTIONS for k, x in enumerate(found.functions))
        )
