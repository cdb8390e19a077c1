"""The files that a notebook names: where they are, and whether they have been edited."""

import ast
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stratauq.ensembles import digest, file_hash
from stratauq.errors import some
from stratauq.formats import write_files
from stratauq.notebooks.parameters import parsed

RECORD = "watched.json"


def possible_paths(notebook: Any, values: Iterable[Any]) -> set[str]:
    """The texts in a notebook's code, and among the ``values`` of its parameters."""
    found = list(values)
    for cell in notebook.cells:
        with suppress(SyntaxError):
            nodes = ast.walk(parsed(cell.source)) if cell.cell_type == "code" else []
            found += [x.value for x in nodes if isinstance(x, ast.Constant)]
    return {x for x in found if isinstance(x, str) and x.strip("./") and x != "results.json"}


def working_folder(notebook: Path, names: set[str]) -> Path:
    """The notebook's folder, as in Jupyter; or this one, as in papermill, if its files are here."""
    here, beside = (
        # Unlike Path.exists, this takes a text of any length.
        sum(os.path.exists(folder / x) for x in names if not Path(x).is_absolute())  # noqa: PTH110
        for folder in (Path.cwd(), notebook.parent)
    )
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

    label, now = "", hashes()
    if (out / RECORD).exists():
        last = json.loads((out / RECORD).read_text())
        edited = [x for x in now if last["files"].get(x, now[x]) != now[x]]
        label = digest(json.dumps(now)) if edited else last["label"]
        if edited:
            print(f"{some(edited)} changed, so every point is run again.", file=sys.stderr)
    record()
    try:
        yield label
    finally:
        record()
