"""From one or two files to one table with a row for each run."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from stratauq.errors import InputError
from stratauq.runs.joining import joined
from stratauq.runs.layouts import with_layout
from stratauq.runs.options import Options
from stratauq.runs.rows import one_row_a_run
from stratauq.runs.selection import selected
from stratauq.runs.sources import Source, Table, open_table


def prepared(runs: Table, results: Table | None, options: Options) -> Source:
    """Read, select, make each run's times into columns, and join."""
    sources = _opened(runs, results, options)
    required = [*options.where, options.time] if options.time else options.where
    for name in required:
        if not any(name in x.table for x in sources):
            sources[-1].require(name)
    sources = [with_layout(x, options.output) for x in _with_ids(sources, options.id)]
    if not sources[-1].output_columns(options.output):  # the results were given first
        sources.reverse()
    kept = [selected(x, options) for x in sources]
    first = one_row_a_run(kept[0], options, options.laws or None)
    if results is None:
        return first
    second = one_row_a_run(kept[1], options, first.table.columns)
    return joined(first, second, options, unwanted=sources[1].table.drop(kept[1].table.index))


def _opened(runs: Table, results: Table | None, options: Options) -> list[Source]:
    if results is None:
        return [open_table(runs, options.sheet, options.output, "The table")]
    # --sheet is for the first table that is a workbook.
    in_workbook = not isinstance(runs, pd.DataFrame) and ".xls" in Path(runs).suffix.lower()
    return [
        open_table(runs, options.sheet, [], "Table 1"),
        open_table(results, None if in_workbook else options.sheet, options.output, "Table 2"),
    ]


def _with_ids(sources: list[Source], ids: tuple[str, ...]) -> list[Source]:
    """Give each table the id that the user named for it."""
    if not ids:
        return sources
    if len(ids) == 1:
        if any(ids[0] in x.table for x in sources):
            return [replace(x, id=ids[0]) if ids[0] in x.table else x for x in sources]
        ids = tuple(re.split("[,=]", ids[0]))  # both in one, as FIRST,SECOND
    if len(ids) > len(sources):
        raise InputError(f"Give --id once, or once for each table; got {list(ids)}.")
    for source, name in zip(sources, ids, strict=False):
        source.require(name)
    return [replace(x, id=name) for x, name in zip(sources, ids, strict=True)]
