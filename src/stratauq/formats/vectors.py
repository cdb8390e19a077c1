"""The vectors of a summary: their names, which are ERT's, and their values between steps."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError

ROUNDING = 2.0**-23  # summaries hold times in single precision
WORD = 8  # characters, to which keywords and names are padded
NO_NAME = ":+:+:+:+"

# What follows the keyword in the name of each kind of vector.
PARTS = {
    "WELL": ("name",),
    "GROUP": ("name",),
    "NETWORK": ("name",),
    "REGION": ("number",),
    "AQUIFER": ("number",),
    "INTER_REGION": ("regions",),
    "BLOCK": ("cell",),
    "SEGMENT": ("name", "number"),
    "COMPLETION": ("name", "cell"),
    "LOCAL_WELL": ("grid", "name"),
    "LOCAL_BLOCK": ("grid", "local"),
    "LOCAL_COMPLETION": ("grid", "name", "local"),
}


def vector_names(header: dict[str, Any]) -> list[str]:
    """The name of each vector in the arrays of an SMSPEC file; empty for an unused place."""
    from resfo_utilities import InvalidSummaryKeyError, make_summary_key  # slow to import

    keywords = texts(header["KEYWORDS"])
    absent = [None] * len(keywords)
    wells = texts(header.get("NAMES", header.get("WGNAMES", []))) or absent
    grids = texts(header.get("LGRS", [])) or absent
    numbers, *local = (
        np.asarray(header.get(key, absent)).tolist() for key in ("NUMS", "NUMLX", "NUMLY", "NUMLZ")
    )
    nx, ny = (max(1, int(n)) for n in header["DIMENS"][1:3])
    names = []
    for keyword, number, well, *place in zip(keywords, numbers, wells, grids, *local, strict=True):
        try:
            names.append(make_summary_key(keyword, number, well, nx, ny, *place))
        except InvalidSummaryKeyError:
            names.append("")
    return names


def header_arrays(names: list[str], shape: ArrayLike | None) -> dict[str, Any]:
    """The inverse of ``vector_names``. With no ``shape``, the grid just holds the cells named."""
    parts = [_parts(name) for name in names]
    cells = np.array([x.get("cell", (1, 1, 1)) for x in parts])
    size = cells.max(axis=0) if shape is None else np.asarray(shape)
    flat = np.ravel_multi_index(tuple(cells.T - 1), tuple(size), order="F") + 1
    numbers = [k if "cell" in x else x.get("number", 0) for x, k in zip(parts, flat, strict=True)]
    wells = characters([x.get("name", NO_NAME) for x in parts])
    arrays = {
        "DIMENS": np.array([len(names), *size, 0, -1], np.int32),
        "KEYWORDS": characters([name.split(":")[0] for name in names]),
        "WGNAMES" if wells.itemsize == WORD else "NAMES": wells,
        "NUMS": np.array(numbers, np.int32),
    }
    if any("grid" in x for x in parts):
        arrays["LGRS"] = characters([x.get("grid", "") for x in parts])
        local = np.array([x.get("local", (0, 0, 0)) for x in parts], np.int32)
        arrays |= dict(zip(("NUMLX", "NUMLY", "NUMLZ"), local.T, strict=True))
    return arrays


def _parts(name: str) -> dict[str, Any]:
    from resfo_utilities import SummaryKeyType

    keyword, *words = name.split(":")
    try:
        kinds = PARTS.get(SummaryKeyType.from_variable(keyword).name, ())
        parts: dict[str, Any] = dict(zip(kinds, words, strict=True))
        for kind in parts.keys() & {"cell", "local"}:
            parts[kind] = tuple(map(int, parts[kind].split(",")))
        if "regions" in parts:
            first, second = map(int, parts["regions"].split("-"))
            parts["number"] = first + 32768 * (second + 10)  # as the format packs the two
    except ValueError:
        raise InputError(
            f"{name!r} is not the name of a summary vector, such as FOPT, WOPR:P1 or BPR:5,1,3."
        ) from None
    return parts


def texts(values: ArrayLike) -> list[str]:
    """A file's array of characters. Simulators copy a name's bytes from the deck as they are."""
    words = []
    for value in np.asarray(values).tolist():
        raw = value if isinstance(value, bytes) else value.encode("latin-1")
        try:
            words.append(raw.decode().strip())
        except UnicodeDecodeError:
            words.append(raw.decode("latin-1").strip())
    return words


def characters(words: list[str]) -> NDArray:
    """The inverse of ``texts``."""
    encoded = [word.encode() for word in words]
    width = max(WORD, *map(len, encoded))
    return np.array([word.ljust(width) for word in encoded], f"S{width}")


def is_rate(vector: str) -> bool:
    """Whether a vector is a rate, or a ratio of rates such as the water cut."""
    import resfo_utilities

    return resfo_utilities.is_rate(vector.split(":")[0])


def is_total(vector: str) -> bool:
    """Whether a vector is the sum over time of a rate, as FOPT is of FOPR."""
    keyword = vector.split(":")[0]
    rates = (f"{keyword[:k]}R" for k, letter in enumerate(keyword) if letter == "T" and k > 2)
    return not is_rate(keyword) and any(map(is_rate, rates))


def between_steps(series: pd.Series, days: ArrayLike, held: bool) -> NDArray:
    """The values of a series, indexed by time, at ``days`` within its span.

    A value that is ``held``, as a rate is, stands for the whole step that ends at its time. Any
    other changes linearly over the step. Of two rows with one time the first counts: the second
    ends a step too short to show.
    """
    times = series.index.to_numpy(float)
    values = series.to_numpy(float)
    days = np.asarray(days)
    slack = np.abs(days) * ROUNDING
    ends = np.searchsorted(times, days - slack).clip(max=len(times) - 1)
    on_step = np.abs(times[ends] - days) <= slack
    return np.where(on_step | held, values[ends], np.interp(days, times, values))
