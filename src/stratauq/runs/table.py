"""The checked table of runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.runs.layouts import FIELD, INPUT, OUTPUT, PROXY, UNIT
from stratauq.runs.results import Output, Results
from stratauq.runs.series import family

MIN_RUNS = 10  # fewer cannot be both fitted and held out
MOST_LISTED = 20  # of the columns that are set aside


@dataclass(frozen=True)
class Runs:
    """A table of runs whose every row and column has a known meaning.

    Each Series and DataFrame is indexed by the row in the file.

    Attributes
    ----------
    place
        The file's name, for messages.
    inputs
        Shape (runs, inputs), with no missing value. One row a full run, failed ones too.
    outputs
        The requested ones. ``output`` gives any other.
    labels
        Each run's id, or its row.
    groups
        Runs with one label are held out together. None if every run stands alone.
    fair
        Whether each run is a fair draw, and was not chosen or suggested.
    design
        ``sample``, ``chosen`` or ``suggested``, for every run and every row of the population.
    reasons
        What a status says of each run that it does not call a success. NaN for the others.
    realization, realizations
        The column that says which geology a run had, and its value for each run.
    roles
        Of every column of the file.
    population
        If the table has a proxy: the inputs and the realization of every row, the full runs too.
    fixed
        The declared value of each input that is declared constant but varies in the runs.
    laws
        The declared laws of the other inputs, if any are declared.
    count
        The number of full runs in the file, with any that lack an input.
    """

    place: str
    inputs: pd.DataFrame
    outputs: dict[str, Output]
    labels: pd.Series
    groups: pd.Series | None
    fair: pd.Series
    design: pd.Series
    reasons: pd.Series
    folders: pd.Series | None
    realization: str | None
    realizations: pd.Series | None
    roles: dict[str, str]
    notes: list[str]
    population: pd.DataFrame | None
    fixed: dict[str, Any]
    laws: dict[str, Any] | None
    count: int
    results: Results = field(repr=False)

    @property
    def has_population(self) -> bool:
        """Whether a proxy was run beyond the full runs. Only there does it tell something new."""
        return self.population is not None and len(self.population) > len(self.inputs)

    def output(self, name: str) -> Output:
        """Any numeric column or series of the table, such as ``WBHP:P1@2028-01-01``."""
        return self.outputs[name] if name in self.outputs else self.results.output(name)

    def describe(self) -> str:
        """The inputs, and the columns that are set aside, in two lines."""
        fields = [f"the field of each {x}" for x, role in self.roles.items() if role == FIELD]
        inputs = f"Inputs: {', '.join([*self.inputs, *fields]) or 'the realizations alone'}"
        aside = set_aside(self.roles)
        return f"{inputs}\nNot inputs: {aside}. --use changes that." if aside else inputs


def counted_as_fair(fair: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The runs that stand for the inputs' law: the ``fair`` ones, or all if those are too few."""
    return fair if fair.sum() >= MIN_RUNS else np.ones(len(fair), bool)


def set_aside(roles: Mapping[str, str]) -> str:
    """The columns and series that are not used, each with its role."""
    used = (INPUT, OUTPUT, UNIT, PROXY, FIELD)
    unused = {family(name): role for name, role in roles.items() if role not in used}
    listed = ", ".join(f"{name} ({role})" for name, role in list(unused.items())[:MOST_LISTED])
    more = len(unused) - MOST_LISTED
    return f"{listed} and {more} more" if more > 0 else listed
