"""An ensemble's folder on disk, and the folder of each run in it."""

import itertools
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stratauq.ensembles.dispatch import POLL_SECONDS, Row
from stratauq.ensembles.keeper import FINISHED, write_status
from stratauq.ensembles.locks import try_lock
from stratauq.ensembles.store import digest, run_key
from stratauq.errors import RunError

# In the ensemble's folder:
STORE = "runs.sqlite"
RUNS = "runs"
WATCHED = "watched"
RUNNING = "running"  # programs go on while this file exists; removing it works on a full disk too
# In a run's folder:
LOG = "stratauq.log"
INPUTS = "stratauq-inputs.json"

QUOTED_LENGTH = 200  # characters of a program's own message that go into the table of runs


@contextmanager
def occupied(out: Path) -> Iterator[None]:
    """Have ``out`` to oneself, after any other command. Leaving stops every program in it."""
    out.mkdir(parents=True, exist_ok=True)
    with (out / ".lock").open("ab") as lock:
        if not try_lock(lock.fileno()):
            print(f"Waiting for another command that is working in {out}", file=sys.stderr)
            while not try_lock(lock.fileno()):
                time.sleep(POLL_SECONDS)
        try:
            (out / RUNNING).touch()
            yield
        finally:
            stop_programs(out)


def stop_programs(out: Path) -> None:
    """Tell every program that runs in ``out`` to stop, on whichever machine it is."""
    (out / RUNNING).unlink(missing_ok=True)


@dataclass(frozen=True)
class RunFolder:
    """Where one run happens. A status file beside it says how its latest attempt ended."""

    out: Path
    name: str

    @classmethod
    def of(cls, out: Path, version: str, point: Row) -> RunFolder:
        """The folder of one point, for one version of a model."""
        return cls(out, f"{RUNS}/{version}/{digest(run_key(point))}")

    @classmethod
    def at(cls, path: Path) -> RunFolder:
        """A folder that was found on disk."""
        return cls(path.parent, path.name)

    @property
    def path(self) -> Path:
        """The folder itself."""
        return self.out / self.name

    @property
    def is_earlier_attempt(self) -> bool:
        """Whether ``renew`` set this folder aside."""
        return bool(re.search(r"\.attempt\d+$", self.name))

    @property
    def status(self) -> str:
        """How the latest attempt ended; empty if there was none, or it was interrupted."""
        file = self.path.with_suffix(".status")
        return file.read_text().strip() if file.exists() else ""

    @property
    def finished(self) -> bool:
        """Whether the latest attempt ran to its end."""
        return self.status == FINISHED

    @contextmanager
    def held(self) -> Iterator[int]:
        """Lock the status file, after any attempt that outlived its command, and yield it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path.with_suffix(".status"), os.O_RDWR | os.O_CREAT, 0o666)
        try:
            while (self.out / RUNNING).exists():
                if try_lock(descriptor):
                    break
                time.sleep(POLL_SECONDS)
            else:
                raise RunError("was stopped before it began")
            yield descriptor
        finally:
            os.close(descriptor)

    def renew(self, descriptor: int) -> None:
        """Begin an attempt in an empty folder, so that it cannot read an earlier one's results."""
        write_status(descriptor, "")
        if self.path.exists():
            names = (self.path.with_suffix(f".attempt{k}") for k in itertools.count(1))
            self.path.rename(next(name for name in names if not name.exists()))
        self.path.mkdir()
