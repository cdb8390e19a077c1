"""The ``stratauq`` command. Scientific packages are imported only once a command needs them."""

import argparse
import io
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from stratauq.errors import ParameterError, RunError, StratauqError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    options = vars(parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a letter loses no result
        sys.stdout.reconfigure(errors="backslashreplace")
    # A batch system's stop is handled like Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.pop("command")(**options)
    except (StratauqError, OSError) as error:
        print(f"stratauq: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("stratauq: stopped. The same command carries on from here.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def parser() -> argparse.ArgumentParser:
    """The commands and their options."""
    top = argparse.ArgumentParser(
        prog="stratauq", description="Forecasts with error bars from few simulator runs."
    )
    commands = top.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(work: Callable[..., None]) -> Callable[..., Any]:
        sub = commands.add_parser(work.__name__[1:], help=work.__doc__, description=work.__doc__)
        sub.set_defaults(command=work)
        return sub.add_argument

    add = command(_analyze)
    names: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME"}
    add("runs", help="a CSV, TSV or .xlsx table with one row a run")
    add("results", nargs="?", help="a second table with the outputs, joined by id")
    add("--output", required=True, **names, help="a column to forecast; repeat for several")
    add("--out", required=True, metavar="DIR", help="the folder for the report and the model")
    add("--inputs", metavar="STUDY", help="a study file with the laws (default: from the runs)")
    add("--threshold", type=float, action="append", metavar="X", help="the chance of passing X")
    add("--id", metavar="NAME", help="the column that names the runs or their realizations")
    add("--use", **names, help="a column that is an input, whatever it looks like")
    add("--ignore", **names, help="a column that is not an input")
    add("--category", **names, help="an input whose numbers are the names of levels")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--fields", metavar="DIR", help="a folder with one field file for each realization")
    add("--keyword", metavar="NAME", help="the property to read from those files, such as PERMX")
    add("--shape", type=int, nargs=3, metavar=("NX", "NY", "NZ"), help="their grid, as a check")
    add("--active", metavar="FILE", help="a file with their ACTNUM")
    add("--seed", type=int, default=0, help="seeds the folds and the sampling")

    add = command(_predict)
    add("model", help="a model.json")
    add("points", help="a table with a column for each input")
    add("--out", metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--level", type=float, default=0.9, help="the share that intervals hold (default: 0.9)")

    run = command(_run)
    run("study", help="a study.toml")
    run("--skip-failed", action="store_true", help="do not try the failed runs again")

    add = command(_collect)
    add("study", help="a study.toml that says what to read")
    add("folders", nargs="+", help="run folders, or a pattern such as 'real-*'")
    add("--out", required=True, metavar="DIR", help="the folder for runs.csv")

    sweep = command(_sweep)
    sweep("notebook", help="an .ipynb file with a parameters cell")
    sweep("--grid", action="append", required=True, metavar="NAME=A,B", help="repeat for each")
    for add in (run, sweep):
        add("--out", required=True, metavar="DIR", help="the folder for the runs and their table")
        add("--workers", type=int, metavar="N", help="runs at once (default: one per core)")
        add("--scheduler", metavar="ADDRESS", help="a dask scheduler to do the runs")
    return top


def _analyze(**options: Any) -> None:
    """forecast from a table of runs, and write a report"""
    from stratauq.study import analyze

    print(analyze(**options, progress=True, announce=partial(print, flush=True)))
    print(f"The report is {Path(options['out']) / 'report.html'}")


def _predict(model: str, points: str, out: str | None, level: float) -> None:
    """apply a saved model to new points"""
    from stratauq.formats import files, table_text
    from stratauq.study import predict

    files.refuse_overwriting([out] if out else [], [model, points])
    text = table_text(predict(model, points, level))
    files.write_files({Path(out): text}) if out else print(text, end="")


def _run(
    study: str, out: str, workers: int | None, scheduler: str | None, skip_failed: bool
) -> None:
    """run your simulator over a design"""
    from stratauq.study import run

    with _executor(scheduler) as executor:
        table = run(study, out, workers=workers, executor=executor, retry_failed=not skip_failed)
    _tell(table, study, out)


def _collect(study: str, folders: list[str], out: str) -> None:
    """make the table of runs that already exist"""
    from stratauq.study import collect

    _tell(collect(study, folders, out), study, out)


def _sweep(
    notebook: str, grid: list[str], out: str, workers: int | None, scheduler: str | None
) -> None:
    """run a notebook over a grid of parameters"""
    values: dict[str, list[str]] = {}
    for entry in grid:
        name, equals, listed = map(str.strip, entry.partition("="))
        if not equals or name in values:
            raise ParameterError(f"Give each parameter once, as --grid NAME=A,B; got {entry!r}.")
        # Commas inside brackets belong to a list.
        values[name] = [value.strip() for value in re.split(r",(?![^\[(]*[\])])", listed)]
    try:
        from stratauq.notebooks import sweep
    except ModuleNotFoundError as error:
        raise StratauqError(
            f"sweep needs {error.name}: pip install '.[book]' in the checkout."
        ) from None
    with _executor(scheduler) as executor:
        table = sweep(notebook, values, out, workers, executor)
    print(f"{len(table)} runs are in {Path(out) / 'results.csv'}")


def _executor(scheduler: str | None) -> Any:
    from stratauq.ensembles import cluster

    return cluster(scheduler) if scheduler else nullcontext()


def _tell(table: Any, study: str, out: str) -> None:
    failed = table[table["run_status"] == "failed"]
    print(f"{len(table) - len(failed)} of {len(table)} runs finished: {Path(out) / 'runs.csv'}")
    for _, row in failed.head(5).iterrows():
        print(f"Failed in {row['run_folder']}: {row['run_error']}", file=sys.stderr)
    if len(failed) == len(table):
        raise RunError(f"Every run failed. Mend {study} or the simulator, and start again.")
