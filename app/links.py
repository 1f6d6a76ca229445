"""Addresses that open the live page on a run, such as /?scene=station&sensor.noise=2."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

from dust_app.live.form import OWN_SCENE
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
from dust_engine.settings import as_typed


def live_link(scene: str, settings: Mapping[str, Any]) -> str:
    return "/?" + urlencode({"scene": scene} | {key: as_typed(value) for key, value in settings.items()})


def linked_scenario(opened: Scenario, query: Mapping[str, list[bytes]]) -> Scenario | None:
    """The run that an address asks for, if any. `opened` is what the server was started with."""
    if "scene" not in query:
        return None
    typed = {key: values[-1].decode(errors="replace") for key, values in query.items()}
    scenario = scene_named(typed["scene"], opened)
    settings = {key: value for key, value in typed.items() if "." in key}
    check_public(scenario, settings)
    return scenario.changed(settings)


def scene_named(scene: str, opened: Scenario) -> Scenario:
    if scene != OWN_SCENE and scene not in catalogue.presets():
        raise InputError(f"There is no scene called {scene!r}.")
    return opened if scene == OWN_SCENE else Scenario.load(scene)


def check_public(scenario: Scenario, keys: Iterable[str]) -> None:
    """Refuse what only the person who starts the server may set: its files, and its threads."""
    for key in keys:
        section, _, name = key.partition(".")
        kind = section.rstrip("0123456789")
        owners: list[Any] = [scenario.model, scenario.data]
        if kind in ("filter", "sensor"):
            owners = [catalogue.load(kind, other) for other in catalogue.entries(kind)]
        declared = [owner.declared()[name] for owner in owners if name in owner.declared()]
        if key in ("model.name", "run.threads") or any(one.metadata.get("file") for one in declared):
            raise InputError(f"{key} cannot be set from a browser.")
