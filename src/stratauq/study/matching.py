"""``--observed``: from the runs' priors and a table of observations to a posterior."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stratauq import forecast
from stratauq.errors import some
from stratauq.forecast import (
    MOST_LEVELS,
    PERCENTILES,
    History,
    Members,
    Observed,
    Population,
    Posterior,
)
from stratauq.inputs import Categorical, is_text
from stratauq.runs import Runs, Table, read_observations, simulated_observations
from stratauq.study.designs import DESIGN, SUGGESTED
from stratauq.study.fitting import Prior, Study
from stratauq.study.laws import realization_sets
from stratauq.study.sections import read_study

BEST_SHOWN, DESIGN_POINTS = 10, 20
CONSTANT_ERROR = 0.01  # of the runs' range: a declared constant is observed as closely as this


def observed_in(runs: Runs, observed: Table) -> tuple[Observed, list[str]]:
    """The observations beside what the runs and the proxy give for them, and notes on them."""
    table = read_observations(observed)
    found, notes = simulated_observations(table, runs), list(table.attrs["notes"])
    lacking = found.runs.isna().any(axis=1) & found.runs.notna().any(axis=1)
    if lacking.any():
        left = some(runs.labels[lacking.index[lacking]])
        notes.append(f"Runs {left} lack some observations, so the history is matched without them.")
    return Observed(found.table, found.runs, found.proxy), notes


def matched(
    study: Study, priors: Mapping[str, Prior], observed: Observed
) -> tuple[Posterior, History]:
    """The posterior of every output, and all else that the observations say."""
    runs, first = study.runs, next(iter(priors.values()))
    if not study.has_population:
        observed = replace(observed, proxy=None)
    members = _members(study, priors, observed.proxy is not None)
    ensembles = {name: prior.ensemble for name, prior in priors.items()}
    found = forecast.condition(
        ensembles, _with_constants(observed, runs), members, study.settings["seed"]
    )
    laws = {x: law for x, law in first.ensemble.fit.space.laws.items() if x in runs.inputs}
    names = [name for name in runs.inputs if name in laws and name in members.table]
    before, after = members.table[names], next(iter(found.ensembles.values())).inputs[names]
    levelled = [name for name in names if isinstance(laws[name], Categorical)]
    best = found.runs[:BEST_SHOWN]
    folders = None if runs.folders is None else runs.folders[best.index]
    return found, History(
        observations=found.observations[: len(observed.table)],
        surprise=found.surprise,
        conflict=found.conflict,
        trust=found.trust,
        best_runs=pd.DataFrame(
            {"run": runs.labels[best.index], "misfit": best, "folder": folders}
        ).reset_index(drop=True),
        best_realizations=_best_realizations(runs, found),
        inputs=_quantiles(before.drop(columns=levelled), after.drop(columns=levelled)),
        levels=_shares(before[levelled], after[levelled]),
        prior_draws=before.reset_index(drop=True),
        posterior_draws=after.reset_index(drop=True),
        design=_design(
            study, first, found, finite=bool(members.proxies) or observed.proxy is not None
        ),
    )


def _members(study: Study, priors: Mapping[str, Prior], data_have_proxy: bool) -> Members:
    """A proxy's population if there is one, and else points from the laws."""
    runs, first = study.runs, next(iter(priors.values()))
    proxies = {
        name: proxy[prior.actual.columns]
        for name, prior in priors.items()
        if (proxy := runs.outputs[name].proxy) is not None and study.has_population
    }
    # A proxy that is of no use to any output, and that the data lack, would only thin the points.
    proxies = (
        proxies if data_have_proxy or any(x.worth and x.worth.used for x in priors.values()) else {}
    )
    if runs.population is not None and (proxies or data_have_proxy):
        table = runs.population[study.sampled]
        for prior in priors.values():  # with the proxy's columns, which a fit may read
            table = table.join(prior.population.table.filter(regex="^proxy:"))
        points = Population(table)
    elif study.inputs.columns.empty:
        points = Population(pd.DataFrame(index=[0]))
    else:
        fit = next((x.ensemble.fit for x in priors.values() if not x.population.sampled), None)
        points = Population.of(
            fit or first.ensemble.fit, forecast.SINGLE_POINTS, study.settings["seed"]
        )
    ids = None if runs.realizations is None else runs.realizations.rename(runs.realization)
    return Members(points.without(first.failing).table, proxies, study.coordinates, ids)


