"""Darcy's law on the faces of a network, and the routes that the total flux takes."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.grid import Network
from stratauq.units import GRAVITY

AJAR = 1e-6  # of a cell's mobility. It keeps open a face that both fluids are flowing away from.


class FaceTerms(NamedTuple):
    """By face: the total flux, its rise for each Pa more of a drop in pressure, and the buoyancy.

    Buoyancy is the pressure with which gravity drives the invading fluid past the resident one.
    """

    flux: NDArray
    conductances: NDArray
    buoyancy: NDArray

    def flux_after(self, rise: NDArray, faces: tuple[NDArray, NDArray]) -> NDArray:
        """The flux once each node's pressure has risen by this much."""
        first, second = faces
        return self.flux + self.conductances * (rise[first] - rise[second])


def darcy(
    network: Network,
    depths: NDArray,
    pressure: NDArray,
    mobilities: NDArray,
    densities: NDArray,
    capillary: NDArray,
    n_perforations: int = 0,
) -> FaceTerms:
    """Each fluid has the mobility of the cell that it leaves.

    The network's faces are followed by zeros for the perforations, which their wells fill in.
    """
    terms = FaceTerms(*np.zeros((3, len(network.transmissibilities) + n_perforations)))
    cells = depths, pressure, mobilities, densities, capillary
    _darcy(*network.faces, network.transmissibilities, *cells, *terms)
    return terms


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _darcy(
    first: NDArray,
    second: NDArray,
    transmissibilities: NDArray,
    depths: NDArray,
    pressure: NDArray,
    mobilities: NDArray,
    densities: NDArray,
    capillary: NDArray,
    flux: NDArray,
    conductances: NDArray,
    buoyancy: NDArray,
) -> None:
    for face in range(len(first)):
        a, b = np.uint64(first[face]), np.uint64(second[face])
        drop = pressure[a] - pressure[b]
        descent = 0.5 * GRAVITY * (depths[b] - depths[a])
        weight = descent * (densities[0, a] + densities[0, b])
        resident_weight = descent * (densities[1, a] + densities[1, b])
        push = drop + weight + capillary[a] - capillary[b]
        resident_push = drop + resident_weight
        invading = mobilities[0, a if push >= 0 else b]
        resident = mobilities[1, a if resident_push >= 0 else b]
        total = max(invading + resident, AJAR * (mobilities[0, a] + mobilities[1, a]))
        conductances[face] = transmissibilities[face] * total
        flux[face] = transmissibilities[face] * (invading * push + resident * resident_push)
        buoyancy[face] = weight - resident_weight


@numba.njit(cache=True, nogil=True)
def net_outflow(first: NDArray, second: NDArray, flux: NDArray, n_nodes: int) -> NDArray:
    """What leaves each node through its faces."""
    leaving, entering = np.zeros(n_nodes), np.zeros(n_nodes)
    for face, rate in enumerate(flux):
        leaving[np.uint64(first[face])] += rate
        entering[np.uint64(second[face])] += rate
    return leaving - entering


class Routes(NamedTuple):
    """The faces of each node, and an ``order`` of the nodes that runs downstream where it can.

    On a plain face the fluids move together, and only the node upstream lists it. On a driven face
    gravity or capillarity parts them, and both nodes list it. Node n has its plain faces from
    ``starts[2 n]``, and its driven ones from ``starts[2 n + 1]`` up to ``starts[2 n + 2]``.

    Attributes
    ----------
    targets, rates
        For each entry, the node beyond the face and the total flux toward it.
    twins, links, lifts
        For a driven entry: the other node's entry, the transmissibility and the buoyancy.
    outflow
        What leaves each node through plain faces, or leaves the network.
    """

    order: NDArray
    starts: NDArray
    targets: NDArray
    rates: NDArray
    twins: NDArray
    links: NDArray
    lifts: NDArray
    outflow: NDArray


def routes(
    faces: tuple[NDArray, NDArray],
    flux: NDArray,
    withdrawal: NDArray,
    links: NDArray | None = None,
    buoyancy: NDArray | None = None,
) -> Routes:
    """Arrange the ``flux`` by node. The faces with a positive entry in ``links`` are driven."""
    if links is None or buoyancy is None:
        links = buoyancy = np.zeros(0)
    starts, targets, rates, *rest = _by_node(*faces, flux, withdrawal, links, buoyancy)
    return Routes(_downstream(starts, targets, rates), starts, targets, rates, *rest)


@numba.njit(cache=True, nogil=True)
def _by_node(
    first: NDArray,
    second: NDArray,
    flux: NDArray,
    withdrawal: NDArray,
    links: NDArray,
    buoyancy: NDArray,
) -> tuple[NDArray, NDArray, NDArray, NDArray, NDArray, NDArray, NDArray]:
    """A counting sort of the faces. Filling a list moves its entry in ``ends`` on to the next."""
    ends = np.zeros(2 * len(withdrawal) + 2, np.uint32)
    for face, rate in enumerate(flux):
        if face < len(links) and links[face] > 0:
            ends[2 * first[face] + 3] += 1
            ends[2 * second[face] + 3] += 1
        else:
            ends[2 * (first[face] if rate > 0 else second[face]) + 2] += 1
    for k in range(1, len(ends)):
        ends[k] += ends[k - 1]
    size = ends[-1]
    targets, rates = np.empty(size, np.uint32), np.empty(size)
    extra = size if len(links) else 0
    twins, entry_links, lifts = np.empty(extra, np.uint32), np.empty(extra), np.empty(extra)
    outflow = withdrawal.copy()
    for face, rate in enumerate(flux):
        a, b = first[face], second[face]
        if face < len(links) and links[face] > 0:
            here, there = ends[2 * a + 2], ends[2 * b + 2]
            ends[2 * a + 2] += 1
            ends[2 * b + 2] += 1
            targets[here], targets[there] = b, a
            twins[here], twins[there] = there, here
            rates[here], rates[there] = rate, -rate
            lifts[here], lifts[there] = buoyancy[face], -buoyancy[face]
            entry_links[here] = entry_links[there] = links[face]
        else:
            source, target = (a, b) if rate > 0 else (b, a)
            here = ends[2 * source + 1]
            ends[2 * source + 1] += 1
            targets[here], rates[here] = target, abs(rate)
            outflow[source] += abs(rate)
    return ends[:-1], targets, rates, twins, entry_links, lifts, outflow


@numba.njit(cache=True, nogil=True)
def _downstream(starts: NDArray, targets: NDArray, rates: NDArray) -> NDArray:
    """Each node after those that feed it, except around loops: a depth-first search, reversed."""
    n_nodes = len(starts) // 2
    order, path = np.empty(n_nodes, np.uint32), np.empty(n_nodes, np.uint32)
    following = starts[:-1:2].copy()  # each node's next entry to look at
    seen = np.zeros(n_nodes, np.bool_)
    left = n_nodes
    for root in range(n_nodes - 1, -1, -1):
        if seen[root]:
            continue
        depth = 0
        path[0] = root
        seen[root] = True
        while depth >= 0:
            node = path[depth]
            for entry in range(following[node], starts[2 * node + 2]):
                if rates[entry] > 0 and not seen[targets[entry]]:
                    following[node] = entry + 1
                    depth += 1
                    path[depth] = targets[entry]
                    seen[targets[entry]] = True
                    break
            else:
                depth -= 1
                left -= 1
                order[left] = node
    return order
