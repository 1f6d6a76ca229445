"""The page for a visitor's own files."""

import asyncio
import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from dust_app.pages import upload
from dust_app.upload import desk as desks
from dust_app.upload.desk import Desk
from dust_app.upload.preview import preview_of
from dust_engine.data.examples import EXAMPLES
from dust_engine.errors import InputError

NAME = "<img src=x onerror=alert(1)><b>x.csv"
ROWS = "frame,<b>who</b>,x,y\n" + "".join(
    f"{frame},{who},{frame / 4},{lane}\n"
    for frame in range(60)
    for lane, who in enumerate(["=1+1", "<b>x</b>"])
)


def given(desk, name, content):
    desk.add(key := desk.begin(name, len(content)), content)
    return desk.uploads[key]


@pytest.fixture
def desk():
    yield (desk := Desk.of({}))
    desk.leave()


def test_upload_correct_and_play_unseen_by_others(serve, browser):
    address, faults = serve() + "data", []
    with browser.new_context() as own, browser.new_context() as other:
        page, stranger = own.new_page(), other.new_page()
        page.on("pageerror", faults.append)
        page.goto(address)
        files = [(NAME, ROWS), ("nothing.csv", "")]
        page.locator("input[type=file]").set_input_files(
            [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files]
        )
        expect(page.locator(".alarm")).to_have_text("'nothing.csv' is empty.")
        for key, value, then in [
            ("data.frame_rate", "fast", "data.frame_rate must be a number"),
            ("data.id", "<b>who</b>", f"{NAME} does not state its frame rate"),
            ("data.frame_rate", "5", "Check what was understood"),
        ]:
            page.locator(f"[name='{key}']").fill(value)
            page.locator(f"[name='{key}']").blur()
            expect(page.locator(".sentence")).to_contain_text(then)
        for fact in "120, of 2 people", "0.2 s", "0 to 14.8 m", "1.25 m/s":
            expect(page.locator("#facts")).to_contain_text(fact)
        expect(page.locator("#columns")).to_contain_text("<b>who</b>")
        expect(page.locator("#heads")).to_contain_text("0,<b>x</b>,0.0,1")
        assert page.locator("b, img").count() == 0

        page.locator("a.play").click()
        expect(page.locator("output[data-score='error.forecast']")).to_contain_text("0.")
        expect(page.locator("#report")).to_contain_text("120 rows of 2 people")
        stranger.goto(page.url)
        expect(stranger.locator(".sentence")).to_contain_text("Run the filter on your own data")
        page.goto(address)
        expect(page.locator(".file span")).to_have_text(NAME)
        page.locator("button[name=remove]").click()
        expect(page.locator("button[name=example]")).to_have_count(2)
    assert not faults


def test_files_last_until_the_visitors_last_page_closes():
    desk = Desk.of({})
    stored = given(desk, "../../escape/stops.txt\0.csv", b"1").path
    assert stored.name == "upload-1.csv"
    assert Desk.of({"dustlab_desk_80": desk.token}) is desk
    desk.leave()
    assert stored.exists()
    desk.leave()
    assert not stored.parent.parent.exists()
    later = Desk.of({"dustlab_desk_80": desk.token})
    assert later.token != desk.token
    later.leave()


def test_limits(desk):
    with pytest.raises(InputError, match="past the limit of 250 MB"):
        desk.begin("big.csv", desks.MOST_BYTES + 1)
    with pytest.raises(InputError, match="interrupted"):
        desk.add(desk.begin("liar.csv", 3), b"1234")
    assert not desk.whole


@pytest.mark.parametrize(
    ("patterns", "model", "role"),
    [
        (["tracks/grand_central*"], "station", "x"),
        (["footfall/*jun*", "footfall/*cameras*"], "footfall", "count"),
        (["bus/wmata/gtfs/*", "bus/wmata/*D96.csv"], "bus", "latitude"),
    ],
)
def test_real_files_of_each_kind_are_previewed(patterns, model, role, desk, shared_data):
    paths = [path for pattern in patterns for path in shared_data.glob(pattern)]
    preview = preview_of([given(desk, path.name, path.read_bytes()) for path in paths], {})
    assert (preview.problem, preview.model) == ("", model)
    assert role in [column.role for column in preview.columns]
    assert "Time step" in preview.facts
    assert "upload-" not in "".join(preview.report)


def test_an_example_offline_and_then_from_the_cache(desk, tmp_path, monkeypatch):
    content = b"0 1 2 3\n10 1 2.5 3\n"
    example = EXAMPLES["zara01"]._replace(sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(EXAMPLES, "zara01", example)
    monkeypatch.setenv("DUSTLAB_EXAMPLES", str(tmp_path))

    async def press():
        page = upload.UploadPage(desk)
        page._on_input("example", "zara01")
        await page._task
        return page._headline.html

    with socket.socket() as deaf, ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's loop
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DUSTLAB_EXAMPLES_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "seems to be offline" in thread.submit(asyncio.run, press()).result()
        (tmp_path / example.file).write_bytes(content)
        assert 'class="play"' in thread.submit(asyncio.run, press()).result()
    desk.remove(*desk.uploads)
    assert (tmp_path / example.file).exists()


def test_a_feed_is_shown_with_its_faults_and_forecast_through_an_outage(serve, visit, tmp_path):
    rows = [f"{frame / 5},a,{1 + frame / 5},5\n" for frame in range(60)]
    (path := tmp_path / "live.csv").write_text("".join(["time,id,x,y\n", *rows[:30], "0.2,a,\n", rows[3]]))
    dashboard = visit(serve("--feed", path, "--set=model.width=200", "--set=model.height=10"))
    expect(dashboard.sentence).to_contain_text("No new rows")
    expect(dashboard.sentence).to_contain_text("1 unreadable")
    dashboard.until_tick(21)
    dashboard.page.wait_for_function("Bokeh.documents[0].get_model_by_name('estimate').data.x[0] > 8")
    assert dashboard.tick == 21  # the last row that is a second behind the newest few
    with path.open("a") as file:
        file.writelines(rows[30:])
    dashboard.until_tick(50)
    expect(dashboard.sentence).to_contain_text("1 outage so far")
