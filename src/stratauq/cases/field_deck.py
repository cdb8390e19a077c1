"""The 3-D field's structure and geology, and the deck that holds one realization of them."""

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stratauq.cases.runs import data_dir
from stratauq.fields import channel_bodies

SHAPE, CELL_M = (36, 22, 5), (40.0, 40.0, 4.0)
CREST_M, RELIEF_M, CONTACT_M = 2000.0, 40.0, 2052.0
FLANKS = 0.6  # the dome's relief from south to north, over that from west to east
FAULT = 18  # the first column east of it
THROW_M = (2.0, 10.0)  # in the south and in the north
# Each well's column, and the layer in which its log shows sand, counted from 0.
WELLS = {
    "I1": (3, 7, 2),
    "I2": (16, 19, 3),
    "I3": (32, 12, 1),
    "P1": (10, 14, 1),
    "P2": (14, 5, 3),
    "P3": (22, 13, 2),
    "P4": (26, 5, 0),
}
SAND_SHARE = 0.25
SAND_MD, SAND_LOG_SD, FLOODPLAIN_MD = 600.0, 0.7, 2.0
SAND_POROSITY, FLOODPLAIN_POROSITY = 0.25, 0.12
POROSITY_PER_LOG = 0.025  # a channel's gain in porosity for each unit of ln k
PER_LINE = 12  # numbers: a deck's lines must stay under 132 characters


def active() -> NDArray:
    """Which cells, of ``SHAPE``, lie inside the field's rounded outline."""
    x, y = (np.linspace(-1, 1, 2 * n + 1)[1::2] for n in SHAPE[:2])
    inside = np.abs(x[:, None]) ** 3 + np.abs(y) ** 3 < 1
    return np.broadcast_to(inside[..., None], SHAPE)


def corner_depths() -> NDArray:
    """The depth in m of each cell's eight corners: twice ``SHAPE`` along each axis."""
    i, j, k = np.ix_(*((np.arange(2 * n) + 1) // 2 for n in SHAPE))
    dome = RELIEF_M * ((2 * i / SHAPE[0] - 1) ** 2 + FLANKS * (2 * j / SHAPE[1] - 1) ** 2)
    east = np.arange(2 * SHAPE[0])[:, None, None] >= 2 * FAULT
    throw = np.where(east, np.interp(j, [0, SHAPE[1]], THROW_M), 0.0)
    return CREST_M + dome + throw + CELL_M[2] * k


def rock(realization: int) -> tuple[NDArray, NDArray]:
    """Permeability in mD and porosity, of ``SHAPE``. Each channel has a quality of its own."""
    rng = np.random.default_rng(realization)
    bodies = channel_bodies(
        SHAPE, proportion=SAND_SHARE, through=list(WELLS.values()), random_state=rng
    )
    quality = rng.normal(0, SAND_LOG_SD, bodies.max() + 1)[bodies]
    permeability = np.where(bodies, SAND_MD * np.exp(quality), FLOODPLAIN_MD)
    porosity = np.where(bodies, SAND_POROSITY + POROSITY_PER_LOG * quality, FLOODPLAIN_POROSITY)
    return permeability.round(), porosity.round(3)


def write_deck(folder: str | Path, realization: int) -> Path:
    """Write FIELD.DATA and its two included files into ``folder``, and return the deck's path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    depths = corner_depths()
    permeability, porosity = rock(realization)
    x, y = np.indices((SHAPE[0] + 1, SHAPE[1] + 1)) * np.reshape(CELL_M[:2], (2, 1, 1))
    pillars = np.array(np.broadcast_arrays(x, y, depths.min(), x, y, depths.max()))
    (folder / "GEOMETRY.INC").write_text(_keywords(COORD=pillars, ZCORN=depths, ACTNUM=active()))
    (folder / "ROCK.INC").write_text(_keywords(PERMX=permeability, PORO=porosity))
    return Path(shutil.copy(data_dir() / "field/FIELD.DATA", folder))


def _keywords(**arrays: NDArray) -> str:
    """In a deck the first axis runs fastest."""
    lines = []
    for keyword, values in arrays.items():
        numbers = [f"{x:.6g}" for x in values.ravel("F").tolist()]
        rows = (" ".join(numbers[k : k + PER_LINE]) for k in range(0, len(numbers), PER_LINE))
        lines += [keyword, *rows, "/"]
    return "\n".join(lines) + "\n"
