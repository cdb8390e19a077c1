"""Run a notebook at every point of a grid of parameters."""

import hashlib
import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import nbformat
import pandas as pd
import papermill

from stratauq.cases.runs import source_version
from stratauq.ensembles import run_ensemble
from stratauq.errors import InputError, LimitError, ParameterError, RunError
from stratauq.notebooks.parameters import assignments, converted

MAX_POINTS = 100_000


def sweep(
    notebook: str | Path,
    grid: Mapping[str, Sequence[Any]],
    out: str | Path,
    workers: int | None = None,
) -> pd.DataFrame:
    """Run ``notebook`` for every combination of the values in ``grid``.

    Each run gets a folder under ``out`` as its ``output_dir``, which also receives the executed
    notebook. Points that an earlier sweep finished, with the same notebook and the same
    stratauq, are not run again.

    Returns
    -------
    pandas.DataFrame
        One row a run: the parameters, the top-level values of its results.json, and its folder.
        The same table is written to results.csv in ``out``.

    Raises
    ------
    RunError
        If a run failed, once the others are done and results.csv is written.
    """
    notebook, out = Path(notebook).resolve(), Path(out).resolve()
    defaults, code = _read(notebook)
    if "output_dir" in grid:
        raise ParameterError("The sweep gives each run its own output_dir: take it off the grid.")
    values = {
        name: [converted({name: value}, defaults)[name] for value in options]
        for name, options in grid.items()
    }
    if not 0 < (count := math.prod(map(len, values.values())) * bool(values)) <= MAX_POINTS:
        raise LimitError(f"The grid has {count:,} points. Give it from 1 to {MAX_POINTS:,}.")
    design = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    version = _digest(code + source_version())
    workers = min(joblib.cpu_count() if workers is None else workers, count)
    model = partial(_execute, notebook, out, version, workers)
    table = run_ensemble(
        model, design, out / "runs.sqlite", version=version, workers=workers, keep_failed=True
    )
    table.map(_as_text).to_csv(out / "results.csv", index=False)
    if "error" in table and (errors := table["error"].dropna()).map(type).eq(str).any():
        raise RunError(
            f"{len(errors)} of {count} runs failed. The first: {errors.iloc[0]}\n"
            f"All runs are listed in {out / 'results.csv'}; the same command retries the failed."
        )
    return table


def _read(notebook: Path) -> tuple[dict[str, Any], str]:
    """The notebook's parameters with their defaults, and all its code."""
    try:
        cells = nbformat.read(notebook, as_version=4).cells
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"Cannot read {notebook} as an .ipynb notebook: {error}") from None
    tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    if not tagged or "output_dir" not in (defaults := assignments(tagged[0])):
        raise ParameterError(
            f"{notebook.name} needs a cell tagged 'parameters' that sets output_dir, the folder "
            "in which it writes results.json."
        )
    return defaults, "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def _execute(
    notebook: Path, out: Path, version: str, workers: int, point: dict[str, Any]
) -> dict[str, Any]:
    folder = out / "runs" / _digest(version + json.dumps(point, sort_keys=True))
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")  # this environment's kernel
    if workers > 1:  # this is then a worker process, whose kernel gets its share of the cores
        os.environ.setdefault("LOKY_MAX_CPU_COUNT", str(max(1, joblib.cpu_count() // workers)))
    try:
        papermill.execute_notebook(
            notebook,
            folder / notebook.name,
            {**point, "output_dir": str(folder)},
            progress_bar=False,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        raise RunError(f"{error.ename}: {error.evalue} (in {folder / notebook.name})") from None
    results = json.loads((folder / "results.json").read_text())
    headline = {
        name: value
        for name, value in results.items()
        if name not in point and not isinstance(value, list | dict)
    }
    return {**headline, "folder": folder.relative_to(out).as_posix()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value
