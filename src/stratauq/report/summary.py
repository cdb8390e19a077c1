"""The numbers of summary.json."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stratauq.charts import setting_text
from stratauq.forecast import (
    PERCENTILES,
    Case,
    Failures,
    Figures,
    Findings,
    History,
    Option,
    Outlook,
    Sweep,
    grade,
)
from stratauq.report import cautions, comparisons
from stratauq.report.answers import DOUBTFUL, MEANINGS
from stratauq.report.reading import Reading, runs_used, unexplained
from stratauq.report.study_tables import law_text

KEYS = [str(p) for p in PERCENTILES]
NO_SKILL = "; the surrogate has no predictive skill, so this is the plain sample"
CONSTANT = "the output is constant"


def summary(outlook: Outlook) -> dict[str, Any]:
    """As JSON holds it, with null for an undefined figure."""
    readings = [Reading(found, outlook) for found in outlook.outputs.values()]
    entries = {
        "runs": outlook.runs,
        "runs_used": runs_used(outlook),
        "inputs": {name: law_text(law) for name, law in outlook.laws.items()},
        "laws": "declared" if outlook.declared else "taken from the runs",
        "explored": outlook.explored,
        "columns": outlook.roles,
        "notes": _notes(readings),
        "settings": outlook.settings,
        "decisions": outlook.decisions,
        "cases": {f"{x.probability}": _case(x) for x in outlook.cases},
        "outputs": {x.found.name: _output(x) for x in readings},
    }
    if outlook.history:
        entries["history"] = _history(outlook.history)
    return _plain(entries)


def _notes(readings: list[Reading]) -> list[str]:
    outlook = readings[0].outlook
    settings = [
        f"The forecast is for {setting_text({name: at})}." for name, at in outlook.settings.items()
    ]
    said = list(cautions.unexplored(outlook))
    for reading in readings:
        said += [*cautions.suspects(reading), *cautions.short_runs(reading)]
    alerts = [x.text for x in comparisons.conflict(outlook)]
    return [*alerts, *outlook.notes, *settings, *(x.text for x in said)]


def _trust(reading: Reading, word: str, skilled: bool) -> str:
    if word == "constant":
        return CONSTANT
    if unexplained(reading.outlook):
        return f"weak: {DOUBTFUL}"
    return f"{word}: {MEANINGS[word]}" + ("" if skilled else NO_SKILL)


def _output(reading: Reading) -> dict[str, Any]:
    found = reading.found
    skilled = found.ensemble.skilled
    trust = [_trust(reading, *pair) for pair in zip(reading.grades, skilled, strict=True)]
    counts = [len(x.runs) for x in found.ensemble.forecasts]
    entry: dict[str, Any] = {
        "unit": found.unit,
        "runs_used": len(found.actual),
        **_figures(found, found.figures),
        "plain_sample": _figures(found, found.plain) | {"runs": _shaped(found, counts)},
        "trust": _shaped(found, trust),
        "overall_trust": _trust(reading, _usual_grade(reading), bool(skilled.any())),
        **_fit(found),
        "suspects": found.suspects,
        "failed": [],
        "next_runs": reading.outlook.next_runs.to_dict("records"),
    }
    if found.times:
        entry["times"] = found.times
        entry["times_left_out"] = found.times_left_out
        entry["reached"] = found.reached
    else:
        entry["representative_runs"] = _nearest_runs(found)
    return entry | _optional(found, reading.outlook)


def _optional(found: Findings, outlook: Outlook) -> dict[str, Any]:
    """The keys that only some outputs have."""
    entry: dict[str, Any] = {}
    shares = found.sensitivity
    if shares is not None:
        entry["shapley" if "shapley" in shares else "sobol"] = {
            name: dict(zip(shares, [_shaped(found, x) for x in rows.to_numpy().T], strict=True))
            for name, rows in shares.groupby("input", sort=False)
        }
    if found.prior:
        entry["prior"] = _figures(found, found.prior)
    if found.check:
        entry["check"] = asdict(found.check)
    if found.options:
        entry["options"] = [_option(found, option) for option in found.options]
    if found.sweeps:
        entry["sweeps"] = {sweep.name: _sweep(sweep) for sweep in found.sweeps}
    if found.precision:
        entry["precision"] = asdict(found.precision)
    if found.proxy:
        entry["proxy"] = asdict(found.proxy)
    if outlook.realizations is not None:
        entry["representative_realizations"] = [
            {"id": name, "weight": weight} for name, weight in outlook.realizations.items()
        ]
    if found.failures:
        entry |= _failures(found, found.failures)
    return entry


def _shaped(found: Findings, values: Any) -> Any:
    """``values`` has one for each time. A single output gives its one alone."""
    return values if found.times else values[0]


def _by_quantile(found: Findings, cases: NDArray) -> dict[str, Any]:
    """``cases`` has the shape (times, cases, ...)."""
    return {key: _shaped(found, cases[:, k]) for k, key in enumerate(KEYS)}


def _figures(found: Findings, figures: Figures) -> dict[str, Any]:
    entry = {
        "mean": _shaped(found, figures.mean),
        "variance": _shaped(found, figures.variance),
        "quantiles": _by_quantile(found, figures.quantiles),
        "error_bars": _by_quantile(found, np.stack([figures.low, figures.high], axis=-1)),
    }
    if figures.exceedance:
        entry["exceedance"] = asdict(figures.exceedance)
    return entry


def _usual_grade(reading: Reading) -> str:
    if not reading.varies.any():
        return "constant"
    return grade(float(np.median(reading.found.figures.looseness[reading.varies])))


def _nearest_runs(found: Findings) -> dict[str, Any]:
    values = found.actual.iloc[:, 0]
    nearest = {}
    for key, quantile in zip(KEYS, found.figures.quantiles[0], strict=True):
        row = (values - quantile).abs().idxmin()
        nearest[key] = {"run": found.labels[row], "value": values[row]}
    return nearest


def _option(found: Findings, option: Option) -> dict[str, Any]:
    gap = option.difference
    names = ("mean", "low", "high", "chance_higher", "told_apart")
    difference = {name: _shaped(found, getattr(gap, name)) for name in names}
    difference["quantiles"] = _by_quantile(found, gap.quantiles)
    entry = {"at": option.at, **_figures(found, option.figures), "difference": difference}
    if option.prior:
        entry["prior"] = _figures(found, option.prior)
    return entry


def _sweep(sweep: Sweep) -> dict[str, Any]:
    return {
        "time": sweep.time,
        "highest": sweep.highest,
        "lowest": sweep.lowest,
        "settings": sweep.table.index.tolist(),
        **sweep.table.to_dict("list"),
    }


def _failures(found: Findings, failures: Failures) -> dict[str, Any]:
    worst: dict[str, dict[str, Any]] = {}
    for side, case in failures.worst_cases.items():
        worst[side] = {"quantiles": _by_quantile(found, case.quantiles)}
        if case.exceedance is not None:
            worst[side]["exceedance"] = case.exceedance
    pattern = failures.pattern
    return {
        "failed": [{"run": run, "reason": reason} for run, reason in failures.runs],
        "failures": {
            "follow": pattern.name if pattern else None,
            "where": str(pattern) if pattern else None,
            "share_described": 1 - failures.share,
        },
        "if_failed_were": worst,
    }


def _fit(found: Findings) -> dict[str, Any]:
    model = found.model
    if model is None:
        names = ("q2", "linear_q2", "overall_q2", "overall_linear_q2", "unexplained")
        return dict.fromkeys(names) | {"members": {}}
    return {
        "q2": model.q2_,
        "linear_q2": model.linear_q2_,
        "overall_q2": found.overall(model.q2_),
        "overall_linear_q2": found.overall(model.linear_q2_),
        "members": model.weights_.to_dict(),
        "unexplained": model.unexplained_,
    }


def _case(case: Case) -> dict[str, Any]:
    return {name: value for name, value in asdict(case).items() if name != "probability"}


def _history(history: History) -> dict[str, Any]:
    best = history.best_realizations
    return {
        "observations": history.observations.to_dict("records"),
        "unexplained": history.unexplained,
        "conflict": history.conflict,
        "surprise": history.surprise,
        "trust": history.trust,
        "best_runs": history.best_runs.to_dict("records"),
        "best_realizations": None if best is None else best.to_dict("records"),
        "inputs": history.inputs.to_dict("index"),
        "levels": history.levels.to_dict("records"),
    }


def _plain(value: Any) -> Any:
    """In the types that JSON has."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value.astype(object), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else str(value)
