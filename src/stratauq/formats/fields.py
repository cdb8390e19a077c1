"""Grid properties in GRDECL, GSLIB and NumPy files."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import resfo
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, LimitError
from stratauq.formats.arrays import MAX_CELLS, Shape, floats, require_count
from stratauq.formats.decks import MAX_MEGABYTES
from stratauq.formats.files import checked_file, read_text
from stratauq.formats.grdecl import GEOMETRY, Properties
from stratauq.formats.numerals import MARKERS

GSLIB_MISSING = (*MARKERS, -9966699.0, -1e21)
TAIL = 200  # characters at the end of a file, among which GRDECL has a slash

_GSLIB_START = re.compile(r"[^\n]*\n\s*(grid\s*\n|\d+[^\n/]*\n\s*[^\s\d/+.-])", re.IGNORECASE)
_TITLE_SIZE = re.compile(r"(?:^\s*|\()(\d+)[\sx]+(\d+)(?:[\sx]+(\d+))?(?![\d.])\s*(\)|$)?")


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
        A file with ACTNUM, a grid in GRDECL or EGRID, or an array that is zero in inactive cells.
        It may give the shape. An ACTNUM in the property's own file is used without being asked for.
    """
    size = None if shape is None else _checked(shape)
    mask = None
    if isinstance(active, str | Path):
        mask = _active_cells(Path(active), size)
    elif active is not None:
        mask = np.asarray(active)
    if not size and mask is not None and mask.ndim == 3:
        size = mask.shape
    field = _read(Path(path), keyword, size, mask)
    if mask is not None:
        field[_inactive(mask, field.shape)] = np.nan
    return field


def _checked(shape: Sequence[int]) -> tuple[int, ...]:
    size = tuple(map(int, shape))
    if size and not (min(size) > 0 and math.prod(size) <= MAX_CELLS):
        raise LimitError(f"The shape must have from 1 to {MAX_CELLS:,} cells, got {size}.")
    return size


def _inactive(mask: NDArray, shape: tuple[int, ...]) -> NDArray:
    require_count(mask.size, shape, "The array of active cells")
    return mask.reshape(shape, order="F") == 0


def _read(path: Path, keyword: str | None, size: Shape, mask: NDArray | None = None) -> NDArray:
    if path.suffix.lower() == ".npy":
        values, stated = _numpy(checked_file(path, MAX_MEGABYTES))
    else:
        text = read_text(path, MAX_MEGABYTES)
        if _GSLIB_START.match(text) and "/" not in text[-TAIL:]:
            values, stated = _gslib(text, keyword, size, path)
        else:
            values, stated = _grdecl(Properties.of(text, path), keyword, size, mask)
    return _shaped(values, size, stated, path)


def _shaped(values: NDArray, size: Shape, stated: Shape, path: Path) -> NDArray:
    if size and stated and [n for n in size if n > 1] != [n for n in stated if n > 1]:
        raise InputError(f"{path} is on a {stated} grid, not {size}. Leave the shape out.")
    size = size or stated or values.shape
    require_count(values.size, size, path)
    return values.reshape(size, order="F")


def _active_cells(path: Path, size: Shape) -> NDArray:
    if path.suffix.upper() not in (".EGRID", ".FEGRID"):
        return _read(path, "ACTNUM", size)
    arrays: dict[str, Any] = {}
    try:
        for entry in resfo.lazy_read(checked_file(path, MAX_MEGABYTES)):
            key = entry.read_keyword().strip()
            if key == "ENDGRID":  # local grids follow
                break
            if key in ("GRIDHEAD", "ACTNUM"):
                arrays[key] = entry.read_array()
        stated = _checked(arrays["GRIDHEAD"][1:4])
    except (KeyError, UnicodeDecodeError, resfo.ResfoParsingError) as error:
        raise InputError(f"{path} is not a whole EGRID file ({error}). Write it again.") from None
    return _shaped(arrays.get("ACTNUM", np.ones(math.prod(stated))), size, stated, path)


