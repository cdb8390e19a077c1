"""An outside program as a model."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stratauq.ensembles import keeper
from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.folders import RUNNING, RunFolder
from stratauq.ensembles.workers import THREAD_SETTINGS
from stratauq.errors import ColumnError, InputError, RunError

LOG, INPUTS = "stratauq.log", "stratauq-inputs.json"


@dataclass(frozen=True)
class Program:
    """Runs a command in a folder of its own for each point, inside ``occupied(out)``.

    Attributes
    ----------
    version
        Stands for everything but the point that the program's files of results depend on.
    prepare
        Fills an empty folder for a point, and returns the command.
    read
        Reads a folder's outputs. It raises ``ColumnError`` if the results are whole but lack what
        was asked for, which no second run would mend, and any other ``InputError`` if they are not.
    """

    out: Path
    version: str
    prepare: Callable[[Path, Row], Sequence[str]]
    read: Callable[[Path], Mapping[str, Any]]
    timeout: float = math.inf
    threads: int = 1

    def __call__(self, point: Row) -> Mapping[str, Any]:
        """The outputs at ``point``, from a run that has already finished if there is one."""
        folder = RunFolder.of(self.out, self.version, point)
        with folder.held() as lock:
            if folder.finished:
                try:
                    return self.read(folder.path)
                except ColumnError:
                    raise
                except InputError:
                    pass  # many programs exit with 0 on a full disk
            folder.renew(lock)
            (folder.path / INPUTS).write_text(json.dumps(point, indent=1))
            self._run(self.prepare(folder.path, point), folder.path, lock)
            if not folder.finished:
                status = folder.status or "was interrupted"
                raise RunError(f"The command {status}.{_last_words(folder.path / LOG)}")
            return self.read(folder.path)

    def _run(self, command: Sequence[str], folder: Path, lock: int) -> None:
        terms = [str(lock), str(self.out / RUNNING), str(self.timeout)]
        with (folder / LOG).open("wb") as log:
            subprocess.run(
                [sys.executable, "-I", "-S", keeper.__file__, *terms, *command],
                cwd=folder,
                env={**os.environ, **dict.fromkeys(THREAD_SETTINGS, str(self.threads))},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
                check=False,
            )


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2000))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f" {LOG} ends: {lines[-1].strip()[-200:]}" if lines else ""
