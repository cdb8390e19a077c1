"""The base-learners of one fit, in the form that the boosting loop reads.

Lines, P-splines and categories are all penalised least squares. Each is rotated so that its
columns are orthogonal and its penalty diagonal (Demmler and Reinsch), and then a fit to the
gradient u is just ``shrinkage * (columns @ u)``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stratauq.boosting.effects import SPLINE_WIDTH, Effect, Line, Spline, Steps, spline_basis

SPLINE_DF = 4.0
CONSTANT = -1  # the owner of the learner that only shifts the fit

_DIFFERENCES = np.diff(np.eye(SPLINE_WIDTH), 2, axis=0)
_PENALTY = _DIFFERENCES.T @ _DIFFERENCES


@dataclass(frozen=True)
class Learners:
    """Learner j belongs to input ``owners[j]``. The smoothers come first, then the stumps.

    Attributes
    ----------
    columns
        Shape (functions, runs). Smoother j has the rows ``starts[j]`` to ``starts[j + 1]``.
    shrinkage, gains
        For each function: its coefficient, and the fall in squared error, per ``c`` and ``c**2``,
        where c is its product with the gradient.
    effects
        Turn a smoother's summed coefficients into an effect.
    split_on
        The values of the inputs that have stumps: shape (stumps, runs).
    """

    owners: NDArray
    columns: NDArray
    starts: NDArray
    shrinkage: NDArray
    gains: NDArray
    effects: list[Callable[[NDArray], Effect]]
    split_on: NDArray


def base_learners(x: NDArray, n_levels: NDArray, learner: str, n_train: int) -> Learners:
    """Learners for ``x`` of shape (inputs, runs), fitted to its first ``n_train`` runs."""
    train = x[:, :n_train]
    numeric = (n_levels == 0) & (np.ptp(train, axis=1) > 0)
    stumps = numeric & (learner == "tree")
    splines = numeric & (learner == "spline")
    if splines.any():  # a curve of 4 degrees of freedom needs more than 4 distinct values
        splines &= np.count_nonzero(np.diff(np.sort(train, axis=1), axis=1), axis=1) >= SPLINE_DF
    lines = numeric & ~stumps & ~splines

    effects: list[Callable[[NDArray], Effect]] = []
    owners, blocks, widths = [], [], []
    if not (stumps.any() or splines.any()):  # those can shift the fit themselves
        owners, widths = [CONSTANT], [1]
        effects.append(partial(_levels, np.array([n_train**-0.5])))
        blocks.append(np.full((1, x.shape[1]), n_train**-0.5))
    centers = train[lines].mean(axis=1)
    centred = x[lines] - centers[:, None]
    norms = np.sqrt(np.einsum("ij,ij->i", centred[:, :n_train], centred[:, :n_train]))
    owners += np.flatnonzero(lines).tolist()
    widths += [1] * len(norms)
    effects += [partial(_line, *pair) for pair in zip(centers, norms, strict=True)]
    blocks.append(centred / norms[:, None])
    for owner in np.flatnonzero(n_levels).tolist():
        members = x[owner] == np.arange(n_levels[owner])[:, None]
        scales = np.maximum(members[:, :n_train].sum(axis=1), 1) ** -0.5
        owners.append(owner)
        widths.append(n_levels[owner])
        effects.append(partial(_levels, scales))
        blocks.append(members * scales[:, None])
    shrinkage = gains = np.ones(sum(widths))
    if splines.any():
        ranges = list(zip(train[splines].min(axis=1), train[splines].max(axis=1), strict=True))
        bases = np.array(
            [spline_basis(v, *ends).T for v, ends in zip(x[splines], ranges, strict=True)]
        )
        rotations, sizes, damping = _smoothers(bases[:, :, :n_train])
        owners += np.flatnonzero(splines).tolist()
        widths += [SPLINE_WIDTH] * len(ranges)
        effects += [partial(_spline, *ends, r) for ends, r in zip(ranges, rotations, strict=True)]
        blocks.append((rotations @ bases).reshape(-1, x.shape[1]))
        shrinkage = np.append(shrinkage, damping)
        gains = np.append(gains, damping * (2 - sizes * damping))
    owners += np.flatnonzero(stumps).tolist()
    starts = np.cumsum([0, *widths])
    return Learners(
        np.array(owners), np.concatenate(blocks), starts, shrinkage, gains, effects, x[stumps]
    )


def _smoothers(bases: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each spline's rotation, its rotated columns' squared norms, and their shrinkage.

    The penalty is found by bisection so that the smoother S has 2 tr(S) - tr(S'S) = 4.
    """
    grams = bases @ bases.transpose(0, 2, 1)
    whiten = np.linalg.inv(np.linalg.cholesky(grams + _PENALTY))
    sizes, vectors = np.linalg.eigh(whiten @ grams @ whiten.transpose(0, 2, 1))
    sizes = np.clip(sizes, 0, 1)
    sizes[:, -2:] = 1  # a straight line is not penalised
    log_penalty, reach = np.zeros((len(bases), 1)), 16.0
    for _ in range(46):
        damping = 1 / (sizes + np.exp(log_penalty) * (1 - sizes))
        kept = sizes * damping
        log_penalty += reach * np.sign(np.sum(kept * (2 - kept), axis=1, keepdims=True) - SPLINE_DF)
        reach /= 2
    return vectors.transpose(0, 2, 1) @ whiten, sizes, damping


def _line(center: float, norm: float, total: NDArray) -> Effect:
    return Line(float(center), float(total[0] / norm))


def _levels(scales: NDArray, total: NDArray) -> Effect:
    return Steps(np.arange(len(scales) - 1.0), total * scales)


def _spline(low: float, high: float, rotation: NDArray, total: NDArray) -> Effect:
    return Spline(float(low), float(high), total @ rotation)
