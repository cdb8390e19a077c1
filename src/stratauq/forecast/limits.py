"""Values that an output does not pass: a well's pressure limit, a plateau rate, a dry well's zero.

The runs show a limit by piling up on it. Nothing is assumed from an output's sign or size, so the
limits move with its unit and its offset.
"""

import numpy as np
from numpy.typing import NDArray

ROUNDING = 5e-7  # simulators write in single precision, so a plateau's values differ by this share
# Shares of the range. A solver's zero is often 1e-12 or so, and a large offset must not make every
# run a tie.
NARROWEST_TIE, WIDEST_TIE = 1e-8, 1e-4
FEWEST_CROWDED = 3
CROWD = 1 / 8  # the share of the runs, at one end, whose spacing is looked at
# An output scatters by at least its surrogate's error unless something stops it. In normal noise
# the last three of 20 to 100 runs lie within this share of an error under one time in twenty.
CRAMPED = 0.1


def unbounded(n_times: int) -> NDArray:
    """Limits that stop nothing: shape (2, times)."""
    return np.outer([-np.inf, np.inf], np.ones(n_times))


def tie_width(y: NDArray) -> NDArray:
    """How near a value must be to each of ``y`` (runs, times) to count as the same."""
    spans = np.nanmax(y, axis=0) - np.nanmin(y, axis=0)
    return np.clip(ROUNDING * np.abs(y), NARROWEST_TIE * spans, WIDEST_TIE * spans)


def on_limit(y: NDArray, limits: NDArray) -> NDArray:
    """-1 where ``y`` (runs, times) is on its lower limit, 1 on its upper, and else 0."""
    slack = tie_width(y)
    return np.subtract(y >= limits[1] - slack, y <= limits[0] + slack, dtype=int)


def piles(y: NDArray, settings: NDArray) -> NDArray:
    """The extremes of ``y`` (runs, times) on which runs with nothing in common tie.

    ``settings`` (runs, columns) holds whatever makes equal runs no surprise: the continuous inputs,
    which a factorial design repeats, and the run's group.
    """
    extremes = np.array([np.nanmin(y, axis=0), np.nanmax(y, axis=0)])
    extremes[np.abs(extremes) < NARROWEST_TIE * np.ptp(extremes, axis=0)] = 0  # a solver's zero
    sides, limits = on_limit(y, extremes), unbounded(y.shape[1])
    # Two equal runs are a pile already, unless others tie too, as in an output that was rounded.
    rounded = (np.diff(np.sort(np.where(sides == 0, y, np.nan), axis=0), axis=0) == 0).any(axis=0)
    for end, side in enumerate((-1, 1)):
        for time in np.flatnonzero(np.sum(sides == side, axis=0) >= np.where(rounded, 3, 2)):
            if _unrelated(settings[sides[:, time] == side]):
                limits[end, time] = extremes[end, time]
    return limits


def runs_limits(y: NDArray, predicted: NDArray, settings: NDArray) -> NDArray:
    """The ``piles``, and the ends that runs crowd closer to than held-out predictions can tell."""
    limits = piles(y, settings)
    for time, (values, errors) in enumerate(zip(y.T, (y - predicted).T, strict=True)):
        order = np.argsort(values)[: np.isfinite(values).sum()]
        count = max(FEWEST_CROWDED, round(CROWD * len(order)))
        for end, last in enumerate((order[:count], order[::-1][:count])):
            cramped = np.ptp(values[last]) < CRAMPED * np.sqrt(np.mean(errors[last] ** 2))
            if cramped and np.isinf(limits[end, time]) and _unrelated(settings[last]):
                limits[end, time] = values[last[0]]
    return limits


def _unrelated(settings: NDArray) -> bool:
    return bool(np.ptp(settings, axis=0).all())
