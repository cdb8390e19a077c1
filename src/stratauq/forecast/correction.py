"""The runs correct the surrogate, and as its skill falls the forecast becomes the plain sample.

A plain sample knows each run's value, but not its percentile. A surrogate tells the percentile, as
closely as its error allows. So add errors to the held-out predictions, sort them, and join them to
the sorted true values: that curve turns the quantiles of the predictions into quantiles of the
output. It is flat where runs pile up and steep across a gap, and each draw of the errors gives
another one. These *mapped* quantiles assume little, but rest on the few runs nearest to them. The
surrogate's own, *direct*, quantiles rest on all the runs, but can be off by a part of its error.
At each probability the two are weighted by how well they are known.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.distribution import midpoints
from stratauq.forecast.regression import TINY
from stratauq.forecast.scatter import EXACT, Scatter

LEVELS = midpoints(250)
# How far a direct quantile may be off, over the surrogate's error there. The error bars allow for
# MISFIT always. The value allows for SLIGHT, rising to MISFIT as the share of the probabilities at
# which the two kinds clash rises through CLASH. All were chosen on the tuning half of the
# calibration bench; with a MISFIT of 0.3 its worst family was covered 68% of the time.
SLIGHT, MISFIT = 0.1, 0.5
CLASH = (0.1, 0.4)
TAILS = 3  # Student's degrees of freedom: a pile or a gap can put a direct quantile far out
NEIGHBOURHOOD = 0.1  # in probability, over which the runs' disorder is averaged
END_RUNS, END_SHARE = 3, 0.2  # the runs that set the curve's slope past its end: the more of these
END_SLACK = 1e-3  # of the range: where those runs tie, as in a factorial design, the slope is one
MOST_POINTS_REDRAWN = 2000  # in a larger finite population, its own errors average out


@dataclass(frozen=True)
class Predictions:
    """Predicted values and the sizes of their errors, already on the output's scale."""

    centre: NDArray
    size: NDArray


def mapped_quantiles(
    scatter: Scatter,
    runs: Predictions,
    groups: NDArray,
    points: Predictions,
    rows: NDArray | None,
    n_replicates: int,
    rng: np.random.Generator,
) -> NDArray:
    """Shape (replicates, LEVELS).

    The ``points`` must be predicted by the models that predicted the ``runs``. For a finite
    population, ``rows`` says which point each run is, or -1.
    """
    shared = rng.standard_normal((n_replicates, groups.max() + 1))[:, groups]
    own = rng.standard_normal(shared.shape)
    errors = np.sqrt(scatter.likeness) * shared + np.sqrt(1 - scatter.likeness) * own
    of_runs = runs.centre + scatter.deviation * runs.size * errors
    redrawn = rows is not None and len(points.centre) <= MOST_POINTS_REDRAWN
    if redrawn:
        errors = rng.standard_normal((n_replicates, len(points.centre)))
    else:
        errors = special.ndtri(rng.permutation(midpoints(len(points.centre))))[None]
    of_points = points.centre + scatter.deviation * points.size * errors
    if redrawn and rows is not None:
        of_points[:, rows[rows >= 0]] = of_runs[:, rows >= 0]
    wanted = np.broadcast_to(quantile_rows(of_points), (n_replicates, len(LEVELS)))
    if scatter.slope:
        excess = _excess_disorder(scatter, runs, wanted.mean(axis=0))
        unrun = 1 if rows is None else 1 - np.sum(rows >= 0) / len(points.centre)
        wanted = shifted(wanted, excess * unrun / scatter.independent, rng)
    return _through(np.sort(of_runs, axis=1), np.sort(scatter.values), wanted)


def _excess_disorder(scatter: Scatter, runs: Predictions, cuts: NDArray) -> NDArray:
    """How much more often runs fall on the wrong side of each cut than their errors suggest.

    It is a variance of one run's count, over p (1 - p).
    """
    n = len(runs.centre)
    chances = special.ndtr((cuts[:, None] - runs.centre) / (scatter.deviation * runs.size + TINY))
    ranks = np.argsort(np.argsort(scatter.values))
    below = (chances.sum(axis=1, keepdims=True) - ranks).clip(0, 1)
    excess = np.sum((below - chances) ** 2 - chances * (1 - chances), axis=1) / n
    near = np.exp(-0.5 * ((LEVELS[:, None] - LEVELS) / NEIGHBOURHOOD) ** 2)
    return (near @ excess).clip(0) / (near @ (LEVELS * (1 - LEVELS)))


