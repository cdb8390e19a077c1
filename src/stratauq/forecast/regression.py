"""The linear algebra that the emulator and the update share."""

import numpy as np
from numpy.typing import NDArray

TINY = 1e-300  # added to a divisor that may be zero, so that 0 / 0 is 0
RANK_TOLERANCE = 1e-13  # of the largest squared singular value: less is rounding


def principal_components(rows: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """The leading left singular vectors of ``rows``, and their singular values.

    They come from the smaller of the two Gram matrices, which is quicker than an SVD.
    """
    wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(squares > RANK_TOLERANCE * squares.max(initial=0))[::-1][:most]
    singular_values = np.sqrt(squares[kept])
    if wide:
        return vectors[:, kept], singular_values
    return rows @ vectors[:, kept] / singular_values, singular_values


def held_out_errors(precision: NDArray, residuals: NDArray, groups: NDArray) -> NDArray:
    """The errors of a linear smoother H at each group of rows, had it not seen that group.

    With ``precision`` P = I - H, up to a factor, and ``residuals`` r = P y, they are
    inv(P[g, g]) r[g] for the rows g.
    """
    errors = residuals / precision.diagonal()[:, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        errors[rows] = np.linalg.solve(precision[np.ix_(rows, rows)], residuals[rows])
    return errors


def covariance_root(covariance: NDArray) -> NDArray:
    """A matrix L with L L' = ``covariance``, which may be singular."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0))


def inverse_deviations(values: NDArray) -> NDArray:
    """One over each column's standard deviation, or 0 for a constant column."""
    # Rounding can give a constant a deviation, but not a range.
    return 1 / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
