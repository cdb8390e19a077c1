"""What goes into each run's folder."""

import math
import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.expressions import Expression
from stratauq.errors import InputError, RunError

# One line between double braces. It may hold a table to look up in, as in {"a": 1}[level].
PLACEHOLDER = re.compile(rb"\{\{[ \t]*((?:[^{}\r\n]|\{[^{}\r\n]*\}(?=\[))*?)[ \t]*\}\}")
DIGITS = "{:.15g}"  # of a computed value, so that 0.1 * 3 is 0.3, and 8 / 2 can be a count


@dataclass(frozen=True)
class Template:
    """Bytes in which only the placeholders change, so that a deck keeps its encoding."""

    content: bytes
    expressions: Mapping[bytes, Expression]
    mode: int  # the permissions of its file

    @classmethod
    def of(cls, content: bytes, inputs: Collection[str], mode: int = 0o644) -> Template:
        """Parse each placeholder as one of ``inputs``, or as arithmetic on them."""
        expressions = {}
        for raw in dict.fromkeys(PLACEHOLDER.findall(content)):
            text = raw.decode(errors="replace")
            try:
                expressions[raw] = Expression.of(text, inputs)
            except InputError as error:
                raise InputError(f"has {{{{ {text} }}}}, where {error}") from None
        return cls(content, expressions, mode)

    @property
    def inputs(self) -> set[str]:
        """The inputs that it uses."""
        return {name for x in self.expressions.values() for name in x.names.values()}

    def filled(self, point: Row) -> bytes:
        """The content at one point."""
        values = {raw: _written(x, point).encode() for raw, x in self.expressions.items()}
        return PLACEHOLDER.sub(lambda found: values[found[1]], self.content)


def _written(expression: Expression, point: Row) -> str:
    if expression.text in point:
        return str(point[expression.text])
    value = expression(point)
    if isinstance(value, float) and math.isfinite(value):
        return DIGITS.format(value)
    if not isinstance(value, int | str):
        raise InputError(f"{expression.text!r} gives {value!r}, not a finite number or text.")
    return str(value)


class Filled(NamedTuple):
    """One run's ``command``, and its ``templates`` by their place in its folder."""

    command: list[str]
    templates: dict[str, bytes]


@dataclass(frozen=True)
class Setup:
    """How to start a run.

    Attributes
    ----------
    templates, files
        By their place in a run's folder. Each file comes with the time that it was last changed.
    root
        The study's folder.
    file_inputs
        The inputs whose values are paths from ``root``. A template receives the full path.
    version
        Stands for the command, the templates, the files and the program.
    """

    command: list[Template]
    templates: dict[str, Template]
    files: dict[str, tuple[Path, int]]
    root: Path
    file_inputs: tuple[str, ...]
    version: str

    def filled(self, point: Row) -> Filled:
        """The command and the templates, filled in for one point."""
        point = point | {name: (self.root / point[name]).as_posix() for name in self.file_inputs}
        command = [word.filled(point).decode() for word in self.command]
        return Filled(command, {name: x.filled(point) for name, x in self.templates.items()})

    def write(self, folder: Path, filled: Filled) -> None:
        """Put the filled templates and the other files in ``folder``."""
        for name in [*filled.templates, *self.files]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, text in filled.templates.items():
            (folder / name).write_bytes(text)
            (folder / name).chmod(self.templates[name].mode)
        for name, (source, modified) in self.files.items():
            shutil.copy(source, folder / name)
            if source.stat().st_mtime_ns != modified:
                raise RunError(f"{name} changed while the study ran. Start the command again.")