def shifted(replicates: NDArray, variance: float | NDArray, rng: np.random.Generator) -> NDArray:
    """``replicates``, each read at probabilities that are off with ``variance`` times p (1 - p)."""
    shifts = np.sqrt(variance) / 2 * rng.standard_normal((len(replicates), 1))
    levels = np.sin(np.clip(np.arcsin(np.sqrt(LEVELS)) + shifts, 0, np.pi / 2)) ** 2
    return _interpolated(levels, LEVELS[None], replicates)


def _through(knots: NDArray, values: NDArray, wanted: NDArray) -> NDArray:
    """Each row of ``wanted`` through the curve from that row of ``knots`` to ``values``."""
    inside = _interpolated(wanted, knots, values)
    k = max(END_RUNS, int(END_SHARE * len(values))) - 1
    slack = END_SLACK * np.ptp(values)
    low = (values[k] - values[0] + slack) / (knots[:, [k]] - knots[:, :1] + slack)
    high = (values[-1] - values[-1 - k] + slack) / (knots[:, -1:] - knots[:, [-1 - k]] + slack)
    below, above = np.minimum(wanted - knots[:, :1], 0), np.maximum(wanted - knots[:, -1:], 0)
    return inside + low * below + high * above


def quantile_rows(values: NDArray) -> NDArray:
    """The quantiles of each row at LEVELS, as ``numpy.quantile`` gives them but in one sort."""
    ordered, position = np.sort(values, axis=1), LEVELS * (values.shape[1] - 1)
    below = ordered[:, np.floor(position).astype(int)]
    above = ordered[:, np.ceil(position).astype(int)]
    return below + (above - below) * (position % 1)


def combined(
    direct: NDArray, error: NDArray, mapped: NDArray, independent: float, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """The quantiles at LEVELS and their replicates.

    ``direct`` has a row for each draw of the population's own errors, and ``error`` is the
    surrogate's near each quantile.
    """
    # The size of the errors is itself an estimate.
    middle, freedom = np.median(mapped, axis=0), max(independent - 2, 2)
    doubt = np.sqrt(freedom / rng.chisquare(freedom, (len(mapped), 1)))
    sampling = (1 + special.ndtri(LEVELS) ** 2 / 2) / independent  # of a mean plus so many sd
    # Both kinds of quantile share the runs' luck, so weighting must not narrow that part.
    doubt = doubt * np.sqrt(1 + sampling / (MISFIT**2 + sampling))
    allowed = np.sort(middle + (mapped - middle) * doubt, axis=0)
    expected = direct.mean(axis=0)
    luck = direct.var(axis=0) + (EXACT * np.ptp(middle)) ** 2
    replicates = _weighted(allowed, expected, error**2 * (MISFIT**2 + sampling) + luck)
    low, high = np.quantile(allowed, [0.1, 0.9], axis=0)
    misfit = np.interp(np.mean((expected < low) | (expected > high)), CLASH, [SLIGHT, MISFIT])
    centre = np.median(_weighted(allowed, expected, (error * misfit) ** 2 + luck), axis=0)
    return centre, replicates


def _weighted(allowed: NDArray, expected: NDArray, variance: NDArray) -> NDArray:
    """Each sorted column of ``allowed``, drawn again under Student's law about ``expected``."""
    squares = (allowed - expected) ** 2 / (variance + np.sqrt(TINY))
    weights = (1 + squares / TAILS) ** (-(TAILS + 1) / 2) + TINY
    shares = (weights.cumsum(axis=0) - weights / 2) / weights.sum(axis=0)
    return np.sort(_interpolated(midpoints(len(allowed)), shares.T, allowed.T).T, axis=1)


def _interpolated(x: NDArray, knots: NDArray, values: NDArray) -> NDArray:
    """``numpy.interp`` along each row, in one call: the rows are laid end to end."""
    first, span = knots[:, :1], knots[:, -1:] - knots[:, :1] + TINY
    unit = (x.clip(first, knots[:, -1:]) - first) / span
    starts = 2 * np.arange(len(unit))[:, None]
    laid = (knots - first) / span + starts
    return np.interp(unit + starts, laid.ravel(), np.broadcast_to(values, laid.shape).ravel())
