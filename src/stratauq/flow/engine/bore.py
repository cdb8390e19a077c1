"""The weight of the fluid in the wells' bores."""

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.units import GRAVITY


class Bore:
    """The perforations of all wells, given the well and the depth of each."""

    def __init__(self, wells: NDArray, depths: NDArray) -> None:
        self.wells, self.depths = wells, depths
        self.downward = np.lexsort((depths, wells))

    def heads(self, datums: NDArray, inflows: NDArray, densities: NDArray) -> NDArray:
        """The pressure at each perforation above that at its well's datum.

        Above a perforation flows the mixture of all that enters there and below.
        """
        return _heads(self.downward, self.wells, self.depths, datums, inflows, densities)


@numba.njit(cache=True)
def _heads(
    downward: NDArray,
    wells: NDArray,
    depths: NDArray,
    datums: NDArray,
    inflows: NDArray,
    densities: NDArray,
) -> NDArray:
    mass, volume = np.zeros(len(datums)), np.zeros(len(datums))
    mixtures = densities.copy()
    for k in downward[::-1]:
        mass[wells[k]] += inflows[k] * densities[k]
        volume[wells[k]] += inflows[k]
        if volume[wells[k]] > 0:
            mixtures[k] = mass[wells[k]] / volume[wells[k]]
    heads = np.empty(len(wells))
    head, depth = np.zeros(len(datums)), datums.copy()  # of each well, as far down as we have come
    for k in downward:
        head[wells[k]] += GRAVITY * mixtures[k] * (depths[k] - depth[wells[k]])
        heads[k] = head[wells[k]]
        depth[wells[k]] = depths[k]
    return heads
