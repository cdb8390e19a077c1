"""Designs: the input values at which to run a model."""

import warnings
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import qmc

from stratauq.errors import InputError
from stratauq.inputs.laws import Inputs, check_inputs

EDGE = 1e-12  # probabilities stay this far from 0 and 1, where a quantile can be infinite


def sample(
    inputs: Inputs,
    n: int,
    method: str = "lhs",
    random_state: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Draw ``n`` runs of independent inputs.

    Parameters
    ----------
    inputs
        Each input's name and law.
    n
        The number of runs.
    method
        ``"lhs"`` (Latin hypercube), ``"random"`` or ``"sobol"`` (scrambled). With the last two
        and the same seed, a larger ``n`` extends a smaller design.
    random_state
        A seed or a generator.

    Returns
    -------
    pandas.DataFrame
        One row a run and one column an input.
    """
    laws = check_inputs(inputs)
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"The number of runs must be a positive whole number, got {n!r}.")
    return at_quantiles(
        laws, unit_design(n, len(laws), method, np.random.default_rng(random_state))
    )


def unit_design(n: int, n_inputs: int, method: str, rng: np.random.Generator) -> NDArray:
    """Probabilities, of shape (runs, inputs)."""
    if method == "random":
        return rng.random((n, n_inputs))
    if method == "lhs":
        return qmc.LatinHypercube(n_inputs, rng=rng).random(n)
    if method != "sobol":
        raise InputError(f"method must be 'lhs', 'random' or 'sobol', got {method!r}.")
    with warnings.catch_warnings():
        # Budgets are seldom powers of two, and any start of the sequence is still even.
        warnings.filterwarnings("ignore", "The balance properties")
        return qmc.Sobol(n_inputs, rng=rng).random(n)


def at_quantiles(laws: Inputs, unit: NDArray) -> pd.DataFrame:
    """The inputs at the probabilities ``unit``, of shape (runs, inputs)."""
    unit = np.clip(unit, EDGE, 1 - EDGE)
    return pd.DataFrame(
        {name: law.ppf(u) for (name, law), u in zip(laws.items(), unit.T, strict=True)}
    )
