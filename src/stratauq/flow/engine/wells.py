"""Wells: nodes of the network, each held by whichever of its limits binds.

A well's node mixes all that enters it, so fluid can cross from one layer to another through it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.bore import Bore
from stratauq.flow.engine.fluxes import FaceTerms
from stratauq.flow.engine.model import Model, Phases
from stratauq.flow.engine.stream import State, Stream
from stratauq.flow.engine.tables import TINY
from stratauq.units import BAR

AT_RATE, AT_PRESSURE, IDLE = range(3)
WATER, OIL, LIQUID, VOLUME = range(4)  # the columns of ``Controls.rate_limits``
STIFFNESS = 1e6  # of the anchor that holds a node at its limit, over the well's own conductance
RATE_TOLERANCE = 0.01  # a step is taken again if a well misses its limit by more
FREE_SWITCHES = 12  # in one step. After that, wells that keep trading places stay as they are.
DEAD_MARGIN = 0.1 * BAR  # so that rounding does not close a well that is dwindling to nothing
SEEP = 1e-6  # the weight of a perforation that takes nothing in, so that every well has a mixture


class Perforations(NamedTuple):
    """The cell and the well of every connection that is ever open."""

    cells: NDArray
    wells: NDArray

    @classmethod
    def distinct(cls, cells: NDArray, wells: NDArray, n_cells: int) -> tuple[Perforations, NDArray]:
        """Each of these connections once, and the place in that list of each one given."""
        pairs, places = np.unique(wells * n_cells + cells, return_inverse=True)
        return cls(pairs % n_cells, pairs // n_cells), places


@dataclass(frozen=True)
class Controls:
    """How the wells are run for a while. Arrays are by well, but for the first.

    Attributes
    ----------
    factors
        Each perforation's transmissibility in m3, or 0 while it or its well is shut.
    injects, crossflow
        Whether the well injects, and whether a perforation may flow against the well's direction.
    rate_limits
        Shape (wells, 4), in m3/s: water, oil and liquid at the surface, and volume in the
        reservoir. Infinite where there is none.
    voidage
        Shape (wells, 2): surface rates of water and oil whose volume in the reservoir is a limit.
    pressure_limits, datums
        The bottom-hole limit in Pa, and the depth at which it holds.
    uptime
        The share of the time for which the well flows.
    renewed, retested, shuts_in
        A well that cannot flow at its pressure limit is closed until its controls are renewed,
        unless it is retested. It is shut in the reservoir, or else only at the surface.
    """

    factors: NDArray
    injects: NDArray
    crossflow: NDArray
    rate_limits: NDArray
    voidage: NDArray
    pressure_limits: NDArray
    datums: NDArray
    uptime: NDArray
    renewed: NDArray
    retested: NDArray
    shuts_in: NDArray


class Wells:
    """The boundary that wells make. Rates are amounts a second, in the well's own direction."""

    def __init__(self, model: Model, perforations: Perforations, n_wells: int) -> None:
        self.cells, self.wells = perforations
        self.n_wells = n_wells
        self.outlets = len(model.depths) + np.arange(n_wells)
        self.faces = slice(len(model.network.transmissibilities), None)
        self.regions = np.zeros(n_wells, int)
        self.regions[self.wells] = model.pvt_regions[self.cells]
        self.volume_factors = model.pvt.volume_factors[self.regions].T
        self.bore = Bore(self.wells, model.depths[self.cells])
        self.modes = np.full(n_wells, AT_RATE)
        self.intake = np.zeros(len(self.cells))  # from each cell into its well, when last solved
        self.dead = np.zeros(n_wells, bool)
        self.miss = 0.0  # the largest share by which the last step took a well off its rate

    def renew(self, controls: Controls) -> None:
        """Give the dead wells another chance, where these new controls do."""
        self.dead &= ~(controls.renewed | controls.retested)

    def begin(self, controls: Controls, expansion: NDArray) -> None:
        """Start a step. ``expansion`` is each fluid's volume at the mean pressure, by region."""
        self.controls = controls
        self.switches = 0
        self.sign = np.where(controls.injects, 1.0, -1.0)
        uptime = np.where(self.dead & controls.shuts_in, 0.0, controls.uptime)
        self.factors = controls.factors * uptime[self.wells]
        self.blocked = np.zeros(len(self.cells), bool)  # closed against crossflow
        self.flowing = self._total(self.factors) > 0
        self.heads: NDArray | None = None
        expansion = expansion[self.regions].T
        limits = controls.rate_limits.T.copy()
        voidage = (controls.voidage.T * self.volume_factors * expansion).sum(axis=0)
        limits[VOLUME] = np.minimum(limits[VOLUME], voidage)
        working = np.where(self.flowing & ~self.dead, uptime, 0.0)
        self.limits = np.minimum(limits, 1 / TINY) * working  # infinity times zero would be NaN
        # How much of each limit a unit amount of water uses up, and one of oil.
        self.water_usage, self.oil_usage = np.zeros((2, *limits.shape))
        self.water_usage[[WATER, LIQUID]] = 1 / self.volume_factors[0]
        self.oil_usage[[OIL, LIQUID]] = 1 / self.volume_factors[1]
        self.water_usage[VOLUME], self.oil_usage[VOLUME] = expansion

    def terms(self, phases: Phases, pressure: NDArray, faces: FaceTerms) -> tuple[NDArray, NDArray]:
        """Fill in the perforations' part of ``faces``, and give the nodes' inflows and anchors."""
        water, oil = phases.mobilities[:, self.cells]
        self.fractions = water / (water + oil)
        self.openings = self.factors * (water + oil)
        if self.heads is None:
            self._start(phases, pressure)
        conductances = self._conductances(self.blocked)
        total = self._total(conductances)
        levels = pressure[self.cells] - self.heads
        self.rates = np.where(self.modes == AT_RATE, self.caps, 0.0)
        held = (self.modes == AT_PRESSURE) | (total == 0)
        balanced = (self._total(conductances * levels) + self.sign * self.rates) / (total + TINY)
        bottom_hole = np.where(held, self.controls.pressure_limits, balanced)
        pressure[self.outlets] = bottom_hole
        intake = conductances * (levels - bottom_hole[self.wells])
        faces.conductances[self.faces] = conductances
        faces.flux[self.faces] = intake
        inflow, anchors = np.zeros((2, len(pressure)))
        inflow[self.outlets] = -self._total(intake)
        stiffness = np.where(total > 0, STIFFNESS * total, faces.conductances.max())
        anchors[self.outlets] = np.where(held, stiffness, 0.0)
        return inflow, anchors

    def switch(self, pressure: NDArray, flux: NDArray) -> bool:
        """Move each well to the limit that binds in this solution. Say whether any has moved."""
        self.intake = flux[self.faces]
        self._mix()
        wanted = self._binding(pressure)
        # Leaping over the pressure limit, from a full rate to none or back, can go on for ever.
        wanted[(wanted != self.modes) & (self.modes != AT_PRESSURE)] = AT_PRESSURE
        self.switches += 1
        if self.switches > FREE_SWITCHES:
            wanted = np.maximum(wanted, self.modes)  # only toward less flow, which must end
            blocked, drifted = self.blocked, False
        else:
            blocked, drifted = self._against_flow(pressure), self._drifted()
        moved = drifted or (wanted != self.modes).any() or (blocked != self.blocked).any()
        self.modes, self.blocked = wanted, blocked
        return bool(moved)

    def missed(self, stream: Stream, mean: State) -> bool:
        """Whether the water cuts that a step gave have taken a producer off its limit."""
        self.switches = 0
        rates = stream.withdrawal[self.outlets]
        produces = (self.sign < 0) & (rates > TINY) & (self.caps > 0)
        caps = self._caps(mean.fractions[self.outlets])
        ratio = np.divide(rates, caps, out=np.ones(self.n_wells), where=caps > 0)
        misses = np.where(self.modes == AT_RATE, np.abs(ratio - 1), ratio - 1)
        self.miss = misses[produces].max(initial=0)
        return self.miss > RATE_TOLERANCE

    def retire(self, pressure: NDArray) -> None:
        """Close the wells that cannot flow at their pressure limits, as OPM Flow does."""
        shortfall = self.sign * (pressure[self.outlets] - self.controls.pressure_limits)
        self.dead |= (shortfall > DEAD_MARGIN) & (self.caps > 0) & ~self.controls.retested

    def _against_flow(self, pressure: NDArray) -> NDArray:
        """The perforations to close against crossflow. A well is never left with none."""
        if self.controls.crossflow.all():
            return self.blocked
        drawdown = pressure[self.cells] - self.heads - pressure[self.outlets][self.wells]
        blocked = (self.sign[self.wells] * drawdown > 0) & ~self.controls.crossflow[self.wells]
        return blocked & (self._total(self._conductances(blocked)) > 0)[self.wells]

    def _drifted(self) -> bool:
        """Whether a new water cut has changed the rate that some well may have."""
        changed = np.abs(self.caps - self.rates) > RATE_TOLERANCE / 2 * self.rates
        return bool((changed & (self.modes == AT_RATE) & self.flowing).any())

    def _conductances(self, blocked: NDArray) -> NDArray:
        return np.where(blocked, 0.0, self.openings)

    def _start(self, phases: Phases, pressure: NDArray) -> None:
        """Weigh the columns of fluid in the wells, and make a first choice of their limits."""
        self._mix()
        water, oil = phases.densities[:, self.cells]
        cuts = np.where(self.controls.injects[self.wells], 1.0, self.fractions)
        densities = cuts * water + (1 - cuts) * oil
        self.heads = self.bore.heads(self.controls.datums, self.weights, densities)
        self.modes = self._binding(pressure)

    def _mix(self) -> None:
        """Each well's water cut, and the greatest rate that its limits allow at that cut."""
        intake = np.where(self.factors > 0, np.maximum(self.intake, 0), 0.0)
        self.weights = intake + SEEP * self.openings
        cuts = self._total(self.weights * self.fractions) / (self._total(self.weights) + TINY)
        self.caps = self._caps(np.where(self.controls.injects, 1.0, cuts))

    def _caps(self, cuts: NDArray) -> NDArray:
        usage = cuts * self.water_usage + (1 - cuts) * self.oil_usage
        return (self.limits / (usage + TINY)).min(axis=0)

    def _binding(self, pressure: NDArray) -> NDArray:
        """The limit that binds in each well, if the cells stay at this pressure."""
        excess = self.controls.pressure_limits[self.wells] + self.heads - pressure[self.cells]
        potential = self.sign * self._total(self._conductances(self.blocked) * excess)
        modes = np.where(potential > self.caps, AT_RATE, AT_PRESSURE)
        return np.where((potential <= 0) | (self.caps == 0), IDLE, modes)

    def _total(self, by_perforation: NDArray) -> NDArray:
        return np.bincount(self.wells, by_perforation, self.n_wells)
