"""An analogue of the first paper's CO2 case: two continuous and four categorical inputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from stratauq import flow
from stratauq.cases.claims import Measure, between, solver_verdict
from stratauq.cases.comparison import LARS, OMP, RANK, STATED, Comparison, compare
from stratauq.cases.runs import remake, simulated
from stratauq.cases.splits import Split, table_splits
from stratauq.cases.verdicts import Ratio, Verdict
from stratauq.inputs import Categorical, Inputs, sample

N_RUNS, N_TEST = 998, 748
YEARS = 30.0
SIZE_M = (3200.0, 40.0, 100.0)
SHAPE = (160, 20)
WELL_POSITION = 0.4  # of the length: the groundwater carries the plume toward the far end
STEPS = {"max_change": 0.05, "max_step_days": 120.0}
REDUCED = ["permeability_md", "relperm"]

# Rounded curves of the kind that Bennion and Bachu (2008) measured on Alberta cores, in no order of
# effect. Arguments: the exponents of CO2 and of brine, and CO2's end point.
FAMILIES = {
    "A": flow.Corey(3.2, 2.9, 0.33, residual=0.56, max_trapped=0.30),
    "B": flow.Corey(1.7, 1.3, 0.53, residual=0.20, max_trapped=0.10),
    "C": flow.Corey(5.0, 1.8, 0.54, residual=0.29, max_trapped=0.35),
    "D": flow.Corey(2.2, 2.1, 0.12, residual=0.66, max_trapped=0.15),
    "E": flow.Corey(2.8, 1.7, 0.26, residual=0.42, max_trapped=0.30),
    "F": flow.Corey(1.3, 1.2, 0.13, residual=0.43, max_trapped=0.25),
}
ENTRY_PRESSURE_BAR = {"none": 0.0, "weak": 0.05, "strong": 0.2}

INPUTS: Inputs = {
    "porosity": stats.uniform(0.15, 0.15),
    "permeability_md": stats.loguniform(50, 1000),
    "gradient": Categorical([0.001, 0.01]),
    "relperm": Categorical(list(FAMILIES)),
    "capillary": Categorical(list(ENTRY_PRESSURE_BAR)),
    "kv_over_kh": Categorical([0.1, 0.5, 1.0]),
}
BASE = {
    "porosity": 0.2,
    "permeability_md": 300.0,
    "gradient": 0.01,
    "relperm": "E",
    "capillary": "weak",
    "kv_over_kh": 0.1,
}


def simulate(
    row: Mapping[str, Any], years: ArrayLike, shape: tuple[int, int] = SHAPE, **options: Any
) -> flow.Storage:
    """Inject for two years into the aquifer that ``row`` describes, and report at ``years``."""
    corey = replace(
        FAMILIES[row["relperm"]], entry_pressure_bar=ENTRY_PRESSURE_BAR[row["capillary"]]
    )
    aquifer = flow.Aquifer(
        row["permeability_md"],
        row["porosity"],
        row["kv_over_kh"],
        row["gradient"],
        corey,
        shape=shape,
        size_m=SIZE_M,
    )
    return flow.co2_storage(aquifer, years, well_position=WELL_POSITION, **(STEPS | options))


def model(row: Mapping[str, Any]) -> dict[str, float]:
    """Tonnes in the gas phase, and tonnes that left the section, at ``row["years"]``."""
    run = simulate(row, row["years"])
    return {
        "gas_tonnes": run.gas_phase.iloc[-1],
        "escaped_tonnes": run.inventory["escaped"].iloc[-1],
    }


def design(years: float = YEARS, n_runs: int = N_RUNS) -> pd.DataFrame:
    """Independent random draws. More runs extend fewer."""
    return sample(INPUTS, n_runs, "random", 0).assign(years=years)


def runs(years: float = YEARS, n_train: int = N_RUNS - N_TEST) -> pd.DataFrame:
    """As many runs as the paper had, or more if ``n_train`` needs them."""
    return simulated("co2", model, design(years, max(N_RUNS, n_train + N_TEST)))


def reordered(seed: int) -> Inputs:
    """The same laws, with the levels of each category listed in a random order."""
    rng = np.random.default_rng(seed)
    return {
        name: Categorical(rng.permutation(np.array(law.levels)).tolist())
        if isinstance(law, Categorical)
        else law
        for name, law in INPUTS.items()
    }


def splits(table: pd.DataFrame, case: str, n_train: int, n_repeats: int, seed: int) -> list[Split]:
    """Random splits of the runs, with the inputs of the "reduced" or the "full" case."""
    X = table[REDUCED if case == "reduced" else list(INPUTS)]
    return table_splits(X, table["gas_tonnes"], n_train, n_repeats, seed, (N_RUNS, N_TEST))


def compare_solvers(splits: list[Split], **options: Any) -> Comparison:
    """The solvers on the paper's basis, in which levels sit at Chebyshev nodes."""
    inputs = {name: INPUTS[name] for name in splits[0].X_train}
    return compare(inputs, splits, categories="chebyshev", **options)


def verdicts(reduced: Comparison, full: Comparison) -> list[Verdict]:
    """The paper's claims. To converge faster is to have the lower error over its range of N_D."""
    pairs = (RANK, OMP), (RANK, LARS)

    def leads(measure: Measure) -> list[Ratio]:
        """Rank-PCE's error over each rival's: in the full case, over that in the reduced."""
        return [
            Ratio.of(
                f"{RANK} / {rival}, full over reduced",
                *(measure.errors(x, RANK) / measure.errors(x, rival) for x in (full, reduced)),
            )
            for rival in (OMP, LARS)
        ]

    claims = {
        "In the reduced case, Rank-PCE converges fastest": ("7(a)", between(reduced, *pairs)),
        "In the full case, Rank-PCE converges fastest": ("7(b)", between(full, *pairs)),
        "Its lead is greater in the full case": ("7(b)", leads),
    }
    return [
        solver_verdict(
            claim, f"CO₂ section, on Fig. {figure}", "analogue", "lower", test, full, [STATED]
        )
        for claim, (figure, test) in claims.items()
    ]


def reproduce() -> None:
    """Remake this case's table in data/."""
    remake("co2", model, design())
