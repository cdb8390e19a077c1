"""The parts of an input's law that no run comes near, and what the output might do there.

Held-out runs cannot test a surrogate where there are none: past the end of the runs, or between
the levels of a factorial design. There the output may depart from the surrogate as steeply as it
changes where it was seen, in either direction.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq.forecast.correction import quantile_rows
from stratauq.forecast.distribution import PERCENTILES, Forecast
from stratauq.forecast.fitted import Fitted
from stratauq.inputs import FEW_VALUES, Categorical, Law, is_discrete, middle_cdf

FALSE_ALARM = 0.005  # the chance that a random design has a gap, in any input
NARROWEST = 0.25  # a slope seen over less of the law than this is not scaled up any further
SLIVER = 1e-3  # of a law: between a design's levels, any more than this is a gap
DEPARTURE_POINTS = 1024
FREEDOM = 4  # of the Student's law of a slope: one input often holds most of the variance


@dataclass(frozen=True)
class Gap:
    """No run has input ``name`` between the probabilities ``low`` and ``high`` of its ``law``.

    ``slope`` is a likely departure, in deviations of the output, over the whole of the law.
    """

    name: str
    law: Law
    low: float
    high: float
    slope: float
    between_runs: bool

    def departure(self, table: pd.DataFrame) -> NDArray:
        """Its likely size at each point, in deviations of the output."""
        u = middle_cdf(self.law, table[self.name].to_numpy(float))
        past_low, before_high = u - self.low, self.high - u
        if self.between_runs:  # curvature, which matters less across a shorter gap
            return self.slope * np.minimum(past_low, before_high).clip(0) * (self.high - self.low)
        return self.slope * (past_low if self.high == 1 else before_high).clip(0)


def gaps(fit: Fitted) -> list[Gap]:
    """The gaps that a random design of this size would not leave. Laws from the runs have none."""
    found: list[Gap] = []
    n_runs, n_inputs = len(np.unique(fit.groups)), len(fit.space.laws)
    for name, law in fit.space.laws.items():
        if fit.estimated or isinstance(law, Categorical):
            continue
        values = np.unique(fit.inputs[name].to_numpy(float))
        starts = np.append(0, law.cdf(values))
        ends = np.append(starts[1:] - (law.pmf(values) if is_discrete(law) else 0), 1)
        by_chance = 1 - (FALSE_ALARM / n_inputs / (n_runs + 1)) ** (1 / n_runs)
        if len(values) <= min(FEW_VALUES, n_runs / 2) and not is_discrete(law):
            by_chance = SLIVER  # no random design repeats a continuous value
        seen = max(starts[-1] - ends[0], NARROWEST) if len(values) > 1 else 1
        # A line over a uniform law has a variance of slope^2 / 12. This one holds an even share.
        slope = np.sqrt(12 / n_inputs) / seen
        for k in np.flatnonzero(ends - starts > by_chance):
            found.append(Gap(name, law, starts[k], ends[k], slope, bool(0 < k < len(values))))
    return found


def explored_shares(fit: Fitted) -> dict[str, float]:
    """For each input with a gap, the share of its law that lies within the range of the runs."""
    found = gaps(fit)
    shares = dict.fromkeys((gap.name for gap in found), 1.0)
    for gap in found:
        shares[gap.name] -= 0 if gap.between_runs else gap.high - gap.low
    return {name: round(float(share), 9) for name, share in shares.items()}


@dataclass(frozen=True)
class Departures:
    """Draws (replicates, points) at ``some`` of a table's rows, in deviations of the output."""

    some: NDArray
    draws: NDArray | None

    @classmethod
    def of(
        cls, fit: Fitted, table: pd.DataFrame, n_replicates: int, rng: np.random.Generator
    ) -> Departures:
        """There are no draws if the runs leave no gap."""
        some, found = rng.permutation(len(table))[:DEPARTURE_POINTS], gaps(fit)
        if not found:
            return cls(some, None)
        slopes = rng.standard_t(FREEDOM, (n_replicates, len(found)))
        return cls(some, slopes @ np.array([gap.departure(table.iloc[some]) for gap in found]))

    def widened(self, forecast: Forecast, values: NDArray) -> Forecast:
        """With the departures added to its replicates. ``values`` has an entry for each row."""
        if self.draws is None:
            return forecast
        deviation = max(_robust_deviation(forecast.runs), _robust_deviation(forecast.draws))
        values = values[self.some]
        shifts = quantile_rows(values + deviation * self.draws) - quantile_rows(values[None])
        known = forecast.replicates
        if known is None:
            known = quantile_rows(forecast.draws[None])
        return replace(forecast, replicates=known + shifts)


def _robust_deviation(values: NDArray) -> float:
    """That of a normal law with the same P10 and P90, which one wild run does not move."""
    return float(np.ptp(np.quantile(values, PERCENTILES)) / np.ptp(special.ndtri(PERCENTILES)))
