"""Cards on a page: as many across as fit."""

from bokeh.models import Column

from dust_app.markup import asset
from dust_app.plots import text
from dust_app.reports.cards import Card

_GRID = """
:host {
  display: grid !important; grid-template-columns: repeat(auto-fill, minmax(min(100%, 24rem), 1fr));
  grid-auto-flow: dense; grid-auto-rows: max-content;
  gap: 10px !important; min-height: 0; overflow: hidden auto;
}
@media (max-width: 700px) { :host { flex: none !important; height: auto !important; } }
"""
_CARD = """:host {
  box-sizing: border-box; align-self: stretch !important; height: auto !important; min-width: 0;
  padding: 8px 6px 4px; border-radius: 12px; background: var(--card);
}"""


def grid(cards: list[Card]) -> Column:
    return Column(children=list(map(_placed, cards)), sizing_mode="stretch_both", stylesheets=[_GRID])


def _placed(card: Card) -> Column:
    words = text(card.html)
    words.stylesheets = [*words.stylesheets, asset("report.css")]
    return Column(
        children=[words, card.figure] if card.figure else [words], sizing_mode="stretch_width",
        stylesheets=[_CARD], styles={"grid-column": "1 / -1" if card.wide else "auto"},
    )  # fmt: skip
