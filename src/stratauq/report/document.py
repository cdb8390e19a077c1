"""What a report is made of. The page, the workbook and the terminal each show these their way."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratauq.charts import Drawing, Scale, percent, plain


@dataclass(frozen=True)
class Statement:
    """A sentence or two under a ``label``. ``inputs`` have their colours shown beside it."""

    label: str
    text: str
    warns: bool = False
    inputs: Sequence[str] = ()


@dataclass(frozen=True)
class Figure:
    """``name`` is that of its file. ``columns`` of its kind stand side by side on a wide page."""

    name: str
    title: str
    drawing: Drawing
    columns: int = 1


@dataclass(frozen=True)
class Column:
    """A page shows the ``texts``, each over its note, and a workbook the columns of ``data``.

    A column without texts is the workbook's alone.
    """

    title: str
    data: Mapping[str, Any]  # each a list, an array or a Series
    texts: Sequence[str] = ()
    notes: Sequence[str] = ()
    unit: str = ""
    numeric: bool = True

    @classmethod
    def of(cls, title: str, values: Iterable[Any], digits: int = 4) -> Self:
        """Names, times, or numbers that have neither a unit nor an error bar."""
        values = list(values)
        numeric = all(isinstance(x, float | np.floating) for x in values)
        return cls(title, {title: values}, [plain(x, digits) for x in values], numeric=numeric)

    @classmethod
    def shares(cls, title: str, values: Iterable[float]) -> Self:
        """Shown in per cent."""
        values = list(values)
        return cls(title, {title: values}, list(map(percent, values)))

    @classmethod
    def estimates(
        cls, title: str, scale: Scale, values: NDArray, lows: NDArray, highs: NDArray
    ) -> Self:
        """Numbers over their error bars."""
        written = map(scale.estimate, values.tolist(), lows.tolist(), highs.tolist(), strict=True)
        texts, bars = zip(*written, strict=True)
        return cls(title, cls.barred(title, values, lows, highs).data, texts, bars, scale.label)

    @classmethod
    def barred(cls, title: str, values: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> Self:
        """The same, for the workbook alone."""
        data = {title: values, f"{title} low": lows, f"{title} high": highs}
        return cls(title, {name: np.ravel(numbers) for name, numbers in data.items()})

    @classmethod
    def hidden(cls, title: str, values: Collection[Any]) -> Self:
        """Any values, for the workbook alone."""
        return cls(title, {title: values})


@dataclass(frozen=True)
class Table:
    """Tables with the same ``sheet`` share it, and the cells of ``about`` tell their rows apart.

    A page shows at most ``rows`` of them. ``inputs`` says that the first column names inputs.
    """

    sheet: str
    title: str
    columns: Sequence[Column]
    about: Mapping[str, Any] = field(default_factory=dict)
    rows: int | None = None
    inputs: bool = False
    own_sheet: bool = False

    @property
    def shown(self) -> list[Column]:
        """The columns on a page."""
        return [x for x in self.columns if x.texts]

    def __len__(self) -> int:
        return len(next(iter(self.columns[0].data.values())))


type Block = Statement | Figure | Table | str


@dataclass(frozen=True)
class Section:
    """A heading, a sentence that leads it, and what follows. Plain text is a paragraph."""

    title: str
    blocks: Sequence[Block]
    lead: str = ""


@dataclass(frozen=True)
class Document:
    """``answers`` has a section for each output. ``alerts`` stand above all of them."""

    title: str
    subtitle: str
    convention: str
    alerts: list[Statement]
    answers: list[Section]
    details: list[Section]
    notes: list[str]
    colors: Mapping[str, str]
    units: list[str]

    def blocks[Kind](self, kind: type[Kind]) -> Iterator[Kind]:
        """All of one kind, in order."""
        for section in (*self.answers, *self.details):
            yield from (x for x in section.blocks if isinstance(x, kind))


def listing(items: Iterable[Any], most: int = 6, last: str = "and") -> str:
    """Such as ``a, b and c``, or ``a, b and 7 more``."""
    words = list(map(plain, items))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def counted(count: int, noun: str) -> str:
    """Such as ``1 run`` or ``3 runs``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
