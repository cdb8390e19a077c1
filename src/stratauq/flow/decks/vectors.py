"""A run as the vectors of an Eclipse summary, at the deck's report times and in its units."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.flow.decks.geometry import Geometry
from stratauq.flow.decks.parsing import Deck, Units
from stratauq.flow.engine import TINY, History, Schedule
from stratauq.units import DAY, YEAR

# Keywords of the SUMMARY section that ask for no vector.
LAYOUT = (
    "SUMMARY",
    "RUNSUM",
    "SEPARATE",
    "EXCEL",
    "NARROW",
    "DATE",
    "RPTONLY",
    "RPTSMRY",
    "SUMTHIN",
)
BLOCK_VECTORS = ("BPR", "BWSAT", "BSWAT", "BOSAT", "BSOIL")


class _Vector(NamedTuple):
    values: NDArray
    unit: str = ""


def watched_blocks(deck: Deck, geometry: Geometry) -> dict[str, int]:
    """The active cells whose vectors the deck asks for, by their names "i,j,k"."""
    blocks = {}
    for keyword in deck.sections.get("SUMMARY", []):
        if keyword.name in BLOCK_VECTORS:
            for record in keyword:
                i, j, k = (item.value for item in record)
                blocks[f"{i},{j},{k}"] = int(geometry.cells_at(*np.array([i, j, k]) - 1))
    return {name: cell for name, cell in blocks.items() if cell >= 0}


def summary(deck: Deck, schedule: Schedule, history: History, blocks: list[str]) -> pd.DataFrame:
    """The vectors of the field, the wells, their groups and the watched ``blocks``, by day."""
    times, units = schedule.times, deck.units
    steps = history.times.searchsorted(times)  # the step in which each report falls
    ahead = (history.times[steps] - times)[:, None, None]
    rates = _streams(history.rates)[steps]
    totals = (_streams(history.volumes).cumsum(axis=0)[steps] - ahead * rates) / units.volume
    rates = rates * DAY / units.volume

    vectors = _field(history, times, totals[:, 0].sum(axis=1), units)
    vectors |= _flows("F", rates.sum(axis=2), totals.sum(axis=2), units)
    uptime = np.concatenate([[p.controls.uptime] * len(p.times) for p in schedule.periods])
    flowing = rates / np.where(uptime > 0, uptime, 1)[:, None]  # a well's rate is while it flows
    by_well = _flows("W", flowing, totals, units)
    by_well["WBHP"] = _Vector(history.bottom_hole[steps] / units.pressure, units.pressure_name)
    for key, (values, unit) in by_well.items():
        for well, name in enumerate(schedule.names):
            vectors[f"{key}:{name}"] = _Vector(values[:, well], unit)
    for group, members in _groups(deck, schedule.names).items():
        sums = rates[..., members].sum(axis=2), totals[..., members].sum(axis=2)
        vectors |= {f"{key}:{group}": x for key, x in _flows("G", *sums, units).items()}
    for name, states in zip(blocks, history.watched.T, strict=True):
        pressure, water = (np.interp(times, history.times, values) for values in states)
        vectors[f"BPR:{name}"] = _Vector(pressure / units.pressure, units.pressure_name)
        vectors[f"BWSAT:{name}"] = vectors[f"BSWAT:{name}"] = _Vector(water)
        vectors[f"BOSAT:{name}"] = vectors[f"BSOIL:{name}"] = _Vector(1 - water)

    table = pd.DataFrame(
        np.column_stack([vector.values for vector in vectors.values()]),
        index=pd.Index(times / DAY, name="days"),
        columns=list(vectors),
    )
    table.attrs = {"units": {name: x.unit for name, x in vectors.items()}, "start": deck.start}
    return table


def missing_vectors(deck: Deck, table: pd.DataFrame) -> list[str]:
    """A sentence on the vectors that the deck asks for and the table lacks, if there are any."""
    given = {name.partition(":")[0] for name in table} | set(LAYOUT)
    asked = dict.fromkeys(keyword.name for keyword in deck.sections.get("SUMMARY", []))
    missing = [name for name in asked if name not in given]
    return [f"The proxy does not report {', '.join(missing)}."] if missing else []


def _groups(deck: Deck, wells: list[str]) -> dict[str, list[int]]:
    """The wells under each group. There are none if the tree changes during the run."""
    parents: dict[tuple[str, str], str] = {}
    for keyword in deck.sections["SCHEDULE"]:
        if keyword.name not in ("WELSPECS", "GRUPTREE"):
            continue
        for record in keyword:
            child = record[0].value
            parent = record[1].value if record[1].valid else "FIELD"
            if parents.setdefault((keyword.name, child), parent) != parent:
                return {}
    groups: dict[str, list[int]] = {}
    for number, well in enumerate(wells):
        group = parents["WELSPECS", well]
        while group != "FIELD" and number not in groups.setdefault(group, []):
            groups[group].append(number)
            group = parents.get(("GRUPTREE", group), "FIELD")
    return groups


def _streams(exchange: NDArray) -> NDArray:
    """Oil produced, water produced and water injected, along the second axis."""
    water, oil = exchange[:, 0], exchange[:, 1]
    return np.stack([oil, water, -water], axis=1).clip(0)


def _field(history: History, times: NDArray, produced: NDArray, units: Units) -> dict[str, _Vector]:
    """The time, and the state of the whole field. ``produced`` is its oil, in the deck's units."""
    water, oil = (np.interp(times, history.times, x) / units.volume for x in history.in_place.T)
    pressure = np.interp(times, history.times, history.mean_pressure)
    initial_oil = history.in_place[0, 1] + history.volumes[0, 1].sum()
    return {
        "TIME": _Vector(times / DAY, "DAYS"),
        "YEARS": _Vector(times / YEAR, "YEARS"),
        "FPR": _Vector(pressure / units.pressure, units.pressure_name),
        "FOIP": _Vector(oil, units.volume_name),
        "FWIP": _Vector(water, units.volume_name),
        "FOE": _Vector(produced * units.volume / max(initial_oil, TINY)),
    }


def _flows(owner: str, rates: NDArray, totals: NDArray, units: Units) -> dict[str, _Vector]:
    """The rates, totals and water cut of the field (``owner`` "F"), a group or the wells."""
    vectors: dict[str, _Vector] = {}
    volume = units.volume_name
    for ending, values, unit in (("R", rates, f"{volume}/DAY"), ("T", totals, volume)):
        oil, water, injected = values[:, 0], values[:, 1], values[:, 2]
        streams = {"OP": oil, "WP": water, "LP": oil + water, "WI": injected}
        vectors |= {f"{owner}{key}{ending}": _Vector(x, unit) for key, x in streams.items()}
    liquid = vectors[f"{owner}LPR"].values
    vectors[f"{owner}WCT"] = _Vector(rates[:, 1] / np.where(liquid > 0, liquid, 1))
    return vectors
