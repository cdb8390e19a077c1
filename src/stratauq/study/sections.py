"""The tables of a TOML file, read with checks whose messages name the file and the place."""

import math
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stratauq.errors import InputError, suggestion
from stratauq.formats import read_text

MAX_MEGABYTES = 10
REQUIRED: Any = object()  # as a default: there is none
KINDS = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a [list]",
    dict: "a { table }",
}
# The settings of a simulator, which [proxy] may set too; of analyze; and all of them.
SIMULATOR = (
    *("command", "templates", "files", "depends", "unwatched", "version"),
    *("timeout", "threads", "results", "end", "outputs"),
)
ANALYSIS = (
    *("output", "threshold", "id", "use", "ignore", "category", "sheet", "failed", "where", "at"),
    *("observed", "fields", "keyword", "shape", "active", "reserves", "time"),
)
SETTINGS = (
    *("runs", "seed", "design", "parameters", "inputs", "correlations", "proxy"),
    *SIMULATOR,
    *ANALYSIS,
)
OUTPUT_KEYS = ("vector", "at", "reduce", "initial", "formula", "unit", "min", "max")


@dataclass(frozen=True)
class Section:
    """One table of settings, where it stands, and the file that holds it."""

    values: Mapping[str, Any]
    place: str
    file: Path = Path()

    @property
    def folder(self) -> Path:
        """Where its paths start from."""
        return self.file.resolve().parent

    def refusal(self, message: str) -> InputError:
        """The error to raise about this table."""
        return InputError(f"{self.place}: {message}")

    def allow(self, keys: Collection[str]) -> None:
        """Refuse any other key, since a misspelt setting would silently do nothing."""
        for key in self.values:
            if key not in keys:
                raise self.refusal(f"{key!r} is not a setting here. {suggestion(key, keys)}")

    def get(self, key: str, kind: type, default: Any = REQUIRED) -> Any:
        """A value of type ``kind``, where ``float`` takes any finite number."""
        if key not in self.values:
            if default is REQUIRED:
                raise self.refusal(f"{key} is missing. Give it as {KINDS.get(kind, 'a number')}.")
            return default
        value = self.values[key]
        if kind is float and type(value) in (int, float) and math.isfinite(value):
            return float(value)
        if kind is float or type(value) is not kind:
            wanted = KINDS.get(kind, "a finite number, without quotes")
            raise self.refusal(f"{key} must be {wanted}, got {value!r}.")
        return value

    def positive(self, key: str, kind: type, default: Any = REQUIRED) -> Any:
        """A number above zero."""
        value = self.get(key, kind, default)
        if key in self.values and value <= 0:
            raise self.refusal(f"{key} must be above 0, got {value:g}.")
        return value

    def limits(self) -> tuple[float, float]:
        """``min`` and ``max``, each infinite if it is absent."""
        low, high = self.get("min", float, -math.inf), self.get("max", float, math.inf)
        if low >= high:
            raise self.refusal("min must be below max.")
        return low, high

    def texts(self, key: str) -> list[str]:
        """A list of texts, which may be absent or given as a single one."""
        items = self._items(key)
        if not all(isinstance(item, str) and item for item in items):
            raise self.refusal(
                f"{key} must be a list of texts in quotes, got {self.values[key]!r}."
            )
        return items

    def listed(self, key: str, kinds: tuple[type, ...]) -> list[Any]:
        """A list of values of these types, which may be given as a single one."""
        items = self._items(key)
        has_nan = any(isinstance(item, float) and math.isnan(item) for item in items)
        if has_nan or any(type(item) not in kinds for item in items):
            wanted = "text or numbers" if str in kinds else "numbers, without quotes"
            raise self.refusal(f"{key} must be a list of {wanted}, got {self.values[key]!r}.")
        return items

    def section(self, key: str) -> Section:
        """The table under ``key``, which may be absent."""
        return Section(self.get(key, dict, {}), f"{self.place}, [{key}]", self.file)

    def inputs(self) -> dict[str, Section]:
        """The entries of ``[inputs]``."""
        return {
            name: self._entry("input", name, values, 'law = "constant", value = 1')
            for name, values in self.get("inputs", dict, {}).items()
        }

    def outputs(self) -> dict[str, Section]:
        """The entries of ``[outputs]``, where one may be just its vector's name."""
        entries = {}
        for name, given in self.get("outputs", dict, {}).items():
            values = {"vector": given} if isinstance(given, str) else given
            entries[name] = self._entry("output", name, values, 'vector = "FOPT"')
            entries[name].allow(OUTPUT_KEYS)
        return entries

    def _entry(self, kind: str, name: str, values: Any, example: str) -> Section:
        if isinstance(values, dict):
            return Section(values, f"{self.place}, {kind} {name!r}", self.file)
        if name in SETTINGS:
            raise self.refusal(f"{name} is a setting: move it above [{kind}s].")
        raise self.refusal(f"{kind} {name!r} needs a table, such as {{ {example} }}.")

    def _items(self, key: str) -> list[Any]:
        value = self.values.get(key, [])
        return value if isinstance(value, list) else [value]


def read_study(path: str | Path) -> Section:
    """The top level of a study file."""
    try:
        study = Section(tomllib.loads(read_text(path, MAX_MEGABYTES)), str(path), Path(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, numbers a decimal "
            "point with a digit on each side, and paths forward slashes."
        ) from None
    study.allow(SETTINGS)
    return study
