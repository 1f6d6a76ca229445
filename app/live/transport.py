"""The toolbar's controls for going back in time, and for sharing a run or opening a shared one."""

import math
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from dust_app import sharing
from dust_app.live.player import Player
from dust_app.live.run import Run
from dust_engine.errors import InputError
from dust_engine.run_settings import MOST_TICKS
from dust_engine.scenario import Scenario

CATCH_UP_SECONDS = 0.2  # between frames, so that the page answers on a long way


class Offer(NamedTuple):
    """What the Share panel holds. Either address may be empty."""

    link: str
    download: str
    note: str


class Transport:
    """Its methods run in the player's jobs."""

    largest_file = sharing.LARGEST_DOCUMENT

    def __init__(self, run: Run, player: Player, opened: Scenario, on_open: Callable[[], None]) -> None:
        self.run, self._player, self._opened, self._on_open = run, player, opened, on_open
        self.offer: Offer | None = None
        self._catching_up = False

    @property
    def reach(self) -> int:
        """The end of the slider: of the run, or if it has none, of what has been played."""
        run = self.run
        return math.floor(run.end if run.end < MOST_TICKS else max(run.furthest, run.target or 0))

    def act(self, name: str, value: str) -> bool:
        """Whether the request was one of these. Any other closes the Share panel, which would be stale."""
        run, was_open, self.offer = self.run, bool(self.offer), None
        if name in ("pause", "play", "step", "stage"):
            run.target = None
        if name == "scenario":
            self.open(sharing.from_file(value, self._opened))
        elif name == "share":
            self.offer = None if was_open else self._offer()
        elif name in ("seek", "back", "rewind") and run.lanes:
            now = math.ceil(run.experiment.time if run.target is None else run.target)
            if name == "seek":
                tick = int(value) if value.isdecimal() and len(value) < 10 else now
            else:
                tick = now - (1 if name == "back" else round(2 * run.view.pace))
            run.playing = False
            run.seek(min(max(tick, 0), self.reach))
            self.catch_up()
        else:
            return False
        return True

    def open_link(self, code: str) -> None:
        try:
            self.open(sharing.from_link(code, self._opened))
        except InputError as refusal:
            self.run.open(self._opened)
            raise InputError(f"This link cannot be opened. {refusal}") from refusal

    def open(self, shared: sharing.Shared) -> None:
        self.run.open(shared.scenario, shared.rival)
        self._on_open()
        if shared.tick and self.run.can_rewind:
            self.run.playing = False
            self.run.seek(shared.tick)
            self.catch_up()

    def catch_up(self) -> None:
        """Go on towards the run's target, a frame at a time."""
        if self.run.target is not None and not self._catching_up:
            self._go_on()

    def _go_on(self) -> None:
        self._catching_up = False
        self._player.advance(lambda: self.run.catch_up(CATCH_UP_SECONDS))
        if self.run.target is not None:
            self._catching_up = self._player.request(self._go_on)

    def _offer(self) -> Offer:
        run = self.run
        if not run.lanes or not run.can_rewind:
            return Offer("", "", "A live feed cannot be played again." if run.lanes else "There is no run.")
        run.playing, run.target = False, None
        shared = sharing.Shared(run.experiment.scenario, run.rival, math.floor(run.experiment.time))
        code, text = sharing.link_code(shared), sharing.scenario_file(shared)
        note = "Both open this run at this moment, with every change that was made on the way."
        if sharing.DIGEST in text:
            note += " They hold none of its files, so start DustLab with the same ones."
        if len(code) > sharing.LONGEST_LINK or len(shared.scenario.timeline) > sharing.MOST_CHANGES:
            code, note = "", "This run has too many changes for a link. `dustlab serve FILE` opens its file."
        return Offer(code and f"/?run={code}", f"data:application/toml;charset=utf-8,{quote(text)}", note)
