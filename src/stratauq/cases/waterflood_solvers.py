"""The sparse solvers on the waterflood, and the first paper's claims about them."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from stratauq.cases import waterflood
from stratauq.cases.claims import Measure, Test, between, solver_verdict
from stratauq.cases.comparison import LARS, OMP, RANK, STOPPED, Comparison, compare, scores
from stratauq.cases.runs import remake, simulated
from stratauq.cases.splits import Split, require_repeats
from stratauq.cases.verdicts import Expectation, Ratio, Reading, Verdict
from stratauq.cases.waterflood import MODES, Physics
from stratauq.chaos import basis_size

LIVE_TERMS = 100_000  # the errors on a larger basis are read from data/, or computed and cached
N_REPEATS = 6
SEEDS = (0, 1, 2)
LONG = "at the correlation length that fits the printed energies"
OTHER_PHYSICS = {
    LONG: Physics(length_m=10_240.0),
    "with milder rock and oil": Physics(log_variance=0.25, viscosity_ratio=2.0),
    "with harsher rock and oil": Physics(log_variance=4.0, viscosity_ratio=20.0),
}
OTHER_REPEATS = 4
FEWEST_MODES, MOST_MODES = min(MODES), max(MODES)
CLAIMED_ERROR = 0.05  # the paper's MSE, as a share of the mean output


@dataclass(frozen=True)
class Settings:
    """Of one comparison. The sizes and the degree are the paper's."""

    n_train: int = 750
    degree: int = 5
    max_terms: int = 100
    seed: int = 0
    stopped: bool = True


@dataclass(frozen=True)
class Flooded:
    """A comparison on the oil rate, with its variance over its mean, and its mean, in m3/day."""

    comparison: Comparison
    dispersion: float
    mean: float


def compared(
    n_modes: int, physics: Physics, settings: Settings, n_repeats: int = N_REPEATS
) -> Flooded:
    """The solvers on random splits of the runs."""
    if basis_size(n_modes, settings.degree) > LIVE_TERMS:
        return _stored(_design(n_modes, physics, settings, n_repeats))
    splits, moments = _splits(n_modes, physics, settings, n_repeats)
    inputs = waterflood.uniform_inputs(n_modes)
    return Flooded(compare(inputs, splits, **_options(settings, physics)), **moments)


def other_physics() -> dict[str, tuple[Flooded, Flooded]]:
    """The stored comparisons under each of ``OTHER_PHYSICS``, at 5 and at 45 modes."""
    return {
        label: (_stored(_other(label, FEWEST_MODES)), _stored(_other(label, MOST_MODES)))
        for label in OTHER_PHYSICS
    }


# From the comparisons at few and at many modes, each way to test a claim, by name.
_Tests = Callable[[Flooded, Flooded], Mapping[str, Test]]


@dataclass(frozen=True)
class _Claim:
    """``variants`` are the same ``tests`` under another meaning of the paper's words."""

    text: str
    figure: int
    expect: Expectation
    tests: _Tests
    variants: Mapping[str, _Tests] = field(default_factory=dict)


def verdicts(
    fewest: Flooded, most: Flooded, others: Mapping[str, tuple[Flooded, Flooded]]
) -> list[Verdict]:
    """The paper's claims, from the fewest and the most modes, with ``others`` as the doubts."""

    def judged(claim: _Claim) -> Verdict:
        doubts = {label: claim.tests(*pair) for label, pair in others.items()}
        doubts |= {label: tests(fewest, most) for label, tests in claim.variants.items()}
        return solver_verdict(
            claim.text,
            f"Waterflood section, on Fig. {claim.figure}",
            "assumed parameters",
            claim.expect,
            claim.tests(fewest, most),
            most.comparison,
            doubts=lambda deciding: {label: tests[deciding] for label, tests in doubts.items()},
        )

    alike, lead, *rest = map(judged, _claims())
    if LONG in others and lead.stricter:
        ratio = others[LONG][1].comparison.ratio(RANK, OMP)
        lead = replace(lead, stricter_doubts=(Reading.of(LONG, [ratio], "lower", strict=True),))
    return [alike, lead, *rest]


def trial(row: Mapping[str, Any]) -> dict[str, float]:
    """One repeat of one comparison."""
    settings = Settings(**{x.name: row[x.name] for x in fields(Settings)})
    n_modes = row["n_modes"]
    physics = waterflood.physics_of(row)
    splits, moments = _splits(n_modes, physics, settings, row["repeat"] + 1)
    inputs = waterflood.uniform_inputs(n_modes)
    return moments | scores(inputs, splits[-1], **_options(settings, physics))


