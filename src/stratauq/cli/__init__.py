"""The ``stratauq`` command. Scientific packages are imported only once a command needs them."""

import argparse
import sys
from collections.abc import Sequence

from stratauq.cli import sweep
from stratauq.errors import StratauqError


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
    for module in (sweep,):
        module.add_commands(commands)
    return parser
