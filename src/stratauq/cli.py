"""The ``stratauq`` command. Scientific packages are imported only once a command needs them."""

import argparse
import re
import sys
from collections.abc import Sequence

from stratauq.errors import ParameterError, StratauqError


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except (StratauqError, OSError) as error:
        print(f"stratauq: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("stratauq: stopped. The same command carries on from here.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stratauq", description="Forecasts with error bars from few simulator runs."
    )
    commands = parser.add_subparsers(title="commands", required=True)
    sweep = commands.add_parser("sweep", help="run a notebook over a grid of parameters")
    sweep.add_argument("notebook", help="an .ipynb file with a parameters cell")
    sweep.add_argument(
        "--grid",
        action="append",
        required=True,
        metavar="NAME=A,B,...",
        help="a parameter and its values; repeat for each parameter",
    )
    sweep.add_argument("--out", required=True, metavar="DIR", help="the folder for results.csv")
    sweep.add_argument("--workers", type=int, help="runs at once (default: one per core)")
    sweep.set_defaults(command=_sweep)
    return parser


def _sweep(arguments: argparse.Namespace) -> None:
    grid: dict[str, list[str]] = {}
    for entry in arguments.grid:
        name, equals, values = map(str.strip, entry.partition("="))
        if not equals or name in grid:
            raise ParameterError(f"Give each parameter once, as --grid NAME=A,B; got {entry!r}.")
        # Commas inside brackets belong to a list.
        grid[name] = [value.strip() for value in re.split(r",(?![^\[(]*[\])])", values)]
    try:
        from stratauq.notebooks import sweep
    except ModuleNotFoundError as error:
        raise StratauqError(
            f"sweep needs {error.name}: pip install '.[book]' in the checkout."
        ) from None
    table = sweep(arguments.notebook, grid, arguments.out, arguments.workers)
    print(f"{len(table)} runs are in {arguments.out}/results.csv")
