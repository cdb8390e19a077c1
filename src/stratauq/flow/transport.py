"""Implicit upwind transport along a given flux, solved one cell at a time from upstream down.

A cell's equation involves only itself and the cells that feed it. Where the flux runs down a
pressure gradient, one sweep in order of pressure therefore solves the whole system (Natvig and Lie
2008), at a cost linear in the cells. Where gravity makes the flux circulate, sweeps are repeated.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.errors import ConvergenceError
from stratauq.flow.curves import Curves, mobilities
from stratauq.grid import Grid

TOLERANCE = 1e-9  # in saturation. Mass is conserved to rounding, whatever this is.
MAX_SWEEPS = 20_000
MAX_ITERATIONS = 100


class Routes(NamedTuple):
    """Where each cell sends its fluid, and an ``order`` of the cells that is mostly downstream."""

    order: NDArray
    targets: NDArray
    rates: NDArray
    counts: NDArray
    outflow: NDArray


def routes(grid: Grid, flux: NDArray, potential: NDArray, withdrawal: NDArray) -> Routes:
    """Arrange the ``flux`` by cell. ``withdrawal`` is what leaves the grid from each cell."""
    return Routes(np.argsort(-potential), *_by_cell(*grid.faces, flux, withdrawal))


def advect(
    paths: Routes, curves: Curves, volumes: NDArray, amounts: NDArray, peaks: NDArray, dt: float
) -> tuple[NDArray, NDArray]:
    """One backward-Euler step of the invading fluid.

    ``amounts`` is its volume in each cell before the step, plus what is injected during it, and
    ``volumes`` the room in each cell after it.

    Returns
    -------
    saturations, fractions
        The invading fluid's share of each cell's volume, and of its outflow.
    """
    saturations, fractions, converged = _sweep(*paths, *curves, volumes, amounts.copy(), peaks, dt)
    if not converged:
        raise ConvergenceError("Transport did not converge. Use shorter time steps.")
    return saturations, fractions


@numba.njit(cache=True)
def _by_cell(
    first: NDArray, second: NDArray, flux: NDArray, withdrawal: NDArray
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    cells = len(withdrawal)
    targets, rates = np.empty((cells, 4), np.uint32), np.empty((cells, 4))
    counts, outflow = np.zeros(cells, np.uint32), withdrawal.copy()
    for face, rate in enumerate(flux):
        source, target = (first[face], second[face]) if rate > 0 else (second[face], first[face])
        targets[source, counts[source]], rates[source, counts[source]] = target, abs(rate)
        counts[source] += 1
        outflow[source] += abs(rate)
    return targets, rates, counts, outflow


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    order: NDArray,
    targets: NDArray,
    rates: NDArray,
    counts: NDArray,
    outflow: NDArray,
    table: NDArray,
    land: float,
    volumes: NDArray,
    supply: NDArray,
    peaks: NDArray,
    dt: float,
) -> tuple[NDArray, NDArray, bool]:
    guesses, fractions = supply / volumes, np.zeros(len(volumes))
    solved_for = np.zeros(len(volumes))  # an empty cell is solved from the start
    for _ in range(MAX_SWEEPS):
        settled = True
        for cell in order:
            if abs(supply[cell] - solved_for[cell]) <= TOLERANCE * volumes[cell]:
                continue
            settled, solved_for[cell] = False, supply[cell]
            room = 1 / volumes[cell]
            guesses[cell], fraction = _balance(
                table,
                land,
                peaks[cell],
                guesses[cell],
                supply[cell] * room,
                dt * outflow[cell] * room,
            )
            change, fractions[cell] = dt * (fraction - fractions[cell]), fraction
            for k in range(counts[cell]):
                supply[targets[cell, k]] += rates[cell, k] * change
        if settled:
            break
    saturations = (supply - dt * outflow * fractions) / volumes
    return saturations, fractions, settled and np.isfinite(saturations.sum())


@numba.njit(cache=True, inline="always", error_model="numpy")
def _balance(
    table: NDArray, land: float, peak: float, guess: float, supply: float, courant: float
) -> tuple[float, float]:
    """Solve s + courant f(s) = supply by Newton's method, kept inside a shrinking bracket."""
    low, high = 0.0, max(supply, 0.0)
    saturation = min(max(guess, low), high, 1.0)
    for iteration in range(MAX_ITERATIONS):
        invading, invading_slope, resident, resident_slope = mobilities(
            table, land, saturation, peak
        )
        share = 1 / (invading + resident)
        fraction = invading * share
        slope = (invading_slope * resident - invading * resident_slope) * share * share
        excess = saturation + courant * fraction - supply
        step = excess / (1 + courant * slope)
        if abs(step) < 1e-6 or high - low < 1e-13:  # so near that the tangent serves as the curve
            return saturation - step, min(max(fraction - slope * step, 0.0), 1.0)
        low, high = (low, saturation) if excess > 0 else (saturation, high)
        saturation -= step
        if not low < saturation < high or iteration > 10:
            saturation = (low + high) / 2
    return np.nan, np.nan
