"""The columns by which two tables are joined, and their ids in one spelling."""

from itertools import product

import pandas as pd

from stratauq.errors import AmbiguityError, Answer, ColumnError
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import is_whole
from stratauq.runs.options import Options
from stratauq.runs.sources import Source

type Pair = tuple[str, str]  # a column of the first table, and one of the second
Join = set[tuple[int, int]]  # the rows that such columns match

RIVALS_OFFERED = 3


def matching_keys(first: pd.Series, second: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Two sets of ids in one spelling: as they are, or by their last number if more then agree."""
    left, right = _folded(first), _folded(second)
    left_numbers, right_numbers = _last_numbers(left), _last_numbers(right)
    agreeing = left.isin(right).sum()
    stay_distinct = (
        left_numbers.nunique() == left.nunique() and right_numbers.nunique() == right.nunique()
    )
    if not agreeing or (stay_distinct and left_numbers.isin(right_numbers).sum() > agreeing):
        left, right = left_numbers, right_numbers
    return left.astype(object), right.astype(object)


def key_columns(first: Source, second: Source, options: Options) -> Pair:
    """The pair of columns to join by. If another pair would join the rows differently, ask."""
    ours = _candidates(first, second, options)
    theirs = _candidates(second, first, options)
    if names.PEST_KEY in second.table and len(options.id) < 2:
        ours = ours or [first.table.columns[0]]
        theirs = [names.PEST_KEY]
    if not ours or not theirs:
        raise ColumnError(
            f"{first.place} and {second.place} must both have a column of run ids, since rows are "
            "never matched by position. Add one, and name it with --id."
        )
    joins = {pair: _join(first, second, pair) for pair in product(ours, theirs)}
    alike = [pair for pair, rows in joins.items() if rows and pair[0] == pair[1]]
    best = max(alike or joins, key=lambda pair: len(joins[pair]))
    if first.id and second.id:
        return best
    if rivals := _rivals(first, second, options, joins, best):
        raise AmbiguityError(
            f"{first.place} and {second.place} can be joined in ways that pair different rows. A "
            "column that only counts the rows of its table is seldom the key.",
            [
                Answer(f"To match {x!r} with {y!r}", {"id": [x, y]})
                for x, y in [*rivals[:RIVALS_OFFERED], best]
            ],
        )
    both_count = _counts_rows(first.table[best[0]]) and _counts_rows(second.table[best[1]])
    is_unnamed = any(map(names.ROW_NUMBER.fullmatch, best))
    if both_count and is_unnamed and len(first.table) != len(second.table):
        raise AmbiguityError(
            f"{first.place} and {second.place} only number their rows, and have "
            f"{len(first.table)} and {len(second.table)} of them. Add the runs' ids to both.",
            [Answer("If those numbers are the ids", {"id": list(best)})],
        )
    return best


def _folded(ids: pd.Series) -> pd.Series:
    return ids.astype(object).map(lambda x: str(x).removesuffix(".0").casefold(), "ignore")


def _last_numbers(ids: pd.Series) -> pd.Series:
    return ids.astype("string").str.replace(r"^.*?0*(\d+)\D*$", r"\1", regex=True)


def _join(first: Source, second: Source, pair: Pair) -> Join:
    left, right = matching_keys(first.table[pair[0]], second.table[pair[1]])
    rows = {x: k for k, x in enumerate(right)}
    return {(k, rows[x]) for k, x in enumerate(left) if x in rows}


def _rivals(
    first: Source, second: Source, options: Options, joins: dict[Pair, Join], best: Pair
) -> list[Pair]:
    """The pairs that match as many rows as the ``best``, but not the same ones."""
    key, other_key = best
    ours_counts = _counts_rows(first.table[key])
    theirs_counts = _counts_rows(second.table[other_key])
    if not joins[best] or (key == other_key and not (ours_counts or theirs_counts)):
        return []
    if theirs_counts and other_key != names.PEST_KEY:  # any column that has the ids may be the key
        taken = {*second.output_columns(options.output), *first.table}
        pairs = [
            (key, x) for x in second.table if x not in taken and _could_be_key(second.table[x])
        ]
        joins = joins | {pair: _join(first, second, pair) for pair in pairs}
    rivals = []
    for (ours, theirs), rows in joins.items():
        # Two columns that are each in both tables are not each other's key.
        is_crossed = ours != theirs and ours in second.table and theirs in first.table
        if len(rows) >= len(joins[best]) and not rows.issuperset(joins[best]) and not is_crossed:
            rivals.append((ours, theirs))
    return rivals


def _candidates(source: Source, other: Source, options: Options) -> list[str]:
    """A table's ids; or else the columns of both that could be ids, whatever their names."""
    if source.id:
        return [source.id]
    ids = [x for x in source.ids(options.declared) if x not in options.ignore]
    both = [x for x in source.table if x in other.table and _could_be_key(source.table[x])]
    for found in (ids, both):
        if named := [x for x in found if not names.ROW_NUMBER.fullmatch(x)]:
            return named
    return ids


def _could_be_key(column: pd.Series) -> bool:
    return column.is_unique and (is_text(column) or is_whole(column))


def _counts_rows(column: pd.Series) -> bool:
    return is_whole(column) and bool((column.diff().iloc[1:] == 1).all())
