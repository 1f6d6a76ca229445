"""What a visitor asks: the fields as typed, their controls, and the study that they make."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import param

from dust_app.links import check_public, scene_named
from dust_app.live.form import OWN_SCENE, Control
from dust_app.usual import CAMERA_SCENE
from dust_engine import catalogue
from dust_engine.catalogue import Entry
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
from dust_engine.settings import as_typed
from dust_engine.studies.inputs import file_keys
from dust_engine.studies.placement import USUAL_CAMERAS, USUAL_REPEATS
from dust_engine.studies.ready import ready_studies
from dust_engine.studies.study import Study, join_values, split_values

OWN, CAMERAS = "own", "cameras"
AXES = ("1", "2", "3")
LONGEST_FIELD = 2_000


class Question:
    """`choices`, `front`, `near` and `folds` are as controls.html takes them."""

    def __init__(self, opened: Scenario, preset: str | None) -> None:
        self._opened, self._own_scene = opened, preset or OWN_SCENE
        self.fields: dict[str, str] = {}
        self._studies = {name: Entry(one["title"], one["summary"]) for name, one in ready_studies().items()}
        self._studies[CAMERAS] = Entry(
            "Where to put the cameras", "Choose sites, and check them on fresh truths."
        )
        self._studies[OWN] = Entry("Your own", "Vary up to three settings, and give an error to stay under.")
        first = next(iter(self._studies))
        self._open(first if Study.load(first).scenario == preset else OWN)

    @property
    def placing(self) -> bool:
        return self.fields["study"] == CAMERAS

    @property
    def summary(self) -> str:
        return self._studies[self.fields["study"]].summary

    def set(self, name: str, value: str) -> None:
        controls = {
            one.key: one
            for group in (self.choices, self.front, self.near, *self.folds.values())
            for one in group
        }
        if name not in controls or (controls[name].options and value not in controls[name].options):
            raise InputError("That is not one of this page's choices.")
        if len(value) > LONGEST_FIELD:
            raise InputError(f"A field holds at most {LONGEST_FIELD:,} characters.")
        if name == "study":
            self._open(value)
        elif name == "scene":
            self._open(CAMERAS if self.placing else OWN, value)
        else:
            self.fields[name] = value.strip()
            if name.startswith("key"):
                self.fields[name.replace("key", "values")] = self._usual_values(value) if value else ""
                self.fields["study"] = OWN

    def study(self) -> Study:
        """Only what the visitor typed. `on_server` completes it."""
        fields, settings = self.fields, {}
        try:
            words = shlex.split(fields["settings"])
        except ValueError as error:
            raise InputError("A quotation mark in the other settings is not closed.") from error
        for key, equals, value in (word.partition("=") for word in words):
            if not equals:
                raise InputError(f"{key!r} in the other settings must have the form KEY=VALUE.")
            settings[key] = value
        keys = [(fields[f"key{axis}"], fields[f"values{axis}"]) for axis in AXES if not self.placing]
        vary = [(key, split_values(key, typed)) for key, typed in keys if key]
        check_public(self._scenario, [*settings, *(key for key, _ in vary)])
        options = {"repeats": self.number("repeats", int), "target": self.number("target", float)}
        study = Study(fields["scene"], settings, repeats=USUAL_REPEATS)
        return study.changed({}, vary, score=fields["score"] or None, **options)

    def number(self, name: str, kind: type) -> Any:
        try:
            return kind(self.fields[name]) if self.fields[name] else None
        except ValueError as error:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{name.capitalize()} must be {wanted}, not {self.fields[name]!r}.") from error

    def on_server(self, study: Study) -> Study:
        """The scene that the server was opened with, as its model's preset and what differs from that."""
        if study.scenario != OWN_SCENE:
            return study
        opened, model = self._opened, self._opened.names["model"]
        if opened.timeline:
            raise InputError(
                "This scene has mid-run changes. Study it with `dustlab sweep` or `dustlab place`."
            )
        files = [str(path) for path in opened.files]
        usual = Scenario.load(model, {}, files).values | {"run.threads": opened.run.threads}
        own = {key: value for key, value in opened.values.items() if usual.get(key) != value}
        renamed = tuple(key.removesuffix("name") for key in study.settings if key.endswith(".name"))
        own = {k: v for k, v in own.items() if not k.startswith(renamed) or k.partition(".")[2] in _COMMON}
        return Study(model, own, files).changed(
            study.settings, study.vary.items(), repeats=study.repeats, target=study.target, score=study.score
        )

    def without_paths(self, study: Study) -> Study:
        """As a visitor may see it: files by their names alone."""
        hidden = file_keys(self._opened)
        settings = {
            key: Path(value).name if key in hidden else value for key, value in study.settings.items()
        }
        return replace(study, settings=settings, data=[Path(path).name for path in study.data])

    @property
    def choices(self) -> list[Control]:
        scenes = {name: Entry(name, "") for name in catalogue.presets()}
        if self._own_scene == OWN_SCENE:
            scenes = {OWN_SCENE: Entry("As opened", "What DustLab was started with.")} | scenes
        return [
            self._control("study", "Study", self.summary, options=self._studies),
            self._control("scene", "Scene", "The scenario that every run starts from.", options=scenes),
        ]

    @property
    def front(self) -> list[Control]:
        return [self._control("target", "Target error", "The error to stay under. Empty finds the lowest.")]

    @property
    def near(self) -> list[Control]:
        repeats = self._control("repeats", "Repeats", "How many truths every choice is tried on.")
        if self.placing:
            return [
                self._control("cameras", "Cameras", "How many to place. With a target, the most to try."),
                self._control("radius", "Radius (m)", "Of a camera over a floor. Empty keeps the scene's."),
                repeats,
            ]
        return [*self._axis_controls(), repeats]

    @property
    def folds(self) -> dict[str, list[Control]]:
        return {
            "In every run": [
                self._control("settings", "Other settings", "KEY=VALUE, with spaces between.", wide=True),
                self._control(
                    "score", "Score", "A score of `dustlab run`.", wide=True, placeholder="automatic"
                ),
            ]
        }

    def _axis_controls(self) -> Iterator[Control]:
        scenario = self._scenario
        unused = "sensor.interval" if scenario.files else ""
        barred = {"model.name", "run.seed", "run.threads", unused, *file_keys(scenario)}
        keys = [key for key in scenario.values if key not in barred]
        keys += [
            key.replace("model.", "truth.") for key in keys if key.startswith("model.") and not scenario.files
        ]
        keys.sort(key=lambda key: (not key.startswith(("sensor", "data")), not key.startswith("filter")))
        options = {"": Entry("Nothing", "")}
        options |= {
            key: Entry(key, "" if key.endswith(".name") else scenario.declaration(key).doc) for key in keys
        }
        for axis in AXES:
            yield self._control(
                f"key{axis}", "Vary" if axis == "1" else "and", "A setting to vary.", options=options
            )
            if self.fields[f"key{axis}"]:
                yield self._control(f"values{axis}", "over", "Values, with commas between them.", wide=True)

    def _control(self, name: str, label: str, doc: str, **more: Any) -> Control:
        return Control(name, label, doc, self.fields[name], **more)

    def _open(self, name: str, scene: str | None = None) -> None:
        study = Study(scene or self._own_scene, repeats=USUAL_REPEATS)
        if name not in (OWN, CAMERAS):
            study = Study.load(name)
        elif (
            name == CAMERAS and not scene and study.scenario == Study.load(next(iter(self._studies))).scenario
        ):
            study = replace(study, scenario=CAMERA_SCENE)
        self._scenario = scene_named(str(study.scenario), self._opened)
        vary = [(key, join_values(values)) for key, values in study.vary.items()]
        if not vary:
            key = "data.every" if self._scenario.files else "sensor.density"
            vary = [(key, self._usual_values(key))]
        self.fields = {
            "study": name,
            "scene": str(study.scenario),
            "target": as_typed(study.target or ""),
            "repeats": str(study.repeats),
            "score": study.score or "",
            "settings": shlex.join(f"{key}={as_typed(value)}" for key, value in study.settings.items()),
            "cameras": str(USUAL_CAMERAS),
            "radius": "",
        }
        for axis, (key, values) in zip(AXES, vary + [("", "")] * len(AXES), strict=False):
            self.fields |= {f"key{axis}": key, f"values{axis}": values}

    def _usual_values(self, key: str) -> str:
        """A first guess, around the scene's own value."""
        scenario, (section, _, name) = self._scenario, key.partition(".")
        if name == "name":
            accepted = []
            for other in catalogue.entries(section.rstrip("0123456789")):
                with suppress(InputError):
                    accepted.append(scenario.changed({key: other}, ()).names[section])
            return join_values(accepted[:4])
        setting, value = scenario.declaration(key), scenario.values[key.replace("truth.", "model.")]
        if isinstance(setting, param.Selector | param.Boolean):
            return join_values(getattr(setting, "objects", (False, True)))
        if not isinstance(setting, param.Number) or not setting.bounds:
            return ""
        if name == "density":
            return "0.1,0.25,0.5,0.75,1"
        if name == "every":
            value = 8 * scenario.model.tick_length * (3600 if scenario.model.time_unit == "h" else 1)
        values = np.clip((value or 1) * np.array([0.25, 0.5, 1, 2, 4]), *setting.bounds)
        values = values.round() if isinstance(setting, param.Integer) else values.round(6)
        return join_values(np.unique(values).tolist())


_COMMON = ("members", "density", "noise", "interval")  # what a filter or a sensor keeps when it is renamed
