"""What the rows that share an id are: a realization's runs, a run's times, or its parts."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from stratauq.errors import InputError, some
from stratauq.formats import FOLDER
from stratauq.runs import names
from stratauq.runs.cells import has_repeats, holds_levels
from stratauq.runs.groups import repeated_together
from stratauq.runs.layouts import OTHER_OUTPUT
from stratauq.runs.markers import markers_of
from stratauq.runs.options import Options
from stratauq.runs.repeats import SAME_INPUTS, may_be_part, refuse_parts, without_repeats
from stratauq.runs.selection import ensemble_columns
from stratauq.runs.series import as_moments, widened
from stratauq.runs.sources import Source, is_label
from stratauq.runs.statuses import status_columns


def one_row_a_run(source: Source, options: Options, inputs: Collection[str] | None) -> Source:
    """Make each run's times into columns, and refuse to count its parts or repeats as runs.

    ``inputs`` are the only columns that can be inputs, where that is known.
    """
    if FOLDER in source.table:  # ours, with a row for each folder
        return source
    source, key = _repeated_id(source, options)
    if key is None:
        return source
    table = source.table
    outputs = source.output_columns(options.output)
    keys = [key, *ensemble_columns(source, options)]
    varying = _varying(source, options, keys)
    keys += [x for x in varying if x in options.declared]
    free = [x for x in varying if x not in (*outputs, *keys)]
    possible = [x for x in free if inputs is None or x in inputs]
    possible = [x for x in possible if source.layout.get(x) != OTHER_OUTPUT and "@" not in x]
    time = options.time if options.time in table else _time_column(table, keys, free)
    if time is None:
        refuse_parts(source, keys, free, possible)
        # A seed, or a run's own id, tells replicates apart.
        apart = [x for x in table if names.SEED.fullmatch(x) or names.ID.fullmatch(x)]
        apart = [x for x in apart if not names.ROW_NUMBER.fullmatch(x)]
        source = without_repeats(source, options, [*keys, *possible, *apart], free, possible)
    else:
        keys += _held_over_time(table, keys, time, possible)
        source = without_repeats(source, options, [*keys, time], free, possible)
        series = [x for x in table if x in (*free, *outputs) and x not in keys]
        source = _as_series(source, options, keys, time, series)
    return replace(source, table=source.table.drop(columns=SAME_INPUTS, errors="ignore"))


def _repeated_id(source: Source, options: Options) -> tuple[Source, str | None]:
    """The id that repeats. With none, rows that share their inputs may still be one run."""
    table = source.table
    ids = [x for x in source.ids(options.declared) if x not in options.ignore]
    for name in ids:
        if has_repeats(table[name]):
            return source, name
    settled = {*options.declared, *options.ignore, *options.output}
    named = {x for x in table if names.TIME.fullmatch(x) or names.PART.fullmatch(x)} - settled
    within = [x for x in table if x in named or x == options.time]
    if within:
        others = table.drop(columns=[*within, *source.output_columns(options.output)])
        if (runs := repeated_together(others)) is not None:
            return replace(source, table=table.assign(**{SAME_INPUTS: runs})), SAME_INPUTS
    if options.time in table:
        raise InputError(f"{source.place} has no id that repeats over time. Name it with --id.")
    return source, None


def _varying(source: Source, options: Options, keys: list[str]) -> list[str]:
    """The columns, other than ids and labels, that differ among the rows with the same ``keys``."""
    table = source.table
    first = table.groupby(keys, dropna=False, observed=True).transform("first")
    differs = ((table[first.columns] != first) & table[first.columns].notna()).any()
    ids = [x for x in source.ids(options.declared) if not names.PART.fullmatch(x)]
    aside = {*ids, *status_columns(source, options), *options.ignore} - {options.time}
    found = [x for x in first.columns[differs] if x not in aside]
    return [x for x in found if x in options.declared or not is_label(table, x)]


def _time_column(table: pd.DataFrame, keys: list[str], varying: list[str]) -> str | None:
    """A time rises within each run or is shared by the runs. An input called years does not."""
    for name in filter(names.TIME.fullmatch, varying):
        by_run = table.groupby(keys, dropna=False, observed=True)[name]
        reporting = table[[*keys, name]].drop_duplicates()[name].value_counts().max()
        shared = reporting > by_run.ngroups / 2 and by_run.nunique().median() > 1
        # Two rows of a run are in rising order by chance half of the time.
        if shared or (by_run.size().median() > 2 and by_run.is_monotonic_increasing.all()):
            return name
    return None


def _held_over_time(
    table: pd.DataFrame, keys: list[str], time: str, possible: list[str]
) -> list[str]:
    """The inputs that tell apart the histories of one realization, such as its rate."""
    sizes = table.groupby([*keys, time], observed=True).size()
    if sizes.median() <= 1:
        return []
    steps = table.groupby(keys, observed=True)[time].nunique().median()
    numbers = [x for x in possible if not (names.TIME.fullmatch(x) or may_be_part(table[x]))]
    return [
        name
        for name in numbers
        if table.groupby([*keys, name], observed=True)[time].nunique().median() == steps
        and table.groupby([*keys, time], observed=True)[name].nunique().median() > 1
    ]


def _as_series(
    source: Source, options: Options, keys: list[str], time: str, series: list[str]
) -> Source:
    table = source.table
    if (blank := table[keys[0]].isna()).any():
        raise InputError(
            f"{source.place} has no {keys[0]!r} in rows {some(table.index[blank])}. Give it in "
            "every row of a run."
        )
    moments = as_moments(table[time], source.place)
    runs = table.groupby(keys, dropna=False, observed=True).ngroup().to_numpy()
    outputs = source.output_columns(options.output)
    clocks = [x for x in series if x == time or (names.TIME.fullmatch(x) and x not in outputs)]
    words = [x for x in series if holds_levels(table[x]) and x not in (*outputs, *clocks)]
    numbers = [x for x in series if x not in (*clocks, *words)]
    markers = [x for x in markers_of(options) if x]  # a history may well start at 0
    table = table.drop(columns=[*clocks, time])
    wide = widened(table, runs, moments, numbers, markers, source.place)
    return replace(
        source, table=wide, layout={**source.layout, **dict.fromkeys(words, OTHER_OUTPUT)}
    )
