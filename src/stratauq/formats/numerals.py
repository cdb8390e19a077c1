"""Numbers as spreadsheets in any language write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

MISSING = re.compile(
    r"|[-–—?.]+|n[/.]?a\.?|[+-]?(nan|inf|infinity)|nat|<na>|null|none|missing|fail(ed)?|error"
    r"|crash(ed)?|\\n|\*+|#.*",
    re.IGNORECASE,
)
# What simulators, well logs and scripts write in place of a missing value.
MARKERS = (-999.0, -999.25, -9999.0, -99999.0, -999999.0, 1e30, -1e30)
_POINT_AND_GROUP = ((".", ","), (",", "."))  # a decimal mark, and the thousands mark with it
_SIGNS = str.maketrans({"−": "-", "–": "-", "D": "e", "d": "e", "E": "e"})
_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d)|%)")
# Most cells have a point that no thousands mark can be.
_PLAIN = re.compile(r"[+-]?[0-9]*\.([0-9]{1,2}|[0-9]{4,})([eE][+-]?[0-9]+)?")
_PATTERNS = {
    point: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d+)([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?"
    )
    for point, group in _POINT_AND_GROUP
}


def readings(cell: str) -> dict[str, float]:
    """The value of ``cell`` under each decimal mark that makes it a number."""
    if _PLAIN.fullmatch(cell):
        return {".": float(cell)}
    text = _GAP.sub("", unicodedata.normalize("NFKC", cell)).translate(_SIGNS)
    if text[:1] == "(" and text[-1:] == ")":  # an accountant's minus
        text = "-" + text[1:-1]
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")
    return {
        point: float(text.replace(group, "").replace(point, ".")) / divisor
        for point, group in _POINT_AND_GROUP
        if _PATTERNS[point].fullmatch(text)
    }


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some of ``cells`` must have."""
    cells = list(cells)
    return {
        point
        for point, group in _POINT_AND_GROUP
        if any(readings(x).keys() == {point} for x in cells if point in x or x.count(group) > 1)
    }


def as_numbers(cells: Sequence[str], table_marks: set[str]) -> NDArray | None:
    """A column as floats, with NaN for the missing; or None if it holds other text.

    Raises ``ValueError``, with a cell's position, if nothing tells what its comma means.
    """
    # The usual case, at one go. Python would read 1_0 as a number.
    if "," not in table_marks and "_" not in "".join(cells):
        with suppress(ValueError):
            values = np.array(cells, dtype=float)
            return np.where(np.isinf(values), np.nan, values)
    found = []
    for cell in cells:
        options = readings(cell)
        if not options and not MISSING.fullmatch(cell):
            return None
        found.append(options)
    own_marks = {mark for options in found if len(options) == 1 for mark in options}
    marks = own_marks or table_marks
    point = "," if marks == {","} else "."
    values = np.full(len(cells), np.nan)
    for k, options in enumerate(found):
        if len(set(options.values())) == 1:
            values[k] = next(iter(options.values()))
        elif options:
            if len(marks) != 1 and "," in cells[k]:
                raise ValueError(k)
            values[k] = options[point]
    return values
