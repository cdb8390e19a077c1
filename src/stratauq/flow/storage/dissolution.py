"""CO2 dissolving in brine, at a rate that does not depend on the size of the cells.

Two things happen on a scale that no affordable grid resolves. The plume's edge crosses a cell and
touches only part of its brine. And saturated brine, being denser, sinks in narrow fingers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.curves import SOLUTE
from stratauq.flow.fluids import Fluids
from stratauq.flow.storage.mesh import Mesh
from stratauq.flow.storage.segregation import segregate
from stratauq.grid import Grid

# Fingers carry saturated brine down at this share of its buoyant Darcy velocity. It is the usual
# figure for the steady flux at high Rayleigh numbers, and an assumption here.
CONVECTIVE_FLUX = 0.017
FINGER_SCALE = 0.5  # of the aquifer's thickness: narrower sinking is left to that flux


@dataclass(frozen=True)
class Fingers:
    """Convection below the scale of the grid.

    Attributes
    ----------
    blur
        Shape (columns, columns): averages a map along the layers.
    rates
        Shape (columns, layers - 1): each face's conductance to saturated brine sinking through
        fresh, times gravity's pull, for a mobility of 1.
    """

    blur: NDArray
    rates: NDArray

    @classmethod
    def of(cls, mesh: Mesh, permeability: NDArray, pull: float, width: float) -> Fingers:
        """From a map of sqrt(kh kv) in m2, and saturated brine's excess weight in Pa/m."""
        x, dx = mesh.centres[0], np.diff(mesh.x)
        weights = dx * np.exp(-0.5 * ((x[:, None] - x) / (FINGER_SCALE * mesh.z[-1])) ** 2)
        across = 2 / (1 / permeability[:, 1:] + 1 / permeability[:, :-1])
        # The exchange goes as c (1 - c), which is 1/4 where it is steady.
        rates = 4 * CONVECTIVE_FLUX * across * pull * width * dx[:, None]
        return cls(weights / weights.sum(axis=1, keepdims=True), rates)

    def resolved(self, concentration: NDArray) -> NDArray:
        """The part that drives flow on the grid, which would otherwise grow fingers of its own."""
        return (self.blur @ concentration.reshape(len(self.blur), -1)).ravel()

    def sink(self, concentration: NDArray, brine: NDArray, mobility: NDArray, dt: float) -> NDArray:
        """The concentration after ``dt``, given each cell's volume and mobility of brine."""
        now, room, mobility = (
            x.reshape(len(self.blur), -1) for x in (concentration, brine, mobility)
        )
        # Laden and fresh brine pass each other as two fluids do. The cell that is entered sets the
        # pace, since the fingers grow beneath the plume and not in it.
        drive = mobility[:, 1:] / SOLUTE.table.max()  # brine's mobility, in place of the table's
        moved = segregate(SOLUTE, now, now, room, self.rates, drive, dt)
        return (now - np.diff(moved, prepend=0, append=0) / room).ravel()


def touched(grid: Grid, saturation: NDArray) -> NDArray:
    """The share of each cell that the plume fills, were it as rich as the richest cell around.

    This is 1 in the plume's body and a fraction at its edge, and tends to 1 as the cells shrink.
    """
    own = saturation.reshape(grid.shape)
    richest = np.maximum(own, np.finfo(float).tiny)
    for near, far in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        np.maximum(richest[near], own[far], out=richest[near])
        np.maximum(richest[far], own[near], out=richest[far])
    return (own / richest).ravel()


def equilibrium(
    fluids: Fluids, saturation: NDArray, concentration: NDArray, share: NDArray | float
) -> tuple[NDArray, NDArray]:
    """Gas saturation and concentration once ``share`` of the brine is saturated or gas is gone."""
    ratio = fluids.solubility / fluids.co2_density
    total = saturation + ratio * concentration * (1 - saturation)  # all the CO2, as gas
    held = ratio * np.clip(concentration, share, 1)
    return np.maximum(total - held, 0) / (1 - held), np.minimum(total, held) / ratio
