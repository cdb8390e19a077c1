"""The files of a summary: unified or split, binary or formatted, with suffixes in either case."""

import re
from pathlib import Path
from typing import Any

import resfo

SUFFIX = re.compile(r"\.(F?SMSPEC|F?UNSMRY|[SA]\d{4})$", re.IGNORECASE)


def is_summary(path: str | Path) -> bool:
    """Whether the name is that of one of a summary's files."""
    return bool(SUFFIX.search(str(path)))


def file_arrays(path: Path) -> list[tuple[str, Any]]:
    """Each keyword of a file, with its values."""
    formatted = _is_formatted(path)
    with path.open(encoding="latin-1") if formatted else path.open("rb") as file:
        kind = resfo.Format.FORMATTED if formatted else resfo.Format.UNFORMATTED
        return [(key.strip(), values) for key, values in resfo.read(file, kind)]


def header_file(path: Path) -> Path | None:
    """The SMSPEC of the case that ``path`` names: itself, or else the one written last."""
    suffix = "F?SMSPEC"
    if is_summary(path):
        suffix = "FSMSPEC" if _is_formatted(path) else "SMSPEC"
    return max(_siblings(path, suffix), key=lambda x: (x == path, _modified(x)), default=None)


def step_files(header: Path, named: Path) -> list[Path]:
    """The unified file or the numbered ones: those named, or else those written last."""
    formatted = _is_formatted(header)
    unified = _siblings(header, "FUNSMRY" if formatted else "UNSMRY")[:1]
    numbered = _siblings(header, r"A\d{4}" if formatted else r"S\d{4}")
    if not unified and not numbered:
        raise FileNotFoundError("there is no UNSMRY file")
    kinds = filter(None, (unified, numbered))
    return max(kinds, key=lambda files: (named in files, max(map(_modified, files))))


def _is_formatted(path: Path) -> bool:
    return path.suffix[1].upper() in "FA"


def _siblings(path: Path, suffix: str) -> list[Path]:
    """The files of the same case with a suffix that matches, in upper or lower case."""
    pattern = re.compile(rf"{re.escape(SUFFIX.sub('', path.name))}\.(?i:{suffix})")
    files = path.parent.iterdir() if path.parent.is_dir() else []
    return sorted((x for x in files if pattern.fullmatch(x.name)), key=lambda x: x.suffix.upper())


def _modified(path: Path) -> float:
    return path.stat().st_mtime
