"""An environment in the user's cache for a peer whose needs clash with DustLab's."""

import os
import subprocess
from pathlib import Path

import platformdirs


def peer_python(base: str, requirement: str) -> Path:
    folder = platformdirs.user_cache_path("dustlab") / requirement.replace("==", "-")
    python, ready = folder / ("Scripts" if os.name == "nt" else "bin") / "python", folder / "ready"
    if not ready.exists():
        subprocess.check_call([base, "-m", "venv", "--clear", folder])
        subprocess.check_call([python, "-m", "pip", "install", "--quiet", "--no-compile", requirement])
        ready.touch()
    return python
