"""Find the row of names among a sheet's titles, units and notes."""

import re
from dataclasses import dataclass
from itertools import compress, islice
from statistics import mode

import numpy as np

from stratauq.errors import InputError
from stratauq.formats.numerals import MISSING, readings
from stratauq.formats.sheets import BLANKS, Row, Sheet

type Rows = dict[int, list[str]]  # cells, by the number of their row

# The header is told from the top rows: as many as hold SAMPLE_CELLS, within these two bounds.
FEWEST_ROWS = 20
MOST_ROWS = 120
SAMPLE_CELLS = 10_000
SAMPLE_COLUMNS = 60  # at most this many, from both ends, show where the values begin


@dataclass(frozen=True)
class Header:
    """What stands above a table's values.

    Attributes
    ----------
    names, units
        One for each column, or an empty text.
    first, start
        The number of the first row of values, and its position in the sheet's text.
    sample
        The first rows of values.
    """

    names: list[str]
    units: list[str]
    first: int
    start: int
    sample: list[list[str]]


def top_rows(sheet: Sheet) -> dict[int, Row]:
    """The first rows that are not blank, by number."""
    filled = ((number, row) for number, row in enumerate(sheet.rows(), start=1) if any(row.cells))
    top = dict(islice(filled, FEWEST_ROWS))
    width = max((len(row.cells) for row in top.values()), default=1)
    wanted = min(MOST_ROWS, SAMPLE_CELLS // width)
    return top | dict(islice(filled, max(0, wanted - FEWEST_ROWS)))


def find_header(sheet: Sheet) -> Header:
    """The names of a sheet's columns, and where its values begin."""
    top = top_rows(sheet)
    rows = {number: row.cells for number, row in top.items()}
    for number, row in rows.items():
        sheet.refuse_swallowed_rows(number, row, len(row))
    if len(rows) < 2:
        raise InputError(
            f"{sheet.place} holds no table. It needs a row of names, and rows of values."
        )
    usual = mode(len(rows[k]) for k in _lower_half(rows))
    rows = {k: _as_names(row, usual, sheet.delimiter) for k, row in rows.items()}
    lengths = {k: len(row) for k, row in rows.items()}
    width = max(lengths.values())
    rows = {k: row + [""] * (width - len(row)) for k, row in rows.items()}
    half = SAMPLE_COLUMNS // 2
    ends = {k: row[:half] + row[max(half, usual - half) : usual + half] for k, row in rows.items()}
    header, first = _header_and_first(ends, sheet.place)
    below = [k for k in rows if k >= first]
    if not below:
        raise InputError(f"{sheet.place} has names but no rows of values under them.")
    first = below[0]
    widest = max(lengths[k] for k in below)
    if sheet.delimiter in (BLANKS, " ") and lengths[header] > widest:
        raise InputError(
            f"{sheet.place}: row {header} has {lengths[header]} names for {widest} columns. Take "
            "the spaces out of the names, or separate the cells with commas."
        )
    between = [row for k, row in rows.items() if header < k < first]
    names = [" ".join(cell.split()) for cell in rows[header]]
    names[0] = names[0].removeprefix("# ")
    units = [unit.strip("[]()") for unit in between[0]] if between else [""] * width
    sample = [rows[k] for k in below]
    return Header(names, units, first, top[first].start, sample)


def _as_names(row: list[str], width: int, delimiter: str) -> list[str]:
    """Split a row of names as its values are split, where it is written another way."""
    if len(row) == width:
        return row
    # numpy.savetxt puts # before the names, and separates them as its caller did.
    if row[0][:1] in ("#", "%"):
        text = (" " if delimiter == BLANKS else delimiter).join(row)[1:].strip()
        for pattern in (r"\s*[,;\t]\s*", r"\s+(?![\s\[(])", r"\s+"):
            names = re.split(pattern, text)
            if len(names) == width:
                return names
    if delimiter == BLANKS:
        names = re.split(r" (?![\[(])", " ".join(row))  # as in rate [m3/d]
        if len(names) == width:
            return names
    return row


def _lower_half(rows: Rows) -> list[int]:
    """The numbers of the rows that are taken to hold values."""
    return list(rows)[len(rows) // 2 :]


def _header_and_first(rows: Rows, place: str) -> tuple[int, int]:
    """The numbers of the row of names, and of the first row of values."""
    is_number = {k: np.array([bool(readings(x)) for x in row]) for k, row in rows.items()}
    filled = {k: len(row) - row.count("") for k, row in rows.items()}
    lower = _lower_half(rows)
    numeric = np.mean([is_number[k] for k in lower], axis=0) >= 0.5
    used = np.any([[bool(x) for x in rows[k]] for k in lower], axis=0)
    usually_filled = np.median([filled[k] for k in lower])

    def has_words(k: int) -> bool:
        """Whether words stand above the columns of numbers."""
        return any(not MISSING.fullmatch(x) for x in compress(rows[k], numeric & ~is_number[k]))

    def is_wide_enough(k: int) -> bool:
        count = filled[k] if rows[k][0] else filled[k] + 1  # an index may have no name
        return count > usually_filled / 2

    def merit(k: int) -> tuple[bool, int, bool]:
        # A title can split into many cells, but they do not line up with the values.
        fit = len(set(compress(rows[k], used)) - {""})
        if any(compress(rows[k], ~used)):
            fit -= 1
        # Of a comment and a later row that fit as well, the later row has the names.
        return has_words(k), fit, not rows[k][0].startswith("#")

    of_numbers = [k for k in rows if is_number[k][numeric].sum() > numeric.sum() / 2]
    first = of_numbers[0] if of_numbers else next(k for k in rows if filled[k] >= usually_filled)
    above = [k for k in rows if k < first and is_wide_enough(k)]
    if not above:
        if has_words(first) or not numeric.any():  # such as times for names
            return first, first + 1
        raise InputError(f"{place} has no row of column names above row {first}. Add one.")
    header = max(above, key=merit)
    # Failed runs at the top have few numbers, but unlike a row of units they have no words.
    failed = (k for k in rows if header < k < first and is_number[k].any() and not has_words(k))
    return header, next(failed, first)
