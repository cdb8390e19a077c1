"""The rows under a table's header, and which of them are remarks."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import InputError, some
from stratauq.formats.headers import Header
from stratauq.formats.numerals import readings
from stratauq.formats.sheets import BLANKS, PADDING, Sheet, require_size

_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|min(imum)?|max(imum)?|count"
    r"|st(d|dev)|p\d0)\b.{0,12}",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(#|--|//)\s.*[^\W\d]|(#|//)$|#[a-zA-Z][a-z]")
NO_TEXT = ["", "#N/A"]  # NA may be a level
_NO_NUMBER = [*NO_TEXT, "NaN", "nan", "-nan", "NA"]  # the usual ones; as_numbers knows the rest


def parsed_rows(sheet: Sheet, header: Header, marks: set[str]) -> pd.DataFrame:
    """The rows of values by number: a column of plain numbers as such, and any other as text."""
    sampled = list(zip(*header.sample, strict=True))
    width = len(sampled)
    texts = {k for k, column in enumerate(sampled) if not any(map(readings, column))}
    decimal = "," if marks == {","} else "."
    if decimal == sheet.delimiter:  # the numbers are quoted, and are left to as_numbers
        texts = set(range(width))
        decimal = "."
    try:
        cells = _parsed(sheet, header.start, width, texts, decimal)
    except pd.errors.ParserError:  # a later row is wider than the first ones
        widest = max(width, *(len(row.cells) for row in sheet.rows()))
        try:
            cells = _parsed(sheet, header.start, widest, texts, decimal)
        except pd.errors.ParserError:
            raise InputError(f"{sheet.place}: a quote is never closed. Close it.") from None
    for k in cells.columns[[x.kind not in "fi" for x in cells.dtypes]]:
        stripped = [str(x).strip(PADDING) or None for x in cells[k].astype(object).fillna("")]
        sheet.refuse_swallowed_rows(header.first, filter(None, stripped), width)
        cells[k] = pd.Series(stripped, dtype=object)
    return cells.set_axis(cells.index + header.first)


def without_remarks(cells: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[int]]:
    """Drop blank rows, comments, notes, repeats of the header, and totals at the foot.

    Also gives the numbers of the rows that were dropped, but for the blank ones.
    """
    filled = cells.notna().to_numpy()
    counts = filled.sum(axis=1)
    leading = filled.argmax(axis=1)
    labels = np.full(len(cells), "", dtype=object)  # a row's first cell, if that is text
    for k in np.unique(leading):
        if cells[k].dtype == object:
            rows = (leading == k) & (counts > 0)
            labels[rows] = cells[k].to_numpy()[rows]
    several_columns = len(names) - names.count("") > 1
    remark = np.zeros(len(cells), bool)
    for row in np.flatnonzero(labels):
        label = labels[row]
        is_note = several_columns and counts[row] == 1 and not readings(label)
        is_comment = leading[row] == 0 and _COMMENT.match(label)
        is_header = label in names[: leading[row] + 1] and _repeats(cells.iloc[row], names)
        remark[row] = bool(is_note or is_comment or is_header)
    for row in np.flatnonzero(~remark & (counts > 0))[::-1]:
        if not (_TOTAL.fullmatch(labels[row]) and np.sum(labels == labels[row]) == 1):
            break
        remark[row] = True
    kept = ~remark & (counts > 0)
    skipped = cells.index[remark].tolist()
    return (cells if kept.all() else cells[kept]), skipped


def refuse_short_rows(cells: pd.DataFrame, sheet: Sheet, header: Header) -> None:
    """Spaces do not show which cell is blank. The last row may simply have been cut off."""
    last_named = len(header.names) - header.names.count("") - 1
    ends = cells[last_named].iloc[:-1]
    if ends.isna().any():
        raise InputError(
            f"{sheet.place}: rows {some(ends.index[ends.isna()])} have fewer cells than there are "
            "names, and spaces do not show which is missing. Write NaN for each missing value."
        )


def _parsed(sheet: Sheet, start: int, width: int, texts: set[int], decimal: str) -> pd.DataFrame:
    require_size(width, sheet.text.count("\n"), sheet.place)
    stream = io.BytesIO(sheet.text.encode())
    stream.seek(len(sheet.text[:start].encode()))
    gaps: Any = _NO_NUMBER
    if sheet.delimiter == BLANKS:  # a row may be short, so only an absent cell is left blank
        gaps = [""]
    elif texts:
        gaps = {k: NO_TEXT if k in texts else _NO_NUMBER for k in range(width)}
    return pd.read_csv(
        stream,
        sep=sheet.delimiter,
        names=range(width),
        dtype=dict.fromkeys(texts, object),
        decimal=decimal,
        na_values=gaps,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=sheet.delimiter not in (" ", "\t"),
        low_memory=False,
    )


def _repeats(row: pd.Series, names: list[str]) -> bool:
    return all(x == name for x, name in zip(row, names, strict=False) if isinstance(x, str))
