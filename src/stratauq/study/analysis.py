"""``stratauq analyze``: from a table of runs to a forecast.

Whatever fits or draws is imported only once the table is understood, so that a question or a
refusal comes at once.
"""

from __future__ import annotations

import html
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stratauq.errors import AmbiguityError, InputError
from stratauq.formats import table_text
from stratauq.runs import Options, Table, read, with_study_file
from stratauq.study import folder

if TYPE_CHECKING:
    from stratauq.forecast import Findings, Outlook
    from stratauq.inputs import Inputs
    from stratauq.stacking import AutoSurrogate


@dataclass(frozen=True, repr=False)
class Analysis:
    """What ``analyze`` found. In a notebook it displays as the report."""

    outlook: Outlook
    sources: tuple[Path, ...]
    reserves: bool = False

    @property
    def findings(self) -> dict[str, Findings]:
        """The results for each output."""
        return self.outlook.outputs

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The numbers of summary.json."""
        from stratauq import report

        return report.summary(self.outlook)

    @property
    def models(self) -> dict[str, AutoSurrogate]:
        """The surrogate of each output."""
        return {name: x.model for name, x in self.findings.items() if x.model is not None}

    def save(self, out: str | Path) -> None:
        """Write the report, its workbook and figures, the summary, the model and the next runs.

        What only an earlier analysis wrote in the folder ``out``, such as its figures, is removed.
        """
        from stratauq import report
        from stratauq.saving import model_text

        document = report.document(self.outlook, self.reserves)
        # The workbook is first: if Excel has it locked, nothing else is replaced.
        files: dict[str, str | bytes] = {folder.WORKBOOK: report.workbook(document)}
        files[folder.REPORT] = report.page(document)
        files |= {f"figures/{name}": x for name, x in report.figure_files(document).items()}
        if models := self.models:
            several = len(self.findings) > 1
            files[folder.MODEL] = model_text(models if several else next(iter(models.values())))
        if not self.outlook.next_runs.empty:
            files[folder.NEXT] = table_text(self.outlook.next_runs)
        history = self.outlook.history
        if history is not None and not history.design.empty:
            files[folder.POSTERIOR] = table_text(history.design)
        summary = self.summary | {"files": [*files, folder.SUMMARY]}
        files[folder.SUMMARY] = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
        folder.write_folder(Path(out), files, self.sources)

    def __repr__(self) -> str:
        from stratauq import report

        return report.text(self.outlook, self.reserves)

    def _repr_html_(self) -> str:
        from stratauq import report

        page = html.escape(report.page(report.document(self.outlook, self.reserves)))
        style = "width:100%;height:44em;border:1px solid #ccc"
        return f'<iframe title="Forecast report" style="{style}" srcdoc="{page}"></iframe>'


def analyze(
    runs: Table,
    output: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    *,
    inputs: str | Path | Inputs | None = None,
    results: Table | None = None,
    threshold: float | Sequence[float] | None = None,
    id: str | Sequence[str] | None = None,
    use: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    category: Sequence[str] | None = None,
    failed: float | str | Sequence[float | str] | None = None,
    where: Mapping[str, Any] | None = None,
    time: str | None = None,
    at: Mapping[str, Any] | None = None,
    observed: Table | None = None,
    reserves: bool | None = None,
    sheet: str | None = None,
    fields: str | Path | None = None,
    keyword: str | None = None,
    shape: Sequence[int] | None = None,
    active: str | Path | None = None,
    seed: int = 0,
    progress: bool = False,
    announce: Callable[[str], None] | None = None,
) -> Analysis:
    """Fit a surrogate to each output of a table of runs, and forecast it.

    Parameters
    ----------
    runs, results
        A CSV, TSV or Excel file, or a DataFrame. ``results`` holds the outputs if ``runs`` does
        not, and is joined by the column ``id``, or by a pair of columns, one in each.
    output
        One name or several. ``"rate"`` also finds a series in ``rate@10``, ``rate@20``, ...
    out
        A folder for the report, its workbook and figures, the summary, the model and the next runs.
    inputs
        A study file, or a dict of laws. By default the laws come from the runs. The file's
        settings stand for the keywords that are not given.
    threshold
        A value whose probability of being passed is wanted; one for each output.
    use, ignore, category
        Columns that are inputs, are not, or are inputs whose numbers name levels.
    failed
        Values that mark a failed run; ``"COLUMN=VALUE"`` for a status; or ``"none"``.
    where
        The rows to keep, such as ``{"ENSEMBLE": "iter-3"}``.
    time
        The column of times in a table with a row for each run and time, if its name does not tell.
    at
        Settings of decisions, such as ``{"rate": [50, 100]}``. Several are compared with the first.
    observed
        A history to condition on: a table with the columns ``name``, ``value`` and ``error``.
    reserves
        Whether the report calls the low case P90. The keys of ``summary`` stay quantiles.
    fields, keyword, shape, active
        A folder with a file for each realization, and how ``read_field`` is to read them.
    announce
        Is given the list of inputs before any fitting starts.

    Raises
    ------
    AmbiguityError
        Before any fitting, if the table leaves open something that the forecast depends on. It
        gives the keywords that go on.
    """
    keywords = dict(locals())  # first, while the arguments are the only names
    settings = _study_settings(inputs) | {name: x for name, x in keywords.items() if x is not None}
    options = Options.of(settings | {"has_fields": "fields" in settings})
    thresholds = _thresholds(options.output, settings.get("threshold", []))
    given_files = (runs, results, inputs, settings.get("active"), settings.get("observed"))
    sources = tuple(Path(x).absolute() for x in given_files if isinstance(x, str | Path))
    if out is not None:
        folder.check_folder(out, sources, "observed" in settings)
    try:
        table = read(runs, results, options)
    except AmbiguityError as error:
        if out and inputs is None:
            raise with_study_file(error, out) from None
        raise
    if announce:
        announce(table.describe())
    from stratauq.study.examination import examine

    outlook = examine(table, thresholds, settings)
    analysis = Analysis(outlook, sources, bool(settings.get("reserves")))
    if out is not None:
        analysis.save(out)
    return analysis


def _thresholds(outputs: Sequence[str], given: float | Sequence[float]) -> dict[str, float]:
    values = np.array(given, float, ndmin=1).tolist()
    if not values:
        return {}
    if len(values) != len(outputs):
        raise InputError("Give one threshold for each output, or none.")
    return dict(zip(outputs, values, strict=True))


def _study_settings(inputs: str | Path | Inputs | None) -> dict[str, Any]:
    """The ``laws``, and from a study file its ``correlations`` and its options too."""
    if not isinstance(inputs, str | Path):
        return {"laws": inputs}
    from stratauq.study import read_inputs, read_options

    laws, correlations = read_inputs(inputs)
    return read_options(inputs) | {"laws": laws, "correlations": correlations or None}
