"""Of hundreds of inputs, the few that a kernel can learn from. The polynomials still see all."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Design
from stratauq.gaussian import Process, Spectra, fit_process
from stratauq.stacking.averaging import DEGREE, SWEEPS, average_polynomial
from stratauq.stacking.members import Task

MANY_INPUTS = 60  # up to this many, the kernels' own priors do the screening
RUNS_PER_INPUT = 5
FEWEST_KEPT = 4


def screened(task: Task) -> tuple[Task, float]:
    """The task with only the inputs that seem to act, and how many parameters that choice spent."""
    n_runs, n_inputs = len(task.y), len(task.design.columns)
    if n_inputs <= MANY_INPUTS:
        return task, 0.0
    factors, y = task.factors(DEGREE), task.y.reshape(n_runs, -1)[:, 0]
    terms, found, _ = average_polynomial(factors, factors(task.design.columns), y, SWEEPS // 3)
    shares = np.bincount(factors.inputs[terms[:, 0]], found[1:] ** 2, n_inputs)
    count = np.clip(n_runs // RUNS_PER_INPUT, FEWEST_KEPT, MANY_INPUTS)
    return replace(task, inputs=np.argsort(-shares)[:count]), count * np.log(n_inputs / count)


def fit_guide(design: Design, y: NDArray) -> Process:
    """The Bayesian PCE alone."""
    factors = screened(Task(design, y, np.zeros(len(y))))[0].factors()
    return fit_process(Spectra(factors), factors, design.columns, y, False)[0]
