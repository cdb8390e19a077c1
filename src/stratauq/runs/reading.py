"""From one or two tables and the user's options to the checked table of runs."""

import pandas as pd

from stratauq.errors import AmbiguityError, Answer, ColumnError, InputError, TooFewRunsError, some
from stratauq.formats import CHOSEN, DESIGN, FOLDER, MARKERS, SAMPLE, SUGGESTED
from stratauq.runs import names
from stratauq.runs.cells import has_repeats
from stratauq.runs.declarations import resolved, with_observed
from stratauq.runs.groups import shared_realizations
from stratauq.runs.layouts import (
    FIELD,
    ID,
    IGNORED,
    INPUT,
    LABEL,
    NOT_IN_STUDY,
    OTHER_OUTPUT,
    PROXY,
    UNDECIDED,
)
from stratauq.runs.markers import markers_of, refuse_markers
from stratauq.runs.options import Options
from stratauq.runs.preparation import prepared
from stratauq.runs.results import Output, Results
from stratauq.runs.roles import column_roles, input_table, refuse_numbering
from stratauq.runs.series import family
from stratauq.runs.sources import Source, Table
from stratauq.runs.statuses import failure_reasons, full_runs
from stratauq.runs.suspects import lost_with_outputs, other_results
from stratauq.runs.table import MIN_RUNS, Runs, set_aside

FEW_BLANKS = 0.2  # if more of the runs lack an input, the column is at fault and not the runs
# In a design that changes one thing at a time, most runs share the base case's seed. So a seed
# names realizations only if none of its values has more than this share of the runs.
COMMONEST_SEED = 0.25
DESIGNS = (SAMPLE, CHOSEN, SUGGESTED)


def read(runs: Table, results: Table | None, options: Options) -> Runs:
    """Read a table of runs, with the outputs in it or in the table ``results``.

    Raises
    ------
    AmbiguityError
        If the file leaves open something that the forecast depends on.
    """
    try:
        return _checked(prepared(runs, results, options), options)
    except AmbiguityError as error:
        answers = [Answer(x.meaning, options.with_answer(x.keywords)) for x in error.answers]
        raise AmbiguityError(error.question, answers) from None


def _checked(source: Source, options: Options) -> Runs:
    options, fixed = resolved(options, source)
    source = with_observed(source, options)
    roles = column_roles(source, options)
    reasons = failure_reasons(source, options)
    full = full_runs(source, options, reasons)
    place = source.place
    cells = Results(source.table, place, source.units, markers_of(options), full, reasons.notna())
    outputs = _outputs(cells, options, _status_notes(reasons[full]))
    _refuse_markers(cells, outputs, roles, options)

    inputs = input_table(source, [x for x in roles if roles[x] in (INPUT, UNDECIDED)], options)
    failed = pd.concat([x.values for x in outputs.values()], axis=1).isna().all(axis=1)
    lost = lost_with_outputs(inputs, failed, roles)
    inputs, notes = _complete_rows(inputs.drop(columns=lost), failed, place)
    if notes:
        cells = cells.of_rows(inputs.index)
        outputs = _outputs(cells, options, notes)

    ids = [x for x in source.ids(options.declared) if roles[x] == ID]
    realization = _realization(source, ids, roles)
    geology = None if realization in (None, *inputs) else cells.table[realization]
    groups = _groups(inputs, geology)
    refuse_numbering(inputs, roles, place)
    last = pd.DataFrame({x.columns[-1]: x.values.iloc[:, -1] for x in outputs.values()})
    series_ends = other_results(inputs, last, roles, groups, place)
    inputs = inputs.drop(columns=series_ends)
    roles = _settled(roles, lost + series_ends, realization if options.has_fields else None)
    if inputs.columns.empty:
        _require_other_grounds(outputs, roles, options, place)

    rows = inputs.index[cells.full]
    table = cells.table.loc[rows]
    design = _design(cells.table, place)
    laws = {x: law for x, law in (options.laws or {}).items() if x in inputs and x not in fixed}
    return Runs(
        place=place,
        inputs=inputs.loc[rows],
        outputs=outputs,
        labels=table[ids[0]] if ids else _row_labels(rows),
        groups=None if groups is None or groups[rows].is_unique else groups[rows],
        fair=design[rows] == SAMPLE,
        design=design,
        reasons=reasons[rows],
        folders=table.get(FOLDER),
        realization=realization,
        realizations=None if realization is None else table[realization],
        roles=roles,
        notes=[*source.notes, *notes, *_status_notes(reasons[rows]), *_design_notes(inputs)],
        population=pd.concat([inputs, geology], axis=1) if PROXY in roles.values() else None,
        fixed=fixed,
        laws=laws or None,
        count=int(full.sum()),
        results=cells,
    )


def _settled(roles: dict[str, str], results: list[str], field: str | None) -> dict[str, str]:
    """Once the ``results`` are known, each column that is still undecided is an input."""
    settled = {name: INPUT if role == UNDECIDED else role for name, role in roles.items()}
    settled |= dict.fromkeys(results, OTHER_OUTPUT)
    if field is not None:
        settled[field] = FIELD
    return settled


