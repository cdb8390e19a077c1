"""Format 1 to format 2. A migrated model predicts as it did, intervals included.

Format 1 named each record for its class, and its fields for that class's attributes.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from stratauq.forecast import unbounded
from stratauq.saving.records import Record
from stratauq.stacking import Blend

RENAMED = {"ComponentwiseBoosting": "boosting"}
ESTIMATORS = ("auto_surrogate", "bayesian_pce", "boosting", "kernel_pca", "sparse_pce")


def from_format_1(record: Record) -> Record:
    """``record``, whose own parts are already built."""
    kind = RENAMED.get(record.kind) or re.sub("(?<=[a-z])(?=[A-Z])", "_", record.kind).lower()
    fields = dict(record.fields)
    if kind in ESTIMATORS:
        fields = {
            f"fitted.{name[:-1]}" if name.endswith("_") else f"settings.{name}": value
            for name, value in fields.items()
        }
    match kind:
        case "sparse_pce" | "bayesian_pce":  # their indices were shares of their own variance
            fields["fitted.unexplained"] = 0.0
        case "features":
            fields["proxy"] = [fields["proxy"]] if fields["proxy"] else []
            fields["proxy_axes"] = np.eye(len(fields["proxy"]))
            fields["proxy_range"] = unbounded(len(fields["proxy"]))
        case "stationary":
            unused = np.zeros(fields["projection"].shape[1])
            fields |= dict.fromkeys(("curves", "growth", "shares"), unused)
        case "stack":  # all its components had the same weights
            members, weights = fields.pop("members"), fields.pop("weights")
            fields["blends"] = tuple(
                Blend(dict(zip(members, fits, strict=True)), weights)
                for fits in zip(*members.values(), strict=True)
            )
        case "validation":
            errors = np.abs(fields["actual"] - fields.pop("reweighted"))
            widening = 1 + 0.5 / np.sqrt(len(errors))
            fields["misses"] = widening * errors / fields["spread"]
        case "auto_surrogate":
            folds = fields.pop("fitted.folds")
            fields["fitted.fair"] = np.ones(len(folds), dtype=bool)
            fields["fitted.groups"] = _groups(fields["fitted.features"], folds)
    return Record(kind, fields)


def _groups(features: Any, folds: Any) -> Any:
    """Format 1 kept the folds and not the groups, so those that the runs show are found again."""
    return pd.MultiIndex.from_arrays([features.groups(), folds]).factorize()[0]
