"""Implicit upwind transport along a given flux, solved one cell at a time from upstream down.

Where the fluids move together, a cell's equation involves only itself and the cells that feed it.
One sweep downstream then solves the whole system (Natvig and Lie 2008), at a cost linear in the
cells. Where the flux circulates, or gravity and capillarity drive the fluids against each other,
the sweeps are repeated over the cells that are out of balance. The fluxes are monotone, so they
converge for any time step.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.errors import ConvergenceError
from stratauq.flow.engine.fluxes import Routes
from stratauq.flow.engine.tables import CAPILLARY, TINY, lookup, mobilities

TOLERANCE = 1e-9  # in saturation. Mass is conserved to rounding, whatever this is.
MAX_SWEEPS = 20_000
MAX_ITERATIONS = 100
MARGIN = 0.01  # past 0 and 1, for what the tolerance let through in earlier steps
CELL_SHARE = 0.3  # of the tolerance, to which one cell is solved: its neighbours will disturb it
MOST_NEWTON_STEPS = 10  # then bisection takes over
TANGENT = 1e-6  # a move so short that the tangent serves, and the curves are not read again
NARROWEST = 1e-13  # a bracket that rounding can hardly split


class Medium(NamedTuple):
    """The ``curves`` of each node's rock type, with pressure's factors and the peaks so far."""

    curves: NDArray
    land: float
    rock_types: NDArray
    fluidities: NDArray
    peaks: NDArray


def advect(
    paths: Routes,
    medium: Medium,
    room: NDArray,
    amounts: NDArray,
    guess: NDArray,
    dt: float,
    tolerance: float = TOLERANCE,
) -> tuple[NDArray, NDArray]:
    """One backward-Euler step of the invading fluid.

    ``amounts`` is how much of it each node has before the step, plus what is injected during it,
    and ``room`` how much of both fluids each node has after it.

    Returns
    -------
    saturations, fractions
        The invading fluid's share of each node's contents, and of its plain outflow.
    """
    saturations, fractions, converged = _sweep(*paths, *medium, room, amounts, guess, dt, tolerance)
    if not converged:
        raise ConvergenceError("Transport did not converge. Use shorter time steps.")
    return saturations, fractions


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    order: NDArray,
    starts: NDArray,
    targets: NDArray,
    rates: NDArray,
    twins: NDArray,
    links: NDArray,
    lifts: NDArray,
    outflow: NDArray,
    curves: NDArray,
    land: float,
    rock_types: NDArray,
    fluidities: NDArray,
    peaks: NDArray,
    room: NDArray,
    amounts: NDArray,
    guess: NDArray,
    dt: float,
    tolerance: float,
) -> tuple[NDArray, NDArray, bool]:
    """Solve cell after cell. ``a`` and ``b`` are the two mobilities, and ``da`` is a's slope.

    It is one function, because passing these arrays to a call for each cell has a cost in numba.
    """
    n_nodes = len(room)
    saturations = np.minimum(np.maximum(guess, 0), 1)
    fractions = np.zeros(n_nodes)
    surplus = amounts - room * saturations  # what each node's balance leaves over
    excused = np.zeros(n_nodes)  # its surplus when it was last solved
    state = np.empty((n_nodes, 3))  # a, b and the capillary pressure, for the neighbours to read
    crossing, trial = np.empty(len(links)), np.empty(len(links))  # flux on the driven faces

    # With driven faces, sweep 0 only takes the fluxes of the guess, which cells need of those
    # downstream too. Without any, we go straight to solving each cell that holds some fluid.
    first_sweep = 1 if len(links) == 0 else 0
    if first_sweep == 1:
        excused[saturations > 0] = np.inf
    for sweep in range(first_sweep, MAX_SWEEPS):
        solving = sweep > 0
        settled = solving
        for place in range(n_nodes):
            node = order[place] if solving else np.uint32(place)
            if solving and abs(surplus[node] - excused[node]) <= tolerance * room[node]:
                continue
            settled = False
            rock, s = rock_types[node], saturations[node]
            plain, driven, end = starts[2 * node], starts[2 * node + 1], starts[2 * node + 2]
            leaving = dt * outflow[node]
            low, high = -MARGIN, 1 + MARGIN
            step = 0.0

            # Newton's method on this cell's balance, kept inside a shrinking bracket.
            for iteration in range(MAX_ITERATIONS):
                a, da, b, db = mobilities(curves, rock, land, s, peaks[node])
                a, da = a * fluidities[0, node], da * fluidities[0, node]
                b, db = b * fluidities[1, node], db * fluidities[1, node]
                share = 1 / (a + b)
                fraction = a * share
                rise = (da * b - a * db) * share * share
                excess = room[node] * (s - saturations[node]) - surplus[node]
                excess += leaving * (fraction - fractions[node])
                slope = room[node] + leaving * rise
                if driven < end:
                    c, dc = lookup(curves, rock, CAPILLARY, s)
                    state[node, 0], state[node, 1], state[node, 2] = a, b, c
                    for k in range(driven, end):
                        other = targets[k]
                        if not solving and other > node:  # its turn is still to come
                            trial[k] = crossing[k] = 0.0
                            continue
                        drive = links[k] * (lifts[k] + c - state[other, 2])
                        beyond = state[other, 0], state[other, 1]
                        trial[k], by_s = _face(rates[k], drive, links[k] * dc, a, da, b, db, beyond)
                        if not solving:
                            crossing[k] = 0.0
                        excess += dt * (trial[k] - crossing[k])
                        slope += dt * by_s
                balanced = abs(excess) < CELL_SHARE * tolerance * room[node]
                if not solving or balanced or high - low < NARROWEST:
                    break
                move = excess / slope
                if driven == end and abs(move) < TANGENT:
                    step = move
                    break
                low, high = (low, s) if excess > 0 else (s, high)
                s -= move
                if not low < s < high or iteration > MOST_NEWTON_STEPS:
                    s = (low + high) / 2

            fraction = min(max(fraction - rise * step, 0.0), 1.0)
            change = dt * (fraction - fractions[node])
            fractions[node] = fraction
            surplus[node] -= room[node] * (s - step - saturations[node]) + outflow[node] * change
            saturations[node] = s - step
            if change:
                for k in range(plain, driven):
                    surplus[targets[k]] += rates[k] * change
            for k in range(driven, end):
                change = dt * (trial[k] - crossing[k])
                crossing[k], crossing[twins[k]] = trial[k], -trial[k]
                surplus[node] -= change
                surplus[targets[k]] += change
            if solving:
                excused[node] = surplus[node]
        if settled:
            break
    saturations += surplus / room
    return saturations, fractions, settled and np.isfinite(saturations.sum())


@numba.njit(cache=True, inline="always", error_model="numpy")
def _face(
    total: float,
    drive: float,
    drive_slope: float,
    a: float,
    da: float,
    b: float,
    db: float,
    beyond: tuple[float, float],
) -> tuple[float, float]:
    """The invading flux out through a driven face, and its slope against this cell's saturation.

    ``a`` and ``b`` are this cell's mobilities, with their slopes. Each gives way to that of the
    cell ``beyond`` if its fluid flows inward, which the total flux and the drive decide.
    """
    if total >= 0:
        a_enters, b_enters = total + b * drive < 0, total - a * drive < 0
    else:
        a_enters, b_enters = total + beyond[1] * drive <= 0, total - beyond[0] * drive <= 0
    if a_enters:
        a, da = beyond[0], 0.0
    if b_enters:
        b, db = beyond[1], 0.0
    share = 1 / (a + b + TINY)
    carried = total + b * drive
    slope = (da * b * carried + db * a * (a * drive - total)) * share + a * b * drive_slope
    return a * share * carried, slope * share
