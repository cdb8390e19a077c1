"""What every benchmark shares: one thread, a timer, and the table that the book includes."""

import multiprocessing
import platform
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
PUBLIC_DATA = ROOT.parent / "shared" / "data"


def timed(work, repeats=3):
    """Return the best wall time of ``work()`` on one thread, in seconds, and its result."""
    best = float("inf")
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            result = work()
            best = min(best, time.perf_counter() - start)
    return best, result


def peak_gigabytes():
    """This process's peak resident memory (Linux). Call it in a fresh process."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e9


def record(name, rows):
    """Print ``rows`` (dicts) as a Markdown table, and write it to results/<name>.md."""
    table = pd.DataFrame(rows, dtype=object).fillna("")
    table = table.map(lambda value: f"{value:.3g}" if isinstance(value, float) else value)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    text = (
        f"{table.to_markdown(index=False, disable_numparse=True)}\n\n"
        f"<small>Measured on {processor[1] if processor else platform.machine()}, "
        f"Python {platform.python_version()}.</small>\n"
    )
    print(text)
    (ROOT / "benchmarks" / "results" / f"{name}.md").write_text(text)


def _measured(work, *arguments):
    return work(*arguments), peak_gigabytes()


def in_fresh_process(work, *arguments):
    """Return what ``work`` returns in a process of its own, and that process's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def run_parts(*parts):
    """Run the parts that the command line names, or else all of them."""
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
