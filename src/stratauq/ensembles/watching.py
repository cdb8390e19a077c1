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
from stratauq.ensembles.folders import RUNS, WATCHED, RunFolder
from stratauq.ensembles.mentions import Stamp, named_files, stamp
from stratauq.ensembles.templates import Filled, Setup
from stratauq.formats import write_files

APPENDED = "appended"
STARTED, FINISHED, FAILED, ADOPTED = "started", "finished", "failed", "adopted"
UNKNOWN = (0, "")  # a size and a hash that no file matches
MEMORY = f"{WATCHED}/files.json"
COPY_SECONDS = 1  # a file whose entry changed this long after its content was copied or restored
BLOCK_BYTES = 2**20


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
    stage: str = STARTED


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
    def read(cls, out: Path) -> Memory:
        """That of ``out``. At first, the time is that at which its last run ended."""
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return cls(**json.loads((out / MEMORY).read_text()))
        times = [file.stat() for file in out.glob(f"{RUNS}/*/*.status")]
        is_copy = any(x.st_ctime > x.st_mtime + COPY_SECONDS for x in times)
        if is_copy or not times:  # a copy's times tell nothing
            return cls(time.time())
        return cls(max(x.st_mtime for x in times))

    def write(self, out: Path) -> None:
        """Save it."""
        write_files({out / MEMORY: json.dumps(asdict(self))})


@dataclass(frozen=True)
class Watch:
    """Watches the files that ``setup`` names, but for those under ``ignored``."""

    setup: Setup
    ignored: tuple[Path, ...] = ()

    def begin(self, folder: RunFolder, point: Row, filled: Filled) -> None:
        """Record the files before a run."""
        self._write(folder, Sighting(self._states(folder, point, filled)))

    def end(self, folder: RunFolder) -> None:
        """Record which of them changed while it ran."""
        seen = self.read(folder)
        if seen and seen.files and seen.stage == STARTED:
            stage = FINISHED if folder.finished else FAILED
            self._write(folder, replace(seen, changed=self._changes(seen), stage=stage))

    def adopt(self, folder: RunFolder, point: Row, edits_after: float) -> Sighting:
        """Record the files of a run that has no record, such as one of the first release.

        They are taken to be as the run saw them, unless modified since the time ``edits_after``.
        """
        files = self._states(folder, point, self.setup.filled(point))
        for name in files:
            if (self.setup.root / name).stat().st_mtime > edits_after:
                files[name] = UNKNOWN
        seen = Sighting(files, stage=ADOPTED)
        self._write(folder, seen)
        return seen

    def read(self, folder: RunFolder) -> Sighting | None:
        """A run's record, if it has one."""
        try:
            return Sighting(**json.loads(_record(folder).read_text()))
        except FileNotFoundError, json.JSONDecodeError:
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
        endings = defaultdict(list)  # of each file: how each finished run left it, if changed
        presumed = set(before)
        for seen in sightings:
            if seen.stage == FINISHED:
                for name in seen.files:
                    endings[name].append(seen.changed.get(name))
            elif seen.stage == STARTED:
                presumed |= {name for name, x in self._changes(seen).items() if x == APPENDED}
        written = presumed - endings.keys()
        for name, changes in endings.items():
            could_be_one_edit = APPENDED not in changes and len(set(changes)) == 1
            if all(changes) and not could_be_one_edit:
                written.add(name)
        return written

    def _states(self, folder: RunFolder, point: Row, filled: Filled) -> dict[str, tuple[int, str]]:
        """The size and the hash of each file that one run names."""
        root = self.setup.root
        texts = [*map(os.fsencode, filled.command[1:]), *filled.templates.values()]
        copied = [source for source, _ in self.setup.files.values()]
        paths = named_files(texts, copied, folder.path)
        paths |= {root / point[name] for name in self.setup.file_inputs}
        states = {}
        for path in sorted(paths):
            now = None if self._is_ignored(path) else stamp(path)
            if now is not None:
                name = path.relative_to(root) if path.is_relative_to(root) else path
                states[name.as_posix()] = now.size, _hash(path, now.size, now)
        return states

    def _changes(self, seen: Sighting) -> dict[str, str]:
        changes = {}
        for name, (size, before) in seen.files.items():
            path = self.setup.root / name
            now = stamp(path)
            if now is None:
                continue
            after = _hash(path, now.size, now)
            if after != before:
                changes[name] = APPENDED if _hash(path, size, now) == before else after
        return changes

    def _is_ignored(self, path: Path) -> bool:
        return any(path.is_relative_to(x) or path.match(str(x)) for x in self.ignored)

    def _write(self, folder: RunFolder, seen: Sighting) -> None:
        """Unlike ``write_files``, this does not wait for the disk: it is done for every run."""
        path = _record(folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(asdict(seen)))
        path.with_suffix(".part").replace(path)


def _record(folder: RunFolder) -> Path:
    return folder.out / WATCHED / f"{folder.name.removeprefix(f'{RUNS}/')}.json"


def file_hash(path: Path) -> str:
    """The SHA-256 of a file. It is read once while unchanged."""
    return _hash(path, path.stat().st_size, stamp(path))


@lru_cache(maxsize=100_000)
def _hash(path: Path, size: int, _: Stamp | None) -> str:
    """That of the first ``size`` bytes. The stamp is part of the cache's key."""
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(min(size, BLOCK_BYTES)):
                digest.update(block)
                size -= len(block)
    except PermissionError:  # then the run cannot read it either
        return "unreadable"
    return digest.hexdigest()
