"""A table as it is read, and which of its columns are ids or labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from stratauq.errors import ColumnError, some, suggestion
from stratauq.formats import read_table
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import holds_levels, is_whole, text_columns
from stratauq.runs.series import find_columns

type Table = str | Path | pd.DataFrame

FEWEST_IDS = 5  # a column called "case" with the levels low, base and high is an input


@dataclass(frozen=True)
class Source:
    """One table on its way to having a row for each run.

    Attributes
    ----------
    table
        Indexed by the row in the file.
    id
        The column that the user named as the id.
    layout
        The roles that the table's layout settles.
    """

    table: pd.DataFrame
    place: str
    units: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    id: str | None = None
    layout: Mapping[str, str] = field(default_factory=dict)

    def noting(self, *notes: str) -> Self:
        """With more notes for the report."""
        return replace(self, notes=(*self.notes, *notes))

    def require(self, name: str) -> None:
        """Refuse a name that is not a column."""
        if name not in self.table:
            known = suggestion(name, list(self.table.columns))
            raise ColumnError(f"{self.place} has no column {name!r}. {known}")

    def output_columns(self, outputs: Sequence[str]) -> list[str]:
        """The columns of those ``outputs`` that this table has."""
        return [x for name in outputs for x in find_columns(self.table.columns, name)]

    def ids(self, inputs: set[str]) -> list[str]:
        """The columns, other than ``inputs``, that may name runs. The finest comes first."""
        table = self.table
        texts = set(text_columns(table))
        possible = [
            x for x in table if x not in inputs and (x in texts or names.ANY_ID.fullmatch(x))
        ]
        found = [x for x in possible if x != self.id and _is_id(table, x)]

        def rank(name: str) -> tuple[bool, bool, int]:
            only_counts = bool(names.ROW_NUMBER.fullmatch(name))
            return only_counts, not names.ANY_ID.fullmatch(name), -table[name].nunique()

        found.sort(key=rank)
        return [self.id, *found] if self.id is not None and self.id in table else found


def open_table(
    table: Table, sheet: str | None, wanted: Sequence[str], called: str, percents: bool = False
) -> Source:
    """Read a file, or check a DataFrame, which messages then name as ``called``."""
    if isinstance(table, pd.DataFrame):
        frame = _with_keys_as_columns(table)
        place = called
    else:
        frame = read_table(table, sheet, wanted, percents)
        place = str(table)
    attrs = frame.attrs
    frame.attrs = {}  # pandas would copy them with every column
    source = Source(frame, place, attrs.get("units", {}))
    if skipped := attrs.get("skipped"):
        return source.noting(f"Rows {some(skipped)} are not runs, and were skipped.")
    return source


def is_label(table: pd.DataFrame, name: str) -> bool:
    """Whether a column has the name of a known label."""
    if names.LABEL.fullmatch(name) or names.ENSEMBLE.fullmatch(name):
        return True
    if names.TEXT_LABEL.fullmatch(name):
        return is_text(table[name]) or table[name].nunique() <= 1
    return False


def _with_keys_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """pandas users keep ids and dates in the index, as ERT's own frames do."""
    frame = table.rename(columns=str).infer_objects()
    if frame.columns.has_duplicates:
        raise ColumnError(f"Rename the repeated {some(frame.columns[frame.columns.duplicated()])}.")
    kinds = (names.ANY_ID, names.TIME, names.ENSEMBLE, names.PART)
    levels = [x for x in frame.index.names if isinstance(x, str) and x not in (*frame, "row")]
    if keys := [x for x in levels if any(kind.fullmatch(x) for kind in kinds)]:
        frame = frame.reset_index(keys)
    return frame if frame.index.is_unique else frame.reset_index(drop=True)


def _is_id(table: pd.DataFrame, name: str) -> bool:
    column = table[name]
    if names.ANY_ID.fullmatch(name):
        fewest = 2 if names.ID.fullmatch(name) else min(FEWEST_IDS, len(column))
        return column.nunique() >= fewest and (is_text(column) or is_whole(column))
    # Text that never repeats names the runs, unless it holds quantities.
    if not (holds_levels(column) and column.is_unique) or is_label(table, name):
        return False
    return not all(map(names.QUANTITY.fullmatch, map(str, column.dropna()[:FEWEST_IDS])))
