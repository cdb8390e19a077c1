"""A user's simulator over a design: which runs are there already, and how to make the others."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import joblib
import pandas as pd

from stratauq.ensembles.dispatch import Row, attempt
from stratauq.ensembles.folders import INPUTS, RUNS, STORE, WATCHED, RunFolder, stop_programs
from stratauq.ensembles.programs import Engine, Program
from stratauq.ensembles.results import Reader
from stratauq.ensembles.runner import count_workers, run_points
from stratauq.ensembles.store import Outcome, RunStore, run_key
from stratauq.ensembles.tabulation import tabulate
from stratauq.ensembles.watching import Memory, Sighting, Watch
from stratauq.errors import some
from stratauq.formats import is_summary


@dataclass(frozen=True)
class Schedule:
    """Where and how runs are done; see ``run_ensemble``. ``tell`` is given notes for the user."""

    workers: int | None
    executor: Executor | None
    retry_failed: bool
    progress: bool
    tell: Callable[[str], None]


@dataclass(frozen=True)
class Simulator:
    """How to start a run, and how to read it. Use it inside ``occupied(out)``.

    When a file that a run names is edited, the run is made again as a further *revision*, in the
    folder ``runs/VERSION-2`` and so on. The earlier ones are kept, and serve if the edit is undone.
    """

    watch: Watch
    reader: Reader
    timeout: float = math.inf
    threads: int = 1
    engine: Engine | None = None

    @property
    def version(self) -> str:
        """Stands for the command, the templates, the listed files and the program."""
        return self.watch.setup.version

    def run(self, points: Sequence[Row], out: Path, schedule: Schedule) -> pd.DataFrame:
        """Do the runs that ``out`` lacks, and give the table of all ``points``."""
        ours = (out / RUNS, out / WATCHED, out / "proxy", out / "runs.*")
        watch = replace(self.watch, ignored=(*self.watch.ignored, *ours))
        keys = list(map(run_key, points))
        rows = dict(zip(keys, points, strict=True))
        self._carry_over(rows, out, schedule.tell)
        revisions = self._revisions(rows, out, watch, schedule.tell)
        outcomes: dict[str, Outcome] = {}
        with self._executor(out, schedule) as (executor, workers):
            for revision in dict.fromkeys(revisions.values()):
                outcomes |= run_points(
                    Program(
                        out, revision, watch, self.reader, self.timeout, self.threads, self.engine
                    ),
                    {key: row for key, row in rows.items() if revisions[key] == revision},
                    out / STORE,
                    f"{revision}-{self.reader.version}",
                    workers=workers,
                    executor=executor,
                    isolate=True,
                    progress=schedule.progress,
                    retry_failed=schedule.retry_failed,
                )
        folders = {key: RunFolder.of(out, revisions[key], row) for key, row in rows.items()}
        sightings = filter(None, map(watch.read, folders.values()))
        _remember_written(watch, sightings, Memory.read(out), out)
        return tabulate(
            [outcomes[key] for key in keys], [folders[key].name for key in keys], self.reader.end
        )

    def attempted(self, out: Path) -> list[tuple[Row, bool]]:
        """The points whose runs have ended in ``out``, each with whether it finished."""
        points = {key: json.loads(key) for key in self._stored(out)}
        finished = set(points)
        for file in sorted(out.glob(f"{RUNS}/{self.version}*/*/{INPUTS}")):
            folder = RunFolder.at(file.parent)
            if folder.status and not folder.is_earlier_attempt:
                point = json.loads(file.read_text())
                key = run_key(point)
                points[key] = point
                if folder.finished:
                    finished.add(key)
        return [(point, key in finished) for key, point in points.items()]

    def _stored(self, out: Path) -> list[str]:
        """The keys of the finished runs, in any revision and however they were read."""
        with closing(RunStore(out / STORE, self.version)) as store:
            return store.finished()

    @contextmanager
    def _executor(
        self, out: Path, schedule: Schedule
    ) -> Iterator[tuple[Executor | None, int | None]]:
        """The executor, or None for worker processes, and the number of runs at once."""
        if schedule.executor is not None:
            yield schedule.executor, schedule.workers
            return
        workers = count_workers(schedule.workers, max(1, joblib.cpu_count() // self.threads))
        if self.engine is not None:
            yield None, workers
            return
        with ThreadPoolExecutor(workers) as threads:  # each run is a process already
            try:
                yield threads, workers
            except BaseException:
                stop_programs(out)  # or leaving would wait for the threads, and they for these
                raise

    def _carry_over(self, rows: dict[str, Row], out: Path, tell: Callable[[str], None]) -> None:
        """Take over what the first release stored: from the folders, or else as it stands."""
        gone = 0
        with (
            closing(RunStore(out / STORE, f"{self.version}-{self.reader.first_version}")) as old,
            closing(RunStore(out / STORE, f"{self.version}-{self.reader.version}")) as new,
        ):
            failures = old.failures()
            for key in failures.keys() - new.failures().keys():
                new.put(key, failures[key])
            for key in (rows.keys() & old.finished()) - set(new.finished()):
                folder = RunFolder.of(out, self.version, rows[key]).path
                outcome = attempt(partial(self.reader, folder), rows[key])
                if isinstance(outcome, str) and not self.reader.find(folder):
                    outcome = old.get(key) or outcome
                    gone += 1
                new.put(key, outcome)
        if gone and is_summary(self.reader.file):
            tell(
                f"The results of {gone} runs are no longer in their folders, so their values stay "
                "as an earlier release read them. It interpolated rates between steps."
            )

    def _revisions(
        self, rows: dict[str, Row], out: Path, watch: Watch, tell: Callable[[str], None]
    ) -> dict[str, str]:
        """For each point, the first revision that saw the files as they are, or else a new one."""
        memory = Memory.read(out)
        sightings = self._sightings(rows, out, watch, memory)
        written = _remember_written(watch, chain(*sightings.values()), memory, out)
        revisions = {}
        outdated = []  # for each run that is made again, the files that are the reason
        for key, seen in sightings.items():
            edits = [watch.edited(x, written) for x in seen]
            number = next((k for k, files in enumerate(edits) if not files), len(edits))
            revisions[key] = self._revision(number)
            if edits and all(edits):
                outdated.append(edits[-1])
        if outdated:
            tell(
                f"{some(sorted(set(chain(*outdated))))} changed, so {len(outdated)} runs are made "
                "again; the earlier ones are kept. If the results do not depend on a file, list it "
                "under unwatched."
            )
        return revisions

    def _sightings(
        self, rows: dict[str, Row], out: Path, watch: Watch, memory: Memory
    ) -> dict[str, list[Sighting]]:
        """For each point, what each revision of its run saw. A run with no record is given one."""
        stored = set(self._stored(out))
        sightings = {}
        for key, point in rows.items():
            seen: list[Sighting] = []
            while found := watch.read(RunFolder.of(out, self._revision(len(seen)), point)):
                seen.append(found)
            first = RunFolder.of(out, self.version, point)
            if not seen and (key in stored or first.finished):
                seen.append(watch.adopt(first, point, memory.edits_after))
            sightings[key] = seen
        return sightings

    def _revision(self, number: int) -> str:
        return f"{self.version}-{number + 1}" if number else self.version


def _remember_written(
    watch: Watch, sightings: Iterable[Sighting], memory: Memory, out: Path
) -> set[str]:
    """The files that runs write, which are remembered for other designs and versions."""
    written = watch.written_by_runs(sightings, memory.written)
    replace(memory, written=sorted(written)).write(out)
    return written
