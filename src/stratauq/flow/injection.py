"""CO2 injected into the middle of a closed, slightly compressible layer, seen from above."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import require_positive
from stratauq.flow.curves import Corey
from stratauq.flow.engine import Model, Reservoir, Sources
from stratauq.flow.fluids import Fluids
from stratauq.grid import checked_permeability, graded_edges, rectangular_grid
from stratauq.units import BAR, DAY, MILLIDARCY, TONNE, YEAR

STEP_GRADING = 1.5  # time goes as the step's number to this power: pressure rises fastest at first


@dataclass(frozen=True)
class Injection:
    """The rise in pressure of the well's cell after each step, and the final maps."""

    days: NDArray
    build_up_bar: NDArray
    pressure_bar: NDArray
    saturation: NDArray


def co2_injection(
    permeability_md: ArrayLike,
    porosity: ArrayLike = 0.2,
    *,
    years: float = 1.0,
    tonnes_per_year: float = 100_000.0,
    compressibility_per_bar: float = 1e-4,
    ky_over_kx: float = 1.0,
    corey: Corey | None = None,
    fluids: Fluids | None = None,
    cell_size_m: tuple[float, float, float] = (100.0, 100.0, 20.0),
    n_steps: int = 40,
    blocks: int | None = None,
) -> Injection:
    """Inject at a constant rate into cell [nx // 2, ny // 2]. There is no gravity or dissolution.

    Parameters
    ----------
    permeability_md, porosity
        Maps of shape (nx, ny); the porosity may be one number.
    compressibility_per_bar
        Of rock and fluids together. It is all given to the pore volume.
    n_steps
        Time steps, which lengthen as the run goes on.
    blocks
        For a cheap proxy: solve on about this many blocks along each axis, fine at the well.
    """
    field = checked_permeability(permeability_md)
    require_positive(years=years, tonnes_per_year=tonnes_per_year, n_steps=n_steps)
    require_positive(compressibility_per_bar=compressibility_per_bar)
    corey = corey or Corey(residual=0.3)
    fluids = fluids or Fluids()
    curves = corey.curves(fluids.co2_viscosity_cp, fluids.brine_viscosity_cp)
    along_x, along_y = (
        graded_edges(n, blocks, [n // 2]) if blocks else np.arange(n + 1) for n in field.shape
    )
    edges = along_x, along_y
    grid = rectangular_grid(field * MILLIDARCY, porosity, cell_size_m, ky_over_kx, edges)
    i, j = (along.searchsorted(along[-1] // 2) for along in edges)
    well = i * grid.shape[1] + j

    model = Model.level(grid, curves.table, compressibility_per_bar / BAR)
    pressure, saturation, rates, anchors = np.zeros((4, len(grid.pore_volumes)))
    reservoir = Reservoir(model, pressure, saturation)
    rates[well] = tonnes_per_year * TONNE / YEAR / fluids.co2_density
    injector = Sources(rates, anchors)
    times = years * YEAR * np.linspace(0, 1, n_steps + 1) ** STEP_GRADING
    build_up = []
    for dt in np.diff(times):
        reservoir.advance(injector, np.array([dt]))
        build_up.append(reservoir.state.pressure[well])
    return Injection(
        days=times[1:] / DAY,
        build_up_bar=np.array(build_up) / BAR,
        pressure_bar=reservoir.state.pressure.reshape(grid.shape) / BAR,
        saturation=reservoir.state.saturation.reshape(grid.shape),
    )
