"""An analogue of the second paper's case: CO2 injected into uncertain channels."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from stratauq import flow
from stratauq.cases.runs import data_dir, remake, simulated
from stratauq.fields import channel_image, quilt
from stratauq.inputs import Inputs, sample

SHAPE, WELL = (101, 101), (50, 50)
N_RUNS = 1500
TONNES_PER_YEAR = 300_000.0
PROXY: dict[str, Any] = {"blocks": 36, "n_steps": 12}

PARAMETERS: Inputs = {
    "sand_md": stats.loguniform(200, 1000),
    "mud_md": stats.loguniform(1, 10),
    "sand_porosity": stats.uniform(0.18, 0.12),
    "mud_porosity": stats.uniform(0.05, 0.10),
    "ky_over_kx": stats.uniform(0.5, 0.5),
    "compressibility": stats.uniform(7e-5, 8e-5),
    "brine_cp": stats.uniform(0.47, 0.33),
    "co2_cp": stats.uniform(0.03, 0.035),
    "residual_brine": stats.uniform(0.2, 0.4),
    "co2_end_point": stats.uniform(0.12, 0.42),
    "co2_exponent": stats.uniform(1.3, 3.7),
    "brine_exponent": stats.uniform(1.2, 1.7),
}


@cache
def training_image() -> NDArray:
    """The stored image: channels are 1 and floodplain 0."""
    return np.load(data_dir() / "channel_image.npy")


def realization(number: int) -> NDArray:
    """One field of facies, with the well in a channel."""
    return quilt(training_image(), SHAPE, wells={WELL: 1}, random_state=number)


def realizations(count: int = N_RUNS) -> NDArray:
    """The first ``count`` fields."""
    jobs = map(joblib.delayed(realization), range(count))
    return np.array(joblib.Parallel(-1, prefer="threads")(jobs))


def inject(row: Mapping[str, Any], facies: NDArray, **options: Any) -> flow.Injection:
    """One year of injection into ``facies``, with the parameters of ``row``."""
    exponents = row["co2_exponent"], row["brine_exponent"]
    return flow.co2_injection(
        np.where(facies, row["sand_md"], row["mud_md"]),
        np.where(facies, row["sand_porosity"], row["mud_porosity"]),
        tonnes_per_year=row["tonnes_per_year"],
        compressibility_per_bar=row["compressibility"],
        ky_over_kx=row["ky_over_kx"],
        corey=flow.Corey(*exponents, row["co2_end_point"], residual=row["residual_brine"]),
        fluids=flow.Fluids(co2_viscosity_cp=row["co2_cp"], brine_viscosity_cp=row["brine_cp"]),
        **options,
    )


def model(row: Mapping[str, Any]) -> dict[str, float]:
    """The build-up at the well after a year, and the coarse grid's at three times."""
    facies = realization(row["realization"])
    early, middle, last = inject(row, facies, **PROXY).build_up_bar.reshape(3, -1)[:, -1]
    build_up = inject(row, facies).build_up_bar[-1]
    return {"build_up_bar": build_up, "proxy": last, "proxy_early": early, "proxy_middle": middle}


def design(tonnes_per_year: float = TONNES_PER_YEAR) -> pd.DataFrame:
    """A Latin hypercube of the parameters, each row with a realization of its own."""
    points = sample(PARAMETERS, N_RUNS, "lhs", 0)
    return points.assign(realization=range(N_RUNS), tonnes_per_year=tonnes_per_year)


def runs(tonnes_per_year: float = TONNES_PER_YEAR) -> pd.DataFrame:
    """The reference runs."""
    return simulated("channels", model, design(tonnes_per_year))


def reproduce() -> None:
    """Remake this case's image and table in data/."""
    np.save(data_dir() / "channel_image.npy", channel_image())
    remake("channels", model, design())
