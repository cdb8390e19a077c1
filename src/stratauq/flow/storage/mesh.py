"""The cells of a vertical section: equal, or shrinking toward the well and the seal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.grid import Grid

# A cell's size grows as (1 + distance / core) ** power, away from the well and from the seal. CO2
# rises in a chimney some metres wide and spreads in a thin tongue, and equal cells smear both. Of
# the powers tried (0.6 to 2, and 0.1 to 0.7), these came nearest to the answer on a fine grid.
COLUMN_POWER, LAYER_POWER = 1.3, 0.15
COLUMN_CORE, LAYER_CORE = 0.6, 0.025  # as shares of the thickness


@dataclass(frozen=True)
class Mesh:
    """The edges of the columns along the section, ``x``, and of the layers downward, ``z``: m."""

    x: NDArray
    z: NDArray

    @classmethod
    def equal(cls, shape: tuple[int, int], length: float, thickness: float) -> Mesh:
        """Cells of one size."""
        return cls(np.linspace(0, length, shape[0] + 1), np.linspace(0, thickness, shape[1] + 1))

    @classmethod
    def graded(cls, shape: tuple[int, int], length: float, thickness: float, well: float) -> Mesh:
        """Cells that are smallest under the seal, and at the distance ``well``."""
        x = _graded(shape[0], length, well, COLUMN_POWER, COLUMN_CORE * thickness)
        return cls(x, _graded(shape[1], thickness, 0, LAYER_POWER, LAYER_CORE * thickness))

    @property
    def centres(self) -> tuple[NDArray, NDArray]:
        """Of the columns, and of the layers."""
        return (self.x[1:] + self.x[:-1]) / 2, (self.z[1:] + self.z[:-1]) / 2

    def grid(self, horizontal: NDArray, vertical: NDArray, porosity: NDArray, width: float) -> Grid:
        """The network, from maps of the two permeabilities in m2."""
        dx, dz = np.diff(self.x)[:, None], np.diff(self.z)
        # The resistance of each half cell.
        along, down = dx / (2 * horizontal * dz * width), dz / (2 * vertical * dx * width)
        across_x, across_z = 1 / (along[1:] + along[:-1]), 1 / (down[:, 1:] + down[:, :-1])
        return Grid.of(porosity * dx * dz * width, across_x, across_z)

    def averaged(self, values: NDArray, onto: Mesh) -> NDArray:
        """Maps of shape (..., columns, layers), as their means over the cells of another mesh."""
        return shares(onto.x, self.x) @ values @ shares(onto.z, self.z).T

    def at_faces(self, values: NDArray, onto: Mesh) -> NDArray:
        """A map on the faces between columns, interpolated to those of another mesh."""
        if not values.size:  # a single column has no such faces
            return values
        layers = shares(onto.z, self.z) @ values.T
        return np.array([np.interp(onto.x[1:-1], self.x[1:-1], row) for row in layers]).T


def shares(edges: NDArray, others: NDArray) -> NDArray:
    """How much of each interval between ``edges`` (rows) lies in each between ``others``."""
    overlaps = np.diff(np.clip(others, edges[:-1, None], edges[1:, None]))
    return overlaps / overlaps.sum(axis=1, keepdims=True)


def _graded(n_cells: int, length: float, finest: float, power: float, core: float) -> NDArray:
    """Edges from 0 to ``length``, spaced as (1 + distance from ``finest`` / core) ** power."""
    rest = 1 - power
    before, after = ((1 + np.array([finest, length - finest]) / core) ** rest - 1) / rest
    even = np.linspace(-before, after, n_cells + 1)
    return finest + np.sign(even) * core * ((1 + rest * np.abs(even)) ** (1 / rest) - 1)
