"""The tables that all outputs share: the inputs, and the runs to open or to make."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from stratauq.charts import case_names, percent, plain
from stratauq.forecast import PERCENTILES, Case, Outlook
from stratauq.formats import DESIGN
from stratauq.inputs import FEW_VALUES, Categorical, Law, family
from stratauq.report.document import Column, Table, listing
from stratauq.report.reading import LAST, Reading

CASES = ("Low", "Mid", "High")
INPUTS_SHOWN = 8  # of a design, on a page
MOST_LEVELS = 12  # that a law's text lists
NARROW = 0.05  # a law whose range is under this share of its median needs more digits
LAW_NAMES = {
    "norm": "normal",
    "truncnorm": "normal, cut",
    "lognorm": "lognormal",
    "loguniform": "log-uniform",
    "triang": "triangular",
    "gumbel_r": "Gumbel",
    "gumbel_l": "Gumbel",
    "Distribution": "as in the runs",
}


def law_text(law: Law, reserves: bool = False) -> str:
    """A law in a few words."""
    if isinstance(law, Categorical):
        return _levels_text(law.levels, law.probabilities)
    kind = family(law)
    if 0 < len(getattr(kind, "xk", ())) <= FEW_VALUES:  # a law given by its values
        return _levels_text(kind.xk, kind.pk)
    values = law.ppf(PERCENTILES)
    low, mid, high = values
    digits = 3 if high - low > NARROW * abs(mid) else 6
    named = zip(case_names(reserves), values, strict=True)
    cases = listing(f"{name} = {plain(value, digits)}" for name, value in named)
    return f"{LAW_NAMES.get(kind.name, kind.name)}, with {cases}"


def _levels_text(levels: Iterable[Any], shares: Iterable[float]) -> str:
    pairs = zip(levels, shares, strict=True)
    return listing((f"{plain(level)} ({percent(share)})" for level, share in pairs), MOST_LEVELS)


def inputs(outlook: Outlook, reserves: bool) -> Iterator[Table]:
    """Each input's law, and how much of it the runs explore."""
    laws = {name: law_text(law, reserves) for name, law in outlook.laws.items()}
    for name in outlook.decisions:
        laws[name] = "a decision: chosen, not uncertain"
    if laws:
        columns = [Column.of("Input", laws), Column.of("Law", laws.values())]
        if outlook.explored:
            columns.append(Column.shares("Explored", [outlook.explored.get(x, 1.0) for x in laws]))
        source = "as declared" if outlook.declared else "taken from the runs"
        yield Table("Inputs", f"The inputs and their laws, {source}", columns, inputs=True)


def cases(readings: Sequence[Reading]) -> Iterator[Table]:
    """The actual runs that stand for the low, the mid and the high case."""
    chosen = readings[0].outlook.cases
    if not chosen:
        return
    titles = [f"{x} ({name})" for x, name in zip(CASES, readings[0].names, strict=True)]
    columns = [Column.of("Case", titles), Column.of("Run", [x.run for x in chosen])]
    columns += [Column.of(name, [x.at[name] for x in chosen]) for name in chosen[0].at]
    if any(x.folder for x in chosen):
        columns.append(Column.of("Folder", [x.folder or "" for x in chosen]))
    yield Table("Cases", "The runs to open as the low, the mid and the high case", columns)
    yield _case_values(readings, chosen)


def _case_values(readings: Sequence[Reading], chosen: Sequence[Case]) -> Table:
    names = [x.found.name for x in readings]
    data = {"Output": names, "Unit": [x.found.unit for x in readings]}
    when = [x.when(LAST).strip() for x in readings]
    columns = [Column("Output", data, names, when, numeric=False)]
    for title, case in zip(CASES, chosen, strict=True):
        values = [case.values[name] for name in names]
        ranks = [case.percentiles[name] for name in names]
        if readings[0].reserves:
            ranks = [100 - rank for rank in ranks]
        texts = [
            reading.exact(value, reading.scale.digits - 1)
            for reading, value in zip(readings, values, strict=True)
        ]
        notes = ["" if pd.isna(x) else f"P{x:.0f}" for x in ranks]
        columns.append(Column(title, {title: values, f"{title}, P": ranks}, texts, notes))
    return Table("Cases by output", "What those runs give, and where in the forecast", columns)


def realizations(outlook: Outlook) -> Iterator[Table]:
    """The few that stand for all."""
    weights = outlook.realizations
    if weights is not None:
        columns = [Column.of("Realization", weights.index), Column.shares("Weight", weights)]
        yield Table("Realizations", "The realizations that stand for the whole ensemble", columns)


def next_runs(outlook: Outlook, leading: Sequence[str]) -> Iterator[Table]:
    """A page has room for the ``leading`` inputs, if there are many."""
    design = outlook.next_runs.drop(columns=DESIGN, errors="ignore")
    if design.empty:
        return
    shown = [x for x in dict.fromkeys([*leading, *design]) if x in design][:INPUTS_SHOWN]
    columns = [Column.of(name, values, 3) for name, values in design.items()]
    columns = [x if x.title in shown else replace(x, texts=()) for x in columns]
    part = f": {len(shown)} of their {len(columns)} inputs" if len(shown) < len(columns) else ""
    yield Table("Next runs", f"The next runs to make{part}", columns)
