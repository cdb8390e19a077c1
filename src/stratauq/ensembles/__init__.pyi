from .clusters import cluster
from .collection import collect_runs, run_folders
from .dispatch import Model, Row
from .folders import LOG, STORE, occupied
from .formulas import check_formula
from .histories import Moment
from .outputs import ALL, CALENDARS, REDUCTIONS, Output
from .results import ANY, Reader
from .runner import count_workers, run_ensemble
from .selection import choose
from .simulator import Schedule, Simulator
from .store import digest, run_key
from .templates import Setup, Template
from .watching import Watch, file_hash

__all__ = [
    "ALL",
    "ANY",
    "CALENDARS",
    "LOG",
    "REDUCTIONS",
    "STORE",
    "Model",
    "Moment",
    "Output",
    "Reader",
    "Row",
    "Schedule",
    "Setup",
    "Simulator",
    "Template",
    "Watch",
    "check_formula",
    "choose",
    "cluster",
    "collect_runs",
    "count_workers",
    "digest",
    "file_hash",
    "occupied",
    "run_ensemble",
    "run_folders",
    "run_key",
]
