"""A folder of field files, as a few kernel-PCA coordinates for each realization."""

import tempfile
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from stratauq.errors import InputError, some
from stratauq.fields import BLOCK_VALUES, KernelPCA, require_few_enough, squared_distances
from stratauq.formats import read_field
from stratauq.runs import matching_keys

SUFFIXES = (".grdecl", ".inc", ".gslib", ".sgems", ".npy", ".dat", ".out", ".txt")
NOT_FIELDS = ("ACTNUM", "ACTIVE", "README")
# Components are kept up to this share of the variance; but, by convention, no more than one for
# every few simulated realizations, within these bounds.
KEPT_VARIANCE = 0.95
REALIZATIONS_PER_COMPONENT = 4
MIN_COMPONENTS, MAX_COMPONENTS = 3, 30
SKEWED = 10  # a property whose values span more than this factor is compared by its logarithm
GLANCE = 10  # files read ahead to tell that


def field_coordinates(
    folder: str | Path,
    ids: pd.Series,
    keyword: str | None,
    shape: Sequence[int] | None,
    active: str | Path | None,
    progress: bool,
) -> tuple[pd.DataFrame, str]:
    """Coordinates for every file in ``folder``, indexed by the runs' ``ids``, and a description.

    Realizations that no run uses are named as the ids would name them, or else by their file.
    """
    paths = _field_files(folder, active)
    labels = _labels(folder, paths, ids)
    first = read_field(paths[0], keyword, shape, active)
    mask = None if active is None else read_field(active, "ACTNUM", first.shape)
    floor = _log_floor(read_field(path, keyword, shape, mask) for path in paths[:GLANCE])
    # On disk, so that memory does not grow with the ensemble.
    with tempfile.TemporaryFile() as store:
        for path in tqdm(paths, "Reading fields", unit="file", disable=not progress, leave=False):
            field = read_field(path, keyword, shape, mask)
            if field.shape != first.shape or np.isinf(field).any():
                raise InputError(
                    f"{path} must have finite values on the grid {first.shape} of {paths[0]}."
                )
            if floor is not None:
                field = np.log(np.maximum(field, floor))
            store.write(field.astype(np.float32).tobytes())
        squares = squared_distances(_blocks(store, len(paths), first.size))
    # The paper's nearest-neighbour width is about this for rough fields. For smooth ones it is
    # far smaller, and its components then describe single realizations, not trends.
    width = float(np.sqrt(squares.mean()))
    pca = KernelPCA(KEPT_VARIANCE, width).fit_distances(squares)
    affordable = max(MIN_COMPONENTS, ids.nunique() // REALIZATIONS_PER_COMPONENT)
    count = min(pca.n_components_, MAX_COMPONENTS, affordable)
    share = pca.explained_variance_ratio_[:count].sum()
    description = (
        f"{len(paths)} realizations ({ids.nunique()} simulated) of {np.isfinite(first).sum():,} "
        f"active cells were compared by their {'logarithms' if floor else 'values'}. {count} "
        f"kernel-PCA components hold {share:.0%} of their variability."
    )
    return pd.DataFrame(pca.scores_[:, :count], index=labels), description


def _field_files(folder: str | Path, active: str | Path | None) -> list[Path]:
    def is_field(path: Path) -> bool:
        if path.suffix.lower() not in SUFFIXES or path.name.startswith("."):
            return False
        return path.stem.upper() not in NOT_FIELDS and not (active and path.samefile(active))

    paths = sorted(filter(is_field, Path(folder).rglob("*")))
    if len(paths) < 2:
        raise InputError(f"{folder} has no field files. They end in one of {SUFFIXES}.")
    require_few_enough(len(paths))
    return paths


def _labels(folder: str | Path, paths: Sequence[Path], ids: pd.Series) -> list[Hashable]:
    """The id of each file, which is matched by its name or by that of its subfolder."""
    names = pd.Series([x.relative_to(folder).parts[0].removesuffix(x.suffix) for x in paths])
    run_keys, file_keys = matching_keys(ids, names)
    twice = names[file_keys.duplicated(keep=False)]
    if len(twice):
        raise InputError(f"{folder}: {some(twice)} share an id. Keep one file a realization.")
    lacking = ids[~run_keys.isin(file_keys)]
    if len(lacking):
        raise InputError(f"{folder} has no file for the ids {some(lacking)}. Add them.")
    known = dict(zip(run_keys, ids.tolist(), strict=True))
    numbered = ids.dtype.kind in "iuf" and file_keys.str.isdecimal().all()
    spare_labels = list(map(int, file_keys)) if numbered else list(names)
    return [known.get(key, label) for key, label in zip(file_keys, spare_labels, strict=True)]


def _log_floor(fields: Iterable[NDArray]) -> float | None:
    """If the property is skewed, the value that stands for a sealed cell, so that none is ln 0."""
    least, most = np.inf, 0.0
    for field in fields:
        if (field < 0).any():
            return None
        least = field.min(where=field > 0, initial=least)
        most = field.max(where=field > 0, initial=most)
    return least / SKEWED if most > SKEWED * least else None


def _blocks(store: IO[bytes], n_fields: int, n_cells: int) -> Iterator[NDArray]:
    """All the stored fields, a few cells at a time: each block is (n_fields, cells)."""
    step = max(1, BLOCK_VALUES // n_fields)
    for start in range(0, n_cells, step):
        block = np.empty((n_fields, min(step, n_cells - start)), np.float32)
        for k, row in enumerate(block):
            store.seek(block.itemsize * (k * n_cells + start))
            row[:] = np.frombuffer(store.read(row.nbytes), np.float32)
        yield block
