"""Each card of the board as a PNG, and what it plots as a CSV."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from bokeh.models import DatetimeAxis, Plot
from bokeh.models.widgets import Div, Select

from dust_app.export.axes import date_of, layers_of
from dust_app.export.film import Film, Frame, parts_of
from dust_app.export.layers import Layer
from dust_app.export.picture import card_image, is_card
from dust_app.export.words import words_of
from dust_engine.data.wording import as_text

Row = dict[str, Any]


def save_stills(film: Film, frame: Frame, folder: Path) -> None:
    """Of the frame that the board now shows."""
    folder.mkdir()
    for number, card in enumerate(filter(is_card, parts_of(film.layout)), 1):
        parts = list(parts_of(card))
        plots = [part for part in parts if isinstance(part, Plot)]
        texts = [words_of(part) for part in parts if isinstance(part, Div | Select)]
        title = next(filter(None, [*(one.title for one in texts), *(plot.name for plot in plots)]), "plot")
        name = f"{number}-{'-'.join(re.findall('[a-z0-9]+', title.lower()))[:40]}".rstrip("-")
        card_image(film, frame, card).save(folder / f"{name}.png")
        rows = [row for plot in plots for row in _plotted(plot)]
        for headings, *cells in (one.rows for one in texts if one.rows):
            named = [heading or "name" for heading in headings]
            rows += [{"series": "table", **dict(zip(named, row, strict=True))} for row in cells]
        _save_table(rows, folder / f"{name}.csv")


def _save_table(rows: list[Row], path: Path) -> None:
    columns = {"series": None} | {name: None for row in rows for name in row}
    with path.open("w", newline="", encoding="utf-8-sig") as file:  # spreadsheets need the mark
        table = csv.writer(file)
        table.writerow(map(as_text, columns))
        table.writerows([as_text(row.get(name)) for name in columns] for row in rows)


def _plotted(plot: Any) -> Iterator[Row]:
    """Sources with no name are scenery, such as a floor."""
    dated = isinstance(plot.xaxis[0], DatetimeAxis)
    for layer in {layer.source: layer for layer in layers_of(plot) if layer.source.name}.values():
        for columns in _cells(layer) if layer.kind == "Image" else [layer.source.data]:
            spelt = {name: _spelt(column, dated and name == "x") for name, column in columns.items()}
            for values in zip(*spelt.values(), strict=True):
                if any(value is not None for value in values):  # or else it only breaks a line
                    yield {"series": layer.source.name, **dict(zip(spelt, values, strict=True))}


def _cells(layer: Layer) -> Iterator[dict[str, np.ndarray]]:
    """The middle of each cell that has any shade."""
    places = (layer.numbers(name) for name in ("x", "y", "dw", "dh"))
    for cells, x, y, width, height in zip(layer["image"], *places, strict=True):
        rows, columns = cells.nonzero()
        yield {
            "x": x + (columns + 0.5) * width / max(cells.shape[1], 1),
            "y": y + (rows + 0.5) * height / max(cells.shape[0], 1),
            "shade": cells[rows, columns],
        }


def _spelt(column: Any, dated: bool) -> list[Any]:
    values = np.asarray(column)
    if values.dtype.kind != "f":
        return list(values.tolist())
    if dated:
        return [date_of(value).isoformat(" ") if np.isfinite(value) else None for value in values.tolist()]
    # Through text, a float32 keeps its own short spelling.
    return [float(str(value)) if np.isfinite(value) else None for value in values]
