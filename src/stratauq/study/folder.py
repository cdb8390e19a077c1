"""The folder that ``analyze`` writes: no input is overwritten, and nothing stale is left."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from stratauq.formats import refuse_overwriting, write_files

WORKBOOK = "forecast.xlsx"
REPORT = "report.html"
SUMMARY = "summary.json"
MODEL = "model.json"
NEXT = "next.csv"
POSTERIOR = "posterior.csv"
USUAL = (WORKBOOK, REPORT, SUMMARY, MODEL, NEXT)
# What an analysis may leave out, and so the only files that are ever removed.
SOMETIMES = re.compile(r"model\.json|next\.csv|posterior\.csv|figures/[\w-]+\.svg")


def check_folder(out: str | Path, sources: Sequence[Path], with_history: bool) -> None:
    """Refuse before any fitting what ``write_folder`` would refuse after it."""
    names = [*USUAL, POSTERIOR] if with_history else USUAL
    refuse_overwriting([Path(out) / name for name in names], sources)


def write_folder(out: Path, contents: Mapping[str, str | bytes], sources: Sequence[Path]) -> None:
    """Write ``contents``, and remove what only an earlier analysis wrote, unless it is an input."""
    files = {out / name: content for name, content in contents.items()}
    refuse_overwriting(files, sources)
    earlier = [out / name for name in _listed(out) if name not in contents]
    write_files(files)
    # Where names ignore case, an earlier name may be that of a new file.
    kept = [x for x in (*files, *sources) if x.exists()]
    for path in earlier:
        if path.is_file() and not any(map(path.samefile, kept)):
            path.unlink()


def _listed(out: Path) -> list[str]:
    """The files that the summary there names, of the kinds that not every analysis writes."""
    try:
        names = json.loads((out / SUMMARY).read_bytes())["files"]
        return list(filter(SOMETIMES.fullmatch, names))
    except OSError, ValueError, KeyError, TypeError:  # there is none, or it is not ours
        return []
