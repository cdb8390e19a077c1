"""What does not change in a run: the cells, their curves, and how fluids answer to pressure.

One fluid invades (water, or CO2) and the other is resident (oil, or brine). The pressure is the
resident's. An amount of either is its volume at one reference pressure, so amounts are conserved,
and a saturation is the invading fluid's share of a cell's amount.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.tables import CAPILLARY, lookup, mobilities
from stratauq.grid import Network

PORES, SHRINKAGE, FLUIDITY = 0, 1, 3  # the first column of each in ``Pvt.table``
N_FACTORS = 5
LEAST_FACTOR = 0.01  # a table's straight continuation must not reach zero


class Pvt(NamedTuple):
    """Rock and fluids against pressure, by region. Pairs are in the order invading, resident.

    Attributes
    ----------
    table
        Shape (regions, pressures, 5): factors on the pore volume, on the two densities and on the
        two mobilities, at 0, ``spacing``, 2 ``spacing``... Pa. Straight lines continue it.
    densities, volume_factors
        Shape (regions, 2), at the reference pressure: kg/m3, and m3 for each m3 at the surface.
    """

    table: NDArray
    spacing: float
    densities: NDArray
    volume_factors: NDArray

    @classmethod
    def constant(
        cls, compressibility: float = 0.0, densities: tuple[float, float] = (0.0, 0.0)
    ) -> Pvt:
        """Fluids that do not change, in pores that grow by ``compressibility`` for each Pa."""
        spacing = 1e8  # any will do, since a straight line continues the table
        table = np.ones((1, 2, N_FACTORS))
        table[0, 1, PORES] += compressibility * spacing
        return cls(table, spacing, np.array([densities]), np.ones((1, 2)))

    def expansion(self, pressure: float) -> NDArray:
        """The volume of a unit amount of each fluid at one pressure: (regions, 2)."""
        position = pressure / self.spacing
        row = int(np.clip(position, 0, self.table.shape[1] - 2))
        below, above = self.table[:, row], self.table[:, row + 1]
        factors = below + (position - row) * (above - below)
        return 1 / factors[:, SHRINKAGE : SHRINKAGE + 2]


@dataclass(frozen=True)
class Model:
    """A reservoir, in SI units.

    Attributes
    ----------
    curves
        Shape (rock types, saturations, 3): tables as in ``Curves``.
    rock_types, pvt_regions, depths
        Shape (cells,).
    land
        Land's constant of trapping.
    """

    network: Network
    curves: NDArray
    pvt: Pvt
    rock_types: NDArray
    pvt_regions: NDArray
    depths: NDArray
    land: float = np.inf

    @classmethod
    def level(cls, network: Network, curves: NDArray, compressibility: float = 0.0) -> Model:
        """One rock type and constant fluids, all at one depth."""
        n_cells = len(network.pore_volumes)
        regions = np.zeros(n_cells, int)
        pvt = Pvt.constant(compressibility)
        return cls(network, curves[None], pvt, regions, regions, np.zeros(n_cells))

    def phases(self, pressure: NDArray, saturation: NDArray, peaks: NDArray) -> Phases:
        """The properties of every cell in this state."""
        rock = self.curves, self.land, self.rock_types, self.network.pore_volumes
        fluids = self.pvt.table, self.pvt.spacing, self.pvt.densities, self.pvt_regions
        return Phases(*_phases(*rock, *fluids, pressure, saturation, peaks))


class Phases(NamedTuple):
    """Properties by cell. The first three have a row for each fluid.

    ``fluidities`` is pressure's factor in ``mobilities``. ``capillary`` is the invading fluid's
    pressure above the resident's. ``room`` is the amount that a cell holds, and ``storage`` its
    slope against pressure.
    """

    mobilities: NDArray
    fluidities: NDArray
    densities: NDArray
    capillary: NDArray
    room: NDArray
    storage: NDArray


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _phases(
    curves: NDArray,
    land: float,
    rock_types: NDArray,
    pore_volumes: NDArray,
    table: NDArray,
    spacing: float,
    densities: NDArray,
    regions: NDArray,
    pressure: NDArray,
    saturation: NDArray,
    peaks: NDArray,
) -> tuple[NDArray, NDArray, NDArray, NDArray, NDArray, NDArray]:
    n = len(pore_volumes)
    mobility, fluidity, density = np.empty((2, n)), np.empty((2, n)), np.empty((2, n))
    capillary, room, storage = np.empty(n), np.empty(n), np.empty(n)
    factors, slopes = np.empty(N_FACTORS), np.empty(N_FACTORS)
    per_pascal = 1 / spacing
    for cell in range(n):
        region, rock, share = regions[cell], rock_types[cell], saturation[cell]
        position = pressure[cell] * per_pascal
        row = int(min(max(position, 0.0), table.shape[1] - 2.0))
        for column in range(N_FACTORS):
            slopes[column] = table[region, row + 1, column] - table[region, row, column]
            value = table[region, row, column] + (position - row) * slopes[column]
            factors[column] = max(value, LEAST_FACTOR)
        invading, _, resident, _ = mobilities(curves, rock, land, share, peaks[cell])
        mobility[0, cell] = invading * factors[FLUIDITY]
        mobility[1, cell] = resident * factors[FLUIDITY + 1]
        volume = swelling = 0.0  # of a unit amount of the cell's mixture, and minus its slope
        for fluid in range(2):
            fluidity[fluid, cell] = factors[FLUIDITY + fluid]
            density[fluid, cell] = factors[SHRINKAGE + fluid] * densities[region, fluid]
            part = share if fluid == 0 else 1 - share
            expansion = 1 / factors[SHRINKAGE + fluid]
            volume += part * expansion
            swelling += part * expansion**2 * slopes[SHRINKAGE + fluid]
        capillary[cell] = lookup(curves, rock, CAPILLARY, share)[0]
        packing = 1 / volume
        room[cell] = pore_volumes[cell] * factors[PORES] * packing
        growth = slopes[PORES] + factors[PORES] * swelling * packing
        storage[cell] = pore_volumes[cell] * packing * max(growth, 0.0) * per_pascal
    return mobility, fluidity, density, capillary, room, storage
