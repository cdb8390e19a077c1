"""Counter-current flow under gravity and capillary pressure, implicit along lines of cells.

Between two cells the invading fluid moves at T D a b / (a + b), where D is its excess drive, a its
mobility in the cell that it leaves, and b the resident fluid's mobility in the cell that it enters.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.errors import ConvergenceError
from stratauq.flow.curves import Curves
from stratauq.flow.engine import CAPILLARY, TINY, TRACE, lookup, mobilities, trapped_from

TOLERANCE = 1e-7  # in saturation. Mass is conserved to rounding, whatever this is.
MAX_ITERATIONS = 25
MAX_UPDATE = 0.2  # Newton's method overshoots at the curves' inflections
SHORTEST = 2.0**-16  # of a time step, after halving
WORK_ROWS = 12  # the arrays that ``_newton`` needs, made once for all lines


def segregate(
    curves: Curves,
    saturations: NDArray,
    peaks: NDArray,
    volumes: NDArray,
    transmissibilities: NDArray,
    buoyancy: NDArray,
    dt: float,
) -> NDArray:
    """The invading volume that crosses each face in ``dt``, toward the higher index.

    Cell values have the shape (lines, cells), and face values (lines, cells - 1). ``buoyancy`` is
    the pressure with which gravity drives the invading fluid that way.
    """
    s, peak, room = map(np.ascontiguousarray, (saturations, peaks, volumes))
    link, lift = map(np.ascontiguousarray, (transmissibilities, buoyancy))
    moved, converged = _all_lines(curves.table[None], curves.land, s, peak, room, link, lift, dt)
    if not converged:
        raise ConvergenceError("Gravity and capillary flow did not converge. Use shorter steps.")
    return moved


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _all_lines(
    table: NDArray,
    land: float,
    saturations: NDArray,
    peaks: NDArray,
    volumes: NDArray,
    transmissibilities: NDArray,
    buoyancy: NDArray,
    dt: float,
) -> tuple[NDArray, bool]:
    moved = np.zeros(transmissibilities.shape)
    work = np.empty((WORK_ROWS, saturations.shape[1]))
    for line in range(len(saturations)):
        start, volume = saturations[line].copy(), volumes[line]
        if start.max() <= TOLERANCE:
            continue
        remaining = part = 1.0  # of the time step
        while remaining > 0:
            part = min(part, remaining)
            faces = transmissibilities[line], buoyancy[line]
            if _newton(table, land, start, peaks[line], volume, faces, part * dt, work):
                for face in range(len(start) - 1):
                    crossing = work[0, face]
                    moved[line, face] += crossing
                    start[face] -= crossing / volume[face]
                    start[face + 1] += crossing / volume[face + 1]
                remaining -= part
                part *= 2
            else:
                part /= 2
                if part < SHORTEST:
                    return moved, False
    return moved, True


@numba.njit(cache=True, error_model="numpy")
def _newton(
    table: NDArray,
    land: float,
    start: NDArray,
    peaks: NDArray,
    volumes: NDArray,
    faces: tuple[NDArray, NDArray],
    dt: float,
    work: NDArray,
) -> bool:
    """Solve one line for one step, leaving the volumes that cross its faces in ``work[0]``."""
    transmissibilities, buoyancy = faces
    crossing, saturation, excess, diagonal = work[0], work[1], work[2], work[3]
    by_near, by_far = work[4], work[5]  # a crossing's slopes against its two cells' saturations
    invading, invading_slope, resident, resident_slope = work[6], work[7], work[8], work[9]
    capillary, capillary_slope = work[10], work[11]
    n = len(start)
    for cell in range(n):
        saturation[cell] = start[cell]
    for _ in range(MAX_ITERATIONS):
        for cell in range(n):
            invading[cell], invading_slope[cell], resident[cell], resident_slope[cell] = mobilities(
                table, 0, land, saturation[cell], peaks[cell]
            )
            capillary[cell], capillary_slope[cell] = lookup(table, 0, CAPILLARY, saturation[cell])
            excess[cell] = volumes[cell] * (saturation[cell] - start[cell])
            diagonal[cell] = volumes[cell]
        for near in range(n - 1):
            far = near + 1
            drive = capillary[near] - capillary[far] + buoyancy[near]
            source, sink = (near, far) if drive > 0 else (far, near)
            a, b = invading[source], resident[sink]
            share = 1 / (a + b + TINY)
            scale = dt * transmissibilities[near]
            by_source = scale * drive * invading_slope[source] * (b * share) ** 2
            by_sink = scale * drive * resident_slope[sink] * (a * share) ** 2
            conductance = scale * a * b * share
            crossing[near] = conductance * drive
            by_near[near] = conductance * capillary_slope[near] + (
                by_source if drive > 0 else by_sink
            )
            by_far[near] = (by_sink if drive > 0 else by_source) - conductance * capillary_slope[
                far
            ]
            excess[near] += crossing[near]
            excess[far] -= crossing[near]
            diagonal[near] += by_near[near]
            diagonal[far] -= by_far[near]
        balanced = True
        for cell in range(n):
            balanced &= abs(excess[cell]) < TOLERANCE * volumes[cell]
        if balanced:
            return True
        for near in range(n - 1):  # the Thomas algorithm
            ratio = by_near[near] / diagonal[near]
            diagonal[near + 1] += ratio * by_far[near]
            excess[near + 1] += ratio * excess[near]
        update = 0.0
        for cell in range(n - 1, -1, -1):
            from_far = by_far[cell] * update if cell < n - 1 else 0.0
            update = (excess[cell] - from_far) / diagonal[cell]
            proposed = saturation[cell] - min(max(update, -MAX_UPDATE), MAX_UPDATE)
            saturation[cell] = _no_leap(saturation[cell], proposed, peaks[cell], land)
    return False


@numba.njit(cache=True, inline="always", error_model="numpy")
def _no_leap(saturation: float, proposed: float, peak: float, land: float) -> float:
    """Mobility climbs steeply from the trapped saturation to the peak: a leap over both cycles."""
    if land == np.inf or peak < TRACE:
        return proposed
    trapped = trapped_from(peak, land)
    leaps = min(saturation, proposed) <= trapped < peak <= max(saturation, proposed)
    return (trapped + peak) / 2 if leaps else proposed
