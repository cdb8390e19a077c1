"""Check a notebook's parameters, which papermill itself does not."""

import ast
import contextlib
import difflib
import itertools
import math
from collections.abc import Mapping, MutableMapping
from typing import Any

from stratauq.errors import ParameterError

INJECTED = "# Parameters\n"  # how papermill's cell of overrides begins


def check_parameters(namespace: MutableMapping[str, Any]) -> None:
    """Refuse misspelt papermill parameters, and give the others their defaults' types.

    Call ``check_parameters(globals())`` in the cell after the ``parameters`` cell.
    """
    match namespace.get("In", []):  # the cells that have been run, up to the one that calls this
        case [*_, defaults, overrides, _] if overrides.startswith(INJECTED):
            given = {name: namespace[name] for name in assignments(overrides)}
            namespace.update(converted(given, assignments(defaults)))


def assignments(source: str) -> dict[str, Any]:
    """The names that a cell assigns, each with its value if that is a literal, or else None."""
    values: dict[str, Any] = {}
    for statement in parsed(source).body:
        match statement:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    values |= _bound(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                values |= _bound(target, value)
    return values


def _bound(target: ast.expr, value: ast.expr) -> dict[str, Any]:
    """The names of one assignment, which may be several, as in nx, ny = 4, 5."""
    if isinstance(target, ast.Name):
        try:
            return {target.id: ast.literal_eval(value)}
        except ValueError:
            return {target.id: None}
    values: dict[str, Any] = {}
    if isinstance(target, ast.Tuple):
        unknown = itertools.repeat(ast.Constant(None))
        parts = value.elts if isinstance(value, ast.Tuple) else unknown
        for name, part in zip(target.elts, parts, strict=False):
            values |= _bound(name, part)
    return values


def parsed(source: str) -> ast.Module:
    """A cell as Python, with IPython's magics and shell escapes as the calls that they are."""
    from IPython.core.inputtransformer2 import TransformerManager

    return ast.parse(TransformerManager().transform_cell(source))


def converted(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Each given value as the type of its default."""
    values = {}
    for name, value in given.items():
        if name not in defaults:
            close = difflib.get_close_matches(name, defaults, n=1)
            hint = f"Did you mean {close[0]!r}? " if close else ""
            raise ParameterError(
                f"The notebook has no parameter {name!r}. {hint}"
                f"Its parameters are {', '.join(defaults)}."
            )
        try:
            values[name] = _like(defaults[name], value)
        except ValueError, SyntaxError:
            raise ParameterError(
                f"Parameter {name!r} takes a value like its default, {defaults[name]!r} "
                f"({type(defaults[name]).__name__}), but got {value!r}."
            ) from None
    return values


def _like(default: Any, value: Any) -> Any:
    """``value`` as the type of ``default``, or a ``ValueError`` if that would change it."""
    if isinstance(default, str):
        return str(value)
    if default is None:  # no type to follow: text stays text unless it is a literal
        with contextlib.suppress(ValueError, SyntaxError):
            return ast.literal_eval(value)
        return value
    if isinstance(value, str):
        text = value.strip()
        value = ast.literal_eval(text.title() if isinstance(default, bool) else text)
    if value is None:  # the usual way to switch a setting off
        return None
    if isinstance(default, list | tuple):
        items = value if isinstance(value, list | tuple) else [value]
        if len(set(map(type, default))) != 1:  # such as [0, 0.5]: no one type to follow
            return list(items)
        return [_like(default[0], item) for item in items]
    if type(default) in (int, float) and type(value) in (int, float):
        if math.isfinite(value) and type(default)(value) == value:
            return type(default)(value)
    elif type(value) is type(default):
        return value
    raise ValueError(value)
