"""One surrogate and one forecast for each output, with or without its proxy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stratauq import forecast
from stratauq.errors import ColumnError
from stratauq.forecast import Ensemble, Figures, Fitted, Pattern, Population, ProxyWorth
from stratauq.formats import SUGGESTED
from stratauq.inputs import encode, infer_laws
from stratauq.runs import Output, Runs, counted_as_fair
from stratauq.stacking import AutoSurrogate
from stratauq.study.realizations import field_coordinates

FEWEST_REACHING = 5  # runs at a time, for its P10 and P90 to mean anything
WORTHWHILE = 1.2  # a proxy must save this factor of runs, since a useless one may by luck


@dataclass(frozen=True)
class Prior:
    """One output before any history, with each input over its whole law.

    ``actual`` has the runs that were fitted, ``failing`` says where the others lie, and ``model``
    is None if there is nothing to fit them on.
    """

    actual: pd.DataFrame
    failing: Pattern | None
    model: AutoSurrogate | None
    population: Population
    ensemble: Ensemble
    worth: ProxyWorth | None = None


@dataclass(frozen=True)
class Study:
    """The runs, and how to fit them.

    If the realizations have fields, ``inputs`` has their ids too, ``coordinates`` places them, and
    ``notes`` says how.
    """

    runs: Runs
    settings: Mapping[str, Any]
    inputs: pd.DataFrame
    coordinates: dict[str, pd.DataFrame]
    notes: list[str]

    @classmethod
    def of(cls, runs: Runs, settings: Mapping[str, Any]) -> Study:
        """``settings`` holds the keywords of ``analyze``."""
        if "fields" not in settings:
            return cls(runs, settings, runs.inputs, {}, [])
        if (name := runs.realization) is None:
            raise ColumnError(
                f"{runs.place} has no ids to match the fields to. Name them with --id."
            )
        inputs = runs.inputs.assign(**{name: runs.realizations})
        keyword, shape, active = [settings.get(x) for x in ("keyword", "shape", "active")]
        coordinates, note = field_coordinates(
            settings["fields"], inputs[name], keyword, shape, active, settings["progress"]
        )
        return cls(runs, settings, inputs, {name: coordinates}, [note])

    @property
    def laws(self) -> dict[str, Any] | None:
        """The declared ones. An input that is declared constant is fitted as it varied."""
        runs = self.runs
        return runs.laws and runs.laws | infer_laws(runs.inputs[list(runs.fixed)])

    @property
    def sampled(self) -> pd.Series:
        """Whether each row, of the runs or of a proxy's population, was drawn from the laws."""
        return self.runs.design != SUGGESTED

    def priors(self) -> dict[str, Prior]:
        """Of every output, on the same points where they have the same laws."""
        encode(self.inputs, self.laws or {}, declared=True)  # refuses a run outside its law
        found: dict[str, Prior] = {}
        for name, output in self.runs.outputs.items():
            prior = self._without_proxy(name, output, found)
            if output.proxy is not None and (self.runs.has_population or prior.model is None):
                prior = self._better_with_proxy(name, output.proxy, prior)
            found[name] = prior
        return found

    def plain_figures(self, actual: pd.DataFrame, threshold: float | None = None) -> Figures:
        """What the fair runs say on their own; or all of them, if too few are fair."""
        fair = actual[counted_as_fair(self.sampled[actual.index].to_numpy())]
        return forecast.plain_figures(fair if fair.count().all() else actual, threshold)

    def _without_proxy(self, name: str, output: Output, earlier: Mapping[str, Prior]) -> Prior:
        values, seed = output.values, self.settings["seed"]
        failed = values.isna().all(axis=1)
        actual = values.loc[~failed, values.count() >= min(FEWEST_REACHING, values.count().max())]
        failing = forecast.failure_pattern(self.runs.inputs, failed)
        has_series = any(x.times for x in self.runs.outputs.values())
        size = forecast.SERIES_POINTS if has_series else forecast.SINGLE_POINTS
        if self.inputs.columns.empty:
            groups = actual.index if self.runs.groups is None else self.runs.groups[actual.index]
            fair = self.sampled[actual.index].to_numpy()
            model, fit = None, Fitted.plain(actual, pd.factorize(groups)[0], fair)
            blank = pd.DataFrame(index=range(size))
            points = Population(blank, finite=False, estimated=True, runs_alone=True)
        else:
            model = self._fit(name, actual, pd.DataFrame())
            fit = model.fitted_
            points = Population.of(_twin(fit, earlier), size, seed).without(failing)
        points = replace(points, donors=self._donors)
        return Prior(actual, failing, model, points, forecast.propagate(fit, points, seed))

    def _better_with_proxy(self, name: str, proxy: pd.DataFrame, without: Prior) -> Prior:
        assert self.runs.population is not None
        proxy = proxy[without.actual.columns].rename(
            columns=lambda time: f"proxy:{name}" if time == name else f"proxy:{name}@{time}"
        )
        model = self._fit(name, without.actual, proxy)
        table = self.runs.population.join(proxy)[self.sampled]
        points = Population(table, donors=self._donors, sampled=True).without(without.failing)
        ensemble = forecast.propagate(model.fitted_, points, self.settings["seed"])
        skilled = bool(ensemble.skilled.any())
        if without.model is None:
            rival = self.plain_figures(without.actual)
        else:
            rival = Figures.of(without.ensemble.forecasts)
        gain = Figures.of(ensemble.forecasts).gain_over(rival) if skilled else 1.0
        taken = without.model is None or gain > WORTHWHILE
        lacking = int(points.table[proxy.columns].isna().all(axis=1).sum())
        explained = float(np.nanmean(model.q2_))
        worth = ProxyWorth(len(points.table), lacking, explained, gain, taken and skilled)
        if taken:
            return Prior(without.actual, without.failing, model, points, ensemble, worth)
        return replace(without, worth=worth)

    def _fit(self, name: str, actual: pd.DataFrame, proxy: pd.DataFrame) -> AutoSurrogate:
        model = AutoSurrogate(
            self.laws,
            correlations=self.settings.get("correlations"),
            proxy=list(proxy) or None,
            fields=self.coordinates or None,
            bounds=self.settings.get("bounds", {}).get(name),
            progress=self.settings["progress"],
            random_state=self.settings["seed"],
        )
        rows = actual.index
        y = actual if actual.shape[1] > 1 else actual.iloc[:, 0]
        groups = None if self.runs.groups is None else self.runs.groups[rows]
        model.fit(self.inputs.loc[rows].join(proxy), y, groups, self.sampled[rows])
        model.output_label_ = name
        return model.set_params(progress=False)  # for the fits that it makes later

    @property
    def _donors(self) -> pd.Index:
        return self.inputs.index[self.sampled[self.inputs.index]]


def _twin(fit: Fitted, earlier: Mapping[str, Prior]) -> Fitted:
    """An earlier fit with the same laws, so that the two share points and their draws are joint."""
    for other in (prior.ensemble.fit for prior in earlier.values()):
        same_runs = set(other.inputs.index) == set(fit.inputs.index)
        if set(other.needs) == set(fit.needs) and (same_runs or not fit.estimated):
            return other
    return fit
