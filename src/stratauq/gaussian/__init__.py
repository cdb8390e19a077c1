"""Gaussian-process regression: its kernels, its output scales, and ``BayesianPCE``."""

from stratauq.gaussian.bayesian import BayesianPCE
from stratauq.gaussian.coordinates import Stationaries
from stratauq.gaussian.likelihood import Family
from stratauq.gaussian.newton import Mode
from stratauq.gaussian.process import TUNING_RUNS, Process, fit_process, some_rows
from stratauq.gaussian.spectrum import Spectra, Spectrum, highest_degree
from stratauq.gaussian.stationary import Stationary
from stratauq.gaussian.warp import Warp

__all__ = [
    "TUNING_RUNS",
    "BayesianPCE",
    "Family",
    "Mode",
    "Process",
    "Spectra",
    "Spectrum",
    "Stationaries",
    "Stationary",
    "Warp",
    "fit_process",
    "highest_degree",
    "some_rows",
]
