"""The inputs of runs that another program made, from each folder's file of parameters."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stratauq.ensembles.histories import MAX_MEGABYTES, ambiguous_comma, read_json
from stratauq.errors import ColumnError, InputError, some
from stratauq.formats import as_numbers, decimal_marks, read_text

LOGARITHM = "LOG10_"  # ERT writes a lognormal or loguniform parameter twice, once so
_PAIR = re.compile(
    r"^[ \t]*(?!--|//)([^\s=,;#]+?):?[ \t=,;]+(.*?\S)(?:[ \t]+(?:#|--).*)?[ \t]*$", re.M
)


class _Cell(str):
    """Text from a file with no types, which may be a number."""


def read_parameters(path: Path, names: Sequence[str]) -> dict[str, Any]:
    """The inputs ``names``, which may have a group's prefix in the file; or else all that it has.

    Raises ``ColumnError`` if a name could be either of two parameters. Pass what it gives for all
    folders through ``with_numbers``.
    """
    if path.suffix.lower() == ".json":
        pairs = [(name.removesuffix(".value"), x) for name, x in read_json(path).items()]
    else:
        text = read_text(path, MAX_MEGABYTES)
        pairs = [(name, _Cell(x.strip("'\""))) for name, x in _PAIR.findall(text)]
    values: dict[str, Any] = {}
    spelt: dict[str, str] = {}  # ERT's JSON has both ROCK:PERM and ROCK.PERM
    for name, value in pairs:
        if values.setdefault(spelt.setdefault(_grouped(name), name), value) != value:
            raise ColumnError(f"{path} gives {name} twice, with different values. Keep one.")
    if not names:
        copies = {LOGARITHM + key for key in spelt}
        return {name: values[name] for key, name in spelt.items() if key not in copies}
    return {name: values[_matching(name, spelt, path)] for name in names}


def _grouped(name: str) -> str:
    return name.replace(".", ":")


def _matching(name: str, spelt: Mapping[str, str], path: Path) -> str:
    if (wanted := _grouped(name)) in spelt:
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


def with_numbers(rows: Sequence[dict[str, Any]], paths: Sequence[Path]) -> None:
    """Turn the text in ``rows`` into numbers as in a table's columns, across all the files."""
    columns: dict[str, list[int]] = {}
    for k, row in enumerate(rows):
        for name in (name for name, x in row.items() if isinstance(x, _Cell)):
            columns.setdefault(name, []).append(k)
    marks = decimal_marks({rows[k][name] for name, held in columns.items() for k in held})
    for name, held in columns.items():
        cells = [str(rows[k][name]) for k in held]
        try:
            numbers = as_numbers(cells, marks)
        except ValueError as error:
            (at,) = error.args
            raise ColumnError(ambiguous_comma(paths[held[at]], cells[at])) from None
        is_text = numbers is None or np.isnan(numbers).all()
        for k, value in zip(held, cells if is_text else np.asarray(numbers).tolist(), strict=True):
            rows[k][name] = value
