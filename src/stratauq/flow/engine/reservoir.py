"""The state of a reservoir, and the step that every simulator takes: pressure, then transport."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.errors import ConvergenceError
from stratauq.flow.engine.boundary import Boundary
from stratauq.flow.engine.fluxes import darcy, net_outflow
from stratauq.flow.engine.linear import system_of
from stratauq.flow.engine.model import Model
from stratauq.flow.engine.stream import Flow, State, Stream
from stratauq.flow.engine.tables import CAPILLARY, MIXED, TINY
from stratauq.flow.engine.transport import TOLERANCE, Medium

BORE = 1e-6  # m3 in a well's node: so little that what enters it leaves in the same step
MAX_SOLVES = 40
MAX_ATTEMPTS = 4
FORESIGHT_TOLERANCE = 3e-3  # in saturation
SLACK = 0.1  # of its volume: the imbalance that an iterative solver may leave in a cell
IMBALANCE = 0.05  # of the wells' rates: what new upwind directions and properties may leave
ALIKE = 0.1  # a flux within this share of the last can have turned on only a few faces


@dataclass(frozen=True)
class Numerics:
    """How closely each step is solved.

    Attributes
    ----------
    pressure_passes
        The most times that upwind directions and properties are brought up to date in a step.
    coupling
        If given, pressure is solved with the saturations foreseen for the end of the step, and the
        step is taken again while the mobilities that it gives differ by more than this share. By
        default pressure is solved once, with the saturations at the start.
    pressure_tolerance, saturation_tolerance
        Of the iterative linear solver, and of the sweeps.
    """

    pressure_passes: int = 1
    coupling: float | None = None
    pressure_tolerance: float = 1e-8
    saturation_tolerance: float = TOLERANCE


class Stride(NamedTuple):
    """Time steps along one pressure solution, and whether the two ``settled`` on each other."""

    states: list[State]
    stream: Stream
    flux: NDArray
    span: float
    settled: bool


class Reservoir:
    """A model in motion. Its nodes are the cells, and then one for each well.

    Parameters
    ----------
    perforations
        The cell and the well of each. They follow the network's own faces.
    """

    def __init__(
        self,
        model: Model,
        pressure: NDArray,
        saturation: NDArray,
        numerics: Numerics = Numerics(),
        perforations: tuple[NDArray, NDArray] | None = None,
        n_wells: int = 0,
    ) -> None:
        self.model, self.numerics = model, numerics
        self.n_cells, self.n_nodes = len(pressure), len(pressure) + n_wells
        self.faces = model.network.faces
        self.n_perforations = 0
        if perforations is not None:
            first, second = self.faces
            cells, wells = perforations
            self.faces = np.append(first, cells), np.append(second, self.n_cells + wells)
            self.n_perforations = len(cells)
        self.system = system_of(self.faces, self.n_nodes)
        self.links = _driven_links(model)
        self.curves = np.concatenate([model.curves, MIXED[None]])  # the last are the wells'
        self.rock_types = self._by_node(model.rock_types, len(model.curves))

        self.peaks = self._by_node(saturation, 0.0)
        self.state = State(
            pressure=self._by_node(pressure, pressure[0]),
            saturation=self.peaks,
            room=self._by_node(model.phases(pressure, saturation, saturation).room, BORE),
            trend=np.zeros(self.n_nodes),
            fractions=np.zeros(self.n_nodes),
        )
        self.flux = np.zeros(len(self.faces[0]))
        self.last_span = 0.0
        self.stream: Stream | None = None

    def advance(self, boundary: Boundary, steps: NDArray, lead: float = 0.0) -> list[State]:
        """Take the stride that ``attempt`` gives, whether or not it settled."""
        stride = self.attempt(boundary, steps, lead)
        self.accept(stride)
        return stride.states

    def accept(self, stride: Stride) -> None:
        """Move to the end of a stride."""
        self.stream, self.flux, self.last_span = stride.stream, stride.flux, stride.span
        self.state = stride.states[-1]
        self.peaks = np.maximum(self.peaks, self.state.saturation)

    def attempt(self, boundary: Boundary, steps: NDArray, lead: float = 0.0) -> Stride:
        """Time steps of these lengths, in seconds, along one pressure solution.

        With a ``lead``, the flux is extrapolated by that share of its change since the last
        solution. Between constant sources, 0.5 removes most of the error of the lag.
        """
        span = steps.sum()
        coupling = self.numerics.coupling
        foreseen = self._foresee(steps) if coupling else self.state.saturation
        for attempt in range(MAX_ATTEMPTS):
            flow = self.solve_pressure(boundary, span, foreseen)
            ahead = flow._replace(flux=flow.flux + lead * (flow.flux - self.flux)) if lead else flow
            stream = self._stream(ahead, span)
            states = [self.state]
            for dt in steps:
                states.append(stream.carry(states[-1], dt, self.numerics.saturation_tolerance))
            if not coupling:
                return Stride(states[1:], stream, flow.flux, span, True)
            mean = _mean(states[1:], steps / span)
            missed = boundary.missed(stream, mean)
            settled = self._mobility_change(flow, mean) < coupling
            if settled and not missed:
                break
            # Should the attempts swing to and fro, the later ones are damped.
            foreseen = (foreseen + mean.saturation) / 2 if attempt > 1 else mean.saturation
        return Stride(states[1:], stream, flow.flux, span, settled)

    def solve_pressure(self, boundary: Boundary, span: float, saturation: NDArray) -> Flow:
        """The flow over the next ``span`` seconds, if the saturations are these."""
        model, cells = self.model, slice(self.n_cells)
        pressure = self.state.pressure.copy()
        phases = model.phases(pressure, saturation, self.peaks)
        held = self._held(span)
        slack = self._by_node(SLACK / span * held, np.inf)
        flow: Flow | None = None
        passes = 0
        for solves in range(MAX_SOLVES):
            fluids = phases.mobilities, phases.densities, phases.capillary
            faces = darcy(model.network, model.depths, pressure, *fluids, self.n_perforations)
            inflow, anchors = boundary.terms(phases, pressure, faces)
            excess = inflow - net_outflow(*self.faces, faces.flux, self.n_nodes)
            excess[cells] -= (phases.room - held) / span
            if flow is not None and np.abs(excess).sum() <= IMBALANCE * np.abs(flow.inflow).sum():
                break
            diagonal = anchors + self._by_node(phases.storage / span, 0.0)
            rtol = self.numerics.pressure_tolerance
            rise = self.system.solve(faces.conductances, diagonal, excess, slack, rtol)
            flux = faces.flux_after(rise, self.faces)
            if boundary.switch(pressure + rise, flux) and solves < MAX_SOLVES - 1:
                flow = None
                continue
            flow = Flow(pressure + rise, inflow - anchors * rise, flux, faces.buoyancy, phases)
            passes += 1
            if passes == self.numerics.pressure_passes or self.flux_change(flux) < ALIKE:
                break
            pressure = flow.pressure.copy()
            phases = model.phases(pressure, saturation, self.peaks)
        if flow is None or not np.isfinite(flow.pressure.sum()):
            raise ConvergenceError("The pressure has no solution. Check the rates and the rock.")
        return flow

    def flux_change(self, flux: NDArray) -> float:
        """The share of this flux by which it differs from the last stride's."""
        return np.abs(flux - self.flux).sum() / (np.abs(flux).sum() + TINY)

    def _held(self, span: float) -> NDArray:
        """The amount in each cell that the next pressure must make room for."""
        held = self.state.room[: self.n_cells]
        if span >= self.last_span:
            return held
        # The last step left cells a little too full or empty. That is put right no faster than it
        # came about, so that a short step after a long one shows no false surge.
        room = self.model.phases(self.state.pressure, self.state.saturation, self.peaks).room
        return held + (1 - span / self.last_span) * (room - held)

    def _stream(self, flow: Flow, span: float) -> Stream:
        fluidities = np.ones((2, self.n_nodes))
        fluidities[:, : self.n_cells] = flow.phases.fluidities
        medium = Medium(self.curves, self.model.land, self.rock_types, fluidities, self.peaks)
        rise = (flow.pressure - self.state.pressure) / span
        stream = Stream(flow, self.faces, self.links, medium, rise)
        if stream.empties(self.state, span):
            raise ConvergenceError("The wells take more than the cells hold. Check their limits.")
        return stream

    def _foresee(self, steps: NDArray) -> NDArray:
        """The mean of the saturations after each of these steps, if the last flow went on."""
        ahead = (steps.sum() + steps[0]) / 2
        if self.stream is None or self.stream.empties(self.state, ahead):
            return self.state.saturation
        return self.stream.carry(self.state, ahead, FORESIGHT_TOLERANCE).saturation

    def _mobility_change(self, flow: Flow, state: State) -> float:
        """By what share this state's saturations change the mobilities, where the fluid flows."""
        used = flow.phases.mobilities.sum(axis=0)
        found = self.model.phases(flow.pressure, state.saturation, self.peaks).mobilities
        change = np.abs(found.sum(axis=0) - used) / used
        weights = np.abs(flow.flux)
        return float(weights @ change[self.faces[0]] / (weights.sum() + TINY))

    def _by_node(self, by_cell: NDArray, in_wells: float) -> NDArray:
        if self.n_nodes == self.n_cells:
            return by_cell
        values = np.empty(self.n_nodes, by_cell.dtype)
        values[: self.n_cells], values[self.n_cells :] = by_cell, in_wells
        return values


def _driven_links(model: Model) -> NDArray | None:
    """The transmissibility of each face where gravity or capillarity acts, if there are any."""
    first, second = model.network.faces
    driven = model.curves[..., CAPILLARY].any() | (model.depths[first] != model.depths[second])
    return np.where(driven, model.network.transmissibilities, 0.0) if driven.any() else None


def _mean(states: list[State], weights: NDArray) -> State:
    """The last state, with the weighted means of the saturations and the fractions."""
    if len(states) == 1:
        return states[0]
    saturation = weights @ [state.saturation for state in states]
    fractions = weights @ [state.fractions for state in states]
    return states[-1]._replace(saturation=saturation, fractions=fractions)
