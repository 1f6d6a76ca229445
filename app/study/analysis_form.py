"""What a visitor asks of an analysis: the controls, from its settings and its scenario's, and the request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from dust_app.links import scene_named
from dust_app.live.form import NOT_ON_THE_PAGE, OWN_SCENE, Control, control_for, preset_entries, slider_range
from dust_app.study.question import LONGEST_FIELD
from dust_engine import catalogue
from dust_engine.analysis import Analysis
from dust_engine.catalogue import Entry
from dust_engine.errors import InputError
from dust_engine.request import Request
from dust_engine.scenario import Scenario

FOLDS = {"model": "Model", "truth": "Truth, where it differs", "data": "Data file"}
FOLDS |= {"sensor": "Sensor", "filter": "Filter", "run": "Run"}


class AnalysisForm:
    """`choices`, `front`, `near` and `folds` are as controls.html takes them."""

    front = ()

    def __init__(self, page: str, opened: Scenario, preset: str | None) -> None:
        self._opened, self._own_scene = opened, preset or OWN_SCENE
        entries = catalogue.entries("analysis")
        kinds = {name: catalogue.load("analysis", name) for name in entries}
        names = sorted((name for name in kinds if kinds[name].page == page), key=lambda one: kinds[one].order)
        self.entries = {name: entries[name] for name in names}
        self.request = Request(names[0])
        self._scenario: Scenario | None = None
        self._open(names[0])

    @property
    def scene(self) -> str:
        return self.request.scene if isinstance(self.request.scene, str) else OWN_SCENE

    def set(self, name: str, value: str) -> None:
        controls = {
            one.key: one for group in (self.choices, self.near, *self.folds.values()) for one in group
        }
        if name not in controls or (controls[name].options and value not in controls[name].options):
            raise InputError("That is not one of this page's choices.")
        if len(value) > LONGEST_FIELD:
            raise InputError(f"A field holds at most {LONGEST_FIELD:,} characters.")
        request, value = self.request, value.strip()
        if name == "analysis":
            self._open(value)
        elif name == "scene":
            self._open(request.analysis, value)
        else:
            part = "settings" if "." in name else "options"
            values = {**getattr(request, part), name: value}
            if not value and not controls[name].wide:  # an emptied number goes back to what it was
                del values[name]
            self.take(replace(request, **{part: values}))  # type: ignore[arg-type]

    def take(self, request: Request) -> None:
        """Only if it is sound."""
        self._scenario = request.prepared()[1].scenario
        self.request = request
        self.entries.setdefault(request.analysis, catalogue.entries("analysis")[request.analysis])

    def use_files(self, files: Sequence[Path]) -> None:
        """Settings of a simulated truth, or of a file, go when their subject does."""
        request, stale = self.request, "truth." if files else "data."
        settings = {key: value for key, value in request.settings.items() if not key.startswith(stale)}
        self.request = replace(request, settings=settings, files=files if request.kind.files_help else ())
        self.take(self.request)

    @property
    def choices(self) -> list[Control]:
        name, found = self.request.analysis, []
        if len(self.entries) > 1:
            found.append(Control("analysis", "Task", self.entries[name].summary, name, options=self.entries))
        if self.request.kind.usual_scenario:
            scenes = self._scenes(self.request.kind)
            found.append(Control("scene", "Scene", "The model and its settings.", self.scene, options=scenes))
        return found

    @property
    def near(self) -> list[Control]:
        return list(self._own_controls(advanced=False))

    @property
    def folds(self) -> dict[str, list[Control]]:
        folds = {"Method": list(self._own_controls(advanced=True))}
        if self._scenario:
            folds |= {title: list(self._section(self._scenario, section)) for section, title in FOLDS.items()}
        return {title: controls for title, controls in folds.items() if controls}

    def _own_controls(self, advanced: bool) -> Iterator[Control]:
        kind = self.request.kind
        values = kind.from_values(self.request.analysis, self.request.options).as_values()
        for name, setting in kind.declared().items():
            if not setting.metadata.get("file") and setting.metadata.get("advanced", False) == advanced:
                control = control_for(name, setting, values[name])
                if hint := setting.metadata.get("slider"):
                    control.slider = slider_range(setting, hint, 0, values[name])
                yield control

    def _section(self, scenario: Scenario, section: str) -> Iterator[Control]:
        if section == ("truth" if scenario.files else "data"):
            return
        values = scenario.values
        for name, setting in scenario.parts["model" if section == "truth" else section].declared().items():
            key = f"{section}.{name}"
            barred = key in NOT_ON_THE_PAGE or setting.metadata.get("file")
            if barred or (section == "truth" and setting.metadata.get("fixed")):
                continue
            control = control_for(key, setting, values[key] if key in values else values[f"model.{name}"])
            if key not in values and not control.options and not isinstance(control.value, bool):
                control.placeholder, control.value = control.text, ""
            yield control

    def _scenes(self, kind: type[Analysis]) -> dict[str, Entry]:
        scenes = {name: entry for name, entry in preset_entries().items() if _suits(kind, name)}
        if self._own_scene == OWN_SCENE and kind.suits(type(self._opened.model)):
            return {OWN_SCENE: Entry("As opened", "What DustLab was started with.")} | scenes
        return scenes

    def _open(self, name: str, scene: str | None = None) -> None:
        kind, old = catalogue.load("analysis", name), self.request
        files = old.files if kind.files_help else ()
        if not kind.usual_scenario:
            return self.take(Request(name, files=files))
        # The scene stays if it can. At first it is the one that DustLab was opened with, if one was chosen.
        held = self.scene if old.scene else self._own_scene if self._own_scene != "station" else ""
        scene = scene or (held if held in self._scenes(kind) else kind.usual_scenario)
        source: Any = scene_named(scene, self._opened) if scene == OWN_SCENE else scene
        self.take(Request(name, {}, source, old.settings if source == old.scene else {}, files))


@cache
def _suits(kind: Any, preset: str) -> bool:
    try:
        return kind.suits(type(Scenario.load(preset).model))
    except InputError:
        return False
