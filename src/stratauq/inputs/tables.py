"""The checks that every estimator makes of a table of runs.

scikit-learn is imported where it is used, so that a command that does not fit never loads it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError, SupportError, TooFewRunsError, some

FEW_VALUES = 8  # up to this many distinct values, a column holds levels; a convention


def is_text(column: pd.Series) -> bool:
    """Whether a column holds levels (text, booleans, a pandas category), not quantities."""
    return column.dtype.kind not in "fiu"


def level_codes(column: pd.Series, levels: Sequence[Any]) -> NDArray[np.intp]:
    """Each value's position in ``levels``; any other value is refused by name."""
    codes = pd.Index(levels, dtype=object).get_indexer(column.astype(object))
    if (unknown := codes < 0).any():
        raise SupportError(
            f"Input {column.name!r} has the unknown level {some(column[unknown].unique())} in "
            f"rows {some(column.index[unknown])}. Its levels are {some(levels, 12)}: correct the "
            "spelling, or fit again with runs at the new level."
        )
    return codes


def group_masks(
    names: Sequence[str], groups: Mapping[str, Sequence[str]] | None
) -> dict[str, NDArray[np.bool_]]:
    """Which of ``names`` each group holds. By default each name is a group of its own."""
    if groups is None:
        groups = {name: [name] for name in names}
    masks = {}
    for label, members in groups.items():
        members = [members] if isinstance(members, str) else members
        if unknown := [name for name in members if name not in names]:
            raise ColumnError(f"Group {label!r} names {unknown}; the inputs are {names}.")
        masks[label] = np.array([name in members for name in names])
    return masks


def training_table(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    names: Sequence[str] | None = None,
    min_runs: int = 2,
    multi_output: bool = False,
) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """Check the runs that ``estimator`` is fitted to, and note their columns on it.

    Sets ``input_names_``, ``n_features_in_`` and, for a table with names, ``feature_names_in_``.
    The columns of a plain array are ``names`` in order, or else x0, x1, ...

    Returns
    -------
    table : pandas.DataFrame
        The inputs, with no missing value.
    outputs : numpy.ndarray
        Shape (runs,), or (runs, outputs) if ``y`` is 2-D and ``multi_output`` is set.
    """
    if y is None:
        raise InputError("The fit requires y to be passed, but the target y is None.")
    table = _table(estimator, X, names)
    if _has_names(X) and (extra := X.columns.difference(table.columns)).size:
        raise ColumnError(
            f"The table has columns with no declared law: {some(extra)}. Declare them in inputs, "
            "or leave them out with X[list(inputs)]."
        )
    outputs = _outputs(X, y, table, multi_output)
    if len(table) < min_runs:
        raise TooFewRunsError(
            f"{type(estimator).__name__} needs at least {min_runs} runs, and got "
            f"n_samples={len(table)}. Add runs."
        )
    estimator.input_names_ = list(table.columns)
    estimator.n_features_in_ = table.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if _has_names(X):
        estimator.feature_names_in_ = table.columns.to_numpy(dtype=object)
    return table, outputs


def prediction_table(estimator: Any, X: Any) -> pd.DataFrame:
    """The fitted estimator's inputs in ``X``, matched by name; other columns are ignored."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(estimator)
    return _table(estimator, X, estimator.input_names_)


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def _array(values: Any, **options: Any) -> NDArray:
    from sklearn.utils.validation import check_array

    try:
        return check_array(values, ensure_all_finite=False, **options)
    except ValueError as error:
        raise InputError(f"{options['input_name']} cannot be used: {error}") from None


def _outputs(X: Any, y: Any, table: pd.DataFrame, multi_output: bool) -> NDArray[np.float64]:
    """``y`` as an array, with a finite row for each run of the ``table`` made from ``X``."""
    from sklearn.utils.validation import column_or_1d

    outputs = _array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    if not multi_output:
        outputs = column_or_1d(outputs, warn=True)
    if len(outputs) != len(table):
        raise InputError(f"X has {len(table)} runs but y has {len(outputs)}: give one row a run.")
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        _refuse_shuffled_rows(X.index, y.index)
    failed = ~np.isfinite(outputs.reshape(len(table), -1)).all(axis=1)
    if failed.any():
        raise InputError(
            f"The output y is NaN or infinite in rows {some(table.index[failed])}. "
            "Leave those runs out of both X and y."
        )
    return outputs


def _table(estimator: Any, X: Any, names: Sequence[str] | None) -> pd.DataFrame:
    table = _by_name(X, names) if _has_names(X) else _by_position(estimator, X, names)
    table = table.infer_objects()
    _refuse_missing(table)
    return table


def _by_name(X: pd.DataFrame, names: Sequence[str] | None) -> pd.DataFrame:
    if X.columns.has_duplicates:
        raise ColumnError(f"Rename the repeated {some(X.columns[X.columns.duplicated()])}.")
    if names is None:
        return X
    if missing := [name for name in names if name not in X.columns]:
        raise ColumnError(
            f"The table lacks the column {some(missing)}. It has {some(X.columns, 12)}: "
            "rename or add columns to match the inputs."
        )
    return X[list(names)]


def _by_position(estimator: Any, X: Any, names: Sequence[str] | None) -> pd.DataFrame:
    # Only declared inputs can tell an array's levels from numbers.
    declared = getattr(estimator, "inputs", None) is not None
    if declared and isinstance(X, list):
        X = np.array(X, dtype=object)
    values = _array(X, dtype=None if declared else np.float64, input_name="X")
    if names is None:
        names = [f"x{column}" for column in range(values.shape[1])]
    if values.shape[1] != len(names):
        raise ColumnError(
            f"X has {values.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{len(names)} features as input: {some(names, 12)}."
        )
    return pd.DataFrame(values, columns=list(names), copy=False)


def _refuse_missing(table: pd.DataFrame) -> None:
    all_floats = all(dtype.kind == "f" for dtype in table.dtypes)
    if all_floats and np.isfinite(table.to_numpy(float)).all():  # the usual case, at one go
        return
    for name, column in table.items():
        values = column.to_numpy()
        unusable = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
        if unusable.any():
            raise InputError(
                f"Input {name!r} is NaN or infinite in rows {some(table.index[unusable])}. "
                "Fill in those values or leave the runs out."
            )


def _refuse_shuffled_rows(of_inputs: pd.Index, of_outputs: pd.Index) -> None:
    if not of_inputs.equals(of_outputs) and set(of_inputs) == set(of_outputs):
        raise InputError(
            "X and y have the same row labels in different orders. Pass y.loc[X.index] to match "
            "them by label, or y.to_numpy() to match them by position."
        )
