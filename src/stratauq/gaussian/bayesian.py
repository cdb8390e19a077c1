"""``BayesianPCE``: every term of the tensor basis, under a prior that is learned from the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.chaos import MAX_DEGREE, ChaosEstimator
from stratauq.errors import InputError, LimitError
from stratauq.gaussian.process import fit_process
from stratauq.gaussian.spectrum import Spectra, highest_degree
from stratauq.inputs import Inputs, group_masks

MAX_RUNS = 3000


class BayesianPCE(ChaosEstimator):
    """A polynomial chaos expansion that shrinks all its terms instead of choosing a few.

    How much each input matters, how fast its coefficients fall with degree, and the noise are all
    learned by maximising the marginal likelihood.

    Parameters
    ----------
    inputs : dict, optional
        Each input's law. By default the laws are taken from the runs.
    degree : int or "auto"
        The highest degree in each input. ``"auto"`` is 16 for up to three inputs, and falls to 3.

    Attributes
    ----------
    mean_, variance_ : float
        The moments of the posterior mean under the input laws.
    noise_variance_ : float
        The scatter that the inputs do not explain.
    unexplained_ : float
        Its share of the output's whole variance.
    """

    def __init__(self, inputs: Inputs | None = None, *, degree: int | str = "auto") -> None:
        self.inputs = inputs
        self.degree = degree

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the inputs ``X`` (runs, inputs) and the output ``y`` (runs,)."""
        design, y = self._read_runs(X, y)
        degree: Any = highest_degree(len(design.laws)) if self.degree == "auto" else self.degree
        if degree not in range(1, MAX_DEGREE + 1):
            raise InputError(f"degree must be 'auto' or from 1 to {MAX_DEGREE}, got {degree!r}.")
        if len(y) > MAX_RUNS:
            raise LimitError(f"BayesianPCE takes up to {MAX_RUNS:,} runs. Use AutoSurrogate.")
        factors = design.factors(int(degree), (y - y.mean()) / (y.std() or 1), chebyshev=False)
        process = fit_process(Spectra(factors), factors, design.columns, y, False)[0]
        self.process_ = process
        self.noise_variance_ = float(process.noise * process.scale * process.warp.span**2)
        if self.dependent_inputs_:  # the closed forms need independence; the runs do not
            fitted = process.mean(design.columns)
            self.mean_, self.variance_ = float(fitted.mean()), float(fitted.var(ddof=1))
        else:
            self.mean_ = process.warp.low + process.warp.span * float(process.level)
            everything = np.ones(len(design.laws), dtype=bool)
            self.variance_ = _variance_within(_well_conditioned(process), everything)
        self.unexplained_ = self.noise_variance_ / (self.noise_variance_ + self.variance_ or 1)
        return self

    def predict(self, X: Any) -> NDArray:
        """The posterior mean at each row of ``X``."""
        columns = self._encode(X)
        return self.process_.mean(columns)

    def predict_variance(self, X: Any) -> NDArray:
        """The posterior variance of a new run at each row of ``X``, noise included."""
        columns = self._encode(X)
        return self.process_.moments(columns)[1]

    def sobol(self, groups: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
        """The ``first`` and ``total`` shares of the whole variance, of each input or group."""
        self._require_independence()
        within = partial(_variance_within, _well_conditioned(self.process_))
        indices = {
            label: (within(inside), self.variance_ - within(~inside))
            for label, inside in group_masks(self.input_names_, groups).items()
        }
        table = pd.DataFrame.from_dict(indices, orient="index", columns=["first", "total"])
        shares = (table / (self.variance_ or np.nan)).clip(0, 1) * (1 - self.unexplained_)
        return shares.rename_axis("input")


def _variance_within(process: Any, inside: NDArray) -> float:
    of_t = process.kernel.variance_within(inside, process.points, process.weights)
    return of_t * process.warp.span**2


def _well_conditioned(process: Any) -> Any:
    """With just enough noise for the closed forms, in which an exact fit's huge weights cancel."""
    squared = process.kernel.squared(np.ones(len(process.runs), dtype=bool))
    sizes = squared.diagonal(process.points)
    while np.finfo(float).eps * (sizes @ process.weights**2) > 1e-6 * process.targets.var():
        process = replace(process, noise=max(10 * process.noise, 1e-12))
    return process
