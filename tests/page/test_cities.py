"""The live views of city growth, land use and evacuation."""

import numpy as np
import pytest
from playwright.sync_api import expect

from dust_engine.experiment import Experiment
from dust_engine.models.land_use import synthetic
from dust_engine.models.land_use.writing import as_zip
from dust_engine.scenario import Scenario


def after_three_years(serve, visit, scene):
    page = visit(f"{serve()}?scene={scene}")
    page.restart()
    for _ in range(3):
        page.press("step")
    experiment = Experiment(Scenario.load(scene, {"run.ticks": 3}))
    experiment.run()
    return page, experiment


@pytest.mark.parametrize(
    ("scene", "shown", "layer"), [("growth", np.array, "Dwellings"), ("land-use", np.exp, "H2")]
)
def test_a_clicked_zone_shows_the_engines_own_estimate(serve, visit, scene, shown, layer):
    page, experiment = after_three_years(serve, visit, scene)
    zones = page.data("map zones")
    page.done(lambda: page.page.mouse.click(*page.pixel("map", zones["x"][1], zones["y"][1])))
    expected = shown(experiment.ensemble[experiment.model.quantities[0]][1]).mean()
    assert page.data("zone")["mean"][-1] == pytest.approx(expected, 1e-4)
    assert zones["words"][1].partition(":")[0] in page.read("zone title", "model.text")

    page.page.locator("select.bk-input").first.select_option(label=layer)
    expect(page.page.get_by_text(f"{layer} in ")).to_be_visible()
    assert page.data("zone")["mean"][-1] != pytest.approx(expected, 1e-4)


def test_the_evacuation_forecasts_who_stays(serve, visit):
    page, experiment = after_three_years(serve, visit, "evacuation")
    staying = experiment.model.outlook(experiment.ensemble).at_home[-1].mean()
    expect(page.page.get_by_text(f"{staying:,.0f} of 2,000 will still be at home")).to_be_visible()


def test_an_uploaded_city_is_fitted_and_played(serve, visit):
    city = synthetic.synthetic_city(2, 3)
    tables = as_zip(synthetic.surveyed(city, city.nominal, 0.05, 0.02, np.random.default_rng(1)))
    page = visit(serve() + "calibrate?analysis=calibrate")
    file = {"name": "city.zip", "mimeType": "application/zip", "buffer": tables}
    page.done(lambda: page.page.locator("input[type=file]").set_input_files(file))
    expect(page.page.get_by_text("city.zip")).to_be_visible()
    page.press("run")
    with page.page.context.expect_page() as opened:
        page.page.locator("a.offer").click()
    expect(opened.value.get_by_text("Retail in ")).to_be_visible()
    assert opened.value.evaluate("Bokeh.documents[0].get_model_by_name('map zones').data.x.length") == 9
    assert not [text for text in page.texts if "/dustlab-" in text]
