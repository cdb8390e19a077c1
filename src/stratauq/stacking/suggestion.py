"""Where to run next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stratauq.gaussian import Process
from stratauq.stacking.contest import GUIDE
from stratauq.stacking.features import Features
from stratauq.stacking.stack import Stack

CANDIDATES, MOST_CANDIDATES = 1024, 2048  # drawn from the laws, and taken from a population
LEAST_NOISE = 1e-8  # or an exact fit leaves nothing but rounding to go by


def most_informative(
    stack: Stack, features: Features, table: pd.DataFrame, count: int
) -> pd.DataFrame:
    """The rows that, one after another, most lower the guide's variance summed over all of them."""
    table = table.drop_duplicates()
    table = table.sample(min(len(table), MOST_CANDIDATES), random_state=0)
    guide = stack.blends[0].members[GUIDE]
    assert isinstance(guide, Process)
    noise = max(guide.noise, LEAST_NOISE)
    covariance = replace(guide, noise=noise).posterior(features(table).columns)
    chosen: list[int] = []
    for _ in range(min(count, len(table))):
        totals = covariance.diagonal().clip(0) + noise
        gains = np.einsum("ij,ij->j", covariance, covariance) / totals
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        covariance -= np.outer(covariance[best], covariance[best] / totals[best])
    return table.iloc[chosen]
