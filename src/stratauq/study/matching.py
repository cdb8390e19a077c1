"""``--observed``: from the runs' priors and a table of observations to a posterior."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stratauq import forecast
from stratauq.errors import some
from stratauq.forecast import History, Members, Observed, Population, Posterior
from stratauq.formats import DESIGN, SUGGESTED
from stratauq.inputs import is_text
from stratauq.runs import Runs, Table, read_observations, simulated_observations
from stratauq.study.fitting import Prior, Study
from stratauq.study.laws import realization_sets
from stratauq.study.sections import read_study

BEST_SHOWN = 10  # runs, or realizations
CONSTANT_ERROR = 0.01  # of the runs' range: a declared constant is observed as closely as this


def observed_in(runs: Runs, observed: Table) -> tuple[Observed, list[str]]:
    """The observations beside what the runs and the proxy give for them, and notes on them."""
    table = read_observations(observed)
    found = simulated_observations(table, runs)
    notes = list(table.attrs["notes"])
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
    if not study.runs.has_population:
        observed = replace(observed, proxy=None)
    proxies = _output_proxies(study, priors, data_have_proxy=observed.proxy is not None)
    has_proxy = bool(proxies) or observed.proxy is not None
    points = _proxy_points(study, priors) if has_proxy else _drawn_points(study, priors)
    ids = None if runs.realizations is None else runs.realizations.rename(runs.realization)
    members = Members(points.without(first.failing).table, proxies, study.coordinates, ids)
    ensembles = {name: prior.ensemble for name, prior in priors.items()}
    seed = study.settings["seed"]
    posterior = forecast.condition(ensembles, _with_constants(observed, runs), members, seed)

    laws = first.ensemble.fit.space.laws
    names = [name for name in runs.inputs if name in laws and name in members.table]
    inputs, levels = posterior.marginals(members.table[names])
    design = _rows_to_run(runs, posterior) if has_proxy else _points_to_run(study, first, posterior)
    design = design.drop_duplicates().head(len(posterior.points)).reset_index(drop=True)
    return posterior, History(
        observations=posterior.observations[: len(observed.table)],
        surprise=posterior.surprise,
        conflict=posterior.conflict,
        trust=posterior.trust,
        best_runs=_best_runs(runs, posterior),
        best_realizations=_best_realizations(runs, posterior),
        inputs=inputs,
        levels=levels,
        prior_draws=members.table[names].reset_index(drop=True),
        posterior_draws=posterior.inputs[names].reset_index(drop=True),
        design=design.assign(**{DESIGN: SUGGESTED}),
    )


def _output_proxies(
    study: Study, priors: Mapping[str, Prior], data_have_proxy: bool
) -> dict[str, pd.DataFrame]:
    """A proxy that helps no output, and that the data lack, would only thin the points."""
    useful = data_have_proxy or any(x.worth and x.worth.used for x in priors.values())
    if not (useful and study.runs.has_population):
        return {}
    proxies = {name: study.runs.outputs[name].proxy for name in priors}
    return {name: x[priors[name].actual.columns] for name, x in proxies.items() if x is not None}


def _proxy_points(study: Study, priors: Mapping[str, Prior]) -> Population:
    """The proxy's population, with its columns that a fit may read."""
    assert study.runs.population is not None
    table = study.runs.population[study.sampled]
    for prior in priors.values():
        table = table.join(prior.population.table.filter(regex="^proxy:"))
    return Population(table)


def _drawn_points(study: Study, priors: Mapping[str, Prior]) -> Population:
    """From the laws of a fit that reads no proxy, if there is one. With no inputs, one point."""
    if study.inputs.columns.empty:
        return Population(pd.DataFrame(index=[0]))
    plain = [x for x in priors.values() if not x.population.sampled]
    fit = (plain or list(priors.values()))[0].ensemble.fit
    return Population.of(fit, forecast.SINGLE_POINTS, study.settings["seed"])


def _with_constants(observed: Observed, runs: Runs) -> Observed:
    """The field has the value that an input is declared to have, so that is observed too."""
    names = [name for name in runs.fixed if not is_text(runs.inputs[name])]
    if not names:
        return observed
    known = runs.inputs[names].astype(float)
    values = [runs.fixed[name] for name in names]
    errors = CONSTANT_ERROR * np.ptp(known.to_numpy(), axis=0)
    rows = pd.DataFrame({"name": names, "value": values, "error": errors, "link": 0.0})
    proxy = observed.proxy
    if proxy is not None and runs.population is not None:
        proxy = pd.concat([proxy, runs.population[names].astype(float)], axis=1)
    table = pd.concat([observed.table, rows], ignore_index=True)
    return Observed(table, pd.concat([observed.runs, known], axis=1), proxy)


def _best_runs(runs: Runs, posterior: Posterior) -> pd.DataFrame:
    best = posterior.runs[:BEST_SHOWN]
    folders = None if runs.folders is None else runs.folders[best.index]
    table = pd.DataFrame({"run": runs.labels[best.index], "misfit": best, "folder": folders})
    return table.reset_index(drop=True)


def _best_realizations(runs: Runs, posterior: Posterior) -> pd.DataFrame | None:
    """Each by its best run or, if it has none, by the best prediction for it."""
    if runs.realizations is None:
        return None
    table = pd.DataFrame(
        {"realization": runs.realizations, "misfit": posterior.runs, "simulated": True}
    )
    if runs.realization in posterior.members:
        ids = posterior.members[runs.realization]
        others = pd.DataFrame({"realization": ids, "misfit": posterior.misfits, "simulated": False})
        table = pd.concat([table, others[~ids.isin(runs.realizations)]], ignore_index=True)
    table = table.dropna().sort_values("misfit", kind="stable").drop_duplicates("realization")
    return table.head(BEST_SHOWN).reset_index(drop=True)


def _rows_to_run(runs: Runs, posterior: Posterior) -> pd.DataFrame:
    """The likeliest rows of a proxy's population that have no full run."""
    table = posterior.members.drop(index=runs.inputs.index, errors="ignore")
    return table.loc[:, ~table.columns.astype(str).str.startswith("proxy:")]


def _points_to_run(study: Study, first: Prior, posterior: Posterior) -> pd.DataFrame:
    """Posterior points, with every column that a run of the study needs."""
    if first.model is None or first.model.proxy:
        return pd.DataFrame()
    runs, path = study.runs, study.settings.get("inputs")
    table = first.model.completed(posterior.points).assign(**runs.fixed)
    table = table.assign(**posterior.points.filter(runs.laws or ()))
    sets = realization_sets(read_study(path)) if isinstance(path, str | Path) else []
    # A realization that is no input of the fit takes, in turn, those of the best runs.
    if runs.realizations is not None and runs.realization in set(sets) - set(table):
        best = runs.realizations[posterior.runs.index].unique()[:BEST_SHOWN]
        table[runs.realization] = np.resize(best, len(table))
    return table
