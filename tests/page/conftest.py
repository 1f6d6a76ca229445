"""A real server and a real browser. Every visit fails on a console error or a request to another host."""

import asyncio
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # milliseconds; a cold cache compiles the kernels first
expect.set_options(timeout=PATIENCE)

_MODEL = "Bokeh.documents[0].get_model_by_name"


class Dashboard:
    """The live page as a visitor works it. Each action waits until its outcome is painted."""

    def __init__(self, page, address):
        self.page, self.faults = page, []
        own = urlsplit(address).netloc
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        for event in "request", "websocket":
            page.on(
                event, lambda sent: urlsplit(sent.url).netloc in (own, "") or self.faults.append(sent.url)
            )
        self.texts = []  # all that the server has said over the websocket, arrays aside
        page.on("websocket", lambda socket: socket.on("framereceived", self._received))
        page.goto(address)
        self.until_painted()

    def until_painted(self):
        self.page.wait_for_function(f"window.Bokeh?.documents[0] && {_MODEL}('painted')?.tags[1] != null")

    def _received(self, message):
        if isinstance(message, str):
            self.texts.append(message)

    def read(self, name, expression):
        """A JavaScript expression of the Bokeh `model` with this name."""
        return self.page.evaluate(f"name => {{ const model = {_MODEL}(name); return {expression} }}", name)

    def data(self, name):
        """The columns of a data source, as the browser holds them."""
        plain = "Array.from(column, cell => ArrayBuffer.isView(cell) ? Array.from(cell) : cell)"
        columns = self.read(name, f"Object.entries(model.data).map(([key, column]) => [key, {plain}])")
        return {key: np.array(column) for key, column in columns}

    @property
    def tick(self):
        return self.read("painted", "model.tags[1]")

    @property
    def frames(self):
        return self.read("painted", "model.tags[0]")

    @property
    def sentence(self):
        return self.page.locator(".sentence")

    @property
    def problem(self):
        return self.page.locator(".problem [role=alert]")

    def until_tick(self, tick):
        self.page.wait_for_function(f"{_MODEL}('painted').tags[1] >= {tick}")

    def press(self, name):
        """play, pause, step, reset, stage, fan or dismiss."""
        self.done(self.page.locator(f"button[name={name}]").click)

    def set(self, key, value):
        """Choose or type a setting, opening the folds that hide it."""
        field = self.page.locator(f"[name='{key}']").first
        field.evaluate("field => { while (field = field.parentElement) field.open = true }")
        if field.evaluate("field => field.type") == "checkbox":
            self.done(lambda: field.set_checked(value))
        elif field.evaluate("field => field.tagName") == "SELECT":
            self.done(lambda: field.select_option(str(value)))
        else:
            field.fill(str(value))
            self.done(field.blur)

    def restart(self):
        """Stand paused at tick 0."""
        if self.page.locator("button[name=pause]").count():
            self.press("pause")
        self.press("reset")

    def pixel(self, plot, x, y):
        """Where a point of a named plot is on the page."""
        return self.read(
            plot,
            f"""(view => [view.el.getBoundingClientRect().left + view.frame.x_scale.compute({x}),
                          view.el.getBoundingClientRect().top + view.frame.y_scale.compute({y})]
                )(Bokeh.index.find_one(model))""",
        )

    def done(self, action):
        """Do something that makes a request of the run, and wait for the frame that answers it."""
        answered = self.read("painted", "model.tags[2]")
        action()
        self.page.wait_for_function(f"{_MODEL}('painted').tags[2] > {answered}")


@pytest.fixture
def run_async():
    """`asyncio.run` on a thread of its own, since Playwright keeps a loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        yield lambda coroutine: thread.submit(asyncio.run, coroutine).result()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        found = filter(None, map(shutil.which, ("chromium", "chromium-browser")))
        launched = playwright.chromium.launch(executable_path=next(found, None))
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """`serve(*arguments)` gives the address of `dustlab serve`, started once for all tests."""
    servers = {}

    def start(*arguments):
        if arguments not in servers:
            log = tmp_path_factory.mktemp("server") / "log"
            command = [
                sys.executable,
                "-m",
                "dust_app",
                "serve",
                *map(str, arguments),
                "--port=0",
                "--no-browser",
                "--no-warm-up",
            ]
            with log.open("w") as errors:
                process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
            servers[arguments] = (process, log, re.search(r"http://\S+", process.stdout.readline()))
        _, log, address = servers[arguments]
        assert address, log.read_text()
        while "join=" not in address[0] and urlopen(f"{address[0]}starting").read():
            time.sleep(0.2)
        return address[0]

    yield start
    for process, _, _ in servers.values():
        process.kill()
        process.communicate()
    for _, log, _ in servers.values():
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def visit(browser):
    """`visit(address)` gives a `Dashboard` at 1280×720 that has painted its first frame."""
    contexts, dashboards = [], []

    def open_page(address, **options):
        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 720}, **options))
        dashboards.append(Dashboard(context.new_page(), address))
        return dashboards[-1]

    yield open_page
    faults = [fault for dashboard in dashboards for fault in dashboard.faults]
    for context in contexts:
        context.close()
    assert not faults
