"""Sparse solvers side by side on the same runs: at equal N_D, and each stopped by itself."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd

from stratauq.cases.splits import Split
from stratauq.cases.verdicts import Ratio
from stratauq.chaos import SparsePCE
from stratauq.errors import InputError, LimitError
from stratauq.inputs import Inputs

type Methods = Mapping[str, Mapping[str, Any]]
type Sizes = tuple[int, int]  # a range of N_D, ends included

RANK, PROSE, OMP = "Rank-PCE", "Rank-PCE, prose", "OMP"
LARS, THEIR_LARS = "LARS", "LARS, scikit-learn"
SOLVERS: Methods = {
    RANK: {"solver": "rank-released"},
    OMP: {"solver": "omp"},
    LARS: {"solver": "lars"},
}
# Each changes one thing, to tell the effects of ranking, penalty and refit apart.
VARIANTS: Methods = {
    "Rank-PCE, plain correlation": {"solver": "rank-released", "ranking": "correlation"},
    "Rank-PCE, least squares": {"solver": "rank-released", "refit": True},
    "OMP, ranked": {"solver": "omp", "ranking": "released"},
    "LARS, refit": {"solver": "lars", "refit": True},
}
STOPPED = (*SOLVERS, PROSE)
STEP = 5  # Rank-PCE's N_D moves by whole blocks
STATED: Sizes = (5, 50)  # the only range of N_D in the paper's text, which gives it for CO2
FURTHER: Sizes = (55, 100)
CAPS = (500, 2000, 5000)  # on N_D: the next is tried if cross-validation comes near one
NEAR_CAP = 0.6  # the search looks half as far again past its best


@dataclass(frozen=True)
class Comparison:
    """Test errors, with a row for each repeat and the columns that ``scores`` names."""

    table: pd.DataFrame

    @property
    def is_stopped(self) -> bool:
        """Whether every solver was also stopped by cross-validation."""
        return all(f"{method}|stopped" in self.table for method in STOPPED)

    def curves(self, method: str) -> pd.DataFrame:
        """A method's errors: repeats by N_D."""
        parts = {name: name.split("|") for name in self.table}
        sizes = {name: int(n) for name, (x, n) in parts.items() if x == method and n.isdigit()}
        return self.table[list(sizes)].rename(columns=sizes).sort_index(axis=1)

    def reached(self, sizes: Sizes) -> Sizes:
        """``sizes``, cut off where the curves end."""
        last = int(self.curves(RANK).columns[-1])
        return min(sizes[0], last), min(sizes[1], last)

    def errors(self, method: str, sizes: Sizes | None = None) -> pd.Series:
        """Each repeat's geometric mean error over ``sizes``, or its error where it stopped."""
        if sizes is None:
            return self.table[f"{method}|stopped"]
        low, high = self.reached(sizes)
        curves = self.curves(method)
        low = max([n for n in curves if n <= low], default=curves.columns[0])  # a whole block
        return np.exp(np.log(curves.loc[:, low : max(low, high)]).mean(axis=1))

    def ratio(self, method: str, rival: str, sizes: Sizes | None = None) -> Ratio:
        """The error of ``method`` over that of ``rival``, paired by repeat."""
        errors = self.errors(method, sizes), self.errors(rival, sizes)
        return Ratio.of(f"{method} / {rival}", *errors)

    def bands(self) -> pd.DataFrame:
        """The 10%, 50% and 90% points of each solver's error over the repeats, by N_D."""
        bands = {}
        for method in (RANK, PROSE, OMP, LARS, THEIR_LARS):
            curves = self.curves(method)
            if not curves.empty:
                points = curves.quantile([0.1, 0.5, 0.9]).T
                bands[method] = points.set_axis(["low", "median", "high"], axis=1)
        return pd.concat(bands, names=["method", "n_terms"])

    def summary(self) -> pd.DataFrame:
        """Medians over the repeats, where cross-validation stopped each solver."""
        medians = self.table.median()
        rows = {
            x: [medians[f"{x}|size"], medians[f"{x}|stopped"]] for x in (RANK, PROSE, OMP, LARS)
        }
        return pd.DataFrame(rows, index=["terms", "test error"]).T

    def headline(self, suffix: str = "") -> dict[str, float]:
        """The stopped solvers' median errors, named as the columns of a sweep."""
        names = {"rank": RANK, "rank_prose": PROSE, "omp": OMP, "lars": LARS}
        return {f"error_{key}{suffix}": self.errors(x).median() for key, x in names.items()}

    def ablation(self, sizes: Sizes) -> str:
        """What each ingredient does over ``sizes``, as a Markdown list. Needs the ``VARIANTS``."""

        def effect(having: str, lacking: str) -> str:
            words = self.ratio(having, lacking, sizes).in_words
            return f"{having.split(',')[0]} has an error {words} its error without"

        return (
            f"- **With the ranking,** {effect(RANK, 'Rank-PCE, plain correlation')}. "
            f"{effect('OMP, ranked', OMP)}.\n"
            f"- **With the penalty in its refit,** {effect(RANK, 'Rank-PCE, least squares')}.\n"
            f"- **With a least-squares refit,** {effect('LARS, refit', LARS)}."
        )


