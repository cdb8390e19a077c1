"""An output that is computed from the inputs, the other outputs and the results' vectors."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stratauq.ensembles.expressions import Expression
from stratauq.ensembles.histories import History
from stratauq.ensembles.outputs import Curve, Output, Value, taken
from stratauq.errors import ColumnError, InputError

DAYS_A_YEAR = 365.25
# Such as oil, WBHP:P1 or oil@2030-01-01, but no function or keyword argument.
_NAME = re.compile(r"[^\W\d]\w*(?:[:@][\w:@,.-]*\w)?(?![\w(=])")
_KEYWORDS = ("if", "else", "and", "or", "not", "in", "is")


def _require_series(value: Any, function: str) -> None:
    if not isinstance(value, pd.Series):
        raise TypeError(f"{function} takes a series over time, not one number")


def _last(series: pd.Series) -> float:
    _require_series(series, "last")
    return series.iloc[-1]


def _increments(total: pd.Series) -> pd.Series:
    _require_series(total, "diff")
    return pd.Series(np.diff(total.to_numpy(), prepend=0), total.index)


def _discounted(total: pd.Series, rate: float, year: float | None) -> float:
    """The present value of a running total, with what each step adds counted at the step's end."""
    if not isinstance(total, pd.Series):
        raise TypeError("discounted takes a running total over time, such as FOPT")
    if year is None:
        raise ValueError("give the length of a year in the results' times, as in year=365.25")
    if not -1 < rate < 1:
        raise ValueError("give the yearly rate as a fraction, such as 0.08")
    years = total.index.to_numpy(float) / year
    return float(np.sum(_increments(total) * (1 + rate) ** -years))


SERIES_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "discounted": _discounted,
    "diff": _increments,
    "last": _last,
    "mean": np.mean,
    "sum": np.sum,
}


def check_formula(formula: str) -> None:
    """Refuse a formula for its grammar. Its names are known only once a run is read."""
    names = [name for name in _NAME.findall(formula) if name not in _KEYWORDS]
    Expression.of(formula, names, SERIES_FUNCTIONS)


def derive(output: Output, known: Mapping[str, Any], history: History, open_ended: bool) -> Value:
    """A formula's output, from the ``known`` inputs and outputs, or else the results' vectors."""
    assert output.formula is not None
    try:
        result, curves = _evaluated(output.formula, known, history)
    except InputError as error:
        raise ColumnError(f"The formula of {output.vector}: {error}") from None
    if isinstance(result, int | float) and math.isfinite(result):
        if output.at is not None:
            raise ColumnError(f"The formula of {output.vector} gives one number. Remove its at.")
        return float(result)
    if isinstance(result, pd.Series):  # a total has day 0, which the other vectors may lack
        result = result[result.notna().to_numpy() | (result.index != 0)]
    if not isinstance(result, pd.Series) or not np.isfinite(result.to_numpy(float)).all():
        raise ColumnError(
            f"The formula of {output.vector} does not give finite numbers. Check for a division "
            "by zero, and that the series in it have the same moments."
        )
    held = any(curve.held for curve in curves.values())
    uses_series_output = any(name in known for name in curves)
    if uses_series_output and output.at is None and output.reduce is None:
        alike = (x.labels for x in curves.values() if x.series.index.equals(result.index))
        return Curve(result, held, next(alike, None))
    return taken(Curve(result, held), output, history, open_ended)


def _evaluated(
    formula: str, known: Mapping[str, Any], history: History
) -> tuple[Any, dict[str, Curve]]:
    """The formula's value, and the curves that went into it, by name."""
    values = _with_moments(known)
    expression = Expression.of(formula, [*values, *history.names], SERIES_FUNCTIONS)
    curves = {}
    for name in expression.names.values():
        if name not in values:
            values[name] = Curve(history.series(name), history.holds(name))
            if not history.is_whole(name):
                raise InputError(f"{name} needs the history before the restart.")
        if isinstance(values[name], Curve):
            curves[name] = values[name]
            series = curves[name].series
            is_number = len(history.table) == 1 and name in history.table and name not in known
            values[name] = series.iloc[0] if is_number else series
    discounted = partial(_discounted, year=DAYS_A_YEAR if history.start else None)
    return expression(values, **{**SERIES_FUNCTIONS, "discounted": discounted}), curves


def _with_moments(known: Mapping[str, Any]) -> dict[str, Any]:
    """``known``, and each moment of its series under a name such as oil@2030-01-01."""
    values = dict(known)
    for name, curve in known.items():
        if isinstance(curve, Curve) and curve.labels:
            values |= curve.columns(name)
    return values
