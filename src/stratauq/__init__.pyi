from . import cases, ensembles, errors, fields, flow, forecast, formats, notebooks, plots, study
from .boosting import ComponentwiseBoosting
from .chaos import BayesianPCE, SparsePCE
from .ensembles import run_ensemble
from .fields import KarhunenLoeve, KernelPCA
from .forecast.auto import AutoSurrogate
from .formats import read_field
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
    "formats",
    "load",
    "notebooks",
    "plots",
    "read_field",
    "run_ensemble",
    "sample",
    "save",
    "study",
]
