"""An object-based training image of channels, and the statistics that compare images."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from stratauq.errors import InputError, require_positive

MOST_SAND = 0.9  # channels overlap, so the last gaps would take very many of them to fill
GOLDEN_STEP = (5**0.5 - 1) / 2  # positions this far apart, around a circle, leave no wide gap
# The three waves of a centre line: the ranges of their lengths, in wavelengths, and their sizes.
SHORTEST_WAVES, LONGEST_WAVES, WAVE_SIZES = (0.7, 1, 2), (1, 1.6, 4), (0.5, 0.7, 0.8)


def channel_image(
    shape: tuple[int, int] = (300, 300),
    *,
    proportion: float = 0.3,
    width: float = 7.0,
    wavelength: float = 70.0,
    amplitude: float = 9.0,
    random_state: int | np.random.Generator | None = 0,
) -> NDArray[np.uint8]:
    """Sinuous channels (1) in a floodplain (0), each crossing the image along the first axis.

    A centre line is a sum of three sine waves of random phase and of lengths around
    ``wavelength``. Channels are added, at evenly spread positions, until they make up about
    ``proportion`` of the cells. Lengths are in cells.
    """
    require_positive(width=width, wavelength=wavelength, amplitude=amplitude)
    require_proportion(proportion)
    rng = np.random.default_rng(random_state)
    nx, ny = shape
    x, y = np.arange(nx)[:, None], np.arange(ny)
    sizes = amplitude * np.array(WAVE_SIZES)
    image = np.zeros(shape, dtype=bool)
    position = rng.random()
    while image.mean() < proportion - width / ny / 2:  # until within half a channel of it
        position = (position + GOLDEN_STEP) % 1
        frequencies = 2 * np.pi / (wavelength * rng.uniform(SHORTEST_WAVES, LONGEST_WAVES))
        angles = x * frequencies + rng.uniform(0, 2 * np.pi, len(sizes))
        centre = np.sin(angles) @ sizes
        slope = np.cos(angles) @ (sizes * frequencies)
        offset = (y - position * ny - centre[:, None] + ny / 2) % ny - ny / 2  # the image wraps
        image |= np.abs(offset) < width / 2 * np.hypot(1, slope)[:, None]
    return image.astype(np.uint8)


def require_proportion(proportion: float) -> None:
    """Refuse a share of sand that channels cannot fill."""
    if not 0 < proportion < MOST_SAND:
        raise InputError(f"proportion must lie between 0 and {MOST_SAND}, got {proportion}.")


def variogram(fields: ArrayLike, lags: ArrayLike, axis: int) -> NDArray:
    """Half the mean squared difference at each lag along ``axis`` (0 or 1) of 2-D fields."""
    pairs = _lagged(np.asarray(fields, dtype=float), lags, axis)
    return np.array([np.mean((a - b) ** 2) / 2 for a, b in pairs])


def connectivity(fields: ArrayLike, lags: ArrayLike, axis: int, facies: int = 1) -> NDArray:
    """The chance that two cells of ``facies``, a lag apart along ``axis``, are in one body."""
    stack = np.reshape(fields, (-1, *np.shape(fields)[-2:]))
    bodies = np.array([ndimage.label(x == facies)[0] for x in stack])
    pairs = _lagged(bodies, lags, axis)
    return np.array([np.mean(a == b, where=(a > 0) & (b > 0)) for a, b in pairs])


def _lagged(fields: NDArray, lags: ArrayLike, axis: int) -> list[tuple[NDArray, NDArray]]:
    """For each lag, the two cells of every pair that lies so far apart."""
    values = np.moveaxis(fields, axis - 2, 0)
    size, steps = len(values), np.atleast_1d(lags)
    if not np.isin(steps, range(size)).all():
        raise InputError(f"Lags must be whole numbers of cells from 0 to {size - 1}, got {steps}.")
    return [(values[lag:], values[: size - lag]) for lag in steps.astype(int)]
