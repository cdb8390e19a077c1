"""Worker processes on this machine. One that crashes takes only its own run with it.

Neither of the usual pools would do. A crash breaks all of loky's, and its workers outlive a killed
parent. pebble's stops a worker but not what that has started, such as a notebook's kernel.
"""

import pickle
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import cloudpickle
import joblib
import psutil
from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

from stratauq.ensembles.dispatch import Model, Row, Start, attempt, reason
from stratauq.ensembles.store import Outcome
from stratauq.errors import InputError

THREAD_SETTINGS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),
)
HEARTBEAT_SECONDS = 1  # between looks at whether a busy worker is alive
EXIT_SECONDS = 2  # for an idle worker to end by itself, before it is killed


@contextmanager
def in_this_process(model: Model) -> Iterator[Start]:
    """Do each run at once, where a debugger can follow it."""

    def start(row: Row) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(model, row))
        return future

    with threadpool_limits(1):  # as in a worker: a sum's last digits depend on its threads
        yield start


@contextmanager
def in_processes(model: Model, count: int) -> Iterator[Start]:
    """Do runs in ``count`` processes, none of which outlives the block."""
    workers = _Workers(model, count)
    with ThreadPoolExecutor(count) as threads:
        try:
            yield lambda row: threads.submit(workers.run, row)
        except BaseException:
            workers.close(kill=True)
            raise
    workers.close(kill=False)


class _Workers:
    """A process for each thread that calls ``run``, started on first use and after a crash."""

    def __init__(self, model: Model, count: int) -> None:
        try:
            self._model = cloudpickle.dumps(model)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"The model cannot be sent to worker processes ({error}). Pass workers=1."
            ) from None
        share = max(1, joblib.cpu_count() // count)  # for a model that runs ensembles itself
        self._settings = {**dict.fromkeys(THREAD_SETTINGS, "1"), "LOKY_MAX_CPU_COUNT": str(share)}
        self._workers: dict[int, tuple[BaseProcess, Connection]] = {}  # by thread
        self._lock = threading.Lock()
        self._closed = False

    def run(self, row: Row) -> Outcome:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                return "stopped"
            is_new = thread not in self._workers
            if is_new:
                self._workers[thread] = self._spawn()
            process, pipe = self._workers[thread]
        try:
            if is_new:
                pipe.send_bytes(self._model)
            pipe.send(row)
            # The end of the pipe is no sign of death while a child of the worker holds it open.
            while not pipe.poll(HEARTBEAT_SECONDS):
                if not process.is_alive():
                    raise EOFError
            return pipe.recv()
        except EOFError, OSError:
            with self._lock:
                del self._workers[thread]
                process.join()
            pipe.close()
            return f"its process died with status {process.exitcode} (a crash, or no memory left)"

    def close(self, kill: bool) -> None:
        with self._lock:
            self._closed = True
            if not kill:
                for _, pipe in self._workers.values():
                    pipe.close()  # which a worker takes as the sign to end
            for process, _ in self._workers.values():
                process.join(0 if kill else EXIT_SECONDS)
                if process.is_alive():
                    _kill_family(process)
                    process.join()

    def _spawn(self) -> tuple[BaseProcess, Connection]:
        context = get_context("loky")  # unlike spawn, it does not run the user's script again
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), env=self._settings)
        process.start()
        theirs.close()
        return process, ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the parent decides what Ctrl-C stops
    with suppress(EOFError, OSError):  # the parent has finished, or was killed
        pickled = pipe.recv_bytes()
        trouble = None
        try:
            model = pickle.loads(pickled)
        except Exception as error:
            trouble = f"a worker could not load the model ({reason(error)}). Pass workers=1."
        while True:
            row = pipe.recv()
            pipe.send(trouble or attempt(model, row))


def _kill_family(worker: BaseProcess) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(worker.pid)
        parent.suspend()  # so that it starts no child while they are being listed
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
