"""The settings of a study file that are options of ``analyze``."""

from pathlib import Path
from typing import Any

from stratauq.study.laws import realization_sets
from stratauq.study.sections import ANALYSIS, Section, read_study


def read_options(path: str | Path) -> dict[str, Any]:
    """The keywords of ``analyze`` that a study file sets, with paths taken from its folder.

    Besides the settings of the same names, ``bounds`` maps each entry of ``[outputs]`` that has a
    ``min`` or ``max`` to the pair, and ``decisions`` lists the inputs with ``decision = true``.
    A set of files that names the realizations is the ``id``, unless the study gives another.
    """
    study = read_study(path)
    options = {key: _option(study, key) for key in ANALYSIS if key in study.values}
    if bounds := _bounds(study):
        options["bounds"] = bounds
    if decisions := [name for name, x in study.inputs().items() if x.get("decision", bool, False)]:
        options["decisions"] = decisions
    if sets := realization_sets(study):
        options.setdefault("id", sets[0])
        named = [*options.get("use", []), *options.get("category", []), options["id"]]
        if others := [name for name in sets if name not in named]:
            options["ignore"] = [*options.get("ignore", []), *others]
    return options


def _option(study: Section, key: str) -> Any:
    """One of the ``ANALYSIS`` settings, checked."""
    match key:
        case "output" | "use" | "ignore" | "category":
            return study.texts(key)
        case "observed" | "fields" | "active":
            return study.file.parent / study.get(key, str)
        case "reserves":
            return study.get(key, bool)
        case "id":  # one name, or a pair
            return study.values[key] if study.texts(key) else None
        case "threshold":
            return [float(x) for x in study.listed(key, (int, float))]
        case "failed":
            markers = study.listed(key, (int, float, str))
            return "none" if markers == ["none"] else markers
        case "shape":
            shape = study.listed(key, (int,))
            if len(shape) != 3:
                raise study.refusal("give shape as three whole numbers, such as [60, 60, 7].")
            return shape
        case "where":
            _values_by_name(study.section(key))  # only to check them
            return study.values[key]
        case "at":
            return _values_by_name(study.section(key))
        case _:
            return study.get(key, str)


def _values_by_name(table: Section) -> dict[str, list[Any]]:
    return {name: table.listed(name, (int, float, str, bool)) for name in table.values}


def _bounds(study: Section) -> dict[str, tuple[float, float]]:
    outputs = study.outputs().items()
    return {name: x.limits() for name, x in outputs if {"min", "max"} & x.values.keys()}
