"""A numeric law as a quadrature rule, in the variable that its polynomials are built on."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from stratauq.inputs import Law, family, is_discrete

MAX_DEGREE = 30
MAX_ATOMS = 100_000  # a discrete law with more values is treated as a continuous one
LEAST_PROBABILITY = 1e-90  # of a listed value: about the weight of the farthest score below
BULK = 1e-3  # the variable's scale is the law's spread, with tails of this probability clipped
# A discrete law is listed between its quantiles of this probability and REACH times as far again.
LISTED_TAIL, REACH = 1e-12, 10
# Beyond this probability, a quantile is kept only if the law maps it back this closely.
FAR_TAIL, ROUND_TRIP = 1e-10, 0.01

# Normal scores at which any other law is tabulated. Fourth moments of a high degree draw on the
# far tails, and the trapezoidal rule converges geometrically under a Gaussian weight.
_SCORES = np.linspace(-20, 20, 1001)


@dataclass(frozen=True)
class Variable:
    """The map from an input x to t = (g(x) - center) / scale.

    g is x itself, ln(x - origin), or the law's distribution function.
    """

    kind: Literal["linear", "log", "quantile"]
    center: float
    scale: float
    origin: float = 0.0
    law: Law = None

    def __call__(self, x: NDArray) -> NDArray:
        if self.kind == "log":
            x = np.log(x - self.origin)
        elif self.kind == "quantile":
            x = self.law.cdf(x)
        return (x - self.center) / self.scale


@dataclass(frozen=True)
class Measure:
    """Nodes and weights in ``variable``. ``tails`` marks where an unbounded law was cut off."""

    variable: Variable
    nodes: NDArray
    weights: NDArray
    tails: tuple[int, ...] = ()


def measure_of(law: Law) -> Measure:
    """The rule for the law's own polynomials; in ln x for a lognormal or log-uniform law."""
    name = family(law).name
    low, high = map(float, law.support())
    if name == "uniform":
        return Measure(Variable("linear", (low + high) / 2, (high - low) / 2), *_gauss("Legendre"))
    if name == "norm":
        return Measure(Variable("linear", law.mean(), law.std()), *_gauss("Hermite"))
    if name == "lognorm":
        middle, above = np.log(law.ppf(special.ndtr([0, 1])) - low)
        return Measure(Variable("log", middle, above - middle, low), *_gauss("Hermite"))
    if name in ("loguniform", "reciprocal") and len(law.args) <= 2 and "loc" not in law.kwds:
        # Only without a shift is it uniform in ln x.
        center, scale = np.log(low * high) / 2, np.log(high / low) / 2
        return Measure(Variable("log", center, scale), *_gauss("Legendre"))
    return _general_measure(law, low, high)


def _general_measure(law: Law, low: float, high: float) -> Measure:
    """The rule for a law with no classical polynomials, on the support ``low`` to ``high``."""
    values, weights = _atoms(law) or _tabulated(law)
    mode = np.argmax(weights)
    bulk = np.clip(values, *law.ppf([BULK, 1 - BULK]))
    spread = weights @ np.abs(bulk - values[mode])
    variable = Variable("linear", values[mode], spread if spread else 1.0)  # 0 for a lone value
    tails = tuple(end for end, bound in ((0, low), (-1, high)) if np.isinf(bound))
    return Measure(variable, variable(values), weights / weights.sum(), tails)


def quantile_measure(law: Law) -> Measure:
    """The rule for Legendre polynomials of the law's distribution function."""
    return Measure(Variable("quantile", 0.5, 0.5, law=law), *_gauss("Legendre"))


@cache
def _gauss(kind: str) -> tuple[NDArray, NDArray]:
    roots = special.roots_legendre if kind == "Legendre" else special.roots_hermitenorm
    nodes, weights = roots(2 * MAX_DEGREE + 1)  # exact for every fourth power
    return nodes, weights / weights.sum()


def _atoms(law: Law) -> tuple[NDArray, NDArray] | None:
    """A discrete law's values and their probabilities, if they are few enough to list."""
    if not is_discrete(law):
        return None
    low, high = law.support()
    if hasattr(family(law), "xk"):  # a law given by its values, which may have been shifted since
        listed = family(law)
        values = listed.xk + (low - listed.xk[0])
        weights = listed.pk
    else:
        first, last = law.ppf([LISTED_TAIL, 1 - LISTED_TAIL])
        reach = REACH * (last - first + 1)
        first, last = max(low, first - reach), min(high, last + reach)
        if last - first > MAX_ATOMS:
            return None
        values = np.arange(first, last + 1)
        weights = law.pmf(values)
    possible = weights > LEAST_PROBABILITY
    return values[possible].astype(float), weights[possible]


def _tabulated(law: Law) -> tuple[NDArray, NDArray]:
    """The law's quantiles at the normal scores, with the normal density as their weights."""
    below = _SCORES < 0
    tail = special.ndtr(-np.abs(_SCORES))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        # Some laws cannot compute their farthest quantiles; those nodes are dropped.
        warnings.simplefilter("ignore")
        values = np.concatenate([law.ppf(tail[below]), law.isf(tail[~below])])
        back = np.concatenate([law.cdf(values[below]), law.sf(values[~below])])
        sound = np.isfinite(values) & ((tail > FAR_TAIL) | (np.abs(back / tail - 1) < ROUND_TRIP))
    weights = np.exp(-(_SCORES[sound] ** 2) / 2)
    return values[sound], weights / weights.sum()