def design() -> pd.DataFrame:
    """The repeats that data/ holds."""
    parts = [
        _design(MOST_MODES, Physics(), Settings(seed=seed, stopped=seed == SEEDS[0]), N_REPEATS)
        for seed in SEEDS
    ]
    parts += [
        _other(label, n_modes) for label in OTHER_PHYSICS for n_modes in (FEWEST_MODES, MOST_MODES)
    ]
    return pd.concat(parts, ignore_index=True)


def reproduce() -> None:
    """Remake this study's table in data/."""
    for physics in OTHER_PHYSICS.values():
        for n_modes in (FEWEST_MODES, MOST_MODES):
            waterflood.runs(n_modes, physics)  # into the cache, once for all repeats
    remake("waterflood_solvers", trial, design())


def _claims() -> list[_Claim]:
    return [
        _Claim(
            "With few modes, Rank-PCE and OMP are alike",
            4,
            "alike",
            lambda few, _: {"": between(few.comparison, (RANK, OMP))},
        ),
        _Claim(
            "With many modes, Rank-PCE beats OMP",
            4,
            "lower",
            lambda _, many: {"": between(many.comparison, (RANK, OMP))},
        ),
        _Claim(
            "Rank-PCE and OMP do slightly better than LARS",
            4,
            "lower",
            _at_either(lambda x: between(x.comparison, (RANK, LARS), (OMP, LARS))),
        ),
        _Claim(
            "The error grows with the number of modes",
            5,
            "higher",
            lambda few, many: {"": _growth(few, many)},
        ),
        _Claim(
            "The MSE is about 5% of the mean output",
            4,
            "alike",
            _at_either(_size),
            {"if MSE means its root": _at_either(lambda x: _size(x, root=True))},
        ),
    ]


def _at_either(test: Callable[[Flooded], Test]) -> _Tests:
    """For a claim that does not say how many modes it means."""
    return lambda few, many: {"at many modes": test(many), "at few modes": test(few)}


def _growth(few: Flooded, many: Flooded) -> Test:
    def test(measure: Measure) -> list[Ratio]:
        errors = (measure.errors(x.comparison, RANK) * x.dispersion * x.mean for x in (many, few))
        return [Ratio.of("MSE at many modes / at few", *errors)]

    return test


def _size(flooded: Flooded, root: bool = False) -> Test:
    def test(measure: Measure) -> list[Ratio]:
        share = measure.errors(flooded.comparison, RANK) * flooded.dispersion
        if root:
            return [
                Ratio.of(
                    "root of MSE / 5% of the mean", np.sqrt(share / flooded.mean), CLAIMED_ERROR
                )
            ]
        return [Ratio.of("MSE / 5% of the mean", share, CLAIMED_ERROR)]

    return test


def _splits(
    n_modes: int, physics: Physics, settings: Settings, n_repeats: int
) -> tuple[list[Split], dict[str, float]]:
    table = waterflood.runs(n_modes, physics, settings.n_train)
    mean, variance = table["oil_rate"].agg(["mean", "var"])
    splits = waterflood.splits(table, "oil_rate", settings.n_train, n_repeats, settings.seed)
    return splits, {"dispersion": variance / mean, "mean": mean}


def _options(settings: Settings, physics: Physics) -> dict[str, Any]:
    # The lead of a stopped Rank-PCE over a stopped OMP depends on the length, so it is always kept.
    fewer = (RANK, OMP) if physics == OTHER_PHYSICS[LONG] else ()
    stopped = STOPPED if settings.stopped else fewer
    return {"degree": settings.degree, "max_terms": settings.max_terms, "stopped": stopped}


def _design(n_modes: int, physics: Physics, settings: Settings, n_repeats: int) -> pd.DataFrame:
    require_repeats(settings.seed, n_repeats)
    shared = {**asdict(physics), "n_modes": n_modes, **asdict(settings)}
    return pd.DataFrame({**shared, "repeat": repeat} for repeat in range(n_repeats))


def _other(label: str, n_modes: int) -> pd.DataFrame:
    return _design(n_modes, OTHER_PHYSICS[label], Settings(stopped=False), OTHER_REPEATS)


def _stored(repeats: pd.DataFrame) -> Flooded:
    table = simulated("waterflood_solvers", trial, repeats).dropna(axis=1, how="all")
    return Flooded(Comparison(table.filter(like="|")), *table.loc[0, ["dispersion", "mean"]])
