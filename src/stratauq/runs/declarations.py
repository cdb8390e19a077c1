"""The user's options, checked against the table."""

from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from stratauq.errors import ColumnError, InputError
from stratauq.inputs import is_text
from stratauq.runs.cells import is_among
from stratauq.runs.layouts import OTHER_OUTPUT
from stratauq.runs.observations import read_observations
from stratauq.runs.options import Options
from stratauq.runs.series import family, require_columns
from stratauq.runs.sources import Source

ROUNDING = 1e-4  # a table may hold a declared constant to fewer digits


def resolved(options: Options, source: Source) -> tuple[Options, dict[str, Any]]:
    """The options, with only columns in them; and the declared constants that vary in the runs."""
    table = source.table
    for name in options.output:
        require_columns(table.columns, name, source.place)
    for name in (*options.use, *options.category):
        source.require(name)
        if options.laws and name not in options.laws:
            raise ColumnError(f"The study has no law for {name!r}. Add it under [inputs].")
    ignored = tuple(column for name in options.ignore for column in _columns_named(source, name))
    laws, fixed = {}, {}
    for name, law in (options.laws or {}).items():
        levels = list(getattr(law, "levels", []))
        if len(levels) != 1:
            source.require(name)
            laws[name] = law
        elif (
            name in table and name not in ignored and _varies(table[name], levels[0], source.place)
        ):
            fixed[name] = levels[0]
            laws[name] = law
    return replace(options, ignore=ignored, laws=laws), fixed


def with_observed(source: Source, options: Options) -> Source:
    """What is observed came out of the runs, unless the layout says that it went in."""
    if options.observed is None:
        return source
    columns = source.output_columns(read_observations(options.observed)["series"].unique())
    return replace(source, layout={**dict.fromkeys(columns, OTHER_OUTPUT), **source.layout})


def _columns_named(source: Source, name: str) -> list[str]:
    """A column, the columns of a series, or those that match a pattern."""
    if name in source.table:
        return [name]
    found = [x for x in source.table if fnmatchcase(family(x), name)]
    if not found:
        source.require(name)
    return found


def _varies(column: pd.Series, declared: Any, place: str) -> bool:
    column = column.dropna()
    if column.nunique() > 1:
        return True
    are_numbers = not (is_text(column) or isinstance(declared, str))
    if is_among(column, [declared]).all():
        return False
    if are_numbers and np.allclose(column, declared, rtol=ROUNDING, atol=0):
        return False
    raise InputError(
        f"{place}: every run has {column.name} = {column.iloc[0]}, so they cannot tell what "
        f"happens at the declared {declared}. Correct the study, or add runs."
    )
