"""The folder that ``analyze`` writes: no input is overwritten, and nothing stale is left."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stratauq.formats import refuse_overwriting, write_files

USUAL = ("forecast.xlsx", "report.html", "summary.json", "model.json", "next.csv")
POSTERIOR = "posterior.csv"
SOMETIMES = re.compile(r"model\.json|next\.csv|posterior\.csv|figures/[\w-]+\.svg")


def check_folder(out: str | Path, sources: Sequence[Any], with_history: bool) -> None:
    """Refuse before any fitting what ``write_folder`` would refuse after it."""
    names = [*USUAL, POSTERIOR] if with_history else USUAL
    refuse_overwriting([Path(out) / name for name in names], sources)


def write_folder(out: Path, contents: Mapping[str, str | bytes], sources: Sequence[Any]) -> None:
    """Write ``contents``, and remove what only an earlier analysis wrote, unless it is an input."""
    files = {out / name: content for name, content in contents.items()}
    refuse_overwriting(files, sources)
    earlier = [out / name for name in _listed(out) if name not in contents]
    write_files(files)
    # Where names ignore case, an earlier name may be that of a new file.
    kept = [x for x in (*files, *sources) if isinstance(x, str | Path) and Path(x).exists()]
    for path in earlier:
        if path.is_file() and not any(map(path.samefile, kept)):
            path.unlink()


def _listed(out: Path) -> list[str]:
    """The files that the summary there names, of the kinds that not every analysis writes."""
    try:
        return list(
            filter(SOMETIMES.fullmatch, json.loads((out / "summary.json").read_bytes())["files"])
        )
    except (OSError, ValueError, KeyError, TypeError):
        return []
