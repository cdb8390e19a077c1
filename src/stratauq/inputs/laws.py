"""Input laws: frozen ``scipy.stats`` distributions, and ``Categorical``."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from stratauq.errors import InputError

type Law = Any  # scipy gives its frozen distributions no public type
type Inputs = Mapping[str, Law]

SUM_SLACK = 5e-3  # thirds typed as 0.333 sum to 1; percentages and a forgotten level do not


@dataclass(frozen=True, init=False)
class Categorical:
    """An input that takes one of a few named levels.

    Parameters
    ----------
    levels
        A mapping from each level to its probability, or a list of equally likely levels.

    Examples
    --------
    >>> Categorical({"low": 0.3, "base": 0.5, "high": 0.2}).levels
    ('low', 'base', 'high')
    """

    levels: tuple[Hashable, ...]
    probabilities: tuple[float, ...]

    def __init__(self, levels: Mapping[Any, float] | Iterable[Hashable]) -> None:
        if isinstance(levels, str | set) or not isinstance(levels, Iterable):
            raise InputError(f"Give the levels as a list or a dict, not as {levels!r}.")
        if isinstance(levels, pd.Series):
            raise InputError("A Series of levels is ambiguous: pass its .to_dict() or .tolist().")
        names = tuple(levels)
        if not names or len(set(names)) < len(names):
            raise InputError(f"A Categorical needs one or more distinct levels, got {names}.")
        weights = np.full(len(names), 1 / len(names))
        if isinstance(levels, Mapping):
            weights = pd.to_numeric(list(levels.values()), errors="coerce")
        if not (np.all(weights > 0) and abs(weights.sum() - 1) < SUM_SLACK):
            raise InputError(f"Probabilities must be positive and sum to 1, got {levels}.")
        object.__setattr__(self, "levels", names)
        object.__setattr__(self, "probabilities", tuple((weights / weights.sum()).tolist()))

    def ppf(self, quantiles: ArrayLike) -> NDArray:
        """The levels at ``quantiles``, taking the levels in their declared order."""
        codes = np.searchsorted(np.cumsum(self.probabilities)[:-1], quantiles, side="right")
        return pd.Series(self.levels).to_numpy()[codes]


def family(law: Law) -> Any:
    """The scipy distribution behind a law, whether or not it is frozen."""
    return getattr(law, "dist", law)


def is_discrete(law: Law) -> bool:
    """Whether ``law`` is a numeric law on separate values."""
    return isinstance(family(law), stats.rv_discrete)


def middle_cdf(law: Law, values: NDArray) -> NDArray:
    """The distribution function; for a discrete law, at the middle of each value's step."""
    return law.cdf(values) - (law.pmf(values) / 2 if is_discrete(law) else 0)


def check_inputs(inputs: Inputs) -> dict[str, Law]:
    """Return ``inputs`` as a dict, or say which entry is not a usable law."""
    if not isinstance(inputs, Mapping) or not inputs:
        raise InputError("inputs must map each name to its law, as in {'k': stats.lognorm(0.5)}.")
    for name, law in inputs.items():
        if not isinstance(name, str):
            raise InputError(f"Input names must be text, got {name!r}.")
        if isinstance(law, Categorical):
            continue
        is_scipy = isinstance(family(law), stats.rv_continuous | stats.rv_discrete)
        lacks_parameters = getattr(law, "numargs", 0) > 0  # as stats.lognorm does until frozen
        if not is_scipy or lacks_parameters:
            raise InputError(
                f"Input {name!r} needs a frozen scipy.stats law, such as stats.uniform(0.1, 0.2), "
                f"or a Categorical; got {law!r}."
            )
        with np.errstate(invalid="ignore"):
            ends = np.asarray(law.support())
        if ends.shape != (2,) or np.isnan(ends).any():
            raise InputError(
                f"The law of input {name!r} has invalid parameters. Give one number for each; "
                "a scale must be positive, and stats.uniform takes (minimum, width)."
            )
    return dict(inputs)