def _require_other_grounds(
    outputs: dict[str, Output], roles: dict[str, str], options: Options, place: str
) -> None:
    """With no input, a forecast needs fields, a proxy or a history."""
    has_proxy = any(x.proxy is not None for x in outputs.values())
    if not (options.has_fields or has_proxy or options.observed is not None):
        raise ColumnError(
            f"{place} has no input: beside the outputs it has {set_aside(roles) or 'nothing'}. "
            "Name one with --use, or give the table of inputs first and this one second."
        )


def _refuse_markers(
    cells: Results, outputs: dict[str, Output], roles: dict[str, str], options: Options
) -> None:
    wanted = {family(x.columns[0]) for x in outputs.values()}
    maybe_results = (OTHER_OUTPUT, UNDECIDED, IGNORED, NOT_IN_STUDY)
    others = [x for x, role in roles.items() if role in maybe_results and family(x) not in wanted]
    raw = cells.table[[x for output in outputs.values() for x in output.columns]]
    known = [x for x in MARKERS if (raw.to_numpy() == x).any()]
    values = {name: x.values.to_numpy() for name, x in outputs.items()}
    refuse_markers(values, cells.by_series(others), options, known, cells.place)


def _complete_rows(
    inputs: pd.DataFrame, failed: pd.Series, place: str
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have every input, and a note. A column that many lack needs a decision."""
    blank = inputs.isna()
    lacking = blank.any(axis=1)
    if not lacking.any():
        return inputs, []
    if (lacking & ~failed.reindex(inputs.index, fill_value=False)).mean() > FEW_BLANKS:
        shares = blank.mean()
        worst = list(inputs.columns[shares >= min(FEW_BLANKS, shares.max())])
        raise AmbiguityError(
            f"{place}: {worst[0]!r} is blank in rows {some(inputs.index[blank[worst[0]]])}. Fill "
            "it in if it is an input.",
            [Answer(f"To leave out {some(worst)}", {"ignore": worst})],
        )
    note = (
        f"Rows {some(inputs.index[lacking], 50)} lack a value of "
        f"{some(inputs.columns[blank.any()])}, and were left out."
    )
    return inputs[~lacking], [note]


def _outputs(cells: Results, options: Options, notes: list[str]) -> dict[str, Output]:
    """The requested ones. If one has too few runs, the ``notes`` say where the others went."""
    outputs = {name: cells.output(name) for name in options.output}
    for name, output in outputs.items():
        count = output.values.count().max()
        if count < MIN_RUNS:
            raise TooFewRunsError(
                f"{cells.place} has {count} runs with a value of {name!r}, and at least {MIN_RUNS} "
                f"are needed. {' '.join(notes) or 'Add runs.'}"
            )
    return outputs


def _realization(source: Source, ids: list[str], roles: dict[str, str]) -> str | None:
    """The column that says which geology a run had. Unlike a run's id, it may repeat."""
    table = source.table
    if source.id:
        return source.id
    named = [x for x in ids if names.REALIZATION.fullmatch(x)]
    seeds = [x for x in table if names.SEED.fullmatch(x) and roles[x] == LABEL]
    even = [x for x in seeds if table[x].value_counts().max() <= COMMONEST_SEED * len(table)]
    repeated = [x for x in ids if has_repeats(table[x])]
    if found := named + even + repeated:
        return min(found, key=lambda x: table[x].nunique())
    return ids[0] if ids else None


def _groups(inputs: pd.DataFrame, geology: pd.Series | None) -> pd.Series | None:
    if geology is None or not has_repeats(geology):
        labels = pd.Series(shared_realizations(inputs), inputs.index)
        return None if labels.is_unique else labels
    if geology.notna().all():
        return geology
    return geology.astype(str).mask(geology.isna(), _row_labels(geology.index))  # these stand alone


def _row_labels(rows: pd.Index) -> pd.Series:
    return pd.Series([f"row {k}" for k in rows], rows)


def _design(table: pd.DataFrame, place: str) -> pd.Series:
    if DESIGN not in table:
        return pd.Series(SAMPLE, table.index)
    design = table[DESIGN].astype(object).fillna(SAMPLE)
    unknown = design[~design.isin(DESIGNS)]
    if len(unknown):
        raise InputError(
            f"{place}: {DESIGN!r} is {some(unknown.unique())} in rows {some(unknown.index)}. "
            f"Use one of {some(DESIGNS)}."
        )
    return design


def _status_notes(reasons: pd.Series) -> list[str]:
    counts = reasons.value_counts()
    listed = "; ".join(f"{reason} in {count}" for reason, count in counts.head(5).items())
    return [f"Runs that count as failed: {listed}."] if len(counts) else []


def _design_notes(inputs: pd.DataFrame) -> list[str]:
    if inputs.shape[1] < 3 or inputs.iloc[:, 0].is_unique:
        return []
    changed = (inputs != inputs.mode().iloc[0]).sum(axis=1)  # from the base case
    if changed.median() > 1:
        return []
    return [
        "Most runs change one input at a time. They show no interactions and are no sample of the "
        "uncertainty, so declare the laws with --inputs, and add the suggested runs."
    ]
