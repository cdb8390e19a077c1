"""The files outside its folder that a run's command and templates name, in any language."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_PATH_SIGN = re.compile(rb"/[^\s/]|\.[A-Za-z_]\w")  # a slash in a word, or an extension
_COMMENT = re.compile(r"\s*((--|#|//|\*\*|!)+\s|#!)")
_QUOTED = re.compile(r"""'([^']+)'|"([^"]+)\"""")
_BARE = re.compile(r"""[^\s'"=,;()<>|\[\]]+""")
_ALIAS = re.compile(r"^\$\{?\w+\}?/")  # as in $GRID/faults.inc
SNIFFED_BYTES = 4096  # a file with a zero byte this early is binary, and names nothing

# Unlike the methods of Path, these take a word of any length.
_exists, _is_file, _is_folder = os.path.exists, os.path.isfile, os.path.isdir


class Stamp(NamedTuple):
    """What changes whenever a file is written."""

    size: int
    modified_ns: int
    changed_ns: int


def named_files(texts: Iterable[bytes], copied: Iterable[Path], folder: Path) -> set[Path]:
    """The existing files that ``texts`` and the ``copied`` files name, and those that these name.

    A word counts if it is a full path, or a path from the run's ``folder``, or from the file that
    holds it, or from a folder that is itself named, as with a deck's PATHS. A full path may hold
    a *, and with no extension it stands for a case's files, as after RESTART.
    """
    words = set().union(*map(_words, texts), *map(_words_of_file, copied))
    found: set[Path] = set()
    named_folders: set[Path] = set()
    waiting = [(words, folder)]  # a file's words, and where it lies
    while waiting:
        words, home = waiting.pop()
        paths = {_located(word, base) for word in words for base in (folder, home)}
        paths = {x for x in paths if not x.is_relative_to(folder)}
        # A folder above the run's own counts only if it is spelt in full, unlike "../..".
        named_folders |= {x for x in paths if _is_folder(x) and x not in folder.parents}
        named_folders |= {x for x in map(Path, words) if x.is_absolute() and _is_folder(x)}
        for word in words:
            tail = _ALIAS.sub("", word).lstrip("/")
            paths.update(_located(tail, base) for base in named_folders)
            paths.update(_case_files(word))
        new = set(filter(_is_file, paths - found))
        found |= new
        waiting += [(set(_words_of_file(x)), x.parent) for x in new]
    return found


def _located(word: str, base: Path) -> Path:
    expanded = os.path.expandvars(os.path.expanduser(word))  # noqa: PTH111
    return Path(os.path.normpath(base / expanded))


def _case_files(word: str) -> Iterator[Path]:
    if Path(word).is_absolute() and not _exists(word):
        pattern = glob.escape(word).replace("[*]", "*") + ("" if Path(word).suffix else ".*")
        yield from map(Path, glob.glob(pattern))  # noqa: PTH207


def _words(content: bytes) -> frozenset[str]:
    """The words that may be paths. Only lines with a sign of one are split, as grids are large."""
    words: set[str] = set()
    end = 0
    while sign := _PATH_SIGN.search(content, end):
        start = content.rfind(b"\n", 0, sign.start()) + 1
        end = content.find(b"\n", sign.end())
        if end < 0:
            end = len(content)
        line = os.fsdecode(content[start:end]).replace("\0", " ")
        if not _COMMENT.match(line):
            words |= {"".join(x) for x in _QUOTED.findall(line)} | set(_BARE.findall(line))
    return frozenset(x.rstrip("/") for x in words if _PATH_SIGN.search(os.fsencode(x)))


def _words_of_file(path: Path) -> frozenset[str]:
    return _read_words(path, stamp(path))


@lru_cache(maxsize=100_000)
def _read_words(path: Path, _: Stamp | None) -> frozenset[str]:
    """The stamp is part of the cache's key."""
    try:
        with path.open("rb") as file:
            start = file.read(SNIFFED_BYTES)
            return frozenset() if b"\0" in start else _words(start + file.read())
    except OSError:
        return frozenset()


def stamp(path: Path) -> Stamp | None:
    """That of a file, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
