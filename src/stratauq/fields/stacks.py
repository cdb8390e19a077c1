"""Many realizations as the rows of one matrix, and the distances between them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array

from stratauq.errors import InputError

BLOCK_VALUES = 4_000_000  # in memory at a time
SAME = 1e-5  # squared distances under this share of the mean are rounding


def as_stack(fields: ArrayLike, at_least: int = 2) -> tuple[NDArray, tuple[int, ...]]:
    """``fields`` with shape (realizations, cells), and the shape of one."""
    shapes = set(map(np.shape, fields)) if isinstance(fields, list | tuple) else set()
    if len(shapes) > 1:
        raise InputError(f"The fields have unequal shapes, {sorted(shapes)}. Put them on one grid.")
    try:
        values = check_array(
            fields, allow_nd=True, ensure_all_finite=False, ensure_min_samples=at_least
        )
    except ValueError as error:
        raise InputError(f"Give the fields as (realizations, ...) numbers: {error}") from None
    stack = values.reshape(len(values), -1)
    if stack.dtype.kind == "f" and not np.isfinite(stack.sum(axis=1)).all():
        inactive = np.isnan(stack).all(axis=0)
        unusable = ~(np.isfinite(stack) | inactive)
        if unusable.any():
            row, cell = np.argwhere(unusable)[0]
            raise InputError(
                f"Field {row} is NaN or infinite at "
                f"{np.array(np.unravel_index(cell, values.shape[1:]))}. "
                "Fill the cell in, or make it NaN in every field to mark it inactive."
            )
    return stack, values.shape[1:]


def blocks_of(stack: NDArray) -> Iterator[NDArray]:
    """All realizations, a few cells at a time."""
    step = max(1, BLOCK_VALUES // len(stack))
    return (stack[:, start : start + step] for start in range(0, stack.shape[1], step))


def squared_distances(blocks: Iterable[NDArray]) -> NDArray:
    """Between all realizations, over the cells that are not NaN."""
    gram: Any = 0.0
    for block in blocks:
        # Centred and scaled, single precision is exact to 1e-7, at twice the speed.
        anomalies = block - block.mean(axis=0, dtype=float)
        anomalies[:, np.isnan(anomalies[0])] = 0
        scale = 2.0 ** np.frexp(max(anomalies.max(), -anomalies.min()))[1]
        single = np.divide(anomalies, scale, out=np.empty(block.shape, np.float32))
        gram = gram + np.multiply(single @ single.T, scale**2, dtype=float)
    squares = np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram
    squares[squares <= SAME * squares.mean()] = 0
    return squares
