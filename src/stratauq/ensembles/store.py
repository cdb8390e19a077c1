"""Finished runs in one SQLite file, keyed by the model's version and the run's input values."""

import hashlib
import json
import math
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stratauq.errors import InputError, RunError

FORMAT_VERSION = 1
QUICK = 0.02  # seconds: runs that arrive faster cost less to redo than to flush one by one
LOCK_TIMEOUT = 60  # seconds to wait while another process writes

type Outcome = dict[str, Any] | str  # a run's outputs, or why it failed


def run_key(row: Mapping[str, Any]) -> str:
    """A run's input values as text, whatever the column order, and with 2.0 the same as 2."""
    plain = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in row.items()
    }
    return json.dumps(plain, sort_keys=True)


def digest(text: str) -> str:
    """Twelve hexadecimal digits that stand for ``text``."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class RunStore:
    """The runs of one version of a model. Those of other versions stay in the file, untouched."""

    def __init__(self, path: str | Path | None, version: str) -> None:
        self._path, self._version = path, version
        self._last_write = -math.inf
        self._flushing = True  # as SQLite begins
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(
                path or ":memory:", timeout=LOCK_TIMEOUT, isolation_level=None
            )
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is not a run store ({error}). Name another file.") from None
        if found > FORMAT_VERSION:
            self.close()
            raise InputError(f"{path} is in the newer format {found}. Upgrade stratauq to read it.")
        self._execute("PRAGMA journal_mode = PERSIST")  # unlike WAL, safe on a network disk
        for table, column in (("runs", "outputs"), ("failures", "reason")):
            self._execute(
                f"CREATE TABLE IF NOT EXISTS {table} (version TEXT, inputs TEXT, {column} TEXT, "
                "PRIMARY KEY (version, inputs)) WITHOUT ROWID"
            )
        if found < FORMAT_VERSION:
            self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def get(self, key: str) -> dict[str, Any] | None:
        """The outputs of a finished run."""
        query = "SELECT outputs FROM runs WHERE version = ? AND inputs = ?"
        found = self._execute(query, self._version, key)
        return json.loads(found[0][0]) if found else None

    def finished(self) -> list[str]:
        """The keys of the finished runs, of this version and of any called VERSION-something."""
        query = "SELECT DISTINCT inputs FROM runs WHERE version >= ? AND version < ?"
        beyond = f"{self._version}."  # "." is the character after "-"
        return [key for (key,) in self._execute(query, self._version, beyond)]

    def failures(self) -> dict[str, str]:
        """The latest reason of each run that has ever failed."""
        query = "SELECT inputs, reason FROM failures WHERE version = ?"
        return dict(self._execute(query, self._version))

    def put(self, key: str, outcome: Outcome) -> None:
        """Write a run at once, so that it survives a kill and, unless it was quick, a power cut."""
        flushing = time.monotonic() - self._last_write >= QUICK
        if flushing != self._flushing:
            self._execute(f"PRAGMA synchronous = {'FULL' if flushing else 'OFF'}")
            self._flushing = flushing
        if isinstance(outcome, str):
            self._execute("REPLACE INTO failures VALUES (?, ?, ?)", self._version, key, outcome)
        else:
            record = (self._version, key, json.dumps(outcome))
            self._execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", *record)
        self._last_write = time.monotonic()

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def _execute(self, statement: str, *values: str) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise RunError(
                f"Cannot use {self._path}: {error}. If the disk is full, make room and start "
                "again: the runs stored so far are kept."
            ) from None
