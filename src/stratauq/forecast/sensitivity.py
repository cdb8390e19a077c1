"""What matters to any cheap model: Sobol indices, and Shapley effects for dependent inputs."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.inputs import (
    Categorical,
    Correlations,
    Inputs,
    Law,
    Space,
    check_inputs,
    normal_scores,
)

type Function = Callable[[pd.DataFrame], ArrayLike]

EVALUATIONS = 2**16
FEWEST_POINTS = 512
ORDERS = 64
BATCH_VALUES = 4_000_000  # of the table that the function is given at once
# Among this many inputs, one whose total index on a few points is under WEAK is given that for both
# its indices, and no more points.
MANY_INPUTS, PILOT_POINTS, WEAK = 60, 16, 0.004
FEWEST_AFTER_PILOT = 64
WIDENING = 2.0  # the variance that is added to the unbounded inputs' normal scores, in all


def sobol_indices(
    function: Function, inputs: Inputs, evaluations: int = EVALUATIONS, seed: int = 0
) -> pd.DataFrame:
    """The ``first`` and ``total`` indices of a ``function`` that takes a table of runs."""
    space = Space.of(check_inputs(inputs))
    return _table(_sobol(function, space, evaluations, seed), inputs)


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
    return max(FEWEST_POINTS, _power_of_two(evaluations / (len(space.laws) + 2)))


def _table(shares: dict[str, NDArray], inputs: Inputs) -> pd.DataFrame:
    columns = {kind: values[:, 0] for kind, values in shares.items()}
    return pd.DataFrame(columns, index=pd.Index(list(inputs), name="input"))


def _values(function: Function, table: pd.DataFrame) -> NDArray:
    return np.asarray(function(table), dtype=float).reshape(len(table), -1)


def _sobol(function: Function, space: Space, evaluations: int, seed: int) -> dict[str, NDArray]:
    """Pick and freeze. Among many inputs, a pilot on a few points sets the weak ones aside."""
    count, n_inputs = _points(space, evaluations), len(space.laws)
    pairs = _PickAndFreeze(function, space, count, seed)
    found = np.zeros((2, n_inputs, len(pairs.variance)))
    weak = np.zeros(n_inputs, dtype=bool)
    if n_inputs > MANY_INPUTS:
        found[:] = pilot = pairs.indices(np.arange(n_inputs), PILOT_POINTS)[1]
        weak = ~np.any(pilot > WEAK, axis=1)
        # An input that acts only rarely escapes so few points, but shows when all change at once.
        if np.any(pairs.joint_total(weak) > 2 * pilot[weak].sum(axis=0) + WEAK):
            weak[:] = False
        affordable = _power_of_two(evaluations / max(int(np.sum(~weak)), 1))
        count = min(count, max(affordable, FEWEST_AFTER_PILOT))
    if not weak.all():
        found[:, ~weak] = pairs.indices(np.flatnonzero(~weak), count)
    totals = np.clip(found[1], 0, 1)
    return {"first": np.clip(found[0], 0, totals), "total": totals}


class _PickAndFreeze:
    """Two independent samples, a and b, with the function's values at both.

    A skewed output owes its variance to rare inputs. So the unbounded ones are drawn with wider
    tails, and each value has a weight that undoes that.
    """

    def __init__(self, function: Function, space: Space, count: int, seed: int) -> None:
        unbounded = np.array([_is_unbounded(law) for law in space.laws.values()])
        stretch = np.sqrt(1 + np.where(unbounded, WIDENING / max(unbounded.sum(), 2), 0))
        scores = normal_scores(count, 2 * len(stretch), seed).reshape(count, -1, 2)
        scores = scores.transpose(2, 0, 1)
        factors_a, self._factors_b = stretch * np.exp(scores**2 * (1 - stretch**2) / 2)
        self._weights_a, self._weights_b = factors_a.prod(axis=1), self._factors_b.prod(axis=1)
        self._function = function
        self._a, self._b = (space.at(x * stretch) for x in scores)
        self._at_a, self._at_b = _values(function, self._a), _values(function, self._b)
        both = np.vstack([self._at_a, self._at_b])
        weights = np.append(self._weights_a, self._weights_b)
        self._mean = np.average(both, axis=0, weights=weights)
        self.variance = np.average((both - self._mean) ** 2, axis=0, weights=weights)
        self.variance[np.ptp(both, axis=0) == 0] = np.nan

    def indices(self, inputs: NDArray, count: int) -> NDArray:
        """Saltelli's first-order and Jansen's total, on ``count`` points: (2, inputs, outputs)."""
        swapped = _swapped(self._function, self._a[:count], self._b[:count], inputs)
        change = swapped - self._at_a[:count]
        of_pairs = (self._weights_a * self._weights_b)[:count]
        first = np.average((self._at_b[:count] - self._mean) * change, axis=1, weights=of_pairs)
        of_swapped = (self._weights_a * self._factors_b[:, inputs].T)[:, :count, None]
        total = np.sum(of_swapped * change**2, axis=1) / (2 * of_swapped.sum(axis=1))
        return np.array([first, total]) / self.variance

    def joint_total(self, chosen: NDArray) -> NDArray:
        """The total index of the ``chosen`` inputs together, for each output."""
        change = _values(self._function, self._a.assign(**self._b.loc[:, chosen])) - self._at_a
        weights = self._weights_a * self._factors_b[:, chosen].prod(axis=1)
        return np.average(change**2 / 2, axis=0, weights=weights) / self.variance


def _is_unbounded(law: Law) -> bool:
    return not isinstance(law, Categorical) and bool(np.isinf(law.support()).any())


def _power_of_two(limit: float) -> int:
    """The largest within ``limit``: Sobol points are evenly spread in such counts."""
    return 2 ** int(np.log2(limit))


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
    removed = -np.diff([*left, np.zeros_like(left[0])], axis=0)
    effects = np.zeros((d, base.shape[2]))
    np.add.at(effects, orders.T, removed)
    effects = effects.clip(0)
    return {"shapley": effects / np.where(effects.any(axis=0), effects.sum(axis=0), np.nan)}
