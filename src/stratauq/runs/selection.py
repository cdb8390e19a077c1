"""The rows to use: those that ``where`` keeps, which must be of one ensemble."""

from dataclasses import replace
from typing import Any

import pandas as pd

from stratauq.errors import AmbiguityError, Answer, InputError, some
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import is_among, levels_of, text_columns
from stratauq.runs.options import Options, listed
from stratauq.runs.sources import Source

LEVELS_OFFERED = 4


def selected(source: Source, options: Options) -> Source:
    """The rows that ``where`` keeps. Ask if they are of several ensembles."""
    table = source.table
    for name, wanted in options.where.items():
        if name in table:
            table = table[_matching(table[name], listed(wanted), source.place)]
    if len(table) < len(source.table):
        kept = f"{source.place}: --where kept {len(table)} of {len(source.table)} rows."
        source = replace(source, table=table).noting(kept)
    settled = {*options.ignore, *options.where}
    if unsettled := [x for x in ensemble_columns(source, options) if x not in settled]:
        name = unsettled[0]
        levels = sorted(levels_of(table[name]))
        raise AmbiguityError(
            f"{source.place} holds several ensembles: {name!r} is {some(levels)}. They are "
            "different samples, as a prior and its update are, so choose one with --where.",
            [
                *one_of(name, levels),
                Answer("If it is an input", {"category": [name]}),
                Answer("To pool them", {"ignore": [name]}),
            ],
        )
    return source


def ensemble_columns(source: Source, options: Options) -> list[str]:
    """The columns that divide the runs into ensembles or iterations."""
    table = source.table
    others = {*options.declared, *options.output, source.id, options.time}
    texts = set(text_columns(table))
    # Dakota names the simulator of each evaluation as its interface.
    named = {x for x in table if names.ENSEMBLE.fullmatch(x) or x == "interface"}
    return [
        name
        for name in table
        if name not in others
        and (name in named or (name in texts and _names_ensembles(table[name])))
        and 1 < table[name].nunique() <= len(table) / 2
    ]


def one_of(name: str, levels: list[Any]) -> list[Answer]:
    """The answers that keep the rows with one of ``levels``."""
    shown = levels if len(levels) <= LEVELS_OFFERED else [levels[0], levels[-1]]
    return [Answer(f"For {name} {x} alone", {"where": {name: x}}) for x in shown]


def _matching(column: pd.Series, values: tuple[Any, ...], place: str) -> pd.Series:
    pieces = tuple(",".join(map(str, values)).split(","))
    could_be_several = len(pieces) > len(values) and not is_text(column)
    if not is_among(column, values).any():  # then a comma separates values
        values = pieces
    elif could_be_several and all(is_among(column, [x]).any() for x in pieces):
        raise InputError(
            f"{place}: {column.name} = {some(values)} could have a comma within a number or "
            "between two. Write each number with no comma, and give --where once for each."
        )
    if absent := [x for x in values if not is_among(column, [x]).any()]:
        raise InputError(
            f"{place} has no row with {column.name} = {absent[0]}. Give --where one of "
            f"{some(levels_of(column), 12)}."
        )
    return is_among(column, values)


def _names_ensembles(column: pd.Series) -> bool:
    levels = map(str, column.dropna().unique())
    return all(map(names.ENSEMBLE_LEVEL.fullmatch, levels))
