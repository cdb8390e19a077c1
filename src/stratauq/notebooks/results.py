"""A chapter's results.json, and the table of claims made from it."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from IPython.display import Markdown
from myst_nb import glue

from stratauq.cases.verdicts import Verdict

RESULTS = "results.json"


def publish(
    output_dir: str, answer: str, verdicts: Sequence[Verdict], numbers: Mapping[str, float]
) -> Markdown:
    """Write a chapter's results, and return its table of verdicts for display.

    Parameters
    ----------
    output_dir
        The folder for results.json.
    answer
        A paragraph of Markdown. The book shows it wherever the chapter pastes ``answer``.
    verdicts
        The paper's claims, judged. A sweep gets their outcomes as claim_1, claim_2, ...
    numbers
        The headline numbers, which become a sweep's columns.
    """
    rows = [{**vars(verdict), "label": verdict.label} for verdict in verdicts]
    results = {
        **{name: float(x) if math.isfinite(x) else None for name, x in numbers.items()},
        **{f"claim_{k}": verdict.outcome for k, verdict in enumerate(verdicts, start=1)},
        "verdicts": rows,
    }
    Path(output_dir).mkdir(parents=True, exist_ok=True)
    (Path(output_dir) / RESULTS).write_text(json.dumps(results, indent=1))
    glue("answer", Markdown(answer), display=False)
    return _table(
        ["Claim", "Verdict", "Evidence (95% interval)", "Setup"],
        [[row["claim"], _badge(row), row["evidence"], row["setup"]] for row in rows],
    )


def claims_table(folders: Mapping[str, str | Path]) -> Markdown:
    """One table of all claims, from each chapter's title (in Markdown) and output folder."""
    lines = []
    for title, folder in folders.items():
        for k, row in enumerate(json.loads((Path(folder) / RESULTS).read_text())["verdicts"]):
            lines.append(["" if k else title, row["claim"], _badge(row), row["setup"]])
    return _table(["Experiment", "The paper's claim", "Verdict", "Setup"], lines)


def _badge(row: Mapping[str, Any]) -> str:
    return f'<span class="verdict {row["outcome"].replace(" ", "-")}">{row["label"]}</span>'


def _table(header: list[str], rows: list[list[str]]) -> Markdown:
    lines = [header, [":--"] * len(header), *rows]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))
