"""The cases' simulator runs: read from data/ where they are there, and simulated where not."""

import hashlib
import os
from functools import cache
from pathlib import Path

import pandas as pd

from stratauq.ensembles import Model, run_ensemble, run_key
from stratauq.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
DIGITS = "%.6g"  # designs are rounded to this, so that a table holds its inputs exactly


def data_dir() -> Path:
    """The folder of committed tables, wherever the caller's working directory is."""
    for folder in (PACKAGE / "data", PACKAGE.parents[1] / "data"):  # installed; in a checkout
        if folder.is_dir():
            return folder
    raise InputError("The data/ folder is missing: install stratauq from a complete checkout.")


def cache_dir() -> Path:
    """Where runs that data/ lacks are kept: ``STRATAUQ_CACHE``, or .cache beside data/."""
    return Path(os.environ.get("STRATAUQ_CACHE") or data_dir().parent / ".cache")


@cache
def source_version() -> str:
    """A digest of the package's code, so that an edit never meets results from before it."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


def simulated(name: str, model: Model, design: pd.DataFrame) -> pd.DataFrame:
    """``design`` and the model's outputs, from data/<name>.csv or else from simulation."""
    design = rounded(design).reset_index(drop=True)
    table = _stored(name, design)
    missing = design.drop(index=table.index)
    if missing.empty:
        return table
    new = rounded(cached_runs(name, model, missing))
    return new if table.empty else pd.concat([table, new]).sort_index()


def remake(name: str, model: Model, design: pd.DataFrame) -> None:
    """Simulate ``design`` into data/<name>.csv. If stopped, it resumes from the cache."""
    table = rounded(cached_runs(name, model, rounded(design)))
    text = table.to_csv(index=False, float_format=DIGITS, lineterminator="\n")
    (data_dir() / f"{name}.csv").write_bytes(text.encode())


def cached_runs(name: str, model: Model, design: pd.DataFrame) -> pd.DataFrame:
    """``design`` and the model's outputs from today's code, whatever data/ holds."""
    return run_ensemble(model, design, cache_dir() / f"{name}.sqlite", version=source_version())


def rounded(table: pd.DataFrame, digits: str = DIGITS) -> pd.DataFrame:
    """The table as it would read back from a file written in this format."""
    floats = table.select_dtypes("float")
    return table.assign(**floats.map(lambda value: float(digits % value)))


def _stored(name: str, design: pd.DataFrame) -> pd.DataFrame:
    """Those rows of ``design`` that data/<name>.csv holds, with their outputs."""
    path = data_dir() / f"{name}.csv"
    if not path.exists():
        return design[:0]
    stored = rounded(pd.read_csv(path, keep_default_na=False, na_values=[""]))  # "None" is a level
    if not set(design.columns) <= set(stored.columns):
        return design[:0]
    position = {key: row for row, key in enumerate(_keys(stored[design.columns]))}
    rows = pd.Series([position.get(key) for key in _keys(design)], dtype=float).dropna()
    outputs = stored.drop(columns=design.columns).iloc[rows.astype(int)].set_axis(rows.index)
    return design.loc[rows.index].join(outputs)


def _keys(table: pd.DataFrame) -> list[str]:
    return [run_key(row) for row in table.to_dict("records")]
