"""``KarhunenLoeve``: a Gaussian field as a few independent standard normal coordinates."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from stratauq.errors import InputError, require_positive
from stratauq.fields.covariance import canonical, correlation_by_lag, leading_modes
from stratauq.fields.stacks import as_stack
from stratauq.inputs import Inputs

ROUNDING = 1e-10  # a singular value under this share of the largest is no mode


class KarhunenLoeve:
    """field = mean + sum over k of sqrt(eigenvalue_k) coordinate_k mode_k.

    Parameters
    ----------
    shape
        The cells along each axis.
    length, cell_size
        The correlation length and the cell size, in one unit: a number, or one for each axis.
    covariance
        With r the distance in correlation lengths: ``"exponential"``, exp(-r); ``"gaussian"``,
        exp(-r^2); or ``"matern"``, of smoothness ``nu`` and argument sqrt(2 nu) r.
    n_modes
        How many to keep; by default all, which only small grids allow.
    mean
        A number or a field.

    Attributes
    ----------
    eigenvalues : numpy.ndarray
        Of the cells' covariance matrix, falling. Times the cell's volume they approximate those of
        the continuous covariance.
    modes : numpy.ndarray
        Shape (n_modes, ...), each of unit length.
    energy : numpy.ndarray
        Each mode's share of the field's whole variance.
    """

    def __init__(
        self,
        shape: Sequence[int],
        length: ArrayLike,
        *,
        cell_size: ArrayLike = 1.0,
        covariance: str = "exponential",
        n_modes: int | None = None,
        variance: float = 1.0,
        mean: ArrayLike = 0.0,
        nu: float = 1.5,
    ) -> None:
        shape = tuple(np.atleast_1d(shape).tolist())
        try:
            lengths, sizes = (np.broadcast_to(x, len(shape)) for x in (length, cell_size))
            self.mean = np.broadcast_to(mean, shape).astype(float)
        except ValueError:
            raise InputError(
                f"For the shape {shape}, give length and cell_size as one number or one for each "
                "axis, and mean as one number or a field."
            ) from None
        require_positive(length=lengths.min(), cell_size=sizes.min(), variance=variance, nu=nu)
        by_lag = correlation_by_lag(shape, sizes / lengths, covariance, nu)
        values, modes = leading_modes(by_lag, _count(n_modes, by_lag.size))
        self.eigenvalues, self.energy = variance * values, values / by_lag.size
        self.modes = modes.reshape(-1, *shape)

    @classmethod
    def from_ensemble(cls, fields: ArrayLike, n_modes: int | None = None) -> Self:
        """The modes of the sample covariance of ``fields``, shape (realizations, ...).

        Cells that are NaN in every field are inactive, and come back as NaN.
        """
        stack, shape = as_stack(fields)
        mean = stack.mean(axis=0, dtype=float)
        _, singular, modes = np.linalg.svd(np.nan_to_num(stack - mean), full_matrices=False)
        rank = int(np.sum(singular > ROUNDING * singular[0]))
        if not rank:
            raise InputError("The fields are all identical, so they have no modes.")
        values = singular[:rank] ** 2 / (len(stack) - 1)
        count = _count(n_modes, rank)
        self = cls.__new__(cls)
        self.mean = mean.reshape(shape)
        self.eigenvalues = values[:count]
        self.energy = values[:count] / values.sum()
        self.modes = canonical(values, modes[:rank])[:count].reshape(-1, *shape)
        return self

    @property
    def inputs(self) -> Inputs:
        """The coordinates as uncertain inputs: mode1, mode2, ..., each standard normal."""
        return dict.fromkeys((f"mode{k + 1}" for k in range(len(self.modes))), stats.norm())

    def inverse_transform(self, coordinates: ArrayLike) -> NDArray:
        """The fields at ``coordinates``, shape (..., k). Modes past the first k are left out."""
        weights = np.atleast_1d(np.asarray(coordinates, dtype=float))
        count = weights.shape[-1]
        if count > len(self.modes) or not np.isfinite(weights).all():
            raise InputError(f"Give at most {len(self.modes)} finite coordinates a field.")
        weights = weights * np.sqrt(self.eigenvalues[:count])
        return self.mean + np.tensordot(weights, self.modes[:count], 1)

    def transform(self, fields: ArrayLike) -> NDArray:
        """The coordinates of one field, or of each of several."""
        values = np.asarray(fields, dtype=float)
        axes = self.mean.ndim
        if values.shape[-axes:] != self.mean.shape:
            raise InputError(f"Fields must have the shape {self.mean.shape}, got {values.shape}.")
        anomalies = np.where(np.isnan(self.mean), 0, values - self.mean)
        if not np.isfinite(anomalies).all():
            raise InputError("A field is NaN or infinite in an active cell. Fill it in.")
        projections = np.tensordot(anomalies, np.moveaxis(self.modes, 0, -1), axes)
        return projections / np.sqrt(np.where(self.eigenvalues > 0, self.eigenvalues, np.inf))


def _count(n_modes: int | None, available: int) -> int:
    if n_modes is None:
        return available
    if not (isinstance(n_modes, int | np.integer) and 0 < n_modes <= available):
        raise InputError(f"n_modes must be a whole number from 1 to {available}, got {n_modes!r}.")
    return n_modes
