"""Charts as plain SVG: one that stretches to a page's width while its text does not, or a file."""

import re
import textwrap
from collections.abc import Callable, Iterator
from html import escape
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stratauq.charts.layout import LETTER, PHONE, ROOMY, WIDTH, Span, heights_in_view, spaced
from stratauq.charts.marks import Band, Chart, Dots, Hover, Lines, Mark, evenly

MOST_HOVERS = 400  # a pointer cannot tell more apart
LONGEST_NAME = 40  # letters of a row's name; a longer one loses its middle
# In a file, in pixels: the margin at the left, a line of text, and a letter of the title.
INDENT, LINE, TITLE_LETTER = 14, 20, 9.5


class Drawing:
    """A chart, laid out once for the page and for its file."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.x = Span.of(chart.x, [np.asarray(mark.x) for mark in chart.marks], 0, WIDTH)
        heights = [heights_in_view(mark) for mark in chart.marks]
        self.y = Span.of(chart.y, heights, chart.height, -chart.height)
        self.x_ticks = chart.x.ticks_within(*sorted((self.x.low, self.x.high)))
        self.y_ticks = chart.y.ticks_within(*sorted((self.y.low, self.y.high)))
        longest = 0 if chart.y.rows else max(map(len, self.y_ticks.values()), default=0)
        self.left = round(LETTER * longest) + 12
        self.shapes = self._grid() + "".join(map(self._shape, chart.marks))

    def html(self, title: str) -> str:
        """For a page that has the report's style sheet."""
        chart = self.chart
        height = chart.height
        hovers = "".join(zone for hover in chart.hovers for zone in self._zones(hover))
        keys = "".join(
            f'<span><svg width="22" height="12">{_key(mark)}</svg>{_text(mark.label)}</span>'
            for mark in self.chart.legend
        )
        return (
            f'<div class="axis">{_text(chart.y.label)}</div>'
            f'<div class="plot" style="padding-left:{self.left}px">'
            f'<svg width="100%" height="{height + 22}" role="img" aria-label="{_text(title)}">'
            f'<svg height="{height}" viewBox="0 0 {WIDTH} {height}" preserveAspectRatio="none">'
            f'<g fill="none">{self.shapes}</g><g class="zones">{hovers}</g></svg>'
            f"{''.join(self._labels(lambda x: f'{100 * x / WIDTH:.2f}%'))}</svg>"
            f'<div class="axis across">{_text(chart.x.label)}</div></div>'
            f'<div class="legend">{keys}</div>'
        )

    def file(self, title: str) -> str:
        """A picture that stands alone, with its title and its legend."""
        chart = self.chart
        left = self.left + INDENT
        width = self.left + WIDTH + 50
        lines = textwrap.wrap(title, int(WIDTH / TITLE_LETTER))
        parts = [
            f'<text x="{INDENT}" y="{26 + LINE * k}" font-size="15" font-weight="bold">'
            f"{_text(line)}</text>"
            for k, line in enumerate(lines)
        ]
        top = 44 + LINE * len(lines)
        parts += [
            f'<text x="{INDENT}" y="{top - 14}">{_text(chart.y.label)}</text>',
            f'<clipPath id="area"><rect width="{WIDTH}" height="{chart.height}"/></clipPath>',
            f'<g transform="translate({left} {top})">',
            f'<g fill="none" clip-path="url(#area)">{self.shapes}</g>',
            *self._labels(lambda x: f"{x:.1f}"),
            f'<text x="{WIDTH / 2}" y="{chart.height + 38}" text-anchor="middle">',
            f"{_text(chart.x.label)}</text></g>",
        ]
        legend, bottom = self._file_legend(
            top + chart.height + (52 if chart.x.label else 34), width
        )
        height = bottom + 26
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="Arial, sans-serif" font-size="13" '
            f'fill="#222"><rect width="{width}" height="{height}" fill="#fff"/>'
            f"{''.join(parts)}{legend}</svg>\n"
        )

    def _file_legend(self, top: int, width: int) -> tuple[str, int]:
        """The keys side by side, in as many lines as they need, and the top of the last line."""
        keys = []
        x, y = float(INDENT), top
        for mark in self.chart.legend:
            length = 40 + 0.85 * LETTER * len(mark.label)  # letters are narrower than digits
            if x > INDENT and x + length > width:
                x, y = INDENT, y + LINE
            label = f'<text x="27" y="11">{_text(mark.label)}</text>'
            keys.append(f'<g transform="translate({x:.0f} {y})">{_key(mark)}{label}</g>')
            x += length
        return "".join(keys), y

    def _grid(self) -> str:
        height = self.chart.height
        ticks = "".join(f"M{x:.1f} {height}v-5" for x in self.x(list(self.x_ticks)))
        if self.chart.y.rows:
            lines = "".join(f"M{x:.1f} 0v{height}" for x in self.x(list(self.x_ticks)))
        else:
            lines = "".join(f"M0 {y:.1f}h{WIDTH}" for y in self.y(list(self.y_ticks)))
        base = f"M0 {height - 0.5}h{WIDTH}{ticks}"
        return f'<path d="{lines}" stroke="#e6e6e6"/><path d="{base}" stroke="#888"/>'

    def _shape(self, mark: Mark) -> str:
        x, y = np.broadcast_arrays(*np.atleast_2d(self.x(mark.x), self.y(mark.y)))
        if isinstance(mark, Band):
            known = np.isfinite(y).all(axis=0)
            if not known.any():
                return ""
            # Out along one edge, and back along the other.
            around_x = np.append(x[0, known], x[1, known][::-1])
            around_y = np.append(y[0, known], y[1, known][::-1])
            path = _path(around_x, around_y) + "z"
        elif isinstance(mark, Dots):  # a stroke stays round when the page stretches the chart
            known = np.isfinite(x + y)
            path = "".join(
                map("M{:.1f} {:.1f}h.01".format, x[known].tolist(), y[known].tolist(), strict=True)
            )
        else:
            path = "".join(map(_path, x, y, strict=True))
        return f'<path d="{path}" {_paint(mark)}/>'

    def _labels(self, across: Callable[[float], str]) -> Iterator[str]:
        """The ticks' labels and the notes. ``across`` writes a position from the left."""
        places = self.x(list(self.x_ticks))
        texts = list(self.x_ticks.values())
        roomy = spaced(places, texts, range(len(texts)), ROOMY)
        narrow = spaced(places, texts, roomy, PHONE)
        for k in roomy:
            spare = "" if k in narrow else ' class="spare"'
            yield (
                f'<text x="{across(places[k])}" y="{self.chart.height + 17}" '
                f'text-anchor="middle"{spare}>{_text(texts[k])}</text>'
            )
        for y, text in zip(self.y(list(self.y_ticks)), self.y_ticks.values(), strict=True):
            if self.chart.y.rows:  # above its row, which leaves the whole width to the bars
                yield f'<text x="2" y="{y - 10:.0f}" class="note">{_text(_short(text))}</text>'
            else:
                yield f'<text x="-6" y="{y + 4:.0f}" text-anchor="end">{_text(text)}</text>'
        for note in self.chart.notes:
            side = 'dx="-7" text-anchor="end"' if note.before else 'dx="7"'
            yield (
                f'<text x="{across(float(self.x(note.x)))}" y="{self.y(note.y) + 4:.0f}" {side} '
                f'class="note">{_text(note.text)}</text>'
            )

    def _zones(self, hover: Hover) -> Iterator[str]:
        """Unseen shapes whose titles the page shows under the pointer."""
        height = self.chart.height
        kept = evenly(len(hover.texts), MOST_HOVERS)
        if hover.x is not None and hover.y is not None:
            points = zip(self.x(hover.x)[kept], self.y(hover.y)[kept], strict=True)
            shapes = [f'class="spot" d="M{x:.0f} {y:.0f}h.01"' for x, y in points]
        elif hover.x is not None:
            strips = _strips(self.x(hover.x)[kept], WIDTH)
            shapes = [f'd="M{a:.1f} 0H{b:.1f}V{height}H{a:.1f}"' for a, b in strips]
        else:
            assert hover.y is not None
            strips = _strips(self.y(hover.y)[kept] - 6, height)  # a row's name stands above it
            shapes = [f'd="M0 {a:.0f}V{b:.0f}H{WIDTH}V{a:.0f}"' for a, b in strips]
        for k, shape in zip(kept, shapes, strict=True):
            if "nan" not in shape:
                yield f"<path {shape}><title>{_text(hover.texts[k])}</title></path>"


