"""What each column of a table of runs is: an input, an output, or a label."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from stratauq.chaos import SparsePCE
from stratauq.errors import ColumnError, InputError
from stratauq.inputs.inference import FEW_VALUES
from stratauq.inputs.tables import is_text, some
from stratauq.study.results import STATUS
from stratauq.study.runs import Runs, as_quantity, holds_levels, is_id
from stratauq.study.sections import suggestion

SAMPLE_RUNS = 500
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
    roles = {}
    for name, column in table.items():
        if name in given or name in (declared or ()):
            roles[name] = given.get(name, INPUT)
        elif name == runs.id or is_id(table, name) or _numbers_the_runs(column):
            roles[name] = "id"
        elif LABEL.fullmatch(name) or (name.endswith("_unit") and column.nunique() == 1):
            roles[name] = "label"
        elif name in results or RESULT.fullmatch(name):
            roles[name] = OTHER_OUTPUT
        elif column.nunique() <= 1:
            roles[name] = "constant"
        else:
            roles[name] = INPUT if declared is None else "not in the study"
    if declared is None and not results:
        roles |= dict.fromkeys(_other_outputs(table, roles, given, outputs), OTHER_OUTPUT)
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
            plain = levels.str.normalize("NFKC").str.lower().str.rstrip(".")
            if len(twins := levels[plain.duplicated(keep=False)]) and name not in categories:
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
    return column.dtype.kind in "iu" and np.ptp(column) == len(column) - 1


def _other_outputs(
    table: pd.DataFrame, roles: dict[str, str], given: Collection[str], outputs: pd.DataFrame
) -> list[str]:
    """The neighbours of the outputs that fail with them, or that the other columns determine."""
    names, anchor = list(table.columns), table.columns.get_loc(outputs.columns[0])
    inputs = [name for name in names if roles[name] == INPUT]
    blank = pd.DataFrame({name: _blank(table[name]) for name in inputs}, table.index)
    failed = outputs.isna().all(axis=1)
    tried = failed & ~blank.all(axis=1)  # a true input is known even if its run fails
    sample = table[~failed & ~blank.any(axis=1)].iloc[:SAMPLE_RUNS]
    sides = [[x for x in part if x in inputs] for part in (names[anchor:], names[anchor::-1])]
    found: list[str] = []
    for side in sorted(sides, key=len):
        for name in side:
            others = [x for x in inputs if x != name and x not in found]
            if not others or name in given or is_text(table[name]):
                break
            lost = tried.any() and blank.loc[tried, name].all()
            twin = abs(sample[name].rank().corr(outputs.iloc[:, 0].rank())) > 0.999
            outermost = len(side) < max(map(len, sides))
            if not (lost or (twin and outermost) or _is_determined(sample[name], sample[others])):
                break
            found.append(name)
    return found


def _is_determined(column: pd.Series, others: pd.DataFrame) -> bool:
    """By several of ``others``: a correlated input is explained as well by one partner."""
    others = others.loc[:, [not is_text(x) or x.nunique() <= FEW_VALUES for _, x in others.items()]]
    if column.nunique() <= FEW_VALUES or others.empty:
        return False
    ranks = others.select_dtypes("number").rank().corrwith(column.rank()).dropna()
    single = np.max(ranks.to_numpy() ** 2, initial=0)
    explained = (
        1 - SparsePCE(degree=3 if others.shape[1] <= 12 else 1).fit(others, column).cv_error_
    )
    return explained > max(0.6, single + 0.15) or (explained > 0.999 and single < 0.999)
