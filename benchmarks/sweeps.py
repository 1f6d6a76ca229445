"""What a sweep costs beyond its runs, and what a second core gives. With --page: the live page beside one."""

import json
import re
import shutil
import subprocess
import sys
from time import perf_counter

import numpy as np
import psutil

# The paper's grid, with fewer repeats. Starting the processes takes a fixed few seconds, which count.
SWEEP = [sys.executable, "-m", "dust_app", "sweep", "members-and-crowd", "--json"]
REPEATS = 7
WATCH_SECONDS = 8
# When the page paints each of its frames, in milliseconds.
FRAME_TIMES = """seconds => new Promise(done => {
  const painted = Bokeh.documents[0].get_model_by_name('painted'), times = []
  painted.properties.tags.change.connect(() => times.push(performance.now()))
  setTimeout(() => done(times), 1000 * seconds)
})"""


def sweep(*options: str) -> tuple[float, float, dict]:
    """Wall seconds, the CPU seconds of the command and all its workers, and what it printed."""

    def spent() -> float:
        return sum(psutil.Process().cpu_times()[2:4])

    started, before = perf_counter(), spent()
    printed = subprocess.check_output([*SWEEP, *options])
    return perf_counter() - started, spent() - before, json.loads(printed)


def costs() -> None:
    sweep("--set=filter.members=10", "--set=model.agents=40", "--repeats=1", "--workers=1")  # compile
    print("| Workers | Runs | Wall s | Speed-up | Runs' CPU s | All CPU s | All / runs' | Same table |")
    print("|---|---|---|---|---|---|---|---|")
    first = None
    for workers in 1, 2:
        wall, cpu, result = sweep(f"--repeats={REPEATS}", f"--workers={workers}")
        first, own = first or (wall, result["cells"]), result["seconds"]["runs"]
        print(
            f"| {workers} | {REPEATS * len(result['cells'])} | {wall:.1f} | {first[0] / wall:.2f} "
            f"| {own:.1f} | {cpu:.1f} | {cpu / own:.3f} | {result['cells'] == first[1]} |",
            flush=True,
        )


def live_page() -> None:
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "dust_app", "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as driver:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            live, study = (browser.new_page(viewport={"width": 1280, "height": 720}) for _ in range(2))
            for page, route in (study, "how-much"), (live, ""):
                page.set_default_timeout(300_000)
                page.goto(address + route)
            study.locator("select[name=study]").select_option("members-and-crowd")
            study.wait_for_selector("select[name=study][data-value=members-and-crowd]")
            live.wait_for_function("window.Bokeh?.documents[0]?.get_model_by_name('painted')?.tags[1] > 150")
            print("| Live page | Frames a second | Longest wait for a frame, ms |\n|---|---|---|")
            for phase in "alone", "while a sweep starts", "while it runs":
                if phase == "while a sweep starts":
                    study.locator("button[name=run]").click()
                elif phase == "while it runs":
                    study.wait_for_selector("progress:not([value='0'])")
                times = live.evaluate(FRAME_TIMES, WATCH_SECONDS)
                print(
                    f"| {phase} | {len(times) / WATCH_SECONDS:.1f} | {np.diff(times).max():.0f} |", flush=True
                )
        finally:
            server.kill()


if __name__ == "__main__":
    live_page() if "--page" in sys.argv else costs()
