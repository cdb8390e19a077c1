"""The adapter to OPM's deck parser, which is an optional extra because it is under the GPL."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError
from stratauq.flow.decks.keywords import EDITS, SECTIONS, refusal, screen
from stratauq.units import BAR, BARREL, CENTIPOISE, DAY, FOOT, PSI

# What OPM Flow itself lets pass. Every other fault raises, where by default some end the process.
TOLERATED = ("PARSE_RANDOM_SLASH", "PARSE_MISSING_DIMS_KEYWORD", "SUMMARY_*")
FATAL_BY_DEFAULT = ("PARSE_MISSING_INCLUDE",)
DEFAULT_START = pd.Timestamp(1983, 1, 1)
MONTH_ALIASES = {"JLY": "JUL", "MAI": "MAY", "OKT": "OCT", "DES": "DEC"}


class Units(NamedTuple):
    """A deck's units in SI, and their names in a summary."""

    length: float
    pressure: float
    volume: float
    pressure_name: str
    volume_name: str

    @property
    def transmissibility(self) -> float:
        return CENTIPOISE * self.volume / (DAY * self.pressure)


METRIC = Units(1.0, BAR, 1.0, "BARSA", "SM3")
FIELD = Units(FOOT, PSI, BARREL, "PSIA", "STB")


@dataclass(frozen=True)
class Deck:
    """A deck that the proxy can run, as the parser gives it. Its keywords are by section."""

    path: Path
    sections: dict[str, list[Any]]
    state: Any
    schedule: Any
    units: Units
    left_out: list[str]

    @property
    def start(self) -> pd.Timestamp:
        """The first day. The parser's own dates shift with the machine's summer time."""
        keyword = self.find("START")
        return DEFAULT_START if keyword is None else _date(keyword[0])

    @property
    def times(self) -> NDArray:
        """Zero, and then the end of each report step, in seconds."""
        start = self.start
        times = [0.0]
        for keyword in self.sections.get("SCHEDULE", []):
            if keyword.name == "DATES":
                times += [(_date(record) - start).total_seconds() for record in keyword]
            elif keyword.name == "TSTEP":
                times += list(times[-1] + np.cumsum(keyword[0][0].get_SI_data_list()))
        return np.array(times)

    @property
    def keywords(self) -> list[Any]:
        """Those of all sections, in order."""
        return [keyword for section in self.sections.values() for keyword in section]

    def find(self, name: str) -> Any:
        """The last keyword of this name, or None."""
        found = [keyword for keyword in self.keywords if keyword.name == name]
        return found[-1] if found else None

    def require(self, *names: str) -> Any:
        """The first of these keywords that the deck has."""
        for name in names:
            if (keyword := self.find(name)) is not None:
                return keyword
        raise refusal(f"it has no {' or '.join(names)}")


def read_deck(path: Path) -> Deck:
    """Parse a deck, and refuse it if the proxy cannot stand in for it."""
    try:
        import opm.io.deck  # noqa: F401 (it gives the parser's items their values)
        from opm.io import ParseContext, Parser, action
        from opm.io.ecl_state import EclipseState
        from opm.io.schedule import Schedule
    except ImportError:
        raise InputError(
            "Reading a deck needs OPM's parser, which is under the GPL and so is not installed by "
            "default. Install it with: pip install 'stratauq[decks-gpl]'"
        ) from None
    if not path.is_file():
        raise InputError(f"There is no deck {path}.")
    context = ParseContext(
        [(fault, action.ignore) for fault in TOLERATED]
        + [(fault, action.throw) for fault in FATAL_BY_DEFAULT]
    )
    with _parser_errors(path):
        parsed = Parser().parse(str(path), context)
    sections: dict[str, list[Any]] = {}
    section = SECTIONS[0]
    for keyword in parsed:
        if keyword.name in SECTIONS:
            section = keyword.name
        sections.setdefault(section, []).append(keyword)
    left_out = screen({name: list(_names(words)) for name, words in sections.items()})
    with _parser_errors(path):
        state = EclipseState(parsed)
        schedule = Schedule(parsed, state)
    units = FIELD if "FIELD" in parsed else METRIC
    return Deck(path, sections, state, schedule, units, left_out)


def items(record: Any) -> dict[str, Any]:
    """A record's values by name, with None for no value.

    Numbers are in SI, but for those that a UDQ could replace, which stay in the deck's units.
    """
    return {item.name(): _value(item) for item in record}


def _date(record: Any) -> pd.Timestamp:
    day, month, year, clock = items(record).values()
    month = MONTH_ALIASES.get(month.upper(), month)
    return pd.Timestamp(f"{year}-{month}-{day} {clock or ''}")


def _value(item: Any) -> Any:
    if not item.valid or (item.is_uda() and item.defaulted):
        return None
    if not item.is_double():
        return item.value
    try:
        return item.get_SI(0)
    except ValueError, RuntimeError:  # no unit, or one that depends on the rest of the record
        return item.get_raw(0)


def _names(keywords: list[Any]) -> Iterator[str]:
    """The keywords' names, and those of the arrays that they edit."""
    for keyword in keywords:
        yield keyword.name
        if keyword.name in EDITS:
            for record in keyword:
                array = record[1 if keyword.name.startswith("COPY") else 0].get_str(0).upper()
                if not array.startswith("WORK"):
                    yield array


@contextmanager
def _parser_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"OPM's parser cannot read {path.name}: {error}") from None
