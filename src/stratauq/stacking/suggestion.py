"""Where to run next."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stratauq.gaussian import Process
from stratauq.stacking.members import Columns

CANDIDATES = 1024


def most_informative(process: Process, candidates: Columns, count: int) -> NDArray:
    """The candidates that, one after another, most lower the variance summed over all of them."""
    noise = max(process.noise, 1e-8)  # or an exact fit leaves nothing but rounding to go by
    covariance = replace(process, noise=noise).posterior(candidates)
    chosen: list[int] = []
    for _ in range(count):
        totals = covariance.diagonal().clip(0) + noise
        gains = np.einsum("ij,ij->j", covariance, covariance) / totals
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / totals[best])
    return np.array(chosen)
