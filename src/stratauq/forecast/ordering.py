"""A series' forecasts keep the order in time that all its runs keep."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stratauq.forecast.correction import quantile_rows
from stratauq.forecast.distribution import Forecast


def in_order(values: NDArray, actual: NDArray) -> NDArray:
    """Each row of ``values`` sorted over time, if no run of ``actual`` ever falls or none rises."""
    steps = np.diff(actual, axis=1)
    if not np.any(steps < 0):
        return np.sort(values, axis=1)
    if not np.any(steps > 0):
        return np.sort(values, axis=1)[:, ::-1]
    return values


def with_ordered_quantiles(forecasts: list[Forecast], actual: NDArray) -> list[Forecast]:
    """If no run ever falls, then no quantile does; and likewise if none rises."""
    if np.isnan(actual).any():  # later times then describe other runs
        return forecasts
    levels = np.linspace(0, 1, max(len(x.draws) for x in forecasts))
    quantiles = np.array([_at_levels(x.draws, levels) for x in forecasts])
    ordered = in_order(quantiles.T, actual).T
    return [
        x if np.array_equal(new, old) else replace(x, draws=new.clip(x.draws[0], x.draws[-1]))
        for x, new, old in zip(forecasts, ordered, quantiles, strict=True)
    ]


def with_bounded_bars(
    forecasts: list[Forecast], skilled: list[bool], actual: NDArray
) -> list[Forecast]:
    """A time with no skill has no bar beyond that of a neighbour that none of its runs passes.

    The bound starts at a time with skill, and is handed on forwards and then backwards.
    """
    found, bounded = list(forecasts), list(skilled)
    times = range(len(forecasts))
    for neighbour, time in [*pairwise(times), *pairwise(reversed(times))]:
        own, other = found[time].replicates, found[neighbour].replicates
        if skilled[time] or not bounded[neighbour] or own is None or other is None:
            continue
        own, other = np.sort(own, axis=0), np.sort(other, axis=0)
        centre = quantile_rows(found[time].draws[None])
        change = actual[:, time] - actual[:, neighbour]  # NaN, and so no order, if a run stopped
        if np.all(change <= 0):
            own = np.minimum(own, other.clip(min=centre))
        elif np.all(change >= 0):
            own = np.maximum(own, other.clip(max=centre))
        else:
            continue
        found[time] = replace(found[time], replicates=own)
        bounded[time] = True
    return found


def _at_levels(ordered: NDArray, levels: NDArray) -> NDArray:
    return np.interp(levels, np.linspace(0, 1, len(ordered)), ordered)
