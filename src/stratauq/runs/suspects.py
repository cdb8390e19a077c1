"""Columns that may be results of the runs, although they were not named as outputs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stratauq.errors import AmbiguityError, Answer, some
from stratauq.inputs import FEW_VALUES
from stratauq.runs import names
from stratauq.runs.groups import copies
from stratauq.runs.layouts import OUTPUT, UNDECIDED
from stratauq.runs.series import family

TWIN = 0.99  # a rank correlation with the output that leaves the other inputs nothing to explain
EXACT = 1 - 1e-6  # a correlation that only rounding keeps from 1
DETERMINED = 0.8  # modellers seldom tie two inputs so closely; this only orders the answers
RUNS_TO_TELL = 3  # with fewer runs an input, a result of many inputs passes for independent
MANY = 12  # so many columns that vary together are seldom all inputs
SHOWN = 3


@dataclass
class _Evidence:
    """What speaks against some columns being inputs.

    Attributes
    ----------
    reasons
        For each suspect, a phrase that says why.
    involved
        The suspects, and the columns that they depend on.
    likely
        Whether they look more like results than like inputs that vary together.
    results
        The columns to leave out, if they are results.
    """

    reasons: dict[str, str]
    involved: set[str]
    likely: bool
    results: list[str] = field(default_factory=list)


def lost_with_outputs(
    inputs: pd.DataFrame, failed: pd.Series, roles: Mapping[str, str]
) -> list[str]:
    """The columns that are blank in just the rows with no output. An input is known even there.

    ``failed`` covers the full runs. Any other row is the proxy's alone.
    """
    blank = inputs.isna()
    failed = failed.reindex(inputs.index, fill_value=True)
    tried = failed & ~blank.all(axis=1)
    if not tried.any():
        return []
    lost = inputs.columns[blank[tried].all() & ~blank[~failed].any()]
    # One blank may as well be the missing input that made its run fail.
    beyond = _beyond_outputs(list(inputs), roles)
    return [x for x in lost if roles[x] == UNDECIDED and (tried.sum() > 1 or x in beyond)]


def other_results(
    inputs: pd.DataFrame,
    outputs: pd.DataFrame,
    roles: Mapping[str, str],
    groups: pd.Series | None,
    place: str,
) -> list[str]:
    """The undecided ``inputs`` that belong to a series. Ask unless the others are independent.

    ``outputs`` has a column for each requested output, at its last time.
    """
    undecided = [x for x in inputs if roles[x] == UNDECIDED]
    if not undecided or inputs.shape[1] < 2:
        return []
    order = _towards_outputs(list(inputs), roles)
    beyond = _beyond_outputs(order, roles)
    inputs = inputs[order]
    reasons = _like_outputs(inputs, outputs, undecided, beyond)
    evidence = _Evidence(reasons, involved=set(reasons), likely=bool(reasons))
    repeats = copies(inputs)
    # Results trail the output as a short tail. If most columns do, the file has no such order.
    trailing = beyond if 2 * len(beyond) <= len(order) + 1 else set()
    # Again without the likely results, so that the command that leaves them out goes on.
    while True:
        rest = inputs.drop(columns=list({*evidence.results, *repeats}))
        ties = _ties(rest, groups, set(undecided), beyond)
        ends = [x for x in ties if _ends_series(inputs, x, outputs)]
        if ends and not evidence.results:
            return ends + other_results(inputs.drop(columns=ends), outputs, roles, groups, place)
        first = next((x for x in order if x in ties), None)
        for name, (others, share) in ties.items():
            reasons.setdefault(name, f"depends on {some(others, SHOWN)}")
            evidence.involved |= {name, *others}
            if name in trailing or (share > DETERMINED and name == first):
                evidence.likely = True
        twins = [x for x in repeats if repeats[x] in reasons and roles[x] == UNDECIDED]
        for name in twins:
            reasons.setdefault(name, f"repeats {repeats[name]!r}")
        if set(reasons) <= set(evidence.results):
            break
        results = _likely_results(order, set(reasons), beyond, evidence.likely)
        evidence.results = [x for x in results if roles[x] == UNDECIDED]
    if reasons:
        raise _question(evidence, order, undecided, place)
    return []


def _question(
    evidence: _Evidence, order: list[str], undecided: list[str], place: str
) -> AmbiguityError:
    suspects = [x for x in order if x in evidence.reasons]
    said = "; ".join(f"{name!r} {evidence.reasons[name]}" for name in suspects[:SHOWN])
    if len(suspects) > SHOWN:
        said += f"; and so on for {len(suspects) - SHOWN} more"
    left = pd.Index(order).drop(evidence.results)
    involved = [x for x in undecided if x in evidence.involved]
    answers = [
        Answer(f"If the inputs are only {some(left, 8)}", {"ignore": evidence.results}),
        Answer("If all of them are inputs", {"use": involved}),
    ]
    if evidence.likely or len(evidence.results) > max(len(left), MANY):
        guess = "other results of the runs"
    else:
        guess = "inputs that vary together"
        answers.reverse()
    question = f"{place}: which columns are inputs? {said}. That looks like {guess}."
    return AmbiguityError(question, answers)


def _likely_results(
    order: list[str], suspects: set[str], beyond: set[str], likely: bool
) -> list[str]:
    """Results stand together, so one that looks like noise is found by its neighbours."""
    first = next(k for k, x in enumerate(order) if x in suspects)
    tail = order[first:]
    if likely:
        suspects = suspects | beyond
    if 2 * len(suspects) >= len(tail):
        return tail
    return [x for x in order if x in suspects]


def _ends_series(inputs: pd.DataFrame, name: str, outputs: pd.DataFrame) -> bool:
    """Whether a column is named after a series and ranks the runs alike, as oil_end and oil@30."""
    named = (x for x in outputs if "@" in x and name.startswith(f"{family(x)}_"))
    return any(inputs[name].rank().corr(outputs[x].rank()) > TWIN for x in named)


def _towards_outputs(columns: list[str], roles: Mapping[str, str]) -> list[str]:
    """In the file's order, or in reverse if the outputs come before all of them."""
    first = next(x for x, role in roles.items() if role == OUTPUT or x == columns[0])
    return columns if first == columns[0] else columns[::-1]