def compare(inputs: Inputs, splits: Sequence[Split], **options: Any) -> Comparison:
    """The ``scores`` of every split, in parallel."""
    jobs = (joblib.delayed(scores)(inputs, split, **options) for split in splits)
    return Comparison(pd.DataFrame(joblib.Parallel(n_jobs=-1)(jobs)))


def scores(
    inputs: Inputs,
    split: Split,
    max_terms: int,
    stopped: Sequence[str] = STOPPED,
    variants: Methods | None = None,
    **settings: Any,
) -> dict[str, float]:
    """Every solver's test errors on one split, with the ``SparsePCE`` ``settings``.

    "OMP|25" is OMP's error at N_D = 25, up to ``max_terms``. For each solver in ``stopped``,
    "OMP|size" is the N_D that its own cross-validation chooses, past ``max_terms`` if it likes, and
    "OMP|stopped" is its error there. The prose Rank-PCE, whose penalties need that search, is
    fitted only if it is among them.
    """
    if max_terms < STEP:
        raise InputError(f"Use max_terms >= {STEP}, which is one block, not {max_terms}.")

    def fit(**options: Any) -> SparsePCE:
        return SparsePCE(inputs, **settings, **options).fit(split.X_train, split.y_train)

    found = {}
    methods = {**SOLVERS, **(variants or {})}
    for method in stopped:
        options = {"solver": "rank"} if method == PROSE else SOLVERS[method]
        for cap in CAPS:
            model = fit(**options, max_terms=None if cap == CAPS[0] else cap)
            if model.n_terms_ < NEAR_CAP * cap:
                break
        found[f"{method}|size"] = model.n_terms_
        found[f"{method}|stopped"] = 1 - model.score(split.X_test, split.y_test)
        if method == PROSE:
            methods[PROSE] = {**options, "l1": model.l1_, "l2": model.l2_}

    length = {"n_terms": max_terms, "max_terms": max_terms}
    models = {method: fit(**options, **length) for method, options in methods.items()}
    # The two forms of LARS are one path until a coefficient crosses zero. Efron's also stands in
    # where scikit-learn's cannot store the basis, and it is the harder rival.
    models[THEIR_LARS] = models[LARS]
    path = models[LARS].expansions_[0].path[:, 1:]
    if np.any(path[1:] * path[:-1] < 0):
        with contextlib.suppress(LimitError):
            models[THEIR_LARS] = fit(solver="lars-sklearn", **length)
    for method, model in models.items():
        errors = model.error_path(split.X_test, split.y_test)["error"]
        # A solver that has run out of terms keeps its last fit.
        found |= {f"{method}|{n}": errors.asof(n) for n in range(STEP, max_terms + 1, STEP)}
    return found
