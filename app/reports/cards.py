"""The one drawing of a report: a card for each part. A page and the HTML file only place them."""

from typing import Any, NamedTuple

from dust_app.markup import render
from dust_app.reports.charts import chart, colours_of
from dust_app.reports.maps import zone_map
from dust_engine.report import Plot, Report, Table
from dust_engine.report_text import cells

MOST_ROWS, MOST_COLUMNS = 200, 40
NARROW_LETTERS = 56  # a table with no more across stands beside another card


class Card(NamedTuple):
    html: str  # its heading, and any table
    figure: Any = None
    wide: bool = False


def cards(report: Report) -> list[Card]:
    colours = colours_of(part for part in report.parts if isinstance(part, Plot))
    found = []
    for part in report.parts:
        if isinstance(part, Table):
            found.append(_table_card(part))
        elif isinstance(part, Plot):
            figure, keys, remark = chart(part, colours)
            found.append(Card(_html(part.title, part.explanation + remark, keys=keys), figure))
        else:
            figure, remark = zone_map(part)
            found.append(Card(_html(part.title, part.explanation + remark, note=part.unit), figure))
    return found


def _table_card(table: Table) -> Card:
    lines = cells(table, MOST_ROWS)
    cut = len(table.rows) > MOST_ROWS or len(lines[0]) > MOST_COLUMNS
    headings, *rows = (line[:MOST_COLUMNS] for line in lines)
    remark = f" This is the start of {table.name}.csv." * cut
    letters = sum(max(map(len, column)) + 2 for column in zip(headings, *rows, strict=True))
    html = _html(table.title, table.explanation + remark, headings=headings, rows=rows)
    return Card(html, wide=letters > NARROW_LETTERS)


def _html(title: str, explanation: str, **more: Any) -> str:
    return render("report_card", title=title, explanation=explanation, colour="inherit", **more)
