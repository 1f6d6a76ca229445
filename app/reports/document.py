"""A report as one HTML file, which opens with no server and no network."""

from bokeh.document import Document
from bokeh.embed import components
from bokeh.io.doc import patch_curdoc
from bokeh.resources import Resources

from dust_app.markup import asset, render, theme_script, theme_styles
from dust_app.reports.cards import cards
from dust_engine.report import Report
from dust_engine.report_text import data_files


def report_html(report: Report, command: str) -> bytes:
    drawn = cards(report)
    figures = [card.figure for card in drawn if card.figure]
    blank = Document()  # Bokeh copies the current one's scripts into the file, and a page's hold its key
    with patch_curdoc(blank):
        script, places = components(figures) if figures else ("", ())
    # Only the raw scripts: Panel, once imported, would add addresses of its own.
    libraries = Resources(mode="inline", components=["bokeh", "bokeh-widgets"]).js_raw if figures else []
    styles = theme_styles() + asset("marks.css") + asset("report.css")
    values = {"cards": drawn, "places": list(places), "script": script, "libraries": libraries}
    return render(
        "report", report=report, command=command, styles=styles, theme=theme_script(), **values
    ).encode()


def report_files(report: Report, command: str) -> dict[str, bytes]:
    return {"report.html": report_html(report, command)} | data_files(report)
