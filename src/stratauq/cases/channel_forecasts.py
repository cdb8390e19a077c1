"""The second paper's method and its rivals, each forecasting the channels from a few runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

from stratauq.boosting import ComponentwiseBoosting
from stratauq.cases.verdicts import ROUGH_MARGIN, Ratio, Verdict, judge
from stratauq.chaos import SparsePCE
from stratauq.errors import InputError
from stratauq.forecast import representatives
from stratauq.forecast.distribution import PERCENTILES, with_scatter

OUTPUT = "build_up_bar"
PROXIES = ["proxy_early", "proxy_middle", "proxy"]
METHODS = (
    *("Boosting", "Boosting, with scatter", "Distance-based", "Regression"),
    *("Random forest", "Sparse PCE", "Plain sample"),
)
CLAIMED_COMPONENTS = 50
GOOD_ERROR = 0.1  # quantiles are "reproduced" within this share of the P10 to P90 range


@dataclass(frozen=True)
class Contest:
    """The reference runs in ``table``, and the ``X`` that the surrogates see for each."""

    table: pd.DataFrame
    X: pd.DataFrame
    learner: str = "linear"

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        parameters: Sequence[str],
        scores: NDArray,
        learner: str = "linear",
    ) -> "Contest":
        """Parameters, with permeabilities as logarithms, and each run's kernel-PCA ``scores``."""
        X = table[list(parameters)]
        X = X.assign(**np.log(X.filter(like="_md")))
        components = {f"component {k}": x for k, x in enumerate(scores[table["realization"]].T, 1)}
        return cls(table, X.join(pd.DataFrame(components, X.index)), learner)

    @property
    def truth(self) -> NDArray:
        """P10, P50 and P90 of all the runs."""
        return np.quantile(self.table[OUTPUT], PERCENTILES)

    def chosen(self, n_runs: int, seed: int) -> NDArray:
        """The rows of one design. With the same seed, a larger one extends a smaller."""
        if not 15 <= n_runs <= len(self.table):
            raise InputError(f"Use from 15 to {len(self.table)} runs, not {n_runs}.")
        return np.random.default_rng(seed).permutation(len(self.table))[:n_runs]

    def booster(self, n_runs: int, seed: int) -> ComponentwiseBoosting:
        """The paper's surrogate, fitted to one design."""
        rows = self.chosen(n_runs, seed)
        return ComponentwiseBoosting(self.learner).fit(
            self.X.iloc[rows], self.table[OUTPUT].iloc[rows]
        )

    def forecast(self, method: str, n_runs: int, seed: int) -> tuple[NDArray, NDArray | None]:
        """A method's values of the output, and their weights if they are unequal."""
        outputs = self.table[OUTPUT].to_numpy()
        if method == "Distance-based":
            weights = representatives(self.table[PROXIES].to_numpy(), n_runs, random_state=seed)
            return outputs[weights.index], weights.to_numpy()
        rows = self.chosen(n_runs, seed)
        X, y = self.X.iloc[rows], outputs[rows]
        if method == "Plain sample":
            return y, None
        model = self.booster(n_runs, seed) if "Boosting" in method else _rival(method, X, y)
        predicted = model.predict(self.X)
        if method.endswith("with scatter"):
            held_out, everywhere = cross_val_predict(model, X, y), np.tile(predicted, 4)
            pairs = ((x, np.ones(len(x))) for x in (everywhere, held_out))
            predicted = with_scatter(next(pairs), next(pairs), y, n_replicates=2).draws
        return predicted, None

    def score(self, quantiles: NDArray) -> dict[str, float]:
        """The mean miss of the three quantiles, and P90 - P10, both over the true P90 - P10."""
        scale = np.ptp(self.truth)
        return {
            "error": np.abs(quantiles - self.truth).mean() / scale,
            "width": np.ptp(quantiles) / scale,
        }

    def run(self, sizes: Sequence[int], n_repeats: int, seed: int) -> pd.DataFrame:
        """One row for each method, number of runs and repeat."""
        if n_repeats < 1 or seed < 0:
            raise InputError(f"Use n_repeats >= 1 and seed >= 0, not {n_repeats} and {seed}.")
        trials = [
            (method, n_runs, 1000 * seed + repeat)
            for repeat in range(n_repeats)
            for n_runs in sorted(set(sizes))
            for method in METHODS
        ]
        jobs = (joblib.delayed(self.trial)(*trial) for trial in trials)
        table = pd.DataFrame(trials, columns=["method", "runs", "repeat"])
        return table.join(pd.DataFrame(joblib.Parallel(-1, batch_size=len(METHODS))(jobs)))

    def trial(self, method: str, n_runs: int, seed: int) -> dict[str, float]:
        """The score of one forecast."""
        values, weights = self.forecast(method, n_runs, seed)
        order = np.argsort(values)
        shares = np.full(len(values), 1 / len(values)) if weights is None else weights[order]
        return self.score(np.interp(PERCENTILES, np.cumsum(shares) - shares / 2, values[order]))


def _rival(method: str, X: pd.DataFrame, y: NDArray) -> Any:
    if method == "Random forest":
        forests = (
            RandomForestRegressor(40, max_features=share, oob_score=True, random_state=0).fit(X, y)
            for share in (1 / 3, 1.0)
        )
        return max(forests, key=lambda forest: forest.oob_score_)
    return (LinearRegression() if method == "Regression" else SparsePCE(degree=2)).fit(X, y)


def error_ratio(results: pd.DataFrame, n_runs: int, method: str, rival: str) -> Ratio:
    """One method's quantile error over another's, paired by repeat."""
    errors = results[results["runs"] == n_runs].pivot(
        index="repeat", columns="method", values="error"
    )
    return Ratio.of(f"{method} / {rival}", errors[method] + 1e-9, errors[rival] + 1e-9)


def verdicts(results: pd.DataFrame, n_runs: int, components: Sequence[int]) -> list[Verdict]:
    """The paper's claims. ``components`` counts those that hold 80%, in several ensembles."""
    errors = results.loc[(results["runs"] == n_runs) & (results["method"] == "Boosting"), "error"]
    count = Ratio.of(f"components / {CLAIMED_COMPONENTS}", components, CLAIMED_COMPONENTS)
    miss = Ratio.of(f"quantile error / {GOOD_ERROR:.0%} of the range", errors, GOOD_ERROR)
    against = error_ratio(results, n_runs, "Boosting", "Distance-based")
    return [
        judge(
            "About 50 components hold 80% of the variability",
            [count],
            "alike",
            "analogue",
            ROUGH_MARGIN,
        ),
        judge("A few tens of runs reproduce P10, P50 and P90", [miss], "no higher", "analogue"),
        judge(
            "Boosting is as good as the distance-based method", [against], "no higher", "analogue"
        ),
    ]
