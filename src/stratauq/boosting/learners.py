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

SPLINE_DF = 4.0  # a spline's degrees of freedom, as in mboost
# The penalty's logarithm is bisected from 0, with steps that halve from the first to under 1e-12.
FIRST_STEP, BISECTIONS = 16.0, 46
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


@dataclass(frozen=True)
class _Block:
    """Some smoothers of one kind, with fields as in ``Learners``. Each has ``width`` columns."""

    owners: list[int]
    width: int
    columns: NDArray
    effects: list[Callable[[NDArray], Effect]]
    shrinkage: NDArray
    gains: NDArray


def base_learners(inputs: NDArray, n_levels: NDArray, learner: str, n_train: int) -> Learners:
    """Learners for ``inputs`` of shape (inputs, runs), fitted to the first ``n_train`` runs."""
    train = inputs[:, :n_train]
    numeric = (n_levels == 0) & (np.ptp(train, axis=1) > 0)
    stumps = numeric & (learner == "tree")
    splines = numeric & (learner == "spline")
    if splines.any():  # a curve of 4 degrees of freedom needs more than 4 distinct values
        n_distinct = 1 + np.count_nonzero(np.diff(np.sort(train, axis=1), axis=1), axis=1)
        splines &= n_distinct > SPLINE_DF

    blocks = []
    if not (stumps.any() or splines.any()):  # those can shift the fit themselves
        blocks.append(_constant_block(inputs.shape[1], n_train))
    blocks.append(_line_block(inputs, numeric & ~stumps & ~splines, n_train))
    for owner in np.flatnonzero(n_levels).tolist():
        blocks.append(_category_block(owner, inputs[owner], n_levels[owner], n_train))
    if splines.any():
        blocks.append(_spline_block(inputs, splines, n_train))
    owners = [owner for block in blocks for owner in block.owners]
    widths = [block.width for block in blocks for _ in block.owners]
    return Learners(
        owners=np.array(owners + np.flatnonzero(stumps).tolist()),
        columns=np.concatenate([block.columns for block in blocks]),
        starts=np.cumsum([0, *widths]),
        shrinkage=np.concatenate([block.shrinkage for block in blocks]),
        gains=np.concatenate([block.gains for block in blocks]),
        effects=[effect for block in blocks for effect in block.effects],
        split_on=inputs[stumps],
    )


def _unpenalised(
    owners: list[int], width: int, columns: NDArray, effects: list[Callable[[NDArray], Effect]]
) -> _Block:
    """Plain least squares on orthonormal ``columns``."""
    ones = np.ones(len(columns))
    return _Block(owners, width, columns, effects, shrinkage=ones, gains=ones)


def _constant_block(n_runs: int, n_train: int) -> _Block:
    scale = n_train**-0.5
    effect = partial(_levels, np.array([scale]))
    return _unpenalised([CONSTANT], 1, np.full((1, n_runs), scale), [effect])


def _line_block(inputs: NDArray, chosen: NDArray, n_train: int) -> _Block:
    centers = inputs[chosen, :n_train].mean(axis=1)
    centred = inputs[chosen] - centers[:, None]
    norms = np.sqrt(np.einsum("ij,ij->i", centred[:, :n_train], centred[:, :n_train]))
    return _unpenalised(
        np.flatnonzero(chosen).tolist(),
        1,
        centred / norms[:, None],
        [partial(_line, center, norm) for center, norm in zip(centers, norms, strict=True)],
    )


def _category_block(owner: int, codes: NDArray, n_levels: int, n_train: int) -> _Block:
    members = codes == np.arange(n_levels)[:, None]
    scales = np.maximum(members[:, :n_train].sum(axis=1), 1) ** -0.5  # a fold may lack a level
    columns = np.where(members, scales[:, None], 0.0)
    return _unpenalised([owner], n_levels, columns, [partial(_levels, scales)])


def _spline_block(inputs: NDArray, chosen: NDArray, n_train: int) -> _Block:
    train = inputs[chosen, :n_train]
    ranges = list(zip(train.min(axis=1), train.max(axis=1), strict=True))
    bases = np.array(
        [spline_basis(values, *ends).T for values, ends in zip(inputs[chosen], ranges, strict=True)]
    )
    rotations, sizes, damping = _smoothers(bases[:, :, :n_train])
    return _Block(
        owners=np.flatnonzero(chosen).tolist(),
        width=SPLINE_WIDTH,
        columns=(rotations @ bases).reshape(-1, inputs.shape[1]),
        effects=[
            partial(_spline, *ends, rotation)
            for ends, rotation in zip(ranges, rotations, strict=True)
        ],
        shrinkage=damping.ravel(),
        gains=(damping * (2 - sizes * damping)).ravel(),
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
    log_penalty = np.zeros((len(bases), 1))
    step = FIRST_STEP
    for _ in range(BISECTIONS):
        damping = 1 / (sizes + np.exp(log_penalty) * (1 - sizes))
        kept = sizes * damping
        freedom = np.sum(kept * (2 - kept), axis=1, keepdims=True)
        log_penalty += step * np.sign(freedom - SPLINE_DF)
        step /= 2
    return vectors.transpose(0, 2, 1) @ whiten, sizes, damping


def _line(center: float, norm: float, total: NDArray) -> Effect:
    return Line(float(center), float(total[0] / norm))


def _levels(scales: NDArray, total: NDArray) -> Effect:
    return Steps(np.arange(len(scales) - 1.0), total * scales)


def _spline(low: float, high: float, rotation: NDArray, total: NDArray) -> Effect:
    return Spline(float(low), float(high), total @ rotation)
