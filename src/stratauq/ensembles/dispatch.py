"""Hand runs to an executor, and store each as it ends."""

import json
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from stratauq.ensembles.locks import Claims
from stratauq.ensembles.store import Outcome, RunStore
from stratauq.errors import RunError, StratauqError

type Row = dict[str, Any]
type Model = Callable[[Row], Mapping[str, Any]]
type Start = Callable[[Row], Future[Outcome]]

POLL_SECONDS = 0.2  # between looks at what another process holds


def attempt(model: Model, row: Row) -> Outcome:
    """One run's outputs as plain data, or the reason why it failed."""
    try:
        outputs = model(dict(row))
        if not isinstance(outputs, Mapping) or set(outputs) & set(row):
            raise TypeError("a model returns a dict of outputs, named differently from its inputs")
        return json.loads(json.dumps(dict(outputs), default=_plain))
    except (Exception, SystemExit) as error:  # whatever goes wrong in one run, the others go on
        return reason(error)


def reason(error: BaseException) -> str:
    """An error as a table shows it."""
    return str(error) if isinstance(error, StratauqError) else f"{type(error).__name__}: {error}"


def dispatch(
    start: Start, at_once: int, rows: Mapping[str, Row], store: RunStore, claims: Claims
) -> Generator[tuple[str, Outcome]]:
    """Yield each run's key and outcome once it is stored, by this process or by another."""
    waiting = deque(rows)
    elsewhere: list[str] = []  # claimed by another process
    running: dict[Future[Outcome], str] = {}
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while waiting or running or elsewhere:
            if waiting and len(running) < at_once and ended.empty():
                key = waiting.popleft()
                if not claims.take(key):
                    elsewhere.append(key)
                elif (outputs := store.get(key)) is not None:
                    claims.release(key)
                    yield key, outputs
                else:
                    with _executor_at_fault():
                        future = start(rows[key])
                    running[future] = key
                    future.add_done_callback(ended.put)
                continue
            try:
                future = ended.get(timeout=POLL_SECONDS)
            except Empty:
                waiting.extend(elsewhere)
                elsewhere.clear()
                continue
            key = running[future]
            outcome = _outcome(future)
            store.put(key, outcome)
            del running[future]  # only now, so that an interruption before this loses nothing
            claims.release(key)
            yield key, outcome
    finally:
        _abandon(running, store)


def _abandon(running: Mapping[Future[Outcome], str], store: RunStore) -> None:
    """Cancel the runs, but keep any results. A failure now may be the interruption's doing."""
    for future, key in running.items():
        if future.cancel() or not future.done() or future.exception():
            continue
        outcome = future.result()
        if isinstance(outcome, dict):
            with suppress(RunError):  # a full disk may be why we are stopping
                store.put(key, outcome)


def _outcome(future: Future[Outcome]) -> Outcome:
    with _executor_at_fault():
        # dask gives up on a task that has killed several workers, which is the model's doing.
        error = future.exception()
        if error is not None and type(error).__name__ == "KilledWorker":
            return reason(error)
        return future.result()


@contextmanager
def _executor_at_fault() -> Iterator[None]:
    """A model's errors come back as outcomes, so any that is raised says nothing about a run."""
    try:
        yield
    except StratauqError:
        raise
    except Exception as error:
        raise RunError(
            f"The executor or its scheduler was lost ({reason(error).strip(': ')}). The finished "
            "runs are kept and the others are still to be done: start again once it is back."
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"an output must be a number, text or an array, not {type(value).__name__}")
