"""The report as a web page, and its figures as files."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import jinja2
from markupsafe import Markup, escape

from stratauq.report.document import Block, Document, Figure, Table

DATE = r"\d{4}-\d\d-\d\d"
NUMBER = r"(?<![\w.])[−±]?\d[\d,.]*+(?:e[+-]?\d+| ×10\S+)?"
MULTIPLE = "(?: (?:thousand|million|billion|trillion))?"
JOINTS = re.compile(r"(?<=[_:@/])")
LONG = 13  # letters that fit a narrow column; every number has fewer
NAME_BYTES = 80  # of a figure's file: file systems count a name's length in bytes


def page(document: Document) -> str:
    """One HTML page that needs no other file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stratauq.report", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # In reverse order, so that STB/day is tried before STB.
    short_units = sorted((unit for unit in document.units if len(unit) <= LONG), reverse=True)
    units = "|".join(re.escape(f" {unit}") for unit in short_units)
    in_prose = re.compile(f"({DATE}|{NUMBER}{MULTIPLE}(?:{units}|))")
    in_cells = re.compile(f"({DATE}|{NUMBER})")  # a unit may go below its number
    environment.filters |= {
        "unbroken": partial(_unbroken, in_prose, escape),
        "cell": partial(_unbroken, in_cells, _breakable),
        "by_kind": _by_kind,
    }
    return environment.get_template("report.html").render(document=document)


def figure_files(document: Document) -> dict[str, str]:
    """Each figure's SVG, under a name that every file system takes and tells from the others."""
    files: dict[str, str] = {}
    taken = set()
    for figure in document.blocks(Figure):
        ending = re.sub(r"\W+", "-", figure.name).encode()[-NAME_BYTES:]
        stem = ending.decode(errors="ignore").strip("-")
        name = f"{stem}.svg"
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}.svg"
        taken.add(name.casefold())
        files[name] = figure.drawing.file(figure.title)
    return files


def _unbroken(whole: re.Pattern, rest: Callable[[str], str], text: str) -> Markup:
    """Markup in which no line breaks within what matches ``whole``."""
    parts = whole.split(text)  # the matches are at the odd places
    return Markup("".join(_whole(part) if k % 2 else rest(part) for k, part in enumerate(parts)))


def _whole(text: str) -> str:
    return f"<span>{escape(text)}</span>" if " " in text or "-" in text else escape(text)


def _breakable(text: str) -> str:
    """A long name or path breaks at its joints or, if it must, anywhere."""
    if max(map(len, text.split(" "))) <= LONG:
        return escape(text)
    return f'<span class="long">{"<wbr>".join(map(escape, JOINTS.split(text)))}</span>'


def _by_kind(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbouring blocks of a kind, without the tables that are the workbook's alone."""
    shown = [x for x in blocks if not isinstance(x, Table) or x.shown]
    return [(kind, list(run)) for kind, run in groupby(shown, lambda x: type(x).__name__)]
