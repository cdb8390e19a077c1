"""The linear system of a pressure step: a network's Laplacian, plus a diagonal."""

import threading
from typing import Any

import numpy as np
import qdldl
from numpy.typing import NDArray
from scipy import sparse

from stratauq.errors import ConvergenceError

# A Cholesky factor stays sparse on a flat network, with two faces a cell, but fills in on a solid.
FLAT = 2.1
MOST_DIRECT_FLAT, MOST_DIRECT_SOLID = 300_000, 1_500
MAX_ITERATIONS = 500
FACTOR_COST = 55  # of a preconditioner, in iterations. It is renewed once its age has cost as many.

_recent = threading.local()


class System:
    """The matrix of one network. Its pattern is analysed once, and refilled for each solve."""

    def __init__(self, faces: tuple[NDArray, NDArray], n_nodes: int) -> None:
        self.faces, self.n_nodes = faces, n_nodes
        first, second = faces
        nodes = np.arange(n_nodes)
        flat = len(first) <= FLAT * n_nodes
        self.direct = n_nodes <= (MOST_DIRECT_FLAT if flat else MOST_DIRECT_SOLID)
        rows, columns = [first, nodes], [second, nodes]
        entries = np.arange(len(first) + n_nodes)
        if not self.direct:  # the factorisation reads one triangle, and the iteration both
            rows, columns = [*rows, second], [*columns, first]
            entries = np.concatenate([entries, entries[: len(first)]])
        places = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
        layout = sparse.csc_matrix if self.direct else sparse.csr_matrix
        # Each value is its own number at first, which shows the order in which scipy stores them.
        self.matrix = layout((entries + 1.0, places))
        self.entries = self.matrix.data.astype(int) - 1
        self.factor: Any = None
        self.usual = 0  # the iterations that a new factor needs
        self.wasted = FACTOR_COST  # those beyond that, since the factor was made

    def solve(
        self,
        conductances: NDArray,
        diagonal: NDArray,
        sources: NDArray,
        slack: NDArray | float = np.inf,
        rtol: float = 1e-10,
    ) -> NDArray:
        """The p at which each node's outflow, plus ``diagonal * p``, equals its source.

        A large system is solved until no node's imbalance exceeds its ``slack``, and their sum has
        fallen by the factor ``rtol``.
        """
        for side in self.faces:
            diagonal = diagonal + np.bincount(side, conductances, self.n_nodes)
        self.matrix.data = np.concatenate([-conductances, diagonal])[self.entries]
        if not self.direct:
            return self._iterate(sources, slack, rtol * np.abs(sources).sum())
        if self.factor is None:
            self.factor = qdldl.Solver(self.matrix, upper=True)
        else:
            self.factor.update(self.matrix, upper=True)
        return self.factor.solve(sources)

    def _iterate(self, sources: NDArray, slack: NDArray | float, total_slack: float) -> NDArray:
        """Conjugate gradients, preconditioned by an approximate Cholesky factor."""
        import approx_chol  # small and flat networks never need it

        solution, direction = np.zeros((2, self.n_nodes))
        residual = sources.copy()
        last_energy = np.inf
        renewal = 0 if self.wasted >= FACTOR_COST else self.usual + FACTOR_COST - self.wasted
        for iteration in range(MAX_ITERATIONS):
            size = np.abs(residual)
            if size.sum() <= total_slack and np.all(size <= slack):
                if iteration > renewal:
                    self.usual = max(iteration - renewal, self.usual)
                    self.wasted = 0
                else:
                    self.wasted += max(iteration - self.usual, 0)
                return solution
            if iteration == renewal:
                self.factor = approx_chol.factorize(self._scaled())
                last_energy = np.inf  # the search starts afresh
            smoothed = self.factor.solve(residual)
            energy = residual @ smoothed
            direction *= energy / last_energy
            direction += smoothed
            last_energy = energy
            response = self.matrix @ direction
            length = energy / (direction @ response)
            solution += length * direction
            residual -= length * response
        raise ConvergenceError("The pressure did not converge. Look for cells of almost no volume.")

    def _scaled(self) -> sparse.csr_matrix:
        """The matrix with entries near 1, and without the faces that are closed."""
        matrix = self.matrix / np.median(self.matrix.diagonal())
        matrix.eliminate_zeros()
        return matrix


def system_of(faces: tuple[NDArray, NDArray], n_nodes: int) -> System:
    """A network's system. The runs of an ensemble on one grid share a direct one."""
    last = getattr(_recent, "system", None)
    if last is not None and last.faces is faces:
        return last
    system = System(faces, n_nodes)
    _recent.system = system if system.direct else None
    return system
