"""What a folder of runs remembers of its designs: which points are a fair sample, and why."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from stratauq.ensembles import Row
from stratauq.errors import InputError
from stratauq.formats import DESIGN, SAMPLE, SUGGESTED, write_files
from stratauq.inputs import Inputs, encode
from stratauq.study.designs import Designer, DesignFile, Point, keys_of

LEDGER = "design.json"
LEDGER_FORMAT = 1


class Given(TypedDict):
    """Whether a design file's point is a ``fair`` draw, and its other ``columns``."""

    fair: bool
    columns: dict[str, Any]


@dataclass
class Ledger:
    """What a folder of runs remembers of its designs, by the points' keys.

    Attributes
    ----------
    drawn
        For each point that was drawn, a digest of the laws that it was drawn from.
    given
        For each point of a design file, what is known of it.
    chosen
        For each version of the simulator, the points chosen among the proxy's, in order.
    """

    drawn: dict[str, str] = field(default_factory=dict)
    given: dict[str, Given] = field(default_factory=dict)
    chosen: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, out: Path) -> Ledger:
        """The ledger of ``out``; empty for a new folder, or one of the first release."""
        if not (out / LEDGER).exists():
            return cls()
        try:
            content = json.loads((out / LEDGER).read_text("utf-8"))
            if content.pop("format") == LEDGER_FORMAT:
                return cls(**content)
        except ValueError, KeyError, TypeError, AttributeError:
            pass
        raise InputError(
            f"{out / LEDGER} was not written by this release of stratauq. Upgrade it, or choose "
            "another --out."
        )

    @property
    def unfair(self) -> set[str]:
        """The points that a design file gave as no fair draw."""
        return {key for key, x in self.given.items() if not x["fair"]}

    def record_drawn(self, keys: Iterable[str], designer: Designer) -> None:
        """Remember that these points were drawn from the ``designer``'s laws."""
        self.drawn |= dict.fromkeys(keys, designer.version)

    def record_given(self, points: Iterable[Point]) -> None:
        """Remember the points of a design file."""
        self.given |= {x.key: Given(fair=x.fair, columns=x.columns) for x in points}

    def recall(self, attempted: Sequence[tuple[Row, bool]], designer: Designer) -> list[Point]:
        """Of the points ``attempted``, each with whether it finished, those that still count.

        The laws must allow their values. A drawn point stays even if it failed, since a sample
        without its failures is not fair. It is no longer fair if the laws have changed.
        """
        if not attempted:
            return []
        points = [Point(row) for row, _ in attempted]
        finished = {Point(row).key: done for row, done in attempted}
        place = {x.key: k for k, x in enumerate(designer.draw(len(points)))}
        # The first release kept no ledger, but its drawn points can be drawn again.
        self.record_drawn((x for x in place if x in finished and x not in self.given), designer)
        has_sample = any(key in self.drawn for key in finished)
        unrecorded = Given(fair=not has_sample, columns={})
        kept = []
        for point in _allowed(points, designer.laws):
            given = self.given.get(point.key, unrecorded)
            if point.key in self.drawn:
                same_laws = self.drawn[point.key] == designer.version
                kept.append(Point(point.inputs, same_laws, given["columns"]))
            elif finished[point.key]:
                kept.append(Point(point.inputs, **given))
        return sorted(kept, key=lambda x: place.get(x.key, len(points)))

    def admit(
        self, design: DesignFile, earlier: Sequence[Point], tell: Callable[[str], None]
    ) -> list[Point]:
        """Record a design file's points, and return them.

        Unless the file says which are fair, new ones are fair only if it holds the whole study.
        """
        points = design.points
        if not design.states_fairness:
            was_fair = {x.key: x.fair for x in earlier}
            keys = keys_of(points)
            is_addition = any(key in self.drawn or key not in keys for key in was_fair)
            fresh = keys - was_fair.keys()
            if is_addition and fresh:
                tell(
                    f"{len(fresh)} runs are added to earlier ones, and marked {SUGGESTED}. If they "
                    f"are a fair draw from the laws, give the design a column {DESIGN} that says "
                    f"{SAMPLE}."
                )
            points = [replace(x, fair=was_fair.get(x.key, not is_addition)) for x in points]
        self.record_given(points)
        return points

    def write(self, out: Path) -> None:
        """Save it, whole or not at all."""
        write_files({out / LEDGER: json.dumps({"format": LEDGER_FORMAT} | vars(self))})


def _allowed(points: Sequence[Point], laws: Inputs) -> list[Point]:
    """The points that have just these inputs, with values that their laws can take."""
    points = [x for x in points if x.inputs.keys() == laws.keys()]
    try:
        encode(pd.DataFrame([x.inputs for x in points], columns=list(laws)), laws, declared=True)
    except InputError:  # which does not say of each row whether it is at fault, so halve them
        if len(points) < 2:
            return []
        half = len(points) // 2
        return _allowed(points[:half], laws) + _allowed(points[half:], laws)
    return points
