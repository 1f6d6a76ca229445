"""One HTML file that holds the live board, BokehJS and every frame."""

import base64
import gzip
import json
import logging
from pathlib import Path
from typing import Any

from bokeh.core.serialization import Serializer
from bokeh.embed import json_item
from bokeh.resources import Resources

from dust_app import palette
from dust_app.export.film import Film, Frame
from dust_app.markup import asset, render
from dust_engine.errors import InputError

MOST_BYTES = 100_000_000  # of frames, before they are packed

# It would warn that the board's Python callbacks are left behind, which is intended.
logging.getLogger("bokeh.embed.util").setLevel(logging.ERROR)


class HtmlPlayer:
    def __init__(self, path: Path, film: Film) -> None:
        self._path, self._film = path, film
        self._tracks: dict[tuple[str, str], list[tuple[int, str]]] = {}  # each change of each property
        self._words: list[dict[str, Any]] = []
        self._bytes = 0

    def add(self, frame: Frame) -> None:
        for (model, name), value in frame.updates.items():
            track = self._tracks.setdefault((model.id, name), [])
            encoded = json.dumps(Serializer(deferred=False).encode(value), separators=(",", ":"))
            if not track or track[-1][1] != encoded:
                track.append((len(self._words), encoded))
                self._bytes += len(encoded)
        headline = render("headline", sentence=frame.sentence, groups=frame.groups, credit=self._film.credit)
        self._words.append({"tick": frame.tick, "clock": frame.clock, "headline": headline})
        if self._bytes > MOST_BYTES:
            raise InputError(
                f"The HTML file would hold over {MOST_BYTES // 10**6} MB of frames. "
                f"About {len(self._words) - 1:,} frames of this run would fit."
            )

    def finish(self) -> None:
        film = self._film
        tracks = [[*target, changes] for target, changes in self._tracks.items()]
        run = {"board": json_item(film.layout), "tracks": tracks, "frames": self._words, "fps": film.shot.fps}
        # In base 64, no one's text can end the script that holds it.
        packed = base64.b64encode(gzip.compress(json.dumps(run).encode(), 6, mtime=0)).decode()
        bokeh = Resources(mode="inline", components=["bokeh", "bokeh-widgets"], log_level="warn")
        page = render(
            "export_player", caption=film.caption, packed=packed, bokeh=bokeh.js_raw,
            colours=palette.css_variables(), script=asset("export_player.js"),
            css=asset("marks.css") + asset("fragments.css"),
        )  # fmt: skip
        self._path.write_text(page, encoding="utf-8")
