"""The controls, made from the settings' declarations. What is not here, a browser cannot set."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import param

from dust_app.live.run import NO_DATA, Run
from dust_app.plots import round_up
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.parts import Entry
from dust_engine.scenario import Scenario

OWN_SCENE = "-"  # the scenario that the page was opened with, if it is no preset
NOT_ON_THE_PAGE = ("run.threads", "run.burn_in")  # one is the server's business; the other only ends a score


@dataclass
class Control:
    key: str
    label: str
    doc: str
    value: Any
    unit: str = ""
    options: dict[str, Entry] = field(default_factory=dict)
    slider: tuple[float, float, float] | None = None
    placeholder: str = ""
    wide: bool = False

    @property
    def text(self) -> str:
        return f"{self.value:.6g}" if isinstance(self.value, float) else str(self.value)


class Form:
    def __init__(self, run: Run, scene: str, own_scene: bool) -> None:
        self._run, scenario = run, run.current
        scenes = {OWN_SCENE: Entry("As opened", "What DustLab was started with.")} if own_scene else {}
        filters = _accepted(scenario, "filter", "filter")
        models = {
            name: entry for name, entry in catalogue.entries("model").items() if name in preset_entries()
        }
        alone = {"": Entry("Nothing", "Show one filter alone.")}
        rivals = alone | filters | {NO_DATA: Entry("No data", "The same model, never corrected.")}
        self.choices = [
            _choice("scene", "Scene", scene, scenes | preset_entries()),
            _choice("model.name", "Model", scenario.names["model"], models),
            _choice("filter.name", "Filter", scenario.names["filter"], filters),
            _choice("rival.name", "Beside", run.rival.get("filter.name", ""), rivals),
        ]
        self.front = list(self._controls(scenario, ["sensor.density", "sensor.noise"]))
        own = [key for key in _keys(scenario, "model") if "slider" in scenario.declaration(key).metadata]
        near = ["data.every", "filter.members"] if scenario.files else ["sensor.interval", "filter.members"]
        near += [*([] if scenario.files else own[:2]), "run.seed"]
        self.near = list(self._controls(scenario, near))
        sensors = _accepted(scenario, "sensor", "sensor")
        if len(sensors) > 1:
            self.near.append(_choice("sensor.name", "Sensor", scenario.names["sensor"], sensors))
        self.folds = {title: controls for title, controls in self._folds(scenario) if controls}
        groups = (self.choices, self.front, self.near, *self.folds.values())
        self._offered = {control.key: control for group in groups for control in group}

    def check(self, key: str, value: str) -> None:
        if key not in self._offered:
            raise InputError(f"{key} is not a setting of this scene.")
        if (options := self._offered[key].options) and value not in options:
            raise InputError(f"{key} cannot be {value!r} in this scene.")

    def _folds(self, scenario: Scenario) -> Iterator[tuple[str, list[Control]]]:
        run, shown = self._run, {control.key for control in self.front + self.near}
        if scenario.files:
            shown.add("sensor.interval")
        elif run.view.endless(scenario):
            shown.add("run.ticks")

        def rest(section: str) -> list[Control]:
            return list(self._controls(scenario, [k for k in _keys(scenario, section) if k not in shown]))

        yield "Filter", rest("filter")
        if len(run.lanes) > 1:
            other = run.lanes[1].experiment.current
            controls = list(self._controls(other, _keys(other, "filter")))
            for control in controls:
                control.key = control.key.replace("filter.", "rival.")
            yield "Filter beside it", controls
        yield "Sensor", rest("sensor")
        if not scenario.files:
            options = {"": Entry("None", "One sensor alone.")}
            options |= _accepted(scenario, "sensor", "sensor2")
            second = _choice("sensor2.name", "Kind", scenario.names.get("sensor2", ""), options)
            yield "Second sensor", [second, *rest("sensor2")]
        yield "Model", rest("model")
        if scenario.files:
            yield "Data file", rest("data")
        else:
            yield "Truth, where it differs", list(self._truth_controls(scenario))
        yield "Run", rest("run")

    def _truth_controls(self, scenario: Scenario) -> Iterator[Control]:
        values = scenario.values
        for control in self._controls(scenario, _keys(scenario, "model")):
            if not scenario.declaration(control.key).metadata.get("fixed"):
                control.key, control.slider = control.key.replace("model.", "truth."), None
                if control.options or isinstance(control.value, bool):
                    control.value = values.get(control.key, control.value)
                else:
                    control.placeholder, control.value = control.text, values.get(control.key, "")
                yield control

    def _controls(self, scenario: Scenario, keys: Iterable[str]) -> Iterator[Control]:
        values, opening = scenario.values, self._run.opening.values
        for key in keys:
            setting, value = scenario.declaration(key), values[key]
            control = control_for(key, setting, value)
            hint = self._run.view.sliders.get(key, setting.metadata.get("slider"))
            if hint and isinstance(setting, param.Number) and setting.bounds:
                suited = key in self._run.view.sliders
                control.slider = slider_range(setting, hint, 0 if suited else opening.get(key, 0), value)
            if key.endswith(".noise") and scenario.sensors.get(key.partition(".")[0]):
                located = scenario.sensors[key.partition(".")[0]].identifies(scenario.model)
                control.unit = control.unit or (scenario.model.unit if located else "")
            yield control


def control_for(key: str, setting: Any, value: Any) -> Control:
    control = Control(key, setting.label, setting.doc, value, setting.metadata["unit"])
    if isinstance(setting, param.Selector):
        control.options = {name: Entry(name, "") for name in setting.objects}
    elif isinstance(setting, param.Number) and setting.bounds:
        control.doc += f" From {setting.bounds[0]:,} to {setting.bounds[1]:,}."
    control.wide = isinstance(setting, param.String)
    return control


def slider_range(
    setting: Any, hint: tuple[float, float, float], opening: float, value: float
) -> tuple[float, float, float]:
    """The hinted range, rescaled if the scene opens far from it, and stretched to hold the value."""
    low, high, step = hint
    whole = isinstance(setting, param.Integer)
    if (opening > high / 2 and not whole) or opening > high or (not whole and 0 < opening < high / 20):
        high = min(round_up(3 * opening), setting.bounds[1])
        if not whole and high != hint[1]:
            step = round_up(high) / 100
    if value > high:
        high = min(round_up(value), setting.bounds[1])
    return min(low, value), high, step


def _keys(scenario: Scenario, section: str) -> list[str]:
    declared = scenario.parts[section].declared() if section in scenario.parts else {}
    keys = [f"{section}.{name}" for name, setting in declared.items() if not setting.metadata.get("file")]
    return [key for key in keys if key not in NOT_ON_THE_PAGE]


def _choice(key: str, label: str, value: str, options: dict[str, Entry]) -> Control:
    return Control(key, label, options[value].summary if value in options else "", value, options=options)


def _accepted(scenario: Scenario, kind: str, section: str) -> dict[str, Entry]:
    """The parts of a kind that can work with the rest of the scenario."""
    accepted = {}
    for name, entry in catalogue.entries(kind).items():
        try:
            scenario.changed({f"{section}.name": name}, ())
        except InputError:
            continue
        accepted[name] = entry
    return accepted


@cache
def preset_entries() -> dict[str, Entry]:
    presets = catalogue.presets().items()
    return {name: Entry(name, tomllib.loads(text).get("summary", "")) for name, text in presets}
