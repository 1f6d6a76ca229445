import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of other people's real data, which sits beside the checkout and is never copied in."""
    if not SHARED_DATA.is_dir():
        stop = pytest.fail if os.environ.get("DUSTLAB_REQUIRE_DATA") else pytest.skip
        stop("the real data is not in ../shared/data")
    return SHARED_DATA
