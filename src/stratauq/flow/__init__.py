"""Two-phase flow: one engine, the book's three simulators on it, and a proxy for users' decks."""

from stratauq.flow.curves import Corey
from stratauq.flow.decks import deck_saturation, run_deck
from stratauq.flow.five_spot import Flood, waterflood
from stratauq.flow.fluids import Fluids
from stratauq.flow.injection import Injection, co2_injection
from stratauq.flow.storage import Aquifer, Storage, co2_storage

__all__ = [
    "Aquifer",
    "Corey",
    "Flood",
    "Fluids",
    "Injection",
    "Storage",
    "co2_injection",
    "co2_storage",
    "deck_saturation",
    "run_deck",
    "waterflood",
]
