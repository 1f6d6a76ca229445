"""Who may import whom."""

import re
from pathlib import Path

ENGINE = Path(__file__).parents[2] / "dust_engine"
KINDS = ("models", "sensors", "filters")


def imports():
    for path in ENGINE.rglob("*.py"):
        for module in re.findall(r"^\s*(?:from|import) ([\w.]+)", path.read_text("utf-8"), re.MULTILINE):
            yield path.relative_to(ENGINE), module.split(".")


def test_the_engine_imports_no_page_library():
    page = {"panel", "bokeh", "holoviews", "datashader", "dust_app"}
    assert not [path for path, module in imports() if module[0] in page]


def test_models_sensors_and_filters_import_no_other_kind():
    uses = [(path, module[1]) for path, module in imports() if module[1:] and module[1] in KINDS]
    assert uses
    assert not [path for path, kind in uses if path.parts[0] in KINDS and path.parts[0] != kind]
