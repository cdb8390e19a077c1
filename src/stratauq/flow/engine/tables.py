"""Reading the rock's curves, which are tabulated at even steps of the invading saturation.

``curves`` has the shape (rock types, INTERVALS + 1, 3). Its columns are the two mobilities, and the
invading fluid's pressure above the resident's, in SI units.
"""

import numba
import numpy as np
from numpy.typing import NDArray

INTERVALS = 400
INVADING, RESIDENT, CAPILLARY = range(3)
TRACE = 1e-9  # a saturation too small to trap
TINY = 1e-30  # added to a divisor that may be zero
SATURATIONS = np.linspace(0, 1, INTERVALS + 1)

# Fluids that are mixed, as in a well or a solution, share the flow as they share the volume.
MIXED = np.column_stack([SATURATIONS, 1 - SATURATIONS, np.zeros_like(SATURATIONS)])


@numba.njit(cache=True, inline="always")
def lookup(curves: NDArray, rock: int, column: int, saturation: float) -> tuple[float, float]:
    """A column's value and slope. Beyond the table it is flat, which Newton's method must know."""
    position = min(max(saturation, 0.0), 1.0) * INTERVALS
    row = min(int(position), INTERVALS - 1)
    # Unsigned indices spare numba its test for negative ones, here and in the other kernels.
    kind, below, above = np.uint64(rock), np.uint64(row), np.uint64(row + 1)
    rise = curves[kind, above, column] - curves[kind, below, column]
    slope = rise * INTERVALS if 0 <= saturation <= 1 else 0.0
    return curves[kind, below, column] + (position - row) * rise, slope


@numba.njit(cache=True, inline="always", error_model="numpy")
def trapped_from(peak: float, land: float) -> float:
    """Land's relation: the saturation that stays behind where it once reached ``peak``."""
    return peak / (1 + land * peak)


@numba.njit(cache=True, inline="always", error_model="numpy")
def connected(saturation: float, peak: float, land: float) -> tuple[float, float]:
    """The saturation that is not trapped, and its slope. It falls linearly from the ``peak``."""
    if land == np.inf or saturation >= peak or peak < TRACE:
        return saturation, 1.0
    trapped = trapped_from(peak, land)
    if saturation <= trapped:
        return 0.0, 0.0
    slope = peak / (peak - trapped)
    return (saturation - trapped) * slope, slope


@numba.njit(cache=True, inline="always")
def mobilities(
    curves: NDArray, rock: int, land: float, saturation: float, peak: float
) -> tuple[float, float, float, float]:
    """The invading fluid's mobility and its slope, then the resident fluid's."""
    free, stretch = connected(saturation, peak, land)
    invading, invading_slope = lookup(curves, rock, INVADING, free)
    resident, resident_slope = lookup(curves, rock, RESIDENT, saturation)
    return invading, invading_slope * stretch, resident, resident_slope
