"""The page's Export fold. A worker process films the run again, so the run in hand plays on."""

import asyncio
import io
import logging
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from dust_app.download import Download
from dust_app.export.film import Shot, menu_choices
from dust_app.fragment import Fragment
from dust_app.limits import allowed
from dust_app.live.link import Link
from dust_app.live.run import Run
from dust_app.markup import asset, render
from dust_app.study.work import new_job
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
from dust_engine.studies.job import Cancelled, Job
lazy from dust_app.export.formats import write_formats

FORMATS = {
    "html": ("HTML player", "One file that plays in a browser, with no server or network."),
    "gif": ("GIF", "An animation that loops, for slides and web pages."),
    "mp4": ("MP4", "A video for slides."),
    "plots": ("Plots and data", "Each plot as it is now, as a PNG with a CSV, in a ZIP file."),
}
LARGEST_DOWNLOAD = 60_000_000
CLASSROOM_SIZE = {"frames": 50, "width": 960}
FAILED = "The export failed. The terminal that started DustLab has the details."


class ExportMenu:
    """`in_hand` gives the run and its board's layout. It is called in a job that `request` has queued."""

    def __init__(
        self,
        link: Link,
        request: Callable[[Callable[[], None]], object],
        in_hand: Callable[[], tuple[Run, Any]],
    ) -> None:
        self._link, self._request, self._in_hand = link, request, in_hand
        self.fragment, self.download = Fragment(self._on_input, _html()), Download()
        self.fragment.stylesheets = [asset("lesson.css")]
        self._task: asyncio.Task[None] | None = None
        self._job: Job | None = None

    def _on_input(self, name: str, value: str) -> None:
        if name == "cancel" and self._job:
            self._job.cancel()
        elif name == "export" and value in FORMATS and (self._task is None or self._task.done()):
            self._task = asyncio.get_running_loop().create_task(self._export(value))

    async def _export(self, kind: str) -> None:
        self._job, status = new_job(), ""
        leaving = asyncio.create_task(self._cancel_on_leaving(self._job))
        try:
            await self._link.show(
                {(self.fragment, "html"): _html("Playing the run again, to save it.", True)}
            )
            shot = await self._shot()
            name, content = await asyncio.to_thread(_in_worker, self._job, shot, kind)
            await self._link.show(self.download.offer(name, content))
            await self._link.show(self.download.forget())
            status = f"Sent {name} ({len(content) / 1e6:.1f} MB)."
        except Cancelled:
            status = "Cancelled."
        except InputError as refusal:
            status = str(refusal)
        except Exception:
            logging.getLogger(__name__).exception("An export failed")
            status = FAILED
        finally:
            leaving.cancel()
        await self._link.show({(self.fragment, "html"): _html(status)})

    async def _cancel_on_leaving(self, job: Job) -> None:
        await self._link.closed.wait()
        job.cancel()

    async def _shot(self) -> Shot:
        taken: Future[Shot] = Future()

        def take() -> None:
            try:
                taken.set_result(shot_of(*self._in_hand()))
            except Exception as error:
                taken.set_exception(error)

        if self._request(take) is False:
            raise InputError("The page is busy. Try again in a moment.")
        return await asyncio.wrap_future(taken)


def shot_of(run: Run, layout: Any) -> Shot:
    """From the start to the moment on screen."""
    if not run.lanes or run.failed:
        raise InputError("There is no run to export.")
    if hasattr(run.experiment, "feed"):
        raise InputError("A live feed cannot be played again, so it cannot be exported.")
    played = run.experiment.scenario
    scenario = Scenario(played.values | {"run.threads": 1}, played.files, played.timeline)
    shown: dict[str, Any] = {"fan": run.fan, "selected": run.selected, "choices": menu_choices(layout)}
    if allowed.agent_members:  # a whole class shares the workers
        shown |= CLASSROOM_SIZE
    return Shot(scenario, dict(run.rival), until=int(run.experiment.time), **shown)


def download_of(shot: Shot, kind: str) -> tuple[str, bytes]:
    """A file's name and content. The arguments suit a `Job`."""
    try:
        with tempfile.TemporaryDirectory() as draft:
            write_formats(shot, [kind], Path(draft))
            if kind == "plots":
                with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                    for path in sorted(Path(draft, "plots").iterdir()):
                        archive.write(path, path.name)
                name, content = "dustlab-plots.zip", packed.getvalue()
            else:
                name, content = f"dustlab-run.{kind}", Path(draft, f"run.{kind}").read_bytes()
    except InputError:
        raise
    except Exception as error:
        # The details may name paths on the server, so they stay there.
        logging.getLogger(__name__).exception("An export failed")
        raise InputError(FAILED) from error
    if len(content) > LARGEST_DOWNLOAD:
        raise InputError(f"That is over the page's {LARGEST_DOWNLOAD // 10**6} MB. Use `dustlab export`.")
    return name, content


def _in_worker(job: Job, shot: Shot, kind: str) -> tuple[str, bytes]:
    ((_, outcome),) = job.map(download_of, shot, [kind])
    if outcome.problem:
        raise InputError(outcome.problem)
    return outcome.value


def _html(status: str = "", busy: bool = False) -> str:
    return render("export_menu", formats=FORMATS, status=status, busy=busy)
