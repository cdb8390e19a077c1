"""Observations with their errors, beside what the runs give for them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.sparse.linalg import spsolve_triangular

FALSE_ALARM = 0.002  # that noise alone takes any one observation out of reach
# Beyond the last run the prior is given an exponential tail. Its scale is the mean excess of the
# outer fifth of the runs, or of the outer three, and it is followed for TAIL_SCALES of those.
TAIL_SHARE, FEWEST_IN_TAIL, TAIL_SCALES = 0.2, 3, 4.0
NEIGHBOURS = 2  # observations of a series, on either side, whose tails count too
DOUBTED_ERROR = 100  # times the miss of the farthest run: such an error tells nothing


@dataclass(frozen=True)
class Observed:
    """Measurements, and what each run gives for them.

    Attributes
    ----------
    table
        One row an observation: its ``value`` and its ``error``, which is a standard deviation.
        An optional ``link`` is the correlation of its error with that of the row before, and
        an optional ``series`` says which rows follow one quantity in time.
    runs
        Shape (runs, observations), indexed as the runs of the fits are.
    proxy
        The same from a cheap model, for each row of its population; NaN where it has none.
    """

    table: pd.DataFrame
    runs: pd.DataFrame
    proxy: pd.DataFrame | None = None

    @property
    def values(self) -> NDArray:
        """What was measured."""
        return self.table["value"].to_numpy(float)

    @property
    def errors(self) -> NDArray:
        """One standard deviation of each."""
        return self.table["error"].to_numpy(float)

    @property
    def links(self) -> NDArray:
        """The correlation of each error with the one before."""
        links = np.zeros(len(self.table))
        if "link" in self.table:
            links[1:] = self.table["link"].to_numpy(float)[1:]
        return links

    @property
    def whitening(self) -> sparse.csr_array:
        """``values @ whitening`` has independent standard errors.

        The standardized errors u are a Markov chain, so (u[k] - link u[k-1]) / sqrt(1 - link^2)
        are independent.
        """
        links = self.links
        diagonal = 1 / np.sqrt(1 - links**2)
        innovations = sparse.diags_array([diagonal, -(links * diagonal)[1:]], offsets=[0, 1])
        return (sparse.diags_array(1 / self.errors) @ innovations).tocsr()

    def noise(self, count: int, rng: np.random.Generator) -> NDArray:
        """Draws of the measurement errors: (count, observations)."""
        white = rng.standard_normal((len(self.table), count))
        return spsolve_triangular(self.whitening.T.tocsr(), white).T

    def doubting(self, doubted: NDArray) -> Observed:
        """With errors so large on the observations ``doubted`` that those tell nothing."""
        farthest = np.nanmax(np.abs(self.runs.to_numpy(float) - self.values), axis=0)
        errors = self.errors + np.where(doubted, DOUBTED_ERROR * farthest, 0)
        return replace(self, table=self.table.assign(error=errors))

    def misfits(self, simulated: NDArray) -> NDArray:
        """The root mean square of each row's differences from the measurements, in errors."""
        return np.sqrt(np.mean(((simulated - self.values) @ self.whitening) ** 2, axis=1))

    def out_of_reach(self, simulated: NDArray) -> NDArray:
        """Whether each observation is beyond its error, and a tail, from all the rows."""
        ordered = np.sort(simulated, axis=0)
        outer = max(FEWEST_IN_TAIL, int(TAIL_SHARE * len(simulated)))
        lower_tail = ordered[outer] - ordered[:outer].mean(axis=0)
        upper_tail = ordered[-outer:].mean(axis=0) - ordered[-outer - 1]
        noise = stats.norm.isf(FALSE_ALARM / 2 / len(self.table)) * self.errors
        lowest = ordered[0] - np.hypot(TAIL_SCALES * self._widest_nearby(lower_tail), noise)
        highest = ordered[-1] + np.hypot(TAIL_SCALES * self._widest_nearby(upper_tail), noise)
        return (self.values < lowest) | (self.values > highest)

    def _widest_nearby(self, tails: NDArray) -> NDArray:
        """An event such as a breakthrough may come a little earlier or later than in any run."""
        if "series" not in self.table:
            return tails
        series = pd.factorize(self.table["series"])[0]  # -1 for a row that is in none
        widest = tails
        for step in range(-NEIGHBOURS, NEIGHBOURS + 1):
            near = (np.arange(len(series)) + step).clip(0, len(series) - 1)
            same_series = (series[near] == series) & (series >= 0)
            widest = np.maximum(widest, np.where(same_series, tails[near], 0))
        return widest
