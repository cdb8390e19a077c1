"""Run a model over a design."""

from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from pathlib import Path

import joblib
import pandas as pd
from tqdm import tqdm

from stratauq.ensembles.dispatch import Model, Row, Start, attempt, dispatch
from stratauq.ensembles.locks import Claims
from stratauq.ensembles.store import Outcome, RunStore, run_key
from stratauq.ensembles.workers import in_processes, in_this_process
from stratauq.errors import InputError, RunError

EXECUTOR_QUEUE = 1000  # runs handed at once to an executor, whose size is not known


def run_ensemble(
    model: Model,
    design: pd.DataFrame,
    store: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    isolate: bool = False,
    progress: bool = True,
    keep_failed: bool = False,
    retry_failed: bool = True,
) -> pd.DataFrame:
    """Run ``model`` on each row of ``design`` that ``store`` does not already hold.

    Parameters
    ----------
    model
        Takes one row as a dict and returns a dict of named outputs.
    design
        One row a run. A run is known by its values, not its position.
    store
        A file that receives each result as it arrives, so that an interrupted or extended
        ensemble runs only what is missing. Processes that use one store share the work.
    version
        Required with ``store``: any text that you change whenever the model changes. Only runs
        of the same version are reused, and those of other versions are kept.
    workers
        Runs at once; by default one per core. Each has one BLAS thread, so that the results do
        not depend on this number. With ``executor``, the most runs handed to it at once.
    executor
        Any ``concurrent.futures.Executor`` to do the runs, such as ``cluster(address)`` gives.
        It is left open.
    isolate
        Use a worker process even if ``workers`` is 1, so that a crash fails only its own run.
    progress
        Whether to show a progress bar.
    keep_failed
        By default a failure raises ``RunError`` once all other runs are done. If set, the
        failed rows are returned instead, with their reason in an ``error`` column.
    retry_failed
        Whether the runs that ``store`` records as failed are tried again.

    Returns
    -------
    pandas.DataFrame
        The design, followed by the outputs.
    """
    if store is not None and not version:
        raise InputError(
            "A store needs version='...', a label that you change whenever the model changes, "
            "so that an old model's results are never returned."
        )
    keyed = _keyed_rows(design)
    rows = dict(keyed)
    outcomes = run_points(
        model,
        rows,
        store,
        version or "",
        workers=workers,
        executor=executor,
        isolate=isolate,
        progress=progress,
        retry_failed=retry_failed,
    )
    failures = [key for key in rows if isinstance(outcomes[key], str)]
    if failures and not keep_failed:
        raise RunError(
            f"{len(failures)} of {len(rows)} runs failed, such as {failures[0]}: "
            f"{outcomes[failures[0]]}\n"
            + ("The others are stored. " if store else "")
            + "Mend the model, or pass keep_failed=True to get the table with the failures marked."
        )
    outputs = _tabulate([outcomes[key] for key, _ in keyed], design.index)
    return pd.concat([design, outputs], axis=1)


def _keyed_rows(design: pd.DataFrame) -> list[tuple[str, Row]]:
    if not isinstance(design, pd.DataFrame) or design.columns.has_duplicates:
        raise InputError("The design must be a DataFrame with one uniquely named column an input.")
    try:
        return [(run_key(row), row) for row in design.to_dict("records")]
    except TypeError as error:
        raise InputError(f"A design holds numbers, text and lists of them. {error}.") from None


def run_points(
    model: Model,
    rows: Mapping[str, Row],
    store: str | Path | None,
    version: str,
    *,
    workers: int | None,
    executor: Executor | None,
    isolate: bool,
    progress: bool,
    retry_failed: bool,
) -> dict[str, Outcome]:
    """The work of ``run_ensemble``, on rows and outcomes by their ``run_key``."""
    at_once = count_workers(workers, EXECUTOR_QUEUE if executor else None)
    with ExitStack() as stack:
        runs = stack.enter_context(closing(RunStore(store, version)))
        outcomes = _recorded(rows, runs, retry_failed)
        if missing := {key: row for key, row in rows.items() if key not in outcomes}:
            claims = stack.enter_context(closing(Claims(store, version)))
            start = stack.enter_context(_starter(model, at_once, len(missing), executor, isolate))
            ended = stack.enter_context(closing(dispatch(start, at_once, missing, runs, claims)))
            bar = tqdm(total=len(rows), initial=len(outcomes), unit="run", disable=not progress)
            stack.enter_context(bar)
            failed = 0
            for key, outcome in ended:
                outcomes[key] = outcome
                if isinstance(outcome, str):
                    failed += 1
                    bar.set_postfix(failed=failed, refresh=False)
                bar.update()
    return outcomes


def count_workers(workers: int | None, default: int | None = None) -> int:
    """``workers`` if it is given and possible, or else ``default``, or else one per core."""
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, got {workers}.")
    return workers or default or joblib.cpu_count()


def _tabulate(outcomes: list[Outcome], index: pd.Index) -> pd.DataFrame:
    """One row an outcome. The reasons of any failures come last, as the column ``error``."""
    table = pd.DataFrame([{} if isinstance(x, str) else x for x in outcomes], index=index)
    if any(isinstance(x, str) for x in outcomes):
        table["error"] = [x if isinstance(x, str) else x.get("error") for x in outcomes]
    return table


def _recorded(rows: Mapping[str, Row], store: RunStore, retry_failed: bool) -> dict[str, Outcome]:
    """The outcomes that need no run. A result outranks an earlier failure."""
    failures = {} if retry_failed else store.failures()
    outcomes: dict[str, Outcome] = {}
    for key in rows:
        if (outputs := store.get(key)) is not None:
            outcomes[key] = outputs
        elif key in failures:
            outcomes[key] = failures[key]
    return outcomes


def _starter(
    model: Model, at_once: int, runs: int, executor: Executor | None, isolate: bool
) -> AbstractContextManager[Start]:
    if executor is not None:
        return nullcontext(lambda row: executor.submit(attempt, model, row))
    if at_once == 1 and not isolate:
        return in_this_process(model)
    return in_processes(model, min(at_once, runs))
