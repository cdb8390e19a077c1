"""The posterior of a kernel's parameters, the noise and the output's scale, with its derivatives.

All are searched as one vector: the kernel's parameters in prior deviations, the logarithm of the
noise over NOISE_UNIT, and the bend over BEND_SD.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from stratauq.gaussian.warp import warped_with_slopes

JITTER = 2e-14  # times the number of runs: keeps the matrix positive definite in floating point
NOISE_UNIT = 3.0  # the logarithm of the noise has no prior, so this only sets the size of its steps
BEND_SD = 2.5  # a plain logarithm of an output that spans a decade is about one deviation
KERNEL, NOISE, BEND = slice(-2), -2, -1

# Given a cost's derivative by the kernel matrix K, and a vector v: the cost's gradient, and the
# derivative of K v by each parameter, of shape (runs, parameters).
type Slopes = Callable[[NDArray, NDArray], tuple[NDArray, NDArray]]


class Kernel(Protocol):
    """A covariance between points, which are the columns of an array of features."""

    def __call__(self, first: NDArray, second: NDArray) -> NDArray: ...

    def diagonal(self, points: NDArray) -> NDArray: ...


class Family(Protocol):
    """Kernels indexed by parameters whose prior is standard normal.

    Two steps in a row that gain less log posterior than ``settled`` are the last.
    """

    settled: float

    def start(self, points: NDArray, t: NDArray) -> NDArray: ...

    def kernel(self, parameters: NDArray) -> Kernel: ...

    def gram(self, parameters: NDArray, points: NDArray) -> tuple[NDArray, Slopes]: ...


class _Outputs(NamedTuple):
    """The outputs at one bend, whitened; and their part of the cost. Both with their slopes."""

    bend: float
    whitened: NDArray
    by_bend: NDArray
    cost: float
    slope: float


class Posterior:
    """Minus the log posterior, as ``cost``, with each output's variance at its best.

    Within ``bends``, the bend in ``found`` first takes a step of its own. That needs no new
    factorisation, and a nearly exact fit is too sensitive to the bend for it to lag.
    """

    def __init__(
        self,
        found: NDArray,
        family: Family,
        points: NDArray,
        u: NDArray,
        bends: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        n_runs, n_outputs = u.shape
        self.found = found
        self.cost = np.inf
        self._u = u
        self._noise = np.exp(NOISE_UNIT * found[NOISE])
        self._gram, self._slopes = family.gram(found[KERNEL], points)
        self._size = self._gram.trace() / n_runs or 1.0
        try:
            self._upper = np.linalg.cholesky(covariance(self._gram, self._size, self._noise)).T
        except np.linalg.LinAlgError:
            return
        outputs = self._bent(found[BEND])
        if any(bends):
            step = outputs.slope / (1 + np.sum(outputs.by_bend**2))
            moved = self._bent(np.clip(found[BEND] - step, *bends))
            outputs = moved if moved.cost < outputs.cost else outputs
        self._outputs = outputs
        self.found = np.append(found[:BEND], outputs.bend)
        log_determinant = n_outputs * np.log(self._upper.diagonal()).sum()
        self.cost = outputs.cost + log_determinant + found[KERNEL] @ found[KERNEL] / 2

    def derivatives(self) -> tuple[NDArray, NDArray]:
        """The cost's gradient, and the curvature that the runs add to the prior's.

        The curvature is the average information (Gilmour, Thompson and Cullis 1995), which costs
        about as much as the gradient.
        """
        n_runs, n_outputs = self._u.shape
        outputs = self._outputs
        whiten = lapack.dtrtri(self._upper)[0].T
        weights = whiten.T @ outputs.whitened
        by_matrix = whiten.T @ whiten
        by_matrix *= n_outputs
        by_matrix -= np.dot(weights, weights.T)
        by_noise = by_matrix.trace() * self._noise * NOISE_UNIT / 2
        # The kernel is divided by its mean variance, which its parameters also move.
        by_matrix.flat[:: n_runs + 1] -= np.vdot(by_matrix, self._gram) / (self._size * n_runs)
        # Unrelated outputs add their curvatures, so their sum stands for them all.
        probe = weights.sum(axis=1)
        by_kernel, moved = self._slopes(by_matrix, probe)
        by_kernel = by_kernel / (2 * self._size) + self.found[KERNEL]
        moved = whiten @ np.column_stack([moved / self._size, NOISE_UNIT * self._noise * probe])
        moved = np.column_stack([moved / np.sqrt(2), -outputs.by_bend.sum(axis=1)])
        along = outputs.whitened.sum(axis=1)
        moved -= np.outer(along, along @ moved / (along @ along))  # the variance follows
        return np.append(by_kernel, [by_noise, outputs.slope]), moved.T @ moved

    def _bent(self, bend: float) -> _Outputs:
        n_runs, n_outputs = self._u.shape
        t, t_by_bend, jacobian, jacobian_by_bend = warped_with_slopes(self._u, BEND_SD * bend)
        both = np.hstack([t, BEND_SD * t_by_bend])
        both = lapack.dtrtrs(self._upper, both - both.sum(axis=0) / n_runs, trans=1)[0]
        deviations = np.sqrt((both[:, :n_outputs] ** 2).sum(axis=0) / n_runs)
        whitened = both[:, :n_outputs] / deviations
        by_bend = both[:, n_outputs:] / deviations
        cost = n_runs * np.log(deviations).sum() - jacobian + bend**2 / 2
        slope = np.vdot(whitened, by_bend) - BEND_SD * jacobian_by_bend + bend
        return _Outputs(bend, whitened, by_bend, cost, slope)


def covariance(gram: NDArray, size: float, noise: float) -> NDArray:
    """Of the runs, over the prior's scale: the kernel at unit size, a constant, and the noise."""
    matrix = gram / size
    matrix += 1
    matrix.flat[:: len(matrix) + 1] += noise + JITTER * len(matrix) * matrix.diagonal()
    return matrix
