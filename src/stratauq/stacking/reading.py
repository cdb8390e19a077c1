"""The checks on a surrogate's tables. Only a proxy, and a series' later times, may be missing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError, LimitError, some
from stratauq.inputs import Inputs, check_inputs, training_table
from stratauq.runs import MIN_RUNS

MAX_INPUTS = 1000


@dataclass(frozen=True)
class TrainingRuns:
    """Checked runs, in the order of their outputs, so that the order given does not matter.

    Attributes
    ----------
    order
        Each run's position as it was given.
    outputs, times
        Shape (runs, times), and the labels of a series.
    declared, proxy
        The laws, if any are given, and the proxy's columns among the ``inputs``.
    """

    order: NDArray
    inputs: pd.DataFrame
    outputs: NDArray
    times: list[Any] | None
    groups: NDArray | None
    fair: NDArray
    declared: Inputs | None
    proxy: list[str]


def proxy_columns(model: Any) -> list[str]:
    """Of an ``AutoSurrogate``, which may have one, several or none."""
    return [model.proxy] if isinstance(model.proxy, str) else list(model.proxy or ())


def proxy_apart(X: Any, names: list[str]) -> tuple[Any, dict[str, NDArray]]:
    """``X`` with zeros for its proxy, and the proxy's own columns: NaN where it failed."""
    given = {x: np.asarray(X[x], float) for x in names if x in getattr(X, "columns", ())}
    proxy = {name: np.where(np.isfinite(values), values, np.nan) for name, values in given.items()}
    return X.assign(**dict.fromkeys(proxy, 0.0)) if proxy else X, proxy


def read_runs(model: Any, X: Any, y: Any, groups: Any, fair: Any) -> TrainingRuns:
    """From the arguments of an ``AutoSurrogate``'s fit."""
    proxy = proxy_columns(model)
    lawless = [*(model.fields or ()), *proxy]
    declared = names = None
    if model.inputs is not None and (model.inputs or not lawless):
        declared = {x: law for x, law in check_inputs(model.inputs).items() if x not in lawless}
        names = [*declared, *lawless]
    # What may be missing is filled in for the checks that all estimators share, and then put back.
    filled, cheap = proxy_apart(X, proxy)
    unreached = _unreached(y)
    known = pd.DataFrame(y).mask(unreached, 0) if unreached.any() else y
    table, outputs = training_table(
        model, filled, known, names=names, min_runs=MIN_RUNS, multi_output=True
    )
    times = None if outputs.ndim == 1 else list(pd.DataFrame(y).columns)
    outputs = np.where(unreached, np.nan, outputs).reshape(len(table), -1)
    table = table.assign(**cheap)
    _check(model, table, outputs)
    for name, given in (("groups", groups), ("fair", fair)):
        if given is not None and np.shape(given) != (len(table),):
            raise InputError(f"{name} needs one entry for each of the {len(table)} runs.")
    order = np.lexsort(outputs.T)
    return TrainingRuns(
        order=order,
        inputs=(table if table.index.is_unique else table.reset_index(drop=True)).iloc[order],
        outputs=outputs[order],
        times=times,
        groups=None if groups is None else np.asarray(groups)[order],
        fair=np.ones(len(table), bool) if fair is None else np.asarray(fair, bool)[order],
        declared=declared,
        proxy=proxy,
    )


def _check(model: Any, table: pd.DataFrame, outputs: NDArray) -> None:
    proxy, fields = proxy_columns(model), model.fields or {}
    if missing := [name for name in (*fields, *proxy) if name not in table]:
        raise ColumnError(f"X lacks the column {some(missing)}; it has {some(table.columns)}.")
    if len(proxy) not in (0, 1, outputs.shape[1]):
        raise InputError("proxy must name one column, or one for each time of y.")
    for name, scores in fields.items():
        if not isinstance(scores, pd.DataFrame) or not np.isfinite(scores.to_numpy()).all():
            raise InputError(f"fields[{name!r}] must be a DataFrame of finite coordinates.")
    if table.shape[1] - len(proxy) > MAX_INPUTS:
        raise LimitError(
            f"{table.shape[1]:,} inputs are past the limit of {MAX_INPUTS:,}. If they are the "
            "cells of a field, reduce them with KernelPCA first."
        )
    if model.bounds and ((outputs < model.bounds[0]) | (outputs > model.bounds[1])).any():
        raise InputError(f"Some runs lie outside bounds={model.bounds}. Widen them.")


def _unreached(y: Any) -> NDArray:
    """Where a series lacks a time that other runs have, in a run that has others."""
    values = np.asarray(y)
    if values.ndim != 2 or values.dtype.kind != "f":
        return np.zeros((), dtype=bool)
    missing = np.isnan(values)
    return missing & ~missing.all(axis=0) & ~missing.all(axis=1, keepdims=True)
