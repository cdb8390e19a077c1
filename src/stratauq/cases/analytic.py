"""The first paper's two closed-form test functions, and its claims about them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from stratauq.cases.claims import between, solver_verdict
from stratauq.cases.comparison import FURTHER, LARS, OMP, RANK, STATED, Comparison
from stratauq.cases.verdicts import Setup, Verdict
from stratauq.inputs import Inputs


def ishigami_inputs() -> Inputs:
    """x1, x2 and x3, each uniform on [-pi, pi]."""
    return dict.fromkeys(["x1", "x2", "x3"], stats.uniform(-np.pi, 2 * np.pi))


def ishigami(X: ArrayLike, a: float = 7.0, b: float = 0.1) -> NDArray:
    """sin x1 + a sin^2 x2 + b x3^4 sin x1, for ``X`` of shape (runs, 3)."""
    x1, x2, x3 = np.asarray(X).T
    return np.sin(x1) * (1 + b * x3**4) + a * np.sin(x2) ** 2


def ishigami_statistics(a: float = 7.0, b: float = 0.1) -> tuple[float, float, pd.DataFrame]:
    """The exact mean, variance, and first-order and total Sobol indices."""
    of_x1 = (1 + b * np.pi**4 / 5) ** 2 / 2
    of_x2 = a**2 / 8
    of_x1_and_x3 = 8 * b**2 * np.pi**8 / 225
    variance = of_x1 + of_x2 + of_x1_and_x3
    parts = {"first": [of_x1, of_x2, 0], "total": [of_x1 + of_x1_and_x3, of_x2, of_x1_and_x3]}
    return a / 2, variance, pd.DataFrame(parts, index=list(ishigami_inputs())) / variance


def ackley_inputs(n_inputs: int = 10, half_width: float = 5.0) -> Inputs:
    """x1, x2, ..., each uniform on [-half_width, half_width]."""
    law = stats.uniform(-half_width, 2 * half_width)
    return {f"x{number}": law for number in range(1, n_inputs + 1)}


def ackley(X: ArrayLike) -> NDArray:
    """20 + e - 20 exp(-0.2 rms(x)) - exp(mean cos 2 pi x), for ``X`` of shape (runs, inputs)."""
    x = np.asarray(X)
    bowl = 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2, axis=1)))
    return 20 + np.exp(1) - bowl - np.exp(np.mean(np.cos(2 * np.pi * x), axis=1))


def large_repeats(n_repeats: int) -> int:
    """The repeats for the large designs, which cost far more and scatter far less."""
    return min(n_repeats, max(5, n_repeats // 4))


def verdicts(function: str, few: Comparison, many: Comparison, as_in_paper: bool) -> list[Verdict]:
    """The claims that the paper makes of "Ishigami" or of "Ackley", at few runs and at many."""
    setup: Setup = "the paper's" if as_in_paper else "assumed parameters"
    if function == "Ishigami":
        figure, when, ranges = 1, "With many runs", [STATED, FURTHER]
    else:  # the paper finds the solvers alike only for a high number of terms
        figure, when, ranges = 2, "With many runs and terms", [FURTHER]
    source = f"{function} section, on Fig. {figure}"
    found = [
        solver_verdict(
            f"With few runs, Rank-PCE beats {rival}",
            f"{source}(a)",
            setup,
            "lower",
            between(few, (RANK, rival)),
            few,
        )
        for rival in (OMP, LARS)
    ]
    claim = f"{when}, the three solvers are alike"
    test = between(many, (RANK, OMP), (RANK, LARS))
    return [*found, solver_verdict(claim, f"{source}(b)", setup, "alike", test, many, ranges)]
