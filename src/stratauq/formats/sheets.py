"""The cells of a text table or of a workbook's sheets, as text, by row number."""

import csv
import datetime
import io
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from stratauq.errors import InputError, LimitError
from stratauq.formats.files import checked_file, read_text

Rows = dict[int, list[str]]

MAX_MEGABYTES = 200
MAX_COLUMNS = 20_000
MAX_CELLS = 20_000_000
SAMPLE_LINES = 200


def read_sheets(path: str | Path) -> dict[str, Rows]:
    """Each sheet's rows that are not blank. A text file has one sheet, with no name."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path}: {suffix} workbooks are not read. Save it as .xlsx or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(checked_file(path, MAX_MEGABYTES))
    text = read_text(path, MAX_MEGABYTES)
    delimiter = _delimiter(text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES])
    if delimiter == " ":
        text = "\n".join(line.replace("\t", " ").strip() for line in text.split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = _filled(((reader.line_num, row) for row in reader), path)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Is a quote open?") from None
    for number, row in rows.items():
        if any(cell.count("\n") > 1 and cell.count(delimiter) > len(row) for cell in row):
            raise InputError(f"{path}: a quote before line {number} is never closed. Close it.")
    return {"": rows}


def _delimiter(lines: list[str]) -> str:
    """The first that splits most lines. The comma comes late, as it is also a decimal mark."""
    lines = [line[:100_000] for line in lines if line.strip() and not line.startswith("#")]
    for delimiter in "\t;|, ":
        split = Counter(len(next(csv.reader([x], delimiter=delimiter))) > 1 for x in lines)
        if split[True] > split[False]:
            return delimiter
    return ","


def _filled(numbered: Any, path: str | Path) -> Rows:
    rows, cells = {}, 0
    for number, row in numbered:
        if len(row) > MAX_COLUMNS or (cells := cells + len(row)) > MAX_CELLS:
            raise LimitError(
                f"{path} is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
                "Keep only the columns that you need."
            )
        if any(texts := [cell.strip().strip("\u200b\ufeff\x1a") for cell in row]):
            rows[number] = texts
    return rows


def _workbook(path: Path) -> dict[str, Rows]:
    import openpyxl  # slow to import, and most tables are text

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MEGABYTES * 1e6:
                raise LimitError(f"{path} unpacks to over {MAX_MEGABYTES} MB. Export it as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = {}
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
            sheet.reset_dimensions()  # many writers state them wrongly
            rows = (list(map(_text, row)) for row in sheet.iter_rows(values_only=True))
            sheets[sheet.title] = _filled(enumerate(rows, start=1), path)
    except LimitError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password."
        ) from None
    return sheets


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.17e}"  # a true number is never taken for one with a thousands mark
    return "" if value is None else str(value)
