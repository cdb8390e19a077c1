"""The second paper's method and its rivals, each forecasting the channels from a few runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from stratauq.boosting import ComponentwiseBoosting
from stratauq.cases.quantiles import ROUGH_CORRELATION, miss, weighted_quantiles
from stratauq.cases.splits import repeat_seeds
from stratauq.cases.verdicts import Ratio, Reading, Verdict, judge, kindest
from stratauq.chaos import SparsePCE
from stratauq.errors import InputError, suggestion
from stratauq.forecast import PERCENTILES, held_out, propagate, representatives

OUTPUT = "build_up_bar"
PROXIES = ["proxy_early", "proxy_middle", "proxy"]
METHODS = (
    *("Boosting", "Boosting, with scatter", "Distance-based", "Regression"),
    *("Random forest", "Sparse PCE", "Plain sample"),
)
# The paper allows each base-learner and either way to stop. Trees have no AIC.
BOOSTERS = {
    "with lines stopped by cross-validation": ("linear", "cv"),
    "with lines stopped by AIC": ("linear", "aic"),
    "with splines stopped by cross-validation": ("spline", "cv"),
    "with splines stopped by AIC": ("spline", "aic"),
    "with trees stopped by cross-validation": ("tree", "cv"),
}
# The abstract does not say what guides its rival.
GUIDES = {
    "against a rival with no proxy": "Distance-based, no proxy",
    "against a rival with a rough proxy": "Distance-based, rough proxy",
    "against a rival with a near-perfect proxy": "Distance-based",
}
VARIANTS = (*BOOSTERS, *GUIDES.values(), "Plain sample")
CLAIMED_COMPONENTS = 50  # as many as the paper uses
FEWEST_RUNS = 15
N_TREES, FEATURE_SHARES = 40, (1 / 3, 1.0)  # of the forests; the out-of-bag score picks a share
LEAST_ERROR = 1e-9  # so that a perfect forecast has a logarithm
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
    ) -> Contest:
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
        if not FEWEST_RUNS <= n_runs <= len(self.table):
            raise InputError(f"Use from {FEWEST_RUNS} to {len(self.table)} runs, not {n_runs}.")
        return np.random.default_rng(seed).permutation(len(self.table))[:n_runs]

    def booster(self, n_runs: int, seed: int, variant: str = "") -> ComponentwiseBoosting:
        """The paper's surrogate, or one of its ``BOOSTERS``, fitted to one design."""
        rows = self.chosen(n_runs, seed)
        model = ComponentwiseBoosting(*BOOSTERS.get(variant, (self.learner, "cv")))
        return model.fit(self.X.iloc[rows], self.table[OUTPUT].iloc[rows])

    def guide(self, method: str, seed: int) -> NDArray:
        """The coordinates in which a distance-based method sets the runs apart."""
        if method.endswith("no proxy"):  # the parameters and the geology count equally
            scores = self.X.filter(like="component")
            parameters = self.X.drop(columns=scores.columns)
            parts = parameters / parameters.std(), scores
            return np.hstack([part / np.sqrt(part.var().sum()) for part in parts])
        if method.endswith("rough proxy"):
            proxy = self.table["proxy"].to_numpy()
            noise = proxy.std() * np.sqrt(ROUGH_CORRELATION**-2 - 1)
            return np.random.default_rng(seed).normal(proxy, noise)[:, None]
        return self.table[PROXIES].to_numpy()

    def forecast(self, method: str, n_runs: int, seed: int) -> tuple[NDArray, NDArray | None]:
        """A method's values of the output, and their weights if they are unequal."""
        outputs = self.table[OUTPUT].to_numpy()
        if method == "Proxy alone":
            return self.table["proxy"].to_numpy(), None
        if method.startswith("Distance-based"):
            weights = representatives(self.guide(method, seed), n_runs, random_state=seed)
            return outputs[weights.index], weights.to_numpy()
        rows = self.chosen(n_runs, seed)
        X, y = self.X.iloc[rows], outputs[rows]
        if method == "Plain sample":
            return y, None
        if method == "Boosting, with scatter":
            fit = held_out(ComponentwiseBoosting(self.learner), X, y)
            return propagate(fit, self.X).forecast.draws, None
        if method == "Boosting" or method in BOOSTERS:
            return self.booster(n_runs, seed, method).predict(self.X), None
        return _rival(method, X, y).predict(self.X), None

    def score(self, quantiles: NDArray) -> dict[str, float]:
        """The mean miss of the three quantiles, and P90 - P10, both over the true P90 - P10."""
        return {
            "error": miss(quantiles, self.table[OUTPUT]),
            "width": np.ptp(quantiles) / np.ptp(self.truth),
        }

    def run(
        self, sizes: Sequence[int], n_repeats: int, seed: int, methods: Sequence[str] = METHODS
    ) -> pd.DataFrame:
        """One row for each method, number of runs and repeat."""
        trials = [
            (method, n_runs, repeat)
            for repeat in repeat_seeds(seed, n_repeats)
            for n_runs in sorted(set(sizes))
            for method in methods
        ]
        jobs = (joblib.delayed(self.trial)(*trial) for trial in trials)
        table = pd.DataFrame(trials, columns=["method", "runs", "repeat"])
        return table.join(pd.DataFrame(joblib.Parallel(-1, batch_size=len(methods))(jobs)))

    def trial(self, method: str, n_runs: int, seed: int) -> dict[str, float]:
        """The score of one forecast."""
        return self.score(weighted_quantiles(*self.forecast(method, n_runs, seed)))


