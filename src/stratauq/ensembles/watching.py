"""What each run saw of the files that it names, so that an edit to one of them is noticed.

The record of a run lies under ``watched/``, apart from its folder, which users may clear away.
"""

import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.folders import RunFolder
from stratauq.ensembles.mentions import named_files, stamp
from stratauq.ensembles.templates import Setup
from stratauq.formats import write_files

APPENDED = "appended"


@dataclass(frozen=True)
class Sighting:
    """The named files as one run found them.

    Attributes
    ----------
    files
        The size and the hash of each file at the run's start, by its path from the study's folder
        or, outside it, by its full path.
    changed
        Those that differed at its end, with their new hash, or ``APPENDED``.
    stage
        ``started``, then ``finished`` or ``failed``; or ``adopted``, if the run is older than its
        record.
    """

    files: Mapping[str, tuple[int, str]]
    changed: Mapping[str, str] = field(default_factory=dict)
    stage: str = "started"


@dataclass(frozen=True)
class Memory:
    """What holds for every version in a folder of runs.

    Attributes
    ----------
    edits_after
        For runs with no record: a file modified after this time is not as they saw it.
    written
        The named files that runs have been seen to write.
    """

    edits_after: float
    written: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, out: Path) -> "Memory":
        """That of ``out``. At first, the time is that at which its last run ended."""
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return cls(**json.loads((out / "watched/files.json").read_text()))
        times = [file.stat() for file in out.glob("runs/*/*.status")]
        is_copy = any(x.st_ctime > x.st_mtime + 1 for x in times)  # then its times tell nothing
        return cls(time.time() if is_copy or not times else max(x.st_mtime for x in times))

    def write(self, out: Path) -> None:
        """Save it."""
        write_files({out / "watched/files.json": json.dumps(asdict(self))})


@dataclass(frozen=True)
class Watch:
    """Watches the files that ``setup`` names, but for those under ``ignored``."""

    setup: Setup
    ignored: tuple[Path, ...] = ()

    def begin(self, folder: RunFolder, point: Row, texts: Iterable[bytes]) -> None:
        """Record the files before a run."""
        self._write(folder, Sighting(self._states(folder, point, texts)))

    def end(self, folder: RunFolder) -> None:
        """Record which of them changed while it ran."""
        if (seen := self.read(folder)) and seen.files and seen.stage == "started":
            stage = "finished" if folder.finished else "failed"
            self._write(folder, replace(seen, changed=self._changes(seen), stage=stage))

    def adopt(self, folder: RunFolder, point: Row, edits_after: float) -> Sighting:
        """Record the files of a run that has no record, such as one of the first release.

        They are taken to be as the run saw them, unless modified since the time ``edits_after``.
        """
        command, texts = self.setup.texts(point)
        files = self._states(folder, point, [*map(os.fsencode, command[1:]), *texts.values()])
        for name in files:
            if (self.setup.root / name).stat().st_mtime > edits_after:
                files[name] = (0, "")
        self._write(folder, seen := Sighting(files, stage="adopted"))
        return seen

    def read(self, folder: RunFolder) -> Sighting | None:
        """A run's record, if it has one."""
        try:
            return Sighting(**json.loads(_record(folder).read_text()))
        except (FileNotFoundError, json.JSONDecodeError):
            return None

    def edited(self, seen: Sighting, written: set[str]) -> list[str]:
        """The files that are no longer as a run saw them. One that is gone cannot be compared."""
        names = self._changes(seen).keys() - written
        return sorted(name for name in names if not self._is_ignored(self.setup.root / name))

    def written_by_runs(self, sightings: Iterable[Sighting], before: Iterable[str]) -> set[str]:
        """The files that the runs write, such as a shared log, and so do not depend on.

        Such a file changes during every run that finishes. A user's edit can do that too, if all
        the runs are under way at once; but then it leaves them all one and the same new content.
        A file known from ``before`` stays so until finished runs tell otherwise.
        """
        endings, pending = defaultdict(list), set(before)
        for seen in sightings:
            if seen.stage == "finished":
                for name in seen.files:
                    endings[name].append(seen.changed.get(name))
            elif seen.stage == "started":
                pending |= {name for name, x in self._changes(seen).items() if x == APPENDED}
        return (pending - endings.keys()) | {
            name for name, x in endings.items() if all(x) and (APPENDED in x or len(set(x)) > 1)
        }

    def _states(
        self, folder: RunFolder, point: Row, texts: Iterable[bytes]
    ) -> dict[str, tuple[int, str]]:
        root, copied = self.setup.root, [source for source, _ in self.setup.files.values()]
        paths = named_files(texts, copied, folder.path)
        paths |= {root / point[name] for name in self.setup.file_inputs}
        states = {}
        for path in sorted(paths):
            if not self._is_ignored(path) and (now := stamp(path)):
                name = path.relative_to(root) if path.is_relative_to(root) else path
                states[name.as_posix()] = now[0], file_hash(path, now[0])
        return states

    def _changes(self, seen: Sighting) -> dict[str, str]:
        changes = {}
        for name, (size, before) in seen.files.items():
            path = self.setup.root / name
            if (now := stamp(path)) and (after := file_hash(path, now[0])) != before:
                changes[name] = APPENDED if file_hash(path, size) == before else after
        return changes

    def _is_ignored(self, path: Path) -> bool:
        return any(path.is_relative_to(x) or path.match(str(x)) for x in self.ignored)

    def _write(self, folder: RunFolder, seen: Sighting) -> None:
        path = _record(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(asdict(seen)))
        path.with_suffix(".part").replace(path)


def _record(folder: RunFolder) -> Path:
    return folder.out / "watched" / f"{folder.name.removeprefix('runs/')}.json"


def file_hash(path: Path, size: int | None = None) -> str:
    """The SHA-256 of a file, or of its first ``size`` bytes. It is read once while unchanged."""
    now = stamp(path)
    return _hash(path, now[0] if size is None else size, now)


@lru_cache(maxsize=100_000)
def _hash(path: Path, size: int, _: tuple[int, ...]) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(min(size, 2**20)):
                digest.update(block)
                size -= len(block)
    except PermissionError:  # then the run cannot read it either
        return "unreadable"
    return digest.hexdigest()
