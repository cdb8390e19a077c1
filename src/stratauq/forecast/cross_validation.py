"""A ``Fitted`` from any scikit-learn regressor."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from stratauq.chaos import N_FOLDS
from stratauq.errors import InputError, TooFewRunsError
from stratauq.forecast.fitted import Fitted, Predictor
from stratauq.forecast.limits import runs_limits
from stratauq.inputs import Correlations, Inputs, Space, check_inputs, observed_space
from stratauq.runs import MIN_RUNS


def held_out(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    inputs: Inputs | None = None,
    correlations: Correlations | None = None,
    seed: int = 0,
) -> Fitted:
    """Fit copies of any scikit-learn regressor to all the runs, and to each four fifths of them.

    Parameters
    ----------
    estimator
        Any tuning that it does inside ``fit`` is repeated in each fold.
    X, y
        The inputs (runs, inputs) and the output: (runs,), or (runs, times) for a series.
    groups
        Runs with the same label are held out together.
    inputs, correlations
        The laws of the columns of ``X``. By default they are taken from the runs.
    """
    table, values = pd.DataFrame(X).rename(columns=str), np.asarray(y, dtype=float)
    labels = np.arange(len(table)) if groups is None else pd.factorize(np.asarray(groups))[0]
    if not len(table) == len(values) == len(labels) or not np.isfinite(values).all():
        raise InputError("Give each row of X one finite y and one group: leave failed runs out.")
    if len(table) < MIN_RUNS or len(set(labels)) < N_FOLDS:
        raise TooFewRunsError(f"At least {MIN_RUNS} runs in {N_FOLDS} groups are needed. Add runs.")
    if inputs is not None and set(check_inputs(inputs)) != set(table.columns):
        raise InputError(f"inputs must give a law for each of {list(table.columns)}, and no other.")

    def trained(rows: Any) -> Predictor:
        model = clone(estimator).fit(table.iloc[rows], values[rows])
        return lambda points: np.reshape(model.predict(points[table.columns]), (len(points), -1))

    actual = values.reshape(len(table), -1)
    predicted, folds = np.empty_like(actual), []
    for kept, left in GroupKFold(N_FOLDS, shuffle=True, random_state=seed).split(table, y, labels):
        folds.append(trained(kept))
        predicted[left] = folds[-1](table.iloc[left])
    settings = np.column_stack([table.select_dtypes("float"), labels])
    return Fitted(
        inputs=table,
        actual=actual,
        held_out=predicted,
        held_spread=np.ones_like(actual),
        predict=trained(slice(None)),
        spread=lambda points: np.ones((len(points), actual.shape[1])),
        needs=list(table.columns),
        folds=tuple(folds),
        groups=labels,
        fair=np.ones(len(table), dtype=bool),
        limits=runs_limits(actual, predicted, settings),
        space=observed_space(table) if inputs is None else Space.of(inputs, correlations),
        estimated=inputs is None,
        times=None if values.ndim == 1 else list(pd.DataFrame(y).columns),
    )
