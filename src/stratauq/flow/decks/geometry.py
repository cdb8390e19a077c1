"""A deck's network of cells, from the simulator's own EGRID and INIT files.

Corner points, faults, pinch-outs, net-to-gross and multipliers are then exactly the simulator's.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import resfo
from numpy.typing import NDArray

from stratauq.errors import InputError, LimitError
from stratauq.flow.decks.dry_run import dry_run
from stratauq.flow.decks.parsing import FIELD, METRIC, Deck
from stratauq.grid import MAX_CELLS, Network, connect
from stratauq.units import MILLIDARCY

GRID_SUFFIXES = (".EGRID", ".INIT", ".FEGRID", ".FINIT", ".DATA")
ROCK_UNITS = {"PORO": 1.0, "PERMX": MILLIDARCY, "PERMY": MILLIDARCY, "PERMZ": MILLIDARCY}
SAME_ROCK = 1e-3  # a relative difference, well above the rounding in an INIT file
SHAPE_ITEMS = slice(1, 4)  # of GRIDHEAD
UNITS_ITEM, FIELD_CODE = 2, 2  # of INTEHEAD, and its value for FIELD units


@dataclass(frozen=True)
class Geometry:
    """The active cells, in the deck's order, in SI units.

    Attributes
    ----------
    places
        Each cell's number in the whole grid, i + nx (j + ny k).
    rock_types, pvt_regions, equilibrium_regions
        SATNUM, PVTNUM and EQLNUM, counted from 0.
    """

    shape: tuple[int, int, int]
    network: Network
    places: NDArray
    depths: NDArray
    thicknesses: NDArray
    rock_types: NDArray
    pvt_regions: NDArray
    equilibrium_regions: NDArray

    def cells_at(self, i: NDArray, j: NDArray, k: NDArray) -> NDArray:
        """The cells with these indices, counted from 0, or -1 where there is none."""
        nx, ny, _ = self.shape
        places = i + nx * (j + ny * k)
        cells = np.minimum(self.places.searchsorted(places), len(self.places) - 1)
        return np.where(self.places[cells] == places, cells, -1)


def read_geometry(deck: Deck, grid: str | Path | None) -> Geometry:
    """The geometry in the files that ``grid`` names, or else in those of a dry run of OPM Flow."""
    size = deck.state.grid().nactive
    if size > MAX_CELLS:
        raise LimitError(f"{size:,} cells are past the limit of {MAX_CELLS:,}. Coarsen them.")
    if grid is None:
        with tempfile.TemporaryDirectory() as folder:
            return _geometry(_arrays(dry_run(deck, Path(folder))))
    case = Path(grid) / deck.path.stem if Path(grid).is_dir() else Path(grid)
    arrays = _arrays(case.with_suffix("") if case.suffix.upper() in GRID_SUFFIXES else case)
    _require_same_rock(deck, arrays, case)
    return _geometry(arrays)


def _arrays(case: Path) -> dict[str, NDArray]:
    arrays: dict[str, NDArray] = {}
    for kind in ("EGRID", "INIT"):
        paths = [Path(f"{case}.{suffix}") for suffix in (kind, kind.lower(), f"F{kind}")]
        try:
            for entry in resfo.lazy_read(next(filter(Path.is_file, paths), paths[0])):
                name = entry.read_keyword().strip()
                if name not in ("ZCORN", "COORD"):  # the largest, and not needed
                    arrays.setdefault(name, np.asarray(entry.read_array()))
        except (OSError, ValueError, resfo.ResfoParsingError) as error:
            raise InputError(f"{paths[0]} is missing or cut off ({error}).") from None
    needed = ["GRIDHEAD", "INTEHEAD", "PORV", "DEPTH", "DZ", "TRANX", "TRANY", "TRANZ"]
    if len(arrays.get("NNC1", ())):
        needed.append("TRANNNC")
    if missing := [name for name in needed if name not in arrays]:
        raise InputError(
            f"The EGRID and INIT of {case} lack {', '.join(missing)}. Write them anew."
        )
    return arrays


def _require_same_rock(deck: Deck, arrays: dict[str, NDArray], case: Path) -> None:
    """The files of another realization would give that one's answer, with no sign of it."""
    grid, rock = deck.state.grid(), deck.state.field_props()
    differing = []
    if arrays["GRIDHEAD"][SHAPE_ITEMS].tolist() != [grid.nx, grid.ny, grid.nz]:
        differing.append("size")
    for name, unit in ROCK_UNITS.items():
        if name in arrays and name in rock:
            ours, theirs = rock.get_double_array(name) / unit, arrays[name]
            if len(ours) == len(theirs) and not np.allclose(ours, theirs, rtol=SAME_ROCK):
                differing.append(name)
    if differing:
        raise InputError(
            f"The grid {case} is not that of {deck.path.name}: they differ in "
            f"{', '.join(differing)}. Name this deck's own files, or none, for a dry run of Flow."
        )


def _geometry(arrays: dict[str, NDArray]) -> Geometry:
    nx, ny, nz = arrays["GRIDHEAD"][SHAPE_ITEMS].tolist()
    units = FIELD if arrays["INTEHEAD"][UNITS_ITEM] == FIELD_CODE else METRIC
    places = np.flatnonzero(arrays["PORV"] > 0)
    if len(places) != len(arrays["DEPTH"]):
        raise InputError("The INIT file has active cells with no pore volume. Set MINPV.")
    volumes = arrays["PORV"][places].astype(float) * units.volume
    first, second, links = _links(arrays, places, (nx, ny, nz))

    def regions(name: str) -> NDArray:
        return arrays.get(name, np.ones(len(places))).astype(int).clip(1) - 1

    return Geometry(
        shape=(nx, ny, nz),
        network=connect(volumes, first, second, links * units.transmissibility),
        places=places,
        depths=arrays["DEPTH"].astype(float) * units.length,
        thicknesses=arrays["DZ"].astype(float) * units.length,
        rock_types=regions("SATNUM"),
        pvt_regions=regions("PVTNUM"),
        equilibrium_regions=regions("EQLNUM"),
    )


def _links(
    arrays: dict[str, NDArray], places: NDArray, shape: tuple[int, int, int]
) -> tuple[NDArray, NDArray, NDArray]:
    """The two cells of every connection, and its transmissibility in the deck's units."""
    nx, ny, nz = shape
    cells = np.full((nz + 1, ny + 1, nx + 1), -1)  # with a rim of no cells
    k, j, i = np.unravel_index(places, (nz, ny, nx))
    cells[k, j, i] = np.arange(len(places))
    below = cells.copy()  # across a pinch-out, TRANZ joins a cell to the next active one
    for layer in range(nz - 1, -1, -1):
        below[layer] = np.where(cells[layer] >= 0, cells[layer], below[layer + 1])
    one = [cells[k, j, i]] * 3
    other = [cells[k, j, i + 1], cells[k, j + 1, i], below[k + 1, j, i]]
    links = [arrays["TRANX"], arrays["TRANY"], arrays["TRANZ"]]
    if len(arrays.get("NNC1", ())):
        numbered = cells[:-1, :-1, :-1].ravel()
        one.append(numbered[arrays["NNC1"] - 1])
        other.append(numbered[arrays["NNC2"] - 1])
        links.append(arrays["TRANNNC"])
    first, second, link = (np.concatenate(parts) for parts in (one, other, links))
    real = (first >= 0) & (second >= 0)
    return first[real], second[real], link[real].astype(float)
