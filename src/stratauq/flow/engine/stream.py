"""A pressure solution, and the time steps that follow its flux."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.fluxes import net_outflow, routes
from stratauq.flow.engine.model import Phases
from stratauq.flow.engine.transport import Medium, advect


class Flow(NamedTuple):
    """By node, the pressure and what enters from outside. By face, the flux and the buoyancy."""

    pressure: NDArray
    inflow: NDArray
    flux: NDArray
    buoyancy: NDArray
    phases: Phases


class State(NamedTuple):
    """The nodes at the end of a time step.

    Attributes
    ----------
    room
        The amount of both fluids.
    trend
        The saturations' rate of change in the step.
    fractions
        The invading fluid's share of what leaves the network there.
    """

    pressure: NDArray
    saturation: NDArray
    room: NDArray
    trend: NDArray
    fractions: NDArray


class Stream:
    """A flow, arranged for transport. What enters from outside is the invading fluid.

    Parameters
    ----------
    links
        The transmissibility of each face on which gravity or capillarity acts, and else 0.
    rise
        The pressure's rate of change.
    """

    def __init__(
        self,
        flow: Flow,
        faces: tuple[NDArray, NDArray],
        links: NDArray | None,
        medium: Medium,
        rise: NDArray,
    ) -> None:
        self.medium, self.rise = medium, rise
        self.wells = slice(len(flow.phases.room), None)
        outflow = net_outflow(*faces, flow.flux, len(rise))
        inflow = flow.inflow.copy()
        inflow[self.wells] = outflow[self.wells]  # a well stores nothing
        self.injection, self.withdrawal = np.maximum(inflow, 0), np.maximum(-inflow, 0)
        self.filling = inflow - outflow
        self.paths = routes(faces, flow.flux, self.withdrawal, links, flow.buoyancy)

    def empties(self, state: State, span: float) -> bool:
        """Whether some cell would run dry in this time."""
        return not (state.room + span * self.filling).min() > 0

    def carry(self, state: State, dt: float, tolerance: float) -> State:
        """The state ``dt`` seconds on."""
        amounts = state.room * state.saturation + dt * self.injection
        room = state.room + dt * self.filling
        guess = state.saturation + dt * state.trend
        saturation, fractions = advect(self.paths, self.medium, room, amounts, guess, dt, tolerance)
        saturation[self.wells] = fractions[self.wells]
        trend = (saturation - state.saturation) / dt
        return State(state.pressure + dt * self.rise, saturation, room, trend, fractions)

    def exchange(self, state: State, nodes: NDArray) -> NDArray:
        """Each fluid's rate out of the network at these nodes, in a step: (2, nodes)."""
        withdrawn = self.withdrawal[nodes]
        invading = withdrawn * state.fractions[nodes]
        return np.array([invading - self.injection[nodes], withdrawn - invading])
