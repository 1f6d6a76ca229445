"""Reads the board's headings, legends and tables back from their HTML, and paints them."""

import re
from functools import lru_cache
from html.parser import HTMLParser
from typing import Any

import numpy as np
from bokeh.models.widgets import Select

from dust_app import palette
from dust_app.export.canvas import Box, Canvas, Ink, text_width
from dust_app.plots import Key

LINE, TABLE_LINE = 21, 19
TITLE, NOTE, KEY = 14, 12, 11.5  # sizes of text
MARK = 17  # the room for a legend's mark


class Words(HTMLParser):
    """What a `plots.heading` or a `plots.table` says."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.title, self.colour, self.note = "", palette.INK, ""
        self.keys: list[Key] = []
        self.rows: list[list[str]] = []
        self._within = ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        colour, classes = _colour(given.get("style", "")), given.get("class", "").split()
        self._within = "key" if "mark" in classes else "cell" if tag in ("td", "th") else tag
        if self._within == "key":
            self.keys.append((classes[-1], colour, ""))
        elif tag == "b":
            self.colour = colour
        elif tag == "tr":
            self.rows.append([])
        elif self._within == "cell":
            self.rows[-1].append("")

    def handle_data(self, data: str) -> None:
        if not (words := data.strip()):
            return
        if self._within == "key":
            self.keys[-1] = (*self.keys[-1][:2], words)
        elif self._within == "cell":
            self.rows[-1][-1] = words
        elif self._within == "b":
            self.title = words
        else:
            self.note = words

    def paint(self, canvas: Canvas | None, box: Box) -> float:
        """Returns the height that it takes. With no canvas it only measures."""
        if self.rows:
            if canvas:
                self._paint_table(canvas, box.inset(8, 0, 8))
            return TABLE_LINE * len(self.rows) + 4
        x, y, right = box.left + 8, box.top + LINE / 2, box.right - 8
        for words, size, colour in (self.title, TITLE, self.colour), (self.note, NOTE, palette.INK):
            if width := text_width(words, size, bold := size == TITLE):
                if x + width > right and x > box.left + 8:
                    x, y = box.left + 8, y + LINE - 4
                if canvas:
                    canvas.text(x, y, words, size * min((right - x) / width, 1), colour, bold=bold)
                x += width + 10
        widths = [MARK + text_width(label, KEY) + 9 for _, _, label in self.keys]
        if x + sum(widths) - 9 > right and x > box.left + 8 and widths:
            y += LINE - 4
        x = max(right + 9 - sum(widths), box.left + 8)
        for (shape, colour, label), width in zip(self.keys, widths, strict=True):
            if x + width - 9 > right + 1:
                x, y = box.left + 8, y + LINE - 4
            if canvas:
                _paint_mark(canvas, x + 6, y, shape, colour)
                canvas.text(x + MARK, y, label, KEY, palette.MUTED)
            x += width
        return y + LINE / 2 - box.top

    def _paint_table(self, canvas: Canvas, box: Box) -> None:
        widths = np.array([[text_width(cell, NOTE) + 10 for cell in row] for row in self.rows]).max(axis=0)
        size, edges = NOTE * min(box.width / widths.sum(), 1), widths.cumsum() * box.width / widths.sum()
        for index, (first, *rest) in enumerate(self.rows):
            y, colour = box.top + (index + 0.6) * TABLE_LINE, palette.INK if index else palette.MUTED
            canvas.text(box.left, y, first, size, colour)
            for edge, cell in zip(edges[1:], rest, strict=True):
                canvas.text(box.left + edge, y, cell, size, colour, align=1)


def words_of(widget: Any) -> Words:
    """Of a `plots.text`, or of a menu, which reads as its choice."""
    if not isinstance(widget, Select):
        return _parsed(widget.text)
    words = Words("")
    options: Any = widget.options
    words.title = dict(options).get(widget.value, "")
    return words


_parsed = lru_cache(maxsize=256)(Words)


def _colour(style: str) -> str:
    found = re.search(r"#\w+|var\(--([\w-]+)", style)
    if found and found[1]:
        return getattr(palette, found[1].upper().replace("-", "_"), palette.INK)
    return found[0] if found else palette.INK


def _paint_mark(canvas: Canvas, x: float, y: float, shape: str, colour: str) -> None:
    if shape in ("line", "dash"):
        ink = Ink(line=colour, width=2.5) if shape == "line" else Ink(line=colour, width=2, dash=(4, 2))
        canvas.path([x - 7, x + 7], [y, y], ink)
        return
    marker, size, ink = {
        "ring": ("circle", 10, Ink(line=colour, width=2)),
        "cross": ("x", 11, Ink(line=colour, width=2)),
        "cloud": ("square", 11, Ink(colour, fill_alpha=0.3)),
        "bar": ("square", 9, Ink(colour)),
        "box": ("square", 8, Ink(line=colour, width=1.5)),
    }.get(shape, ("circle", 8, Ink(colour)))
    canvas.markers(np.array([x]), np.array([y]), size, marker, ink)
