"""A text file, or each sheet of a workbook, as delimited text."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from stratauq.errors import InputError, LimitError
from stratauq.formats.files import checked_file, read_text

MAX_MEGABYTES = 200
MAX_COLUMNS = 20_000
MAX_CELLS = 20_000_000
# The delimiter is told from the first characters of the first lines.
SAMPLE_LINES = 200
SAMPLE_WIDTH = 1000
BLANKS = r"\s+"  # the delimiter of columns that are lined up with spaces
UNSAVED = "#UNSAVED!"  # stands for a formula that has no stored value
PADDING = " \t\n\xa0\u200b\ufeff\x1a"


class Row(NamedTuple):
    """A row's ``start`` in its sheet's text, and its ``cells``."""

    start: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """``place`` names the file and the sheet, for messages."""

    text: str
    delimiter: str
    place: str
    hidden: bool = False

    def rows(self) -> Iterator[Row]:
        """Every row, blank ones too."""
        start = end = 0

        def lines() -> Iterator[str]:
            nonlocal end
            for match in _lines(self.text):
                end = match.end()
                yield match[0].replace("\t", " ").strip() if self.delimiter == BLANKS else match[0]

        delimiter = " " if self.delimiter == BLANKS else self.delimiter
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=self.delimiter != " ")
        try:
            for row in reader:
                require_size(len(row), 1, self.place)
                yield Row(start, [cell.strip(PADDING) for cell in row])
                start = end
        except csv.Error as error:
            raise InputError(
                f"{self.place}, line {reader.line_num}: {error}. Is a quote open?"
            ) from None

    def refuse_swallowed_rows(self, row: int, cells: Iterable[str], width: int) -> None:
        """A stray quote makes one cell of all the rows up to the next one."""
        if any("\n" in x and x.count("\n") > 1 and x.count(self.delimiter) > width for x in cells):
            raise InputError(f"{self.place}: a quote from row {row} on is never closed. Close it.")


def read_sheets(path: str | Path, percents: bool = False) -> dict[str, Sheet]:
    """The sheets of a file by name. A text file has one, with no name.

    With ``percents``, a number that a workbook shows as a percentage is written as one.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path}: {suffix} workbooks are not read. Save it as .xlsx or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(checked_file(path, MAX_MEGABYTES), percents)
    text = read_text(path, MAX_MEGABYTES)
    lines = [match[0] for match in islice(_lines(text), SAMPLE_LINES)]
    return {"": Sheet(text, _delimiter(lines), str(path))}


def require_size(columns: int, rows: int, place: str) -> None:
    """Refuse a table past the limits."""
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        raise LimitError(
            f"{place} is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Keep only the columns that you need."
        )


def _lines(text: str) -> Iterator[re.Match[str]]:
    return re.finditer(r"[^\n]*\n|[^\n]+", text)


def _delimiter(lines: list[str]) -> str:
    """The first that splits most lines. The comma comes late, as it is also a decimal mark."""
    lines = [line.rstrip("\n") for line in lines if line.strip() and not line.startswith("#")]
    cells = {
        x: [len(next(csv.reader([line[:SAMPLE_WIDTH]], delimiter=x))) for line in lines]
        for x in "\t;|,"
    }
    commas_line_up = len(set(cells[","])) == 1 and cells[","][0] > 1
    for delimiter, counts in cells.items():
        # A semicolon in every row's text is none, if commas line the rows up with the names.
        in_text = commas_line_up and counts[0] == 1
        if counts.count(1) < len(lines) / 2 and not in_text:
            return delimiter
    spaced = sum(len(line.split(maxsplit=1)) > 1 for line in lines)
    if spaced <= len(lines) / 2:  # one column
        return ","
    # With one space between all cells, two in a row leave a cell blank.
    single = {x.count(" ") + 1 for x in lines} == {max(len(x.split()) for x in lines)}
    return " " if single else BLANKS


def _workbook(path: Path, percents: bool) -> dict[str, Sheet]:
    try:
        markup = _markup(path)
        has_formulas = re.search(rb"<(\w+:)?f[ >]", markup)
        formulas = _loaded(path, data_only=False) if has_formulas else None
        # Such a writer stores 0 for every formula, and leaves the sums to whoever opens the file.
        stale = (None, 0) if b'fullCalcOnLoad="1"' in markup else (None,)
        sheets = {}
        for sheet in _loaded(path, data_only=True).worksheets:
            if formulas or percents:
                written = formulas[sheet.title] if formulas else sheet
                rows = (
                    [_shown(*cell, stale, percents) for cell in zip(*row, strict=True)]
                    for row in zip(sheet.iter_rows(), written.iter_rows(), strict=True)
                )
            else:
                rows = sheet.iter_rows(values_only=True)
            place = f"{path}, sheet {sheet.title!r}"
            hidden = sheet.sheet_state != "visible"
            sheets[sheet.title] = Sheet(_csv(rows, place), ",", place, hidden)
    except LimitError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from None
    return sheets


def _markup(path: Path) -> bytes:
    """All the XML in a workbook."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_MEGABYTES * 1e6:
            raise LimitError(f"{path} unpacks to over {MAX_MEGABYTES} MB. Export it as CSV.")
        return b"".join(archive.read(x) for x in archive.namelist() if x.endswith(".xml"))


def _loaded(path: Path, data_only: bool) -> Any:
    import openpyxl  # slow to import, and most tables are text

    # From memory, since a read-only workbook keeps its file open.
    content = io.BytesIO(path.read_bytes())
    book = openpyxl.load_workbook(content, read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # many writers state them wrongly
    return book


def _shown(stored: Any, written: Any, stale: tuple[Any, ...], percents: bool) -> Any:
    """A cell's value, from the cell as it was last computed and as it was written."""
    if written.data_type == "f" and stored.data_type == "n" and stored.value in stale:
        return UNSAVED
    if percents and isinstance(stored.value, int | float) and "%" in stored.number_format:
        return f"{100 * stored.value:.15g}%"
    return stored.value


def _csv(rows: Iterable[Any], place: str) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    cells = 0
    for row in rows:
        cells += len(row)
        require_size(1, cells, place)
        writer.writerow(map(_text, row))
    return buffer.getvalue()


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.17e}"  # a true number is never taken for one with a thousands mark
    return "" if value is None else str(value).replace("\r", "")
