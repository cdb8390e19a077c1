"""The sizes past which stratauq refuses at once, gathered from the parts that enforce them."""

from contextlib import suppress

import pandas as pd

from stratauq import grid, runs
from stratauq.chaos import basis, measures, settings, terms
from stratauq.fields import covariance, kernel_pca
from stratauq.formats import arrays, decks, sheets
from stratauq.gaussian import bayesian
from stratauq.runs import observations
from stratauq.saving import files
from stratauq.stacking import reading
from stratauq.study import decisions, designs


def size_limits() -> pd.Series:
    """Each limit, by what it counts."""
    limits = {
        "A table: megabytes": sheets.MAX_MEGABYTES,
        "A table: columns": sheets.MAX_COLUMNS,
        "A table: cells": sheets.MAX_CELLS,
        "A field file: megabytes": decks.MAX_MEGABYTES,
        "A field file: cells": arrays.MAX_CELLS,
        "A saved model: megabytes": files.MAX_MEGABYTES,
        "A forecast: fewest runs": runs.MIN_RUNS,
        "A history: observations": observations.MOST_OBSERVATIONS,
        "A comparison: options": decisions.MOST_OPTIONS,
        "AutoSurrogate: inputs": reading.MAX_INPUTS,
        "BayesianPCE: runs": bayesian.MAX_RUNS,
        "SparsePCE: degree": measures.MAX_DEGREE,
        "SparsePCE: candidate terms": terms.MAX_TERMS,
        "SparsePCE: terms picked": settings.MAX_N_TERMS,
        "SparsePCE: megabytes for its basis": basis.MAX_BYTES / 1e6,
        "KernelPCA: realizations": kernel_pca.MAX_FIELDS,
        "KarhunenLoeve: cells, if nearly all modes are kept": covariance.MAX_DENSE_CELLS,
        "KarhunenLoeve: modes times cells": covariance.MAX_VALUES,
        "A simulator or a deck: cells": grid.MAX_CELLS,
        "A study: runs": designs.MAX_RUNS,
    }
    with suppress(ModuleNotFoundError):  # sweeps need the book's packages
        from stratauq.notebooks import sweeps

        limits["A sweep: points"] = sweeps.MAX_POINTS
    return pd.Series(limits, name="limit").astype(int)
