"""Columns that say whether a run worked. Only what is known to mean success is a good run."""

import re
import unicodedata

import pandas as pd

from stratauq.errors import AmbiguityError, Answer, some
from stratauq.formats import MARKERS, PROXY_ONLY, STATUS
from stratauq.inputs import FEW_VALUES, is_text
from stratauq.runs import names
from stratauq.runs.cells import (
    LEVELS_EXAMINED,
    is_among,
    is_whole,
    levels_of,
    number,
    text_columns,
)
from stratauq.runs.layouts import INPUT, LABEL
from stratauq.runs.names import any_case
from stratauq.runs.options import Options
from stratauq.runs.sources import Source

_OF_RUN = (
    r"((run|job|sim|simulation|simulator|solver|convergence|exit|task|eval|case|flow|opm|ecl"
    r"|eclipse|slurm|is|has)[ _.]?)?"
)
STATUS_NAME = any_case(_OF_RUN + r"(status|outcome)([ _]?code)?( \(2\))?|(run|job|sim)[ _]?state")
SUCCEEDED = any_case(_OF_RUN + r"(ok|success(ful)?|succeeded|converged|finished)([ _]?flag)?")
FAILED = any_case(
    _OF_RUN + r"(fail(ed|ure)?|crash(ed)?|aborted|diverged|timed?[ _]?out)([ _]?flag)?"
)
EXIT_CODE = any_case(r"(exit|return|ret|err(or)?)[ _]?(code|flag|message|msg)|exit[ _]?status|ierr")
# These are a run's status only if their values say so: a seal or a well has a status too.
GENERIC = any_case(
    _OF_RUN + r"(state|result|termination|convergence|completed?|valid|errors?|flag)"
)
MAYBE_STATUS = any_case(rf".*status|{GENERIC.pattern}")
_ANY_NAME = any_case(
    "|".join(x.pattern for x in (STATUS_NAME, MAYBE_STATUS, SUCCEEDED, FAILED, EXIT_CODE))
)

_GOOD = (
    r"(ok(ay)?|success(ful(ly)?)?|succeeded|converged|completed?|finished|done|pass(ed)?"
    r"|normal(ly)? (end|exit|termination|completion)|(ended|terminated) normally)"
)
SUCCESS = any_case(
    rf"((run|job|simulation) )?{_GOOD}"
    rf"( ({_GOOD}|normally|(with )?(no|0|without) (errors?|warnings?|problems?)|with warnings))*"
)
# These mean success only under a name that means a run's status.
YES = any_case(r"true|yes|y|t|good|valid|normal|no errors?")
NO = any_case(r"false|no|n|f|none")
FAILURE = any_case(
    r"fail|error|crash|abort|time.?out|cancel|kill|(no[nt].?|un)conv|diverg|stopped|running"
    r"|pending|memory|incomplete"
)
FLAG_VALUES = (-100, -1, 0, 1)  # any other makes a column a count, or a time of failure
SLURM_SUCCESS = "0:0"  # an exit code and a signal


def status_columns(source: Source, options: Options) -> list[str]:
    """The columns that say whether each run worked, by their names or their words."""
    table = source.table
    outputs = source.output_columns(options.output)
    named = options.failed_statuses
    skipped = {*options.declared, *options.ignore, *outputs}
    if STATUS in table:  # what stands before it is an input, whatever it is called
        skipped |= {x for x, role in source.layout.items() if role in (INPUT, LABEL)}
    possible = {*text_columns(table), *filter(_ANY_NAME.fullmatch, table)} - skipped
    return [x for x in table if x in named or (x in possible and _is_status(table[x]))]


def failure_reasons(source: Source, options: Options) -> pd.Series:
    """For each run that a status does not call a success, what it says. NaN for the others."""
    table = source.table
    named = options.failed_statuses
    for name in named:
        source.require(name)
    outputs = table[source.output_columns(options.output)]
    has_output = (outputs.notna() & ~outputs.isin(MARKERS)).any(axis=1)
    reasons = pd.Series(None, table.index, dtype=object)
    for name in status_columns(source, options):
        column = table[name]
        if name in named:
            bad = is_among(column, named[name])
        else:
            bad = ~_successes(column, has_output, source.place)
        said = column[bad].astype("string").fillna("blank").str.removesuffix(".0").astype(object)
        reasons = reasons.where(reasons.notna(), f"{name} is " + said.reindex(table.index))
    return reasons


