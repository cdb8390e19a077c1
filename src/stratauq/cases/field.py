"""The 3-D field's ensemble: each realization in OPM Flow, and in our engine as its proxy."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq import flow
from stratauq.cases.field_deck import WELLS, write_deck
from stratauq.cases.runs import cached_runs, data_dir, rounded
from stratauq.formats import read_summary

N_RUNS = 300
DATES = pd.date_range("2030-07-01", "2040-01-01", freq="6MS")
INJECTORS = [name for name in WELLS if name.startswith("I")]
PRODUCERS = [name for name in WELLS if name.startswith("P")]
VECTORS = [
    *("FOPT", "FWPT", "FOPR", "FWPR", "FWCT"),
    *(f"{x}:{well}" for x in ("WOPT", "WOPR", "WWPR", "WWCT") for well in PRODUCERS),
    *(f"{x}:{well}" for x in ("WBHP", "WWIR") for well in INJECTORS),
]
PICTURED = 3  # the first realizations, whose sweep is kept
DIGITS = "%.4g"  # finer than Flow's own tolerances, and it keeps a table under a megabyte


def columns(summary: pd.DataFrame) -> dict[str, Any]:
    """One run's summary as a row: each vector at each date, as ``name@date``, and its unit."""
    reports = summary.loc[(DATES - summary.attrs["start"]).days]
    row: dict[str, Any] = {}
    for name in VECTORS:
        values = reports[name].round(3 if "WCT" in name else 1)
        row |= {f"{name}@{day:%Y-%m-%d}": x for day, x in zip(DATES, values, strict=True)}
        row[f"{name}_unit"] = summary.attrs["units"][name]
    return row


def model(row: Mapping[str, Any]) -> dict[str, Any]:
    """The series of ``row["realization"]`` in OPM Flow."""
    with tempfile.TemporaryDirectory() as folder:
        deck = write_deck(folder, row["realization"])
        command = ["flow", deck.name, "--threads-per-process=1"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return columns(read_summary(deck.with_suffix(".SMSPEC")))


def proxy(row: Mapping[str, Any]) -> dict[str, Any]:
    """The same series from our engine, as ``proxy:name@date``. Flow only reads the grid."""
    with tempfile.TemporaryDirectory() as folder:
        return proxy_columns(flow.run_deck(write_deck(folder, row["realization"])))


def proxy_columns(summary: pd.DataFrame) -> dict[str, Any]:
    """A proxy's summary as a row. Its units are the full run's."""
    return {f"proxy:{name}": x for name, x in columns(summary).items() if "@" in name}


def runs() -> pd.DataFrame:
    """One row a realization, with Flow's series and the proxy's, in the layout of runs.csv."""
    full, cheap = (pd.read_csv(data_dir() / f"{name}.csv") for name in ("field", "field_proxy"))
    return full.merge(cheap, on="realization")


def swept(realization: int) -> NDArray:
    """The rise in each cell's water saturation over the ten years, in our engine."""
    with tempfile.TemporaryDirectory() as folder:
        first, last = flow.deck_saturation(write_deck(folder, realization), [0, DATES[-1]])
    return last - first


def sweeps() -> NDArray:
    """The stored ``swept`` of the first realizations: shape (PICTURED, nx, ny, nz)."""
    return np.load(data_dir() / "field_sweep.npy").astype(float)


def save(name: str, table: pd.DataFrame) -> None:
    """Write data/<name>.csv, with totals as plain numbers and not in exponent form."""
    path = data_dir() / f"{name}.csv"
    rounded(table, DIGITS).to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def reproduce() -> None:
    """Remake this case's tables and pictures in data/, where OPM Flow is installed."""
    if not shutil.which("flow"):
        print("OPM Flow is not installed, so the field's runs stay as they are.", file=sys.stderr)
        return
    design = pd.DataFrame({"realization": range(N_RUNS)})
    save("field", cached_runs("field", model, design))
    save("field_proxy", cached_runs("field_proxy", proxy, design))
    pictures = np.array([swept(k) for k in range(PICTURED)], np.float16)
    np.save(data_dir() / "field_sweep.npy", pictures)
