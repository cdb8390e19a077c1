"""``stratauq predict``: a saved model at new points."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError
from stratauq.formats import MARKERS, read_table
from stratauq.saving import load
from stratauq.stacking import AutoSurrogate

OUTSIDE = "outside"


def predict(model: str | Path, points: str | Path, level: float = 0.9) -> pd.DataFrame:
    """The table ``points``, with a column for each output of the model file.

    An ``AutoSurrogate`` adds the ends of each interval, and marks the rows that are far
    ``outside`` its runs. A name that the table already has gets the ending ``_predicted``.
    """
    models = _models(model)
    table = read_table(points)
    inputs = table.mask(table.isin(MARKERS))
    columns: dict[str, NDArray] = {}
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # OUTSIDE says it
            for name, fitted in models.items():
                columns |= _predictions(fitted, _unused(name, table), inputs, level)
            far = [x.outside(inputs) for x in models.values() if isinstance(x, AutoSurrogate)]
    except InputError as error:
        raise type(error)(f"{points}: {error}") from None
    if far:
        columns[_unused(OUTSIDE, table)] = np.any(far, axis=0)
    return pd.concat([table, pd.DataFrame(columns, table.index)], axis=1).reset_index(drop=True)


def _models(path: str | Path) -> dict[str, Any]:
    """The estimators of a model file, by their output's name."""
    models = load(path)
    if not isinstance(models, dict):
        models = {getattr(models, "output_label_", "prediction"): models}
    for fitted in models.values():
        if not hasattr(fitted, "predict"):
            raise InputError(f"{path} holds a {type(fitted).__name__}, which predicts no output.")
    return models


def _unused(name: str, table: pd.DataFrame) -> str:
    """``name``, lengthened until it is neither a column nor a series of ``table``."""
    taken = {column.split("@")[0] for column in table} | set(table)
    while name in taken:
        name += "_predicted"
    return name


def _predictions(fitted: Any, name: str, inputs: pd.DataFrame, level: float) -> dict[str, NDArray]:
    """The columns name, name_low and name_high; for a series, each of them at every time."""
    parts = {name: fitted.predict(inputs)}
    if isinstance(fitted, AutoSurrogate):
        parts[f"{name}_low"], parts[f"{name}_high"] = fitted.predict_interval(inputs, level)
    times = getattr(fitted, "output_names_", None)
    endings = [f"@{time}" for time in times] if times else [""]
    return {
        label + ending: column
        for label, values in parts.items()
        for ending, column in zip(endings, np.reshape(values, (len(inputs), -1)).T, strict=True)
    }
