"""Multiple-point simulation by image quilting (Efros and Freeman 2001; Mahmud et al. 2014)."""

from collections.abc import Mapping

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError

MAX_FACIES = 32
CANDIDATES = 6000  # patches looked at for each place. A random subset keeps realizations varied.
WELL_WEIGHT = 100_000  # mismatched cells that a wrong facies at a well costs: more than a patch has
SERVO = 0.04  # mismatched cells that a patch may cost for each cell of surplus facies it avoids


def quilt(
    image: ArrayLike,
    shape: tuple[int, int],
    *,
    patch: int = 30,
    overlap: int = 8,
    wells: Mapping[tuple[int, int], int] | None = None,
    random_state: int | np.random.Generator | None = None,
) -> NDArray:
    """One realization with the patterns of a 2-D training ``image`` of facies.

    Square patches of the image are laid in rows. Each is chosen to agree with what it overlaps,
    and is cut in along the seam that disagrees least.

    Parameters
    ----------
    patch, overlap
        In cells. A patch should span a bend of a channel, and be well under the image's size.
    wells
        The known facies at cells (i, j), which the realization honours.
    """
    values = np.squeeze(np.asarray(image))
    facies = np.unique(values)
    if values.ndim != 2 or not 1 < len(facies) <= MAX_FACIES or np.isnan(facies).any():
        raise InputError(f"The training image must be 2-D, with 2 to {MAX_FACIES} facies, no NaN.")
    if not 0 < 2 * overlap <= patch < min(values.shape):
        raise InputError(f"Choose 0 < 2 overlap <= patch < {min(values.shape)}, the image's size.")
    rng = np.random.default_rng(random_state)
    stride = patch - overlap
    # A random shift keeps the seams from falling in the same cells in every realization.
    shift = rng.integers(stride, size=2)
    counts = np.ceil((np.add(shape, shift) - overlap) / stride).astype(int).clip(1)
    known = _well_codes(wells or {}, shape, facies)
    known[:, :2] += shift
    codes = np.ascontiguousarray(facies.searchsorted(values), dtype=np.uint8)
    canvas = np.zeros(counts * stride + overlap, dtype=np.uint8)
    corners = rng.integers(np.subtract(codes.shape, patch - 1), size=(*counts, CANDIDATES, 2))
    _lay(canvas, codes, _patch_surplus(codes, patch), corners, known, patch, overlap)
    canvas[known[:, 0], known[:, 1]] = known[:, 2]  # where wells are too dense for any patch
    return facies[canvas[shift[0] : shift[0] + shape[0], shift[1] : shift[1] + shape[1]]]


def _well_codes(
    wells: Mapping[tuple[int, int], int], shape: tuple[int, int], facies: NDArray
) -> NDArray:
    """A row for each well: its i, its j, and the place of its value in ``facies``."""
    known = np.empty((len(wells), 3), dtype=np.int64)
    for row, (cell, value) in zip(known, wells.items(), strict=True):
        if value not in facies or not all(0 <= i < n for i, n in zip(cell, shape, strict=True)):
            raise InputError(f"The well at {cell} must lie in {shape}, in a facies of {facies}.")
        row[:] = *cell, facies.searchsorted(value)
    return known


def _patch_surplus(codes: NDArray, patch: int) -> NDArray:
    """For each patch, the cells of the commonest facies beyond that facies' share of the image."""
    common = codes == np.bincount(codes.ravel()).argmax()
    sums = np.pad(common.cumsum(axis=0).cumsum(axis=1), (1, 0))
    inside = (
        sums[patch:, patch:]
        - sums[patch:, :-patch]
        - sums[:-patch, patch:]
        + sums[:-patch, :-patch]
    )
    return inside - round(patch**2 * common.mean())


@numba.njit(cache=True, nogil=True)
def _lay(
    canvas: NDArray,
    image: NDArray,
    surplus: NDArray,
    corners: NDArray,
    wells: NDArray,
    patch: int,
    overlap: int,
) -> None:
    stride = patch - overlap
    drift = 0  # the surplus of the patches laid so far
    for row in range(corners.shape[0]):
        for column in range(corners.shape[1]):
            top, left = row * stride, column * stride
            place = canvas[top : top + patch, left : left + patch]
            above = overlap if row > 0 else 0
            beside = overlap if column > 0 else 0
            lowest, best = np.inf, corners[row, column, 0]
            for corner in corners[row, column]:
                i, j = corner
                # Empty patches match each other best, and would crowd out the rarer facies.
                cost = SERVO * (abs(drift + surplus[i, j]) - abs(drift) + patch**2)
                for x, y, code in wells:
                    covered = 0 <= x - top < patch and 0 <= y - left < patch
                    if covered and image[i + x - top, j + y - left] != code:
                        cost += WELL_WEIGHT
                for x in range(patch):
                    if cost >= lowest:
                        break
                    mismatches = 0
                    for y in range(patch if x < above else beside):
                        mismatches += place[x, y] != image[i + x, j + y]
                    cost += mismatches
                if cost < lowest:
                    lowest, best = cost, corner
            drift += surplus[best[0], best[1]]
            new = image[best[0] : best[0] + patch, best[1] : best[1] + patch]
            differs = place != new
            from_left, from_top = _seam(differs[:, :beside]), _seam(differs[:above].T)
            for x in range(patch):
                for y in range(from_left[x], patch):
                    if x >= from_top[y]:
                        place[x, y] = new[x, y]


@numba.njit(cache=True)
def _seam(differs: NDArray) -> NDArray:
    """For each row of a strip, where the unbroken path through the fewest differences runs."""
    length, width = differs.shape
    path = np.zeros(length, dtype=np.int64)
    if width:
        totals = differs.astype(np.int64)
        for x in range(1, length):
            for y in range(width):
                totals[x, y] += totals[x - 1, max(y - 1, 0) : y + 2].min()
        path[-1] = totals[-1].argmin()
        for x in range(length - 2, -1, -1):
            start = max(path[x + 1] - 1, 0)
            path[x] = start + totals[x, start : path[x + 1] + 2].argmin()
    return path
