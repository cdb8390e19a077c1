"""The errors that stratauq raises. Each message names the cause and the way out."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

NAMES_OFFERED = 20


class StratauqError(Exception):
    """Base of every error below."""


class InputError(StratauqError, ValueError):
    """Data or a setting that cannot be used: NaN, a wrong shape, an impossible value."""


class ColumnError(InputError):
    """A table's columns are not the declared inputs."""


class SupportError(InputError):
    """A value that its input's law cannot take, or a level never declared or seen."""


class TooFewRunsError(InputError):
    """Fewer runs than the method needs."""


class LimitError(InputError):
    """A problem past a stated size limit."""


class ParameterError(InputError):
    """A notebook parameter that is misspelt or of the wrong type."""


class ConvergenceError(StratauqError, RuntimeError):
    """An iteration that did not converge, so there is no number to return."""


class RunError(StratauqError, RuntimeError):
    """Runs of an ensemble failed. The finished ones are kept."""


class DependentInputsError(InputError):
    """Inputs that vary together, where a result is defined for independent ones only."""


class Answer(NamedTuple):
    """One ``meaning`` that a file may have, and the ``keywords`` of ``analyze`` that say so."""

    meaning: str
    keywords: Mapping[str, Any]


class AmbiguityError(InputError):
    """A ``question`` that the file leaves open, with its ``answers``, the likeliest first."""

    def __init__(self, question: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(question)
        self.question = question
        self.answers = list(answers)

    def __str__(self) -> str:
        lines = [self.question]
        for meaning, keywords in self.answers:
            listed = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
            flags = ", ".join(f"--{name}" for name in keywords)
            lines.append(f"{meaning} ({flags}):\n  {listed}")
        return "\n".join(lines)


def some(items: Collection[Any], most: int = 5) -> str:
    """The first few of ``items``, for a message."""
    # NumPy's scalars would show as np.int64(3).
    first = (x.item() if hasattr(x, "item") else x for x in islice(items, most))
    shown = ", ".join(map(repr, first))
    return f"{shown} and {len(items) - most} more" if len(items) > most else shown


def suggestion(name: str, known: Collection[str]) -> str:
    """The way out of a name that is not one of ``known``."""
    lower = {option.lower(): option for option in known}
    if close := difflib.get_close_matches(name.lower(), lower, n=1):
        return f"Did you mean {lower[close[0]]!r}?"
    offered = list(known)
    if len(offered) > NAMES_OFFERED:
        offered[NAMES_OFFERED:] = ["..."]
    return f"Choose from: {', '.join(offered)}."


def require_positive(**values: float) -> None:
    """Refuse any of the named settings that is not a finite number above zero."""
    for name, value in values.items():
        if not 0 < value < float("inf"):
            raise InputError(f"{name} must be a finite number above 0, got {value!r}.")