def _beyond_outputs(columns: list[str], roles: Mapping[str, str]) -> set[str]:
    """The columns after the first output, if others stand before it."""
    first_output = list(roles.values()).index(OUTPUT)
    after = set(list(roles)[first_output:]) & set(columns)
    return after if len(after) < len(columns) else set()


def _ties(
    inputs: pd.DataFrame, groups: pd.Series | None, undecided: set[str], beyond: set[str]
) -> dict[str, tuple[list[str], float]]:
    """The last column of each dependent set, with the others and the share that is explained."""
    from stratauq.runs.dependence import dependent_columns  # most layouts never need scipy

    parts = [inputs]
    if groups is not None:
        table = inputs.drop_duplicates()
        # What a realization's runs share is drawn once for it, so it has fewer chances to differ.
        labels = groups[table.index]
        shared = table.columns[(table == table.groupby(labels).transform("first")).all()]
        parts = [table.drop(columns=shared), table.loc[~labels.duplicated(), shared]]
    position = {name: k for k, name in enumerate(inputs)}
    ties: dict[str, tuple[list[str], float]] = {}
    for part in parts:
        found = dependent_columns(part, beyond)
        for name, (others, share) in found.items():
            # A search adds terms that fit by luck; those are not found dependent themselves.
            members = [name, *(x for x in others if x in found)]
            if members := [x for x in members if x in undecided]:
                last = max(members, key=position.__getitem__)
                if last == name or last not in ties:
                    ties[last] = [x for x in (name, *others) if x != last], share
    return ties


def _like_outputs(
    inputs: pd.DataFrame, outputs: pd.DataFrame, undecided: list[str], beyond: set[str]
) -> dict[str, str]:
    """Columns that repeat an output, or are named as results are. The first is always an input."""
    reasons = {}
    before = inputs.shape[1] - len(beyond)
    too_few = len(inputs) < RUNS_TO_TELL * before and len(beyond) < before
    stems = {x: re.sub(r"\d+$", "", x) for x in (*inputs, *outputs)}
    numbered = {stems[x]: x for x in outputs if stems[x] not in (x, stems[inputs.columns[0]])}
    for name in (x for x in undecided if x != inputs.columns[0]):
        if stems[name] in numbered and stems[name] != name:
            reasons[name] = f"is numbered like {numbered[stems[name]]!r}"
        elif name in beyond and (names.VECTOR.fullmatch(name) or names.COST.fullmatch(name)):
            reasons[name] = "stands after the output, and has a result's name"
        elif name in beyond and too_few:
            reasons[name] = "stands after the output, and the runs are too few to test it"
    return reasons | _twins_of_outputs(inputs, outputs, undecided, beyond)


def _twins_of_outputs(
    inputs: pd.DataFrame, outputs: pd.DataFrame, undecided: list[str], beyond: set[str]
) -> dict[str, str]:
    """Columns that are an output in other units; or that stand after it and rank the runs alike."""
    reasons: dict[str, str] = {}
    numbers = inputs.iloc[:, 1:].select_dtypes("number")
    numbers = numbers.loc[:, numbers.columns.isin(undecided)]
    for output, values in outputs.items():
        if values.nunique() <= FEW_VALUES:
            continue
        known = values.dropna()
        table = numbers.loc[known.index]
        twins = _correlation(table, known) > EXACT
        after = table.columns.isin(beyond)
        twins[after] |= _correlation(table.loc[:, after].rank(), known.rank()) > TWIN
        reasons |= dict.fromkeys(table.columns[twins], f"rises and falls with {output!r}")
    return reasons


def _correlation(table: pd.DataFrame, column: pd.Series) -> np.ndarray:
    other = column.to_numpy() - column.mean()
    values = table.to_numpy(float)
    values = values - values.mean(axis=0)
    scale = np.linalg.norm(values, axis=0) * np.linalg.norm(other)
    return np.abs(other @ values) / np.where(scale > 0, scale, 1)
