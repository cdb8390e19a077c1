"""Every table of the report as a workbook, with its numbers unrounded and in their own unit."""

import io
import math
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from stratauq.report.document import Document, Statement, Table

NAME_LENGTH = 31  # the longest that Excel allows a sheet
NARROWEST, WIDEST = 15, 70  # columns, in letters
ANSWER_WIDTHS = {"Output": 18, "Topic": 16, "Statement": 110}
STYLES = {
    "title": {"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E3EEF6"},
    "words": {"text_wrap": True, "valign": "top"},
    "date": {"num_format": "yyyy-mm-dd", "align": "left"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm", "align": "left"},
    "large": {"num_format": "#,##0"},
    "middling": {"num_format": "0.00"},
    "small": {"num_format": "0.0000"},
    "tiny": {"num_format": "0.00E+00"},
}
READING = (
    "Numbers are unrounded, and in the unit beside them. Columns that end in low and high are the "
    "ends of a 90% error bar. Shares and chances are fractions of 1."
)


def workbook(document: Document) -> bytes:
    """The answers in words; then a sheet for each output, and one for each kind of table."""
    buffer = io.BytesIO()
    book = xlsxwriter.Workbook(buffer, {"in_memory": True})
    formats = {name: book.add_format(style) for name, style in STYLES.items()}
    sheet = book.add_worksheet("Answers")
    for column, width in enumerate(ANSWER_WIDTHS.values()):
        sheet.set_column(column, column, width)
    for row, cells in enumerate([tuple(ANSWER_WIDTHS), *_sentences(document)]):
        for column, words in enumerate(cells):
            _write_text(sheet, row, column, words, formats["words" if row else "title"])
    for name, tables in _sheets(document):
        _fill(book.add_worksheet(_sheet_name(name, list(book.sheetnames))), tables, formats)
    book.close()
    return buffer.getvalue()


def _sentences(document: Document) -> Iterator[tuple[str, str, str]]:
    yield from (("", x.label, x.text) for x in document.alerts)
    for section in document.answers:
        yield section.title, "Answer", section.lead
        said = [x for x in section.blocks if isinstance(x, Statement)]
        yield from ((section.title, x.label, x.text) for x in said)
    yield from (("", "Note", x) for x in document.notes)
    yield "", "Runs", f"{document.subtitle}."
    yield "", "P10 and P90", document.convention
    yield "", "The sheets", READING


def _sheets(document: Document) -> list[tuple[str, list[Table]]]:
    """The outputs' own sheets come first."""
    own = []
    shared: dict[str, list[Table]] = {}
    for table in document.blocks(Table):
        if table.own_sheet:
            own.append((table.sheet, [table]))
        else:
            shared.setdefault(table.sheet, []).append(table)
    return [*own, *shared.items()]


def _sheet_name(wanted: str, taken: list[str]) -> str:
    """One that Excel takes, which keeps the name History for itself."""
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", wanted)
    refused = {*map(str.lower, taken), "history", ""}
    name = stem[:NAME_LENGTH]
    copy = 1
    while name.lower() in refused:
        copy += 1
        ending = f" ({copy})"
        name = stem[: NAME_LENGTH - len(ending)] + ending
    return name


def _fill(sheet: Worksheet, tables: list[Table], formats: dict[str, Format]) -> None:
    """The tables under one another, and under one row of titles."""
    # Each column's longest text, by its title. Those that tell the tables apart come first.
    widths = {title: 0 for table in tables for title in table.about}
    top = 1
    for table in tables:
        cells = {title: [value] * len(table) for title, value in table.about.items()}
        for part in table.columns:
            cells |= part.data
        for title, values in cells.items():
            widths.setdefault(title, 0)
            column = list(widths).index(title)
            listed = values.tolist() if hasattr(values, "tolist") else values
            longest = _write_column(sheet, top, column, listed, formats, dated=title == "Date")
            widths[title] = max(widths[title], longest)
        top += len(table)
    for column, (title, width) in enumerate(widths.items()):
        _write_text(sheet, 0, column, title, formats["title"])
        sheet.set_column(column, column, min(max(width + 2, NARROWEST), WIDEST))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, top - 1, len(widths) - 1)


def _write_column(
    sheet: Worksheet,
    top: int,
    column: int,
    values: list[Any],
    formats: dict[str, Format],
    dated: bool,
) -> int:
    """Write ``values`` down from the row ``top``, and return the length of the longest text."""
    longest = 0
    for row, value in enumerate(values, top):
        if isinstance(value, float):
            if math.isfinite(value):
                sheet.write_number(row, column, value, _number_format(abs(value), formats))
        elif isinstance(value, int | np.integer) and not isinstance(value, bool):
            sheet.write_number(row, column, value)
        elif dated and _date(value):
            style = "date" if len(value) == len("2030-01-31") else "moment"
            sheet.write_datetime(row, column, _date(value), formats[style])
        elif value is not None:
            _write_text(sheet, row, column, str(value))
            longest = max(longest, len(str(value)))
    return longest


def _write_text(sheet: Worksheet, row: int, column: int, text: str, *style: Format) -> None:
    """Never as a formula or a link."""
    if text.startswith("<r>"):  # which write_string would pass on as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _number_format(size: float, formats: dict[str, Format]) -> Format | None:
    """One that shows about four digits of a number of this size."""
    if size >= 1000:
        return formats["large"]
    if size >= 10:
        return formats["middling"]
    if size >= 0.001:
        return formats["small"]
    return formats["tiny"] if size else None


@lru_cache(4096)
def _date(text: Any) -> datetime | None:
    try:
        date = datetime.fromisoformat(text)
    except TypeError, ValueError:
        return None
    return date if date.year > 1900 and date.tzinfo is None else None  # all that Excel has
