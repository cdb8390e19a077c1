"""Rows with the same id and the same inputs, which are never more runs."""

from dataclasses import replace

import pandas as pd

from stratauq.errors import AmbiguityError, Answer, some
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import holds_levels, is_whole, levels_of
from stratauq.runs.markers import markers_of
from stratauq.runs.options import Options
from stratauq.runs.selection import one_of
from stratauq.runs.sources import Source
from stratauq.runs.statuses import failure_reasons

SAME_INPUTS = "(run)"  # the id that is made for rows that share their inputs
CROSSED = 0.8  # of all pairs of an id and a part: a failed run may lack some


def may_be_part(column: pd.Series) -> bool:
    """Whether a column's values could name zones or wells: text, or a count from 0 or 1."""
    if not is_whole(column):
        return holds_levels(column)
    counts = column.min() in (0, 1) and column.max() - column.min() + 1 == column.nunique()
    return counts or bool(names.PART.fullmatch(str(column.name)))


def refuse_parts(source: Source, keys: list[str], varying: list[str], inputs: list[str]) -> None:
    """Ask about a column that gives each run a row for each zone, well or the like.

    ``varying`` differ among the rows with the same ``keys``, and ``inputs`` are those of them that
    could be inputs.
    """
    table = source.table
    if not table.duplicated(keys).any():
        return
    # A realization is often run at several rates, but a run has no such excuse.
    is_geology = keys[0] == source.id or names.REALIZATION.fullmatch(keys[0])
    levelled = [x for x in varying if table[x].nunique() <= len(table) / 2]
    parts = [x for x in levelled if may_be_part(table[x]) or not (is_geology and x in inputs)]
    named = [x for x in parts if names.PART.fullmatch(x) and may_be_part(table[x])]
    crossed = [x for x in parts if _is_crossed(table, keys[0], x)]
    if not named and (not crossed or table.duplicated(keys + crossed).any()):
        return
    name = (named or crossed)[0]
    levels = levels_of(table[name])
    answers = one_of(name, levels)
    if not is_text(table[name]):
        answers.append(Answer("If it is a time", {"time": name}))
    if name in inputs:
        how = "category" if is_text(table[name]) else "use"
        answers.append(Answer("If it is an input, and each row is a run", {how: [name]}))
    raise AmbiguityError(
        f"{source.place} has {len(table)} rows for {table[keys[0]].nunique()} runs or "
        f"realizations, told apart by {name!r} ({some(levels)}). They look like the parts of each "
        "run, not more runs. Forecast one part at a time, or add them up first.",
        answers,
    )


def without_repeats(
    source: Source, options: Options, same: list[str], varying: list[str], inputs: list[str]
) -> Source:
    """Keep one of the rows that agree in the columns ``same``: a good one, if a run was retried."""
    table = source.table
    outputs = source.output_columns(options.output)
    same = list(dict.fromkeys(same))
    if not (table.duplicated(same) & table[same[0]].notna()).any():
        return source
    values = table[outputs].mask(table[outputs].isin(markers_of(options)))
    good = values.notna().any(axis=1) & failure_reasons(source, options).isna()
    distinct = table[good].drop_duplicates([*same, *outputs])
    clash = distinct.duplicated(same, keep=False)
    if clash.any():
        refuse_parts(source, same, [x for x in varying if x not in same], inputs)
        key = same[0]
        over_time = any(x == options.time or names.TIME.fullmatch(x) for x in same)
        replicates = Answer("If they are replicates of a random simulator", {"ignore": [key]})
        raise AmbiguityError(
            f"{source.place}: rows {some(distinct.index[clash])} repeat a run's {key!r} and "
            f"{'time' if over_time else 'inputs'}, but not its results. Remove the rows that are "
            "out of date, or add the column that tells them apart.",
            [] if over_time or key == SAME_INPUTS else [replicates],
        )
    ranked = pd.concat([table[good], table[~good]])
    repeats = ranked.index[ranked.duplicated(same)].sort_values()
    note = f"Rows {some(repeats)} repeat a run, which is counted once."
    return replace(source, table=table.drop(repeats)).noting(note)


def _is_crossed(table: pd.DataFrame, key: str, name: str) -> bool:
    """Whether most ids have most of a column's values, and do not merely draw some of them."""
    pairs = len(table[[key, name]].drop_duplicates())
    return pairs > CROSSED * table[key].nunique() * table[name].nunique()
