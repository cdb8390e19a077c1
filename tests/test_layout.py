"""The rules of the architecture page that import-linter does not check."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import stratauq

PACKAGE = Path(stratauq.__file__).parent
# The table of limits names each one where it is enforced, and each of the cases is a public module.
GATHERS, OPEN = "limits.py", "cases"
PARTS = sorted(x.name for x in PACKAGE.iterdir() if (x / "__init__.py").exists() and x.name != OPEN)


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {path: list(imported_modules(path)) for path in PACKAGE.rglob("*.py")}


@pytest.mark.parametrize("part", PARTS)
def test_a_part_is_reached_only_through_its_init(part):
    public = {f"stratauq.{part}.{name}" for name in import_module(f"stratauq.{part}").__all__}
    assert not [
        f"{path.relative_to(PACKAGE)}: {name}"
        for path, names in IMPORTS.items()
        if path.relative_to(PACKAGE).parts[0] not in (part, GATHERS)
        for name in names
        if name.startswith(f"stratauq.{part}.") and name not in public
    ]
