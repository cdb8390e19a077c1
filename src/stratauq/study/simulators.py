"""The settings of a study file that say how to start a simulator, or its proxy."""

import argparse
import json
import math
import os
import re
import shutil
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import stratauq
from stratauq.ensembles import Setup, Simulator, Template, Watch, digest, file_hash
from stratauq.errors import InputError
from stratauq.study.laws import file_sets
from stratauq.study.outputs import read_reader
from stratauq.study.sections import SIMULATOR, Section


def read_simulator(study: Section, inputs: Collection[str]) -> Simulator:
    """The study's simulator, checked against its inputs before anything is run."""
    simulator = _simulator(study, inputs)
    setup = simulator.watch.setup
    used = set().union(*(x.inputs for x in [*setup.command, *setup.templates.values()]))
    formulas = " ".join(x.formula or "" for x in simulator.reader.outputs.values())
    used |= {x for x in inputs if re.search(rf"(?<!\w){re.escape(x)}(?!\w)", formulas)}
    if unused := [name for name in inputs if name not in used]:
        raise study.refusal(
            f"no template uses the input {unused[0]!r}, so it would have no effect. "
            f"Write {{{{ {unused[0]} }}}} where its value belongs, or remove it."
        )
    return simulator


def read_proxy(study: Section, inputs: Collection[str]) -> Simulator | None:
    """The simulator of ``[proxy]``, which inherits what it does not set, and may ignore inputs."""
    if "proxy" not in study.values:
        return None
    proxy = study.section("proxy")
    proxy.allow(("runs", *SIMULATOR))
    if not proxy.values.keys() & {"command", "templates", "files"}:
        raise proxy.refusal('it needs its own command, such as ["stratauq", "proxy", "CASE.DATA"].')
    simulator = _simulator(replace(proxy, values={**study.values, **proxy.values}), inputs)
    lenient = "outputs" not in proxy.values
    return replace(simulator, reader=replace(simulator.reader, lenient=lenient))


def _simulator(study: Section, inputs: Collection[str]) -> Simulator:
    command = study.texts("command")
    if not command or (isinstance(study.values["command"], str) and " " in command[0]):
        raise study.refusal('give command as a list of words, such as ["flow", "CASE.DATA"].')
    is_ours = _proxy_arguments(command) is not None
    setup = _setup(study, command, inputs, is_ours)
    reader = read_reader(study)
    if Path(reader.file).as_posix() in {*setup.templates, *setup.files}:
        raise study.refusal(
            f"{reader.file} would be copied into each run as its result. Remove it from "
            f"{study.folder}."
        )
    ignored = [Path(os.path.normpath(study.folder / x)) for x in study.texts("unwatched")]
    return Simulator(
        Watch(setup, (*ignored, study.file.resolve())),
        reader,
        study.positive("timeout", float, math.inf),
        study.positive("threads", int, 1),
        _our_proxy if is_ours else None,
    )


def _setup(study: Section, command: list[str], inputs: Collection[str], is_ours: bool) -> Setup:
    folder = study.folder
    templates = _copied(study, study.texts("templates"))
    # A script that the command names is part of the simulator, listed or not.
    named = [word for word in command if os.path.isfile(folder / word)]  # noqa: PTH113
    files = _copied(study, [*study.texts("files"), *filter(_is_inside, named)])
    words = [
        str((folder / x).resolve()) if x in named and not _is_inside(x) else x for x in command
    ]
    sources = templates | files | _covered(study, [*study.texts("depends"), *named])
    if is_ours:
        engine = Path(stratauq.__file__).with_name("flow")
        sources |= {f"/{x.relative_to(engine)}": x for x in engine.rglob("*.py")}
    else:
        is_copied = command[0] in named and _is_inside(command[0])
        words[0] = f"./{command[0]}" if is_copied else _program(study, words[0])
        sources[""] = folder / words[0]

    def parsed(place: str, content: bytes, mode: int = 0) -> Template:
        try:
            return Template.of(content, inputs, mode)
        except InputError as error:
            raise study.refusal(f"{place} {error}") from None

    return Setup(
        command=[parsed("the command", word.encode()) for word in words],
        templates={
            name: parsed(name, x.read_bytes(), x.stat().st_mode) for name, x in templates.items()
        },
        files={
            name: (x, x.stat().st_mtime_ns) for name, x in files.items() if name not in templates
        },
        root=folder,
        file_inputs=tuple(file_sets(study)),
        version=_version(command, sources, study.values.get("version")),
    )


def _version(command: list[str], sources: dict[str, Path], label: object) -> str:
    """Stored runs are found by this, so the names of ``sources`` and the layout must stay."""
    hashes = {name: file_hash(path) for name, path in sources.items()}
    return digest(json.dumps([command, hashes, label], sort_keys=True, default=str))


def _program(study: Section, name: str) -> str:
    """The full path of a program on the PATH, or else beside this Python."""
    found = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
    if not found:
        raise study.refusal(f"the program {name!r} is not on the PATH. Give its full path.")
    return os.path.abspath(found)  # noqa: PTH100, as a venv's link must stay a link


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _copied(study: Section, names: list[str]) -> dict[str, Path]:
    """Every file that ``names`` covers, by its place in a run's folder."""
    for name in names:
        if not _is_inside(name):
            raise study.refusal(
                f"{name} must lie under the study's folder. Move it or link it there."
            )
    return _covered(study, names)


def _covered(study: Section, names: list[str]) -> dict[str, Path]:
    """The files ``names``, or those in the folders ``names``, by their path from the study's."""
    found = {}
    for name in names:
        top = study.folder / name
        if not top.exists():
            raise study.refusal(f"there is no {name} in {study.folder}. Check the name.")
        for path in [top, *sorted(top.rglob("*"))]:
            if path.is_file() and "__pycache__" not in path.parts:
                found[(name / path.relative_to(top)).as_posix()] = path
    return found


def _proxy_arguments(command: Sequence[str]) -> argparse.Namespace | None:
    """The arguments of ``stratauq proxy``, if that is the command and it has no others."""
    words = command[2:] if command[1:2] == ["-m"] else command
    if len(words) < 3 or (Path(words[0]).name, words[1]) != ("stratauq", "proxy"):
        return None
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    # Every value is optional here, so that the command itself reports one that is missing.
    parser.add_argument("deck", nargs="?")
    parser.add_argument("--out", nargs="?", default=".")
    parser.add_argument("--grid", nargs="?")
    arguments, others = parser.parse_known_args(words[2:])
    return arguments if arguments.deck and arguments.out and not others else None


def _our_proxy(command: Sequence[str], folder: Path) -> str:
    """Do ``stratauq proxy`` in this process, which has loaded and compiled it once for all runs."""
    arguments = _proxy_arguments(command)
    assert arguments is not None
    grid = folder / arguments.grid if arguments.grid else None
    summary = stratauq.flow.run_deck(folder / arguments.deck, out=folder / arguments.out, grid=grid)
    return "".join(f"The proxy leaves out {x}\n" for x in summary.attrs.get("left_out", []))
