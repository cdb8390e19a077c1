"""A chapter's answer and results.json, and the book's tables of claims.

Everything here is plain Markdown and HTML, so it reads alike in the book and in JupyterLab.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from IPython.display import Markdown, display, update_display

from stratauq.cases.verdicts import BEST_FIRST, Reading, Verdict

RESULTS = "results.json"
ANSWER = "stratauq-answer"  # the display that a chapter's last step fills in
VERBS = {  # for one claim, and for several
    "holds": ("holds", "hold"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "does not hold": ("does not hold", "do not hold"),
}


def show_answer() -> None:
    """Keep a place at the top of a notebook for the answer that ``publish`` will give."""
    display(_boxed("It appears here when every cell below has run."), display_id=ANSWER)


def publish(
    output_dir: str, answer: str, verdicts: Sequence[Verdict], numbers: Mapping[str, float]
) -> Markdown:
    """Write a chapter's results, fill in its answer, and return its verdicts for display.

    Parameters
    ----------
    output_dir
        The folder for results.json.
    answer
        A paragraph of Markdown. It appears where the notebook called ``show_answer``.
    verdicts
        The paper's claims, judged. A sweep gets their outcomes as claim_1, claim_2, ...
    numbers
        The headline numbers, which become a sweep's columns.
    """
    results = {
        **{name: float(x) if math.isfinite(x) else None for name, x in numbers.items()},
        **{f"claim_{k}": verdict.outcome for k, verdict in enumerate(verdicts, start=1)},
        "verdicts": [{**asdict(x), "label": x.label, "caveat": x.caveat} for x in verdicts],
    }
    Path(output_dir).mkdir(parents=True, exist_ok=True)
    (Path(output_dir) / RESULTS).write_text(json.dumps(results, indent=1))
    update_display(_boxed(answer), display_id=ANSWER)
    return Markdown("\n\n".join(map(_card, verdicts)))


def published(output_dir: str | Path) -> list[Verdict]:
    """The verdicts that a chapter wrote to ``output_dir``."""
    rows = json.loads((Path(output_dir) / RESULTS).read_text())["verdicts"]
    return list(map(Verdict.from_plain, rows))


def tally(verdicts: Sequence[Verdict]) -> str:
    """The count of each outcome, in words: "4 hold (1 with a caveat) and 2 are inconclusive"."""
    count = Counter(verdict.outcome for verdict in verdicts)
    doubted = Counter(verdict.outcome for verdict in verdicts if verdict.caveat)
    parts = []
    for outcome in filter(count.get, BEST_FIRST):
        singular, plural = VERBS[outcome]
        caveats = f" ({doubted[outcome]} with a caveat)" if doubted[outcome] else ""
        parts.append(f"{count[outcome]} {plural if count[outcome] > 1 else singular}{caveats}")
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def claims_table(chapters: Mapping[tuple[str, str], Sequence[Verdict]]) -> Markdown:
    """A table that folds away for each chapter, from its (title, address) and its verdicts."""
    parts = []
    for (title, address), verdicts in chapters.items():
        rows = [[x.claim, _verdict(x), _stricter(x)] for x in verdicts]
        parts.append(
            f'<details class="claims" open><summary><b>{title}:</b> {tally(verdicts)}</summary>\n\n'
            f"{_table(['Claim', 'As the paper measured it', 'Our stricter test'], rows)}\n\n"
            f"[The evidence]({address})\n\n</details>"
        )
    return Markdown("\n\n".join(parts))


def _card(verdict: Verdict) -> str:
    """One claim, with every way in which it was tested."""
    deciding = Reading(verdict.reading, verdict.outcome, verdict.evidence)
    kinds = {
        "The paper's measure": [deciding],
        "As likely": verdict.alternatives,
        "For comparison": verdict.beside,
    }
    if verdict.stricter:
        kinds["Our stricter test"] = [verdict.stricter, *verdict.stricter_doubts]
    rows = [
        [f"*{kind},* {x.name}", _badge(x.outcome), x.evidence.replace("; ", "<br>")]
        for kind, readings in kinds.items()
        for x in readings
    ]
    steady = f" The same under {len(verdict.seeds)} seeds." if len(set(verdict.seeds)) == 1 else ""
    return (
        f'<div class="claim">\n\n**{verdict.claim}.** {_verdict(verdict)}\n\n'
        f"<small>Source: {verdict.source}. Setup: {verdict.setup}.{steady}</small>\n\n"
        f"{_table(['Test', 'Outcome', 'Ratio (95% interval)'], rows)}\n\n</div>"
    )


def _boxed(text: str) -> Markdown:
    # "admonition" is the book's box, and "alert" is JupyterLab's.
    return Markdown(
        '<div class="admonition tip alert alert-success answer">\n'
        f'<p class="admonition-title"><b>The answer</b></p>\n\n{text.strip()}\n\n</div>'
    )


def _verdict(verdict: Verdict) -> str:
    return _badge(verdict.outcome, verdict.label) + _caveat(verdict.caveat)


def _stricter(verdict: Verdict) -> str:
    badge = _badge(verdict.stricter.outcome) if verdict.stricter else ""
    return badge + _caveat(verdict.stricter_caveat)


def _caveat(text: str) -> str:
    return f' <span class="caveat">{text}</span>' if text else ""


def _badge(outcome: str, label: str = "") -> str:
    return f'<b class="verdict {outcome.replace(" ", "-")}">{label or outcome}</b>'


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, [":--"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
