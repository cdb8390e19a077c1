"""Tables as people save them: the right sheet, and each column as numbers or text."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import AmbiguityError, Answer, InputError
from stratauq.formats.headers import find_header, top_rows
from stratauq.formats.numerals import as_numbers, decimal_marks, readings
from stratauq.formats.quoting import unquoted
from stratauq.formats.rows import NO_TEXT, parsed_rows, refuse_short_rows, without_remarks
from stratauq.formats.sheets import BLANKS, UNSAVED, Sheet, read_sheets

UNNAMED = "(unnamed)"
EXACT_INTEGERS = 2**53  # past this, a float cannot tell a whole number from its neighbours


def read_table(
    path: str | Path, sheet: str | None = None, wanted: Collection[str] = (), percents: bool = False
) -> pd.DataFrame:
    """Read a CSV, TSV or Excel table as people save it.

    Parameters
    ----------
    sheet
        Of a workbook. By default, the only visible sheet that has the ``wanted`` columns, or the
        largest.
    percents
        Keep a column that has percentages as text, so that 5% can be told from 0.05.

    Returns
    -------
    pandas.DataFrame
        Indexed by the row's number in the file. A column of numbers and missing-value marks is
        numeric, and any other is text. ``attrs`` has the ``units`` and the ``skipped`` rows.
    """
    sheets = read_sheets(path, percents)
    if sheet is None or "" in sheets:  # a text file has no sheets to choose from
        sheet = _likeliest(sheets, wanted, path)
    if sheet not in sheets:
        raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {list(sheets)}.")
    return _table(sheets[sheet], percents)


def _likeliest(sheets: dict[str, Sheet], wanted: Collection[str], path: str | Path) -> str:
    if len(sheets) == 1:
        return next(iter(sheets))
    holding = [name for name, sheet in sheets.items() if wanted and _has(sheet, wanted)]
    visible = [name for name, sheet in sheets.items() if not sheet.hidden] or list(sheets)
    fitting = [name for name in holding if name in visible]
    sizes = {x: sheets[x].text.count(",") + sheets[x].text.count("\n") for x in fitting or visible}
    largest = max(sizes, key=sizes.__getitem__)
    rivals = [name for name in fitting if sizes[name] > sizes[largest] / 2]
    if len(rivals) > 1 or (holding and not fitting):
        problem = f"the sheets {rivals} all fit" if rivals else "only a hidden sheet fits"
        answers = [Answer(f"For {x!r}", {"sheet": x}) for x in rivals or holding]
        raise AmbiguityError(f"{path}: {problem}.", answers)
    return largest


def _has(sheet: Sheet, wanted: Collection[str]) -> bool:
    """Whether one row has every name: as it is, as a series, or before a unit."""
    for row in top_rows(sheet).values():
        names = {x.lower() for cell in row.cells for x in (cell, re.split(r"@|\s*[\[(]", cell)[0])}
        if all(name.lower() in names for name in wanted):
            return True
    return False


def _table(sheet: Sheet, percents: bool) -> pd.DataFrame:
    place = sheet.place
    header = find_header(sheet)
    marks = decimal_marks([cell for row in header.sample for cell in row])
    cells, skipped = without_remarks(parsed_rows(sheet, header, marks), header.names)
    if cells.empty:
        raise InputError(f"{place} has names but no rows of values under them.")
    if sheet.delimiter == BLANKS:
        refuse_short_rows(cells, sheet, header)
    names = [*map(unquoted, header.names), *[""] * (cells.shape[1] - len(header.names))]
    columns: dict[str, Any] = {}
    for (position, column), name in zip(cells.items(), names, strict=True):
        if not name and (columns or column.isna().all()):  # only an index, the first, needs none
            _refuse_numbers(column, position, place)
            continue
        name = name or UNNAMED
        if name in columns:
            raise InputError(f"{place} has two columns called {name!r}. Rename one.")
        as_typed = percents and any(str(x).endswith("%") for x in column)
        columns[name] = column.to_numpy() if as_typed else _column(column, name, marks, place)
    table = pd.DataFrame(columns, index=pd.Index(cells.index.to_numpy(), name="row"))
    units = {name: unit for name, unit in zip(names, header.units, strict=False) if unit.strip("-")}
    table.attrs = {"units": units, "skipped": skipped}
    return table


def _refuse_numbers(unnamed: pd.Series, position: int, place: str) -> None:
    for row, cell in unnamed.dropna().items():
        if readings(str(cell)):
            raise InputError(
                f"{place}, row {row}: column {position + 1} has a number but no name. Name it; "
                "or, if commas both separate cells and mark decimals, save with semicolons."
            )


def _column(column: pd.Series, name: str, marks: set[str], place: str) -> NDArray:
    if column.dtype != object:
        return _tidied(column.to_numpy())
    cells = [x or "" for x in column.to_numpy()]
    if UNSAVED in cells:
        raise InputError(
            f"{place}, row {column.index[cells.index(UNSAVED)]}: {name!r} is a formula with no "
            "stored value. Open the workbook in a spreadsheet program, and save it again."
        )
    try:
        values = as_numbers(cells, marks)
    except ValueError as error:
        (at,) = error.args
        raise InputError(
            f"{place}, row {column.index[at]}: {cells[at]!r} in {name!r} could have a decimal "
            "comma or a thousands mark. Save it with neither."
        ) from None
    # A column of nothing but words such as "failed" is a status, and not missing numbers.
    if values is None or (np.isnan(values).all() and any(map(str.isalpha, cells))):
        return np.array([None if x in NO_TEXT else unquoted(x) for x in cells], object)
    return _tidied(values)


def _tidied(values: NDArray) -> NDArray:
    """As integers if all are whole, and with NaN for an infinity."""
    if values.dtype.kind == "i":
        return values
    if not np.abs(values).max() < EXACT_INTEGERS:  # or if any is NaN
        return np.where(np.isinf(values), np.nan, values)
    is_whole = values[0].is_integer() and not np.any(values % 1)  # the first mostly settles it
    return values.astype(np.int64) if is_whole else values
