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
    design = _rounded(design).reset_index(drop=True)
    path = data_dir() / f"{name}.csv"
    stored = pd.DataFrame()
    if path.exists():  # a level may be called "None"
        stored = _rounded(pd.read_csv(path, keep_default_na=False, na_values=[""]))
    if not set(design.columns) <= set(stored.columns):
        return _simulate(name, model, design)
    position = {key: row for row, key in enumerate(_keys(stored[design.columns]))}
    rows = pd.Series([position.get(key) for key in _keys(design)], dtype=float).dropna()
    outputs = stored.drop(columns=design.columns).iloc[rows.astype(int)].set_axis(rows.index)
    table = design.loc[rows.index].join(outputs)
    if len(table) < len(design):
        table = pd.concat([table, _simulate(name, model, design.drop(index=rows.index))])
    return table.sort_index()


def remake(name: str, model: Model, design: pd.DataFrame) -> None:
    """Simulate ``design`` into data/<name>.csv. If stopped, it resumes from the cache."""
    table = _simulate(name, model, _rounded(design))
    draft = cache_dir() / f"{name}.csv"
    table.to_csv(draft, index=False, float_format=DIGITS, lineterminator="\n")
    (data_dir() / draft.name).write_bytes(draft.read_bytes())


def _simulate(name: str, model: Model, design: pd.DataFrame) -> pd.DataFrame:
    store = cache_dir() / f"{name}.sqlite"
    return _rounded(run_ensemble(model, design, store, version=source_version()))


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    floats = table.select_dtypes("float")
    return table.assign(**floats.map(lambda value: float(DIGITS % value)))


def _keys(table: pd.DataFrame) -> list[str]:
    return [run_key(row) for row in table.to_dict("records")]
