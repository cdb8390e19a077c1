"""What each column is. What is declared stands, then what the layout says; else test, or ask."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from stratauq.errors import AmbiguityError, Answer, InputError, some
from stratauq.inputs import FEW_VALUES, is_text
from stratauq.runs import names
from stratauq.runs.cells import (
    as_matrix,
    as_quantities,
    count_distinct,
    has_repeats,
    holds_levels,
    is_whole,
    text_columns,
)
from stratauq.runs.layouts import (
    CONSTANT,
    ID,
    IGNORED,
    INPUT,
    LABEL,
    NOT_IN_STUDY,
    OTHER_OUTPUT,
    OUTPUT,
    PROXY,
    UNDECIDED,
    UNIT,
)
from stratauq.runs.options import Options
from stratauq.runs.sources import FEWEST_IDS, Source, is_label
from stratauq.runs.statuses import status_columns


def column_roles(source: Source, options: Options) -> dict[str, str]:
    """Each column's role, as far as declarations, the layout and known names settle it."""
    table = source.table
    ids = source.ids(options.declared)
    statuses = status_columns(source, options)
    given = dict.fromkeys(options.declared, INPUT) | dict.fromkeys(options.ignore, IGNORED)
    given |= dict.fromkeys(source.output_columns(options.output), OUTPUT)
    stems = {x.partition("@")[0] for x in table}
    units = {stem + names.UNIT for stem in stems}
    roles = {}
    for name, count in zip(table, count_distinct(as_matrix(table)), strict=True):
        layout = source.layout.get(name)
        if name in given:
            roles[name] = given[name]
        elif names.is_proxy(name):
            roles[name] = PROXY
        elif name in units and (count <= 1 or is_text(table[name])):
            roles[name] = UNIT
        elif name in ids and _names_the_runs(source, name, bool(options.laws)):
            roles[name] = ID
        elif name in statuses or layout == LABEL or is_label(table, name):
            roles[name] = LABEL
        elif layout == OTHER_OUTPUT or names.SERIES.fullmatch(name) or names.PROXY + name in stems:
            roles[name] = OTHER_OUTPUT
        elif count <= 1:
            roles[name] = CONSTANT
        elif options.laws:
            roles[name] = NOT_IN_STUDY
        else:
            roles[name] = layout or UNDECIDED
    return roles


def input_table(source: Source, chosen: list[str], options: Options) -> pd.DataFrame:
    """The inputs as numbers or levels, with NaN where a value is missing."""
    table = source.table[chosen]
    laws = options.laws or {}
    declared = options.declared
    levelled = {x for x, law in laws.items() if len(getattr(law, "levels", ())) > 1}
    levelled |= set(options.category)
    texts = [x for x in text_columns(table) if x not in levelled and holds_levels(table[x])]
    for name in texts:
        _check_levels(table[name], source.place, name in declared)
    few_realizations = {x for x in chosen if names.ID.fullmatch(x) and x not in declared}
    levels = table.loc[:, table.columns.isin([*levelled, *texts, *few_realizations])]
    if not laws:
        coded = [x for x in levels if x in options.category or x in few_realizations]
        levels = levels.astype(dict.fromkeys(coded, "category"))
    quantities = as_quantities(table.drop(columns=levels.columns), source.place)
    return pd.concat([quantities, levels], axis=1)[chosen]


def refuse_numbering(inputs: pd.DataFrame, roles: Mapping[str, str], place: str) -> None:
    """Ask about a column that counts the runs, under a name that no id has."""
    spanning = inputs.columns[np.ptp(as_matrix(inputs), axis=0) == len(inputs) - 1]
    counting = [x for x in spanning if roles[x] == UNDECIDED and _counts_the_runs(inputs[x])]
    if len(counting) > 1:  # a design of ranks, unless they are in order
        counting = [x for x in counting if inputs[x].is_monotonic_increasing]
    if counting:
        name = counting[0]
        answers = [
            Answer("If it numbers the runs", {"ignore": [name]}),
            Answer("If it is an input", {"use": [name]}),
        ]
        in_order = inputs[name].is_monotonic_increasing
        how = "as an id does" if in_order else "though not in order"
        raise AmbiguityError(
            f"{place}: {name!r} takes each whole number from {inputs[name].min():g} to "
            f"{inputs[name].max():g} once, {how}.",
            answers if in_order else answers[::-1],
        )


def _names_the_runs(source: Source, name: str, has_laws: bool) -> bool:
    """Whether a column that may be an id is one, and not an input with a few levels."""
    column = source.table[name]
    if name != source.id and source.layout.get(name) == LABEL:
        return column.is_unique
    if name == source.id or has_laws or not has_repeats(column):
        return True
    if names.ID.fullmatch(name) or names.ROW_NUMBER.fullmatch(name):
        return column.nunique() >= FEWEST_IDS  # too few to hold out, and enough runs to learn each
    if source.layout.get(name) == INPUT or (is_text(column) and column.nunique() <= FEW_VALUES):
        return False
    answers = [
        Answer("If it names realizations", {"id": name}),
        Answer("If it is an input with levels", {"category": [name]}),
    ]
    if not is_text(column):
        answers.append(Answer("If it is a quantity", {"use": [name]}))
    raise AmbiguityError(
        f"{source.place}: {name!r} has {column.nunique()} values that repeat. It may name "
        "realizations, whose runs are held out together, or be an input.",
        answers,
    )


def _counts_the_runs(column: pd.Series) -> bool:
    return len(column) > FEW_VALUES and is_whole(column) and column.is_unique


def _check_levels(column: pd.Series, place: str, declared: bool) -> None:
    name = str(column.name)
    levels = pd.Series(column.dropna().unique()).astype(str)
    plain = levels.str.normalize("NFKC").str.lower().str.rstrip(".")
    twins = levels[plain.duplicated(keep=False)]
    if len(twins):
        raise InputError(
            f"{place}: {name!r} has the levels {some(twins)}. Spell each level one way or, if "
            "they do differ, name the column with --category."
        )
    if not declared and len(levels) > max(FEW_VALUES, len(column) / 2):
        raise AmbiguityError(
            f"{place}: {name!r} is text with {len(levels)} different values, such as "
            f"{some(levels, 3)}: too many for an input. If it holds quantities, make them numbers.",
            [
                Answer("If it is a label", {"ignore": [name]}),
                Answer("If it names realizations", {"id": name}),
            ],
        )
