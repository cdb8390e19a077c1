"""The files that a notebook names: where they are, and whether they have been edited."""

import ast
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from stratauq.ensembles import digest, file_hash
from stratauq.errors import some
from stratauq.formats import write_files
from stratauq.notebooks.parameters import parsed
from stratauq.notebooks.results import RESULTS

RECORD = "watched.json"


def possible_paths(notebook: NotebookNode, values: Iterable[Any]) -> set[str]:
    """The texts in a notebook's code, and among the ``values`` of its parameters."""
    found = list(values)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            with suppress(SyntaxError):
                nodes = ast.walk(parsed(cell.source))
                found += [node.value for node in nodes if isinstance(node, ast.Constant)]
    return {x for x in found if isinstance(x, str) and x.strip("./") and x != RESULTS}


def working_folder(notebook: Path, names: set[str]) -> Path:
    """The notebook's folder, as in Jupyter; or this one, as in papermill, if its files are here."""
    relative = [name for name in names if not Path(name).is_absolute()]

    def count_in(folder: Path) -> int:
        # Unlike Path.exists, this takes a text of any length.
        return sum(os.path.exists(folder / name) for name in relative)  # noqa: PTH110

    here, beside = count_in(Path.cwd()), count_in(notebook.parent)
    return Path.cwd() if here and here >= beside else notebook.parent


@contextmanager
def watched(folder: Path, names: set[str], out: Path) -> Iterator[str]:
    """A label that changes when a named file is edited between two sweeps into ``out``.

    What changes during a sweep is taken to be written by its runs.
    """

    def hashes() -> dict[str, str]:
        return {x: file_hash(folder / x) for x in sorted(names) if os.path.isfile(folder / x)}  # noqa: PTH113

    def record() -> None:
        write_files({out / RECORD: json.dumps({"label": label, "files": hashes()})})

    label = ""
    if (out / RECORD).exists():
        last = json.loads((out / RECORD).read_text())
        label = last["label"]
        now = hashes()
        if edited := [x for x in now if x in last["files"] and last["files"][x] != now[x]]:
            label = digest(json.dumps(now))
            print(f"{some(edited)} changed, so every point is run again.", file=sys.stderr)
    record()
    try:
        yield label
    finally:
        record()
