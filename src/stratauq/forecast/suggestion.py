"""Where to run next."""

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos.process import Process
from stratauq.forecast.members import Columns


def most_informative(process: Process, candidates: Columns, count: int) -> NDArray:
    """The candidates that, one after another, most lower the variance summed over all of them."""
    covariance = process.covariance(candidates)
    noise = process.noise + 1e-6 * covariance.diagonal().clip(0).mean() + 1e-15
    chosen: list[int] = []
    for _ in range(count):
        totals = covariance.diagonal().clip(0) + noise
        gains = np.einsum("ij,ij->j", covariance, covariance) / totals
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / totals[best])
    return np.array(chosen)
