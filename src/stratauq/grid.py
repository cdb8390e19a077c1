"""A grid as a network: pore volumes at the cells, transmissibilities at the faces."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from stratauq.errors import InputError, LimitError, require_positive

MAX_CELLS = 4_000_000
GRADING = 0.5  # a coarse block's size grows as its distance from a well, to this power


@dataclass(frozen=True)
class Network:
    """Cells, and a list of the faces that join them. A cell may have any number of faces.

    Attributes
    ----------
    pore_volumes
        Shape (cells,), in m3.
    faces
        The two cells of each face, the lower number first, and no pair twice. A positive flux runs
        from the first to the second.
    transmissibilities
        Shape (faces,), in m3: flux times viscosity over the drop in pressure.
    """

    pore_volumes: NDArray
    faces: tuple[NDArray, NDArray]
    transmissibilities: NDArray


def connect(pore_volumes: NDArray, one: NDArray, other: NDArray, links: NDArray) -> Network:
    """The network of any list of links. Those between the same two cells are added up."""
    cells = len(pore_volumes)
    real = (one != other) & (links > 0)
    first, second = np.minimum(one, other)[real], np.maximum(one, other)[real]
    pairs = sparse.csr_array((links[real], (first, second)), (cells, cells)).tocoo()
    return Network(pore_volumes, (pairs.row.astype(int), pairs.col.astype(int)), pairs.data)


@dataclass(frozen=True)
class Grid(Network):
    """A rectangular network. Cell [i, j] has the number i ny + j. Faces across x come first."""

    shape: tuple[int, int]

    @classmethod
    def of(cls, pore_volumes: NDArray, across_x: NDArray, across_y: NDArray) -> Grid:
        """From maps of the cells (nx, ny) and of the faces, (nx - 1, ny) and (nx, ny - 1)."""
        nx, ny = pore_volumes.shape
        transmissibilities = np.concatenate([across_x, across_y], axis=None)
        return cls(pore_volumes.ravel(), _faces((nx, ny)), transmissibilities, (nx, ny))


def rectangular_grid(
    permeability: NDArray,
    porosity: ArrayLike,
    cell_size: tuple[float, float, float],
    anisotropy: float = 1.0,
    edges: tuple[NDArray, NDArray] | None = None,
) -> Grid:
    """The two-point network of a field, on its own cells or on blocks of them.

    Parameters
    ----------
    permeability
        Along x, in m2, with shape (nx, ny). Along y it is ``anisotropy`` times this.
    cell_size
        Along x, along y and across the plane, in m.
    edges
        For a coarser grid, the cell numbers at which its blocks begin and end along each axis.
    """
    dx, dy, width = cell_size
    require_positive(cell_length=dx, cell_width=dy, cell_thickness=width, anisotropy=anisotropy)
    fractions = checked_porosity(porosity, permeability.shape)
    along_x, along_y = edges or tuple(np.arange(n + 1) for n in permeability.shape)
    volumes = fractions * dx * dy * width
    volumes = np.add.reduceat(np.add.reduceat(volumes, along_x[:-1]), along_y[:-1], axis=1)
    across_x = _conductances(permeability, along_x, along_y) * dy * width / dx
    across_y = _conductances(permeability.T, along_y, along_x).T * anisotropy * dx * width / dy
    return Grid.of(volumes, across_x, across_y)


def checked_porosity(porosity: ArrayLike, shape: tuple[int, ...]) -> NDArray:
    """One porosity, or a map of them, as a map of ``shape``."""
    fractions = np.asarray(porosity, dtype=float)
    if fractions.shape not in ((), shape):
        raise InputError(f"Give one porosity, or a map of shape {shape}.")
    if not np.all((fractions > 0) & (fractions <= 1)):
        raise InputError("Porosity must be above 0 and at most 1: give a fraction, not percent.")
    return np.broadcast_to(fractions, shape)


def checked_permeability(permeability_md: ArrayLike) -> NDArray:
    """A map of permeability as floats, or the reason why no flow can be computed on it."""
    field = np.asarray(permeability_md, dtype=float)
    if field.ndim != 2 or field.size < 2:
        raise InputError(
            f"Permeability must be a map with two axes and two or more cells, got the shape "
            f"{field.shape}. Of a 3-D field, take one layer: field[:, :, k]."
        )
    if field.size > MAX_CELLS:
        raise LimitError(f"{field.size:,} cells are past the limit of {MAX_CELLS:,}. Coarsen them.")
    unusable = ~(np.isfinite(field) & (field > 0))
    if unusable.any():
        cell = np.argwhere(unusable)[0].tolist()
        raise InputError(
            f"Permeability must be positive and finite, but is not in {unusable.sum()} cells, such "
            f"as {cell} ({field[*cell]}). Give mD, not its logarithm, and a small value for shale."
        )
    return field


def graded_edges(n_cells: int, n_blocks: int, fine_at: list[int]) -> NDArray:
    """The edges of about ``n_blocks`` blocks, which shrink to one cell at each of ``fine_at``."""
    require_positive(blocks=n_blocks)
    distance = np.abs(np.arange(n_cells)[:, None] - fine_at).min(axis=1)
    effort = np.concatenate([[0], np.cumsum((1 + distance) ** -GRADING)])
    edges = np.interp(np.linspace(0, effort[-1], n_blocks + 1), effort, np.arange(n_cells + 1))
    return np.union1d(edges.round().astype(int), np.add.outer(fine_at, [0, 1]))


def _conductances(permeability: NDArray, along: NDArray, across: NDArray) -> NDArray:
    """Between the centres of neighbouring blocks along axis 0, for cells of unit size.

    Adding strips in parallel gives a lower bound, and adding slabs in series an upper one
    (Cardwell and Parsons 1945). We take their geometric mean. For single cells both bounds are the
    usual harmonic average.
    """
    centres = along[:-1] + along[1:]  # counted in half cells

    def in_series(values: NDArray) -> NDArray:
        return 1 / np.add.reduceat(np.repeat(0.5 / values, 2, axis=0), centres)[:-1]

    lower = np.add.reduceat(in_series(permeability), across[:-1], axis=1)
    return np.sqrt(lower * in_series(np.add.reduceat(permeability, across[:-1], axis=1)))


@cache
def _faces(shape: tuple[int, int]) -> tuple[NDArray, NDArray]:
    """The same arrays for every grid of one shape, so that they can share a linear system."""
    cells = np.arange(shape[0] * shape[1]).reshape(shape)
    first = np.concatenate([cells[:-1], cells[:, :-1]], axis=None)
    return first, np.concatenate([cells[1:], cells[:, 1:]], axis=None)
