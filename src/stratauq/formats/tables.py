"""Find the table among a sheet's titles, units, notes and totals."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import InputError
from stratauq.formats.numerals import MISSING, as_numbers, decimal_marks, readings
from stratauq.formats.sheets import Rows, read_sheets

SAMPLE_ROWS = 60
UNNAMED = "(unnamed)"
FORMULA = tuple("=+-@\t\r")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|min(imum)?|max(imum)?|count"
    r"|st(d|dev)|p\d0)\b.{0,12}",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(#|--|//)(\s|$)|#[a-zA-Z][a-z]")


def read_table(
    path: str | Path, sheet: str | None = None, wanted: Collection[str] = ()
) -> pd.DataFrame:
    """Read a CSV, TSV or Excel table as people save it.

    Parameters
    ----------
    sheet
        Of a workbook. By default, the only sheet that has the ``wanted`` columns, or the largest.

    Returns
    -------
    pandas.DataFrame
        Indexed by the row's number in the file. A column of numbers and missing-value marks is
        numeric, and any other is text. ``attrs`` has the ``units`` and the ``skipped`` rows.
    """
    sheets = read_sheets(path)
    if sheet is None or "" in sheets:
        holding = [
            name
            for name, rows in sheets.items()
            if wanted and any(set(wanted) <= set(x) for x in list(rows.values())[:SAMPLE_ROWS])
        ]
        sizes = {name: sum(map(len, sheets[name].values())) for name in holding or sheets}
        sheet = max(sizes, key=sizes.__getitem__)
        if len(rivals := [name for name in holding if sizes[name] > sizes[sheet] / 2]) > 1:
            raise InputError(f"{path}: the sheets {rivals} all fit. Choose one with --sheet.")
    if sheet not in sheets:
        raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {list(sheets)}.")
    return _table(sheets[sheet], f"{path}, sheet {sheet!r}" if sheet else str(path))


def table_text(table: pd.DataFrame) -> str:
    """CSV in which no text can be run as a formula by a spreadsheet."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_as_text)
    return safe.to_csv(index=False, lineterminator="\n")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA) else value


def _unquoted(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA) else cell


def _table(rows: Rows, place: str) -> pd.DataFrame:
    if len(rows) < 2:
        raise InputError(f"{place} holds no table. It needs a row of names, and rows of values.")
    width = max(map(len, rows.values()))
    rows = {number: row + [""] * (width - len(row)) for number, row in rows.items()}
    header, first = _find_header(rows, place)
    names = [_unquoted(" ".join(cell.split())) for cell in rows[header]]
    names[0] = names[0].removeprefix("# ")
    between = [row for number, row in rows.items() if header < number < first]
    body, skipped = _without_remarks(
        {k: row for k, row in rows.items() if k >= first}, rows[header]
    )
    if not body:
        raise InputError(f"{place} has names but no rows of values under them.")
    marks = decimal_marks(cell for row in list(body.values())[:SAMPLE_ROWS] for cell in row)
    numbers, columns = list(body), dict[str, Any]()
    for k, cells in enumerate(zip(*body.values(), strict=True)):
        if not names[k] and columns:
            stray = next((row for row, x in zip(numbers, cells, strict=True) if readings(x)), None)
            if stray is not None:
                raise InputError(
                    f"{place}, row {stray}: column {k + 1} has a number but no name. Name it; "
                    "or, if commas both separate cells and mark decimals, save with semicolons."
                )
        elif names[k] or any(cells):
            if (name := names[k] or UNNAMED) in columns:
                raise InputError(f"{place} has two columns called {name!r}. Rename one.")
            try:
                columns[name] = _column(cells, marks)
            except ValueError as error:
                raise InputError(
                    f"{place}, row {numbers[error.args[0]]}: {cells[error.args[0]]!r} in {name!r} "
                    "could have a decimal comma or a thousands mark. Save it with neither."
                ) from None
    table = pd.DataFrame(columns, index=pd.Index(numbers, name="row"))
    units = zip(names, between[0] if between else [""] * width, strict=True)
    table.attrs = {
        "units": {name: unit.strip("[]()") for name, unit in units if unit.strip("[]()-")},
        "skipped": skipped,
    }
    return table


def _find_header(rows: Rows, place: str) -> tuple[int, int]:
    """The numbers of the row of names, and of the first row of values."""
    numbers = list(rows)[: 2 * SAMPLE_ROWS]
    counts = {k: np.array([bool(readings(x)) for x in rows[k]]) for k in numbers}
    lower = numbers[len(numbers) // 2 :]
    numeric = np.mean([counts[k] for k in lower], axis=0) >= 0.5
    words = {k: [not MISSING.fullmatch(x) for x in rows[k]] & ~counts[k] & numeric for k in numbers}
    named = {k: sum(map(bool, rows[k])) for k in numbers}
    filled = np.median([sum(map(bool, rows[k])) for k in lower])
    starts = (k for k in numbers if counts[k][numeric].sum() > numeric.sum() / 2)
    first = next(starts, next(k for k in numbers if sum(map(bool, rows[k])) >= filled))
    above = [k for k in numbers if k < first and named[k] > filled / 2]
    if not above and (words[first].any() or not numeric.any()):  # such as times for names
        return first, first + 1
    if not above:
        raise InputError(f"{place} has no row of column names above row {first}. Add one.")
    # A title can split into many cells, but they do not line up with the values.
    used = np.any([[bool(x) for x in rows[k]] for k in lower], axis=0)
    fit = {
        k: len(set(np.compress(used, rows[k])) - {""}) - any(np.compress(~used, rows[k]))
        for k in above
    }
    header = max(above, key=lambda k: (words[k].any(), fit[k]))
    # Failed runs at the top have few numbers, but unlike a row of units they have no words.
    values = (k for k in numbers if header < k < first and counts[k].any() and not words[k].any())
    return header, next(values, first)


def _without_remarks(body: Rows, header: list[str]) -> tuple[Rows, list[int]]:
    """Drop comments, notes, repeats of the header, and totals at the foot."""

    def is_remark(row: list[str]) -> bool:
        filled = [cell for cell in row if cell]
        alone = len(filled) == 1 < sum(map(bool, header)) and not readings(filled[0])
        return (
            alone or row == header or bool(_COMMENT.match(row[0]) and any(map(str.isalpha, row[0])))
        )

    kept = {number: row for number, row in body.items() if not is_remark(row)}
    labels = {number: next(filter(None, row)) for number, row in kept.items()}
    uses = Counter(labels.values())
    for number, label in reversed(labels.items()):
        if not (_TOTAL.fullmatch(label) and uses[label] == 1):
            break
        del kept[number]
    return kept, [number for number in body if number not in kept]


def _column(cells: tuple[str, ...], marks: set[str]) -> Any:
    values = as_numbers(cells, marks)
    if values is None or (np.isnan(values).all() and any(map(str.isalpha, cells))):
        return np.array([_unquoted(x) if x and x != "#N/A" else None for x in cells], dtype=object)
    whole = np.all(np.abs(values) < 2**53) and not np.any(values % 1)
    return values.astype(np.int64) if whole else values
