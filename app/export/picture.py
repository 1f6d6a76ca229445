"""A frame, or one card of it, as an image. Rows and columns share their room as they do on the page."""

import re
from collections.abc import Iterator
from typing import Any

from bokeh.models import Column, Plot, Row
from bokeh.models.widgets import Div, Select
from PIL import Image

from dust_app import palette
from dust_app.export.axes import paint_plot
from dust_app.export.canvas import Box, Canvas, Ink, text_width
from dust_app.export.film import Film, Frame
from dust_app.export.words import TITLE, words_of

WIDTH, HEIGHT = 1120, 630  # the page that is drawn, at any scale
HEADLINE, FOOT = 72, 22
CARD_WIDTH, CARD_HEIGHT = 720, 450


def frame_image(film: Film, frame: Frame) -> Image.Image:
    canvas = Canvas(WIDTH, HEIGHT, film.shot.width / WIDTH, palette.PAGE)
    _paint_headline(canvas, frame)
    _paint(canvas, film.layout, canvas.box.inset(10, HEADLINE, 10, FOOT))
    _paint_foot(canvas, film, frame)
    return canvas.image()


def card_image(film: Film, frame: Frame, card: Any) -> Image.Image:
    canvas = Canvas(CARD_WIDTH, CARD_HEIGHT, film.shot.width / CARD_WIDTH, palette.CARD)
    _paint(canvas, card, canvas.box.inset(bottom=FOOT))
    _paint_foot(canvas, film, frame)
    return canvas.image()


def is_card(part: Any) -> bool:
    return isinstance(part, Column) and "background" in part.styles  # type: ignore[operator]


def _paint(canvas: Canvas, part: Any, box: Box) -> None:
    if isinstance(part, Plot):
        paint_plot(canvas, part, box)
    elif isinstance(part, Div | Select):
        words_of(part).paint(canvas, box)
    elif isinstance(part, Row | Column):
        if is_card(part):
            canvas.rectangle(box, Ink(palette.CARD), 11)
            box = box.inset(6, 7, 6, 4)
        for child, place in _places(part, box):
            _paint(canvas, child, place)


def _places(layout: Any, box: Box) -> Iterator[tuple[Any, Box]]:
    children, across = [child for child in layout.children if child.visible], isinstance(layout, Row)
    if across:
        fixed = [_menu_width(child, box) for child in children]
    else:
        fixed = [_height(child, box) for child in children]
    shares = [0 if size is not None else _share(child) for child, size in zip(children, fixed, strict=True)]
    gap = layout.spacing or 0
    room = (box.width if across else box.height) - gap * (len(children) - 1) - sum(filter(None, fixed))
    at = box.left if across else box.top
    for child, size, share in zip(children, fixed, shares, strict=True):
        size = max(room * share / sum(shares), 1) if size is None else size
        yield child, box._replace(left=at, width=size) if across else box._replace(top=at, height=size)
        at += size + gap


def _share(part: Any) -> float:
    return float(re.findall(r"[\d.]+", part.styles.get("flex", "1"))[0])


def _menu_width(part: Any, box: Box) -> float | None:
    if not isinstance(part, Select):
        return None
    return min(text_width(words_of(part).title, TITLE, bold=True) + 17, 0.55 * box.width)


def _height(part: Any, box: Box) -> float | None:
    """Words take the height that they need, and plots share the rest."""
    if isinstance(part, Div | Select):
        return words_of(part).paint(None, box)
    if isinstance(part, Row) and part.sizing_mode == "stretch_width":
        return max((_height(child, place) or 0 for child, place in _places(part, box)), default=0)
    return None


def _paint_headline(canvas: Canvas, frame: Frame) -> None:
    right = WIDTH - 6.0
    for title, figures in reversed(frame.groups):
        texts = [f"{one.figure} {one.unit}" for one in figures]
        # Rounded up, so that the figures keep their places as they change.
        widths = [
            max(-(-text_width(text, 20, True) // 28) * 28, text_width(one.label, 11, True), 84) + 6
            for one, text in zip(figures, texts, strict=True)
        ]
        x = right = right - max(sum(widths), text_width(title, 11) + 10)
        canvas.text(x, 15, title, 11, palette.MUTED)
        for one, text, width in zip(figures, texts, widths, strict=True):
            canvas.text(x, 37, text, 20, one.colour, bold=True)
            canvas.text(x, 58, one.label, 11, one.colour, bold=True)
            x += width
        canvas.path([right - 12] * 2, [10, 64], Ink(line=palette.WALL, line_alpha=0.6))
        right -= 18
    for size in 17, 15, 13, 11, 9:
        lines = _wrapped(frame.sentence.text, size, right - 24)
        if len(lines) * size * 1.25 <= HEADLINE - 8:
            break
    colour = palette.ALARM if frame.sentence.tone == "alarm" else palette.INK
    for index, line in enumerate(lines):
        y = HEADLINE / 2 + (index - (len(lines) - 1) / 2) * size * 1.25
        canvas.text(18, y, line, size, colour, bold=True)


def _wrapped(text: str, size: float, room: float) -> list[str]:
    lines = []
    for paragraph in text.splitlines():
        line: list[str] = []
        used = 0.0
        for word in paragraph.split():
            width = text_width(word, size, bold=True) + 0.4 * size
            if line and used + width > room:
                lines.append(" ".join(line))
                line, used = [], 0
            line.append(word)
            used += width
        lines.append(" ".join(line))
    return lines


def _paint_foot(canvas: Canvas, film: Film, frame: Frame) -> None:
    box, y = canvas.box, canvas.box.bottom - FOOT / 2
    room = box.width - 48 - canvas.text(box.right - 16, y, frame.clock, 12, bold=True, align=1)
    words = film.credit or film.caption
    canvas.text(16, y, words, 10.5 * min(room / text_width(words, 10.5), 1), palette.MUTED)
