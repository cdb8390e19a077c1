"""The points that a study runs, and which of them are a fair sample of its laws."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from stratauq.ensembles import Row, digest, run_key
from stratauq.errors import ColumnError, InputError, LimitError, some
from stratauq.formats import read_table, write_files
from stratauq.inputs import Inputs, Space, encode
from stratauq.study.laws import Correlations, file_sets, is_constant
from stratauq.study.sections import Section

DESIGN = "run_design"
SAMPLE, CHOSEN, SUGGESTED = "sample", "chosen", "suggested"
MAX_RUNS = 1_000_000
DIGITS = "{:.10g}"  # a library's last digit must not make a finished run look new
LEDGER, LEDGER_FORMAT = "design.json", 1


@dataclass(frozen=True)
class Point:
    """A run's inputs, whether it is a ``fair`` draw, and a design file's other ``columns``."""

    inputs: Row
    fair: bool = True
    columns: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """The name of its folder."""
        return digest(run_key(self.inputs))


@dataclass
class Ledger:
    """What a folder of runs remembers of its designs, by the points' keys.

    Attributes
    ----------
    drawn
        For each point that was drawn, a digest of the laws that it was drawn from.
    given
        For each point of a design file, whether it is ``fair``, and its other ``columns``.
    chosen
        For each version of the simulator, the points chosen among the proxy's, in order.
    """

    drawn: dict[str, str] = field(default_factory=dict)
    given: dict[str, dict[str, Any]] = field(default_factory=dict)
    chosen: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, out: Path) -> "Ledger":
        """The ledger of ``out``; empty for a new folder, or one of the first release."""
        if not (out / LEDGER).exists():
            return cls()
        try:
            content = json.loads((out / LEDGER).read_text("utf-8"))
            if content.pop("format") == LEDGER_FORMAT:
                return cls(**content)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise InputError(
            f"{out / LEDGER} was not written by this release of stratauq. Upgrade it, or choose "
            "another --out."
        )

    @property
    def unfair(self) -> set[str]:
        """The points that a design file gave as no fair draw."""
        return {key for key, x in self.given.items() if not x["fair"]}

    def record(self, points: Iterable[Point]) -> None:
        """Remember the points of a design file."""
        self.given |= {x.key: {"fair": x.fair, "columns": x.columns} for x in points}

    def write(self, out: Path) -> None:
        """Save it, whole or not at all."""
        write_files({out / LEDGER: json.dumps({"format": LEDGER_FORMAT} | vars(self))})


@dataclass(frozen=True)
class Designer:
    """Draws or reads the points of one study."""

    study: Section
    laws: Inputs
    correlations: Correlations

    @property
    def seed(self) -> int:
        """The seed of every draw."""
        if (seed := self.study.get("seed", int, 0)) < 0:
            raise self.study.refusal(f"seed must be 0 or more, got {seed}.")
        return seed

    @cached_property
    def sets(self) -> dict[str, list[str]]:
        """The paths of each input that is a set of files."""
        return file_sets(self.study)

    @cached_property
    def version(self) -> str:
        """Stands for the joint law, as the study file declares it."""
        laws = {
            name: {key: x for key, x in entry.values.items() if key not in ("unit", "decision")}
            for name, entry in self.study.entries("inputs").items()
        }
        return digest(json.dumps([laws, sorted(self.correlations.items())], sort_keys=True))

    def size(self, section: Section) -> int:
        """The ``runs`` of a section. By default, each file of the largest set is used once."""
        largest = max(map(len, self.sets.values()), default=...)
        if (count := section.positive("runs", int, largest)) > MAX_RUNS:
            raise LimitError(f"{section.place}: use at most {MAX_RUNS:,} runs.")
        varying = [name for name, law in self.laws.items() if not is_constant(law)]
        if len(varying) == 1 and varying[0] in self.sets:  # a second run of a file is the same run
            return min(count, len(self.sets[varying[0]]))
        return count

    def draw(self, count: int) -> list[Point]:
        """A scrambled Sobol design, with each set's files dealt in turn. More points extend it."""
        laws = {name: law for name, law in self.laws.items() if name not in self.sets}
        design = pd.DataFrame(index=range(count))
        if laws:
            design = Space.of(laws, self.correlations).sample(count, self.seed)
            design = design.map(lambda x: float(DIGITS.format(x)) if isinstance(x, float) else x)
        for name, paths in self.sets.items():
            # An order by hash is random, and keeps its order when files are added to the set.
            turns = (f"{self.seed} {name} {k} " for k in range(-(-count // len(paths))))
            dealt = [x for turn in turns for _, x in sorted((digest(turn + x), x) for x in paths)]
            design[name] = dealt[:count]
        return [Point(row) for row in design[list(self.laws)].to_dict("records")]

    def read(self, path: Path) -> tuple[list[Point], bool]:
        """The points of a design file, and whether it says which of them are fair."""
        table, laws = read_table(path), self.laws
        absent = {x: law for x, law in laws.items() if is_constant(law) and x not in table}
        table = table.assign(**{name: law.levels[0] for name, law in absent.items()})
        if missing := [name for name in laws if name not in table or table[name].isna().any()]:
            raise ColumnError(
                f"{path} lacks values of {some(missing)}. Give every input in every row."
            )
        try:
            encode(table, laws, declared=True)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
        marks = table.get(DESIGN, pd.Series(SAMPLE, table.index)).astype(str).str.lower()
        if (unknown := ~marks.isin((SAMPLE, CHOSEN, SUGGESTED))).any():
            raise ColumnError(
                f"{path}: {DESIGN} must be {SAMPLE} for a fair draw, or else {SUGGESTED}; see rows "
                f"{some(table.index[unknown])}."
            )
        others = [x for x in table if x not in laws and x != DESIGN]
        rows = zip(table.to_dict("records"), marks, strict=True)
        return [
            Point(
                {x: row[x] for x in laws},
                mark != SUGGESTED,
                {x: row[x] for x in others if pd.notna(row[x])},
            )
            for row, mark in rows
        ], DESIGN in table

    def earlier(self, attempted: Sequence[tuple[Row, bool]], ledger: Ledger) -> list[Point]:
        """The points already run that the laws allow, as the ``ledger`` marks them.

        A drawn point stays even if it failed, since a sample without its failures is not fair. It
        is no longer fair if the laws have changed.
        """
        finished = {Point(row).key: done for row, done in attempted}
        sequence = [x.key for x in self.draw(len(attempted))] if attempted else []
        in_sequence = {key: k for k, key in enumerate(sequence)}
        # The first release kept no ledger, but its drawn points can be drawn again.
        ledger.drawn |= {
            x: self.version for x in sequence if x in finished and x not in ledger.given
        }
        has_sample = bool(ledger.drawn.keys() & finished.keys())
        points = []
        for point in _allowed((Point(row) for row, _ in attempted), self.laws):
            given = ledger.given.get(point.key, {"fair": not has_sample, "columns": {}})
            if point.key in ledger.drawn:
                fair = ledger.drawn[point.key] == self.version
                points.append(Point(point.inputs, fair, given["columns"]))
            elif finished[point.key]:
                points.append(Point(point.inputs, **given))
        return sorted(points, key=lambda x: in_sequence.get(x.key, len(sequence)))


def added(
    new: list[Point],
    stated: bool,
    earlier: list[Point],
    ledger: Ledger,
    tell: Callable[[str], None],
) -> list[Point]:
    """A design file's points. Unless their fairness is ``stated``, those added are unfair."""
    fair = {x.key: x.fair for x in earlier}
    drawn = fair.keys() & ledger.drawn.keys()
    beside = bool(drawn or fair.keys() - {x.key for x in new})
    if not stated and beside and (fresh := {x.key for x in new} - fair.keys()):
        tell(
            f"{len(fresh)} runs are added to earlier ones, and marked {SUGGESTED}. If they are a "
            f"fair draw from the laws, give the design a column {DESIGN} that says {SAMPLE}."
        )
    if not stated:
        new = [replace(x, fair=fair.get(x.key, not beside)) for x in new]
    ledger.record(new)
    return new


def _allowed(points: Iterable[Point], laws: Inputs) -> list[Point]:
    """The points that have just these inputs, with values that their laws can take."""
    points = [x for x in points if x.inputs.keys() == laws.keys()]
    try:
        encode(pd.DataFrame([x.inputs for x in points], columns=list(laws)), laws, declared=True)
    except InputError:
        half = len(points) // 2
        return _allowed(points[:half], laws) + _allowed(points[half:], laws) if half else []
    return points
