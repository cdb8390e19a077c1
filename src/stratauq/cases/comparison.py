"""Sparse solvers side by side, on the same runs and with the same tuning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.cases.verdicts import Ratio
from stratauq.chaos import SparsePCE
from stratauq.errors import InputError
from stratauq.inputs import Inputs, sample

Methods = Mapping[str, Mapping[str, Any]]

SOLVERS: Methods = {
    "Rank-PCE": {"solver": "rank"},
    "OMP": {"solver": "omp"},
    "LARS": {"solver": "lars"},
}
# Each changes one thing, to tell the effects of ranking, penalty and refit apart.
VARIANTS: Methods = {
    "Rank-PCE, plain correlation": {"solver": "rank", "ranking": "correlation"},
    "Rank-PCE, no penalty": {"solver": "rank", "l1": 0, "l2": 0},
    "Rank-PCE, refit": {"solver": "rank", "refit": True},
    "OMP, ranked": {"solver": "omp", "ranking": "snr"},
    "OMP, penalised": {"solver": "omp", "l1": "cv", "l2": "cv"},
    "LARS, refit": {"solver": "lars", "refit": True},
}


@dataclass(frozen=True)
class Split:
    """One repeat's training runs and test runs."""

    X_train: pd.DataFrame
    y_train: NDArray
    X_test: pd.DataFrame
    y_test: NDArray


def fresh_splits(
    inputs: Inputs,
    function: Callable[[pd.DataFrame], NDArray],
    n_train: int,
    n_repeats: int,
    seed: int,
    n_test: int = 2000,
) -> list[Split]:
    """A new random design for each repeat of a cheap function, and one test set for all."""
    test_stream, *streams = _streams(seed, n_repeats)
    X_test = sample(inputs, n_test, "random", test_stream)
    designs = (sample(inputs, n_train, "random", stream) for stream in streams)
    return [Split(X, function(X), X_test, function(X_test)) for X in designs]


def table_splits(
    X: pd.DataFrame, y: pd.Series, n_train: int, n_repeats: int, seed: int, paper: tuple[int, int]
) -> list[Split]:
    """Random splits of a table of runs, whose test runs do not depend on ``n_train``.

    ``paper`` is the paper's number of runs and of test runs. Any further runs only train.
    """
    n_runs, n_test = paper
    splits = []
    for stream in _streams(seed, n_repeats)[1:]:
        order = np.concatenate([stream.permutation(n_runs), np.arange(n_runs, len(X))])
        test, train = order[:n_test], order[n_test : n_test + max(n_train, 0)]
        splits.append(Split(X.iloc[train], y.to_numpy()[train], X.iloc[test], y.to_numpy()[test]))
    return splits


def _streams(seed: int, n_repeats: int) -> list[np.random.Generator]:
    if n_repeats < 1 or seed < 0:
        raise InputError(f"Use n_repeats >= 1 and seed >= 0, not {n_repeats} and {seed}.")
    return np.random.default_rng(seed).spawn(1 + n_repeats)


@dataclass(frozen=True)
class Comparison:
    """Each method's fitted models and their test errors along the path, one for each repeat."""

    fits: dict[str, list[SparsePCE]]
    paths: dict[str, list[pd.DataFrame]]

    @property
    def errors(self) -> pd.DataFrame:
        """Test error at the size that cross-validation chose: repeats by methods."""
        return pd.DataFrame(
            {
                method: [
                    path.loc[fit.n_terms_, "error"]
                    for fit, path in zip(fits, self.paths[method], strict=True)
                ]
                for method, fits in self.fits.items()
            }
        )

    def errors_at(self, n_terms: int) -> pd.DataFrame:
        """Test error after ``n_terms`` picks, whatever cross-validation chose."""
        return pd.DataFrame(
            {
                method: [path["error"].asof(n_terms) for path in paths]
                for method, paths in self.paths.items()
            }
        )

    def ratio(self, method: str, rival: str, at: int | None = None) -> Ratio:
        """The error of ``method`` over that of ``rival``, paired by repeat."""
        errors = self.errors if at is None else self.errors_at(at)
        return Ratio.of(f"{method} / {rival}", errors[method], errors[rival])

    def bands(self, methods: Sequence[str] = tuple(SOLVERS), by: str = "n_terms") -> pd.DataFrame:
        """The 10%, 50% and 90% points of the error over repeats, by N_D or by ``n_nonzero``."""
        bands = {}
        for method in methods:
            curves = [path.reset_index().groupby(by)["error"].last() for path in self.paths[method]]
            # A solver that has stopped keeps its last fit.
            errors = pd.concat(curves, axis=1).sort_index().ffill()
            bands[method] = errors.quantile([0.1, 0.5, 0.9], axis=1).T.set_axis(
                ["low", "median", "high"], axis=1
            )
        return pd.concat(bands, names=["method", by])

    def summary(self) -> pd.DataFrame:
        """Medians over repeats, at the size that cross-validation chose."""
        sizes = {
            method: np.median([(fit.n_terms_, len(fit.terms())) for fit in fits], axis=0)
            for method, fits in self.fits.items()
        }
        table = pd.DataFrame(sizes, index=["terms picked", "distinct terms"]).T
        return table.assign(**{"test error": self.errors.median()})

    def headline(self, suffix: str = "") -> dict[str, float]:
        """The three solvers' median errors, named as the columns of a sweep."""
        medians = self.errors.median()
        return {f"error_{SOLVERS[name]['solver']}{suffix}": medians[name] for name in SOLVERS}

    def ablation(self) -> str:
        """What each ingredient does, as a Markdown list. Needs the ``VARIANTS``."""

        def effect(having: str, lacking: str) -> str:
            solver = having.split(",")[0]
            return f"{solver} has an error {self.ratio(having, lacking).in_words} its error without"

        return (
            f"- **With the ranking,** {effect('Rank-PCE', 'Rank-PCE, plain correlation')}. "
            f"{effect('OMP, ranked', 'OMP')}.\n"
            f"- **With the penalty,** {effect('Rank-PCE', 'Rank-PCE, no penalty')}. "
            f"{effect('OMP, penalised', 'OMP')}.\n"
            f"- **With a least-squares refit,** {effect('Rank-PCE, refit', 'Rank-PCE')}. "
            f"{effect('LARS, refit', 'LARS')}."
        )


def compare(
    inputs: Inputs, splits: Sequence[Split], methods: Methods = SOLVERS, **settings: Any
) -> Comparison:
    """Fit every method to every split, in parallel, with the ``SparsePCE`` ``settings``.

    All methods choose their size by the same cross-validation of the training runs.
    """
    jobs = (
        joblib.delayed(_fit)(SparsePCE(inputs, **{**settings, **options}), split)
        for options in methods.values()
        for split in splits
    )
    results = iter(joblib.Parallel(n_jobs=-1)(jobs))
    fits, paths = {}, {}
    for method in methods:
        fits[method], paths[method] = map(list, zip(*(next(results) for _ in splits), strict=True))
    return Comparison(fits, paths)


def _fit(model: SparsePCE, split: Split) -> tuple[SparsePCE, pd.DataFrame]:
    model.fit(split.X_train, split.y_train)
    return model, model.error_path(split.X_test, split.y_test)
