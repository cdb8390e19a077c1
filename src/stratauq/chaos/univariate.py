"""Functions of one input that are orthonormal under its law. The constant 1 is left implicit."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.chaos.measures import Measure, Variable, measure_of, quantile_measure
from stratauq.errors import InputError
from stratauq.inputs import Categorical, Law, is_discrete

# A quadrature rule carries a polynomial if it gives it a mean square this close to 1,
NORM_TOLERANCE = 1e-6
TAIL_SHARE = 1e-4  # and if the nodes where the law was cut off hold under this share of its E[p^4]
TIE_DECIMALS = 10  # levels whose mean outputs agree this far are sorted by name


@dataclass(frozen=True)
class Polynomials:
    """p_1, p_2, ... from b_k p_{k+1}(t) = (t - a_k) p_k(t) - b_{k-1} p_{k-1}(t), with p_0 = 1."""

    variable: Variable
    a: NDArray
    b: NDArray
    degrees: NDArray
    fourth_moments: NDArray

    def __call__(self, x: ArrayLike) -> NDArray:
        """The values at ``x``, with shape (functions, points)."""
        return _recur(self.variable(np.asarray(x, dtype=float)), self.a, self.b)

    @property
    def classical_norms(self) -> NDArray:
        """The norms of Hermite's He_k if these are they, and else those of Legendre's P_k."""
        if np.allclose(self.b**2, self.degrees) and np.allclose(self.a, 0):
            return np.cumprod(self.b)
        return 1 / np.sqrt(2 * self.degrees + 1)


@dataclass(frozen=True)
class Contrasts:
    """Functions of a category, as a table with shape (functions, levels)."""

    table: NDArray
    degrees: NDArray
    fourth_moments: NDArray

    def __call__(self, codes: ArrayLike) -> NDArray:
        """The values at the levels numbered ``codes``, with shape (functions, points)."""
        return self.table[:, np.asarray(codes, dtype=np.intp)]

    @property
    def classical_norms(self) -> NDArray:
        """The norms of Chebyshev's T_k."""
        return np.full(len(self.degrees), np.sqrt(0.5))


type Univariate = Polynomials | Contrasts


def orthonormal_functions(law: Law, degree: int) -> Univariate:
    """The functions of degree 1 to ``degree`` that are orthonormal under ``law``.

    Call the result on points (for a ``Categorical``, on level numbers from 0) to get an array of
    shape (functions, points). Levels sit at Chebyshev nodes, in their declared order.
    """
    if isinstance(law, Categorical):
        return chebyshev_contrasts(law, degree)
    return polynomials(law, measure_of(law), degree)


def polynomials(law: Law, measure: Measure, degree: int) -> Polynomials:
    """The polynomials of ``measure``, or of the law's quantile if its tails are too heavy."""
    with np.errstate(all="ignore"):
        a, b, _ = _lanczos(measure.nodes, measure.weights, degree)
        values = _recur(measure.nodes, a, b)
        squares = values * values
        fourth_moments = squares**2 @ measure.weights
        at_cut = squares[:, measure.tails] ** 2 @ measure.weights[list(measure.tails)]
        is_normalised = np.abs(squares @ measure.weights - 1) < NORM_TOLERANCE
        sound = is_normalised & (at_cut < TAIL_SHARE * fourth_moments)
    count = len(sound) if sound.all() else int(sound.argmin())  # up to the first unsound one
    if count < len(a) and not is_discrete(law) and measure.variable.kind != "quantile":
        return polynomials(law, quantile_measure(law), degree)
    if count == 0 and len(a) > 0:
        raise InputError("A discrete law with such heavy tails has no polynomials: bound it.")
    degrees = np.arange(1, count + 1)
    return Polynomials(measure.variable, a[:count], b[:count], degrees, fourth_moments[:count])


def chebyshev_nodes(n_levels: int) -> NDArray:
    """Where level m = 1, ..., M sits: cos((2m - 1) pi / 2M)."""
    return np.cos((2 * np.arange(1, n_levels + 1) - 1) * np.pi / (2 * n_levels))


def chebyshev_contrasts(law: Categorical, degree: int) -> Contrasts:
    """Polynomials on the Chebyshev nodes: sqrt(2) T_a when the levels are equally likely."""
    probabilities = np.array(law.probabilities)
    *_, table = _lanczos(chebyshev_nodes(len(probabilities)), probabilities, degree)
    return Contrasts(table, np.arange(1, len(table) + 1), table**4 @ probabilities)


def sorted_contrasts(law: Categorical, codes: NDArray, y: NDArray) -> Contrasts:
    """Contrasts that ignore how the levels were listed or named.

    Levels are placed in the order of their mean output, so the first contrast carries most of the
    effect. Every contrast counts as degree 1, since no level is higher than another.
    """
    probabilities = np.array(law.probabilities)
    codes = codes.astype(np.intp)
    # A level with no run, as in a fold of a cross-validation, sits at the overall mean.
    counts = np.bincount(codes, minlength=len(probabilities))
    means = np.bincount(codes, y - y.mean(), len(counts)) / np.maximum(counts, 1)
    order = np.lexsort((np.array(list(map(str, law.levels))), means.round(TIE_DECIMALS)))
    *_, table = _lanczos(np.argsort(order).astype(float), probabilities, len(order))
    return Contrasts(table, np.ones(len(table), dtype=int), table**4 @ probabilities)


def _lanczos(nodes: NDArray, weights: NDArray, degree: int) -> tuple[NDArray, NDArray, NDArray]:
    """The recurrence of a quadrature rule's orthonormal polynomials, and their nodal values."""
    degree = min(degree, len(nodes) - 1)
    a, b = np.empty(degree), np.empty(degree)
    vectors = np.empty((degree + 1, len(nodes)))
    vectors[0] = np.sqrt(weights)
    for k in range(degree):
        following = nodes * vectors[k]
        a[k] = vectors[k] @ following
        for _ in range(2):  # once is not enough to stay orthogonal in floating point
            following -= (vectors[: k + 1] @ following) @ vectors[: k + 1]
        b[k] = np.sqrt(following @ following)
        vectors[k + 1] = following / b[k]
    return a, b, vectors[1:] / vectors[0]


def _recur(t: NDArray, a: NDArray, b: NDArray) -> NDArray:
    """p_1, p_2, ... at ``t``: shape (functions, points)."""
    values = np.empty((len(a) + 2, len(t)))
    _fill_recurrence(t, a, b, values)
    return values[2:]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fill_recurrence(t: NDArray, a: NDArray, b: NDArray, values: NDArray) -> None:
    """Row k + 1 gets p_k, from p_{-1} = 0 on. Allocating here would be slow to compile."""
    for point in range(len(t)):
        values[0, point] = 0.0
        values[1, point] = 1.0
    b_before = 0.0
    for k in range(len(a)):
        inverse = 1 / b[k]
        for point in range(len(t)):
            values[k + 2, point] = inverse * (
                (t[point] - a[k]) * values[k + 1, point] - b_before * values[k, point]
            )
        b_before = b[k]
