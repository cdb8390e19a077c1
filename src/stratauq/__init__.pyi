from . import cases, ensembles, errors, fields, flow, forecast, notebooks, plots
from .boosting import ComponentwiseBoosting
from .chaos import SparsePCE
from .ensembles import run_ensemble
from .fields import KarhunenLoeve, KernelPCA
from .inputs import Categorical, sample

__all__ = [
    "Categorical",
    "ComponentwiseBoosting",
    "KarhunenLoeve",
    "KernelPCA",
    "SparsePCE",
    "cases",
    "ensembles",
    "errors",
    "fields",
    "flow",
    "forecast",
    "notebooks",
    "plots",
    "run_ensemble",
    "sample",
]