def _rival(
    method: str, X: pd.DataFrame, y: NDArray
) -> RandomForestRegressor | LinearRegression | SparsePCE:
    if method == "Regression":
        return LinearRegression().fit(X, y)
    if method == "Sparse PCE":
        return SparsePCE(degree=2).fit(X, y)
    if method != "Random forest":
        raise InputError(
            f"There is no method {method!r}. {suggestion(method, (*METHODS, *VARIANTS))}"
        )
    forests = (
        RandomForestRegressor(N_TREES, max_features=share, oob_score=True, random_state=0).fit(X, y)
        for share in FEATURE_SHARES
    )
    return max(forests, key=lambda forest: forest.oob_score_)


def errors(results: pd.DataFrame) -> pd.DataFrame:
    """The quantile errors of a contest at one number of runs: repeats by methods."""
    return results.pivot(index="repeat", columns="method", values="error") + LEAST_ERROR


def verdicts(results: pd.DataFrame) -> list[Verdict]:
    """The paper's claims, from a contest of the ``VARIANTS`` at a few tens of runs."""
    found = errors(results)

    def accuracy(method: str, name: str = "") -> Reading:
        ratio = Ratio.of(f"error / {GOOD_ERROR:.0%} of the range", found[method], GOOD_ERROR)
        return Reading.of(name, [ratio], "lower")

    def against(booster: str, rival: str) -> list[Ratio]:
        name = f"boosting / {rival.split(',')[0].lower()}"
        return [Ratio.of(name, found[booster], found[rival])]

    (booster,), best, others = kindest({(x,): accuracy(x) for x in BOOSTERS})
    enough = judge(
        "A few tens of runs reproduce P10, P50 and P90",
        "Abstract",
        "analogue",
        best,
        others,
        [accuracy("Plain sample", "the same runs with no surrogate")],
        Reading.of(
            "to beat that plain sample", against(booster, "Plain sample"), "lower", strict=True
        ),
    )
    (booster, guide), best, others = kindest(
        {
            (x, guide): Reading.of("", against(x, rival), "no higher")
            for x in dict.fromkeys([booster, *BOOSTERS])
            for guide, rival in GUIDES.items()
        }
    )
    stricter = Reading.of(
        "to be within 10%", against(booster, GUIDES[guide]), "no higher", strict=True
    )
    claim = "Boosting is as good as the distance-based method"
    return [enough, judge(claim, "Abstract", "analogue", best, others, stricter=stricter)]
