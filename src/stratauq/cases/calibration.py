"""Do the error bars hold? Forecasts from a few runs, scored against the truth by brute force.

The forecasts are made by the ``analyze`` that the caller passes, which is the one that users get.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.cases.awkward import FAMILIES, HALVES
from stratauq.cases.runs import data_dir
from stratauq.forecast import PERCENTILES, Findings, plain_forecast

SIZES, N_SEEDS = (20, 40, 100), 12
NAMES = ("P10", "P50", "P90")
THRESHOLD_QUANTILES = (0.3, 0.75)  # midway between these, a threshold lies on no plateau
NARROW = 0.1  # of a series' widest range: a date with less has its errors measured by this
ROUNDING = 1e-6  # a quantile may miss a bar or a plateau by this share of itself
PILED = 0.1  # the share of the truth on one value that makes it a plateau


def score(found: Findings, truth: NDArray) -> dict[str, float]:
    """The ``Findings`` of an output against ``truth`` (times, runs), averaged over the times.

    Errors and widths are shares of the true range from P10 to P90.
    """
    exact = np.quantile(truth, PERCENTILES, axis=1).T
    ranges = np.ptp(exact, axis=1, keepdims=True)
    scale = np.maximum(ranges, NARROW * ranges.max())
    slack = ROUNDING * np.abs(exact)
    thresholds = np.quantile(truth, THRESHOLD_QUANTILES, axis=1).mean(axis=0)
    chances = np.mean(truth > thresholds[:, None], axis=1)
    floor, cap = _plateaus(truth)
    forecasts = found.ensemble.forecasts
    rivals = {
        "": (found.figures, forecasts),
        "plain_": (found.plain, [plain_forecast(x.runs) for x in forecasts]),
    }
    row: dict[str, float] = {}
    for prefix, (figures, by_time) in rivals.items():
        covers = (figures.low - slack <= exact) & (exact <= figures.high + slack)
        bars = pd.DataFrame([x.exceedance(t) for x, t in zip(by_time, thresholds, strict=True)])
        misses = (figures.quantiles - exact) / scale
        passed = (figures.quantiles < floor - slack) | (figures.quantiles > cap + slack)
        numbers = dict(zip(NAMES, covers.mean(axis=0), strict=True)) | {
            "exceedance": np.mean((bars["low"] <= chances) & (chances <= bars["high"])),
            "error": np.abs(misses).mean(),
            "squared_error": np.mean(misses**2),
            "width": np.mean((figures.high - figures.low) / scale),
            "past_plateau": passed.sum(),
        }
        row |= {prefix + name: float(x) for name, x in numbers.items()}
    return row


@cache
def truth(family: str, half: str = "reported") -> NDArray:
    """A family's output by brute force: shape (times, runs)."""
    return FAMILIES[family][HALVES.index(half)].truth()


def findings(
    analyze: Callable[..., Any], family: str, n_runs: int, seed: int, half: str = "reported"
) -> Findings:
    """What ``analyze`` finds in one design of one family."""
    member = FAMILIES[family][HALVES.index(half)]
    table = member.runs(n_runs, seed)
    return analyze(table, "y", inputs=member.laws, use=member.names, failed="none").findings["y"]


def results() -> pd.DataFrame:
    """Every trial of the reported half, and of our simulators: one row a design."""
    return pd.read_csv(data_dir() / "calibration.csv")


def by_case(trials: pd.DataFrame) -> pd.DataFrame:
    """For each case: the bars' coverage, and the error and the width beside the plain sample's."""
    means = trials.groupby("case", sort=False).mean(numeric_only=True)
    covered = [*NAMES, "exceedance"]
    return means[covered].assign(
        coverage=means[covered].mean(axis=1),
        plain_coverage=means[[f"plain_{x}" for x in covered]].mean(axis=1),
        error=means["error"],
        error_ratio=means["error"] / means["plain_error"],
        width_ratio=means["width"] / means["plain_width"],
        runs_saved=means["plain_squared_error"] / means["squared_error"],
        past_plateau=trials.groupby("case")["past_plateau"].sum(),
    )


def _plateaus(truth: NDArray) -> NDArray:
    """The floor and the cap at each time, infinite where there is none: shape (2, times, 1)."""
    ends = np.array([truth.min(axis=1), truth.max(axis=1)])[..., None]
    on_end = np.isclose(truth, ends, rtol=ROUNDING, atol=0)
    unbounded = np.reshape([-np.inf, np.inf], (2, 1, 1))
    return np.where(on_end.mean(axis=2, keepdims=True) >= PILED, ends, unbounded)
