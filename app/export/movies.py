"""Frames into a GIF or an MP4."""

from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageColor

from dust_app import palette
from dust_engine.errors import InputError

TINTS = 7  # of each colour. Fewer make a smaller file, and more make smoother edges.
LAST_FRAME_MILLISECONDS = 1500


class Gif:
    """One table of colours serves every frame, so only pixels that change are stored."""

    def __init__(self, path: Path, fps: int) -> None:
        self._path, self._milliseconds = path, 10 * round(100 / fps)
        self._frames: list[Image.Image] = []
        self._colours = _colours()
        # Pillow's own match is too coarse to tell the palest colours apart.
        self._nearest = np.full(1 << 24, 255, np.uint8)

    def add(self, image: Image.Image) -> None:
        codes = np.asarray(image.convert("RGBA")).view("<u4")[..., 0] & 0xFFFFFF
        indices = self._nearest[codes]
        if len(new := np.unique(codes[indices == 255])):
            rgb = (new[:, None] >> np.array([0, 8, 16]) & 255).astype(np.float32)
            distances = (self._colours**2).sum(axis=1) - 2 * rgb @ self._colours.T
            self._nearest[new] = distances.argmin(axis=1)
            indices = self._nearest[codes]
        self._frames.append(frame := Image.fromarray(indices))
        frame.putpalette(self._colours.astype(np.uint8).tobytes())

    def finish(self) -> None:
        first, *rest = self._frames
        durations = [self._milliseconds] * len(rest) + [LAST_FRAME_MILLISECONDS]
        first.save(self._path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)

    def close(self) -> None:
        self._frames.clear()


class Mp4:
    """H.264 in 4:2:0, which slide programs play."""

    def __init__(self, path: Path, fps: int) -> None:
        self._path, self._fps = path, fps
        self._encoder: Any = None
        try:
            imageio_ffmpeg.get_ffmpeg_exe()
        except RuntimeError as error:
            raise InputError("An MP4 needs ffmpeg, and none was found. Install it, or make a GIF.") from error

    def add(self, image: Image.Image) -> None:
        if self._encoder is None:
            options = ["-crf", "20", "-preset", "veryfast", "-movflags", "+faststart"]
            self._encoder = imageio_ffmpeg.write_frames(
                str(self._path), image.size, fps=self._fps, quality=None, macro_block_size=2,
                ffmpeg_log_level="error", output_params=options,
            )  # fmt: skip
            next(self._encoder)
        self._encoder.send(image.tobytes())

    def finish(self) -> None:
        self.close()
        if not self._path.is_file() or not self._path.stat().st_size:
            raise InputError("ffmpeg could not write the MP4. It needs the libx264 encoder.")

    def close(self) -> None:
        if self._encoder:
            self._encoder.close()


def _colours() -> np.ndarray:
    """[colour, RGB] the page's own, with tints of those that are drawn thin or see-through."""

    def rgb(*colours: str) -> np.ndarray:
        return np.array([ImageColor.getrgb(colour) for colour in colours], np.float32)

    inks = rgb(
        palette.INK, palette.MUTED, palette.DATA, palette.FREE, palette.FILTER, palette.RIVAL,
        palette.BASELINE, palette.ALARM,
    )  # fmt: skip
    grounds = rgb(palette.CARD, palette.FLOOR, palette.PAGE, palette.RULE, palette.WALL, palette.DATA_TINT)
    strengths = np.linspace(0, 1, TINTS + 1)[1:, None, None] ** 1.2
    tints = (strengths * inks + (1 - strengths) * grounds[0]).reshape(-1, 3)
    return np.vstack([grounds, tints]).round().astype(np.float32)
