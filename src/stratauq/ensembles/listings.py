"""Files of names with their values: a JSON object, or a name and a number on each line."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from stratauq.errors import ColumnError, InputError
from stratauq.formats import as_numbers, decimal_marks, read_text

MAX_MEGABYTES = 200

_NUMBER = r"(?P<value>[-+]?\.?\d[\d.,]*([eEdD][-+]?\d+)?|[-+]?(?i:nan|inf))"
_NAME = r"(?P<name>[^\W\d][^\s=;,]*?)"
_UNIT = r"(?P<unit>[^\s\d.+-]\S*)"
_NAMED_LINES = (
    re.compile(rf"{_NAME}(\s*[=:]\s*|\s+){_NUMBER}(\s+{_UNIT})?"),  # "oil 5", "oil = 5 m3"
    re.compile(rf"{_NAME}\s*[,;]\s*{_NUMBER}"),  # "oil, 5"
    re.compile(rf"{_NUMBER}\s+{_NAME}"),  # Dakota's "5 oil"
)
_LONE_NUMBER = re.compile(_NUMBER)
_COMMENTS = ("#", "-- ", "//")


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object, with nested names joined by dots. A lone number takes the file's name."""
    try:
        content = json.loads(read_text(path, MAX_MEGABYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    if type(content) in (int, float):
        return {path.stem: content}
    if not isinstance(content, Mapping) or not content:
        raise InputError(f'{path.name} should hold {{"name": number, ...}}.')
    return pd.json_normalize(content).to_dict("records")[0]


def read_listing(path: Path, lone_name: str) -> tuple[pd.DataFrame, dict[str, str]] | None:
    """A row of the file's numbers, and their units; or None unless its lines all have one form.

    A file that holds just one number gives it the ``lone_name``.
    """
    lines = [line.strip() for line in read_text(path, MAX_MEGABYTES).split("\n")]
    entries = _entries([line for line in lines if line and not line.startswith(_COMMENTS)])
    if not entries:
        return None
    names = [entry.get("name", lone_name) for entry in entries]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ColumnError(f"{path.name} gives {twice} more than once. Write each name once.")
    cells = [entry["value"] for entry in entries]
    try:
        numbers = as_numbers(cells, decimal_marks(cells))
    except ValueError as error:
        raise ambiguous_comma(path, cells[error.args[0]]) from None
    if numbers is None:
        return None
    units = {x["name"]: x["unit"].strip("[]()") for x in entries if x.get("unit")}
    return pd.DataFrame([numbers], columns=names), units


def _entries(lines: list[str]) -> list[dict[str, str]]:
    """The parts of each line, by the first form that fits them all."""
    forms = (*_NAMED_LINES, _LONE_NUMBER) if len(lines) == 1 else _NAMED_LINES
    for form in forms:
        if all(map(form.fullmatch, lines)):
            return [match.groupdict() for match in map(form.fullmatch, lines) if match]
    return []


def ambiguous_comma(path: Path, cell: str) -> ColumnError:
    """The error to raise about a number such as 1,250."""
    return ColumnError(
        f"{path}: {cell!r} could have a decimal comma or a thousands mark. Write it with neither."
    )