def _numpy(path: Path) -> tuple[NDArray, Shape]:
    try:
        values = np.load(path, mmap_mode="r").astype(float, casting="same_kind")
    except (ValueError, TypeError, EOFError, AttributeError) as error:
        raise InputError(f"{path} is not an array of numbers ({error}). Save it again.") from None
    return np.asarray(values).ravel(order="F"), values.shape if values.ndim > 1 else None


def _choose(keyword: str | None, names: list[str], path: str | Path) -> int:
    if not names:
        raise InputError(f"{path} holds no values. Check that it was written to its end.")
    upper = [name.upper() for name in names]
    properties = list(set(upper) - GEOMETRY) or upper  # a file may hold ACTNUM alone
    options = [keyword.upper()] if keyword else properties
    if len(options) != 1 or options[0] not in upper:
        problem = f"has no {keyword}" if keyword else "does not hold exactly one property"
        raise InputError(f"{path} {problem}. Name one of its keywords: {names}.")
    return upper.index(options[0])


def _gslib(text: str, keyword: str | None, size: Shape, path: Path) -> tuple[NDArray, Shape]:
    title, _, rest = text.partition("\n")
    try:
        if rest.lstrip()[:4].lower() == "grid":  # then the cells, the origin and the spacing
            _, title, _, _, rest = rest.lstrip().split("\n", 4)
        counts, rest = rest.lstrip().split("\n", 1)
        n_variables = int(counts.split()[0])
        *names, body = rest.split("\n", n_variables)
    except ValueError:
        raise InputError(f"{path} has an incomplete GSLIB header. Export it again.") from None
    values = floats(body, str(path))
    if not names or len(values) % n_variables:
        raise InputError(f"{path} does not have {n_variables} values in every row. Is it cut off?")
    values = values[_choose(keyword, [x.strip() for x in names], path) :: n_variables]
    values[np.isin(values, GSLIB_MISSING)] = np.nan
    if sizes := re.match(r"\s*\d+\s+(\d+)\s+(\d+)\s+(\d+)", counts):
        return values, tuple(map(int, sizes.groups()))
    return values, _shape_in_title(title, len(values), is_given=bool(size))


def _shape_in_title(title: str, count: int, is_given: bool) -> Shape:
    """A title is free text, so its numbers may be anything, such as a cell's size."""
    found = _TITLE_SIZE.search(title)
    if not found:
        return None
    *sizes, end = found.groups()
    stated = tuple(int(n) if n else 1 for n in sizes)
    fits = math.prod(stated) == count
    if end is None:  # words follow, so they serve only for want of a shape
        return stated if fits and not is_given else None
    return stated if fits or not is_given else None


def _grdecl(
    found: Properties, keyword: str | None, size: Shape, mask: NDArray | None
) -> tuple[NDArray, Shape]:
    path = found.path
    stated = _checked(found.shape) if found.shape else None
    size = stated or size
    if keyword == "ACTNUM" and keyword not in found.steps and stated:  # a grid with none inactive
        return np.ones(math.prod(stated)), stated
    # With no keyword, a property that has its own values comes before those that edits make.
    names = list(dict.fromkeys(found.listed if found.listed and not keyword else found.steps))
    name = names[_choose(keyword, names, path)]
    if size is None and mask is not None:
        size = mask.shape
    values = found.values(name, size)
    if name == "ACTNUM":  # cells are active unless they are set otherwise
        return np.nan_to_num(values, nan=1), stated
    inactive = np.zeros(len(values), bool)
    if "ACTNUM" in found.steps:
        inactive = found.values("ACTNUM", size or values.shape) == 0
    needed = ~inactive if mask is None else ~inactive & ~_inactive(mask, values.shape)
    lacking = np.isnan(values[needed]).sum()
    if lacking and not found.lists_nan(name):
        raise InputError(
            f"{path} gives no {name} for {lacking} active cells. Export the values of all cells."
        )
    values[inactive] = np.nan
    return values, stated
