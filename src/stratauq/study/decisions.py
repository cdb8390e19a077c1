"""The settings at which to forecast: ``at``, the decisions, and inputs declared constant."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError, LimitError, SupportError, some, suggestion
from stratauq.forecast import squared_distances
from stratauq.inputs import Categorical, Law, is_discrete, is_text
from stratauq.runs import Runs

MOST_OPTIONS = 64
SWEEP_SETTINGS = 9
OPEN_ENDS = (0.02, 0.98)  # the probabilities at which a sweep stops, where a law has no end
# A discrete law's values are those at these probabilities.
DISCRETE_PROBES = np.linspace(0.001, 0.999, 200)
FARTHEST = 1.0  # in ranges of the runs: further out, a setting is more likely in another unit


@dataclass(frozen=True)
class Decisions:
    """Each of the ``options`` sets the same inputs, and the first is that of the usual figures.

    ``ranges`` has the settings to show of each decision that ``at`` leaves open. ``chosen`` names
    the inputs that are choices, and not constants. With nothing to set there are no options.
    """

    options: list[dict[str, Any]]
    ranges: dict[str, list[Any]]
    chosen: list[str]

    @classmethod
    def of(cls, runs: Runs, settings: Mapping[str, Any]) -> Decisions:
        """A decision that ``at`` does not set is held in the middle of its range."""
        given = settings.get("at", {})
        if not isinstance(given, Mapping):
            raise InputError('Give at as a dict, such as at={"rate": [50, 100]}.')
        at = {name: _checked(name, values, runs) for name, values in given.items()}
        laws = runs.laws or {}
        unset = [x for x in settings.get("decisions", ()) if x in laws and x not in at]
        unset = [x for x in unset if x in runs.inputs and runs.inputs[x].nunique() > 1]
        constants = {x: _checked(x, value, runs) for x, value in runs.fixed.items() if x not in at}
        values = constants | {name: [_middle(laws[name])] for name in unset} | at
        if not values:
            return cls([], {}, [])
        count = math.prod(map(len, values.values()))
        if count > MOST_OPTIONS:
            raise LimitError(f"at gives {count} options. Compare at most {MOST_OPTIONS} at a time.")
        options = [dict(zip(values, x, strict=True)) for x in itertools.product(*values.values())]
        return cls(options, {name: _range(laws[name]) for name in unset}, [*at, *unset])

    @property
    def usual(self) -> dict[str, Any]:
        """The setting of the usual figures."""
        return self.options[0] if self.options else {}

    def remoteness(self, inputs: pd.DataFrame) -> pd.Series:
        """Each run's squared distance from the usual setting, in ranges of the runs."""
        squares = squared_distances(inputs, pd.DataFrame([self.usual]), inputs)
        return pd.Series(squares[:, 0], inputs.index)


def _checked(name: str, given: Any, runs: Runs) -> list[Any]:
    """One value or several, as the runs hold them."""
    if name not in runs.inputs:
        if runs.roles.get(name) == "constant":
            raise SupportError(f"{name} never varies in {runs.place}, so its effect is unknown.")
        known = suggestion(str(name), list(runs.inputs))
        raise ColumnError(f"at names {name!r}, which is no input of {runs.place}. {known}")
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    column = runs.inputs[name]
    if is_text(column) or isinstance((runs.laws or {}).get(name), Categorical):
        values = _as_levels(values, column)
    else:
        values = _as_numbers(values, column)
    if not values or len(set(values)) < len(values):
        raise InputError(f"Give {name} one or more different values in at; got {some(values)}.")
    return values


def _as_levels(values: list[Any], column: pd.Series) -> list[Any]:
    levels = {_spelling(x): x for x in column.drop_duplicates().tolist()}
    if unknown := [x for x in values if _spelling(x) not in levels]:
        raise SupportError(
            f"No run has {column.name} = {some(unknown)}. Choose from {some(levels)}."
        )
    return [levels[_spelling(x)] for x in values]


def _as_numbers(values: list[Any], column: pd.Series) -> list[Any]:
    given = pd.Series(values)
    numbers = pd.to_numeric(given, errors="coerce")
    slack = FARTHEST * np.ptp(column)
    far = ~numbers.between(column.min() - slack, column.max() + slack)
    if far.any():
        raise SupportError(
            f"The runs have {column.name} from {column.min():g} to {column.max():g}, and say "
            f"nothing of {some(given[far].tolist())}. Check the unit, or add runs there."
        )
    return numbers.tolist()


def _spelling(level: Any) -> str:
    """The same for 1 and 1.0, and for True and "true"."""
    text = str(level).removesuffix(".0")
    return text.lower() if text.lower() in ("true", "false") else text


def _middle(law: Law) -> Any:
    if isinstance(law, Categorical):
        return law.levels[int(np.argmax(law.probabilities))]
    return float(law.ppf(0.5))


def _range(law: Law) -> list[Any]:
    if isinstance(law, Categorical):
        return list(law.levels)
    if is_discrete(law):
        values = np.unique(law.ppf(DISCRETE_PROBES))
        positions = np.linspace(0, len(values) - 1, SWEEP_SETTINGS).astype(int)
        return values[np.unique(positions)].tolist()
    low, high = np.where(np.isfinite(law.support()), law.support(), law.ppf(OPEN_ENDS))
    return np.linspace(low, high, SWEEP_SETTINGS).tolist()
