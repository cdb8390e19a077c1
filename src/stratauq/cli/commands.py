"""One function a command, whose docstring is its line of help.

Scientific packages are imported only once a command needs them.
"""

import re
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stratauq.errors import InputError, ParameterError, RunError, StratauqError

if TYPE_CHECKING:
    import pandas as pd

FAILURES_SHOWN = 5


def analyze(**options: Any) -> None:
    """forecast from a table of runs, and write a report"""
    import stratauq.study

    if "where" in options:
        options["where"] = _by_name(options["where"], "where")
    if "at" in options:
        options["at"] = {
            name: [_number_or_text(x.strip()) for x in ",".join(values).split(",")]
            for name, values in _by_name(options["at"], "at").items()
        }
    print(stratauq.study.analyze(**options, progress=True, announce=partial(print, flush=True)))
    print(f"The report is {Path(options['out']) / 'report.html'}")


def predict(model: str, points: str, out: str | None, level: float) -> None:
    """apply a saved model to new points"""
    import stratauq.study
    from stratauq.formats import refuse_overwriting, table_text, write_files

    refuse_overwriting([out] if out else [], [model, points])
    text = table_text(stratauq.study.predict(model, points, level))
    if out:
        write_files({Path(out): text})
    else:
        print(text, end="")


def run(
    study: str, out: str, workers: int | None, scheduler: str | None, skip_failed: bool
) -> None:
    """run your simulator over a design"""
    import stratauq.study

    with _executor(scheduler) as executor:
        table = stratauq.study.run(
            study, out, workers=workers, executor=executor, retry_failed=not skip_failed
        )
    _print_outcome(table, study, out)


def collect(study: str, folders: list[str], out: str) -> None:
    """make the table of runs that already exist"""
    import stratauq.study

    _print_outcome(stratauq.study.collect(study, folders, out), study, out)


def proxy(deck: str, out: str, grid: str | None) -> None:
    """run a fast, simplified version of a deck, and write its summary"""
    from stratauq import flow

    table = flow.run_deck(deck, out=out, grid=grid)
    for sentence in table.attrs["left_out"]:
        print(sentence)
    print(f"The summary is {Path(out) / Path(deck).with_suffix('.SMSPEC').name}")


def sweep(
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
        from stratauq import notebooks
    except ModuleNotFoundError as error:
        raise StratauqError(
            f"sweep needs {error.name}: pip install '.[book]' in the checkout."
        ) from None
    with _executor(scheduler) as executor:
        table = notebooks.sweep(notebook, values, out, workers, executor)
    print(f"{len(table)} runs are in {Path(out) / 'results.csv'}")


def _executor(scheduler: str | None) -> AbstractContextManager[Any]:
    from stratauq.ensembles import cluster

    return cluster(scheduler) if scheduler else nullcontext()


def _print_outcome(table: pd.DataFrame, study: str, out: str) -> None:
    from stratauq.formats import ERROR, FAILED, FOLDER, PROXY_ONLY, STATUS

    proxy_only = table[STATUS] == PROXY_ONLY
    full = table[~proxy_only]
    failed = full[full[STATUS] == FAILED]
    finished = f"{len(full) - len(failed)} of {len(full)} runs finished"
    if proxy_only.any():
        finished += f", and {proxy_only.sum()} more of the proxy alone"
    print(f"{finished}: {Path(out) / 'runs.csv'}")
    for _, row in failed.head(FAILURES_SHOWN).iterrows():
        print(f"Failed in {row[FOLDER]}: {row[ERROR]}", file=sys.stderr)
    if len(failed) == len(full) > 0:
        raise RunError(f"Every run failed. Mend {study} or the simulator, and start again.")


def _by_name(entries: list[str], option: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in entries:
        name, equals, value = map(str.strip, entry.partition("="))
        if not (name and equals and value):
            raise InputError(f"Give --{option} as NAME=VALUE; got {entry!r}.")
        found.setdefault(name, []).append(value)
    return found


def _number_or_text(text: str) -> int | float | str:
    if re.fullmatch(r"[+-]?(0|[1-9]\d*)", text):
        return int(text)
    is_code = text.isdecimal()  # such as 007
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
    return float(text) if is_number and not is_code else text
