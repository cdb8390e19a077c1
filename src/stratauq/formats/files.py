"""Reading a file within a size limit, and writing files whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from charset_normalizer import from_bytes

from stratauq.errors import InputError, LimitError


def checked_file(path: str | Path, megabytes: int) -> Path:
    """``path``, once it is found to be a file of at most this size."""
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the name and folder.")
    size = Path(path).stat().st_size / 1e6
    if size > megabytes:
        raise LimitError(f"{path} has {size:,.0f} MB, past the limit of {megabytes:,}. Split it.")
    return Path(path)


def read_text(path: str | Path, megabytes: int) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows' Western encoding, with Unix line ends."""
    content = checked_file(path, megabytes).read_bytes()
    # A table has too few words to judge by, so any valid Unicode reading comes first.
    readings = from_bytes(content, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"])
    found = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if found is None:
        raise InputError(f"{path} is not text that can be read. Export it as UTF-8 text.")
    text = str(found)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def refuse_overwriting(targets: Iterable[str | Path], sources: Iterable[object]) -> None:
    """Stop before a result takes the place of one of the files that it is made from."""
    inputs = [Path(x) for x in sources if isinstance(x, str | Path) and Path(x).exists()]
    for target in map(Path, targets):
        if target.exists() and any(map(target.samefile, inputs)):
            raise InputError(
                f"{target} is an input, and would be overwritten. Choose another --out."
            )


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place first, so that a failure leaves the old ones whole."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
