"""The Talk page: the live page, led through a story."""

from functools import partial

import panel as pn
from bokeh.document import Document

from dust_app.live.headline import Sentence
from dust_app.markup import render
from dust_app.pages import Opening
from dust_app.pages.live import LivePage
from dust_app.plots import Updates
from dust_app.talk.story import shipped_story
from dust_app.talk.study import SmallStudy
from dust_app.talk.teller import Teller

STUDY_SECONDS = 0.3  # between redraws


def build(opening: Opening) -> pn.Template:
    assert pn.state.curdoc
    return TalkPage(opening, pn.state.curdoc).template


class TalkPage(LivePage):
    module = "talk"

    def __init__(self, opening: Opening, document: Document) -> None:
        self._teller: Teller | None = None
        self._study: SmallStudy | None = None
        self._study_shown: SmallStudy | None = None
        super().__init__(opening._replace(preset=None), document)

    def draw(self, everything: bool) -> Updates:
        study, shown, self._study_shown = self._study, self._study_shown, self._study
        if study is None:
            return super().draw(everything)
        self._board = None
        return study.draw() | ({} if study is shown else {(self._main, "children"): [study.layout]})

    def _begin(self, link: str) -> None:
        self._teller = Teller(self._opening.story or shipped_story(), self._run)
        self._go(0)

    def _resume(self) -> None:
        super()._resume()
        self._teller = Teller(self._opening.story or shipped_story(), self._run)
        if self._teller.slide.vary or not self._run.lanes:
            self._go(self._teller.place)

    def _act(self, name: str, value: str) -> None:
        teller = self._teller
        if not teller:
            return
        if name in ("next", "previous"):
            place = teller.place + (1 if name == "next" else -1)
            if 0 <= place < len(teller.story.slides):
                self._go(place)
        elif name == "again":
            self._go(teller.place)
        elif name == "slide":
            if value in map(str, teller.story.openings):
                self._go(int(value))
        else:
            if name not in ("dismiss", "share", "pause"):
                self._study = None  # back to the run itself
            super()._act(name, value)

    def _go(self, place: int) -> None:
        teller = self._teller
        assert teller
        self.problem, self._study, self._transport.offer = "", None, None
        self._player.advance(partial(teller.go, place))
        self._on_open()
        if teller.slide.vary:
            self._study = SmallStudy(teller.slide, self._run)
            self._player.request(partial(self._work, self._study))
        self._transport.catch_up()

    def _work(self, study: SmallStudy) -> None:
        if study != self._study:
            return
        study.work(STUDY_SECONDS)
        if study.done < study.total:
            self._player.request(partial(self._work, study))

    def _headline_html(self, said: Sentence) -> str:
        if not self._teller:
            return super()._headline_html(said)
        words = dict(self._words)
        if self._study or "readouts" in self._run.hidden:
            words["groups"] = []
        if self._run.finished:
            said = said._replace(tone="ended")
        return render("caption", slide=self._teller.slide, sentence=said, problem=self.problem, **words)

    def _toolbar_html(self, **values: object) -> str:
        return (
            render("talk_toolbar", teller=self._teller, study=self._study, **values) if self._teller else ""
        )
