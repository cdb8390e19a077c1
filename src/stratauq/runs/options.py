"""What the user declares about a table of runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from stratauq.errors import InputError

LISTS = ("output", "id", "use", "ignore", "category", "failed")
NO_MARKERS = "none"


@dataclass(frozen=True)
class Options:
    """How to read a table of runs. Each field but the last two is a keyword of ``analyze``.

    Attributes
    ----------
    output
        The columns to forecast, or the names of series.
    id
        The column that names the runs or their realizations; or one for each of two tables.
    use, ignore, category
        Columns that are inputs, are not, or are inputs whose numbers name levels.
    failed
        Values that mark a failed run; ``"COLUMN=VALUE"`` for a status; ``"none"`` if every number
        is real.
    where
        For some columns, the value or values of the rows to keep.
    time
        The column of times, in a table with a row for each run and time.
    at
        The decisions to forecast at. Naming one says that it is an input.
    observed
        A history to match. The columns that it names are outputs, and no input is needed.
    laws
        The declared inputs, constants included.
    has_fields
        Whether each run has a field, so that the table needs no other input.
    """

    output: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    use: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    failed: tuple[Any, ...] = ()
    where: Mapping[str, Any] = field(default_factory=dict)
    time: str | None = None
    sheet: str | None = None
    at: Mapping[str, Any] = field(default_factory=dict)
    observed: Any = None
    laws: Mapping[str, Any] | None = None
    has_fields: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From those ``keywords`` that concern reading. One value stands for a list of one."""
        given = {x.name: keywords[x.name] for x in fields(cls) if keywords.get(x.name) is not None}
        given.update({x: listed(given[x]) for x in LISTS if x in given})
        options = cls(**given)
        if not options.output:
            raise InputError("Name a column to forecast with --output, or as output in the study.")
        if not isinstance(options.where, Mapping):
            raise InputError('Give where as a dict, such as where={"ENSEMBLE": "iter-3"}.')
        return options

    @property
    def declared(self) -> set[str]:
        """The columns that the user says are inputs."""
        return {*self.use, *self.category, *(self.laws or self.at)} - set(self.ignore)

    @property
    def failed_values(self) -> list[Any]:
        """The entries of ``failed`` that are values of an output."""
        return [x for x in self.failed if "=" not in str(x) and str(x).lower() != NO_MARKERS]

    @property
    def failed_statuses(self) -> dict[str, list[str]]:
        """For each column that ``failed`` names, its values that mean failure."""
        statuses: dict[str, list[str]] = {}
        for entry in self.failed:
            name, equals, value = str(entry).partition("=")
            if equals:
                statuses.setdefault(name, []).append(value)
        return statuses

    @property
    def no_markers(self) -> bool:
        """Whether the user says that even a value such as -999 is real."""
        return any(str(x).lower() == NO_MARKERS for x in self.failed)

    def with_answer(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """``keywords``, each with the values that it already has here."""
        whole = dict(keywords)
        for name in {"use", "ignore", "category", "failed"} & set(keywords):
            whole[name] = list(dict.fromkeys([*getattr(self, name), *keywords[name]]))
        if "where" in keywords:
            whole["where"] = {**self.where, **keywords["where"]}
        return whole


def listed(value: Any) -> tuple[Any, ...]:
    """Several values, or one, as a tuple."""
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
