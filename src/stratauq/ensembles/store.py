"""Finished runs in one SQLite file, keyed by the model's version and the run's input values."""

import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stratauq.errors import InputError

FORMAT_VERSION = 1


def run_key(row: Mapping[str, Any]) -> str:
    """A run's input values as text, whatever the column order, and with 2.0 the same as 2."""
    plain = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in row.items()
    }
    return json.dumps(plain, sort_keys=True)


class RunStore:
    """The runs of one version of a model. Those of other versions stay in the file, untouched."""

    def __init__(self, path: str | Path | None, version: str) -> None:
        self._version = version
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None)
            (found,) = self._database.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is not a run store ({error}). Name another file.") from None
        if found > FORMAT_VERSION:
            self.close()
            raise InputError(f"{path} is in the newer format {found}. Upgrade stratauq to read it.")
        self._database.executescript(
            "CREATE TABLE IF NOT EXISTS runs (version TEXT, inputs TEXT, outputs TEXT, "
            f"PRIMARY KEY (version, inputs)); PRAGMA user_version = {FORMAT_VERSION};"
        )

    def get(self, key: str) -> dict[str, Any] | None:
        """The outputs of a finished run."""
        query = "SELECT outputs FROM runs WHERE version = ? AND inputs = ?"
        found = self._database.execute(query, (self._version, key)).fetchone()
        return json.loads(found[0]) if found else None

    def put(self, key: str, outputs: Mapping[str, Any]) -> None:
        """Write a run through to the disk."""
        record = (self._version, key, json.dumps(outputs))
        self._database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", record)

    def close(self) -> None:
        """Release the file."""
        self._database.close()
