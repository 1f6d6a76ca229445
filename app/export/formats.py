"""Films a run once, and writes it in each format that is asked for."""

from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from dust_app.export.film import Film, Shot
from dust_app.export.movies import Gif, Mp4
from dust_app.export.picture import HEIGHT, WIDTH, frame_image
from dust_app.export.player import HtmlPlayer
from dust_app.export.stills import save_stills
from dust_engine.errors import InputError

MOST_GIF_PIXELS = 400_000_000  # over all frames, which Pillow holds in memory


def write_formats(
    shot: Shot, formats: Collection[str], folder: Path, on_frame: Callable[[Film], object] = lambda _: None
) -> Film:
    """Into an empty folder: run.html, run.gif, run.mp4 and plots/."""
    film = Film(replace(shot, frames=1) if set(formats) == {"plots"} else shot)
    if "gif" in formats and len(film.ticks) > (most := MOST_GIF_PIXELS * WIDTH // HEIGHT // shot.width**2):
        raise InputError(f"A GIF {shot.width:,} pixels wide may have {most:,} frames. Use fewer, or an MP4.")
    with ExitStack() as stack:
        movies = [
            stack.enter_context(closing(kind(folder / f"run.{name}", shot.fps)))
            for name, kind in (("gif", Gif), ("mp4", Mp4))
            if name in formats
        ]
        players = [HtmlPlayer(folder / "run.html", film)] if "html" in formats else []
        for frame in film:
            image = frame_image(film, frame) if movies else None
            for movie in movies:
                movie.add(image)  # type: ignore[attr-defined]
            for player in players:
                player.add(frame)
            on_frame(film)
        if "plots" in formats:
            save_stills(film, frame, folder / "plots")
        for writer in (*movies, *players):
            writer.finish()  # type: ignore[attr-defined]
    return film
