"""Frames that headless Chromium paints each second at 1280×720, and what each costs in CPU time."""

import re
import shutil
import subprocess
import sys
from time import perf_counter

import psutil
from playwright.sync_api import Browser, sync_playwright

SECONDS = 6
SCENES = (  # preset, the second pane, and the tick by which the scene is in full swing
    ("station", "none", 100),
    ("station-1000", "none", 220),
    ("station-1000", "", 220),
    ("lorenz96", "", 130),
)
PAINTED = "window.Bokeh?.documents[0]?.get_model_by_name('painted')?.tags"


def measure(browser: Browser, address: str, server: psutil.Process, scene: tuple[str, str, int]) -> str:
    preset, beside, tick = scene
    page, sizes = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(300_000)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda data: sizes.append(len(data))))
    page.goto(address)
    for name, value in ("scene", preset), ("rival.name", beside), ("speed", "2"):
        page.locator(f"select[name='{name}']").select_option(value)
        page.wait_for_selector(f"select[name='{name}'][data-value='{value}']")
    page.wait_for_function(f"{PAINTED}[1] >= {tick}")

    def counters() -> tuple[float, ...]:
        processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        spent = sum(server.cpu_times()[:2]), sum(process["cpuTime"] for process in processes)
        return page.evaluate(PAINTED)[0], perf_counter(), *spent, sum(sizes)

    before = counters()
    page.wait_for_timeout(1000 * SECONDS)
    frames, seconds, *costs, size = (end - start for end, start in zip(counters(), before, strict=True))
    page.close()
    figures = " | ".join(f"{total / frames:.0f}" for total in (*(1000 * cpu for cpu in costs), size / 1000))
    return f"| `{preset}` | {2 if beside else 1} | {frames / seconds:.1f} | {figures} |"


def main() -> None:
    command = [sys.executable, "-m", "dust_app", "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as driver:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            print("| Scene | Panes | Frames a second | Server ms | Browser ms | kB |")
            print("|---|---|---|---|---|---|")
            for scene in SCENES:
                print(measure(browser, address, psutil.Process(server.pid), scene), flush=True)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
