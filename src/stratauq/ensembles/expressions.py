"""Arithmetic that a user writes, in a template or as an output's formula, in Jinja's sandbox."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import jinja2
import numpy as np
from jinja2 import meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from stratauq.errors import InputError, suggestion

QUOTED = r"""'[^']*'|"[^"]*\""""


def _least(*values: Any) -> Any:
    """The least item of one series; or of several values, item by item."""
    return np.min(values[0]) if len(values) == 1 else reduce(np.minimum, values)


def _most(*values: Any) -> Any:
    return np.max(values[0]) if len(values) == 1 else reduce(np.maximum, values)


def _power(base: Any, exponent: Any) -> Any:
    """Dividing makes floats of numbers and series alike, so that a huge power ends at once."""
    return np.power(base / 1, exponent / 1)


_FROM_NUMPY = (
    *("exp", "log", "log10", "sqrt", "abs", "round", "floor", "ceil"),
    *("sin", "cos", "tan", "radians", "pi"),
)
FUNCTIONS: Mapping[str, Any] = {
    **{name: getattr(np, name) for name in _FROM_NUMPY},
    "min": _least,
    "max": _most,
    "pow": _power,
    "int": int,
    "float": float,
}


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if any(isinstance(x, str | list | tuple) for x in (left, right)):
            raise TypeError("text cannot be multiplied")
        return left * right if operator == "*" else _power(left, right)


class _Powers(ast.NodeTransformer):
    """Jinja reads -x**2 as (-x)**2, and a**b**c from the left. Calls have their usual meaning."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        is_power = isinstance(node.op, ast.Pow)
        return ast.Call(ast.Name("_power"), [node.left, node.right], []) if is_power else node


_SANDBOX = _Sandbox(undefined=jinja2.StrictUndefined)
_SANDBOX.globals.clear()


@dataclass(frozen=True)
class Expression:
    """An expression's ``text`` as typed, its ``source`` for Jinja, and its ``names`` by alias."""

    text: str
    source: str
    names: Mapping[str, str]

    @classmethod
    def of(cls, text: str, known: Collection[str], functions: Collection[str] = ()) -> Expression:
        """Parse ``text``. A ``known`` name such as ROCK:PERM or k-1 wins over other readings."""
        present = [name for name in known if name and name in text]
        names = {f"_{k}": name for k, name in enumerate(present)}
        source = _with_power_calls(_with_aliases(text, names))
        try:
            _compiled(source)
            used = meta.find_undeclared_variables(_SANDBOX.parse("{{ " + source + " }}"))
        except jinja2.TemplateSyntaxError as error:
            if re.fullmatch(r"[\w:.@ ]+", text):  # meant as one name
                raise InputError(f"{text!r} is not known. {suggestion(text, known)}") from None
            hint = "Write ** for a power." if "^" in text else "Check its names and brackets."
            raise InputError(f"{text!r} cannot be read ({error.message}). {hint}") from None
        if unknown := used - {*names, *FUNCTIONS, *functions, "_power"}:
            name = min(unknown)
            options = [*known, *FUNCTIONS, *functions] if f"{name}(" in text else known
            raise InputError(f"{name!r} is not known. {suggestion(name, options)}")
        return cls(text, source, {alias: name for alias, name in names.items() if alias in used})

    def __call__(self, values: Mapping[str, Any], **functions: Any) -> Any:
        """The value, given that of each name."""
        named = {alias: values[name] for alias, name in self.names.items()}
        try:
            with np.errstate(all="raise", under="ignore"):
                result = _compiled(self.source)({**FUNCTIONS, **functions, **named}, _power=_power)
            if isinstance(result, jinja2.Undefined):
                str(result)  # raises, with the reason
        except (ArithmeticError, TypeError, ValueError, LookupError, jinja2.TemplateError) as error:
            raise InputError(f"{self.text!r} has no value: {str(error).rstrip('.')}.") from None
        return result.item() if isinstance(result, np.generic) else result


def _with_aliases(text: str, names: Mapping[str, str]) -> str:
    """``text`` with each of ``names``, outside quotes, replaced by its alias."""
    aliases = {name: alias for alias, name in names.items()}
    if not aliases or text in aliases:
        return aliases.get(text, text)
    longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    # A name is followed by no bracket, so that an input called "min" leaves min() alone.
    pattern = rf"{QUOTED}|(?<![\w.|])(?:{longest_first})(?![\w(@]|:[A-Za-z])"
    return re.sub(pattern, lambda found: aliases.get(found[0], found[0]), text)


def _with_power_calls(source: str) -> str:
    if "**" in source:
        with suppress(SyntaxError):  # Jinja's grammar is wider than Python's
            return ast.unparse(_Powers().visit(ast.parse(source.strip(), mode="eval")))
    return source


@lru_cache(maxsize=4096)
def _compiled(source: str) -> Callable[..., Any]:
    return _SANDBOX.compile_expression(source, undefined_to_none=False)
