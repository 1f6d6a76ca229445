"""Every model and filter, reader, analysis, sweep, export and page, at the usual size and at ten times that.

Each cell is seconds at the usual size → at ten times. A job that takes over 13 times as long is marked "!".
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple
from urllib.parse import urlencode

import made_up
import numpy as np
import serving
from playwright.sync_api import sync_playwright

import dustlab
from dust_app import cli
from dust_app.live.board import Board
from dust_app.live.link import prepared
from dust_app.live.run import Run
from dust_app.pages import PAGES
from dust_engine import catalogue

SCALES, TOO_FAST_A_GROWTH = (1, 10), 13
SIZES = {  # by model, the settings that multiply its job
    "station": lambda n: {"model.agents": 200 * n, "model.width": 90 * n**0.5, "model.height": 60 * n**0.5,
                          "model.layout": "open", "run.ticks": 100},
    "bus": lambda n: {"filter.members": 200 * n, "run.ticks": 200},
    "footfall": lambda n: {"model.places": 12 * n, "run.ticks": 48},
    "growth": lambda n: {"model.households": 40_000 * n, "run.ticks": 4},
    "land-use": lambda n: {"model.side": round(5 * n**0.25), "run.ticks": 5},
    "evacuation": lambda n: {"model.people": 2000 * n, "model.shelters": 2 * n},
    "linear": lambda n: {"model.agents": 4 * n, "run.ticks": 100},
    "lorenz63": lambda n: {"run.ticks": 1000 * n, "run.burn_in": 0},
    "lorenz96": lambda n: {"model.agents": 40 * n, "run.ticks": 50, "run.burn_in": 0},
}  # fmt: skip
REPLAYS = {
    "station": ("tracks", "detections", "workbook", "parquet", "petrack"), "footfall": ("counts",),
    "bus": ("buses",), "land-use": ("city",), "growth": ("blocks",), "evacuation": ("arrivals",),
}  # fmt: skip


class Job(NamedTuple):
    command: str
    scene: str | None
    settings: dict = {}  # noqa: RUF012
    files: list = []  # noqa: RUF012
    options: dict = {}  # noqa: RUF012

    @property
    def words(self) -> list[str]:
        words = [self.command, *([self.scene] if self.scene else []), "--json"]
        words += [f"--set={key}={value}" for key, value in self.settings.items()]
        words += [f"--data={path}" if self.scene else str(path) for path in self.files]
        return words + [f"--{name}={value}" for name, value in self.options.items()]


def jobs(folder: Path, seed: int) -> dict[str, dict[str, Callable[[int], Job]]]:
    """By group and name, each as a function of its scale."""

    def files(maker: str, scale: int) -> list[Path]:
        own = Path(tempfile.mkdtemp(dir=folder))
        return getattr(made_up, maker)(own, scale, np.random.default_rng(seed))

    def twin(model: str, filter_name: str, scale: int) -> Job:
        chosen = {"filter.name": filter_name} if filter_name else {}
        return Job("run", model, SIZES[model](scale) | chosen | {"run.seed": seed})

    def on(command: str, scene: str | None, maker: str) -> Callable[[int], Job]:
        return lambda scale: Job(command, scene, {}, files(maker, scale))

    def more(command: str, scene: str, option: str, usual: int, **options: object) -> Callable[[int], Job]:
        return lambda scale: Job(command, scene, {"run.seed": seed}, [], options | {option: usual * scale})

    pairs = {}
    for model in catalogue.entries("model"):
        for name in catalogue.entries("filter"):
            with contextlib.suppress(dustlab.InputError):
                usual = dustlab.Scenario.load(model).names["filter"] == name
                dustlab.Scenario.load(model, twin(model, name, 1).settings)
                pairs[f"{model}, {name}" + " (preset)" * usual] = partial(twin, model, "" if usual else name)
    return {
        "runs": pairs,
        "replays": {maker: on("run", model, maker) for model in REPLAYS for maker in REPLAYS[model]},
        "analyses": {
            "assess": on("assess", None, "forecast"),
            "sensitivity": on("sensitivity", "land-use", "city"),
            "calibrate land-use": on("calibrate", "land-use", "city"),
            "calibrate growth": on("calibrate", "growth", "blocks"),
            "calibrate evacuation": on("calibrate", "evacuation", "survey"),
            "calibrate bus": more("calibrate", "bus", "population", 100),
            "bus-study": more("bus-study", "bus", "repeats", 1, demands="2"),
            "forecast": on("forecast", None, "zones"),
            "campaigns": on("campaigns", "evacuation", "survey"),
            "what-if land-use": more("what-if", "land-use", "draws", 60),
            "what-if growth": more("what-if", "growth", "draws", 20),
        },
        "studies": {
            "sweep": more("sweep", "bus", "repeats", 2, vary="sensor.density=0.25,0.5,1"),
            "place": more("place", "footfall", "repeats", 2, cameras=2),
            "export": more("export", "station", "frames", 15, out=folder / "export"),
        },
    }


def in_python(job: Job) -> None:
    if job.command == "run":
        dustlab.run(job.scene, job.settings, job.files)
    elif job.command in catalogue.entries("analysis"):
        dustlab.analyse(job.command, job.scene, job.settings, job.files, **job.options)
    else:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            cli.main(job.words)


def in_a_terminal(job: Job) -> None:
    subprocess.run([sys.executable, "-m", "dust_app", *job.words], check=True, capture_output=True)


class Visitor:
    """Does a job on its page, from opening the address to the result."""

    def __init__(self, browser, address: str) -> None:
        self._browser, self._address = browser, address

    @contextlib.contextmanager
    def opened(self, route: str):
        with self._browser.new_context(viewport=serving.SCREEN) as context:
            page = context.new_page()
            page.set_default_timeout(200_000)
            page.goto(self._address + route)
            yield page

    def __call__(self, job: Job) -> None:
        if job.command == "run" and job.files:
            with self.opened("data") as page:
                page.locator("input[type=file]").set_input_files(job.files)
                page.locator("a.play").click()
                page.wait_for_function(f"{serving.PAINTED}?.[1] > 0")
        elif job.command == "run":
            with self.opened("?" + urlencode({"scene": job.scene} | job.settings)) as page:
                page.wait_for_function(f"{serving.PAINTED}?.[1] > 0")
        elif job.command == "export":
            self._export(job)
        else:
            self._work(job)

    def _export(self, job: Job) -> None:
        with self.opened(f"?scene={job.scene}&run.ticks={job.options['frames']}") as page:
            page.locator("select[name=speed]").select_option("1000")
            page.wait_for_function(f"{serving.PAINTED}?.[1] >= {job.options['frames']}")
            page.locator("#export summary").click()
            with page.expect_download():
                page.locator("button[name=export][value=html]").click()

    def _work(self, job: Job) -> None:
        fields, done = dict(job.options), "text=Export report"
        if job.command in ("sweep", "place"):
            key, _, values = fields.pop("vary", "").partition("=")
            first = {"study": "own" if key else "cameras", "scene": job.scene}
            first |= {"key1": key, "values1": values} if key else {}
            route, fields, done = (
                "how-much",
                first | fields,
                "progress + span:text-matches('^(\\\\d+) of \\\\1 ')",
            )
        else:
            asked = urlencode({"analysis": job.command} | ({"scene": job.scene} if job.scene else {}))
            route = f"{catalogue.load('analysis', job.command).page}?{asked}"
        with self.opened(route) as page:

            def answered(action: Callable[[], object]) -> None:
                before = page.wait_for_function(f"{serving.PAINTED}?.[1] != null && {serving.PAINTED}")
                count = before.json_value()[2]
                action()
                page.wait_for_function(f"{serving.PAINTED}[2] > {count}")

            for name, value in fields.items():
                field = page.locator(f"[name='{name}']").first
                field.evaluate("field => { while (field = field.parentElement) field.open = true }")
                if field.evaluate("field => field.tagName") == "SELECT":
                    answered(partial(field.select_option, str(value)))
                elif field.input_value() != str(value):
                    field.fill(str(value))
                    answered(field.blur)
            if job.files:
                answered(lambda: page.locator("input[type=file]").set_input_files(job.files))
                page.get_by_text(job.files[-1].name).first.wait_for()
            page.locator("button[name=run]").click()
            page.locator(done).wait_for()


def seconds(action: Callable[..., object], *arguments: object) -> float:
    started = perf_counter()
    action(*arguments)
    return perf_counter() - started


def cell(interface: Callable[[Job], None], sized: list[Job]) -> str:
    try:
        usual, larger = (seconds(interface, job) for job in sized)
    except dustlab.InputError as refusal:
        return f"refused: {str(refusal)[:40]}…"
    return f"{usual:.2f} → {larger:.2f}" + " !" * (larger > TOO_FAST_A_GROWTH * usual)


def frames(seed: int) -> None:
    print("\n| Preset | Step, ms | Draw, ms | Share of a frame's time |\n|---|---|---|---|")
    for model in catalogue.entries("model"):
        run = Run(scenario := dustlab.Scenario.load(model, {"run.seed": seed}))
        run.open(scenario)
        board, ticks = Board(run, print, print, print), int(np.ceil(run.view.pace / 30))
        taken = [
            (seconds(run.advance, ticks), seconds(lambda: prepared(board.draw(run, False))))  # noqa: B023
            for _ in range(min(scenario.run.ticks // ticks, 150))
        ]
        step, draw = np.mean(taken[len(taken) // 3 :], axis=0)
        share = (step + draw) * run.view.pace / ticks
        print(f"| {model} | {1000 * step:.1f} | {1000 * draw:.1f} | {share:.0%} |", flush=True)


def pages(visitor: Visitor) -> None:
    def paint(route: str) -> None:
        with visitor.opened(route) as page:
            ready = (
                "document.querySelector('header')" if route == "data" else f"{serving.PAINTED}?.[1] != null"
            )
            page.wait_for_function(ready)

    print("\n| Page | Seconds to paint |\n|---|---|")
    for one in PAGES:
        print(f"| {one.title} | {min(seconds(paint, one.route[1:]) for _ in range(2)):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", help="groups (runs, replays, analyses, studies, frames, pages) or jobs"
    )
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--python", action="store_true", help="leave out the command line and the browser")
    arguments = parser.parse_args()

    def wanted(*names: str) -> bool:
        return not arguments.only or any(word in name for word in arguments.only for name in names)

    with (
        tempfile.TemporaryDirectory() as folder,
        serving.dustlab() as (address, _),
        sync_playwright() as driver,
    ):
        visitor = Visitor(driver.chromium.launch(**serving.BROWSER), address)
        pages(visitor) if wanted("pages") else None
        print("\n| Job | Python | Command line | Browser |\n|---|---|---|---|")
        for group, named in jobs(Path(folder), arguments.seed).items():
            for name in filter(partial(wanted, group), named):
                sized = [named[name](scale) for scale in SCALES]
                in_python(sized[0])  # compiles its kernels
                # The other two add the same cost to every filter, so a preset's own stands for them all.
                everywhere = not arguments.python and (group != "runs" or "preset" in name)
                others = [cell(one, sized) if everywhere else "" for one in (in_a_terminal, visitor)]
                print(f"| {name} | {cell(in_python, sized)} | {' | '.join(others)} |", flush=True)
    if wanted("frames"):
        frames(arguments.seed)


if __name__ == "__main__":
    main()
