"""``stratauq run`` and ``stratauq collect``: a study file in, runs.csv out."""

import sys
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import pandas as pd

from stratauq.ensembles import Schedule, collect_runs, count_workers, occupied, run_folders
from stratauq.errors import InputError
from stratauq.formats import FOLDER, refuse_overwriting, table_text, write_files
from stratauq.study.outputs import read_reader
from stratauq.study.plans import Plan
from stratauq.study.proxies import ProxyStudy
from stratauq.study.sections import read_study

RUNS = "runs.csv"


def run(
    study: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    retry_failed: bool = True,
    progress: bool = True,
) -> pd.DataFrame:
    """Run the simulator of a study file, and write runs.csv in ``out``.

    Finished runs are kept, so the same call does only what is missing. With a ``[proxy]``, that
    runs first, for the whole population, and the full runs are chosen among its runs. ``workers``
    is the number of runs at once. An ``executor`` needs workers that see ``out`` and the study's
    folder at the same paths.
    """
    plan = Plan.of(read_study(study))
    out = Path(out).resolve()
    count_workers(workers)  # refuses an impossible number before a folder is made
    _protect_table(out / RUNS, [plan.design_file.path] if plan.design_file else [])
    schedule = Schedule(workers, executor, retry_failed, progress, partial(print, file=sys.stderr))
    with occupied(out):
        if plan.proxy is None:
            table = plan.run_without_proxy(out, schedule)
        else:
            table = ProxyStudy(plan, plan.proxy, out, schedule).run()
        write_files({out / RUNS: table_text(table)})
    return table


def collect(study: str | Path, folders: str | Sequence[str], out: str | Path) -> pd.DataFrame:
    """Read the run folders that match the patterns ``folders``, and write runs.csv in ``out``.

    Each folder's inputs come from the study's ``parameters`` file, by default parameters.txt or
    parameters.json. With no such file the table has outputs only, to be joined by ``run_id``.
    """
    settings = read_study(study)
    reader = read_reader(settings)
    inputs = list(settings.get("inputs", dict, {}))
    patterns = [folders] if isinstance(folders, str | Path) else folders
    found = run_folders(list(map(str, patterns)))
    _protect_table(Path(out) / RUNS, [])
    table = collect_runs(found, reader, settings.texts("parameters"), inputs)
    write_files({Path(out) / RUNS: table_text(table)})
    return table


def _protect_table(path: Path, sources: list[Path]) -> None:
    """Refuse to replace a runs.csv that is an input, or that stratauq did not write."""
    refuse_overwriting([path], sources)
    if path.exists() and FOLDER.encode() not in path.read_bytes():
        raise InputError(f"{path} is not a table that stratauq wrote. Choose another --out.")
