"""The one list of runs to make next: more of a fair sample.

Points chosen to lower the surrogate's variance forecast no better than those of the same Sobol
sequence, and cannot correct the surrogate as a fair sample does (benchmarks/bench_calibration.py).
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stratauq.ensembles import choose
from stratauq.forecast import Findings, Population
from stratauq.formats import CHOSEN, DESIGN, SAMPLE, SUGGESTED
from stratauq.runs import Runs
from stratauq.study.designs import Designer
from stratauq.study.laws import declared_laws
from stratauq.study.sections import read_study

NEXT_RUNS = 10
SPARE = 10  # times as many points are drawn, since some may lie where runs fail


def next_runs(
    runs: Runs, outputs: Mapping[str, Findings], settings: Mapping[str, Any]
) -> pd.DataFrame:
    """A design that ``stratauq run`` takes, with a column that says whether it is a fair draw."""
    rng = np.random.default_rng(settings["seed"])
    if runs.has_population:
        return _among_proxies(runs, rng)
    first = next(iter(outputs.values()))
    fields = first.model.fields or {}
    study = settings.get("inputs")
    if runs.laws and isinstance(study, str | Path) and not fields:
        drawn = _continued(Path(study), int(runs.fair.sum()))
    else:
        drawn = _from_fitted_laws(runs, first)
    for name, coordinates in fields.items():
        drawn[name] = np.resize(_unused_first(coordinates.index, runs, rng), len(drawn))
    table = drawn
    for found in outputs.values():
        if found.failures:
            table = Population(table).without(found.failures.pattern).table
    laws_are_known = bool(runs.laws) or runs.inputs.columns.empty  # and not guessed from the runs
    fair = laws_are_known and len(table) == len(drawn)
    table = table.drop_duplicates().head(NEXT_RUNS).reset_index(drop=True)
    return table.assign(**{DESIGN: SAMPLE if fair else SUGGESTED})


def _from_fitted_laws(runs: Runs, found: Findings) -> pd.DataFrame:
    seed = runs.count + 1  # so that the next analysis, with more runs, draws other points
    points = Population.of(found.ensemble.fit, SPARE * NEXT_RUNS, seed).table
    table = found.model.completed(points)
    if runs.laws:
        return table.assign(**points.filter(runs.laws))
    # An inferred law's tails may hold values that the simulator cannot take.
    seen = runs.inputs.select_dtypes("number").filter(table.columns)
    return table.assign(**{x: table[x].clip(seen[x].min(), seen[x].max()) for x in seen})


def _unused_first(ids: pd.Index, runs: Runs, rng: np.random.Generator) -> pd.Index:
    """The realizations in random order, but those that have been run come last."""
    shuffled = ids[rng.permutation(len(ids))]
    return shuffled[np.argsort(shuffled.isin(runs.realizations), kind="stable")]


def _continued(path: Path, done: int) -> pd.DataFrame:
    """The points of the study's own sequence that follow the first ``done``."""
    study = read_study(path)
    points = Designer(study, *declared_laws(study)).draw(done + SPARE * NEXT_RUNS)
    return pd.DataFrame([point.inputs for point in points[done:]])


def _among_proxies(runs: Runs, rng: np.random.Generator) -> pd.DataFrame:
    """Members of the population that have no full run yet, chosen as ``run`` would choose them."""
    population = runs.population
    assert population is not None
    proxies = [
        x.proxy.add_prefix(f"{name}@") for name, x in runs.outputs.items() if x.proxy is not None
    ]
    values = pd.concat([population[[]], *proxies], axis=1)
    done = population.index.get_indexer(runs.inputs.index).tolist()
    new = choose(values, len(done) + NEXT_RUNS, done, rng)[len(done) :]
    return population.iloc[new].reset_index(drop=True).assign(**{DESIGN: CHOSEN})
