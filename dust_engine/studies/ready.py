"""The ready-made studies. Listing them imports nothing heavy."""

import tomllib
from importlib import resources
from typing import Any


def ready_studies() -> dict[str, dict[str, Any]]:
    """Each study's TOML document, by name."""
    files = resources.files("dust_assets").joinpath("studies").iterdir()
    texts = {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}
    return {name: tomllib.loads(texts[name]) for name in sorted(texts)}
