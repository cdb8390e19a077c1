"""Independent jobs on every core that we may use, with results that do not depend on how many."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController


def each[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], heavy: bool
) -> Iterator[Result]:
    """``work`` of each job, in order. Only ``heavy`` jobs spend long enough outside the GIL."""
    if threading.current_thread() is not threading.main_thread():  # its owner shares out the cores
        yield from map(work, jobs)
        return
    count = min(_allowed_threads(), len(jobs)) if heavy else 1
    with _libraries().limit(limits=1):  # the matrices are small, and BLAS's threads only wait
        if count <= 1:
            yield from map(work, jobs)
            return
        with ThreadPoolExecutor(count) as pool:
            yield from pool.map(work, jobs)


def _allowed_threads() -> int:
    """One in a worker process, and never more than the user allows BLAS, OpenMP or joblib."""
    if multiprocessing.parent_process() or "PYTEST_XDIST_WORKER" in os.environ:
        return 1
    return min([joblib.cpu_count(), *(library["num_threads"] for library in _libraries().info())])


@cache
def _libraries() -> ThreadpoolController:
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then every
    # kernel matrix comes fresh from the system, which takes longer than filling it.
    np.empty(30_000_000, dtype=np.uint8)
    return ThreadpoolController()
