"""An object-based training image of channels, and the statistics that compare images."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from stratauq.errors import InputError, require_positive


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
    if not 0 < proportion < 0.9:
        raise InputError(f"proportion must lie between 0 and 0.9, got {proportion}.")
    rng = np.random.default_rng(random_state)
    x, y = np.arange(shape[0])[:, None], np.arange(shape[1])
    image, position = np.zeros(shape, dtype=bool), rng.random()
    while image.mean() < proportion - width / shape[1] / 2:
        position = (position + (5**0.5 - 1) / 2) % 1  # golden steps leave no wide gap
        frequencies = 2 * np.pi / (wavelength * rng.uniform([0.7, 1, 2], [1, 1.6, 4]))
        angles = x * frequencies + rng.uniform(0, 2 * np.pi, 3)
        sizes = amplitude * np.array([0.5, 0.7, 0.8])
        centre, slope = np.sin(angles) @ sizes, np.cos(angles) @ (sizes * frequencies)
        offset = (y - position * shape[1] - centre[:, None] + shape[1] / 2) % shape[1] - shape[
            1
        ] / 2
        image |= np.abs(offset) < width / 2 * np.hypot(1, slope)[:, None]
    return image.astype(np.uint8)


def variogram(fields: ArrayLike, lags: ArrayLike, axis: int) -> NDArray:
    """Half the mean squared difference at each lag along ``axis`` (0 or 1) of 2-D fields."""
    values = np.moveaxis(np.asarray(fields, dtype=float), axis - 2, 0)
    return np.array([np.mean((values[h:] - values[:-h]) ** 2) / 2 for h in np.asarray(lags)])


def connectivity(fields: ArrayLike, lags: ArrayLike, axis: int, facies: int = 1) -> NDArray:
    """The chance that two cells of ``facies``, a lag apart along ``axis``, are in one body."""
    stack = np.reshape(fields, (-1, *np.shape(fields)[-2:]))
    bodies = np.moveaxis(np.array([ndimage.label(x == facies)[0] for x in stack]), axis - 2, 0)
    pairs = ((bodies[h:], bodies[:-h]) for h in np.asarray(lags))
    return np.array([np.mean(a == b, where=(a > 0) & (b > 0)) for a, b in pairs])
