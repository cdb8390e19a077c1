"""The tables that all outputs share: the inputs, the history, and the runs to open or to make."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from stratauq.charts import Scale, case_names, percent, plain
from stratauq.forecast import PERCENTILES, History, Outlook
from stratauq.inputs import FEW_VALUES, Categorical, Law, family
from stratauq.report.document import Column, Table, listing
from stratauq.report.reading import LAST, Reading

CASES = ("Low", "Mid", "High")
INPUTS_SHOWN = 8  # of a design, on a page
ROWS_SHOWN = 10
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
    levels = getattr(law, "levels", getattr(family(law), "xk", ()))
    if isinstance(law, Categorical) or 0 < len(levels) <= FEW_VALUES:
        shares = law.probabilities if isinstance(law, Categorical) else family(law).pk
        return listing(
            (f"{plain(x)} ({percent(p)})" for x, p in zip(levels, shares, strict=True)), 12
        )
    values = law.ppf(PERCENTILES)
    digits = 3 if values[2] - values[0] > 0.05 * abs(values[1]) else 6
    cases = (
        f"{name} = {plain(x, digits)}" for name, x in zip(case_names(reserves), values, strict=True)
    )
    return f"{LAW_NAMES.get(family(law).name, family(law).name)}, with {listing(cases)}"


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
    outlook, reserves = readings[0].outlook, readings[0].reserves
    if not (chosen := outlook.cases):
        return
    titles = [f"{x} ({name})" for x, name in zip(CASES, case_names(reserves), strict=True)]
    columns = [Column.of("Case", titles), Column.of("Run", [x.run for x in chosen])]
    columns += [Column.of(name, [x.at[name] for x in chosen]) for name in chosen[0].at]
    if any(x.folder for x in chosen):
        columns.append(Column.of("Folder", [x.folder or "" for x in chosen]))
    yield Table("Cases", "The runs to open as the low, the mid and the high case", columns)
    names = [x.found.name for x in readings]
    data = {"Output": names, "Unit": [x.found.unit for x in readings]}
    when = [x.when(LAST).strip() for x in readings]
    columns = [Column("Output", data, names, when, numeric=False)]
    for title, case in zip(CASES, chosen, strict=True):
        values = [case.values[name] for name in names]
        ranks = [100 - case.percentiles[x] if reserves else case.percentiles[x] for x in names]
        texts = [
            reading.exact(x, reading.scale.digits - 1)
            for reading, x in zip(readings, values, strict=True)
        ]
        notes = ["" if pd.isna(x) else f"P{x:.0f}" for x in ranks]
        columns.append(Column(title, {title: values, f"{title}, P": ranks}, texts, notes))
    yield Table("Cases by output", "What those runs give, and where in the forecast", columns)


def realizations(outlook: Outlook) -> Iterator[Table]:
    """The few that stand for all."""
    if (weights := outlook.realizations) is not None:
        columns = [Column.of("Realization", weights.index), Column.shares("Weight", weights)]
        yield Table("Realizations", "The realizations that stand for the whole ensemble", columns)


def next_runs(outlook: Outlook, leading: Sequence[str]) -> Iterator[Table]:
    """A page has room for the ``leading`` inputs, if there are many."""
    design = outlook.next_runs.drop(columns="run_design", errors="ignore")
    if design.empty:
        return
    shown = [x for x in dict.fromkeys([*leading, *design]) if x in design][:INPUTS_SHOWN]
    columns = [Column.of(name, values, 3) for name, values in design.items()]
    columns = [x if x.title in shown else replace(x, texts=()) for x in columns]
    part = f": {len(shown)} of their {len(columns)} inputs" if len(shown) < len(columns) else ""
    yield Table("Next runs", f"The next runs to make{part}", columns)


def history(matched: History, reserves: bool) -> Iterator[Table]:
    """What fits best, and what the history says of the inputs and makes of the observations."""
    for sheet, best in (("runs", matched.best_runs), ("realizations", matched.best_realizations)):
        # Where each run is a realization of its own, the two lists are one.
        if best is not None and (
            sheet == "runs" or not best["misfit"].isin(matched.best_runs["misfit"]).all()
        ):
            known = best.dropna(axis=1, how="all")
            columns = [
                Column.of(x.capitalize(), _worded(known[x]), 2 if x == "misfit" else 7)
                for x in known
            ]
            title = f"The {sheet} that fit best. A misfit near 1 is as close as the errors allow"
            yield Table(f"Best {sheet}", title, columns, rows=ROWS_SHOWN)
    if len(table := matched.inputs.sort_values("width") if len(matched.inputs) else matched.inputs):
        columns = [Column.of("Input", table.index)]
        for stage, title in (("prior", "Before"), ("posterior", "After")):
            values = _stage(table, stage, title, reserves)
            low, middle, high = ([plain(x, 3) for x in v] for v in values.values())
            columns.append(Column(title, values, middle, list(map("{} to {}".format, low, high))))
        columns.append(Column.shares("Range left", table["width"]))
        low_name, _, high_name = case_names(reserves)
        title = f"The inputs before the history and after: P50, over {low_name} to {high_name}"
        yield Table("Inputs after history", title, columns, rows=2 * ROWS_SHOWN, inputs=True)
    if len(levels := matched.levels):
        columns = [Column.of("Input", levels["input"]), Column.of("Level", levels["level"])]
        columns += [
            Column.shares("Before", levels["prior"]),
            Column.shares("After", levels["posterior"]),
        ]
        title = "The chance of each level, before the history and after"
        yield Table("Levels after history", title, columns, rows=2 * ROWS_SHOWN, inputs=True)
    yield _observations(matched.observations, reserves)
    design = matched.design.drop(columns="run_design", errors="ignore")
    if not design.empty:
        yield Table("Posterior runs", "", [Column(x, {x: design[x]}) for x in design])


def _observations(table: pd.DataFrame, reserves: bool) -> Table:
    table = table.sort_values("unexplained", ascending=False, kind="stable")
    head = table.head(2 * ROWS_SHOWN)
    scales = [
        Scale.of([x.value, x.prior_p90], x.unit if isinstance(x.unit, str) else None)
        for x in head.itertuples()
    ]
    flags = ["unexplained" if x else "" for x in table["unexplained"]]
    about = {"Observation": table["name"], "Unit": table["unit"], "Remark": flags}
    rows = list(zip(scales, head.itertuples(), strict=True))
    columns = [
        Column("Observation", about, head["name"].tolist(), flags, numeric=False),
        Column(
            "Observed",
            {"Observed": table["value"], "Error": table["error"]},
            [scale.with_unit(scale.exact(x.value)) for scale, x in rows],
            [f"± {scale.exact(x.error, 2)}" for scale, x in rows],
        ),
    ]
    for stage, title in (("prior", "Before"), ("posterior", "After")):
        values = _stage(table, stage, title, reserves)
        low, middle, high = values.values()
        texts, ranges = zip(*map(Scale.estimate, scales, middle, low, high), strict=True)
        columns.append(Column(title, values, list(map(Scale.with_unit, scales, texts)), ranges))
    low_name, _, high_name = case_names(reserves)
    title = f"The observations, and what was expected of them: P50, over {low_name} to {high_name}"
    return Table("Observations", title, columns, rows=len(head))


def _stage(table: pd.DataFrame, stage: str, title: str, reserves: bool) -> dict[str, pd.Series]:
    names = zip(case_names(reserves), (10, 50, 90), strict=True)
    return {f"{title}, {name}": table[f"{stage}_p{p}"] for name, p in names}


def _worded(column: pd.Series) -> pd.Series:
    return column.map({True: "yes", False: "no"}) if column.dtype == bool else column.fillna("")
