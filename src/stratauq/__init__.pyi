from . import cases, ensembles, errors, fields, flow, forecast, notebooks, plots, study
from .boosting import ComponentwiseBoosting
from .chaos import BayesianPCE, SparsePCE
from .ensembles import run_ensemble
from .fields import KarhunenLoeve, KernelPCA
from .forecast import AutoSurrogate
from .formats import read_field, read_table
from .inputs import Categorical, sample
from .saving import load, save
from .study import analyze

__all__ = [
    "AutoSurrogate",
    "BayesianPCE",
    "Categorical",
    "ComponentwiseBoosting",
    "KarhunenLoeve",
    "KernelPCA",
    "SparsePCE",
    "analyze",
    "cases",
    "ensembles",
    "errors",
    "fields",
    "flow",
    "forecast",
    "load",
    "notebooks",
    "plots",
    "read_field",
    "read_table",
    "run_ensemble",
    "sample",
    "save",
    "study",
]
