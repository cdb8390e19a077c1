"""``KernelPCA``: a few coordinates for fields that are far from Gaussian."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from stratauq.errors import ConvergenceError, InputError, LimitError, require_positive
from stratauq.fields.stacks import as_stack, blocks_of, squared_distances

MAX_FIELDS = 10_000
MAX_ITERATIONS = 2000
TOLERANCE = 1e-9  # in a pre-image's weights
ROUNDING = 1e-9  # an eigenvalue under this share of the largest is no component


class KernelPCA(TransformerMixin, BaseEstimator):
    """Principal components under the Gaussian kernel exp(-d^2 / 2 width^2).

    Fields have the shape (realizations, ...). Cells that are NaN in all of them are inactive.

    Parameters
    ----------
    n_components : int or float
        How many to keep or, if below 1, the share of the variability that they must hold.
    width : float, optional
        By default Rohmer's (2015) rule: the mean distance from a field to the nearest other one.

    Attributes
    ----------
    n_components_, width_
        The values used.
    scores_ : numpy.ndarray
        The training fields' components, shape (realizations, n_components).
    explained_variance_ratio_ : numpy.ndarray
        Each kept component's share of the variability in feature space.
    """

    n_components_: int
    width_: float
    scores_: NDArray
    eigenvalues_: NDArray
    explained_variance_ratio_: NDArray
    kernel_means_: NDArray

    def __init__(self, n_components: float = 0.8, width: float | None = None) -> None:
        self.n_components = n_components
        self.width = width

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the components of the fields ``X``."""
        stack, shape = as_stack(X)
        require_few_enough(len(stack))
        self.fit_distances(squared_distances(blocks_of(stack)))
        self.fields_, self.shape_ = stack.copy(), shape
        self.n_features_in_ = stack.shape[1]
        return self

    def fit_distances(self, squares: NDArray) -> Self:
        """Find ``scores_`` from squared distances alone, for fields too large to hold."""
        wanted, n = self.n_components, len(squares)
        by_count = isinstance(wanted, Integral)
        if not (isinstance(wanted, Real) and wanted > 0 and (by_count or wanted <= 1)):
            raise InputError(f"n_components must be a count or a share up to 1, got {wanted!r}.")
        if not squares.any():
            raise InputError("The fields are all identical, so they have no components.")
        nearest = np.sqrt(squares.min(axis=1, where=squares > 0, initial=squares.max()))
        self.width_ = float(nearest.mean() if self.width is None else self.width)
        require_positive(width=self.width_)
        kernel = self._kernel(squares)
        self.kernel_means_ = kernel.mean(axis=0)
        centred = self._centred(kernel)
        total = np.trace(centred)
        subset = (max(n - int(wanted), 0), n - 1) if by_count else None
        values, vectors = linalg.eigh(centred, subset_by_index=subset, overwrite_a=True)
        values, vectors = values[::-1], vectors[:, ::-1]
        count = int(np.sum(values > ROUNDING * values[0]))
        if not by_count:
            count = min(count, int(np.searchsorted(np.cumsum(values), wanted * total)) + 1)
        self.n_components_ = count
        self.eigenvalues_ = values[:count]
        self.explained_variance_ratio_ = values[:count] / total
        self.scores_ = svd_flip(vectors[:, :count], None)[0] * np.sqrt(values[:count])
        return self

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray:
        """Fit, and return the components of ``X``."""
        return self.fit(X).scores_.copy()

    def transform(self, X: ArrayLike) -> NDArray:
        """The components of any fields on the training grid."""
        check_is_fitted(self, "fields_")
        stack, shape = as_stack(X, at_least=1)
        if stack.shape[1] != self.n_features_in_ or (len(shape) > 1 and shape != self.shape_):
            raise InputError(
                f"X has {stack.shape[1]} features, but KernelPCA is expecting "
                f"{self.n_features_in_} features as input: a list of fields of shape {self.shape_}."
            )
        mean = self.fields_.mean(axis=0, dtype=float)
        new, known = ((x - mean)[:, ~np.isnan(mean)] for x in (stack, self.fields_))
        if np.isnan(new).any():
            raise InputError("A field is NaN in a cell that is active in training. Fill it in.")
        squares = np.add.outer(np.sum(new**2, axis=1), np.sum(known**2, axis=1)) - 2 * new @ known.T
        return self._centred(self._kernel(squares)) @ (self.scores_ / self.eigenvalues_)

    def inverse_transform(self, X: ArrayLike) -> NDArray:
        """Pre-images: the fields whose features lie nearest to the components ``X``.

        Mika's fixed-point iteration is run on the weights of the training fields, so that a step
        does not depend on the number of cells. It starts from the nearest training field.
        """
        check_is_fitted(self, "fields_")
        scores = np.atleast_2d(np.asarray(X, dtype=float))
        if scores.shape[1] != self.n_components_ or not np.isfinite(scores).all():
            raise InputError(f"Give {self.n_components_} finite components for each field.")
        expansion = scores @ (self.scores_ / self.eigenvalues_).T + 1 / len(self.scores_)
        squares = squared_distances(blocks_of(self.fields_))
        closeness = 2 * scores @ self.scores_.T - np.sum(self.scores_**2, axis=1)
        weights = np.eye(len(squares))[closeness.argmax(axis=1)]
        for _ in range(MAX_ITERATIONS):
            spread = weights @ squares
            to_each = spread - np.sum(spread * weights, axis=1, keepdims=True) / 2
            pulls = expansion * self._kernel(to_each - to_each.min(axis=1, keepdims=True))
            move = pulls / pulls.sum(axis=1, keepdims=True) - weights
            weights += move / 2  # the full step can oscillate
            if np.abs(move).max() < TOLERANCE:
                return (weights @ self.fields_).reshape(-1, *self.shape_)
        raise ConvergenceError("No pre-image was found: the components are far from any field's.")

    def _kernel(self, squares: NDArray) -> NDArray:
        return np.exp(squares / (-2 * self.width_**2))

    def _centred(self, kernel: NDArray) -> NDArray:
        kernel = kernel - self.kernel_means_
        return kernel - kernel.mean(axis=1, keepdims=True)


def require_few_enough(n_fields: int) -> None:
    """Refuse an ensemble whose kernel matrix would be too large."""
    if n_fields > MAX_FIELDS:
        raise LimitError(f"{n_fields:,} fields are past the limit of {MAX_FIELDS:,}. Use a subset.")
