"""Grid properties in GRDECL, GSLIB and NumPy files."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, LimitError
from stratauq.formats.files import checked_file, read_text

MAX_MEGABYTES = 2000
MAX_CELLS = 200_000_000
GSLIB_MISSING = (-999.0, -999.25, -9999.0, -99999.0, -9966699.0, -1e21)

Shape = tuple[int, ...] | None

_GSLIB_START = re.compile(r"[^\n]*\n\s*(grid\s*\n|\d+[^\n]*\n\s*[^\s\d/+.-])", re.IGNORECASE)
_WORDS = re.compile(r"\s*((?:['\"]?[A-Za-z][\w-]*['\"]?\s+)*)")
_EDITS = {"ADD", "COPY", "EQUALS", "MULTIPLY", "MAXVALUE", "MINVALUE", "OPERATE"}
_GEOMETRY = {"SPECGRID", "DIMENS", "ACTNUM", "COORD", "ZCORN", "MAPAXES", "COORDSYS", "BOX"}


def read_field(
    path: str | Path,
    keyword: str | None = None,
    shape: Sequence[int] | None = None,
    active: str | Path | ArrayLike | None = None,
) -> NDArray:
    """Read one property of a grid, as an array indexed [i, j, k], with NaN in inactive cells.

    Parameters
    ----------
    keyword
        The GRDECL keyword or the GSLIB variable. A file with only one needs none.
    shape
        (nx, ny, nz), if the file does not state it. With no shape at all the values come flat.
    active
        A file with ACTNUM, or an array that is zero in inactive cells. An ACTNUM in the same file
        as the property is used without being asked for.
    """
    size = None if shape is None else tuple(map(int, shape))
    if size and not (min(size) > 0 and math.prod(size) <= MAX_CELLS):
        raise LimitError(f"The shape must have from 1 to {MAX_CELLS:,} cells, got {size}.")
    if Path(path).suffix.lower() == ".npy":
        values, stated = _numpy(checked_file(path, MAX_MEGABYTES))
    else:
        text = read_text(path, MAX_MEGABYTES)
        is_gslib = _GSLIB_START.match(text) and "/" not in text[-200:]
        values, stated = (
            _gslib(text, keyword, path) if is_gslib else _grdecl(text, keyword, size, path)
        )
    if size and stated and [n for n in size if n > 1] != [n for n in stated if n > 1]:
        raise InputError(f"{path} is on a {stated} grid, not {size}. Leave the shape out.")
    size = size or stated or values.shape
    _require_count(values.size, size, path)
    field = values.reshape(size, order="F")
    if active is not None:
        mask = read_field(active, "ACTNUM", size) if isinstance(active, str | Path) else active
        _require_count(np.size(mask), size, "The array of active cells")
        field[np.reshape(mask, size, order="F") == 0] = np.nan
    return field


def _require_count(count: float, shape: tuple[int, ...], place: str | Path) -> None:
    if count != math.prod(shape):
        raise InputError(
            f"{place} has {count:.0f} values, but a grid of {shape} has {math.prod(shape)} cells. "
            "Check the shape, and that the file is complete."
        )


def _numpy(path: Path) -> tuple[NDArray, Shape]:
    try:
        values = np.load(path, mmap_mode="r").astype(float, casting="same_kind")
    except (ValueError, TypeError, EOFError, AttributeError) as error:
        raise InputError(f"{path} is not an array of numbers ({error}). Save it again.") from None
    return np.asarray(values).ravel(order="F"), values.shape if values.ndim > 1 else None


def _choose(keyword: str | None, names: list[str], path: str | Path) -> int:
    upper = [name.upper() for name in names]
    options = [keyword.upper()] if keyword else sorted(set(upper) - _GEOMETRY) or upper
    if len(options) != 1 or options[0] not in upper:
        problem = f"has no {keyword}" if keyword else "does not hold exactly one property"
        raise InputError(f"{path} {problem}. Name one of its keywords: {names}.")
    return upper.index(options[0])


def _floats(tokens: list[str], place: str) -> NDArray:
    try:
        return np.array(tokens, dtype=float)
    except ValueError as error:
        raise InputError(
            f"{place}: {error}. Values need decimal points, spaces between them and, in GRDECL, "
            "a / after the last."
        ) from None


def _gslib(text: str, keyword: str | None, path: str | Path) -> tuple[NDArray, Shape]:
    title, _, rest = text.partition("\n")
    try:
        if rest.lstrip()[:4].lower() == "grid":  # then the cells, the origin and the spacing
            _, title, _, _, rest = rest.lstrip().split("\n", 4)
        counts, rest = rest.lstrip().split("\n", 1)
        n_variables = int(counts.split()[0])
        *names, body = rest.split("\n", n_variables)
    except ValueError:
        raise InputError(f"{path} has an incomplete GSLIB header. Export it again.") from None
    sizes = re.match(r"\s*\d+\s+(\d+)\s+(\d+)\s+(\d+)", counts) or re.search(
        r"(?:^\s*|\()(\d+)[\sx]+(\d+)(?:[\sx]+(\d+))?(?![\d.])", title
    )
    values = _floats(body.split(), str(path))
    if not names or len(values) % n_variables:
        raise InputError(f"{path} does not have {n_variables} values in every row. Is it cut off?")
    values = values[_choose(keyword, [x.strip() for x in names], path) :: n_variables]
    values[np.isin(values, GSLIB_MISSING)] = np.nan
    return values, tuple(int(n or 1) for n in sizes.groups()) if sizes else None


def _grdecl(
    text: str, keyword: str | None, shape: Shape, path: str | Path
) -> tuple[NDArray, Shape]:
    *records, unended = re.split(r"/[^\n]*", re.sub(r"--[^\n]*", "", text))
    if re.search(r"\d", unended):
        raise InputError(f"{path} does not end its last values with a /. Is it cut off?")
    bodies, edited, edit = {}, set(), None
    for record in records:
        start = next(_WORDS.finditer(record))
        words = start[1].upper().replace("'", "").replace('"', "").split()
        if edit := next((word for word in words if word in _EDITS), edit if words else None):
            edited.add(words[-1])
        elif words and record[start.end() :].strip():
            bodies[words[-1]] = record[start.end() :]
    name = list(bodies)[_choose(keyword, list(bodies), path)]
    if edited & {name, "ACTNUM"}:
        raise InputError(f"{path} edits {name} after listing it. Export the final values instead.")
    stated = None
    if grid := bodies.get("SPECGRID") or bodies.get("DIMENS"):
        stated = tuple(_floats(grid.split()[:3], f"{path}, the grid's size").astype(int).tolist())
    values = _expanded(bodies[name], shape or stated, f"{path}, {name}")
    if "ACTNUM" in bodies and name != "ACTNUM":
        values[_expanded(bodies["ACTNUM"], values.shape, f"{path}, ACTNUM") == 0] = np.nan
    return values, stated


def _expanded(body: str, shape: Shape, place: str) -> NDArray:
    """The values, with each n*value written out once the total is known to be right."""
    tokens = body.replace("D", "e").replace("d", "e").split()
    counts = np.ones(len(tokens))
    if "*" in body:
        repeats = [k for k, token in enumerate(tokens) if "*" in token]
        times = []
        for k in repeats:
            count, tokens[k] = tokens[k].split("*", 1)
            times.append(count)
        counts[repeats] = _floats(times, place)
        if not np.all((counts >= 1) & (counts % 1 == 0)):
            raise InputError(f"{place}: a repeat needs a whole count, as in 3*100.0.")
    if shape:
        _require_count(counts.sum(), shape, place)
    if counts.sum() > MAX_CELLS:
        raise LimitError(f"{place} has {counts.sum():.0f} values, past the limit of {MAX_CELLS:,}.")
    return np.repeat(_floats(tokens, place), counts.astype(np.intp))
