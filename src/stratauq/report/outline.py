"""The order of the report: the answers first, then why, what next, and the evidence."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from stratauq.charts import INPUT_COLORS, case_names
from stratauq.forecast import Outlook
from stratauq.report import (
    answers,
    cautions,
    comparisons,
    figures,
    history_tables,
    study_tables,
    tables,
)
from stratauq.report.document import Block, Document, Section, Statement, counted, listing
from stratauq.report.reading import Reading, runs_used, unexplained
from stratauq.runs import family

STATEMENTS = (
    answers.threshold,
    comparisons.options,
    comparisons.sweeps,
    answers.leading_input,
    comparisons.narrowing,
    answers.trust,
    answers.enough_runs,
    cautions.proxy,
    cautions.plateau,
    cautions.skill,
    cautions.failed_runs,
    cautions.short_runs,
    cautions.suspects,
)
QUIET_ROLES = ("input", "output", "unit", "proxy", "field")
ROLES = {"id": "Ids", "label": "Labels", "another output": "Other outputs", "constant": "Constants"}


def document(outlook: Outlook, reserves: bool = False) -> Document:
    """Everything that the page and the workbook hold."""
    readings = [Reading(found, outlook, reserves) for found in outlook.outputs.values()]
    ranked = dict.fromkeys([*_by_importance(readings), *outlook.decisions])
    colors = dict(zip(ranked, INPUT_COLORS, strict=False))
    details = [
        Section("Notes on the runs", outlook.notes),
        Section("The history", list(_history(readings, colors))),
        Section("What matters", list(_causes(readings, colors))),
        Section("What to do next", list(_next(readings))),
        Section("How the forecast was checked", list(_checks(readings))),
    ]
    series = [x for x in readings if x.times]
    if series:
        details.append(Section(f"Every {series[0].time_word}", list(_every_time(series))))
    details.append(Section("What was used", list(_used(outlook, reserves))))
    used = runs_used(outlook)
    runs = counted(outlook.runs, "simulator run")
    return Document(
        title=f"Forecast of {listing(outlook.outputs, 4)}",
        subtitle=f"From {runs}" if used == outlook.runs else f"From {used} of {runs}",
        convention=convention(reserves),
        alerts=list(comparisons.conflict(outlook)),
        answers=list(map(_answer, readings)),
        details=[x for x in details if x.blocks],
        notes=outlook.notes,
        colors=colors,
        units=[x.unit for x in outlook.outputs.values() if x.unit],
    )


def statements(reading: Reading) -> list[Statement]:
    """All that is said of one output, after its answer."""
    return [x for said in STATEMENTS for x in said(reading)]


def convention(reserves: bool) -> str:
    """Which way P10 and P90 go."""
    if reserves:
        return (
            "As in reserves reporting, P90 is the low case (the 10% quantile, exceeded nine times "
            "in ten) and P10 the high case."
        )
    return (
        "P10 is the low case (the 10% quantile) and P90 the high case (the 90% quantile); "
        "reserves reporting swaps the two."
    )


def _by_importance(readings: Sequence[Reading]) -> list[str]:
    """Every output's first input, then every output's second, and so on."""
    rankings = [reading.shares.index for reading in readings if reading.shares is not None]
    names = [name for place in zip_longest(*rankings) for name in place if name is not None]
    return list(dict.fromkeys(names))


def _answer(reading: Reading) -> Section:
    blocks: list[Block] = [figures.forecast(reading), *statements(reading)]
    blocks += cautions.unexplored(reading.outlook)
    if not reading.times:
        blocks.append(tables.forecast(reading))
    blocks += [*figures.options(reading), *tables.options(reading), *tables.sweeps(reading)]
    return Section(reading.found.name, blocks, answers.answer(reading))


def _history(readings: Sequence[Reading], colors: Mapping[str, str]) -> Iterator[Block]:
    outlook = readings[0].outlook
    reserves = readings[0].reserves
    history = outlook.history
    if history is None:
        return
    yield (
        f"The forecast is conditioned on {counted(len(history.observations), 'observation')}, from "
        "the runs that exist. The prior is what was expected before them."
    )
    yield from figures.history(outlook, colors, reserves)
    yield from history_tables.history(history, reserves)


def _causes(readings: Sequence[Reading], colors: Mapping[str, str]) -> Iterator[Block]:
    explained = [x.shares for x in readings if x.shares is not None]
    if not explained:
        return
    text = "An input's share is the part of the forecast's variance that it causes. "
    if any("shapley" in x for x in explained):
        text += "Some inputs vary together, so they split what they share (Shapley effects)."
    else:
        text += (
            "What inputs do together counts for each of them (total Sobol indices), so the shares "
            "can add up to more than 100%."
        )
    if readings[0].outlook.history:
        text += " They are those before the history."
    yield text
    for reading in readings:
        yield from figures.causes(reading, colors)
        yield from tables.causes(reading)


def _next(readings: Sequence[Reading]) -> Iterator[Block]:
    outlook = readings[0].outlook
    yield from study_tables.cases(readings)
    yield from study_tables.realizations(outlook)
    for table in study_tables.next_runs(outlook, _by_importance(readings)):
        yield table
        yield "They are in next.csv. To simulate them, name that file as the study's design."
    if outlook.history and not unexplained(outlook) and len(outlook.history.design):
        runs = counted(len(outlook.history.design), "run")
        yield (
            f"posterior.csv has {runs} that should fit the history. To "
            "confirm the forecast, name that file as the study's design and simulate them."
        )


def _checks(readings: Sequence[Reading]) -> Iterator[Block]:
    checked = [x for reading in readings for x in figures.check(reading)]
    if checked:
        yield (
            "Each run was predicted by a model that was fitted without it. The nearer the points "
            "lie to the line, the more the fitted model adds to the runs. Its misses are part of "
            "the forecast's range."
        )
        yield from checked
    outlook = readings[0].outlook
    ignored = ["the history"] if outlook.history else []
    ignored += [f"the setting of {name}" for name in outlook.settings]
    text = "The runs alone, with no fitted model, give a rougher forecast to compare with."
    if ignored:
        text += f" It takes no account of {listing(ignored, last='or')}."
    yield text
    for reading in readings:
        yield tables.beside_the_runs(reading)
        yield from tables.threshold(reading)
        yield from tables.failures(reading)


def _every_time(readings: Sequence[Reading]) -> Iterator[Block]:
    low, _, high = case_names(readings[0].reserves)
    yield (
        f"{low} is the low case and {high} the high. Under each number is its error bar, and it "
        "has only the digits that the bar supports. forecast.xlsx has them unrounded."
    )
    yield from map(tables.forecast, readings)


def _used(outlook: Outlook, reserves: bool) -> Iterator[Block]:
    yield from study_tables.inputs(outlook, reserves)
    aside: dict[str, list[str]] = {}
    for name, role in outlook.roles.items():
        if role not in QUIET_ROLES:
            aside.setdefault(ROLES.get(role, role.capitalize()), []).append(family(name))
    if aside:
        # All the columns of a series have one name.
        groups = [f"{role}: {listing(dict.fromkeys(names), 20)}." for role, names in aside.items()]
        yield f"These columns are not inputs. {' '.join(groups)}"
