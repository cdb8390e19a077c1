"""The answers as a few lines of text."""

from stratauq.forecast import Outlook
from stratauq.report import answers, cautions, comparisons
from stratauq.report.outline import convention, statements
from stratauq.report.reading import Reading, runs_used


def text(outlook: Outlook, reserves: bool = False) -> str:
    """One statement a line, so that a terminal wraps it and grep finds it."""
    paragraphs = [x.text for x in comparisons.conflict(outlook)]
    paragraphs += [_output(Reading(found, outlook, reserves)) for found in outlook.outputs.values()]
    closing = [
        *(x.text for x in cautions.unexplored(outlook)),
        *outlook.notes,
        f"From {runs_used(outlook)} of {outlook.runs} runs. Ranges in brackets are 90% error bars.",
        convention(reserves),
    ]
    paragraphs.append("\n".join(closing))
    # A minus sign as a keyboard has it, so that the numbers can be pasted.
    return "\n\n".join(paragraphs).replace("−", "-")


def _output(reading: Reading) -> str:
    lines = [answers.answer(reading)]
    k = reading.key
    if reading.varies[k]:
        for which, name in enumerate(reading.names):
            amount = reading.scale.with_bar(*reading.case(k, which))
            lines.append(f"  {name}{reading.when(k)}: {amount}")
    for statement in statements(reading):
        colon = "" if statement.label.endswith("?") else ":"
        lines.append(f"  {statement.label}{colon} {statement.text}")
    return "\n".join(lines)
