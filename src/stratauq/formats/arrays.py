"""The text of a field's values, as numbers that are counted against the grid."""

import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stratauq.errors import InputError, LimitError

MAX_CELLS = 200_000_000

type Shape = tuple[int, ...] | None


def floats(text: str, place: str) -> NDArray:
    """Numbers between spaces, with exponents as in 1e3 or Fortran's 1D3."""
    try:
        return np.array(text.replace("D", "e").replace("d", "e").split(), dtype=float)
    except ValueError as error:
        raise InputError(
            f"{place}: {error}. Values need decimal points, and spaces between them."
        ) from None


def require_count(
    count: float, shape: tuple[int, ...], place: str | Path, advice: str = ""
) -> None:
    """Refuse any other number of values than the grid has cells."""
    if count != math.prod(shape):
        raise InputError(
            f"{place} has {count:.0f} values, but a grid of {shape} has {math.prod(shape)} cells. "
            f"Check the shape, and that the file is complete.{advice}"
        )


def expanded(body: str, shape: Shape, place: str) -> NDArray:
    """The values, with each n*value written out once the total is known to be right."""
    advice = " Commas separate values, which need decimal points." if "," in body else ""
    if not shape and "." not in body and re.search(r"\d,\d", body):
        raise InputError(f"{place}: its commas may be decimal marks.{advice} Give the shape.")
    body = body.replace(",", " ")
    counts = None
    if "*" in body:
        body, counts = _without_repeats(body, place)
    values = floats(body, place)
    total = len(values) if counts is None else counts.sum()
    if shape:
        require_count(total, shape, place, advice)
    if total > MAX_CELLS:
        raise LimitError(f"{place} has {total:.0f} values, past the limit of {MAX_CELLS:,}.")
    return values if counts is None else np.repeat(values, counts.astype(np.intp))


def _without_repeats(body: str, place: str) -> tuple[str, NDArray]:
    """The text with each n*value as its value alone, and how many times each value stands."""
    tokens = body.split()
    repeats = [k for k, token in enumerate(tokens) if "*" in token]
    times = []
    for k in repeats:
        count, _, value = tokens[k].partition("*")
        times.append(count or "1")
        tokens[k] = value or "nan"  # as in 3*, which gives no value
    counts = np.ones(len(tokens))
    counts[repeats] = floats(" ".join(times), place)
    if not np.all((counts >= 1) & (counts % 1 == 0)):
        raise InputError(f"{place}: a repeat needs a whole count, as in 3*100.0.")
    return " ".join(tokens), counts
