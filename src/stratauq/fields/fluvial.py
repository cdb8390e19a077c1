"""Object-based river channels in three dimensions, which pass through the wells that found them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stratauq.errors import InputError, require_positive
from stratauq.fields.channels import require_proportion

SIZE_SPREAD = 0.3  # channels differ in width and in thickness by up to this share
MAX_CHANNELS = 10_000  # channels far smaller than a cell would never fill the grid
SHORTEST_WAVES, LONGEST_WAVES = (0.6, 1.2), (1.2, 2.4)  # of a centre line's two, in wavelengths


def channel_bodies(
    shape: tuple[int, int, int],
    *,
    proportion: float = 0.3,
    width: float = 3.5,
    thickness: float = 2.0,
    wavelength: float = 24.0,
    amplitude: float = 2.5,
    spread_degrees: float = 35.0,
    through: Sequence[tuple[int, int, int]] = (),
    random_state: int | np.random.Generator | None = 0,
) -> NDArray[np.int32]:
    """Sinuous channels in a floodplain, each flat on top and deepest along its centre line.

    Lengths are in cells, and the third axis points down.

    Parameters
    ----------
    proportion
        Channels are added until they fill at least this share of the cells.
    wavelength, amplitude
        Of a centre line, which is a sum of two sine waves of random phase.
    spread_degrees
        A channel runs within this angle of the first axis.
    through
        Cells that are known to be sand, as from a well's log. Each lies in a channel.

    Returns
    -------
    numpy.ndarray
        Of ``shape``: 0 in the floodplain, and elsewhere the channel's number, from 1. Where two
        channels cross, the higher is the younger, and has cut into the other.
    """
    require_positive(width=width, thickness=thickness, wavelength=wavelength)
    require_proportion(proportion)
    if len(shape) != 3 or min(shape) < 1:
        raise InputError(f"shape must give the cells along three axes, got {shape}.")
    if not all(len(x) == 3 and min(x) >= 0 and all(np.less(x, shape)) for x in through):
        raise InputError(f"through must list cells of the grid {shape}, from 0; got {through}.")
    rng = np.random.default_rng(random_state)
    x, y, z = np.indices(shape, sparse=True)
    bodies = np.zeros(shape, np.int32)
    tops = np.full(shape, np.inf)  # of the channel that holds each cell
    for number in range(1, MAX_CHANNELS):
        unmet = [cell for cell in through if not bodies[*cell]]
        if not unmet and np.mean(bodies > 0) >= proportion:
            return bodies
        x0, y0, z0 = unmet[0] if unmet else rng.uniform(-0.5, np.subtract(shape, 0.5))
        heading = np.radians(rng.uniform(-spread_degrees, spread_degrees))
        along = (x - x0) * np.cos(heading) + (y - y0) * np.sin(heading)
        across = (y - y0) * np.cos(heading) - (x - x0) * np.sin(heading)
        centre, slope = _centre_line(along, wavelength, amplitude, rng)
        wide, thick = np.multiply([width, thickness], 1 + SIZE_SPREAD * rng.uniform(-1, 1, 2))
        bank = 2 * (across - centre) / (wide * np.hypot(1, slope))  # -1 and 1 at the two banks
        top = z0 - thick * rng.uniform(0, 1)
        inside = (z >= top) & (z - top < thick * (1 - bank**4)) & (top < tops)
        bodies[inside], tops[inside] = number, top
    raise InputError("The channels are too small for the cells. Raise their width and thickness.")


def _centre_line(
    along: NDArray, wavelength: float, amplitude: float, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """A random line's offset, which is 0 where ``along`` is, and its slope."""
    frequencies = 2 * np.pi / (wavelength * rng.uniform(SHORTEST_WAVES, LONGEST_WAVES))
    phases = rng.uniform(0, 2 * np.pi, 2)
    angles = along[..., None] * frequencies + phases
    offset = amplitude * (np.sin(angles) - np.sin(phases)).sum(axis=-1) / 2**0.5
    return offset, amplitude * np.cos(angles) @ frequencies / 2**0.5
