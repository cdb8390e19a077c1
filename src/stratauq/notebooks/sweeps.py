"""Run a notebook at every point of a grid of parameters."""

import io
import itertools
import json
import math
import os
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
import nbformat
import pandas as pd
import papermill
from matplotlib.figure import Figure
from nbformat import NotebookNode
from traitlets.config import Config

from stratauq import plots
from stratauq.cases.runs import source_version
from stratauq.ensembles import STORE, count_workers, digest, occupied, run_ensemble
from stratauq.errors import InputError, LimitError, ParameterError, RunError
from stratauq.formats import FOLDER, table_text, write_files
from stratauq.notebooks.parameters import assignments, converted
from stratauq.notebooks.results import RESULTS
from stratauq.notebooks.sources import possible_paths, watched, working_folder

MAX_POINTS = 100_000
TABLE = "results.csv"
PLOT = "results.png"
MAX_PLOTTED = 24  # headline numbers
PANELS_ACROSS = 3  # where one parameter varies; with several, each has a column
PANEL_WIDTH, PANEL_HEIGHT = 3.2, 2.6  # inches


def sweep(
    notebook: str | Path,
    grid: Mapping[str, Sequence[Any]],
    out: str | Path,
    workers: int | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Run ``notebook`` for every combination of the values in ``grid``.

    Each run gets a folder under ``out`` as its ``output_dir``, which also receives the executed
    notebook. Points that an earlier sweep finished, with the same notebook, named files and
    stratauq, are not run again. It runs in its own folder, unless the files that it names are in
    the current one.

    Returns
    -------
    pandas.DataFrame
        One row a run: the parameters, the top-level values of its results.json, and its folder.
        The same table is written to results.csv in ``out``, and plotted in results.png.

    Raises
    ------
    RunError
        If a run failed, once the others are done and results.csv is written.
    """
    notebook, out = Path(notebook).resolve(), Path(out).resolve()
    content, defaults = _read(notebook)
    design = _design(grid, defaults)
    code = "\n".join(cell.source for cell in content.cells if cell.cell_type == "code")
    names = possible_paths(content, design.to_numpy().flat)
    home = working_folder(notebook, names)
    with occupied(out), watched(home, names, out) as label:
        version = digest(code + source_version() + label)
        if (out / TABLE).exists() and not (out / STORE).exists():
            raise InputError(f"{out} has a {TABLE} that no sweep wrote. Choose another --out.")
        table = run_ensemble(
            partial(_execute, content, notebook.name, home, out, version),
            design,
            out / STORE,
            version=version,
            workers=workers if executor else min(count_workers(workers), len(design)),
            executor=executor,
            isolate=True,
            keep_failed=True,
        )
        table = table.assign(**design.dropna(axis=1).infer_objects())
        _write(table, design, out)
    # A notebook may have a result of its own called "error", but only a failure has no folder.
    folders = table.get(_folder_column(grid))
    failed = table if folders is None else table[folders.isna()]
    if len(failed):
        raise RunError(
            f"{len(failed)} of {len(table)} runs failed. The first: {failed['error'].iloc[0]}\n"
            f"All runs are listed in {out / TABLE}; the same command retries the failed."
        )
    return table


def _design(grid: Mapping[str, Sequence[Any]], defaults: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each combination, with each value as the type of its default."""
    if "output_dir" in grid:
        raise ParameterError("The sweep gives each run its own output_dir: take it off the grid.")
    axes = [
        [converted({name: value}, defaults)[name] for value in values]
        for name, values in grid.items()
    ]
    count = math.prod(map(len, axes)) if axes else 0
    if not 0 < count <= MAX_POINTS:
        raise LimitError(f"The grid has {count:,} points. Give it from 1 to {MAX_POINTS:,}.")
    # As objects, since pandas would turn None and 5 into nan and 5.0.
    return pd.DataFrame(list(itertools.product(*axes)), columns=list(grid), dtype=object)


def _write(table: pd.DataFrame, design: pd.DataFrame, out: Path) -> None:
    unset = design.loc[:, design.isna().any()].map(str)  # None, not a blank among floats
    write_files({out / TABLE: table_text(table.assign(**unset))})
    if image := _plot(table, list(design)):
        write_files({out / PLOT: image})


def _read(notebook: Path) -> tuple[NotebookNode, dict[str, Any]]:
    """The notebook, and its parameters with their defaults."""
    try:
        content = nbformat.read(notebook, as_version=4)
        cells = content.cells
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"Cannot read {notebook} as an .ipynb notebook: {error}") from None
    tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        defaults = assignments(tagged[0]) if tagged else {}
    except SyntaxError as error:
        raise ParameterError(
            f"The parameters cell of {notebook.name} is not Python: {error}."
        ) from None
    if "output_dir" not in defaults:
        raise ParameterError(
            f"{notebook.name} needs a cell tagged 'parameters' that sets output_dir, the folder "
            "in which it writes results.json."
        )
    return content, defaults


def _execute(
    notebook: NotebookNode, name: str, home: Path, out: Path, version: str, point: dict[str, Any]
) -> dict[str, Any]:
    """Run the notebook at one point, in ``home``, and return its single values and its folder."""
    folder = out / "runs" / digest(version + json.dumps(point, sort_keys=True))
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")  # this environment's kernel
    (folder / RESULTS).unlink(missing_ok=True)  # from an attempt that then failed
    try:
        papermill.execute_notebook(
            notebook,
            folder / name,
            {**point, "output_dir": str(folder)},
            progress_bar=False,
            resources={"metadata": {"path": str(home)}},  # cwd= would move this whole process
            request_save_on_cell_execute=False,
            # Or other users of a shared machine could read the outputs.
            config=Config(KernelManager={"transport_encryption": "auto"}),
        )
    except papermill.PapermillExecutionError as error:
        raise RunError(f"{error.ename}: {error.evalue} (in {folder / name})") from None
    results = json.loads((folder / RESULTS).read_text())
    headline = {
        key: value
        for key, value in results.items()
        if key not in point and not isinstance(value, list | dict)
    }
    return {**headline, _folder_column(point): folder.relative_to(out).as_posix()}


def _folder_column(parameters: Collection[str]) -> str:
    return FOLDER if "folder" in parameters else "folder"


def _plot(table: pd.DataFrame, swept: list[str]) -> bytes | None:
    """Each headline number against each parameter. The seeds make the bands."""
    numbers = table.drop(columns=swept).select_dtypes("number").dropna(axis=1, how="all").columns
    table = table.assign(**table[swept].select_dtypes(exclude="number").map(str))
    varied = [name for name in swept if table[name].nunique() > 1] or swept
    settings = [name for name in varied if name != "seed"] or varied
    if numbers.empty:
        return None
    panels = list(itertools.product(numbers[:MAX_PLOTTED], settings))
    width = min(len(panels), PANELS_ACROSS if len(settings) == 1 else len(settings))
    height = math.ceil(len(panels) / width)
    with mpl.rc_context({**plots.STYLE, "text.parse_math": False}):
        figure = Figure((PANEL_WIDTH * width, PANEL_HEIGHT * height))
        for k, (number, setting) in enumerate(panels):
            ax = figure.add_subplot(height, width, k + 1)
            by = next((name for name in settings if name != setting), None)
            plots.repeat_bands(ax, table, setting, number, by)
            if by:
                ax.legend(title=by, fontsize="small")
        image = io.BytesIO()
        figure.savefig(image, format="png")
    return image.getvalue()
