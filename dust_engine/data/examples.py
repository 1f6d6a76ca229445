"""Public track files that are downloaded on request, checked and kept."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs
lazy import pooch
lazy import requests

from dust_engine.errors import InputError
from dust_engine.settings import suggest

ADDRESS = (
    "https://raw.githubusercontent.com/StanfordASL/Trajectron-plus-plus/"
    "1031c7bd1a444273af378c1ec1dcca907ba59830/experiments/pedestrians/raw/raw/all_data/"
)
CREDIT = "UCY crowds data: Lerner, Chrysanthou and Lischinski 2007."
SETTINGS = {"data.frame_rate": 25, "data.unit": "m"}  # which the files do not state
PATIENCE = 10  # seconds


class Example(NamedTuple):
    title: str
    file: str
    sha256: str


EXAMPLES = {
    "zara01": Example(
        "A shop front (UCY Zara 1)",
        "crowds_zara01.txt",
        "1147a1962a09abfb86f28c6cddcac862e095a0cf129b3016385b69eacdd09d85",
    ),
    "students003": Example(
        "A busy campus (UCY Students 3)",
        "students003.txt",
        "e25798b660634330aa89f8bb259425de720e84d0873902726c1d1f4ccff21d6c",
    ),
}


class Unavailable(InputError):
    """The request was sound, but the file could not be had."""


def cache_folder() -> Path:
    return Path(os.environ.get("DUSTLAB_EXAMPLES") or platformdirs.user_cache_path("dustlab") / "examples")


def fetch_example(name: str) -> Path:
    """The checked file, from the cache if it is there. `DUSTLAB_EXAMPLES_URL` names a mirror."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example called {name!r}. {suggest(name, EXAMPLES)}")
    example, address = EXAMPLES[name], os.environ.get("DUSTLAB_EXAMPLES_URL") or ADDRESS
    pooch.get_logger().setLevel("WARNING")
    try:
        path = pooch.retrieve(
            f"{address.rstrip('/')}/{example.file}", f"sha256:{example.sha256}", example.file, cache_folder(),
            downloader=pooch.HTTPDownloader(timeout=PATIENCE),
        )  # fmt: skip
    except requests.HTTPError as error:
        cause = f"the server answered {getattr(error.response, 'status_code', 'an error')}"
    except requests.RequestException:
        cause = "this machine seems to be offline"
    except ValueError:
        cause = "what arrived does not match its checksum, and was discarded"
    except OSError:
        cause = "the cache folder cannot be written to"
    else:
        return Path(path).resolve()
    raise Unavailable(f"The example {name} could not be downloaded: {cause}. Everything else still works.")
