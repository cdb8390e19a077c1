"""The order in which terms are tried: |V_A| times a weight that the residual does not change."""

import numba
import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.problem import Problem

LEAST_NOISE = 1e-30  # keeps a term with no noise at all from dividing by zero


def noise_variances(problem: Problem) -> tuple[NDArray, NDArray]:
    """The limits of the paper's two Monte Carlo series, for every term.

    Returns
    -------
    from_outputs
        The variance of V_A under unit normal noise on the outputs: M_AA / N.
    from_design
        The variance of M_AA over fresh designs: (E[p_A^4] - 1) / N.
    """
    return (
        problem.mean_squares / problem.n_runs,
        (problem.basis.fourth_moments - 1) / problem.n_runs,
    )


def rank_weights(problem: Problem, ranking: str) -> NDArray:
    """The weights of ``"correlation"``, ``"snr"`` or ``"released"``; zero rules a term out."""
    weights = problem.inverse_deviations
    varies = weights > 0
    if ranking == "snr":
        from_outputs, from_design = noise_variances(problem)
        noise = np.sqrt(np.maximum(from_outputs + from_design, LEAST_NOISE))
        weights = np.where(varies, 1 / noise, 0)
    elif ranking == "released":
        weights = np.where(varies, problem.basis.classical_norms, 0) / _released_noise(problem)
    return weights * problem.basis.tie_break


def _released_noise(problem: Problem) -> NDArray:
    """The limit of polychaos-learn's noise: the root of N M_AA + mean (p_A^2 - 1)^2."""
    with np.errstate(over="ignore", invalid="ignore"):  # past single precision, a term is out
        fourth_powers = problem.basis.project(problem.weights, squarings=2)
        variances = (problem.n_runs - 2) * problem.mean_squares + fourth_powers + 1
    return np.sqrt(np.nan_to_num(variances, nan=np.inf, posinf=np.inf))


def leaders(values: NDArray, weights: NDArray, count: int) -> NDArray:
    """Where |values| * weights is largest, best first; at most ``count``, none of them zero."""
    indices = np.zeros(count, np.intp)
    found = _fill_leaders(values, weights, np.zeros(count, np.float32), indices)
    return indices[:found]


@numba.njit(cache=True, nogil=True)
def _fill_leaders(values: NDArray, weights: NDArray, scores: NDArray, indices: NDArray) -> int:
    """An insertion sort that keeps only the best. Returns how many places it filled."""
    found = 0
    to_beat = scores[-1]
    for index in range(len(values)):
        score = abs(values[index]) * weights[index]
        if score > to_beat:
            if found < len(scores):
                found += 1
            place = found - 1
            while place > 0 and scores[place - 1] < score:
                scores[place] = scores[place - 1]
                indices[place] = indices[place - 1]
                place -= 1
            scores[place] = score
            indices[place] = index
            to_beat = scores[-1]
    return found
