"""Stationary correlations on a grid, and their leading eigenvectors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, special
from scipy.sparse.linalg import LinearOperator, eigsh

from stratauq.errors import InputError, LimitError

MAX_DENSE_CELLS = 12_000
MAX_VALUES = 400_000_000  # modes times cells
SPARE = 6  # modes found past those asked for, so that equal eigenvalues are seen together
EQUAL = 1e-8  # eigenvalues within this share of each other count as one
MOST_BY_LANCZOS = 1 / 8  # of the modes. Lanczos iteration cannot give a whole spectrum.
LANCZOS_TOLERANCE = 1e-11
ROUNDING = 1e-12  # of the largest eigenvalue


def correlation_by_lag(shape: tuple[int, ...], steps: NDArray, kind: str, nu: float) -> NDArray:
    """The correlation of cell 0 with every cell. ``steps`` is cell size over correlation length."""
    r = np.sqrt(
        sum((lag * h) ** 2 for lag, h in zip(np.indices(shape, sparse=True), steps, strict=True))
    )
    if kind == "exponential":
        return np.exp(-r)
    if kind == "gaussian":
        return np.exp(-(r**2))
    if kind != "matern":
        raise InputError(f"covariance must be 'exponential', 'gaussian' or 'matern', not {kind!r}.")
    z = np.sqrt(2 * nu) * np.where(r > 0, r, 1)
    logarithm = (1 - nu) * np.log(2) - special.gammaln(nu) + nu * np.log(z) - z
    return np.where(r > 0, np.exp(logarithm) * special.kve(nu, z), 1)


def leading_modes(by_lag: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """The largest eigenvalues, and their unit eigenvectors as rows."""
    cells = by_lag.size
    wanted = min(count + SPARE, cells)
    most_of_them = wanted > MOST_BY_LANCZOS * cells
    if count * cells > MAX_VALUES or (most_of_them and cells > MAX_DENSE_CELLS):
        raise LimitError(f"{count:,} modes of {cells:,} cells are past the limit. Ask for fewer.")
    values, vectors = _dense(by_lag) if most_of_them else _lanczos(by_lag, wanted)
    order = np.argsort(-values)[:wanted]
    values = np.maximum(values[order], 0)
    return values[:count], canonical(values, vectors[:, order].T)[:count]


def canonical(values: NDArray, modes: NDArray) -> NDArray:
    """Fix the signs, and the rotation among equal eigenvalues, which rounding would else decide.

    Coordinates then mean the same field on every machine.
    """
    probes = np.sin(np.arange(1, modes.shape[1] + 1) ** 1.5)  # fixed, and free of any symmetry
    starts = np.flatnonzero(np.diff(values) < -EQUAL * values[:-1]) + 1
    for group in np.split(modes, starts):
        if len(group) > 1:
            group[:] = linalg.eigh((group * probes) @ group.T)[1].T @ group
    return modes * np.where(modes @ probes < 0, -1, 1)[:, None]


def _dense(by_lag: NDArray) -> tuple[NDArray, NDArray]:
    positions = np.indices(by_lag.shape, dtype=np.int32).reshape(by_lag.ndim, -1)
    return linalg.eigh(by_lag[tuple(np.abs(p[:, None] - p) for p in positions)], driver="evd")


def _lanczos(by_lag: NDArray, count: int) -> tuple[NDArray, NDArray]:
    multiply = _convolution(by_lag)
    cells = by_lag.size
    rng = np.random.default_rng(0)
    values, vectors = np.empty(0), np.empty((cells, 0))

    def deflated(x: NDArray) -> NDArray:
        return multiply(x) - vectors @ (values * (x.ravel() @ vectors))

    def largest(how_many: int) -> tuple[NDArray, NDArray]:
        operator = LinearOperator((cells, cells), deflated, dtype=float)
        return eigsh(operator, how_many, v0=rng.normal(size=cells), tol=LANCZOS_TOLERANCE)

    found, more = largest(count)
    while True:
        values, vectors = np.append(values, found), np.hstack([vectors, more])
        # One Lanczos run can miss a repeated eigenvalue, so look again in what is left.
        found, more = largest(1)
        if found[0] <= np.sort(values)[-count] + ROUNDING * values.max():
            return values, vectors


def _convolution(by_lag: NDArray) -> Callable[[NDArray], NDArray]:
    """Multiplication by the correlation matrix, as a product of Fourier transforms."""
    padded = [fft.next_fast_len(2 * n - 1, real=True) for n in by_lag.shape]
    lags = (
        np.minimum(np.minimum(np.arange(m), m - np.arange(m)), n - 1)
        for m, n in zip(padded, by_lag.shape, strict=True)
    )
    spectrum = fft.rfftn(by_lag[np.ix_(*lags)]).real
    inside = tuple(map(slice, by_lag.shape))

    def multiply(x: NDArray) -> NDArray:
        product = spectrum * fft.rfftn(x.reshape(by_lag.shape), padded)
        return fft.irfftn(product, padded)[inside].ravel()

    return multiply
