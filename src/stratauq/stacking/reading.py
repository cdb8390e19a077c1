"""The checks on a surrogate's tables. Only a proxy, and a series' later times, may be missing."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError, LimitError, some
from stratauq.inputs import Inputs, check_inputs, training_table
from stratauq.runs import MIN_RUNS

MAX_INPUTS = 1000


def proxy_apart(X: Any, names: list[str]) -> tuple[Any, dict[str, NDArray]]:
    """``X`` with zeros for its proxy, and the proxy's own columns: NaN where it failed."""
    given = {x: np.asarray(X[x], float) for x in names if x in getattr(X, "columns", ())}
    proxy = {name: np.where(np.isfinite(values), values, np.nan) for name, values in given.items()}
    return X.assign(**dict.fromkeys(proxy, 0.0)) if proxy else X, proxy


def read_runs(
    model: Any, X: Any, y: Any, proxy: list[str]
) -> tuple[pd.DataFrame, NDArray, Inputs | None]:
    """The inputs, the outputs, and the laws that the ``AutoSurrogate`` declares, if any."""
    special = [*(model.fields or ()), *proxy]
    declared = names = None
    if model.inputs is not None and (model.inputs or not special):
        declared = {x: law for x, law in check_inputs(model.inputs).items() if x not in special}
        names = [*declared, *special]
    (filled, cheap), unreached = proxy_apart(X, proxy), _unreached(y)
    known = pd.DataFrame(y).mask(unreached, 0) if unreached.any() else y
    table, outputs = training_table(
        model, filled, known, names=names, min_runs=MIN_RUNS, multi_output=True
    )
    table, outputs = table.assign(**cheap), np.where(unreached, np.nan, outputs)
    if missing := [name for name in special if name not in table]:
        raise ColumnError(f"X lacks the column {some(missing)}; it has {some(table.columns)}.")
    if len(proxy) not in (0, 1, outputs.size // len(table)):
        raise InputError("proxy must name one column, or one for each time of y.")
    for name, scores in (model.fields or {}).items():
        if not isinstance(scores, pd.DataFrame) or not np.isfinite(scores.to_numpy()).all():
            raise InputError(f"fields[{name!r}] must be a DataFrame of finite coordinates.")
    if table.shape[1] - len(proxy) > MAX_INPUTS:
        raise LimitError(
            f"{table.shape[1]:,} inputs are past the limit of {MAX_INPUTS:,}. If they are the "
            "cells of a field, reduce them with KernelPCA first."
        )
    if model.bounds and ((outputs < model.bounds[0]) | (outputs > model.bounds[1])).any():
        raise InputError(f"Some runs lie outside bounds={model.bounds}. Widen them.")
    return table, outputs, declared


def _unreached(y: Any) -> NDArray:
    """Where a series lacks a time that other runs have, in a run that has others."""
    values = np.asarray(y)
    if values.ndim != 2 or values.dtype.kind != "f":
        return np.zeros((), dtype=bool)
    missing = np.isnan(values)
    return missing & ~missing.all(axis=0) & ~missing.all(axis=1, keepdims=True)
