"""What each column of a table of runs is: an input, an output, or a label."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from stratauq.chaos import SparsePCE
from stratauq.errors import ColumnError, InputError
from stratauq.inputs.tables import is_text, some
from stratauq.study.results import STATUS
from stratauq.study.runs import ID, Runs, as_quantity, holds_levels
from stratauq.study.sections import suggestion

INPUT, OTHER_OUTPUT = "input", "another output"
LABEL = re.compile(
    r"sens(name|case)|ensemble|iter(ation)?|(.*[ _])?(seed|status|folder|comments?|notes?)"
    r"|run_error|path|remarks?|description|timestamp",
    re.IGNORECASE,
)
RESULT = re.compile(r"[FWG][OWG][PI][RT](:.*)?|[FWG](WCT|GOR|BHP|OIP|OE)(:.*)?|FPR|.*@\d.*")
FAILED = re.compile(r"fail|error|crash|abort|time.?out|cancel|kill|not.?conv|diverg", re.IGNORECASE)


def column_roles(
    runs: Runs, given: Mapping[str, str], declared: Collection[str] | None, outputs: pd.DataFrame
) -> dict[str, str]:
    """Each column's role. Those ``given`` stand; the rest follow from names and values."""
    table = runs.table
    for name in [*given, *(declared or ())]:
        if name not in table:
            known = suggestion(name, list(table.columns))
            raise ColumnError(f"{runs.place} has no column {name!r}. {known}")
    results = [*runs.results, *(table.loc[:, STATUS:] if STATUS in table else ())]
    failed = outputs.isna().all(axis=1)
    roles = {}
    for name, column in table.items():
        if name in given or name in (declared or ()):
            roles[name] = given.get(name, INPUT)
        elif name == runs.id or _numbers_the_runs(column):
            roles[name] = "id"
        elif LABEL.fullmatch(name) or (name.endswith("_unit") and column.nunique() == 1):
            roles[name] = "label"
        elif name in results or RESULT.fullmatch(name):
            roles[name] = OTHER_OUTPUT
        elif column.nunique() <= 1:
            roles[name] = "constant"
        elif failed.any() and _blank(column)[failed].all():  # an input is known even if a run fails
            roles[name] = OTHER_OUTPUT
        else:
            roles[name] = INPUT if declared is None else "not in the study"
    if declared is None and not results:
        roles |= dict.fromkeys(
            _computed(table[~failed], roles, given, outputs[~failed]), OTHER_OUTPUT
        )
    return roles


def input_table(runs: Runs, names: list[str], categories: Collection[str]) -> pd.DataFrame:
    """The inputs as numbers or levels, with NaN where a value is missing."""
    columns = {}
    for name in names:
        column = runs.table[name]
        if name not in categories and not holds_levels(column):
            column = as_quantity(column, runs.place)
        elif is_text(column):
            levels = pd.Series(column.dropna().unique()).astype(str)
            if (
                len(twins := levels[levels.str.lower().duplicated(keep=False)])
                and name not in categories
            ):
                raise InputError(
                    f"{runs.place}: {name!r} has the levels {some(twins)}. Spell each level one "
                    "way or, if they do differ, name the column with --category."
                )
        columns[name] = column
    return pd.DataFrame(columns, index=runs.table.index)


def marked_failed(table: pd.DataFrame) -> pd.Series:
    """The runs that a status column calls failed, whatever number they hold."""
    statuses = table[[name for name in table if name.lower().endswith("status")]]
    return statuses.map(lambda cell: bool(FAILED.search(str(cell)))).any(axis=1)


def _blank(column: pd.Series) -> pd.Series:
    return column.isna() if is_text(column) else as_quantity(column, "").isna()


def _numbers_the_runs(column: pd.Series) -> bool:
    if not column.is_unique or len(column) < 10:
        return False
    if is_text(column):
        return holds_levels(column)
    counts_up = column.dtype.kind in "iu" and np.ptp(column) == len(column) - 1
    return counts_up or (column.dtype.kind in "iu" and bool(ID.fullmatch(str(column.name))))


def _computed(
    table: pd.DataFrame, roles: dict[str, str], given: Collection[str], outputs: pd.DataFrame
) -> list[str]:
    """The neighbours of the outputs that are themselves functions of the other columns."""
    names = list(table.columns)
    inputs = [x for x in names if roles[x] == INPUT and not _blank(table[x]).any()]
    inputs = [x for x in inputs if not is_text(table[x]) or table[x].nunique() <= 8]
    if len(table) < 10:
        return []
    table, anchor = table.iloc[:500], names.index(outputs.columns[0])
    sides = [[x for x in part if x in inputs] for part in (names[anchor:], names[anchor::-1])]
    found = []
    for side in sorted(sides, key=len):
        for name in side:
            others = [x for x in inputs if x != name and x not in found]
            if not others or name in given or is_text(table[name]) or table[name].nunique() <= 8:
                break
            ranks = table[others].select_dtypes("number").rank().corrwith(table[name].rank())
            single = np.max(ranks.to_numpy() ** 2, initial=0)
            fit = SparsePCE(degree=3 if len(others) <= 12 else 1).fit(table[others], table[name])
            explained = 1 - fit.cv_error_
            # Correlated inputs are explained by one partner about as well as by all.
            jointly = explained > max(0.6, single + 0.15) or (explained > 0.999 and single < 0.999)
            twin = abs(table[name].rank().corr(outputs.iloc[:500, 0].rank())) > 0.999
            if not (jointly or (twin and len(side) < max(map(len, sides)))):
                break
            found.append(name)
    return found
