"""Locks between processes. The system frees them when their holder dies, so none is ever stale.

These do two things that filelock does not: a lock passes to a child process, which keeps it after
its parent is killed, and one file holds a lock for each of any number of runs.
"""

import os
import sys
from pathlib import Path

from stratauq.ensembles.store import digest

if sys.platform != "win32":
    import fcntl


def try_lock(descriptor: int) -> bool:
    """Lock an open file until every process that shares the descriptor has closed it."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


class Claims:
    """Which runs of a store are under way in some process: one locked byte of a file for each."""

    def __init__(self, store: str | Path | None, version: str) -> None:
        self._version = version
        self._file: int | None = None
        if store is not None and sys.platform != "win32":
            self._file = os.open(f"{store}-claims", os.O_RDWR | os.O_CREAT, 0o666)

    def take(self, key: str) -> bool:
        """Claim a run, unless another process has."""
        if self._file is not None:
            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._byte(key))
            except BlockingIOError, PermissionError:
                return False
        return True

    def release(self, key: str) -> None:
        """Give up a claim."""
        if self._file is not None:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._byte(key))

    def close(self) -> None:
        """Give up all claims."""
        if self._file is not None:
            os.close(self._file)

    def _byte(self, key: str) -> int:
        return int(digest(self._version + key), 16)
