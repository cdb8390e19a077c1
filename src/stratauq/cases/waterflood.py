"""The first paper's waterflood: a quarter five-spot whose ln k is a Karhunen-Loeve series."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from stratauq import flow
from stratauq.cases.comparison import Comparison, Split, compare, table_splits
from stratauq.cases.runs import remake, simulated
from stratauq.cases.verdicts import ROUGH_MARGIN, Ratio, Verdict, judge
from stratauq.fields import KarhunenLoeve
from stratauq.inputs import sample

SHAPE, CELL_M = (64, 64), 10.0
MODES = (5, 15, 45)
N_RUNS, N_TEST = 1000, 250
PRINTED_ENERGY = {5: 0.9898, 15: 0.9948, 45: 0.9972}  # as in the paper
PROXY: dict[str, Any] = {"blocks": 28, "n_steps": 30, "steps_per_pressure": 5}


@dataclass(frozen=True)
class Physics:
    """The variance of ln k and the oil-to-water viscosity ratio are ours; the length is stated."""

    log_variance: float = 1.0
    length_m: float = 160.0
    viscosity_ratio: float = 5.0


OTHER_PHYSICS = {
    "variance of ln k 0.25": Physics(log_variance=0.25),
    "variance of ln k 4": Physics(log_variance=4.0),
    "viscosity ratio 2": Physics(viscosity_ratio=2.0),
    "viscosity ratio 20": Physics(viscosity_ratio=20.0),
    "correlation length 16 L": Physics(length_m=10_240.0),
}


@lru_cache(maxsize=8)
def expansion(physics: Physics, n_modes: int | None) -> KarhunenLoeve:
    """The modes of ln k, with k in mD."""
    return KarhunenLoeve(
        SHAPE, physics.length_m, cell_size=CELL_M, n_modes=n_modes, variance=physics.log_variance
    )


def flood(coordinates: ArrayLike, physics: Physics, **options: Any) -> flow.Flood:
    """Flood the field that has these coordinates."""
    log_k = expansion(physics, np.size(coordinates)).inverse_transform(coordinates)
    return flow.waterflood(np.exp(log_k), oil_viscosity_cp=physics.viscosity_ratio, **options)


def model(row: Mapping[str, Any]) -> dict[str, float]:
    """The oil rate at 0.6 pore volumes, the breakthrough time, and the coarse grid's oil rate."""
    physics = _physics(row)
    coordinates = [value for name, value in row.items() if name.startswith("mode")]
    run = longer = flood(coordinates, physics)
    while np.isnan(longer.breakthrough_pvi):
        longer = flood(coordinates, physics, pvi=2 * longer.pvi[-1])
    return {
        "oil_rate": run.oil_rate[-1],
        "breakthrough_days": longer.breakthrough_days,
        "proxy": flood(coordinates, physics, **PROXY).oil_rate[-1],
    }


def design(n_modes: int, physics: Physics, n_runs: int = N_RUNS) -> pd.DataFrame:
    """Independent standard normal coordinates. More runs extend fewer."""
    return sample(expansion(physics, n_modes).inputs, n_runs, "random", n_modes).assign(
        **vars(physics)
    )


def runs(n_modes: int, physics: Physics, n_train: int = N_RUNS - N_TEST) -> pd.DataFrame:
    """The paper's thousand runs, or more if ``n_train`` needs them."""
    points = design(n_modes, physics, max(N_RUNS, n_train + N_TEST))
    return simulated(f"waterflood_{n_modes}", model, points)


def splits(
    table: pd.DataFrame, output: str, n_train: int, n_repeats: int, seed: int
) -> list[Split]:
    """Random splits, with the normal coordinates mapped to [-1, 1] for a Legendre basis."""
    X = 2 * special.ndtr(table.filter(like="mode")) - 1
    return table_splits(X, table[output], n_train, n_repeats, seed, (N_RUNS, N_TEST))


def compare_solvers(
    table: pd.DataFrame, output: str, n_train: int, n_repeats: int, seed: int, **settings: Any
) -> Comparison:
    """The three solvers on random splits of ``table``, with these ``SparsePCE`` settings."""
    inputs = dict.fromkeys(table.filter(like="mode"), stats.uniform(-1, 2))
    return compare(inputs, splits(table, output, n_train, n_repeats, seed), **settings)


def verdicts(fewest: pd.DataFrame, most: pd.DataFrame) -> list[Verdict]:
    """The claims about the solvers, from their errors (repeats by solvers) at 5 and 45 modes."""

    def ratio(errors: pd.DataFrame, method: str, rival: str) -> Ratio:
        return Ratio.of(f"{method} / {rival}", errors[method], errors[rival])

    last = [ratio(most, "LARS", rival) for rival in ("Rank-PCE", "OMP")]
    growth = [Ratio.of("most / fewest modes", most["Rank-PCE"], fewest["Rank-PCE"])]
    setup: Any = "assumed parameters"
    return [
        judge(
            "With few modes, Rank-PCE and OMP are alike",
            [ratio(fewest, "Rank-PCE", "OMP")],
            "alike",
            setup,
        ),
        judge(
            "With many modes, Rank-PCE beats OMP", [ratio(most, "Rank-PCE", "OMP")], "lower", setup
        ),
        judge("With many modes, LARS comes last", last, "higher", setup),
        judge("The error grows with the number of modes", growth, "higher", setup),
    ]


def size_verdict(errors: pd.Series, output: pd.Series) -> Verdict:
    """The claim of an error of about 5% of the mean, read as a root-mean-square error."""
    share = np.sqrt(errors * output.var()) / output.mean()
    ratio = Ratio.of("(RMS error / mean) / 5%", share, 0.05)
    claim = "The error is at most about 5% of the mean output"
    return judge(claim, [ratio], "no higher", "assumed parameters", ROUGH_MARGIN)


def robustness() -> dict[str, list[Verdict]]:
    """The verdicts under each of ``OTHER_PHYSICS``, for the oil rate at the paper's sizes."""
    table = simulated("waterflood_robustness", _solver_errors, _robustness_design())
    found = {}
    for label, physics in OTHER_PHYSICS.items():
        rows = table[(table[list(vars(physics))] == vars(physics).values()).all(axis=1)]
        found[label] = verdicts(*(errors for _, errors in rows.groupby("n_modes")))
    return found


def reproduce() -> None:
    """Remake this case's tables in data/."""
    for n_modes in MODES:
        remake(f"waterflood_{n_modes}", model, design(n_modes, Physics()))
    for physics in OTHER_PHYSICS.values():
        for n_modes in MODES[::2]:
            runs(n_modes, physics)  # into the cache, once for all repeats
    remake("waterflood_robustness", _solver_errors, _robustness_design())


def _physics(row: Mapping[str, Any]) -> Physics:
    return Physics(**{field.name: row[field.name] for field in fields(Physics)})


def _robustness_design() -> pd.DataFrame:
    return pd.DataFrame(
        {**vars(physics), "n_modes": n_modes, "seed": seed}
        for physics in OTHER_PHYSICS.values()
        for n_modes in MODES[::2]
        for seed in range(5)
    )


def _solver_errors(row: Mapping[str, Any]) -> dict[str, float]:
    table = runs(row["n_modes"], _physics(row))
    comparison = compare_solvers(table, "oil_rate", 750, 1, row["seed"], degree=5, max_terms=100)
    return comparison.errors.iloc[0].to_dict()
