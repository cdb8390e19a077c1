"""Realizations of the 3-D field play the real one, and the others forecast it from its history."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stratauq import forecast
from stratauq.cases import field
from stratauq.errors import InputError
from stratauq.forecast import PERCENTILES, Fitted, Members, Observed, Population, judged

OIL = f"FOPT@{field.DATES[-1]:%Y-%m-%d}"
METHODS = ("with the proxy", "full runs alone")
RATES = [f"{vector}:{well}" for vector in ("WOPR", "WWPR") for well in field.PRODUCERS]
PRESSURES = [f"WBHP:{well}" for well in field.INJECTORS]
LEAST_RATE_ERROR, PRESSURE_ERROR = 2.0, 2.0  # m3/day and bar
REPORTS_A_YEAR = 2


def split(n_train: int, n_truths: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with ``n_train`` full runs and the proxy of the rest, and truths that it lacks."""
    table = field.runs().sample(frac=1, random_state=seed)
    if n_train + n_truths > len(table):
        raise InputError(f"There are {len(table)} realizations for the runs and the truths.")
    truths, runs = table[:n_truths], table[n_truths:]
    full = runs.filter(regex="^(?!proxy:).*@")
    return runs.drop(columns=full.columns).join(full[:n_train]).sort_index(), truths


def observations(truth: pd.Series, years: float, noise: float, seed: int) -> pd.DataFrame:
    """The wells' rates and pressures with noise. A longer history extends a shorter one."""
    table = pd.MultiIndex.from_product(
        [field.DATES.strftime("%Y-%m-%d"), RATES + PRESSURES], names=["time", "name"]
    ).to_frame(index=False)
    clean = truth[_columns(table)].to_numpy(float)
    of_rates = np.maximum(noise * clean, LEAST_RATE_ERROR)
    errors = np.where(table["name"].isin(RATES), of_rates, PRESSURE_ERROR)
    draws = np.random.default_rng([seed, truth["realization"]]).standard_normal(len(table))
    table = table.assign(value=clean + errors * draws, error=errors)
    return table[: round(REPORTS_A_YEAR * years) * len(RATES + PRESSURES)]


def trials(
    runs: pd.DataFrame, truths: pd.DataFrame, lengths: Sequence[float], noise: float, seed: int
) -> pd.DataFrame:
    """The forecast of the final oil for each method, truth and length of history.

    ``width`` and ``score`` are over those of all the realizations in Flow, which are the prior.
    """
    full = runs.dropna(subset=OIL)
    everything = field.runs()[[OIL]].to_numpy(float)
    fit = Fitted.plain(full[[OIL]], np.arange(len(full)), np.ones(len(full), bool))
    points = Population(pd.DataFrame(index=range(forecast.SERIES_POINTS)), False, runs_alone=True)
    prior = {OIL: forecast.propagate(fit, points, seed)}
    actual = truths[[OIL]].to_numpy(float)
    _, prior_width, prior_score = np.mean([judged(everything, x) for x in actual], axis=0).ravel()
    members = Members(runs[[]], {OIL: runs[[f"proxy:{OIL}"]]}), Members(points.table[:1])
    rows = []
    for method, population in zip(METHODS, members, strict=True):
        for years in lengths:
            for (label, truth), value in zip(truths.iterrows(), actual, strict=True):
                table = observations(truth, years, noise, seed).sort_values(["name", "time"])
                proxy = runs["proxy:" + _columns(table)] if population.proxies else None
                observed = Observed(
                    table.assign(series=table["name"]), full[_columns(table)], proxy
                )
                found = forecast.condition(prior, observed, population, seed)
                draws = found.ensembles[OIL].values
                held, width, score = judged(draws, value).ravel()
                p10, p50, p90 = np.quantile(draws, PERCENTILES)
                rows.append(
                    {"method": method, "years": years, "truth": label}
                    | {"check": found.checks[OIL].held, "held": held}
                    | {"width": width / prior_width, "score": score / prior_score}
                    | {"p10": p10, "p50": p50, "p90": p90}
                )
    return pd.DataFrame(rows)


def _columns(table: pd.DataFrame) -> pd.Series:
    return table["name"] + "@" + table["time"]
