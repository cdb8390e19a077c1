"""Split GRDECL text into keywords and their records, and know what each kind of keyword does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stratauq.errors import InputError
from stratauq.formats.files import read_text

MAX_MEGABYTES = 2000
MAX_DEPTH = 20  # of files that include each other

SECTIONS = {"RUNSPEC", "GRID", "EDIT", "PROPS", "REGIONS", "SOLUTION", "SUMMARY", "SCHEDULE"}
# Blocks, with the keyword that ends each. Simulators differ on which of their content they use.
BLOCKS = {
    **dict.fromkeys(("CARFIN", "RADFIN", "RADFIN4", "REFINE"), "ENDFIN"),
    **dict.fromkeys(("SKIP", "SKIP100", "SKIP300"), "ENDSKIP"),
}
# Keywords that change no property, with no data, with one record, and with a list of records.
FLAGS = {
    *("ECHO", "NOECHO", "INIT", "NEWTRAN", "OLDTRAN", "OLDTRANR", "NOGGF", "NONNC", "NOWARN"),
    *("WARN", "PSEUDO", "METRIC", "FIELD", "LAB"),
}
RECORDS = {
    *("PINCH", "PINCHREG", "MINPV", "MINPORV", "MAPAXES", "MAPUNITS", "GRIDUNIT", "GRIDFILE"),
    *("GDORIENT", "FILEUNIT", "COORDSYS", "RPTGRID", "RPTGRIDL", "RPTINIT", "MESSAGES", "JFUNC"),
    *("GRIDOPTS", "FAULTDIM", "PINCHXY", "RPTSOL", "RPTRST", "RPTREGS", "RPTPROPS", "EQUIL"),
    *("RSVD", "RVVD", "PBVD", "GDFILE"),
}
LISTS = {
    *("FAULTS", "MULTFLT", "NNC", "EDITNNC", "EDITNNCR", "MULTREGT", "MULTREGP", "THPRESFT"),
    *("THPRES", "AQUCON", "AQUANCON", "AQUCT", "AQUFETP", "BCCON"),
}
# Edits in boxes, and those that are not followed here; each with the place of its target's name.
BOX_EDITS = {"EQUALS": 0, "ADD": 0, "MULTIPLY": 0, "MINVALUE": 0, "MAXVALUE": 0, "COPY": 1}
OTHER_EDITS = {
    **{"EQUALREG": 0, "ADDREG": 0, "MULTIREG": 0, "OPERATE": 0, "OPERATER": 0},
    **{"COPYREG": 1, "COPYBOX": 0},
}
EDITS = BOX_EDITS | OTHER_EDITS
NOT_ARRAYS = {"AQUNUM"}  # its numbers look like an array's, but it sets properties of its cells

_KEYWORD = re.compile(r"[\s/=]*['\"]?([A-Za-z][\w+-]*)['\"]?")
_NUMBERS_NEXT = re.compile(r"\s*([-+.*\d]|nan\b)", re.IGNORECASE)
_WORD_LINE = re.compile(r"\n[ \t]*(?!nan\b|inf\b)[A-Za-z]", re.IGNORECASE)
_KEYWORD_LINE = re.compile(r"\n[ \t]*[A-Za-z][\w+-]*[ \t]*(?=\n)")
_RECORD = re.compile(r"""((?:'[^'\n]*'|"[^"\n]*"|[^/])*+)/[^\n]*""")
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|[^\s,]+""")

type Record = list[str | None]  # None is an item left to its default


@dataclass(frozen=True)
class Keyword:
    """A keyword with its ``records``, or the text of its ``values``, or else ``unknown`` text."""

    name: str
    records: tuple[Record, ...] = ()
    values: str | None = None
    unknown: str | None = None


def keywords(text: str, path: Path, depth: int = 0) -> Iterator[Keyword]:
    """The keywords that a simulator would read, with those of included files in their place."""
    text = re.sub(r"--[^\n]*", "", text) + "\n"
    at = 0
    while start := _KEYWORD.match(text, at):
        name = start[1].upper()
        at = start.end()
        if name in ("ENDINC", "END"):
            yield Keyword(name)
            return
        if name == "TITLE":
            title_end = text.find("\n", text.index("\n", at) + 1)  # it is the next line
            at = len(text) if title_end < 0 else title_end
        elif name in BLOCKS:
            end = next(re.compile(rf"^\s*{BLOCKS[name]}\b|\Z", re.M | re.I).finditer(text, at))
            yield Keyword(name, unknown=text[at : end.start()])
            at = end.end()
        elif name in FLAGS | SECTIONS | {"ENDBOX"}:
            yield Keyword(name)
        elif name in {"INCLUDE", "BOX", "SPECGRID", "DIMENS"}:
            record, at = _record(text, at, name, path)
            if name == "INCLUDE":
                yield from _included(record, path, depth)
            else:
                yield Keyword(name, (record,))
        elif name in LISTS or name in EDITS:
            records, at = _records(text, at, name, path)
            yield Keyword(name, records)
        else:
            keyword, at = _other(text, at, name, path)
            yield keyword
    if rest := text[at:].strip("/= \t\n\x1a"):
        raise InputError(f"{path} has {rest[:20]!r} where a keyword should be. Is a / too early?")


def _included(record: Record, path: Path, depth: int) -> Iterator[Keyword]:
    """The keywords of an included file; or the INCLUDE itself, if it cannot be followed."""
    file = path.parent / str(record[0]) if record else None
    if file and file.is_file() and depth < MAX_DEPTH:
        yield from keywords(read_text(file, MAX_MEGABYTES), file, depth + 1)
    else:
        yield Keyword("INCLUDE", (record,))


def _other(text: str, at: int, name: str, path: Path) -> tuple[Keyword, int]:
    """An array, which may have any name; or else all up to the next line that is one word."""
    if _NUMBERS_NEXT.match(text, at) and name not in RECORDS | NOT_ARRAYS:
        end = text.find("/", at)
        if end < 0 or _WORD_LINE.search(text, at, end):
            raise InputError(f"{path} does not end the values of {name} with a /. Is it cut off?")
        after = text.index("\n", end)
        if not _NUMBERS_NEXT.match(text, after) and "'" not in text[at:end]:
            return Keyword(name, values=text[at:end]), after
    if name in RECORDS:
        _, at = _record(text, at, name, path)
        if not _NUMBERS_NEXT.match(text, at):
            return Keyword(name), at
    following = _KEYWORD_LINE.search(text, at)
    end = following.start() if following else len(text)
    return Keyword(name, unknown=None if name in RECORDS else text[at:end]), end


def _records(text: str, at: int, name: str, path: Path) -> tuple[tuple[Record, ...], int]:
    """Those up to an empty one."""
    records: list[Record] = []
    while True:
        record, at = _record(text, at, name, path)
        if not record:
            return tuple(records), at
        records.append(record)


def _record(text: str, at: int, name: str, path: Path) -> tuple[Record, int]:
    """The items up to a slash. The rest of its line is a comment."""
    found = _RECORD.match(text, at)
    if not found:
        raise InputError(f"{path} does not end {name} with a /. Is it cut off?")
    items: Record = []
    for item in _ITEM.findall(found[1]):
        if repeat := re.fullmatch(r"(\d{0,3})\*(.*)", item):
            count, value = repeat.groups()  # 3*0.1, 3* or *
            items += [value or None] * (int(count) if count else 1)
        else:
            items.append(item.strip("'\" "))
    return items, found.end()
