"""The points that a study runs: drawn from its laws, or read from a design file."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from stratauq.ensembles import Row, digest, run_key
from stratauq.errors import ColumnError, InputError, LimitError, some
from stratauq.formats import CHOSEN, DESIGN, SAMPLE, SUGGESTED, read_table
from stratauq.inputs import Inputs, Space, encode
from stratauq.study.laws import Correlations, file_sets, is_constant
from stratauq.study.sections import REQUIRED, Section

MAX_RUNS = 1_000_000
DIGITS = "{:.10g}"  # a library's last digit must not make a finished run look new


@dataclass(frozen=True)
class Point:
    """A run's inputs, whether it is a ``fair`` draw, and a design file's other ``columns``."""

    inputs: Row
    fair: bool = True
    columns: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """The name of its folder."""
        return digest(run_key(self.inputs))


def keys_of(points: Iterable[Point]) -> set[str]:
    """Their keys."""
    return {point.key for point in points}


def without(points: Iterable[Point], others: Iterable[Point]) -> list[Point]:
    """The ``points`` that are not among the ``others``, in their order."""
    keys = keys_of(others)
    return [point for point in points if point.key not in keys]


@dataclass(frozen=True)
class DesignFile:
    """A table of points to run, and whether it says which of them are fair."""

    path: Path
    points: list[Point]
    states_fairness: bool


@dataclass(frozen=True)
class Designer:
    """Draws or reads the points of one study."""

    study: Section
    laws: Inputs
    correlations: Correlations

    @property
    def seed(self) -> int:
        """The seed of every draw."""
        seed = self.study.get("seed", int, 0)
        if seed < 0:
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
            for name, entry in self.study.inputs().items()
        }
        return digest(json.dumps([laws, sorted(self.correlations.items())], sort_keys=True))

    def size(self, section: Section) -> int:
        """The ``runs`` of a section. By default, each file of the largest set is used once."""
        largest = max(map(len, self.sets.values()), default=REQUIRED)
        count = section.positive("runs", int, largest)
        if count > MAX_RUNS:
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
        for name in self.sets:
            design[name] = self._dealt(name, count)
        return [Point(row) for row in design[list(self.laws)].to_dict("records")]

    def _dealt(self, name: str, count: int) -> list[str]:
        """``count`` files of a set, with none used again before all have had their turn."""
        paths = self.sets[name]
        dealt = []
        for turn in range(math.ceil(count / len(paths))):
            # An order by hash is random, and keeps its order when files are added to the set.
            hashes = {path: digest(f"{self.seed} {name} {turn} {path}") for path in paths}
            dealt += sorted(paths, key=hashes.__getitem__)
        return dealt[:count]

    def read(self, path: Path) -> DesignFile:
        """A design file, checked against the laws."""
        table = self._with_every_input(read_table(path), path)
        marks = table.get(DESIGN, pd.Series(SAMPLE, table.index)).astype(str).str.lower()
        unknown = table.index[~marks.isin((SAMPLE, CHOSEN, SUGGESTED))]
        if len(unknown):
            raise ColumnError(
                f"{path}: {DESIGN} must be {SAMPLE} for a fair draw, or else {SUGGESTED}; see rows "
                f"{some(unknown)}."
            )
        others = [name for name in table if name not in self.laws and name != DESIGN]
        points = [
            Point(
                inputs={name: row[name] for name in self.laws},
                fair=mark != SUGGESTED,
                columns={name: row[name] for name in others if pd.notna(row[name])},
            )
            for row, mark in zip(table.to_dict("records"), marks, strict=True)
        ]
        return DesignFile(path, points, states_fairness=DESIGN in table)

    def _with_every_input(self, table: pd.DataFrame, path: Path) -> pd.DataFrame:
        """``table`` with any constant that it leaves out. Every value must suit its law."""
        absent = {x: law for x, law in self.laws.items() if is_constant(law) and x not in table}
        table = table.assign(**{name: law.levels[0] for name, law in absent.items()})
        if missing := [name for name in self.laws if name not in table or table[name].isna().any()]:
            raise ColumnError(
                f"{path} lacks values of {some(missing)}. Give every input in every row."
            )
        try:
            encode(table, self.laws, declared=True)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None
        return table
