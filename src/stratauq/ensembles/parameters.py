"""The inputs of runs that another program made, from each folder's file of parameters."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stratauq.ensembles.listings import MAX_MEGABYTES, ambiguous_comma, read_json
from stratauq.errors import ColumnError, InputError, some
from stratauq.formats import as_numbers, decimal_marks, read_text

LOGARITHM = "LOG10_"  # ERT writes a lognormal or loguniform parameter twice, once so
# A line that is no comment: a name, a separator, a value, and perhaps a comment.
_PAIR = re.compile(
    r"^[ \t]*(?!--|//)([^\s=,;#]+?):?[ \t=,;]+(.*?\S)(?:[ \t]+(?:#|--).*)?[ \t]*$", re.M
)


class _Cell(str):
    """Text from a file with no types, which may be a number."""


def read_parameters(path: Path, names: Sequence[str]) -> dict[str, Any]:
    """The inputs ``names``, which may have a group's prefix in the file; or else all that it has.

    Raises ``ColumnError`` if a name could be either of two parameters. Pass what it gives for all
    folders through ``convert_numbers``.
    """
    if path.suffix.lower() == ".json":
        pairs = [(name.removesuffix(".value"), x) for name, x in read_json(path).items()]
    else:
        text = read_text(path, MAX_MEGABYTES)
        pairs = [(name, _Cell(x.strip("'\""))) for name, x in _PAIR.findall(text)]
    values: dict[str, Any] = {}
    spelt: dict[str, str] = {}  # ERT's JSON has both ROCK:PERM and ROCK.PERM
    for name, value in pairs:
        first_spelling = spelt.setdefault(_grouped(name), name)
        if values.setdefault(first_spelling, value) != value:
            raise ColumnError(f"{path} gives {name} twice, with different values. Keep one.")
    if not names:
        copies = {LOGARITHM + key for key in spelt}
        return {name: values[name] for key, name in spelt.items() if key not in copies}
    return {name: values[_matching(name, spelt, path)] for name in names}


def _grouped(name: str) -> str:
    return name.replace(".", ":")


def _matching(name: str, spelt: Mapping[str, str], path: Path) -> str:
    """The file's spelling of the input ``name``, with or without a group."""
    wanted = _grouped(name)
    if wanted in spelt:
        return spelt[wanted]
    found = [x for key, x in spelt.items() if key.endswith(f":{wanted}")]
    found = [x for x in found if not x.startswith(LOGARITHM)]
    if len(found) > 1:
        raise ColumnError(
            f"{path} has {some(found)}, and the input {name!r} could be any of them. Give it its "
            f'full name under [inputs], in quotes: "{found[0]}" = {{ ... }}.'
        )
    if not found:
        raise InputError(f"{path.name} lacks the input {name!r}.")
    return found[0]


def convert_numbers(rows: Mapping[Path, dict[str, Any]]) -> None:
    """Turn the text in each file's row into numbers, in place, as if they were a table's rows."""
    columns: dict[str, dict[Path, str]] = defaultdict(dict)
    for path, row in rows.items():
        for name, value in row.items():
            if isinstance(value, _Cell):
                columns[name][path] = str(value)
    marks = decimal_marks({cell for column in columns.values() for cell in column.values()})
    for name, column in columns.items():
        paths, cells = list(column), list(column.values())
        try:
            numbers = as_numbers(cells, marks)
        except ValueError as error:
            (position,) = error.args
            raise ambiguous_comma(paths[position], cells[position]) from None
        is_text = numbers is None or np.isnan(numbers).all()
        values = cells if is_text else np.asarray(numbers).tolist()
        for path, value in zip(paths, values, strict=True):
            rows[path][name] = value
