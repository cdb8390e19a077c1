"""Between objects and the records of schema.toml. No other class is ever built from a file."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

from stratauq.boosting import ComponentwiseBoosting, Line, Spline, Steps
from stratauq.chaos import Contrasts, Expansion, Factors, Polynomials, SparsePCE, Variable
from stratauq.fields import KarhunenLoeve, KernelPCA
from stratauq.gaussian import BayesianPCE, Process, Spectrum, Stationary, Warp
from stratauq.inputs import Categorical, Space
from stratauq.stacking import (
    AutoSurrogate,
    Blend,
    Constant,
    Features,
    Polynomial,
    Stack,
    Validation,
)

SCHEMA = tomllib.loads(resources.files(__package__).joinpath("schema.toml").read_text("utf-8"))
MODELS: dict[str, type] = {
    "auto_surrogate": AutoSurrogate,
    "bayesian_pce": BayesianPCE,
    "boosting": ComponentwiseBoosting,
    "karhunen_loeve": KarhunenLoeve,
    "kernel_pca": KernelPCA,
    "sparse_pce": SparsePCE,
}
CLASSES: dict[str, type] = MODELS | {
    "blend": Blend,
    "categorical": Categorical,
    "constant": Constant,
    "contrasts": Contrasts,
    "expansion": Expansion,
    "factors": Factors,
    "features": Features,
    "line": Line,
    "polynomial": Polynomial,
    "polynomials": Polynomials,
    "process": Process,
    "space": Space,
    "spectrum": Spectrum,
    "spline": Spline,
    "stack": Stack,
    "stationary": Stationary,
    "steps": Steps,
    "validation": Validation,
    "variable": Variable,
    "warp": Warp,
}
KINDS = {built: kind for kind, built in CLASSES.items()}


@dataclass(frozen=True)
class Record:
    """An estimator's ``fields`` are named as ``settings.degree`` and ``fitted.degree``."""

    kind: str
    fields: dict[str, Any]


def record_of(part: Any) -> Record:
    """The fields that the schema lists, and nothing that is only cached."""
    kind = KINDS[type(part)]
    required, optional = _fields(kind)
    present = [*required, *(name for name in optional if hasattr(part, _attribute(name)))]
    return Record(kind, {name: getattr(part, _attribute(name)) for name in present})


def built(record: Record) -> Any:
    """The object that ``record`` describes. Its fields must be those of the schema."""
    required, optional = _fields(record.kind)
    if odd := (set(record.fields) ^ set(required)) - set(optional):
        raise ValueError(f"a {record.kind} differs from the schema in {sorted(odd)}")
    part: Any = object.__new__(CLASSES[record.kind])  # a constructor may do the fit's work again
    vars(part).update({_attribute(name): value for name, value in record.fields.items()})
    return part


def _fields(kind: str) -> tuple[list[str], list[str]]:
    """Those that a record must have, and those that it may."""
    table = SCHEMA[kind]
    if "fitted" in table:
        table = {f"{part}.{name}": x for part in table for name, x in table[part].items()}
    optional = [name for name, meaning in table.items() if meaning.startswith("optional")]
    return [name for name in table if name not in optional], optional


def _attribute(field: str) -> str:
    part, _, name = field.rpartition(".")
    return f"{name}_" if part == "fitted" else name
