import numpy as np
from playwright.sync_api import expect


def test_the_twin_shows_buses_fans_hidden_numbers_and_arrivals(visit, serve):
    page = visit(serve("bus", "--set", "run.threads=1"))
    page.until_tick(33)
    page.press("pause")
    buses, truth = page.data("buses")["x"], page.data("true buses")["x"]
    assert len(buses) >= 2 and np.abs(buses - truth).max() < 0.2
    assert len(page.data("bus cloud")["x"]) == 40 * len(buses)
    assert np.nanmax(page.data("fans")["x"]) > page.data("now")["x"][0] + 10
    loads = page.data("loads")
    assert len(loads["truth"]) == len(buses) and loads["truth"].max() > 0
    assert np.nanmax(page.data("bars")["actual"]) > 0
    assert 45 < page.data("traffic")["mean"][-1] < 55

    stop = int(buses.max() // 2) + 2
    page.page.mouse.click(*page.pixel("strip", 2 * stop, 0.5))
    board = page.page.locator("table", has_text="Due in")
    expect(board).to_contain_text(" min")
    assert page.read("stop", "model.value") == str(stop)
    minutes = float(board.locator("td").nth(1).inner_text().split()[0])
    assert (2 * stop - buses.max() - 0.15) / 0.9 < minutes < 8  # 0.9 km a minute is above the traffic's speed


def test_a_replay_offers_each_line_and_is_scored_against_the_timetable(visit, serve, shared_data):
    data = ("--data", shared_data / "bus" / "wmata", "--set", "data.route=D96", "--set", "run.threads=1")
    page = visit(serve("bus", *data))
    page.until_tick(12)
    page.press("pause")
    expect(page.page.get_by_text("Timetable + delay").first).to_be_visible()
    names = page.read("line", "model.options.map(option => option[1])")
    assert len(names) == 2 and all(name.startswith("D96 to ") for name in names)
    stops, others = page.data("stops")["x"], len(page.data("map others")["x"])
    page.page.locator("select", has_text="D96 to").select_option(index=1)
    last_stop = "Bokeh.documents[0].get_model_by_name('stops').data.x.at(-1)"
    page.page.wait_for_function(f"Math.abs({last_stop} - {stops[-1]}) > 0.01")
    assert len(page.data("buses")["x"]) == others > 0
