"""The ``stratauq`` command. Scientific packages are imported only once a command needs them."""

import argparse
import io
import re
import shlex
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from stratauq.errors import AmbiguityError, InputError, ParameterError, RunError, StratauqError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    options = vars(parser().parse_args(_with_negatives_joined(words)))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a letter loses no result
        sys.stdout.reconfigure(errors="backslashreplace")
    # A batch system's stop is handled like Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.pop("command")(**options)
    except AmbiguityError as error:
        print(f"stratauq: {error.question}", file=sys.stderr)
        for meaning, keywords in error.answers:
            print(f"\n{meaning}:\n  {_command_with(words, options, keywords)}", file=sys.stderr)
        return 1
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

    def command(work: Callable[..., None], **how: Any) -> Callable[..., Any]:
        name, purpose = work.__name__[1:], work.__doc__
        sub = commands.add_parser(name, help=purpose, description=purpose, **how)
        sub.set_defaults(command=work)
        return sub.add_argument

    # An option that is not given is not passed on, so that the study file's setting stands.
    add = command(_analyze, argument_default=argparse.SUPPRESS)
    names: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add("runs", help="a CSV, TSV or .xlsx table of runs")
    add("results", nargs="?", help="a second table with the outputs, joined by id")
    add("--output", **names, help="a column or a series to forecast; repeat for several")
    add("--out", required=True, metavar="DIR", help="the folder for the report and the model")
    add("--inputs", metavar="STUDY", help="a study file with the laws, and any of these options")
    add("--threshold", type=float, action="append", metavar="X", help="the chance of passing X")
    add("--at", action="append", metavar="NAME=A,B", help="forecast at settings of a decision")
    add("--observed", metavar="FILE", help="a history to match, with name, value and error")
    add("--reserves", action="store_true", help="call the low case P90, as reserves reports do")
    add("--id", **names, help="the column that names runs or realizations; twice for two tables")
    add("--use", **names, help="a column that is an input, whatever it looks like")
    add("--ignore", **names, help="a column that is not an input, or a pattern such as 'WOPR*'")
    add("--category", **names, help="an input whose numbers are the names of levels")
    add("--failed", action="append", metavar="X", help="a failed run's value; COLUMN=X; or none")
    add("--where", action="append", metavar="NAME=A", help="keep only these rows")
    add("--time", metavar="NAME", help="the column of times, with a row for each run and time")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--fields", metavar="DIR", help="a folder with one field file for each realization")
    add("--keyword", metavar="NAME", help="the property to read from those files, such as PERMX")
    add("--shape", type=int, nargs=3, metavar=("NX", "NY", "NZ"), help="their grid, as a check")
    add("--active", metavar="FILE", help="a file with their ACTNUM")
    add("--seed", type=int, help="seeds the folds and the sampling")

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

    add = command(_proxy)
    add("deck", help="an Eclipse deck, such as CASE.DATA")
    add("--out", default=".", metavar="DIR", help="the folder for its summary (default: this one)")
    add("--grid", metavar="FILE", help="the grid that a simulator has built from this deck")

    sweep = command(_sweep)
    sweep("notebook", help="an .ipynb file with a parameters cell")
    sweep("--grid", action="append", required=True, metavar="NAME=A,B", help="repeat for each")
    for add in (run, sweep):
        add("--out", required=True, metavar="DIR", help="the folder for the runs and their table")
        add("--workers", type=int, metavar="N", help="runs at once (default: one per core)")
        add("--scheduler", metavar="ADDRESS", help="a dask scheduler to do the runs")
    return top


def _with_negatives_joined(words: list[str]) -> list[str]:
    """argparse takes -1e10 for an option, unless it comes as --failed=-1e10."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in ("--failed", "--threshold") and re.match(r"-[\d.]", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _command_with(words: list[str], given: Mapping[str, Any], keywords: Mapping[str, Any]) -> str:
    """The command as it was typed, with the options that say ``keywords``."""
    added = []
    if "id" in keywords:  # it takes the place of any that was given
        pairs = zip(["", *words], words, strict=False)
        words = [x for before, x in pairs if "--id" not in (before, x.partition("=")[0])]
    for name, value in keywords.items():
        if isinstance(value, Mapping):
            value = [f"{x}={y}" for x, ys in value.items() for y in _listed(ys)]
        for text in map(str, _listed(value)):
            if name == "id" or text not in _listed(given.get(name, [])):
                added += [f"--{name}={text}"] if re.match(r"-\D", text) else [f"--{name}", text]
    return shlex.join(["stratauq", *words, *added])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _by_name(entries: list[str], option: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in entries:
        name, equals, value = map(str.strip, entry.partition("="))
        if not (name and equals and value):
            raise InputError(f"Give --{option} as NAME=VALUE; got {entry!r}.")
        found.setdefault(name, []).append(value)
    return found


def _number_or_text(text: str) -> Any:
    if re.fullmatch(r"[+-]?(0|[1-9]\d*)", text):
        return int(text)
    is_code = text.isdecimal()  # such as 007
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
    return float(text) if is_number and not is_code else text


def _analyze(**options: Any) -> None:
    """forecast from a table of runs, and write a report"""
    from stratauq.study import analyze

    if "where" in options:
        options["where"] = _by_name(options["where"], "where")
    if "at" in options:
        options["at"] = {
            name: [_number_or_text(x.strip()) for x in ",".join(values).split(",")]
            for name, values in _by_name(options["at"], "at").items()
        }
    print(analyze(**options, progress=True, announce=partial(print, flush=True)))
    print(f"The report is {Path(options['out']) / 'report.html'}")


def _predict(model: str, points: str, out: str | None, level: float) -> None:
    """apply a saved model to new points"""
    from stratauq.formats import refuse_overwriting, table_text, write_files
    from stratauq.study import predict

    refuse_overwriting([out] if out else [], [model, points])
    text = table_text(predict(model, points, level))
    if out:
        write_files({Path(out): text})
    else:
        print(text, end="")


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


def _proxy(deck: str, out: str, grid: str | None) -> None:
    """run a fast, simplified version of a deck, and write its summary"""
    from stratauq import flow

    table = flow.run_deck(deck, out=out, grid=grid)
    for sentence in table.attrs["left_out"]:
        print(sentence)
    print(f"The summary is {Path(out) / Path(deck).with_suffix('.SMSPEC').name}")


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
    proxies = table["run_status"] == "proxy"
    more = f", and {proxies.sum()} more of the proxy alone" if proxies.any() else ""
    table = table[~proxies]
    failed = table[table["run_status"] == "failed"]
    finished = f"{len(table) - len(failed)} of {len(table)} runs finished{more}"
    print(f"{finished}: {Path(out) / 'runs.csv'}")
    for _, row in failed.head(5).iterrows():
        print(f"Failed in {row['run_folder']}: {row['run_error']}", file=sys.stderr)
    if len(failed) == len(table) > 0:
        raise RunError(f"Every run failed. Mend {study} or the simulator, and start again.")
