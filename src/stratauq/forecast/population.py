"""The points over which an output is forecast."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import ColumnError, InputError
from stratauq.forecast.failures import MOSTLY, Pattern
from stratauq.forecast.fitted import Fitted
from stratauq.inputs import FEW_VALUES, Categorical, is_discrete, is_text
from stratauq.runs import counted_as_fair

SINGLE_POINTS, SERIES_POINTS = 2**14, 2**12


@dataclass(frozen=True)
class Population:
    """Equally likely points. Outputs that are forecast on the same one have joint draws.

    Attributes
    ----------
    table
        One row a point.
    finite
        Whether the forecast is of these very points, as of a set of realizations, and not of the
        laws that they were drawn from.
    estimated
        Whether those laws were only taken from the runs.
    donors
        The labels of the runs that lend their errors to the points. By default, a fit's fair runs.
    sampled
        Whether a finite population is itself a random sample, whose luck the error bars then hold.
    runs_alone
        Whether the points only repeat the runs, so that the forecast is the plain sample.
    settings
        Inputs that take one value at every point.
    """

    table: pd.DataFrame
    finite: bool = True
    estimated: bool = False
    donors: pd.Index | None = None
    sampled: bool = False
    runs_alone: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Fitted, size: int | None = None, seed: int = 0) -> Population:
        """Points drawn from the laws of ``fit``."""
        size = size or (SINGLE_POINTS if fit.times is None else SERIES_POINTS)
        laws = fit.space.laws
        linked = np.count_nonzero(fit.space.correlation, axis=0) > 1
        stepped = [isinstance(law, Categorical) or is_discrete(law) for law in laws.values()]
        lawless = set(fit.needs) - set(laws)
        gridded = (fit.inputs[list(laws)].nunique() <= FEW_VALUES).all()
        # No law gives a proxy's values. Laws taken from runs on a few levels, or a copula between
        # levels, would only make up combinations that the runs were not meant to have.
        if lawless or (fit.estimated and (gridded or np.any(linked & stepped))):
            runs = fit.inputs[counted_as_fair(fit.fair)]
            repeated = runs.iloc[np.arange(size) % len(runs)]
            return cls(repeated, finite=False, estimated=True, runs_alone=True)
        return cls(fit.space.sample(size, seed), finite=False, estimated=fit.estimated)

    def without(self, failing: Pattern | None) -> Population:
        """Without the region where most runs fail."""
        if failing is None or failing.rate < MOSTLY or failing.name not in self.table:
            return self
        return replace(self, table=self.table[~failing.covers(self.table)])

    def luck(self, fit: Fitted) -> float:
        """The variance of a probability, over p (1 - p), that is due to the points themselves.

        They may be a random sample. And where the proxy failed, they may differ from the others in
        any way: only the runs where it failed too can tell.
        """
        variance = 1 / len(self.table) if self.sampled else 0.0
        if proxy := [name for name in fit.needs if name not in fit.space.laws]:
            failed = self.table[proxy].isna().all(axis=1).mean()
            variance += failed**2 / (1 + fit.inputs[proxy].isna().all(axis=1).sum())
        return float(variance)

    def rows_of(self, fit: Fitted) -> NDArray:
        """For each run, the point that it is, or -1."""
        if missing := [name for name in fit.needs if name not in self.table]:
            raise ColumnError(f"The population lacks the columns {missing}. Add them.")
        if not len(self.table):
            raise InputError("The population has no rows. Give at least one.")
        if not self.finite or self.settings:
            return np.full(len(fit.inputs), -1)
        shared = [name for name in fit.inputs if name in self.table]
        points, runs = _keys(self.table[shared]), _keys(fit.inputs[shared])
        # Equal inputs with scatter are different cases, so only a sole match is the same one.
        position = pd.Series(np.arange(len(points)), points)[~points.duplicated(keep=False)]
        return np.where(runs.duplicated(keep=False), -1, position.reindex(runs, fill_value=-1))


def _keys(table: pd.DataFrame) -> pd.Index:
    plain = {name: x.astype(str if is_text(x) else float) for name, x in table.items()}
    return pd.Index(pd.util.hash_pandas_object(pd.DataFrame(plain), index=False))
