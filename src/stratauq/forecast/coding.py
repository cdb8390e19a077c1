"""Inputs as numbers that an update may move freely, and the way back to their own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.inputs import Categorical, Law, is_discrete

MOST_LEVELS = 20  # an input with more, such as a realization's id, keeps its member's level
EDGE = 1e-9


@dataclass(frozen=True)
class Coding:
    """A normal score for each of the ``laws``, and a 0 or 1 for each of the ``levels``."""

    laws: dict[str, Law]
    levels: dict[str, list[Any]]

    @classmethod
    def of(cls, laws: Mapping[str, Law]) -> "Coding":
        """For inputs with these laws."""
        levels = {x: list(law.levels) for x, law in laws.items() if isinstance(law, Categorical)}
        numeric = {x: law for x, law in laws.items() if x not in levels}
        return cls(numeric, {x: found for x, found in levels.items() if len(found) <= MOST_LEVELS})

    def scores(self, table: pd.DataFrame) -> NDArray:
        """Shape (points, columns)."""
        columns = [np.empty((len(table), 0))]
        for name, law in self.laws.items():
            values = table[name].to_numpy(float)
            unit = law.cdf(values) - (law.pmf(values) / 2 if is_discrete(law) else 0)
            columns.append(special.ndtri(unit.clip(EDGE, 1 - EDGE)))
        columns += [table[name] == x for name, levels in self.levels.items() for x in levels]
        return np.column_stack(columns).astype(float)

    def values(self, scores: NDArray, table: pd.DataFrame) -> pd.DataFrame:
        """``table``, with the inputs that ``scores`` stand for."""
        unit, start = special.ndtr(scores).clip(EDGE, 1 - EDGE), len(self.laws)
        found = {name: law.ppf(unit[:, k]) for k, (name, law) in enumerate(self.laws.items())}
        for name, levels in self.levels.items():
            chosen = scores[:, start : start + len(levels)].argmax(axis=1)
            found[name], start = pd.Series(levels).to_numpy()[chosen], start + len(levels)
        return table.assign(**found)
