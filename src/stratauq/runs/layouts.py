"""The roles that a column can have, and those that a known program's layout settles."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from stratauq.formats import FAILED, FOLDER, OK, PROXY_ONLY, STATUS
from stratauq.runs import names
from stratauq.runs.sources import Source

INPUT = "input"
OUTPUT = "output"
OTHER_OUTPUT = "another output"
ID = "id"
FIELD = "field"
LABEL = "label"
UNIT = "unit"
PROXY = "proxy"
CONSTANT = "constant"
IGNORED = "ignored"
NOT_IN_STUDY = "not in the study"
UNDECIDED = "undecided"  # an input, unless the runs show it to be a result


def with_layout(source: Source, outputs: Sequence[str]) -> Source:
    """Add what our runs.csv, Dakota's table, PEST++'s or ERT's says of its columns."""
    columns = list(source.table.columns)
    wanted = set(source.output_columns(outputs))
    first = next((k for k, x in enumerate(columns) if x in wanted), len(columns))
    layout = (
        _ours(source.table, first)
        or _dakotas(columns, first)
        or _pests(columns)
        or _erts(columns, wanted)
    )
    return replace(source, layout=layout)


def _ours(table: pd.DataFrame, first_output: int) -> dict[str, str]:
    """The inputs, ``run_status``, the outputs, ``run_folder``, and a design's own columns."""
    columns = list(table.columns)
    if STATUS not in columns:
        return {}
    status = columns.index(STATUS)
    layout = _split(columns, status)
    if FOLDER in columns:
        return layout | dict.fromkeys(columns[columns.index(FOLDER) :], LABEL)
    has_inputs = not all(map(names.ID.fullmatch, columns[:status]))
    our_words = table[STATUS].isin([OK, FAILED, PROXY_ONLY]).all()
    return layout if has_inputs and our_words and status < first_output else {}


def _dakotas(columns: list[str], first_output: int) -> dict[str, str]:
    """The variables, then the responses. Only their default names show where those begin."""
    named = [k for k, x in enumerate(columns) if names.DAKOTA_RESPONSE.fullmatch(x)]
    if named and named[0] <= first_output:
        return _split(columns, named[0])
    is_dakotas = columns[0].lower() in ("%eval_id", "%mcmc_id", "%interface")
    return dict.fromkeys(columns[first_output:], OTHER_OUTPUT) if is_dakotas else {}


def _pests(columns: list[str]) -> dict[str, str]:
    is_sweep = {names.PEST_KEY, "failed_flag", "phi"} <= set(columns)
    return dict.fromkeys(columns[columns.index("phi") :], OTHER_OUTPUT) if is_sweep else {}


def _erts(columns: list[str], outputs: set[str]) -> dict[str, str]:
    """Parameters as GROUP:NAME, and at each date the summary vectors."""
    dated = "date" in map(str.lower, columns)
    if not any(map(names.REALIZATION.fullmatch, columns)):
        return {}
    if not (dated or any(map(names.ENSEMBLE.fullmatch, columns))):
        return {}
    vectors = set(filter(names.VECTOR.fullmatch, columns))
    parameters = set(filter(names.ERT_PARAMETER.fullmatch, columns)) - vectors
    if not parameters or parameters & outputs:
        return {}
    results = [x for x in vectors if dated or x.startswith("MISFIT:")]
    return dict.fromkeys(parameters, INPUT) | dict.fromkeys(results, OTHER_OUTPUT)


def _split(columns: list[str], first_output: int) -> dict[str, str]:
    return {name: INPUT if k < first_output else OTHER_OUTPUT for k, name in enumerate(columns)}
