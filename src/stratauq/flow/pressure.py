"""The pressure equation: two-point fluxes, solved by a sparse Cholesky factorisation."""

import threading

import numpy as np
import qdldl
from numpy.typing import NDArray
from scipy import sparse

from stratauq.grid import Grid

_recent = threading.local()


class _System:
    """The matrix of one shape of grid, ordered and analysed once, then refilled for each solve."""

    def __init__(self, grid: Grid) -> None:
        cells = np.arange(len(grid.pore_volumes))
        rows, columns = (np.concatenate([side, cells]) for side in grid.faces)
        self.matrix = sparse.csc_matrix((np.arange(1.0, len(rows) + 1), (rows, columns)))
        self.entries = self.matrix.data.astype(int) - 1
        self.factor: qdldl.Solver | None = None

    def solve(self, values: NDArray, sources: NDArray) -> NDArray:
        self.matrix.data = values[self.entries]
        if self.factor is None:
            self.factor = qdldl.Solver(self.matrix, upper=True)
        else:
            self.factor.update(self.matrix, upper=True)
        return self.factor.solve(sources)


def solve_pressure(
    grid: Grid, conductances: NDArray, anchors: NDArray, sources: NDArray
) -> NDArray:
    """The p at which each cell's outflow, plus ``anchors * p``, equals its source.

    The flux through a face is its conductance times the drop in p. An anchor ties a cell to p = 0:
    it stands for a well, an open boundary or storage. At least one must be positive.
    """
    if getattr(_recent, "shape", None) != grid.shape:  # an ensemble's runs share their shape
        _recent.shape, _recent.system = grid.shape, _System(grid)
    first, second = grid.faces
    diagonal = anchors + np.bincount(first, conductances, len(anchors))
    diagonal += np.bincount(second, conductances, len(anchors))
    return _recent.system.solve(np.concatenate([-conductances, diagonal]), sources)


def viscous_flow(
    grid: Grid, mobility: NDArray, last_flux: NDArray, anchors: NDArray, sources: NDArray
) -> tuple[NDArray, NDArray]:
    """Pressure and flux without gravity. A face has the mobility of the cell last upstream."""
    first, second = grid.faces
    conductances = grid.transmissibilities * mobility[np.where(last_flux >= 0, first, second)]
    pressure = solve_pressure(grid, conductances, anchors, sources)
    return pressure, conductances * (pressure[first] - pressure[second])
