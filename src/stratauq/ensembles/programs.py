"""An outside program as a model."""

import json
import math
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stratauq.ensembles import keeper
from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.folders import INPUTS, LOG, QUOTED_LENGTH, RUNNING, RunFolder
from stratauq.ensembles.watching import Watch
from stratauq.ensembles.workers import THREAD_SETTINGS
from stratauq.errors import ColumnError, InputError, RunError

type Engine = Callable[[Sequence[str], Path], str]  # runs a command in a folder; gives its log

LOG_TAIL_BYTES = 2000  # read to find a log's last line


@dataclass(frozen=True)
class Program:
    """Runs a command in a folder of its own for each point, inside ``occupied(out)``.

    Attributes
    ----------
    version
        Stands for everything but the point that the program's files of results depend on.
    watch
        Holds the setup of a run, and records the other files that it names.
    read
        Reads a folder's outputs. It raises ``ColumnError`` if the results are whole but lack what
        was asked for, which no second run would mend, and any other ``InputError`` if they are not.
    engine
        If given, it does the command's work in this process, and no program is started.
    """

    out: Path
    version: str
    watch: Watch
    read: Callable[[Path, Row], Mapping[str, Any]]
    timeout: float = math.inf
    threads: int = 1
    engine: Engine | None = None

    def __call__(self, point: Row) -> Mapping[str, Any]:
        """The outputs at ``point``, from a run that has already finished if there is one."""
        folder = RunFolder.of(self.out, self.version, point)
        with folder.held() as lock:
            if folder.finished:
                self.watch.end(folder)
                try:
                    return self.read(folder.path, point)
                except ColumnError:
                    raise
                except InputError:
                    pass  # many programs exit with 0 on a full disk
            self._attempt(folder, point, lock)
            return self.read(folder.path, point)

    def _attempt(self, folder: RunFolder, point: Row, lock: int) -> None:
        folder.renew(lock)
        (folder.path / INPUTS).write_text(json.dumps(point, indent=1))
        filled = self.watch.setup.filled(point)
        self.watch.setup.write(folder.path, filled)
        self.watch.begin(folder, point, filled)
        try:
            if self.engine is None:
                self._run_under_keeper(filled.command, folder.path, lock)
            else:
                with _time_limit(self.timeout):
                    log = self.engine(filled.command, folder.path)
                (folder.path / LOG).write_text(log, "utf-8")
                keeper.write_status(lock, keeper.FINISHED)
        finally:
            self.watch.end(folder)
        if not folder.finished:
            status = folder.status or "was interrupted"
            raise RunError(f"The command {status}.{_last_words(folder.path / LOG)}")

    def _run_under_keeper(self, command: Sequence[str], folder: Path, lock: int) -> None:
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


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Only a process's main thread can be interrupted, so a cluster's threads have no limit."""
    if math.isinf(seconds) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: Any) -> None:
        raise RunError(f"The command timed out after {seconds:g} s.")

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - LOG_TAIL_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f" {LOG} ends: {lines[-1].strip()[-QUOTED_LENGTH:]}" if lines else ""
