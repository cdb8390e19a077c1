"""``SparsePCE``'s parameters, checked and with each "auto" resolved."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from stratauq.chaos.measures import MAX_DEGREE
from stratauq.chaos.solvers import Solver
from stratauq.errors import InputError, LimitError

MAX_N_TERMS = 5_000
OWN_RANKING = {
    "auto": "snr",
    "rank": "snr",
    "rank-released": "released",
    "omp": "correlation",
    "lars": "correlation",
    "lars-sklearn": "correlation",
}


@dataclass(frozen=True)
class Settings:
    """What to fit. ``None`` leaves a choice to cross-validation."""

    solver: Solver
    degree: int | None
    q: float | None
    max_interaction: int | None
    n_terms: int | None
    max_terms: int | None
    choose_l1: bool
    choose_l2: bool
    chebyshev: bool
    seed: int


def read_settings(parameters: dict[str, Any]) -> Settings:
    """Check the estimator's parameters."""
    given = _Parameters(parameters)
    method = given.choice("solver", *OWN_RANKING)
    ranking = given.choice("ranking", "auto", "snr", "released", "correlation")
    if ranking == "auto":
        ranking = OWN_RANKING[method]
    l1, choose_l1 = given.penalty("l1", method)
    l2, choose_l2 = given.penalty("l2", method)
    penalised = l1 or l2 or choose_l1 or choose_l2
    if method.startswith("lars") and (penalised or ranking != "correlation"):
        raise InputError("LARS takes no penalty or ranking. Leave them, or use another solver.")
    return Settings(
        solver=Solver(
            method="omp" if method == "auto" else method,
            ranking=ranking,
            block_size=given.count("block_size", MAX_N_TERMS),
            l1=l1,
            l2=l2,
            refit=bool(given.choice("refit", False, True)),
        ),
        degree=given.count("degree", MAX_DEGREE, "auto"),
        q=given.number("q", "a number in (0, 1]", lambda q: 0 < q <= 1, "auto"),
        max_interaction=given.count("max_interaction", np.inf, None),
        n_terms=given.count("n_terms", MAX_N_TERMS, "auto"),
        max_terms=given.count("max_terms", MAX_N_TERMS, None),
        choose_l1=choose_l1,
        choose_l2=choose_l2,
        chebyshev=given.choice("categories", "unordered", "chebyshev") == "chebyshev",
        seed=int(np.random.default_rng(parameters["random_state"]).integers(2**32)),
    )


@dataclass(frozen=True)
class _Parameters:
    """What the user gave. A number may also be one of some ``words``, which are read as None."""

    values: dict[str, Any]

    def choice(self, name: str, *options: Any) -> Any:
        value = self.values[name]
        if value not in options:
            raise InputError(f"{name} must be one of {options}, got {value!r}.")
        return value

    def number(self, name: str, kind: str, valid: Callable[[Any], bool], *words: str | None) -> Any:
        value = self.values[name]
        if isinstance(value, Real) and not isinstance(value, bool) and valid(value):
            return value
        if isinstance(value, str | None) and value in words:
            return None
        raise InputError(f"{name} must be {' or '.join([kind, *map(repr, words)])}, got {value!r}.")

    def count(self, name: str, limit: float, *words: str | None) -> Any:
        whole = "a positive whole number"
        value = self.number(name, whole, lambda n: isinstance(n, Integral) and int(n) > 0, *words)
        if value is None:
            return None
        if value > limit:
            raise LimitError(f"{name}={value} is past the limit of {limit}. Choose a lower one.")
        return int(value)

    def penalty(self, name: str, method: str) -> tuple[float, bool]:
        """The penalty to start from, and whether cross-validation is to choose it."""
        value = self.number(name, "a number >= 0", lambda size: 0 <= size < np.inf, "auto", "cv")
        if value is None:
            asked = self.values[name] == "cv" and method != "rank-released"
            return 0.0, asked or method == "rank"
        if method == "rank-released":
            raise InputError(
                "The released Rank-PCE chooses the penalties of each block itself. Leave l1 and "
                "l2, or use solver='rank'."
            )
        return float(value), False
