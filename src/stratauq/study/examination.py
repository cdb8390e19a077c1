"""From a checked table of runs to findings: priors, then a posterior, then the options."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from stratauq import forecast
from stratauq.errors import InputError
from stratauq.forecast import Case, Findings, Outlook, Posterior
from stratauq.runs import Runs
from stratauq.study.decisions import Decisions
from stratauq.study.findings import findings
from stratauq.study.fitting import Study
from stratauq.study.matching import matched, observed_in
from stratauq.study.next_runs import next_runs

REPRESENTATIVE_FIELDS = 5
# A low, mid or high case should also be near the setting, and fit the history. The worst run by
# either pays as much as one that is half of the distribution away from its percentile.
HANDICAP = 0.25


def examine(runs: Runs, thresholds: Mapping[str, float], settings: Mapping[str, Any]) -> Outlook:
    """Fit and forecast each output of ``runs``. ``settings`` holds the keywords of ``analyze``."""
    decisions = Decisions.of(runs, settings)
    given = settings.get("observed")
    observed, notes = (None, []) if given is None else observed_in(runs, given)
    study = Study.of(runs, settings)
    try:
        priors = study.priors()
        posterior, history = (None, None) if observed is None else matched(study, priors, observed)
        outputs = {
            name: findings(study, name, prior, posterior, decisions, thresholds.get(name))
            for name, prior in priors.items()
        }
    except InputError as error:
        raise type(error)(f"{runs.place}: {error}") from None
    first = next(iter(priors.values())).ensemble.fit
    standing = None
    for coordinates in study.coordinates.values():  # of one column at most
        count = min(REPRESENTATIVE_FIELDS, len(coordinates))
        standing = forecast.representatives(coordinates, count)
    can_suggest = runs.has_population or not study.inputs.columns.empty
    return Outlook(
        outputs=outputs,
        runs=runs.count,
        roles=runs.roles | dict.fromkeys(study.coordinates, "field"),
        notes=[*runs.notes, *study.notes, *notes],
        laws={x: first.space.laws[x] for x in runs.inputs if x in first.space.laws},
        declared=bool(runs.laws),
        explored=forecast.explored_shares(first),
        next_runs=next_runs(runs, outputs, settings) if can_suggest else pd.DataFrame(),
        realizations=standing,
        settings=decisions.usual,
        decisions=decisions.chosen,
        cases=_cases(runs, outputs, posterior, decisions),
        history=history,
    )


def _cases(
    runs: Runs, outputs: Mapping[str, Findings], posterior: Posterior | None, decisions: Decisions
) -> list[Case]:
    """The low, the mid and the high run. A series counts by its last time."""
    values = pd.DataFrame({name: x.actual.iloc[:, -1] for name, x in outputs.items()}).dropna()
    if values.empty:
        return []
    handicap = decisions.remoteness(runs.inputs)
    if posterior is not None:
        handicap += posterior.runs.rank(pct=True).reindex(handicap.index, fill_value=1) ** 2
    finals = {name: x.ensemble.forecasts[-1] for name, x in outputs.items()}
    return [
        Case(
            probability,
            runs.labels[place.name],
            None if runs.folders is None else runs.folders[place.name],
            values.loc[place.name].to_dict(),
            (100 * place).to_dict(),
            {name: runs.inputs[name][place.name] for name in decisions.usual},
        )
        for probability, place in forecast.nearest_runs(values, finals, HANDICAP * handicap).items()
    ]
