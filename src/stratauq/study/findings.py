"""All that is said of one output."""

from dataclasses import replace
from typing import Any

import pandas as pd

from stratauq import forecast
from stratauq.errors import InputError
from stratauq.forecast import Ensemble, Exceedance, Figures, Findings, Option, Posterior, Sweep
from stratauq.study.decisions import Decisions
from stratauq.study.fitting import Prior, Study

EFFECTS_SHOWN = 6
LEAST_EFFECT = 0.01  # of the variance
SWEEP_POINTS = 2048  # of the population, at each setting across a decision's range


def findings(
    study: Study,
    name: str,
    prior: Prior,
    posterior: Posterior | None,
    decisions: Decisions,
    threshold: float | None,
) -> Findings:
    """The forecast at the usual setting and after any history, with what stands beside it."""
    runs, seed, actual = study.runs, study.settings["seed"], prior.actual
    if threshold is not None and actual.dropna().empty:
        raise InputError(
            f"No run has {name!r} at every time, so none has a peak to set beside the threshold. "
            f"Leave the threshold out, or forecast one time, such as {name}@{actual.columns[-1]}."
        )
    after = None if posterior is None else posterior.ensembles[name]
    ensemble = after or prior.ensemble
    options: list[Option] = []
    if decisions.options:
        ensemble, options = _options(prior, after, decisions, threshold, seed)
        figures, before = options[0].figures, options[0].prior
    elif after is None:
        figures, before = _prior_figures(prior, threshold, seed), None
    else:
        figures, before = _figures(after, threshold), _prior_figures(prior, threshold, seed)
    plain = study.plain_figures(actual, threshold)
    sensitivity, effects = _what_matters(study, prior, decisions.usual)
    population = replace(prior.population, estimated=True) if after else prior.population
    output = runs.outputs[name]
    return Findings(
        name=name,
        unit=output.unit,
        model=prior.model,
        ensemble=ensemble,
        actual=actual,
        labels=runs.labels[actual.index],
        figures=figures,
        plain=plain,
        sensitivity=sensitivity,
        effects=effects,
        failures=_failures(study, prior, ensemble, figures),
        suspects=runs.labels[ensemble.fit.suspects()].tolist(),
        proxy=prior.worth,
        times_left_out=output.values.columns.difference(actual.columns, sort=False).tolist(),
        precision=forecast.precision(ensemble, figures, plain, population),
        prior=before,
        check=None if posterior is None else posterior.checks[name],
        options=options if len(options) > 1 else [],
        sweeps=[_sweep(prior, after, decisions, x, seed) for x in decisions.ranges],
    )


def _figures(ensemble: Ensemble, threshold: float | None) -> Figures:
    """A threshold is for the peak of a series."""
    if threshold is None:
        return Figures.of(ensemble.forecasts)
    peak = forecast.peak_of(ensemble) if ensemble.fit.times else ensemble.forecast
    return Figures.of(ensemble.forecasts, Exceedance.of(peak, threshold))


def _prior_figures(prior: Prior, threshold: float | None, seed: int) -> Figures:
    """Here the runs' own peaks can correct the forecast of a peak."""
    ensemble = prior.ensemble
    if threshold is None or not ensemble.fit.times:
        return _figures(ensemble, threshold)
    peaks = ensemble.fit.derived(lambda series: series.max(axis=1))
    peak = forecast.propagate(peaks, prior.population, seed).forecast
    return Figures.of(ensemble.forecasts, Exceedance.of(peak, threshold))


def _options(
    prior: Prior, after: Ensemble | None, decisions: Decisions, threshold: float | None, seed: int
) -> tuple[Ensemble, list[Option]]:
    """The draws at the first setting, and the figures at each."""
    given = prior.ensemble.fit, decisions.options, prior.population
    before = forecast.compare(*given, seed=seed)
    found = before if after is None else forecast.compare(*given, after, seed)
    return found.ensembles[0], [
        Option(
            setting,
            _figures(found.ensembles[k], threshold),
            found.difference(k),
            None if after is None else _figures(before.ensembles[k], threshold),
        )
        for k, setting in enumerate(decisions.options)
    ]


def _sweep(
    prior: Prior, after: Ensemble | None, decisions: Decisions, name: str, seed: int
) -> Sweep:
    """Any other decisions stay at their usual setting."""
    fit, population = prior.ensemble.fit, prior.population
    settings = [decisions.usual | {name: value} for value in decisions.ranges[name]]
    if not population.finite:
        population = replace(population, table=population.table[:SWEEP_POINTS])
    if after is not None:
        few = after.inputs[:SWEEP_POINTS], after.values[:SWEEP_POINTS, -1:]
        after = Ensemble(*few, after.forecasts[-1:], after.skilled[-1:], fit.last())
    found = forecast.compare(fit.last(), settings, population, after, seed)
    return found.sweep(name, fit.times[-1] if fit.times else None)


def _what_matters(
    study: Study, prior: Prior, setting: dict[str, Any]
) -> tuple[pd.DataFrame | None, list[pd.DataFrame]]:
    """Shares of the prior's variance at the ``setting``, and the leading inputs' main effects."""
    model, points = prior.model, prior.ensemble.inputs
    if model is None or study.inputs.columns.difference(list(setting)).empty:
        return None, []
    if model.proxy:
        model = model.without_proxy(points[~points.index.duplicated()])
    fit = model.fitted_.at(setting) if setting else model.fitted_
    if not fit.space.laws:
        return None, []
    labels = {name: x for name, x in model.input_labels_.items() if name not in setting}
    table = forecast.variance_shares(fit, names=list(labels), seed=model.seed_)
    shown: list[str] = []
    if not fit.times and prior.ensemble.skilled.any():
        shares = table["shapley" if "shapley" in table else "total"].sort_values(ascending=False)
        shown = [x for x in shares.index[shares > LEAST_EFFECT] if x not in study.coordinates]
    effects = [forecast.main_effect(fit, name) for name in shown[:EFFECTS_SHOWN]]
    return table.rename(index=labels, level="input"), effects


def _failures(
    study: Study, prior: Prior, ensemble: Ensemble, figures: Figures
) -> forecast.Failures | None:
    runs, actual = study.runs, prior.actual
    failed = ~runs.inputs.index.isin(actual.index)
    early = dict.fromkeys(actual.index[actual.iloc[:, -1].isna()], "stopped early")
    reasons = runs.reasons.fillna("no output")[failed].to_dict() | early
    listed = [(runs.labels[row], reason) for row, reason in reasons.items()]
    share, forecasts = float(failed.mean()), ensemble.forecasts
    return forecast.Failures.of(listed, share, prior.failing, forecasts, figures.exceedance)
