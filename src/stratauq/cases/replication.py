"""Every chapter's verdicts under several seeds, which data/verdicts.json holds."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from stratauq.cases import analytic, channel_forecasts, channels, co2, waterflood_solvers
from stratauq.cases.comparison import STOPPED, Comparison, compare
from stratauq.cases.runs import data_dir
from stratauq.cases.splits import fresh_splits
from stratauq.cases.verdicts import Verdict
from stratauq.cases.waterflood import Physics
from stratauq.cases.waterflood_solvers import SEEDS
from stratauq.fields import KernelPCA
from stratauq.inputs import Inputs

# The chapters' defaults, as far as a verdict depends on them.
_SIZES = {"n_train": 200, "n_large": 2000, "max_terms": 100, "n_repeats": 20}
DEFAULTS: dict[str, dict[str, Any]] = {
    "ishigami": {**_SIZES, "degree": 10, "a": 7.0, "b": 0.1},
    "ackley": {**_SIZES, "degree": 8, "n_inputs": 10, "half_width": 5.0},
    "waterflood": {"n_train": 750, "modes": [5, 15, 45], "degree": 5, "max_terms": 100}
    | {"n_repeats": waterflood_solvers.N_REPEATS, **asdict(Physics())},
    "co2": {"n_train": 250, "years": co2.YEARS, "degree": 10, "max_terms": 50, "n_repeats": 30},
    "channels": {"n_train": 50, "n_components": 50, "n_repeats": 30}
    | {"tonnes_per_year": channels.TONNES_PER_YEAR},
}


def is_default(chapter: str, parameters: Mapping[str, Any]) -> bool:
    """Whether a chapter's ``parameters`` are its defaults, apart from the seed."""
    return all(parameters[name] == value for name, value in DEFAULTS[chapter].items())


def stored(chapter: str) -> list[Verdict]:
    """A chapter's verdicts at its defaults."""
    rows = json.loads((data_dir() / "verdicts.json").read_text())[chapter]
    return list(map(Verdict.from_plain, rows))


def with_seeds(
    chapter: str, verdicts: Sequence[Verdict], parameters: Mapping[str, Any]
) -> list[Verdict]:
    """``verdicts`` with the stored outcomes of other seeds, if those are for these parameters."""
    if not is_default(chapter, parameters):
        return list(verdicts)
    found = []
    for verdict, known in zip(verdicts, stored(chapter), strict=True):
        outcomes = dict(zip(SEEDS, known.seeds, strict=True))
        outcomes[parameters["seed"]] = verdict.outcome
        found.append(replace(verdict, seeds=tuple(outcomes.values())))
    return found


def judged(chapter: str) -> list[Verdict]:
    """A chapter's verdicts, computed under each seed. Only the first gets our stricter test."""
    judges: dict[str, Callable[[Mapping[str, Any], int], list[Verdict]]] = {
        "ishigami": partial(_analytic, "Ishigami", analytic.ishigami, analytic.ishigami_inputs()),
        "ackley": partial(_analytic, "Ackley", analytic.ackley, analytic.ackley_inputs()),
        "waterflood": _waterflood,
        "co2": _co2,
        "channels": _channels,
    }
    by_seed = [judges[chapter](DEFAULTS[chapter], seed) for seed in SEEDS]
    return [
        replace(same[0], seeds=tuple(x.outcome for x in same))
        for same in zip(*by_seed, strict=True)
    ]


def reproduce() -> None:
    """Remake data/verdicts.json."""
    found = {chapter: list(map(asdict, judged(chapter))) for chapter in DEFAULTS}
    (data_dir() / "verdicts.json").write_text(json.dumps(found, indent=1) + "\n")


def _options(given: Mapping[str, Any], seed: int) -> dict[str, Any]:
    stopped = STOPPED if seed == SEEDS[0] else ()
    return {"degree": given["degree"], "max_terms": given["max_terms"], "stopped": stopped}


def _analytic(
    title: str, function: Callable, inputs: Inputs, given: Mapping[str, Any], seed: int
) -> list[Verdict]:
    def compared(n_train: int, n_repeats: int) -> Comparison:
        splits = fresh_splits(inputs, function, n_train, n_repeats, seed)
        return compare(inputs, splits, **_options(given, seed))

    few = compared(given["n_train"], given["n_repeats"])
    many = compared(given["n_large"], analytic.large_repeats(given["n_repeats"]))
    return analytic.verdicts(title, few, many, as_in_paper=True)


def _waterflood(given: Mapping[str, Any], seed: int) -> list[Verdict]:
    sizes = given["n_train"], given["degree"], given["max_terms"]
    settings = waterflood_solvers.Settings(*sizes, seed, stopped=seed == SEEDS[0])
    few = waterflood_solvers.compared(min(given["modes"]), Physics(), settings)
    many = waterflood_solvers.compared(max(given["modes"]), Physics(), settings)
    return waterflood_solvers.verdicts(few, many, waterflood_solvers.other_physics())


def _co2(given: Mapping[str, Any], seed: int) -> list[Verdict]:
    table = co2.runs()
    sizes = given["n_train"], given["n_repeats"], seed
    reduced, full = (
        co2.compare_solvers(co2.splits(table, case, *sizes), **_options(given, seed))
        for case in ("reduced", "full")
    )
    return co2.verdicts(reduced, full)


def _channels(given: Mapping[str, Any], seed: int) -> list[Verdict]:
    scores = KernelPCA(given["n_components"]).fit(channels.realizations()).scores_
    contest = channel_forecasts.Contest.of(channels.runs(), list(channels.PARAMETERS), scores)
    variants = channel_forecasts.VARIANTS
    return channel_forecasts.verdicts(
        contest.run([given["n_train"]], given["n_repeats"], seed, variants)
    )
