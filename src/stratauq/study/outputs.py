"""The settings of a study file that say what to read of a run."""

import datetime
from typing import Any

from stratauq.ensembles import (
    ALL,
    ANY,
    CALENDARS,
    REDUCTIONS,
    Moment,
    Output,
    Reader,
    check_formula,
)
from stratauq.errors import InputError
from stratauq.formats import is_summary
from stratauq.study.sections import Section

EVERY = (*CALENDARS, ALL)
SHORT_NAMES = {"maximum": "max", "minimum": "min"}


def read_reader(study: Section) -> Reader:
    """From the ``results``, ``[outputs]`` and ``end`` of a study file."""
    file = study.get("results", str)
    entries = study.outputs()
    formulas = {name: x for name, x in entries.items() if "formula" in x.values}
    if is_summary(file):
        if not entries:
            raise study.refusal('a summary needs [outputs], such as oil = { vector = "FOPT" }.')
    elif all(_only_bounds(x) for name, x in entries.items() if name not in formulas):
        entries = formulas  # no vector is selected, so that everything in the file is read
    if both := entries.keys() & study.get("inputs", dict, {}).keys():
        raise study.refusal(f"{min(both)} is both an input and an output. Rename one.")
    end = study.values.get("end")
    if end not in (None, ANY):
        end = _moment(end, study)
    return Reader(file, {name: _output(name, x) for name, x in entries.items()}, end)


def _only_bounds(entry: Section) -> bool:
    return bool(entry.values) and entry.values.keys() <= {"min", "max"}


def _output(name: str, entry: Section) -> Output:
    return Output(
        vector=entry.get("vector", str, name),
        reduce=_reduction(entry),
        at=_moments(entry),
        formula=_formula(entry),
        initial=entry.get("initial", float, None),
        unit=entry.get("unit", str, None),
    )


def _reduction(entry: Section) -> str | None:
    given = entry.get("reduce", str, None)
    if not given:
        return None
    reduction = SHORT_NAMES.get(given, given)
    if reduction not in REDUCTIONS or "at" in entry.values:
        raise entry.refusal(f"give either at, or reduce as one of {REDUCTIONS}.")
    return reduction


def _moments(entry: Section) -> Moment | list[Moment] | str | None:
    at = entry.values.get("at")
    if isinstance(at, list):
        return [_moment(x, entry) for x in at]
    if at is None or at in EVERY:
        return at
    return _moment(at, entry, f", or one of {EVERY}")


def _formula(entry: Section) -> str | None:
    formula = entry.get("formula", str, None)
    if formula is None:
        return None
    if "vector" in entry.values:
        raise entry.refusal("give either a vector or a formula, not both.")
    try:
        check_formula(formula)
    except InputError as error:
        raise entry.refusal(str(error)) from None
    return formula


def _moment(value: Any, entry: Section, alternative: str = "") -> Moment:
    if type(value) in (int, float) or isinstance(value, datetime.date):
        return value
    try:
        return datetime.date.fromisoformat(value)
    except TypeError, ValueError:
        raise entry.refusal(
            f"give a date as 2030-01-31, or a number of days{alternative}; got {value!r}."
        ) from None
