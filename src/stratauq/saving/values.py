"""Values as JSON. Its own values and lists stand for themselves; the rest is {kind: content}."""

import base64
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from stratauq.errors import InputError
from stratauq.inputs import family
from stratauq.saving.records import KINDS, Record, record_of

LISTED = 64  # longer arrays are packed


def to_plain(value: Any) -> Any:
    """``value`` as JSON holds it."""
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | str() | int() | float():
            return value
        case list():
            return list(map(to_plain, value))
        case tuple():
            return {"tuple": to_plain(list(value))}
        case dict():
            return {"dict": to_plain([list(item) for item in value.items()])}
        case np.ndarray() if value.dtype.kind in "fiub" and value.size > LISTED:
            packed = base64.b64encode(value.tobytes()).decode()
            return {"packed": [value.dtype.str, list(value.shape), packed]}
        case np.ndarray():
            return {"array": [value.dtype.str, list(value.shape), to_plain(value.ravel().tolist())]}
        case pd.Series():
            return {"series": to_plain([value.to_numpy(), value.index.tolist()])}
        case pd.DataFrame():
            columns = {name: column.to_numpy() for name, column in value.items()}
            return {"table": to_plain([columns, value.index.tolist()])}
        case pd.Timestamp():
            return {"date": value.isoformat()}
        case np.random.Generator() | np.random.RandomState():
            return None  # it has done its work
    if type(value) in KINDS:
        record = record_of(value)
        return {record.kind: {name: to_plain(x) for name, x in record.fields.items()}}
    return {"law": to_plain(_law(value))}


def _law(law: Any) -> list[Any]:
    kind: Any = family(law)
    settings = [list(getattr(law, "args", ())), getattr(law, "kwds", {})]
    if hasattr(kind, "xk"):
        return [[kind.xk, kind.pk], *settings]
    name = getattr(kind, "name", "")
    if type(getattr(stats, name, None)) is not type(kind):
        raise InputError(
            f"A {type(kind).__name__} cannot be saved as plain data. For a law, use one of "
            "scipy.stats' named ones, or rv_discrete(values=...)."
        )
    return [name, *settings]


def from_plain(plain: Any, build: Callable[[Record], Any]) -> Any:
    """The value that ``plain`` stands for. ``build`` makes an object of each record."""
    if isinstance(plain, list):
        return [from_plain(item, build) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((kind, content),) = plain.items()
    if kind in _BUILDERS:
        return _BUILDERS[kind](from_plain(content, build))
    return build(Record(kind, {name: from_plain(x, build) for name, x in content.items()}))


def _frozen(source: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(source, list):
        return stats.rv_discrete(name="observed", values=source)(*args, **keywords)
    if not isinstance(kind := getattr(stats, source), stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"{source} is not a law")
    return kind(*args, **keywords)


_BUILDERS: dict[str, Any] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "date": pd.Timestamp,
    "packed": lambda x: np.frombuffer(base64.b64decode(x[2]), x[0]).reshape(x[1]).copy(),
    "array": lambda x: np.array(x[2], x[0]).reshape(x[1]),
    "series": lambda x: pd.Series(*x),
    "table": lambda x: pd.DataFrame(*x),
    "law": lambda x: _frozen(*x),
}
