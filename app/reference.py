"""The reference page of settings, made from their declarations."""

from typing import Any

from dust_engine import catalogue
from dust_engine.filter import Filter
from dust_engine.model import Model
from dust_engine.run_settings import RunSettings
from dust_engine.sensor import Sensor

INTRODUCTION = """# Settings

`dustlab list --settings` prints this page. Give a key with `--set KEY=VALUE`, or in a scenario file. A preset
overrides the defaults below. *Live* settings may change during a run. `truth.*` takes a `model.*` setting
for the truth alone, unless it is *fixed*. Further sensors are `sensor2.*` to `sensor9.*`.
"""


def settings_page() -> str:
    tables = [_table("Every run", "run", RunSettings.declared())]
    for kind, base in ("sensor", Sensor), ("filter", Filter):
        common = base.declared()
        tables.append(_table(f"Every {kind}", kind, common))
        for name in catalogue.entries(kind):
            own = catalogue.load(kind, name).declared()
            own = {key: setting for key, setting in own.items() if setting is not common.get(key)}
            tables.append(_table(f"{kind.capitalize()} `{name}`", kind, own))
    for name in catalogue.entries("model"):
        model = catalogue.load("model", name)
        tables.append(_table(f"Model `{name}`", "model", model.declared()))
        if model.read is not Model.read:
            tables.append(_table(f"Files for `{name}`", "data", model.data_settings.declared()))
    return "\n".join([INTRODUCTION, *filter(None, tables)])


def _table(title: str, section: str, declared: dict[str, Any]) -> str:
    rows = [f"## {title}", "", "| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for name, setting in declared.items():
        notes = [f"*{hint.capitalize()}.*" for hint in ("live", "fixed") if setting.metadata.get(hint)]
        default = str(setting.default).lower() if isinstance(setting.default, bool) else setting.default
        cells = (f"`{section}.{name}`", default, _allowed(setting), " ".join([setting.doc, *notes]))
        rows.append("| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows) + "\n" if declared else ""


def _allowed(setting: Any) -> str:
    if bounds := getattr(setting, "bounds", None):
        return f"{bounds[0]:,.10g} to {bounds[1]:,.10g} {setting.metadata['unit']}".strip()
    if options := getattr(setting, "objects", None):
        return ", ".join(options)
    return "true, false" if isinstance(setting.default, bool) else "text"
