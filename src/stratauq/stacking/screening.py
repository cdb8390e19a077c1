"""Of hundreds of inputs, the few that a kernel can learn from. The polynomials still see all."""

from dataclasses import replace

import numpy as np

from stratauq.stacking.averaging import DEGREE, SWEEPS, average_polynomial
from stratauq.stacking.task import Task

MANY_INPUTS = 60  # up to this many, the kernels' own priors do the screening
RUNS_PER_INPUT = 5
FEWEST_KEPT = 4
SCREENING_SWEEPS = SWEEPS // 3


def screened(task: Task) -> Task:
    """The task with only the inputs that seem to act."""
    n_runs, n_inputs = len(task.y), len(task.design.columns)
    if n_inputs <= MANY_INPUTS:
        return task
    factors = task.factors(DEGREE)
    fit = average_polynomial(factors, factors(task.design.columns), task.leading, SCREENING_SWEEPS)
    shares = np.bincount(factors.inputs[fit.terms[:, 0]], fit.coefficients[1:] ** 2, n_inputs)
    count = int(np.clip(n_runs // RUNS_PER_INPUT, FEWEST_KEPT, MANY_INPUTS))
    return replace(task, inputs=np.argsort(-shares)[:count], spent=count * np.log(n_inputs / count))
