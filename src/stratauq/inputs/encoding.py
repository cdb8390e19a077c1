"""A table as numbers, checked against its laws."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError, SupportError, TooFewRunsError, some
from stratauq.inputs.laws import Categorical, Inputs, Law, family, is_discrete
from stratauq.inputs.tables import is_text, level_codes

# A bound that was rounded when the table was saved, as pi to 3.1416, is still inside.
ROUNDING = 1e-4
# An unbounded law has no edge, but a value in a tail this thin comes from a mistake in units.
FAR_TAIL = 1e-15
POSITIVE_FAMILIES = ("lognorm", "loguniform", "reciprocal")


def encode(table: pd.DataFrame, laws: Inputs, declared: bool) -> list[NDArray[np.float64]]:
    """One column of floats per input, with each level as its position in the law.

    Values outside a ``declared`` law are refused. A law taken from the data has no firm bounds.
    """
    columns = []
    for name, law in laws.items():
        column = table[name]
        if isinstance(law, Categorical):
            columns.append(level_codes(column, law.levels).astype(float))
            continue
        values = numbers(column)
        if (outside := _outside(values, law, declared)).any():
            low, high = law.support()
            raise SupportError(
                f"Input {name!r} has values that its {family(law).name} law on [{low:g}, {high:g}]"
                f" cannot take: {some(values[outside])} in rows {some(table.index[outside])}. "
                "Check the units and the law; scipy's uniform takes (minimum, width)."
            )
        columns.append(values)
    return columns


def require_every_level(laws: Inputs, columns: list[NDArray]) -> None:
    """Refuse training runs that lack a declared level."""
    for (name, law), codes in zip(laws.items(), columns, strict=True):
        if isinstance(law, Categorical):
            absent = [level for code, level in enumerate(law.levels) if code not in codes]
            if absent:
                raise TooFewRunsError(
                    f"No run has the level {some(absent)} of input {name!r}, so its effect is "
                    "unknown. Add a run with it, or remove the level from the law."
                )


def numbers(column: pd.Series) -> NDArray[np.float64]:
    """A column as floats; text that is not a number is refused."""
    if not is_text(column):
        return column.to_numpy(dtype=float)
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
    if (text := ~np.isfinite(values)).any():
        raise InputError(
            f"Input {column.name!r} should hold numbers, but has {some(column[text])} in rows "
            f"{some(column.index[text])}. Correct them, or declare the input as Categorical."
        )
    return values


def _outside(values: NDArray[np.float64], law: Law, declared: bool) -> NDArray[np.bool_]:
    if not declared:
        is_positive = family(law).name in POSITIVE_FAMILIES
        return values <= 0 if is_positive else np.zeros(len(values), dtype=bool)
    if is_discrete(law):
        return law.pmf(values) == 0
    low, high = law.support()
    if not np.isfinite(high - low):
        return (values < law.ppf(FAR_TAIL)) | (values > law.isf(FAR_TAIL))
    slack = ROUNDING * (high - low)
    slack_below = min(slack, low / 2) if low > 0 else slack  # a positive input stays positive
    return (values < low - slack_below) | (values > high + slack)
