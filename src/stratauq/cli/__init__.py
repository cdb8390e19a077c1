"""The ``stratauq`` command: arguments in, one call, and a few lines out."""

import io
import signal
import sys
from collections.abc import Sequence

from stratauq.cli.arguments import command_with, parse
from stratauq.errors import AmbiguityError, StratauqError

__all__ = ["main"]

REFUSED = 1
INTERRUPTED = 128 + signal.SIGINT  # as shells report it


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    options = parse(words)
    command = options.pop("command")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks a letter loses no result
        sys.stdout.reconfigure(errors="backslashreplace")
    # A batch system's stop is handled like Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command(**options)
    except AmbiguityError as error:
        print(f"stratauq: {error.question}", file=sys.stderr)
        for meaning, keywords in error.answers:
            print(f"\n{meaning}:\n  {command_with(words, options, keywords)}", file=sys.stderr)
        return REFUSED
    except (StratauqError, OSError) as error:
        print(f"stratauq: {error}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("stratauq: stopped. The same command carries on from here.", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
