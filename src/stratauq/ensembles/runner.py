"""Run a model over a design."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from stratauq.ensembles.store import RunStore, run_key
from stratauq.errors import InputError, RunError

Model = Callable[[dict[str, Any]], Mapping[str, Any]]


def run_ensemble(
    model: Model,
    design: pd.DataFrame,
    store: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    progress: bool = True,
    keep_failed: bool = False,
) -> pd.DataFrame:
    """Run ``model`` on each row of ``design`` that ``store`` does not already hold.

    Parameters
    ----------
    model
        Takes one row as a dict and returns a dict of named outputs.
    design
        One row a run. A run is known by its values, not its position.
    store
        A file that receives each result as it arrives, so that an interrupted or extended
        ensemble runs only what is missing. Failed runs are not stored, and so are tried again.
    version
        Required with ``store``: any text that you change whenever the model changes. Only runs
        of the same version are reused, and those of other versions are kept.
    workers
        Processes to use; by default one per core.
    progress
        Whether to show a progress bar.
    keep_failed
        By default a failure raises ``RunError`` once all other runs are done. If set, the
        failed rows are returned instead, with their reason in an ``error`` column.

    Returns
    -------
    pandas.DataFrame
        The design, followed by the outputs.
    """
    if store is not None and not version:
        raise InputError(
            "A store needs version='...', a label that you change whenever the model changes, "
            "so that an old model's results are never returned."
        )
    if not isinstance(design, pd.DataFrame) or design.columns.has_duplicates:
        raise InputError("The design must be a DataFrame with one uniquely named column an input.")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, got {workers}.")
    records = design.to_dict("records")
    keys = [run_key(row) for row in records]
    rows = dict(zip(keys, records, strict=True))
    failures: dict[str, str] = {}
    with closing(RunStore(store, version or "")) as runs:
        results = {key: outputs for key in rows if (outputs := runs.get(key)) is not None}
        missing = [key for key in rows if key not in results]
        pool = joblib.Parallel(
            max(1, min(workers or joblib.cpu_count(), len(missing))),
            return_as="generator_unordered",
            batch_size=1,  # a finished run must not wait for the rest of a batch to be stored
        )
        finished = pool(joblib.delayed(_attempt)(model, key, rows[key]) for key in missing)
        quiet = not (progress and missing)
        for key, outcome in tqdm(finished, total=len(missing), unit="run", disable=quiet):
            if isinstance(outcome, str):
                failures[key] = outcome
            else:
                runs.put(key, outcome)
                results[key] = outcome
    if failures and not keep_failed:
        key, reason = next(iter(failures.items()))
        raise RunError(
            f"{len(failures)} of {len(rows)} runs failed, such as {key}: {reason}\n"
            + ("The others are stored. " if store else "")
            + "Mend the model, or pass keep_failed=True to get the table with the failures marked."
        )
    outcomes = [results[key] if key in results else {"error": failures[key]} for key in keys]
    return pd.concat([design, pd.DataFrame(outcomes, index=design.index)], axis=1)


def _attempt(model: Model, key: str, row: dict[str, Any]) -> tuple[str, dict[str, Any] | str]:
    """One run's outputs as plain data, or the reason why it failed."""
    try:
        outputs = model(dict(row))
        if not isinstance(outputs, Mapping) or set(outputs) & set(row):
            raise TypeError("a model returns a dict of outputs, named differently from its inputs")
        return key, json.loads(json.dumps(dict(outputs), default=_plain))
    except Exception as error:  # whatever goes wrong in one run, the others go on
        return key, f"{type(error).__name__}: {error}"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"an output must be a number, text or an array, not {type(value).__name__}")
