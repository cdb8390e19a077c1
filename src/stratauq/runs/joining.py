"""A table of inputs and a table of results, joined by a key that is checked."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stratauq.errors import AmbiguityError, Answer, InputError, some
from stratauq.inputs import is_text
from stratauq.runs import names
from stratauq.runs.cells import is_whole
from stratauq.runs.keys import key_columns, matching_keys
from stratauq.runs.layouts import INPUT, OTHER_OUTPUT
from stratauq.runs.options import Options
from stratauq.runs.sources import Source, is_label
from stratauq.runs.statuses import status_columns

ROUNDING = 1e-2  # of its range: a column that both tables have may be rounded in one


@dataclass(frozen=True)
class _Side:
    """One of the two tables, with its ``key`` column and its ``ids`` as both spell them."""

    source: Source
    key: str
    ids: pd.Series


def joined(first: Source, second: Source, options: Options, unwanted: pd.DataFrame) -> Source:
    """The rows of ``first``, each with the results that ``second`` has for its id.

    A run whose only results are among the ``unwanted`` rows is left out. It has not failed.
    """
    key, other_key = keys = key_columns(first, second, options)
    if len(unwanted):
        wanted = pd.Series.isin(*matching_keys(first.table[key], second.table[other_key]))
        left_out = pd.Series.isin(*matching_keys(first.table[key], unwanted[other_key]))
        first = replace(first, table=first.table[wanted | ~left_out])
    table, other = first.table, second.table
    outputs = second.output_columns(options.output)
    statuses = status_columns(second, options)
    shared = [x for x in other if x in table and x not in (*keys, *outputs, *statuses)]
    left, right = _sides(first, second, keys, shared)
    aligned = other.set_axis(right.ids).reindex(left.ids).set_axis(table.index)
    _refuse_disagreement(left, right, aligned[shared])
    if outputs and len(options.id) < 2:
        _refuse_shift(left, right, outputs[-1])

    added = aligned.drop(columns=[x for x in other if x in (*keys, *shared)])
    added = added.rename(columns={x: f"{x} (2)" for x in statuses if x in table})
    table = table.drop(columns=added.columns, errors="ignore")
    layout = dict.fromkeys(table, INPUT) | dict(first.layout) | dict.fromkeys(added, OTHER_OUTPUT)
    # Nothing else would tell a key with an unusual name from an input.
    unusual_key = None if names.ANY_ID.fullmatch(key) else key
    return replace(
        first,
        table=pd.concat([table, added], axis=1),
        units={**first.units, **second.units},
        id=first.id or unusual_key,
        layout=layout,
    ).noting(*second.notes, *_unmatched(left, right), *_unmatched(right, left))


def _sides(
    first: Source, second: Source, keys: tuple[str, str], shared: list[str]
) -> tuple[_Side, _Side]:
    """Both tables with an id for each row, of which some match."""
    ours, theirs = matching_keys(first.table[keys[0]], second.table[keys[1]])
    if ours.duplicated().any() and theirs.duplicated().any():  # such as REAL within ENSEMBLE
        for name in shared:
            if is_text(first.table[name]) or is_whole(first.table[name]):
                ours = ours + "/" + first.table[name].astype(str)
                theirs = theirs + "/" + second.table[name].astype(str)
    sides = _Side(first, keys[0], ours), _Side(second, keys[1], theirs)
    for side in sides:
        bad = side.ids.duplicated() | side.ids.isna()
        if bad.any():
            raise InputError(
                f"{side.source.place} repeats or lacks its id, {side.key!r}, in rows "
                f"{some(bad.index[bad])}. Mend it, or name another column with --id."
            )
    if not ours.isin(theirs).any():
        raise InputError(
            f"No id of {first.place} ({some(ours, 3)}) is in {second.place} ({some(theirs, 3)}). "
            "Name the column of each with --id FIRST --id SECOND."
        )
    return sides


def _unmatched(side: _Side, other: _Side) -> list[str]:
    lone = side.source.table[side.key][~side.ids.isin(other.ids)]
    return [f"The ids {some(lone, 50)} are only in {side.source.place}."] if len(lone) else []


def _refuse_disagreement(left: _Side, right: _Side, shared: pd.DataFrame) -> None:
    """An input that both tables have must have the same value in the rows that were paired."""
    table = left.source.table
    for name in shared:
        if is_label(table, name) or names.ANY_ID.fullmatch(name):
            continue
        differing = table[left.key][_differ(table[name], shared[name])]
        if len(differing):
            raise InputError(
                f"{left.source.place} and {right.source.place} disagree on {name!r} for the ids "
                f"{some(differing)}, so {left.key!r} may not pair the same runs. Name the key "
                f"of each with --id FIRST --id SECOND, or rename {name!r} in one table."
            )


def _differ(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    if is_text(ours) != is_text(theirs):  # one has codes for the other's names
        return pd.Series(False, ours.index)
    both = ours.notna() & theirs.notna()
    if is_text(ours):
        return both & (ours.astype(str) != theirs.astype(str))
    spread = ours.max() - ours.min()
    scale = spread if spread else ours.abs().max()
    return both & ((ours - theirs).abs() > ROUNDING * scale)


def _refuse_shift(left: _Side, right: _Side, output: str) -> None:
    """Ask if one table counts from 0 and the other from 1, and the results fit only so."""
    ours = pd.to_numeric(left.ids, errors="coerce")
    theirs = pd.to_numeric(right.ids, errors="coerce")
    shift = theirs.min() - ours.min()
    if abs(shift) != 1 or ours.isna().any() or theirs.isna().any():
        return
    if np.isin(ours + shift, theirs).sum() < left.ids.isin(right.ids).sum():
        return
    from stratauq.runs.dependence import dependent_columns  # most joins never need scipy

    inputs = left.source.table.drop(columns=left.key).select_dtypes("number")
    inputs = inputs.dropna(axis=1).set_axis(ours)
    values = pd.to_numeric(right.source.table[output], errors="coerce").to_numpy()

    def explained(ids: pd.Series) -> float:
        name = "@"  # which no input has
        found = dependent_columns(inputs.assign(**{name: pd.Series(values, ids)}).dropna())
        return found[name].share if name in found else 0.0

    if explained(theirs - shift) > explained(theirs):
        raise AmbiguityError(
            f"The ids of {left.source.place} start at {ours.min():g} and those of "
            f"{right.source.place} at {theirs.min():g}, and the inputs explain {output!r} only if "
            "they are shifted to agree. Number the runs alike in both.",
            [Answer("If the ids are right as they are", {"id": [left.key, right.key]})],
        )
