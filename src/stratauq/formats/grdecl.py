"""A property's final values in GRDECL text: those that the simulator would use, or a refusal."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stratauq.errors import InputError
from stratauq.formats import decks
from stratauq.formats.arrays import Shape, expanded, floats
from stratauq.formats.decks import Keyword, Record

GEOMETRY = {"ACTNUM", "COORD", "ZCORN"}
EDIT_ITEMS = 8  # of a record: a property, a number or another property, and a box
ARITHMETIC = {
    "ADD": np.add,
    "MULTIPLY": np.multiply,
    "MINVALUE": np.maximum,
    "MAXVALUE": np.minimum,
}

type Box = tuple[int, ...] | None  # i1 i2 j1 j2 k1 k2, from 1 and inclusive; None is the whole grid


@dataclass(frozen=True)
class Step:
    """What one keyword does to a property in a box.

    ``data`` is the text of its values or of its one number, or for COPY the steps of its source.
    With none, the keyword is one whose effect is not known.
    """

    keyword: str
    box: Box = None
    data: str | tuple[Step, ...] | None = None


@dataclass
class Properties:
    """The steps that make each property. Only those of the one that is wanted are carried out."""

    path: Path
    shape: Shape = None
    steps: dict[str, list[Step]] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, text: str, path: Path) -> Properties:
        """Go through the keywords in order."""
        found = cls(path)
        box: Box = None
        section: set[str] = set()
        for keyword in decks.keywords(text, path):
            name = keyword.name
            if name == "END":
                break
            if name in ("SPECGRID", "DIMENS"):
                found.shape = _whole_numbers(keyword.records[0][:3], 3, f"{path}, {name}")
            elif name == "BOX":
                box = _whole_numbers(keyword.records[0], 6, f"{path}, BOX")
            elif name == "ENDBOX":
                box = None
            elif name in decks.SECTIONS:
                box = None
                section = set()
            else:
                for target, step in found._effects(keyword, box, section):
                    found.steps.setdefault(target, []).append(step)
                    if step.data:
                        section.add(target)
        return found

    def _effects(self, keyword: Keyword, box: Box, section: set[str]) -> Iterable[tuple[str, Step]]:
        """``section`` has the properties of this section, which an unknown keyword might change."""
        name = keyword.name
        if keyword.values is not None:
            self.listed.append(name)
            yield name, Step("VALUES", box, keyword.values)
        elif name == "INCLUDE":
            label = f"INCLUDE of a file that is missing, {keyword.records[0]}"
            yield from ((target, Step(label)) for target in set(section))
        elif keyword.unknown is not None:
            named = {name, *re.findall(r"[A-Z][\w+-]*", keyword.unknown.upper())}
            at_risk = named & self.steps.keys()
            if name not in decks.BLOCKS:  # a block changes only what it names
                at_risk |= section
            yield from ((target, Step(name)) for target in at_risk)
        elif name in decks.EDITS:
            yield from self._edits(name, keyword.records, box)

    def _edits(self, name: str, records: Iterable[Record], box: Box) -> Iterable[tuple[str, Step]]:
        for record in records:
            items = [*record, *[None] * EDIT_ITEMS][:EDIT_ITEMS]
            first, second, *limits = items
            target = str(items[decks.EDITS[name]]).upper()
            if name in decks.OTHER_EDITS or second is None:
                yield target, Step(name)
                continue
            if any(limits):  # or else the box of the record before goes on
                box = self._box(limits, box, name)
            if name == "COPY":
                source = self.steps.get(str(first).upper(), [Step(f"COPY of {first}")])
                yield target, Step(name, box, tuple(source))
            else:
                yield target, Step(name, box, second)

    def _box(self, items: Record, before: Box, name: str) -> Box:
        if before is not None and not all(items):  # simulators fill the gaps in different ways
            raise InputError(f"{self.path}, {name}: give all six limits of each box, or none.")
        ends = [x or default for x, default in zip(items, ("1", "0") * 3, strict=True)]
        return _whole_numbers(ends, 6, f"{self.path}, {name}")  # an upper limit of 0 is the edge

    def lists_nan(self, name: str) -> bool:
        """Whether NaN stands among a property's values, as some programs mark inactive cells."""
        return any("nan" in x.data.lower() for x in self.steps[name] if isinstance(x.data, str))

    def values(self, name: str, shape: Shape) -> NDArray:
        """A property's values in the file's order, with NaN where it gives none."""
        return _carried_out(self.steps[name], shape, f"{self.path}, {name}")


def _carried_out(steps: Sequence[Step], shape: Shape, place: str) -> NDArray:
    first = max((k for k, x in enumerate(steps) if _replaces_all(x)), default=0)
    values = None
    for step in steps[first:]:
        if step.data is None:
            raise InputError(
                f"{place} may be changed by {step.keyword}, which is not followed. Export the "
                "final values instead, or remove that keyword if it does not change them."
            )
        if step.box is None and values is None and step.keyword in ("VALUES", "COPY"):
            values = _operand(step, shape, shape, place)
            continue
        if step.box and len(shape or ()) != 3:
            raise _needs_shape(step, place)
        if values is None:
            if shape is None:
                raise _needs_shape(step, place)
            values = np.full(math.prod(shape), np.nan)
        _apply(step, values.reshape(shape or values.shape, order="F"), place)
    return np.asarray(values)


def _needs_shape(step: Step, place: str) -> InputError:
    return InputError(f"{place}: {step.keyword} needs the grid's size. Give the shape.")


def _apply(step: Step, grid: NDArray, place: str) -> None:
    """Change ``grid`` in place."""
    within = _slices(step.box, grid.shape, place)
    operand = _operand(step, grid.shape, grid[within].shape, place)
    if step.keyword == "COPY":
        grid[within] = operand.reshape(grid.shape, order="F")[within]
    elif step.keyword == "VALUES":
        patch = operand.reshape(grid[within].shape, order="F")
        grid[within] = np.where(np.isnan(patch), grid[within], patch)
    elif step.keyword == "EQUALS":
        grid[within] = operand
    else:
        grid[within] = ARITHMETIC[step.keyword](grid[within], operand)


def _replaces_all(step: Step) -> bool:
    if step.keyword == "VALUES":  # a repeat with no value, such as 3*, keeps what was there
        return step.box is None and not re.search(r"\*(?![-+.\d])", str(step.data))
    return step.box is None and step.data is not None and step.keyword in ("EQUALS", "COPY")


def _operand(step: Step, shape: Shape, box_shape: Shape, place: str) -> NDArray:
    if isinstance(step.data, tuple):
        return _carried_out(step.data, shape, place)
    if step.keyword == "VALUES":
        return expanded(str(step.data), box_shape, f"{place} in its BOX" if step.box else place)
    return floats(str(step.data), place)


def _slices(box: Box, shape: tuple[int, ...], place: str) -> tuple[slice, ...]:
    if box is None:
        return (slice(None),)
    limits = [(low, high or n, n) for low, high, n in zip(box[::2], box[1::2], shape, strict=True)]
    if not all(1 <= low <= high <= n for low, high, n in limits):
        raise InputError(f"{place}: the box {box} is not inside a grid of {shape}. Check both.")
    return tuple(slice(low - 1, high) for low, high, _ in limits)


def _whole_numbers(items: Sequence[str | None], count: int, place: str) -> tuple[int, ...]:
    if len(items) != count or not all(x and x.isdecimal() for x in items):
        raise InputError(f"{place} needs {count} whole numbers, got {items}.")
    return tuple(int(str(x)) for x in items)
