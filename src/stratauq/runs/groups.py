"""Runs that are held out together, and columns that repeat each other."""

import math
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.inputs import FEW_VALUES
from stratauq.runs.cells import as_matrix, count_distinct, text_columns

CHANCE = 1e-6  # columns that agree by a greater chance than this are not taken for copies
# Runs with the same inputs are held out together only if that leaves this many groups, and this
# share of the runs. With fewer, as in a small factorial design, every point has been run.
FEWEST_POINTS = 2 * FEW_VALUES
DISTINCT_SHARE = 0.25


def shared_realizations(inputs: pd.DataFrame) -> NDArray:
    """A label for each run. Runs that share a realization, or all their inputs, share one.

    Several columns that repeat their many values in the same rows describe a realization.
    """
    inputs = inputs.rename(columns=str)
    values = as_matrix(inputs)
    repeating = inputs.loc[:, count_distinct(values) < len(inputs)]
    shared = repeated_together(repeating.drop(columns=list(copies(repeating))))
    if shared is not None:
        return shared
    alone = np.arange(len(inputs))
    if inputs.empty or repeating.shape != inputs.shape:
        return alone
    _, points = np.unique(values, axis=0, return_inverse=True)
    labels, _ = pd.factorize(points.ravel())
    return labels if labels.max() >= max(FEWEST_POINTS, DISTINCT_SHARE * len(inputs)) else alone


def repeated_together(table: pd.DataFrame) -> NDArray | None:
    """The coarsest labelling of the rows that two columns of many values share, if there is one."""
    values = as_matrix(table)
    counts = count_distinct(values)
    many = (counts > FEW_VALUES) & (counts < len(table)) & ~np.isnan(values).any(axis=0)
    patterns = Counter(pd.factorize(column)[0].tobytes() for column in values[:, many].T)
    shared = [np.frombuffer(code, np.intp) for code, count in patterns.items() if count > 1]
    return min(shared, key=np.max).copy() if shared else None


def copies(table: pd.DataFrame) -> dict[str, str]:
    """For each column that orders the runs as an earlier one does, rising or falling: that one."""
    texts = set(text_columns(table))
    first: dict[bytes, str] = {}
    found = {}
    for name, column in zip(table, as_matrix(table).T, strict=True):
        distinct, rank = np.unique(column, return_inverse=True)
        if name in texts or len(distinct) <= FEW_VALUES:
            order = pd.factorize(rank)[0].tobytes()
        else:
            order = min(rank.tobytes(), (len(distinct) - 1 - rank).tobytes())
        original = first.setdefault(order, name)
        if original != name and _log_arrangements(rank) > -math.log(CHANCE):
            found[name] = original
    return found


def _log_arrangements(codes: NDArray) -> float:
    return math.lgamma(len(codes) + 1) - sum(math.lgamma(x + 1) for x in np.bincount(codes))
