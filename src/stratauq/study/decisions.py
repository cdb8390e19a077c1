"""The settings at which to forecast: ``at``, the decisions, and inputs declared constant."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError, LimitError, SupportError, some, suggestion
from stratauq.inputs import Categorical, Law, is_discrete, is_text
from stratauq.runs import Runs

MOST_OPTIONS = 64
SWEEP_POINTS = 9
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
    def of(cls, runs: Runs, settings: Mapping[str, Any]) -> "Decisions":
        """A decision that ``at`` does not set is held in the middle of its range."""
        if not isinstance(given := settings.get("at", {}), Mapping):
            raise InputError('Give at as a dict, such as at={"rate": [50, 100]}.')
        at = {name: _checked(name, values, runs) for name, values in given.items()}
        laws = runs.laws or {}
        left = [x for x in settings.get("decisions", ()) if x not in at and x in laws]
        left = [x for x in left if x in runs.inputs and runs.inputs[x].nunique() > 1]
        values = {x: _checked(x, value, runs) for x, value in runs.fixed.items() if x not in at}
        values |= {name: [_middle(laws[name])] for name in left} | at
        if (count := math.prod(map(len, values.values()))) > MOST_OPTIONS:
            raise LimitError(f"at gives {count} options. Compare at most {MOST_OPTIONS} at a time.")
        options = [dict(zip(values, x, strict=True)) for x in itertools.product(*values.values())]
        return cls(options if values else [], {x: _range(laws[x]) for x in left}, [*at, *left])

    @property
    def usual(self) -> dict[str, Any]:
        """The setting of the usual figures."""
        return self.options[0] if self.options else {}

    def remoteness(self, inputs: pd.DataFrame) -> pd.Series:
        """Each run's squared distance from the usual setting, in ranges of the runs."""
        squares = pd.Series(0.0, inputs.index)
        for name, value in self.usual.items():
            x = inputs[name]
            squares += x != value if is_text(x) else ((x - value) / (np.ptp(x) or 1)) ** 2
        return squares


def _checked(name: str, given: Any, runs: Runs) -> list[Any]:
    if name not in runs.inputs:
        if runs.roles.get(name) == "constant":
            raise SupportError(f"{name} never varies in {runs.place}, so its effect is unknown.")
        known = suggestion(str(name), list(runs.inputs))
        raise ColumnError(f"at names {name!r}, which is no input of {runs.place}. {known}")
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    column, law = runs.inputs[name], (runs.laws or {}).get(name)
    if is_text(column) or isinstance(law, Categorical):
        levels = {_spelling(x): x for x in column.drop_duplicates().tolist()}
        if unknown := [x for x in values if _spelling(x) not in levels]:
            raise SupportError(f"No run has {name} = {some(unknown)}. Choose from {some(levels)}.")
        values = [levels[_spelling(x)] for x in values]
    else:
        numbers, slack = pd.to_numeric(pd.Series(values), "coerce"), FARTHEST * np.ptp(column)
        far = ~numbers.between(column.min() - slack, column.max() + slack)
        if far.any():
            raise SupportError(
                f"The runs have {name} from {column.min():g} to {column.max():g}, and say nothing "
                f"of {some(pd.Series(values)[far].tolist())}. Check the unit, or add runs there."
            )
        values = numbers.tolist()
    if not values or len(set(values)) < len(values):
        raise InputError(f"Give {name} one or more different values in at; got {some(values)}.")
    return values


def _spelling(level: Any) -> str:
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
        values = np.unique(law.ppf(np.linspace(0.001, 0.999, 200)))
        return values[np.unique(np.linspace(0, len(values) - 1, SWEEP_POINTS).astype(int))].tolist()
    low, high = np.where(np.isfinite(law.support()), law.support(), law.ppf([0.02, 0.98]))
    return np.linspace(low, high, SWEEP_POINTS).tolist()
