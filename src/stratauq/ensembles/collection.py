"""The table of runs that already exist, whichever program made them."""

import glob
import html
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from natsort import natsorted

from stratauq.ensembles.dispatch import Row, attempt, reason
from stratauq.ensembles.folders import INPUTS, QUOTED_LENGTH, RUNS, RunFolder
from stratauq.ensembles.parameters import convert_numbers, read_parameters
from stratauq.ensembles.results import Reader
from stratauq.ensembles.store import Outcome
from stratauq.ensembles.tabulation import tabulate
from stratauq.errors import ColumnError, InputError, some

type Level = tuple[str, ...]  # one part of each folder's path

PARAMETERS = (INPUTS, "parameters.txt", "parameters.json")
_ITERATION = re.compile(r"iter(?:ation)?[-_]?(\d+)", re.IGNORECASE)
_REALIZATION = re.compile(r"real(i[sz]ation)?[-_]?\d+", re.IGNORECASE)


def run_folders(patterns: Sequence[str]) -> list[Path]:
    """The folders that match, in natural order, without our own earlier attempts."""
    matches: set[Path] = set()
    for pattern in patterns:
        # A name with brackets matches nothing as a pattern, but may be a folder.
        matches.update(map(Path, glob.glob(pattern) or [pattern]))  # noqa: PTH207
    folders = [x for x in matches if x.is_dir() and not RunFolder.at(x).is_earlier_attempt]
    if not folders:
        raise InputError(
            f"No folder matches {' '.join(patterns)}. Check the pattern and its quotes."
        )
    _require_one_version(folders)
    return natsorted(folders, key=str)


def _require_one_version(folders: Sequence[Path]) -> None:
    """Refuse to pool our own runs, in runs/VERSION/POINT, across versions of a simulator."""
    parents = (x.resolve().parent for x in folders if (x / INPUTS).exists())
    versions = {x.name: x for x in parents if x.parent.name == RUNS}
    if len(versions) > 1:
        latest = max(versions.values(), key=lambda x: x.stat().st_mtime)
        raise InputError(
            f"The folders hold runs of different versions of a simulator: {some(sorted(versions))}."
            f" Name one, as in '{latest}/*'."
        )


def collect_runs(
    folders: Sequence[Path], reader: Reader, files: Sequence[str], inputs: Sequence[str]
) -> pd.DataFrame:
    """Each folder's id, its ``inputs`` from the first of ``files`` that it has, and its results."""
    rows: dict[Path, Row] = {}  # by the file that gave them
    failures = []
    sources = [_parameter_file(folder, files or PARAMETERS) for folder in folders]
    for folder, source in zip(folders, sources, strict=True):
        failure = _recorded_failure(folder)
        try:
            if source is not None:
                rows[source] = read_parameters(source, inputs)
        except ColumnError:  # the study is at fault, not this run
            raise
        except InputError as error:
            failure = failure or reason(error)
        failures.append(failure)
    convert_numbers(rows)
    points = [rows.get(source, {}) if source else {} for source in sources]
    outcomes: list[Outcome] = [
        failure or attempt(partial(reader, folder), point)
        for folder, point, failure in zip(folders, points, failures, strict=True)
    ]
    if all(isinstance(outcome, str) for outcome in outcomes):
        raise InputError(
            f"None of the {len(folders)} folders can be read. {folders[0]}: {outcomes[0]}"
        )
    results = tabulate(outcomes, list(map(str, folders)), reader.end)
    table = pd.concat([_ids(folders), pd.DataFrame(points, results.index), results], axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def _parameter_file(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _recorded_failure(folder: Path) -> str | None:
    """What went wrong, by the program that made the run. An older result may be left over."""
    if (folder / INPUTS).exists() and not RunFolder.at(folder).finished:
        return "The run did not finish."
    # ERT's marks. They are looked for in the listing, since a file system may ignore case.
    times = {x.name: x.stat().st_mtime for x in folder.iterdir() if x.name in ("ERROR", "OK")}
    if "ERROR" not in times or times["ERROR"] < times.get("OK", 0):
        return None
    text = (folder / "ERROR").read_text("utf-8", "replace")
    cause = re.search("<reason>(.*?)</reason>", text, re.DOTALL)
    words = html.unescape(cause[1] if cause else text).split()
    return f"The folder has an ERROR file. {' '.join(words)[:QUOTED_LENGTH]}".strip()


def _ids(folders: Sequence[Path]) -> pd.DataFrame:
    """``run_id``, and the ``iteration`` or ``ensemble`` where a realization has several folders."""
    # The folders' names, then their parents' names, and so on.
    levels = list(zip(*(x.absolute().parts[::-1] for x in folders), strict=False))
    varying = [level for level in levels if len(set(level)) > 1]
    columns: dict[str, Sequence[Any]] = {}
    if iterations := _first_matching(varying, _ITERATION):
        columns["iteration"] = [int(_ITERATION.sub(r"\1", x)) for x in iterations]
        varying.remove(iterations)
    if realizations := _first_matching(levels, _REALIZATION):
        if others := [level for level in varying if level is not realizations]:
            columns["ensemble"] = _joined(others)
        return pd.DataFrame({"run_id": realizations} | columns)
    ids = list(levels[0])
    for depth in range(1, len(varying) + 1):  # as few levels as tell the runs apart
        ids = _joined(varying[:depth])
        if len(set(zip(ids, *columns.values(), strict=True))) == len(folders):
            break
    return pd.DataFrame({"run_id": ids} | columns)


def _first_matching(levels: Sequence[Level], pattern: re.Pattern[str]) -> Level | None:
    return next((level for level in levels if all(map(pattern.fullmatch, level))), None)


def _joined(levels: Sequence[Level]) -> list[str]:
    """Each run's path through ``levels``, which are given from the innermost outward."""
    return ["/".join(reversed(names)) for names in zip(*levels, strict=True)]
