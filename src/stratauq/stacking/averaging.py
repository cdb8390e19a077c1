"""The member for small noisy tables: a low-degree polynomial, averaged over which terms it has.

Each term is absent or has a normal coefficient. How often terms are present, and how large, is
learned for each kind (linear, curved, interaction). Gibbs sampling then gives the posterior mean,
which shrinks doubtful terms instead of choosing among them (George and McCulloch 1993).
"""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Factors, term_values

DEGREE = 3
INTERACTION = DEGREE  # the kind of a product of two linear terms; kind k is otherwise degree k + 1
MAX_PAIRS = 500  # with more, there are no interactions
SWEEPS, QUICK_SWEEPS = 1200, 200  # for the fit itself, and for one that only gives an error
BURN_IN = 1 / 6  # of the sweeps
# In units of the output's variance: where the chain starts, and a weak prior on the terms' sizes.
FIRST_SIZE, FIRST_NOISE, PRIOR_MASS = 0.1, 0.5, 0.05


class Average(NamedTuple):
    """The ``coefficients`` begin with the constant. ``variance`` is that of a new run."""

    terms: NDArray
    coefficients: NDArray
    variance: float


def average_polynomial(factors: Factors, table: NDArray, y: NDArray, sweeps: int) -> Average:
    """``table`` holds the values of the ``factors`` at the runs."""
    terms, kinds = _candidates(factors)
    values = term_values(table, terms)
    means = values.mean(axis=1)
    values -= means[:, None]
    deviation = y.std() or 1.0
    z = (y - y.mean()) / deviation
    # A row a kind: its number of terms, and the prior count against a term being present. Linear
    # terms may well all matter, and of the other kinds only a few are expected.
    counts = np.bincount(kinds, minlength=INTERACTION + 1)
    priors = np.column_stack([counts, np.append(1, 1 + counts[1:] / 2)])
    slopes, rng = np.zeros(len(kinds)), np.random.default_rng(0)
    variance = _gibbs(
        values @ values.T, values @ z, z @ z, len(z), kinds, priors, sweeps, rng, slopes
    )
    slopes *= deviation
    coefficients = np.append(y.mean() - means @ slopes, slopes)
    return Average(terms, coefficients, float(variance * deviation**2))


def _candidates(factors: Factors) -> tuple[NDArray, NDArray]:
    """The terms, each as two factors, and their kinds."""
    singles = np.flatnonzero((factors.degrees > 0) & (factors.degrees <= DEGREE))
    terms = np.column_stack([singles, np.zeros_like(singles)])
    kinds = factors.degrees[singles] - 1
    linear = singles[kinds == 0]
    pairs = linear[np.column_stack(np.triu_indices(len(linear), 1))]
    pairs = pairs[factors.inputs[pairs[:, 0]] != factors.inputs[pairs[:, 1]]]
    if len(pairs) > MAX_PAIRS:
        return terms, kinds
    return np.vstack([terms, pairs]), np.append(kinds, np.full(len(pairs), INTERACTION))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _gibbs(
    gram: NDArray,
    products: NDArray,
    squares: float,
    n: int,
    kinds: NDArray,
    priors: NDArray,
    sweeps: int,
    rng: np.random.Generator,
    mean: NDArray,
) -> float:
    """Fill in the coefficients' posterior ``mean``, and return the variance of a new run.

    It is all plain loops, since array expressions take seconds to compile.
    """
    slopes, fitted = np.zeros(len(kinds)), np.zeros(len(kinds))
    against, sizes = np.zeros(len(priors)), np.zeros(len(priors))
    present, mass = np.zeros(len(priors)), np.zeros(len(priors))
    for kind in range(len(priors)):
        against[kind], sizes[kind] = priors[kind, 1], FIRST_SIZE
    noise, variance, burn_in = FIRST_NOISE, 0.0, int(BURN_IN * sweeps)
    for sweep in range(sweeps):
        share = 1 / (sweeps - burn_in) if sweep >= burn_in else 0.0
        for j in range(len(kinds)):
            kind = kinds[j]
            precision = gram[j, j] / noise + 1 / sizes[kind]
            centre = (products[j] - fitted[j] + gram[j, j] * slopes[j]) / noise / precision
            odds = against[kind] * math.sqrt(precision * sizes[kind])
            chance = 1 / (1 + odds * math.exp(-precision * centre * centre / 2))
            drawn = 0.0
            if rng.random() < chance:
                drawn = centre + rng.standard_normal() / math.sqrt(precision)
                present[kind] += 1
                mass[kind] += drawn * drawn
            change = drawn - slopes[j]
            if change != 0:
                for k in range(len(kinds)):
                    fitted[k] += change * gram[j, k]
            slopes[j] = drawn
            mean[j] += share * chance * centre
        residual = squares
        for j in range(len(kinds)):
            residual -= slopes[j] * (2 * products[j] - fitted[j])
        noise = (abs(residual) + 1e-12) / (2 * rng.standard_gamma((n - 1) / 2))
        variance += share * noise * (1 + 1 / n)
        for kind in range(len(priors)):
            count = present[kind]
            absent = rng.standard_gamma(priors[kind, 0] + priors[kind, 1] - count)
            against[kind] = absent / rng.standard_gamma(1 + count)
            sizes[kind] = (mass[kind] + PRIOR_MASS) / (2 * rng.standard_gamma(1 + count / 2))
            variance += share * noise * count / n
            present[kind], mass[kind] = 0.0, 0.0
    return variance
