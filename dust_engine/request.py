"""An analysis as someone asked for it: the same from a terminal, a page or Python."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dust_engine import catalogue
from dust_engine.analysis import Analysis, Inputs
from dust_engine.errors import InputError
from dust_engine.parts import built_in
from dust_engine.settings import as_typed
lazy from dust_engine.data.kinds import model_for
lazy from dust_engine.report import Offer
lazy from dust_engine.scenario import Scenario
lazy from dust_engine.studies.inputs import file_keys

LIVE = "live"


@dataclass(frozen=True)
class Request:
    analysis: str
    options: Mapping[str, Any] = field(default_factory=dict)  # the analysis's own settings
    scene: str | Scenario | None = None  # a preset's name or a TOML file; None leaves it to the analysis
    settings: Mapping[str, Any] = field(default_factory=dict)  # on top of the scene
    files: Sequence[Path] = ()

    @property
    def kind(self) -> type[Analysis]:
        return catalogue.load("analysis", self.analysis)

    def with_scene(self) -> Request:
        """With the scene named: the model that can replay the files, or else the analysis's usual one."""
        kind = self.kind
        if self.scene is not None or not kind.usual_scenario:
            return self
        named = self.settings.get("model.name") or (self.files and self._replayer())
        return replace(self, scene=named or kind.usual_scenario)

    def prepared(self) -> tuple[Analysis, Inputs]:
        """Checks all that can be checked before the work."""
        kind = self.kind
        try:
            analysis = kind.from_values(self.analysis, self.options)
        except InputError as refusal:
            raise InputError(str(refusal).replace(f"{self.analysis}.", "")) from None
        if self.files and not kind.files_help:
            raise InputError(f"{self.analysis} reads no files.")
        for path in self.files:
            if not path.exists():
                raise InputError(f"{path.name} does not exist.")
        if not kind.usual_scenario:
            if self.scene or self.settings:
                raise InputError(f"{self.analysis} takes no scenario, only files.")
            return analysis, Inputs(None, self.files)
        scenario = self.with_scene().scenario()
        if not kind.suits(type(scenario.model)):
            models = [name for name in built_in("model") if kind.suits(catalogue.load("model", name))]
            raise InputError(
                f"{self.analysis} does not work on {scenario.names['model']}. It suits {', '.join(models)}."
            )
        return analysis, Inputs(scenario, self.files)

    def scenario(self) -> Scenario:
        if isinstance(self.scene, Scenario):
            if self.files and self.kind.replays(type(self.scene.model)):
                return self.spelled_out().scenario()
            return self.scene.changed(self.settings)
        if self.files:
            named = {key: value for key, value in self.settings.items() if key == "model.name"}
            if self.kind.replays(type(Scenario.load(self.scene, named).model)):
                return Scenario.load(self.scene, self.settings, self.files)
        return Scenario.load(self.scene, self.settings)

    def paths(self, inputs: Inputs) -> list[Path]:
        """Every file that the work reads."""
        if not (scenario := inputs.scenario):
            return list(self.files)
        named = [self.scene, *map(scenario.values.get, file_keys(scenario))]
        return [
            *self.files,
            *scenario.files,
            *(Path(name) for name in named if name and isinstance(name, str)),
        ]

    def after(self, offer: Offer) -> Request:
        """What taking an offer asks for. An offer of the live page leaves the analysis as it is."""
        settings = {**self.settings, **{key: value for key, value in offer.values.items() if "." in key}}
        if offer.analysis == LIVE:
            return replace(self, settings=settings)
        kind = catalogue.load("analysis", offer.analysis)
        options = dict(self.options if offer.analysis == self.analysis else {})
        options |= {key: value for key, value in offer.values.items() if "." not in key}
        files = self.files if kind.files_help else ()
        if not kind.usual_scenario:
            return Request(offer.analysis, options, files=files)
        return Request(offer.analysis, options, self.scene, settings, files)

    def command(self, live: bool = False) -> str:
        """The command line that repeats it; or, with `live`, that plays its scenario."""
        kind = self.kind
        words = ["dustlab", "serve" if live else self.analysis]
        words += [self.scene] if isinstance(self.scene, str) else []
        for key, value in self.settings.items():
            words += ["--set", f"{key}={as_typed(value)}"]
        for path in self.files if not live or self.scenario().files else ():
            words += ["--data", str(path)] if kind.usual_scenario else [str(path)]
        for name, value in {} if live else self.options.items():
            option, typed = name.replace("_", "-"), as_typed(value)
            if isinstance(kind.declared()[name].default, bool):
                words.append(f"--{option}" if typed.lower() == "true" else f"--no-{option}")
            else:
                words += [f"--{option}={typed}"] if typed.startswith("-") else [f"--{option}", typed]
        return shlex.join(words)

    def spelled_out(self) -> Request:
        """With a `Scenario` as its model's preset and what differs from that, so that it can be typed."""
        if self.scene is None or isinstance(self.scene, str):
            return self
        settings = _changes(self.scene, bool(self.files)) | dict(self.settings)
        files = self.files or self.scene.files
        return replace(self, scene=self.scene.names["model"], settings=settings, files=files)

    def _replayer(self) -> str | None:
        """Columns alone can mislead, since zones have x and y as tracks do. So the files are read too."""
        name = model_for(self.files)
        if name is None or not self.kind.suits(model := catalogue.load("model", name)):
            return None
        with suppress(InputError):
            if self.kind.replays(model):
                scenario = Scenario.load(name, self.settings, self.files)
                scenario.model.read(scenario.files, scenario.data)
            return name
        return None


def _changes(scenario: Scenario, other_files: bool) -> dict[str, Any]:
    """What a scenario changes of its model's preset. Other files take the place of its truth."""
    usual = scenario.load(scenario.names["model"], {}, scenario.files).values
    changed = {key: value for key, value in scenario.values.items() if usual.get(key) != value}
    return {key: value for key, value in changed.items() if not (other_files and key.startswith("truth."))}
