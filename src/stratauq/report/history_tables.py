"""The tables of a history: what fits it best, and what it says of inputs and observations."""

from collections.abc import Iterator

import pandas as pd

from stratauq.charts import Scale, case_names, plain, range_name, stage_cases
from stratauq.forecast import History
from stratauq.formats import DESIGN
from stratauq.report.document import Column, Table

BEST_SHOWN, ROWS_SHOWN = 10, 20  # on a page; the workbook has every row
STAGES = {"prior": "Before", "posterior": "After"}


def history(matched: History, reserves: bool) -> Iterator[Table]:
    """All of them, in the order of the page."""
    yield _best("runs", matched.best_runs)
    realizations = matched.best_realizations
    # Where each run is a realization of its own, the two lists are one.
    if (
        realizations is not None
        and not realizations["misfit"].isin(matched.best_runs["misfit"]).all()
    ):
        yield _best("realizations", realizations)
    if len(matched.inputs):
        yield _inputs(matched.inputs.sort_values("width"), reserves)
    if len(matched.levels):
        yield _levels(matched.levels)
    yield _observations(matched.observations, reserves)
    design = matched.design.drop(columns=DESIGN, errors="ignore")
    if not design.empty:
        yield Table("Posterior runs", "", [Column.hidden(name, design[name]) for name in design])


def _best(kind: str, best: pd.DataFrame) -> Table:
    columns = [
        Column.of(name.capitalize(), _worded(values), digits=2 if name == "misfit" else 7)
        for name, values in best.dropna(axis=1, how="all").items()
    ]
    title = f"The {kind} that fit best. A misfit near 1 is as close as the errors allow"
    return Table(f"Best {kind}", title, columns, rows=BEST_SHOWN)


def _inputs(table: pd.DataFrame, reserves: bool) -> Table:
    columns = [Column.of("Input", table.index)]
    for stage, title in STAGES.items():
        values = _stage(table, stage, reserves)
        lows, middles, highs = ([plain(x, 3) for x in case] for case in values.values())
        ranges = [f"{low} to {high}" for low, high in zip(lows, highs, strict=True)]
        columns.append(Column(title, values, middles, ranges))
    columns.append(Column.shares("Range left", table["width"]))
    title = f"The inputs before the history and after: P50, over {range_name(reserves)}"
    return Table("Inputs after history", title, columns, rows=ROWS_SHOWN, inputs=True)


def _levels(table: pd.DataFrame) -> Table:
    columns = [Column.of("Input", table["input"]), Column.of("Level", table["level"])]
    columns += [Column.shares(title, table[stage]) for stage, title in STAGES.items()]
    title = "The chance of each level, before the history and after"
    return Table("Levels after history", title, columns, rows=ROWS_SHOWN, inputs=True)


def _observations(table: pd.DataFrame, reserves: bool) -> Table:
    """There may be thousands, so only those on the page get texts: the unexplained first."""
    table = table.sort_values("unexplained", ascending=False, kind="stable")
    head = table.head(ROWS_SHOWN)
    scales = [Scale.of([row.value, row.prior_p90], row.unit) for row in head.itertuples()]
    flags = ["unexplained" if x else "" for x in table["unexplained"]]
    about = {"Observation": table["name"], "Unit": table["unit"], "Remark": flags}
    rows = list(zip(scales, head.itertuples(), strict=True))
    columns = [
        Column("Observation", about, head["name"].tolist(), flags, numeric=False),
        Column(
            "Observed",
            {"Observed": table["value"], "Error": table["error"]},
            [scale.with_unit(scale.exact(row.value)) for scale, row in rows],
            [f"± {scale.exact(row.error, 2)}" for scale, row in rows],
        ),
    ]
    for stage, title in STAGES.items():
        texts, ranges = [], []
        cases = stage_cases(head, stage).to_numpy(float).tolist()
        for scale, (low, middle, high) in zip(scales, cases, strict=True):
            number, between = scale.estimate(middle, low, high)
            texts.append(scale.with_unit(number))
            ranges.append(between)
        columns.append(Column(title, _stage(table, stage, reserves), texts, ranges))
    title = f"The observations, and what was expected of them: P50, over {range_name(reserves)}"
    return Table("Observations", title, columns, rows=len(head))


def _stage(table: pd.DataFrame, stage: str, reserves: bool) -> dict[str, pd.Series]:
    """The three cases of a stage, under their titles in the workbook."""
    cases = stage_cases(table, stage)
    return {
        f"{STAGES[stage]}, {name}": cases[column]
        for name, column in zip(case_names(reserves), cases, strict=True)
    }


def _worded(column: pd.Series) -> pd.Series:
    return column.map({True: "yes", False: "no"}) if column.dtype == bool else column.fillna("")
