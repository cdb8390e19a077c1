"""Two-phase flow on any network of cells: a pressure solution, then transport along its flux."""

from stratauq.flow.engine.boundary import Sources
from stratauq.flow.engine.fluxes import darcy, net_outflow, routes
from stratauq.flow.engine.history import History
from stratauq.flow.engine.linear import system_of
from stratauq.flow.engine.model import Model, Pvt
from stratauq.flow.engine.reservoir import Numerics, Reservoir
from stratauq.flow.engine.schedule import Period, Schedule, simulate
from stratauq.flow.engine.tables import (
    CAPILLARY,
    SATURATIONS,
    TINY,
    TRACE,
    connected,
    lookup,
    mobilities,
    trapped_from,
)
from stratauq.flow.engine.transport import Medium, advect
from stratauq.flow.engine.wells import Controls, Perforations

__all__ = [
    "CAPILLARY",
    "SATURATIONS",
    "TINY",
    "TRACE",
    "Controls",
    "History",
    "Medium",
    "Model",
    "Numerics",
    "Perforations",
    "Period",
    "Pvt",
    "Reservoir",
    "Schedule",
    "Sources",
    "advect",
    "connected",
    "darcy",
    "lookup",
    "mobilities",
    "net_outflow",
    "routes",
    "simulate",
    "system_of",
    "trapped_from",
]
