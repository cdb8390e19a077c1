"""The commands' options: from words to keywords, and back."""

import argparse
import re
import shlex
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from stratauq.cli import commands


def parse(words: list[str]) -> dict[str, Any]:
    """The ``command`` that the words name, and its keywords."""
    top = argparse.ArgumentParser(
        prog="stratauq", description="Forecasts with error bars from few simulator runs."
    )
    subparsers = top.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command, add_options in (
        (commands.analyze, _analyze_options),
        (commands.predict, _predict_options),
        (commands.run, _run_options),
        (commands.collect, _collect_options),
        (commands.proxy, _proxy_options),
        (commands.sweep, _sweep_options),
    ):
        purpose = command.__doc__
        parser = subparsers.add_parser(command.__name__, help=purpose, description=purpose)
        parser.set_defaults(command=command)
        add_options(parser)
    return vars(top.parse_args(_with_negatives_joined(words)))


def command_with(words: list[str], given: Mapping[str, Any], keywords: Mapping[str, Any]) -> str:
    """The command as it was typed, with the options that say ``keywords``."""
    if "id" in keywords:  # it takes the place of any that was given
        words = _without_ids(words)
        given = {**given, "id": []}
    added = []
    for name, value in keywords.items():
        for text in _as_texts(value):
            if text in _as_texts(given.get(name, [])):
                continue
            looks_like_option = re.match(r"-\D", text)
            added += [f"--{name}={text}"] if looks_like_option else [f"--{name}", text]
    return shlex.join(["stratauq", *words, *added])


def _analyze_options(parser: argparse.ArgumentParser) -> None:
    # An option that is not given is not passed on, so that the study file's setting stands.
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    names: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add("runs", help="a CSV, TSV or .xlsx table of runs")
    add("results", nargs="?", help="a second table with the outputs, joined by id")
    add("--output", **names, help="a column or a series to forecast; repeat for several")
    add("--out", required=True, metavar="DIR", help="the folder for the report and the model")
    add("--inputs", metavar="STUDY", help="a study file with the laws, and any of these options")
    add("--threshold", type=float, action="append", metavar="X", help="the chance of passing X")
    add("--at", action="append", metavar="NAME=A,B", help="forecast at settings of a decision")
    add("--observed", metavar="FILE", help="a history to match, with name, value and error")
    add("--reserves", action="store_true", help="call the low case P90, as reserves reports do")
    add("--id", **names, help="the column that names runs or realizations; twice for two tables")
    add("--use", **names, help="a column that is an input, whatever it looks like")
    add("--ignore", **names, help="a column that is not an input, or a pattern such as 'WOPR*'")
    add("--category", **names, help="an input whose numbers are the names of levels")
    add("--failed", action="append", metavar="X", help="a failed run's value; COLUMN=X; or none")
    add("--where", action="append", metavar="NAME=A", help="keep only these rows")
    add("--time", metavar="NAME", help="the column of times, with a row for each run and time")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--fields", metavar="DIR", help="a folder with one field file for each realization")
    add("--keyword", metavar="NAME", help="the property to read from those files, such as PERMX")
    add("--shape", type=int, nargs=3, metavar=("NX", "NY", "NZ"), help="their grid, as a check")
    add("--active", metavar="FILE", help="a file with their ACTNUM")
    add("--seed", type=int, help="seeds the folds and the sampling")


def _predict_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a model.json")
    add("points", help="a table with a column for each input")
    add("--out", metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--level", type=float, default=0.9, help="the share that intervals hold (default: 0.9)")


def _run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help="a study.toml")
    add("--skip-failed", action="store_true", help="do not try the failed runs again")
    _ensemble_options(parser)


def _collect_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", help="a study.toml that says what to read")
    add("folders", nargs="+", help="run folders, or a pattern such as 'real-*'")
    add("--out", required=True, metavar="DIR", help="the folder for runs.csv")


def _proxy_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("deck", help="an Eclipse deck, such as CASE.DATA")
    add("--out", default=".", metavar="DIR", help="the folder for its summary (default: this one)")
    add("--grid", metavar="FILE", help="the grid that a simulator has built from this deck")


def _sweep_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("notebook", help="an .ipynb file with a parameters cell")
    add("--grid", action="append", required=True, metavar="NAME=A,B", help="repeat for each")
    _ensemble_options(parser)


def _ensemble_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the folder for the runs and their table")
    add("--workers", type=int, metavar="N", help="runs at once (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="a dask scheduler to do the runs")


def _with_negatives_joined(words: list[str]) -> list[str]:
    """argparse takes -1e10 for an option, unless it comes as --failed=-1e10."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in ("--failed", "--threshold") and re.match(r"-[\d.]", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _without_ids(words: list[str]) -> list[str]:
    """Without each --id NAME and --id=NAME."""
    return [
        word
        for before, word in pairwise(["", *words])
        if before != "--id" and word.partition("=")[0] != "--id"
    ]


def _as_texts(value: Any) -> list[str]:
    """A keyword's value, as the argument of each option that it takes to say it."""
    if isinstance(value, Mapping):
        return [f"{name}={text}" for name, item in value.items() for text in _as_texts(item)]
    return [str(x) for x in value] if isinstance(value, list) else [str(value)]
