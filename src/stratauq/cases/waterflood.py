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
from stratauq.cases.runs import remake, simulated
from stratauq.cases.splits import Split, table_splits
from stratauq.fields import KarhunenLoeve
from stratauq.inputs import Inputs, sample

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
    physics = physics_of(row)
    coordinates = [value for name, value in row.items() if name.startswith("mode")]
    run = flood(coordinates, physics)
    longer = run  # until the water breaks through
    while np.isnan(longer.breakthrough_pvi):
        longer = flood(coordinates, physics, pvi=2 * longer.pvi[-1])
    return {
        "oil_rate": run.oil_rate[-1],
        "breakthrough_days": longer.breakthrough_days,
        "proxy": flood(coordinates, physics, **PROXY).oil_rate[-1],
    }


def design(n_modes: int, physics: Physics, n_runs: int = N_RUNS) -> pd.DataFrame:
    """Independent standard normal coordinates. More runs extend fewer."""
    points = sample(expansion(physics, n_modes).inputs, n_runs, "random", random_state=n_modes)
    return points.assign(**vars(physics))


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


def uniform_inputs(n_modes: int) -> Inputs:
    """The laws of the mapped coordinates."""
    return dict.fromkeys(expansion(Physics(), n_modes).inputs, stats.uniform(-1, 2))


def physics_of(row: Mapping[str, Any]) -> Physics:
    """The physics that a row of a design holds."""
    return Physics(**{field.name: row[field.name] for field in fields(Physics)})


def reproduce() -> None:
    """Remake this case's tables in data/."""
    for n_modes in MODES:
        remake(f"waterflood_{n_modes}", model, design(n_modes, Physics()))
