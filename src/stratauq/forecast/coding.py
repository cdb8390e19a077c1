"""Inputs as numbers: features for a kernel, and normal scores that an update may move freely."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.inputs import Categorical, Law, middle_cdf

MOST_LEVELS = 20  # an input with more, such as a realization's id, keeps its member's level
# Probabilities are kept this far from 0 and 1, so that a score is within 6, and a feature 4.8.
SCORE_EDGE, FEATURE_EDGE = 1e-9, 1e-6


def feature_blocks(
    table: pd.DataFrame, laws: Mapping[str, Law], coordinates: Mapping[str, pd.DataFrame]
) -> list[NDArray]:
    """For each input, its columns (points, width) on a scale where distance has a meaning.

    With no inputs there is one constant block.
    """
    blocks = []
    for name, law in laws.items():
        if name in coordinates:
            blocks.append(coordinates[name].loc[table[name]].to_numpy(float))
        elif isinstance(law, Categorical):
            blocks.append(_indicators(table[name], law.levels))
        elif np.isfinite(law.support()).all():
            blocks.append(table[[name]].to_numpy(float))
        else:
            probabilities = law.cdf(table[[name]].to_numpy(float))
            blocks.append(special.ndtri(probabilities.clip(FEATURE_EDGE, 1 - FEATURE_EDGE)))
    return blocks or [np.zeros((len(table), 1))]


@dataclass(frozen=True)
class Coding:
    """A normal score for each of the ``laws``, then a 0 or 1 for each of the ``levels``."""

    laws: dict[str, Law]
    levels: dict[str, list[Any]]

    @classmethod
    def of(cls, laws: Mapping[str, Law]) -> Coding:
        """For inputs with these laws."""
        numeric, levels = {}, {}
        for name, law in laws.items():
            if not isinstance(law, Categorical):
                numeric[name] = law
            elif len(law.levels) <= MOST_LEVELS:
                levels[name] = list(law.levels)
        return cls(numeric, levels)

    def scores(self, table: pd.DataFrame) -> NDArray:
        """Shape (points, columns)."""
        columns = [np.empty((len(table), 0))]
        for name, law in self.laws.items():
            probabilities = middle_cdf(law, table[name].to_numpy(float))
            columns.append(special.ndtri(probabilities.clip(SCORE_EDGE, 1 - SCORE_EDGE)))
        columns += [_indicators(table[name], levels) for name, levels in self.levels.items()]
        return np.column_stack(columns)

    def values(self, scores: NDArray, table: pd.DataFrame) -> pd.DataFrame:
        """``table``, with the inputs that ``scores`` stand for. The highest indicator wins."""
        probabilities = special.ndtr(scores).clip(SCORE_EDGE, 1 - SCORE_EDGE)
        columns = {
            name: law.ppf(probabilities[:, k]) for k, (name, law) in enumerate(self.laws.items())
        }
        start = len(self.laws)
        for name, levels in self.levels.items():
            chosen = scores[:, start : start + len(levels)].argmax(axis=1)
            columns[name] = pd.Series(levels).to_numpy()[chosen]
            start += len(levels)
        return table.assign(**columns)


def _indicators(column: pd.Series, levels: Sequence[Any]) -> NDArray:
    return np.column_stack([column == level for level in levels]).astype(float)