def _with_constants(observed: Observed, runs: Runs) -> Observed:
    """The field has the value that an input is declared to have, so that is observed too."""
    names = [name for name in runs.fixed if not is_text(runs.inputs[name])]
    if not names:
        return observed
    known, values = runs.inputs[names].astype(float), [runs.fixed[name] for name in names]
    errors = CONSTANT_ERROR * np.ptp(known.to_numpy(), axis=0)
    rows = pd.DataFrame({"name": names, "value": values, "error": errors, "link": 0.0})
    proxy = observed.proxy
    if proxy is not None and runs.population is not None:
        proxy = pd.concat([proxy, runs.population[names].astype(float)], axis=1)
    table = pd.concat([observed.table, rows], ignore_index=True)
    return Observed(table, pd.concat([observed.runs, known], axis=1), proxy)


def _best_realizations(runs: Runs, found: Posterior) -> pd.DataFrame | None:
    """Each by its best run or, if it has none, by the best prediction for it."""
    if runs.realizations is None:
        return None
    tables = [pd.DataFrame({"realization": runs.realizations, "misfit": found.runs})]
    if runs.realization in found.members:
        ids = found.members[runs.realization]
        others = pd.DataFrame({"realization": ids, "misfit": found.misfits})
        tables.append(others[~ids.isin(runs.realizations)])
    table = pd.concat([x.assign(simulated=x is tables[0]) for x in tables], ignore_index=True)
    table = table.dropna().sort_values("misfit", kind="stable").drop_duplicates("realization")
    return table.head(BEST_SHOWN).reset_index(drop=True)


def _quantiles(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            f"{side}_p{100 * p:.0f}": draws.astype(float).quantile(p)
            for side, draws in (("prior", before), ("posterior", after))
            for p in PERCENTILES
        }
    )
    ranges = [table[f"{side}_p90"] - table[f"{side}_p10"] for side in ("posterior", "prior")]
    return table.assign(width=ranges[0] / ranges[1].replace(0, np.nan)).rename_axis("input")


def _shares(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (name, level, float((before[name] == level).mean()), float((after[name] == level).mean()))
        for name in before
        if before[name].nunique() <= MOST_LEVELS
        for level in sorted(before[name].unique().tolist(), key=str)
    ]
    return pd.DataFrame(rows, columns=["input", "level", "prior", "posterior"])


def _design(study: Study, first: Prior, found: Posterior, finite: bool) -> pd.DataFrame:
    """Posterior points, or the likeliest rows of a proxy's population that were not yet run."""
    runs, path = study.runs, study.settings.get("inputs")
    if finite:
        table = found.members.drop(index=runs.inputs.index, errors="ignore")
        table = table.loc[:, ~table.columns.astype(str).str.startswith("proxy:")]
    elif first.model is None or first.model.proxy:
        table = pd.DataFrame()
    else:
        table = first.model.features_.completed(found.points).assign(**runs.fixed)
        table = table.assign(**found.points.filter(runs.laws or ()))
        sets = realization_sets(read_study(path)) if isinstance(path, str | Path) else []
        if runs.realizations is not None and runs.realization in set(sets) - set(table):
            best = runs.realizations[found.runs.index].unique()[:BEST_SHOWN]
            table[runs.realization] = np.resize(best, len(table))
    table = table.drop_duplicates().head(DESIGN_POINTS).reset_index(drop=True)
    return table.assign(**{DESIGN: SUGGESTED})
