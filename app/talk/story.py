"""A story: a TOML file of scenes, read and checked in full before anyone is on stage."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from dust_app.live.run import STAGES
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.run_settings import MOST_TICKS
from dust_engine.scenario import Scenario
from dust_engine.settings import suggest

FORMAT = 1
LARGEST_FILE = 1_000_000
MOST_SLIDES = 500
MOST_RUNS = 200  # in one scene's study
PARTS = ("filter", "readouts", "errors", "weights", "parameters", "forecast")

_NUMBER = (int, float)
_STEP_KEYS: dict[str, Any] = {"caption": str, "set": dict, "reveal": list, "stage": str, "speed": _NUMBER}
_SCENE_KEYS = _STEP_KEYS | {"title": str, "scenario": str, "beside": str, "start": int, "step": list}
_SCENE_KEYS |= {"vary": dict, "repeats": int}
_KINDS = {str: "text", dict: "a table", list: "a list", int: "a whole number", _NUMBER: "a number"}


@dataclass(frozen=True)
class Slide:
    """What one press of Next shows: a scene as it opens, or after one of its steps."""

    scene: int
    title: str
    scenario: Scenario  # with the settings of the scene's steps so far
    rival: dict[str, Any] | None = None
    start: int = 0
    caption: str = ""
    changes: dict[str, Any] | None = None  # of this step alone; None where the scene opens
    revealed: frozenset[str] = frozenset()
    stage: str = ""
    speed: float = 1
    vary: tuple[str, list[float]] | None = None
    repeats: int = 3


@dataclass(frozen=True)
class Story:
    title: str
    slides: tuple[Slide, ...]

    @property
    def openings(self) -> list[int]:
        """Each scene's first slide."""
        return [index for index, slide in enumerate(self.slides) if slide.changes is None]


@cache
def shipped_story() -> Story:
    return read_story(Path(str(resources.files("dust_assets") / "stories" / "data-assimilation.toml")))


def read_story(path: Path) -> Story:
    if not path.is_file():
        raise InputError(f"There is no story file called {path.name}.")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path.name} is too large for a story (over {LARGEST_FILE:,} bytes).")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not a valid TOML story: {error}.") from error
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path.name} is not in story format {FORMAT}. It may need a newer DustLab.")
    slides: list[Slide] = []
    where = path.name
    try:
        _check(document, {"format": int, "title": str, "scene": list})
        for index, scene in enumerate(document.get("scene", ())):
            where = f"{path.name}, scene {index + 1}"
            for slide in _slides(index, scene, path.parent):
                slides.append(slide)
                if len(slides) > MOST_SLIDES:
                    raise InputError(f"A story may have at most {MOST_SLIDES} scenes and steps.")
    except InputError as refusal:
        raise InputError(f"{where}: {refusal}") from refusal
    if not slides:
        raise InputError(f"{path.name} has no [[scene]].")
    return Story(document.get("title", path.stem), tuple(slides))


def _slides(index: int, scene: Any, folder: Path) -> Iterator[Slide]:
    _check(scene, _SCENE_KEYS)
    source = scene.get("scenario", "station")
    scenario = Scenario.load(source if source in catalogue.presets() else folder / source, _dotted(scene))
    slide = Slide(index, scene.get("title", f"Scene {index + 1}"), scenario, start=scene.get("start", 0))
    if not 0 <= slide.start <= MOST_TICKS:
        raise InputError(f"start must be a tick from 0 to {MOST_TICKS:,}.")
    if "beside" in scene:
        slide = replace(slide, rival={"filter.name": scene["beside"]} if scene["beside"] else {})
    if "vary" in scene:
        slide = _with_study(slide, scene)
    yield (slide := _shown(slide, {"reveal": PARTS[:-1]} | scene))
    for step in scene.get("step", ()):
        _check(step, _STEP_KEYS)
        changes = _dotted(step)
        slide = replace(slide, changes=changes, scenario=slide.scenario.changed(changes))
        yield (slide := _shown(slide, step))


def _shown(slide: Slide, table: dict[str, Any]) -> Slide:
    """Revealed parts stay, and so do the caption and the speed unless the step has its own."""
    stage, speed = table.get("stage", ""), table.get("speed", slide.speed)
    for part in table.get("reveal", ()):
        if part not in PARTS:
            raise InputError(f"reveal cannot hold {part!r}. {suggest(str(part), PARTS)}")
    if stage and stage not in STAGES:
        raise InputError(f"stage cannot be {stage!r}. {suggest(stage, STAGES)}")
    if not 0.01 <= speed <= 1000:
        raise InputError(f"speed must be from 0.01 to 1,000, not {speed!r}.")
    slide.scenario.changed(slide.rival or {})
    revealed, caption = slide.revealed | set(table.get("reveal", ())), table.get("caption", slide.caption)
    return replace(slide, caption=" ".join(caption.split()), revealed=revealed, stage=stage, speed=speed)


def _with_study(slide: Slide, scene: dict[str, Any]) -> Slide:
    varied, repeats = list(_dotted(scene, "vary").items()), scene.get("repeats", slide.repeats)
    if len(varied) != 1 or not isinstance(varied[0][1], list) or not varied[0][1]:
        raise InputError("vary needs one setting and a list of its values.")
    key, values = varied[0]
    if not 1 <= repeats * len(values) <= MOST_RUNS:
        raise InputError(f"The values of vary, times repeats, must come to between 1 and {MOST_RUNS} runs.")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, _NUMBER):
            raise InputError(f"vary needs numbers, not {value!r}.")
        slide.scenario.changed({key: value})
    return replace(slide, vary=(key, sorted(set(values))), repeats=repeats)


def _dotted(table: dict[str, Any], name: str = "set") -> dict[str, Any]:
    """TOML reads `sensor.noise = 1` as a table in a table."""
    flat: dict[str, Any] = {}
    for section, inner in table.get(name, {}).items():
        is_table = isinstance(inner, dict)
        flat |= {f"{section}.{key}": one for key, one in inner.items()} if is_table else {section: inner}
    return flat


def _check(table: Any, kinds: dict[str, Any]) -> None:
    if not isinstance(table, dict):
        raise InputError("Write each scene as [[scene]], and each of its steps as [[scene.step]].")
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"Unknown key {key}. {suggest(key, kinds)}")
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key} must be {_KINDS[kinds[key]]}, not {value!r}.")
