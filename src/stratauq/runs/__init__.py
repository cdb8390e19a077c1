"""One checked table of runs: inputs, outputs, times, groups, failures and the fair sample.

Where the file settles what a column or a row means, nothing is asked. Where it does not, and the
forecast depends on it, ``read`` raises an ``AmbiguityError`` whose answers go on.
"""

from stratauq.runs.confirmation import with_study_file
from stratauq.runs.groups import copies, shared_realizations
from stratauq.runs.keys import matching_keys
from stratauq.runs.observations import read_observations
from stratauq.runs.options import Options
from stratauq.runs.reading import read
from stratauq.runs.results import Output
from stratauq.runs.series import family
from stratauq.runs.simulated import simulated_observations
from stratauq.runs.sources import Table
from stratauq.runs.table import MIN_RUNS, Runs, counted_as_fair

__all__ = [
    "MIN_RUNS",
    "Options",
    "Output",
    "Runs",
    "Table",
    "copies",
    "counted_as_fair",
    "family",
    "matching_keys",
    "read",
    "read_observations",
    "shared_realizations",
    "simulated_observations",
    "with_study_file",
]
