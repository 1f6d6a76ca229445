"""Frames that headless Chromium paints each second at 1280×720, and what each costs in CPU time.

With `--mesa PYTHON`, Mesa's dashboard is measured in the same run. It needs an environment of its own:

    python3.14 -m venv mesa
    mesa/bin/pip install "mesa[rec]==3.5.1" "solara[assets]" "ipyvuetify<3" "ipyvue<3"
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.serving import BROWSER, PAINTED, SCREEN, cpu_seconds, dustlab

SCENES = {  # by preset, the tick by which it is in full swing
    "station-1000": 220,
    "station-100k": 11,
    "station": 100,
    "station-10k": 20,
    "station-million": 2,
    "lorenz96": 130,
}
SHORT = ("station-1000", "station-100k")
# Mesa sends each frame as a picture. This counts the animation frames in which that has changed.
COUNT_PICTURES = """() => {
  window.painted = 0
  let last = null
  const look = () => {
    const picture = document.querySelector("img.widget-image")
    if (picture?.complete && picture.src !== last) [last, window.painted] = [picture.src, window.painted + 1]
    requestAnimationFrame(look)
  }
  look()
}"""

COUNT_BYTES = """
window.received = 0
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given)
    this.addEventListener("message", ({ data }) => (received += data.length ?? data.byteLength ?? data.size))
  }
}"""


class Rates(NamedTuple):
    frames: float  # a second
    ticks: float
    server_ms: float  # for each frame
    browser_ms: float
    kilobytes: float


def rates(page: Page, server: psutil.Process, progress: str, seconds: float) -> Rates:
    """`progress` is JavaScript for the frames painted and the ticks played so far."""
    session = page.context.browser.new_browser_cdp_session()

    def counters() -> tuple[float, ...]:
        browser = sum(one["cpuTime"] for one in session.send("SystemInfo.getProcessInfo")["processInfo"])
        painted = page.evaluate(f"[...({progress}).slice(0, 2), received]")
        return *painted, time.perf_counter(), cpu_seconds(server), browser

    before = counters()
    page.wait_for_timeout(1000 * seconds)
    frames, ticks, size, elapsed, *costs = (
        end - start for end, start in zip(counters(), before, strict=True)
    )
    each = (total / max(frames, 1) for total in (*(1000 * cpu for cpu in costs), size / 1000))
    return Rates(frames / elapsed, ticks / elapsed, *each)


def opened(browser: Browser, address: str, query: str = "") -> Page:
    page = browser.new_page(viewport=SCREEN)
    page.set_default_timeout(300_000)
    page.add_init_script(COUNT_BYTES)
    page.route(
        lambda url: not url.startswith(address), lambda route: route.abort()
    )  # Mesa's page names fonts
    page.goto(address + query)
    return page


def ours(browser: Browser, address: str, server: psutil.Process, preset: str, seconds: float) -> Rates:
    page = opened(browser, address, f"?scene={preset}&run.ticks=100000")
    for speed, tick in ("1000", SCENES[preset]), ("2", 0):
        page.locator("select[name=speed]").select_option(speed)
        page.wait_for_selector(f"select[name=speed][data-value='{speed}']")
        page.wait_for_function(f"{PAINTED}?.[1] >= {tick}")
    found = rates(page, server, PAINTED, seconds)
    page.close()
    return found


def mesa(browser: Browser, python: str, seconds: float) -> Rates:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    app = str(Path(__file__).with_name("mesa_boids.py"))
    command = [
        python,
        "-m",
        "solara",
        "run",
        app,
        "--host=127.0.0.1",
        f"--port={port}",
        "--production",
        "--no-open",
    ]
    quiet = {"SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false", "SOLARA_THEME_SHOW_BANNER": "false"}
    with subprocess.Popen(command, env=os.environ | quiet, stdout=subprocess.DEVNULL) as started:
        try:
            server = psutil.Process(started.pid)
            while not any(link.status == "LISTEN" for link in server.net_connections()):
                if started.poll() is not None:
                    sys.exit("Mesa's dashboard did not start.")
                time.sleep(0.2)
            page = opened(browser, f"http://127.0.0.1:{port}/")
            page.get_by_role("button", name="▶").click()
            page.evaluate(COUNT_PICTURES)
            page.wait_for_function("painted >= 4")
            found = rates(page, server, "[painted, painted]", seconds)
            page.close()
            return found
        finally:
            started.kill()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenes", nargs="*", help=f"of: {', '.join(SCENES)}")
    parser.add_argument("--mesa", metavar="PYTHON", help="the Python of Mesa's environment")
    parser.add_argument("--short", action="store_true", help=f"5 s each of {' and '.join(SHORT)}")
    arguments = parser.parse_args()
    seconds = 5 if arguments.short else 10
    print("| Scene | Frames a second | Times Mesa's | Ticks a second | Server ms | Browser ms | kB |")
    print("|---|---|---|---|---|---|---|")

    def row(title: str, found: Rates) -> None:
        times = f"{found.frames / peer.frames:.1f}" if peer else "–"
        costs = " | ".join(f"{figure:.0f}" for figure in found[2:])
        print(f"| {title} | {found.frames:.1f} | {times} | {found.ticks:.1f} | {costs} |", flush=True)

    with sync_playwright() as driver:
        browser = driver.chromium.launch(**BROWSER)
        if peer := arguments.mesa and mesa(browser, arguments.mesa, seconds):
            row("Mesa, 1,000 boids", peer)
        with dustlab() as (address, server):
            for preset in arguments.scenes or (SHORT if arguments.short else SCENES):
                row(f"`{preset}`", ours(browser, address, server, preset, seconds))


if __name__ == "__main__":
    main()
