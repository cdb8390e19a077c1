"""A waterflood between two opposite corners: a quarter of a five-spot pattern."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import require_positive
from stratauq.flow.curves import Corey
from stratauq.flow.engine import Model, Reservoir, Sources
from stratauq.grid import Grid, checked_permeability, graded_edges, rectangular_grid
from stratauq.units import BAR, CENTIPOISE, DAY, MILLIDARCY

STEPS_PER_PORE_VOLUME = 400
FEWEST_STEPS = 120
LEAD = 0.5  # the flux is extrapolated to the middle of the steps that share it


@dataclass(frozen=True)
class Flood:
    """A waterflood's history, at the end of each step, and its final maps.

    Attributes
    ----------
    pvi, days
        The pore volumes injected, and the time.
    water_cut, oil_rate
        Water's share of the production, and the oil produced in m3/day.
    saturation, pressure_bar
        Water saturation, and pressure above the producer's, with the field's shape.
    """

    BREAKTHROUGH_CUT: ClassVar[float] = 0.01

    pvi: NDArray
    days: NDArray
    water_cut: NDArray
    oil_rate: NDArray
    saturation: NDArray
    pressure_bar: NDArray

    @property
    def breakthrough_pvi(self) -> float:
        """When the water cut reaches 1%; NaN if it does not."""
        cut, pvi = np.append(0, self.water_cut), np.append(0, self.pvi)
        if cut.max() < self.BREAKTHROUGH_CUT:
            return np.nan
        after = np.argmax(cut >= self.BREAKTHROUGH_CUT)
        around = slice(after - 1, after + 1)
        return float(np.interp(self.BREAKTHROUGH_CUT, cut[around], pvi[around]))

    @property
    def breakthrough_days(self) -> float:
        """The same moment in days."""
        return float(self.breakthrough_pvi * self.days[-1] / self.pvi[-1])

    @property
    def recovery(self) -> NDArray:
        """The oil produced so far, in pore volumes."""
        return np.cumsum((1 - self.water_cut) * np.diff(self.pvi, prepend=0))


def waterflood(
    permeability_md: ArrayLike,
    water_viscosity_cp: float = 1.0,
    oil_viscosity_cp: float = 5.0,
    pvi: float = 0.6,
    *,
    corey: Corey | None = None,
    porosity: ArrayLike = 0.2,
    cell_size_m: tuple[float, float, float] = (10.0, 10.0, 10.0),
    rate_m3_per_day: float = 10.0,
    n_steps: int | None = None,
    steps_per_pressure: int = 8,
    blocks: int | None = None,
) -> Flood:
    """Inject water in cell [0, 0] and produce from the last cell, at the same constant rate.

    The fluids are incompressible, and there is no gravity or capillary pressure.

    Parameters
    ----------
    permeability_md
        A map of shape (nx, ny).
    pvi
        The pore volumes to inject.
    corey
        The relative permeabilities of water and oil; by default quadratic, with no residuals.
    n_steps
        Equal time steps; by default 400 to a pore volume, and at least 120.
    steps_per_pressure
        How many steps share one pressure solution.
    blocks
        For a cheap proxy: solve on about this many blocks along each axis, fine at the wells.
    """
    field = checked_permeability(permeability_md)
    require_positive(water_viscosity_cp=water_viscosity_cp, oil_viscosity_cp=oil_viscosity_cp)
    require_positive(pvi=pvi, rate_m3_per_day=rate_m3_per_day)
    if n_steps is None:
        n_steps = max(FEWEST_STEPS, round(STEPS_PER_PORE_VOLUME * pvi))
    require_positive(n_steps=n_steps, steps_per_pressure=steps_per_pressure)
    corey = corey or Corey()
    edges = None
    if blocks:
        along_x, along_y = (graded_edges(n, blocks, [0, n - 1]) for n in field.shape)
        edges = along_x, along_y
    grid = rectangular_grid(field * MILLIDARCY, porosity, cell_size_m, edges=edges)
    model = Model.level(grid, corey.curves(water_viscosity_cp, oil_viscosity_cp).table)
    n_cells = len(grid.pore_volumes)
    reservoir = Reservoir(model, np.zeros(n_cells), np.full(n_cells, corey.initial))

    rate = rate_m3_per_day / DAY
    wells = _corner_wells(grid, rate)
    dt = pvi * grid.pore_volumes.sum() / (rate * n_steps)
    cuts = []
    for stride, done in enumerate(range(0, n_steps, steps_per_pressure)):
        steps = np.full(min(steps_per_pressure, n_steps - done), dt)
        states = reservoir.advance(wells, steps, lead=LEAD if stride > 1 else 0.0)
        cuts += [state.fractions[-1] for state in states]
    water_cut = np.array(cuts)
    saturation = reservoir.state.saturation
    pressure = reservoir.solve_pressure(wells, dt, saturation).pressure
    return Flood(
        pvi=np.linspace(0, pvi, n_steps + 1)[1:],
        days=np.arange(1, n_steps + 1) * dt / DAY,
        water_cut=water_cut,
        oil_rate=rate_m3_per_day * (1 - water_cut),
        saturation=saturation.reshape(grid.shape),
        pressure_bar=pressure.reshape(grid.shape) / BAR,
    )


def _corner_wells(grid: Grid, rate: float) -> Sources:
    rates, anchors = np.zeros((2, len(grid.pore_volumes)))
    rates[0], rates[-1] = rate, -rate
    # The rates balance, so an anchor of any strength holds the producer at zero.
    anchors[-1] = grid.transmissibilities.max() / CENTIPOISE
    return Sources(rates, anchors)
