"""Tables that set the posterior of each input, or each observation, beside its prior."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.forecast.coding import MOST_LEVELS
from stratauq.forecast.distribution import PERCENTILES
from stratauq.forecast.limits import piles
from stratauq.forecast.problem import Problem


def observation_quantiles(problem: Problem, posterior: NDArray) -> dict[str, NDArray]:
    """Of the fair runs' data and of ``posterior`` draws, within the limits that the runs show."""
    lowest, highest = piles(problem.data, problem.groups[:, None])
    never_negative = (problem.data >= 0).all(axis=0)
    lowest = np.where(never_negative, lowest.clip(0), lowest)
    columns = _quantiles(problem.data[problem.fair], posterior)
    return {name: x.clip(lowest, highest) for name, x in columns.items()}


def input_quantiles(prior: pd.DataFrame, posterior: pd.DataFrame) -> pd.DataFrame:
    """Of draws of numeric inputs. ``width`` is the range from P10 to P90, over the prior's."""
    columns = _quantiles(prior.to_numpy(float), posterior.to_numpy(float))
    table = pd.DataFrame(columns, prior.columns).rename_axis("input")
    before = table["prior_p90"] - table["prior_p10"]
    after = table["posterior_p90"] - table["posterior_p10"]
    return table.assign(width=after / before.replace(0, np.nan))


def level_shares(prior: pd.DataFrame, posterior: pd.DataFrame) -> pd.DataFrame:
    """Of draws of categorical inputs: a row for each level, unless they are too many to update."""
    rows = [
        (name, level, float(np.mean(column == level)), float(np.mean(posterior[name] == level)))
        for name, column in prior.items()
        if column.nunique() <= MOST_LEVELS
        for level in sorted(column.unique().tolist(), key=str)
    ]
    return pd.DataFrame(rows, columns=["input", "level", "prior", "posterior"])


def _quantiles(prior: NDArray, posterior: NDArray) -> dict[str, NDArray]:
    """The columns ``prior_p10`` to ``posterior_p90``."""
    return {
        f"{side}_p{100 * probability:.0f}": row
        for side, draws in (("prior", prior), ("posterior", posterior))
        for probability, row in zip(PERCENTILES, np.quantile(draws, PERCENTILES, 0), strict=True)
    }
