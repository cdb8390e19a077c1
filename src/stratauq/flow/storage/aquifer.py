"""An aquifer, and the cells and the section in which it is simulated."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, LimitError, require_positive
from stratauq.flow.curves import Corey
from stratauq.flow.fluids import Fluids
from stratauq.flow.storage.dissolution import Fingers
from stratauq.flow.storage.mesh import Mesh
from stratauq.flow.storage.section import Section
from stratauq.grid import Grid, checked_permeability, checked_porosity
from stratauq.units import GRAVITY, MILLIDARCY

MAX_SIDE = 5000  # averaging along a side takes memory as its square


@dataclass(frozen=True)
class Aquifer:
    """A horizontal aquifer, sealed above and below.

    Attributes
    ----------
    shape, size_m
        Columns and layers; and length, thickness and width.
    permeability_md
        Horizontal: one number, or a map of ``shape`` whose second axis points down.
    hydraulic_gradient
        The fall in head per metre along the section, which drives a regional flow.
    open_sides
        Whether the two ends stay at the regional pressure, or are sealed.
    graded
        Whether the cells shrink toward the well and the seal. Where the rock or the initial gas is
        given as a map, the cells are the map's, and equal.
    subgrid
        Whether to allow for what cells cannot resolve: partial contact at the plume's edge, sinking
        fingers, and slopes within a cell. Without it every cell is uniform and in equilibrium, as
        in a general simulator, and the answer depends much on the cells' size.
    """

    permeability_md: ArrayLike = 200.0
    porosity: float = 0.2
    kv_over_kh: float = 0.1
    hydraulic_gradient: float = 0.0
    corey: Corey = field(default_factory=lambda: Corey(2, 4, residual=0.2))
    fluids: Fluids = field(default_factory=Fluids)
    shape: tuple[int, int] = (100, 20)
    size_m: tuple[float, float, float] = (2000.0, 50.0, 100.0)
    open_sides: bool = True
    graded: bool = True
    subgrid: bool = True


def meshes(aquifer: Aquifer, well: float, initial_saturation: ArrayLike) -> tuple[Mesh, Mesh]:
    """The cells to compute on, and the equal ones to report on."""
    length, thickness, width = aquifer.size_m
    require_positive(length=length, thickness=thickness, width=width, kv_over_kh=aquifer.kv_over_kh)
    require_positive(columns=aquifer.shape[0], layers=aquifer.shape[1])
    if max(aquifer.shape) > MAX_SIDE:
        raise LimitError(f"A section has at most {MAX_SIDE:,} columns or layers. Coarsen it.")
    equal = Mesh.equal(aquifer.shape, length, thickness)
    maps = aquifer.permeability_md, aquifer.porosity, initial_saturation
    if not aquifer.graded or any(map(np.ndim, maps)):
        return equal, equal
    return Mesh.graded(aquifer.shape, length, thickness, well), equal


def initial_section(aquifer: Aquifer, mesh: Mesh, initial_saturation: ArrayLike) -> Section:
    """The aquifer on these cells, before any injection."""
    fluids, corey, width = aquifer.fluids, aquifer.corey, aquifer.size_m[2]
    try:
        permeability = np.broadcast_to(aquifer.permeability_md, aquifer.shape)
        porosity = np.broadcast_to(aquifer.porosity, aquifer.shape)
        saturation = np.broadcast_to(initial_saturation, aquifer.shape).astype(float).ravel()
    except ValueError:
        raise InputError(f"Maps must have the aquifer's shape, {aquifer.shape}.") from None
    if not (corey.residual > 0 and np.all((saturation >= 0) & (saturation <= 1 - corey.residual))):
        raise InputError(
            "These saturations are impossible: the brine needs a residual above 0, and the initial "
            f"gas saturation must lie between 0 and {1 - corey.residual:g}."
        )
    porosity = checked_porosity(porosity, aquifer.shape)
    permeability = checked_permeability(permeability) * MILLIDARCY
    grid = mesh.grid(permeability, permeability * aquifer.kv_over_kh, porosity, width)
    curves = corey.curves(fluids.co2_viscosity_cp, fluids.brine_viscosity_cp)
    depths = np.tile(mesh.centres[1], aquifer.shape[0])
    boundary = _boundary(aquifer, mesh, grid, permeability)
    fingers = None
    if aquifer.subgrid:
        mean = permeability * aquifer.kv_over_kh**0.5
        fingers = Fingers.of(mesh, mean, fluids.density_gain * GRAVITY, width)
    return Section(grid, curves, fluids, depths, boundary, saturation, fingers)


def _boundary(
    aquifer: Aquifer, mesh: Mesh, grid: Grid, permeability: NDArray
) -> tuple[NDArray, NDArray]:
    """Each cell's transmissibility to the aquifer beyond the grid, and the pressure there."""
    length, _, width = aquifer.size_m
    links, beyond = np.zeros((2, *aquifer.shape))
    if aquifer.open_sides:
        ends = [0, -1]
        half_cells = np.diff(mesh.x)[ends, None] / 2
        links[ends] = permeability[ends] * np.diff(mesh.z) * width / half_cells
        fall = aquifer.fluids.brine_density * GRAVITY * aquifer.hydraulic_gradient * length
        beyond[0], beyond[-1] = fall / 2, -fall / 2
    else:  # one link fixes the level of the pressure, and carries no flow
        links[0, -1] = grid.transmissibilities.max()
    return links.ravel(), beyond.ravel()
