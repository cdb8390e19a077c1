"""Relative permeability and capillary pressure, tabulated against the invading saturation."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, require_positive
from stratauq.flow.engine import CAPILLARY, SATURATIONS, connected, lookup, mobilities
from stratauq.units import BAR, CENTIPOISE

PORE_SIZE_INDEX = 2.0  # Brooks and Corey's lambda
DRIEST = 0.02  # capillary pressure stops rising at this effective saturation, short of infinity
MOST_IMMOBILE = 0.99  # of the pores. The tables must have a few rows in which both fluids flow.


class CellValues(NamedTuple):
    """The curves in each cell. ``mobilities`` has a row for each fluid, the invading one first."""

    mobilities: NDArray
    capillary: NDArray
    connected: NDArray


class Curves(NamedTuple):
    """Mobilities and capillary pressure in SI, as the columns of ``table``, and Land's constant."""

    table: NDArray
    land: float

    def at(self, saturations: NDArray, peaks: NDArray) -> CellValues:
        """Read the curves in cells that have these saturations, and once had the ``peaks``."""
        return CellValues(*_read(self.table[None], self.land, saturations, peaks))


@dataclass(frozen=True)
class Corey:
    """Brooks-Corey curves for one fluid (water, or CO2) invading another (oil, or brine).

    With the effective saturation S running from 0 at ``initial`` to 1 at ``1 - residual``, the
    invading fluid has the relative permeability ``end_point * S**exponent``, and the resident one
    ``resident_end_point * (1 - S)**resident_exponent``.

    Attributes
    ----------
    initial
        The invading fluid's immobile saturation at the start: a waterflood's connate water.
    residual
        The saturation of the resident fluid that cannot be displaced.
    max_trapped
        The invading saturation left behind when a fully invaded rock is flooded back. Lesser
        invasions leave what Land's (1968) relation gives.
    entry_pressure_bar
        Scales the capillary pressure, (1 - S)**-0.5 - 1. The entry pressure itself is left out,
        since a constant drives no flow in a rock of one type.
    """

    exponent: float = 2.0
    resident_exponent: float = 2.0
    end_point: float = 1.0
    resident_end_point: float = 1.0
    initial: float = 0.0
    residual: float = 0.0
    max_trapped: float = 0.0
    entry_pressure_bar: float = 0.0

    def __post_init__(self) -> None:
        require_positive(end_point=self.end_point, resident_end_point=self.resident_end_point)
        if not (1 <= self.exponent < np.inf and 1 <= self.resident_exponent < np.inf):
            raise InputError(f"Corey exponents must be at least 1, got {self}.")
        if not 0 <= self.entry_pressure_bar < np.inf:
            raise InputError(f"entry_pressure_bar cannot be {self.entry_pressure_bar}: use >= 0.")
        fractions = np.array([self.initial, self.residual, self.max_trapped])
        if not (np.all(fractions >= 0) and fractions.sum() < MOST_IMMOBILE):
            raise InputError(
                "These saturations are impossible: initial, residual and max_trapped must be "
                f"fractions that leave room for flow, but are {fractions.tolist()}."
            )

    @property
    def land(self) -> float:
        """C in Land's S_trapped = S_peak / (1 + C S_peak); infinite if nothing is trapped."""
        return 1 / self.max_trapped - 1 / (1 - self.residual) if self.max_trapped else np.inf

    def capillary_pressure(self, saturation: ArrayLike) -> NDArray:
        """The invading fluid's pressure above the resident's, in Pa, at its ``saturation``."""
        wetting = DRIEST + (1 - DRIEST) * (1 - self._effective(saturation))
        return self.entry_pressure_bar * BAR * (wetting ** (-1 / PORE_SIZE_INDEX) - 1)

    def curves(self, viscosity_cp: float, resident_viscosity_cp: float) -> Curves:
        """The tables that the simulators read."""
        invaded = self._effective(SATURATIONS)
        invading = self.end_point * invaded**self.exponent / viscosity_cp
        resident = self.resident_end_point * (1 - invaded) ** self.resident_exponent
        columns = (
            invading / CENTIPOISE,
            resident / (resident_viscosity_cp * CENTIPOISE),
            self.capillary_pressure(SATURATIONS),
        )
        return Curves(np.column_stack(columns), self.land)

    def _effective(self, saturation: ArrayLike) -> NDArray:
        mobile_range = 1 - self.initial - self.residual
        return np.clip((np.asarray(saturation) - self.initial) / mobile_range, 0, 1)


# A solute moves as a fluid whose share of the flow is its share of the volume.
SOLUTE = Corey(1, 1).curves(1, 1)


@numba.njit(cache=True)
def _read(
    table: NDArray, land: float, saturations: NDArray, peaks: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    n_cells = len(saturations)
    both, capillary, free = np.empty((2, n_cells)), np.empty(n_cells), np.empty(n_cells)
    for cell, saturation in enumerate(saturations):
        both[0, cell], _, both[1, cell], _ = mobilities(table, 0, land, saturation, peaks[cell])
        capillary[cell] = lookup(table, 0, CAPILLARY, saturation)[0]
        free[cell] = connected(saturation, peaks[cell], land)[0]
    return both, capillary, free
