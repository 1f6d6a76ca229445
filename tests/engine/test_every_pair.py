"""Every model with every sensor and filter, and every model's own preset."""

import json

import numpy as np
import pytest

from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

MODELS, SENSORS, FILTERS = (list(catalogue.entries(kind)) for kind in catalogue.KINDS)


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("preset", [*MODELS, "station-counts"])
def test_each_combination_runs_or_is_refused_with_a_reason(preset, sensor):
    usual = Scenario.load(preset).values
    for name in FILTERS:
        settings = {"sensor.name": sensor, "filter.name": name, "filter.members": 20, "run.burn_in": 0}
        settings["run.ticks"] = max(4 * usual["sensor.interval"], 12)
        try:
            scenario = Scenario.load(preset, settings)
        except InputError as refusal:
            assert len(str(refusal).split()) > 6, name
            assert sensor != usual["sensor.name"] or name == "kalman" or preset == "station-counts", refusal
            continue
        run = Experiment(scenario)
        summary = json.loads(json.dumps(run.run(), allow_nan=False))
        assert summary["error"]["analysis"] >= 0, name
        assert np.isfinite(run.ensemble.agents[run.model.quantity_fields]).all(), name


@pytest.mark.parametrize("model", MODELS)
def test_each_default_preset_beats_both_baselines(model):
    summary = Experiment(Scenario.load(model)).run()
    errors = summary["error"]
    assert errors["analysis"] < errors["free_run"]
    assert errors["analysis_observed"] < errors["observations"]
    assert 0.8 <= summary["coverage90"] <= 0.97
