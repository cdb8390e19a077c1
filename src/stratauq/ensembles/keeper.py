"""A small process that runs one program to its end and records how it went.

It stands apart from the command that started it. So if that command or a cluster's worker is
killed, a run that is hours in still ends, within its time limit, and is found by the next command.
It runs as a bare script, and so imports only the standard library.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

FINISHED = "finished"
GRACE = 2.0  # seconds between asking a program to stop and killing it
POLL_SECONDS = 0.1  # between looks at whether to stop
STATUS_BYTES = 200


def write_status(descriptor: int, status: str) -> None:
    """Overwrite the status in place: its room is taken beforehand, in case the disk fills."""
    os.lseek(descriptor, 0, os.SEEK_SET)
    os.write(descriptor, status.encode("ascii", "replace")[:STATUS_BYTES].ljust(STATUS_BYTES))
    if status:
        os.fsync(descriptor)


def keep(descriptor: int, running: str, timeout: float, command: list[str]) -> str:
    """Run ``command`` while the file ``running`` exists, and return its status."""
    stops: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: stops.append(number))
    try:
        # The program shares the lock, which then holds even if this process is killed.
        program = subprocess.Popen(command, start_new_session=True, pass_fds=[descriptor])
    except OSError as error:
        return f"could not start ({error.strerror})"
    deadline = time.monotonic() + timeout
    try:
        while not stops and os.access(running, os.F_OK):
            with suppress(subprocess.TimeoutExpired):
                return _described(program.wait(POLL_SECONDS))
            if time.monotonic() > deadline:
                return f"timed out after {timeout:g} s"
        return FINISHED if program.poll() == 0 else ""
    finally:
        for number in (signal.SIGTERM, signal.SIGKILL):  # to the program and all that it started
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(program.pid, number)
                program.wait(GRACE)


def _described(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}" if code else FINISHED


if __name__ == "__main__":
    import fcntl

    descriptor, running, timeout, *command = sys.argv[1:]
    lock = int(descriptor)
    write_status(lock, keep(lock, running, float(timeout), command))
    fcntl.flock(lock, fcntl.LOCK_UN)  # a daemon that the program left behind must not keep it