def _strips(centres: NDArray, length: float) -> Iterator[tuple[float, float]]:
    """The ends of the stretch that is nearest to each centre."""
    edges = [0, *((centres[1:] + centres[:-1]) / 2).tolist(), length]
    return pairwise(edges)


def _path(x: NDArray, y: NDArray) -> str:
    """A line through the points, which starts afresh after each NaN."""
    known = np.isfinite(x + y)
    starts = np.where(np.append(False, known[:-1]), " ", "M")[known].tolist()
    return "".join(
        map("{}{:.1f} {:.1f}".format, starts, x[known].tolist(), y[known].tolist(), strict=True)
    )


def _paint(mark: Mark) -> str:
    if isinstance(mark, Band):
        return f'fill="{mark.color}" opacity="{mark.opacity}"'
    paint = f'stroke="{mark.color}" stroke-width="{mark.width}" opacity="{mark.opacity}"'
    if isinstance(mark, Lines):
        dashes = ' stroke-dasharray="5 4"' if mark.dashed else ""
        return f'{paint} stroke-linejoin="round"{dashes}'
    return f'{paint} stroke-linecap="round"'


def _key(mark: Mark) -> str:
    """A sample of a mark, for the legend."""
    if isinstance(mark, Band):
        shape = "M0 0h22v12H0"
    elif isinstance(mark, Dots):
        shape = "M11 6h.01"
    else:
        shape = "M0 6h22"
    return f'<path d="{shape}" {_paint(mark)}/>'


def _short(text: str) -> str:
    half = LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}…{text[-(half - 1) :]}"


def _text(text: str) -> str:
    """Escaped, and without the control characters that XML forbids."""
    return escape(re.sub(r"[\x00-\x08\x0b-\x1f]", " ", text))