def full_runs(source: Source, options: Options, reasons: pd.Series) -> pd.Series:
    """Every row but those that only the proxy has run."""
    table = source.table
    proxies = list(filter(names.is_proxy, table))
    statuses = table[status_columns(source, options)]
    real = {*source.output_columns(options.output), *(x.removeprefix(names.PROXY) for x in proxies)}
    blank = table[[x for x in real if x in table]].isna().all(axis=1)
    untried = blank & (reasons.isna() | statuses.isna().all(axis=1))
    marked = statuses.isin([PROXY_ONLY]).any(axis=1)
    return ~(marked | (untried & table[proxies].notna().any(axis=1)))


def _words(cell: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", str(cell))))


def _is_status(column: pd.Series) -> bool:
    name = str(column.name)
    is_flag = SUCCEEDED.fullmatch(name) or FAILED.fullmatch(name)
    named = STATUS_NAME.fullmatch(name) or EXIT_CODE.fullmatch(name)
    if not is_text(column):
        if is_flag:
            return bool(column.dropna().isin(FLAG_VALUES).all())
        if not is_whole(column):
            return False
        return bool(named) or (column.nunique() <= FEW_VALUES and 0 in set(column))
    if is_flag or named:
        return True
    if names.LABEL.fullmatch(name) or names.TEXT_LABEL.fullmatch(name):
        return False
    words = [_words(x) for x in column.dropna().unique()[:LEVELS_EXAMINED]]
    good = any(map(SUCCESS.fullmatch, words))
    bad = any(map(FAILURE.search, words))
    if MAYBE_STATUS.fullmatch(name):
        return good or bad or any(x.lower() in ("false", "no") for x in words)
    return good and bad


def _successes(column: pd.Series, has_output: pd.Series, place: str) -> pd.Series:
    """Which runs a status calls good. Where that cannot be told and matters, ask."""
    name = str(column.name)
    levels = column.dropna().unique()
    words = {x: _words(x) for x in levels}
    zero = [x for x in levels if number(x) == 0 or str(x) == SLURM_SUCCESS]
    one = [x for x in levels if number(x) == 1]
    good = [x for x in levels if SUCCESS.fullmatch(words[x])]
    yes = [x for x in levels if YES.fullmatch(words[x])]
    if FAILED.fullmatch(name) or EXIT_CODE.fullmatch(name):
        no = [x for x in levels if NO.fullmatch(words[x])]
        return column.isin(zero + no + good) | column.isna()
    if SUCCEEDED.fullmatch(name):
        return column.isin(good + yes + one)
    # A 0 is an exit status. With a 1 beside it, it may as well be a flag of success.
    if STATUS_NAME.fullmatch(name) and (good or yes or (zero and not one)):
        return column.isin(good + yes + zero)
    if GENERIC.fullmatch(name) and good:
        return column.isin(good)
    seen = column[has_output]
    bad = [x for x in levels if FAILURE.search(words[x]) and x not in good]
    if seen.nunique(dropna=False) <= 1 and not seen.isin(bad).any():  # the results tell
        return column.isin(seen) if len(seen) else ~column.isin(bad)
    if len(bad) == len(levels) and seen.isna().any():
        return column.isna()
    raise _question(seen, (good + yes) or zero, place)


def _question(column: pd.Series, likely: list[object], place: str) -> AmbiguityError:
    """``likely`` are the values that would mean success in a status."""
    name = str(column.name)
    seen = levels_of(column)
    has_words = is_text(column) and any(SUCCESS.fullmatch(_words(x)) for x in seen)
    if column.isna().any():
        choices = {"a blank": seen}
    elif is_text(column) and likely:
        choices = {some(likely): [x for x in seen if x not in map(str, likely)]}
    else:
        choices = {repr(x): [y for y in seen if y != x] for x in seen[:2] if len(seen) > 1}
    answers = [
        Answer(f"If only {good} means success", {"failed": [f"{name}={x}" for x in bad]})
        for good, bad in choices.items()
    ]
    is_input = Answer("If it is an input", {"category": [name]})
    looks_like_status = STATUS_NAME.fullmatch(name) or has_words
    answers = [*answers, is_input] if looks_like_status else [is_input, *answers]
    return AmbiguityError(
        f"{place}: {name!r} may say which runs worked, but its name and values ({some(seen)}) are "
        "not known to mean success or failure.",
        [*answers, Answer("If it does not matter", {"ignore": [name]})],
    )
