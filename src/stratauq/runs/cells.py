"""A column as numbers or as levels."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError, some
from stratauq.formats import MARKERS, MISSING, as_numbers, readings
from stratauq.inputs import FEW_VALUES, is_text

SINGLE_EXACT = 2**24  # single precision holds whole numbers up to this, and rounds larger ones
MARKER_DIGITS = 1e-6  # the precision that a larger marker then keeps
LEVELS_EXAMINED = 200  # of a column of text, to tell what kind it is


def as_quantity(column: pd.Series, place: str, markers: Collection[float] = MARKERS) -> pd.Series:
    """A column as floats, with NaN for blanks, error marks and ``markers``."""
    if is_text(column) and column.dtype.kind != "b":
        cells = column.astype(object).fillna("").astype(str).str.strip()
        if words := [x for x in cells.unique() if not (readings(x) or MISSING.fullmatch(x))]:
            raise InputError(
                f"{place}: {column.name!r} should hold numbers, but has {some(words)} in rows "
                f"{some(column.index[cells.isin(words)])}. Correct them, or leave the cell blank "
                "for a failed run."
            )
        try:
            column = pd.Series(as_numbers(cells.tolist(), set()), cells.index, name=column.name)
        except ValueError as error:
            raise InputError(
                f"{place}: {cells.iloc[error.args[0]]!r} in {column.name!r} could have a decimal "
                "comma or a thousands mark. Make the column numeric."
            ) from None
    values = _unmarked(column.to_numpy(float, na_value=np.nan), markers)
    return pd.Series(values, column.index, name=column.name)


def as_quantities(
    table: pd.DataFrame, place: str, markers: Collection[float] = MARKERS
) -> pd.DataFrame:
    """Every column of ``table`` as ``as_quantity`` gives it."""
    table = table.assign(**{x: as_quantity(table[x], place, ()) for x in text_columns(table)})
    values = _unmarked(table.to_numpy(float, na_value=np.nan), markers)
    return pd.DataFrame(values, table.index, table.columns)


def _unmarked(values: NDArray, markers: Collection[float]) -> NDArray:
    """With NaN in place of infinities and ``markers``. Only a huge one is changed by rounding."""
    marked = np.isinf(values)
    for marker in markers:
        slack = MARKER_DIGITS * abs(marker) if abs(marker) > SINGLE_EXACT else 0
        marked |= (values >= marker - slack) & (values <= marker + slack)
    return np.where(marked, np.nan, values)


def number(cell: Any) -> float | None:
    """The value of a cell or an option, if it is a number."""
    return next(iter(readings(str(cell)).values()), None)


def holds_levels(column: pd.Series) -> bool:
    """Whether a column is text, and not numbers with a few slips."""
    if not is_text(column):
        return False
    cells = column.dropna().unique()[:LEVELS_EXAMINED]
    numeric = sum(number(cell) is not None for cell in cells)
    return len(cells) <= FEW_VALUES or numeric <= len(cells) / 2


def text_columns(table: pd.DataFrame) -> list[str]:
    """The columns that do not hold numbers."""
    return [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiu"]


def as_matrix(table: pd.DataFrame) -> NDArray:
    """A table as floats (rows, columns), with each level of a text as a number of its own."""
    codes = {x: pd.factorize(table[x])[0] for x in text_columns(table)}
    coded = table.assign(**{x: np.where(code < 0, np.nan, code) for x, code in codes.items()})
    return coded.to_numpy(float, na_value=np.nan)


def count_distinct(values: NDArray) -> NDArray:
    """In each column, without the missing. pandas would take the columns one at a time."""
    ordered = np.sort(values, axis=0)
    rises = np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    is_empty = np.isnan(ordered[:1]).all(axis=0)  # NaN sorts last
    return np.where(is_empty, 0, rises + 1)


def is_whole(column: pd.Series) -> bool:
    """Whether a column holds whole numbers only."""
    return not is_text(column) and not (column.dropna() % 1).any()


def has_repeats(column: pd.Series) -> bool:
    """Whether any value but a blank stands twice."""
    return bool(column.dropna().duplicated().any())


def is_among(column: pd.Series, values: Iterable[Any]) -> pd.Series:
    """Which cells are one of ``values``, be they typed as text or as numbers."""
    values = list(values)
    texts = {str(x).strip() for x in values}
    numbers = {number(x) for x in values} - {None}
    found = [
        x
        for x in column.dropna().unique()
        if str(x).removesuffix(" 00:00:00") in texts or str(x) in texts or number(x) in numbers
    ]
    return column.isin(found)


def levels_of(column: pd.Series) -> list[Any]:
    """A column's values, the commonest first, as plain numbers or text."""
    levels = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    found = levels.index[levels > 0].tolist()
    if is_text(column):
        return list(map(str, found))
    return list(map(int, found)) if is_whole(column) else found
