"""The tables that the guide analyses."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from stratauq.cases import co2
from stratauq.cases.runs import DIGITS, cache_dir, data_dir
from stratauq.formats import ERROR, FOLDER

N_RUNS = 60


def remake_storage() -> None:
    """Remake example_runs.csv: the first CO2 runs, with the gas at earlier years too."""
    runs = co2.runs().head(N_RUNS)
    years = [5, 10, 15, 20, 25]
    history = [co2.simulate(row, years).gas_phase for row in runs.to_dict("records")]
    series = pd.DataFrame(np.array(history), columns=[f"gas@{year}" for year in years])
    table = runs[[*co2.INPUTS, "gas_tonnes"]].join(series)
    table.rename_axis("run").to_csv(data_dir() / "example_runs.csv", float_format=DIGITS)


def reproduce() -> None:
    """Remake example_runs.csv and, where OPM Flow is installed, the runs of two examples."""
    remake_storage()
    if not shutil.which("flow"):
        print("OPM Flow is not installed, so its examples' runs are kept.", file=sys.stderr)
        return
    checkout = data_dir().parent
    flood = _runs_of(checkout / "examples/opm", "opm").drop(columns=FOLDER)
    flood.to_csv(data_dir() / "opm_example.csv", index=False, float_format="%.10g")
    # Its realizations are written beside its study file, so that is run from a copy.
    copy = shutil.copytree(checkout / "examples/proxy", cache_dir() / "proxy", dirs_exist_ok=True)
    subprocess.run([sys.executable, copy / "geology.py"], check=True)
    field = _runs_of(copy, "proxy_runs").drop(columns=[ERROR, FOLDER])
    field.to_csv(checkout / "examples/proxy/stored_runs.csv", index=False, float_format="%.7g")


def _runs_of(example: Path, name: str) -> pd.DataFrame:
    command = [sys.executable, "-m", "stratauq", "run", str(example / "study.toml")]
    subprocess.run([*command, "--out", cache_dir() / name], check=True)
    return pd.read_csv(cache_dir() / name / "runs.csv")
