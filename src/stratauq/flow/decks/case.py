"""A deck as the engine takes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from stratauq.flow.decks.equilibrium import initial_state
from stratauq.flow.decks.geometry import Geometry, read_geometry
from stratauq.flow.decks.parsing import Deck
from stratauq.flow.decks.properties import engine_tables, liquids, rock_types
from stratauq.flow.decks.wells import read_schedule
from stratauq.flow.engine import History, Model, Schedule, simulate


@dataclass(frozen=True)
class Case:
    """A model, its initial state and its schedule."""

    model: Model
    pressure: NDArray
    saturation: NDArray
    schedule: Schedule

    def run(self, **options: Any) -> History:
        """Simulate it, with the options of ``simulate``."""
        return simulate(self.model, self.pressure, self.saturation, self.schedule, **options)


def set_up(deck: Deck, grid: str | Path | None) -> tuple[Case, Geometry, list[str]]:
    """A deck's case, its geometry, and sentences on what the case leaves out."""
    rocks, fluids = rock_types(deck), liquids(deck)
    geometry = read_geometry(deck, grid)
    schedule, left_out = read_schedule(deck, geometry)
    pressure, saturation = initial_state(deck, geometry, rocks, fluids)
    curves, pvt = engine_tables(deck, rocks, fluids, pressure)
    model = Model(
        geometry.network, curves, pvt, geometry.rock_types, geometry.pvt_regions, geometry.depths
    )
    return Case(model, pressure, saturation, schedule), geometry, deck.left_out + left_out
