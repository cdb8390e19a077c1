"""An analogue of the first paper's CO2 case: two continuous and four categorical inputs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from stratauq import flow
from stratauq.cases.comparison import Comparison
from stratauq.cases.runs import remake, simulated
from stratauq.cases.verdicts import Ratio, Verdict, judge
from stratauq.inputs import Categorical, Inputs, sample

N_RUNS, N_TEST = 998, 748
YEARS = 30.0
SIZE_M = (3200.0, 40.0, 100.0)
STEPS = {"max_change": 0.02, "max_step_days": 20.0}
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
    row: Mapping[str, Any], years: ArrayLike, shape: tuple[int, int] = (80, 16), **options: Any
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
    return flow.co2_storage(aquifer, years, well_position=0.4, **(STEPS | options))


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


def verdicts(reduced: Comparison, full: Comparison, n_terms: int) -> list[Verdict]:
    """The paper's claims. To converge faster is to have the lower error at ``n_terms``."""
    found = []
    for name, comparison in (("reduced", reduced), ("full", full)):
        ratios = [comparison.ratio("Rank-PCE", rival, at=n_terms) for rival in ("OMP", "LARS")]
        found.append(
            judge(f"In the {name} case, Rank-PCE converges fastest", ratios, "lower", "analogue")
        )
    totals = pd.DataFrame([fit.sobol()["total"] for fit in full.fits["Rank-PCE"]]) + 1e-12
    lead = Ratio.of(
        "lesser of their total indices / greatest other",
        totals[REDUCED].min(axis=1),
        totals.drop(columns=REDUCED).max(axis=1),
    )
    claim = "Permeability and relative permeability matter most"
    return [*found, judge(claim, [lead], "higher", "analogue")]


def reproduce() -> None:
    """Remake this case's table in data/."""
    remake("co2", model, design())
