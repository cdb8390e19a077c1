"""What goes into each run's folder, and the version that stands for all of it."""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.store import digest
from stratauq.errors import RunError
from stratauq.study.sections import Section, suggestion

PLACEHOLDER = re.compile(rb"\{\{[ \t]*([^{}\r\n]*?)[ \t]*\}\}")


@dataclass(frozen=True)
class Setup:
    """The command, the ``templates`` by their place in a run's folder, and the other ``files``."""

    command: list[str]
    templates: dict[str, tuple[bytes, int]]
    files: dict[str, tuple[Path, int]]
    version: str

    @classmethod
    def of(cls, study: Section, folder: Path, inputs: Collection[str]) -> "Setup":
        """Check the study in ``folder`` against its inputs, before anything is run."""
        command = study.texts("command")
        if not command or (isinstance(study.values["command"], str) and " " in command[0]):
            raise study.refusal('give command as a list of words, such as ["flow", "CASE.DATA"].')
        sources = _files(study, folder, study.texts("templates"))
        templates = {name: (x.read_bytes(), x.stat().st_mode) for name, x in sources.items()}
        # A script that the command names is part of the simulator, listed or not.
        named = [word for word in command if os.path.isfile(folder / word)]  # noqa: PTH113
        inside = [x for x in named if not Path(x).is_absolute() and ".." not in Path(x).parts]
        copied = _files(study, folder, [*study.texts("files"), *inside])
        files = {
            x: (path, path.stat().st_mtime_ns) for x, path in copied.items() if x not in sources
        }
        texts = {name: text for name, (text, _) in templates.items()}
        _match(study, inputs, texts | {"the command": "\n".join(command).encode()})
        words = [
            str((folder / x).resolve()) if x in named and x not in inside else x for x in command
        ]
        if command[0] in inside:
            words[0] = f"./{command[0]}"
        elif program := shutil.which(words[0]) or shutil.which(
            words[0], path=Path(sys.executable).parent
        ):
            words[0] = os.path.abspath(program)  # noqa: PTH100, as a venv's link must stay a link
        else:
            raise study.refusal(
                f"the program {command[0]!r} is not on the PATH. Give its full path."
            )
        watched = _files(study, folder, [*study.texts("depends"), *named], outside=True)
        contents = sources | copied | watched | {"": folder / words[0]}
        hashes = {name: _hash(path) for name, path in contents.items()}
        label = study.values.get("version")
        version = digest(json.dumps([command, hashes, label], sort_keys=True, default=str))
        return cls(words, templates, files, version)

    def __call__(self, folder: Path, point: Row) -> list[str]:
        """Fill ``folder`` for one point, and return its command."""

        def filled(text: bytes) -> bytes:
            return PLACEHOLDER.sub(lambda found: str(point[found[1].decode()]).encode(), text)

        for name in [*self.templates, *self.files]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, (text, mode) in self.templates.items():
            (folder / name).write_bytes(filled(text))
            (folder / name).chmod(mode)
        for name, (source, modified) in self.files.items():
            shutil.copy(source, folder / name)
            if source.stat().st_mtime_ns != modified:
                raise RunError(f"{name} changed while the study ran. Start the command again.")
        return [filled(word.encode()).decode() for word in self.command]


def _files(
    study: Section, folder: Path, names: list[str], outside: bool = False
) -> dict[str, Path]:
    """Every file that ``names`` covers, by its place in a run's folder."""
    found = {}
    for name in names:
        if not outside and (Path(name).is_absolute() or ".." in Path(name).parts):
            raise study.refusal(
                f"{name} must lie under the study's folder. Move it or link it there."
            )
        if not (folder / name).exists():
            raise study.refusal(f"there is no {name} in {folder}. Check the name.")
        for path in [folder / name, *sorted((folder / name).rglob("*"))]:
            if path.is_file() and "__pycache__" not in path.parts:
                found[(name / path.relative_to(folder / name)).as_posix()] = path
    return found


def _match(study: Section, inputs: Collection[str], texts: dict[str, bytes]) -> None:
    used = set()
    for place, text in texts.items():
        for name in (found.decode(errors="replace") for found in PLACEHOLDER.findall(text)):
            if name not in inputs:
                known = suggestion(name, inputs)
                raise study.refusal(f"{place} has {{{{ {name} }}}}, which is no input. {known}")
            used.add(name)
    if unused := [name for name in inputs if name not in used]:
        raise study.refusal(
            f"no template uses the input {unused[0]!r}, so it would have no effect. "
            f"Write {{{{ {unused[0]} }}}} where its value belongs, or remove it."
        )


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
