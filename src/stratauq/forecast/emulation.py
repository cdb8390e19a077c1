"""One quick Gaussian process for thousands of columns at once.

A history is matched on the observed quantities and the outputs together. Separate surrogates would
break the ties between them, such as that of a rate to its total. Here all are sums of the same
principal components, so whatever linear relation the runs keep, the predictions and their held-out
errors keep too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from stratauq.forecast.kernel import Kernel
from stratauq.forecast.regression import TINY, held_out_errors, principal_components

MOST_COMPONENTS = 40  # the others count as error
NUGGETS = np.logspace(-9, 3, 13)  # over the kernel's mean variance; each component takes its own


@dataclass(frozen=True)
class Emulation:
    """A trained emulator: values = ``level + scores(covariance) @ basis``.

    Attributes
    ----------
    duals, intercepts
        Shapes (all runs, components) and (components,). A run that was left out has zeros.
    errors
        Shape (runs trained on, columns): each as predicted without its group.
    """

    level: NDArray
    basis: NDArray
    duals: NDArray
    intercepts: NDArray
    errors: NDArray

    def scores(self, covariance: NDArray) -> NDArray:
        """The components at some points, from the kernel between those and all the runs."""
        return covariance @ self.duals + self.intercepts


@dataclass(frozen=True)
class Emulator:
    """The runs' ``values`` (runs, columns) and a ``kernel``, to be trained on any of the runs.

    Attributes
    ----------
    components
        The runs' principal components, with the columns weighted by how much they matter.
    covariance
        The kernel among the runs.
    """

    values: NDArray
    groups: NDArray
    components: NDArray
    kernel: Kernel
    covariance: NDArray

    @classmethod
    def of(
        cls, blocks: Sequence[NDArray], values: NDArray, weights: NDArray, groups: NDArray
    ) -> Emulator:
        """From the runs' ``blocks`` of features, and a weight for each column of ``values``."""
        weighted = (values - values.mean(axis=0)) * weights
        components, sizes = principal_components(weighted, len(values))
        kernel = Kernel.of(blocks, components, sizes)
        # With no feature that varies, only the mean is predicted.
        components = components * sizes if kernel.scales.any() else components[:, :0]
        return cls(values, groups, components, kernel, kernel(blocks))

    def trained(self, kept: NDArray | None = None) -> Emulation:
        """On the runs where ``kept`` is true, or on all."""
        if kept is None:
            kept = np.ones(len(self.values), bool)
        groups = self.groups[kept]
        level = self.values[kept].mean(axis=0)
        centred = self.values[kept] - level
        components = self.components[kept] - self.components[kept].mean(axis=0)
        scores, _ = principal_components(components, MOST_COMPONENTS)
        basis = scores.T @ centred

        covariance = self.covariance[np.ix_(kept, kept)]
        duals = np.zeros((len(kept), scores.shape[1]))
        duals[kept], score_errors = _kriged(covariance, scores, groups)
        intercepts = -covariance.mean(axis=0) @ duals[kept]
        # What the components leave is predicted by its mean.
        centring = np.eye(len(groups)) - 1 / len(groups)
        other_errors = held_out_errors(centring, centred - scores @ basis, groups)
        return Emulation(level, basis, duals, intercepts, score_errors @ basis + other_errors)


def _kriged(covariance: NDArray, scores: NDArray, groups: NDArray) -> tuple[NDArray, NDArray]:
    """Ordinary kriging of each column of ``scores``: its dual weights, and its held-out errors.

    Each takes the nugget of highest restricted likelihood. That is the likelihood of the contrasts
    between runs, which an unknown constant leaves as they are.
    """
    n = len(scores)
    contrasts = linalg.helmert(n).T
    spectrum, axes = np.linalg.eigh(contrasts.T @ covariance @ contrasts)
    axes = contrasts @ axes
    variances = spectrum.clip(0) + NUGGETS[:, None]
    squares = (1 / variances) @ (axes.T @ scores) ** 2
    losses = (n - 1) * np.log(squares + TINY) + np.log(variances).sum(axis=1)[:, None]
    chosen = losses.argmin(axis=0)

    duals, errors = np.empty_like(scores), np.empty_like(scores)
    for nugget in np.unique(chosen):
        columns = chosen == nugget
        precision = axes / variances[nugget] @ axes.T
        duals[:, columns] = precision @ scores[:, columns]
        errors[:, columns] = held_out_errors(precision, duals[:, columns], groups)
    return duals, errors
