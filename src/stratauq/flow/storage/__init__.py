"""CO2 storage in a vertical section: the engine's pressure and transport, with dissolution."""

from stratauq.flow.storage.aquifer import Aquifer
from stratauq.flow.storage.migration import Storage, co2_storage

__all__ = ["Aquifer", "Storage", "co2_storage"]
