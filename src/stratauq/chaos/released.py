"""Rank-PCE as its authors released it, in the package polychaos-learn.

It differs from the paper's prose in four ways. Terms are the classical polynomials, not the
orthonormal ones, so the ranking and the penalty both lean towards low degrees (or, for Hermite's,
high ones). Each block gets penalties of its own. N_D counts distinct terms. And all the terms are
refitted at the end.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.elastic_net import ElasticNet
from stratauq.chaos.problem import Problem, Step
from stratauq.chaos.ranking import leaders, rank_weights

MAX_IDLE_ROUNDS = 500  # the package's example allows this many rounds in all


def released_rank_pce(
    problem: Problem, max_terms: int, ranking: str, block_size: int, whole: bool
) -> Iterator[Step]:
    """The refit after every ``block_size`` distinct terms if ``whole``, or else only the last."""
    net = ElasticNet(problem)
    found: list[int] = []
    n_refitted = 0
    for index in islice(_distinct_terms(problem, net, ranking, block_size), max_terms):
        found.append(index)
        if whole and len(found) % block_size == 0:
            n_refitted = len(found)
            yield _refit(problem, net, found)
    if len(found) > n_refitted:
        yield _refit(problem, net, found)


def _distinct_terms(
    problem: Problem, net: ElasticNet, ranking: str, block_size: int
) -> Iterator[int]:
    """Rank all terms, take the leading block's fit off the residual, and repeat."""
    weights = rank_weights(problem, ranking)
    residual = problem.target
    seen: set[int] = set()
    idle = 0
    while idle < MAX_IDLE_ROUNDS and not problem.is_solved(residual):
        block = leaders(problem.covariances(residual), weights, block_size)
        fresh = [index for index in block.tolist() if index not in seen]
        yield from fresh
        seen.update(fresh)
        if not fresh:
            idle += 1
        if not len(block) or len(seen) == problem.basis.size:
            return
        _, fitted = _fit(problem, net, block, residual)
        if not fitted.any():  # every later round would pick the same block
            return
        residual = residual - fitted


def _refit(problem: Problem, net: ElasticNet, found: list[int]) -> Step:
    coefficients, fitted = _fit(problem, net, np.array(found), problem.target)
    return Step(len(found), tuple(found), coefficients, problem.target - fitted)


def _fit(
    problem: Problem, net: ElasticNet, indices: NDArray, target: NDArray
) -> tuple[NDArray, NDArray]:
    """The coefficients of the orthonormal terms, with the penalty on the classical ones."""
    columns = problem.columns(indices)
    norms = problem.basis.classical_norms[indices]
    coefficients = norms * net.fit(columns * norms[:, None], target)
    return coefficients, coefficients @ columns
