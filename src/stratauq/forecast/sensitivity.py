"""What matters to any cheap model: Sobol indices, and Shapley effects for dependent inputs."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.inputs import Categorical, Correlations, Inputs, Space, check_inputs, normal_scores

Function = Callable[[pd.DataFrame], ArrayLike]

EVALUATIONS = 2**16
FEWEST_POINTS = 512
ORDERS = 64
BATCH_VALUES = 4_000_000  # of the table that the function is given at once
# Among this many inputs, one whose total index on a few points is under WEAK is given that for both
# its indices, and no more points.
MANY_INPUTS, PILOT_POINTS, WEAK = 60, 16, 0.004


def sobol_indices(
    function: Function, inputs: Inputs, evaluations: int = EVALUATIONS, seed: int = 0
) -> pd.DataFrame:
    """The ``first`` and ``total`` indices of a ``function`` that takes a table of runs."""
    return _table(
        function_shares(function, Space.of(check_inputs(inputs)), evaluations, seed), inputs
    )


def shapley_effects(
    function: Function,
    inputs: Inputs,
    correlations: Correlations | None = None,
    evaluations: int = EVALUATIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Each input's ``shapley`` effect: shares that sum to one even if the inputs are dependent."""
    space = Space.of(check_inputs(inputs), correlations)
    return _table(_shapley(function, space, evaluations, seed), inputs)


def function_shares(
    function: Function, space: Space, evaluations: int, seed: int, shapley: bool = False
) -> dict[str, NDArray]:
    """Sobol indices or, for dependent inputs, Shapley effects: each of shape (inputs, outputs)."""
    estimate = _shapley if shapley or space.dependent else _sobol
    return estimate(function, space, evaluations, seed)


def _points(space: Space, evaluations: int) -> int:
    return max(FEWEST_POINTS, 2 ** int(np.log2(evaluations / (len(space.laws) + 2))))


def _table(shares: dict[str, NDArray], inputs: Inputs) -> pd.DataFrame:
    columns = {kind: values[:, 0] for kind, values in shares.items()}
    return pd.DataFrame(columns, index=pd.Index(list(inputs), name="input"))


def _values(function: Function, table: pd.DataFrame) -> NDArray:
    return np.asarray(function(table), dtype=float).reshape(len(table), -1)


def _sobol(function: Function, space: Space, evaluations: int, seed: int) -> dict[str, NDArray]:
    """Pick and freeze, with Saltelli's estimator of first-order indices and Jansen's of totals."""
    n = count = _points(space, evaluations)
    unbounded = np.array(
        [
            not isinstance(x, Categorical) and np.ptp(x.support()) == np.inf
            for x in space.laws.values()
        ]
    )
    # A skewed output owes its variance to rare inputs, so those are drawn more often, with weights.
    stretch = np.sqrt(1 + 2 * unbounded / max(unbounded.sum(), 2))
    drawn = normal_scores(n, 2 * len(stretch), seed).reshape(n, -1, 2).transpose(2, 0, 1)
    of_a, of_b = stretch * np.exp(drawn**2 * (1 - stretch**2) / 2)
    a, b = (space.at(scores * stretch) for scores in drawn)
    at_a, at_b, on_a, on_b = _values(function, a), _values(function, b), of_a.prod(1), of_b.prod(1)
    both, weights = np.vstack([at_a, at_b]), np.append(on_a, on_b)
    mean = np.average(both, axis=0, weights=weights)
    variance = np.average((both - mean) ** 2, axis=0, weights=weights)
    variance[np.ptp(both, axis=0) == 0] = np.nan

    def indices(inputs: NDArray, count: int) -> NDArray:
        """First and total, of shape (2, inputs, outputs), from the first ``count`` points."""
        change = _swapped(function, a[:count], b[:count], inputs) - at_a[:count]
        first = np.average((at_b[:count] - mean) * change, 1, (on_a * on_b)[:count])
        on_mixed = (on_a * of_b[:, inputs].T)[:, :count, None]
        return np.array([first, np.sum(on_mixed * change**2, 1) / (2 * on_mixed.sum(1))]) / variance

    found, weak = np.zeros((2, len(stretch), at_a.shape[1])), np.zeros(len(stretch), dtype=bool)
    if len(stretch) > MANY_INPUTS:
        found[:] = indices(np.arange(len(stretch)), PILOT_POINTS)[1]
        weak = ~np.any(found[1] > WEAK, axis=1)
        # An input that acts only rarely escapes so few points, but shows when all change at once.
        change = _values(function, a.assign(**b.loc[:, weak])) - at_a
        together = np.average(change**2 / 2, 0, on_a * of_b[:, weak].prod(1)) / variance
        weak &= not np.any(together > 2 * found[1, weak].sum(axis=0) + WEAK)
        count = min(n, max(2 ** int(np.log2(evaluations / max(sum(~weak), 1))), 4 * PILOT_POINTS))
    if not weak.all():
        found[:, ~weak] = indices(np.flatnonzero(~weak), count)
    totals = np.clip(found[1], 0, 1)
    return {"first": np.clip(found[0], 0, totals), "total": totals}


def _swapped(function: Function, a: pd.DataFrame, b: pd.DataFrame, inputs: NDArray) -> NDArray:
    """Shape (inputs, points, outputs): at ``a``, with each of ``inputs`` in turn from ``b``."""
    n, columns = len(a), [column.array for _, column in pd.concat([a, b]).items()]
    values, step = [], max(BATCH_VALUES // a.size, 1)
    for start in range(0, len(inputs), step):
        swapped = inputs[start : start + step].repeat(n)
        rows = np.arange(len(swapped)) % n
        mixed = (column.take(rows + n * (swapped == k)) for k, column in enumerate(columns))
        values.append(_values(function, pd.DataFrame(dict(zip(a, mixed, strict=True)))))
    return np.vstack(values).reshape(len(inputs), n, -1)


def _shapley(function: Function, space: Space, evaluations: int, seed: int) -> dict[str, NDArray]:
    """Fix the inputs one by one, in random orders, and credit each with the variance it removes."""
    n, d, rng = _points(space, evaluations), len(space.laws), np.random.default_rng(seed)
    kept, fresh = normal_scores(n, 2 * d, seed).reshape(ORDERS, -1, 2, d).transpose(2, 0, 1, 3)
    orders = rng.permuted(np.tile(np.arange(d), (ORDERS // 2, 1)), axis=1)
    orders = np.vstack([orders, orders[:, ::-1]])
    # With a triangular factor, new draws for the last scores leave the first inputs as they were.
    mixing = np.array(
        [np.linalg.cholesky(space.correlation[np.ix_(o, o)])[np.argsort(o)].T for o in orders]
    )

    def with_fixed(count: int) -> NDArray:
        scores = np.where(np.arange(d) < count, kept, fresh) @ mixing
        return _values(function, space.at(scores.reshape(n, d))).reshape(ORDERS, n // ORDERS, -1)

    base = with_fixed(d)
    left = [np.mean((with_fixed(count) - base) ** 2, axis=1) for count in range(d)]
    removed = -np.diff([*left, 0 * left[0]], axis=0)
    effects = np.zeros((d, base.shape[2]))
    np.add.at(effects, orders.T, removed)
    effects = effects.clip(0)
    return {"shapley": effects / np.where(effects.any(axis=0), effects.sum(axis=0), np.nan)}
