"""Text that a spreadsheet would run as a formula is written with an apostrophe before it."""

from typing import Any

import pandas as pd

FORMULA_STARTS = tuple("=+-@\t\r")


def table_text(table: pd.DataFrame) -> str:
    """CSV in which no text can be run as a formula by a spreadsheet."""
    safe = table.rename(columns=_quoted)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_quoted)
    return safe.to_csv(index=False, lineterminator="\n")


def unquoted(cell: str) -> str:
    """A cell's text as it was before ``table_text``."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def _quoted(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
