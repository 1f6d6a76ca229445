import pytest

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario


@pytest.fixture(scope="session")
def experiment():
    """Keywords are the filter's settings, unless they name a section, as `run_ticks` does."""

    def make(preset, **settings):
        values = {"run.threads": 1}
        for key, value in settings.items():
            sectioned = key.split("_")[0] in ("model", "truth", "sensor", "run")
            values[key.replace("_", ".", 1) if sectioned else f"filter.{key}"] = value
        return Experiment(Scenario.load(preset, values))

    return make
