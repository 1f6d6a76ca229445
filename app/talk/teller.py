"""Puts a run on a story's slides. It knows no document."""

from dust_app.live.run import Run
from dust_app.talk.story import PARTS, Slide, Story
from dust_engine.errors import InputError


class Teller:
    def __init__(self, story: Story, run: Run) -> None:
        self.story, self._run = story, run

    @property
    def place(self) -> int:
        return self._run.slide

    @property
    def slide(self) -> Slide:
        return self.story.slides[self.place]

    def go(self, place: int) -> None:
        """The next step of a scene carries its run on, and any other slide starts afresh."""
        run, slide = self._run, self.story.slides[place]
        follows = place == self.place + 1 and slide.changes is not None and not run.finished
        run.slide = place
        if not (follows and self._stepped(slide)):
            run.open(slide.scenario, slide.rival)
            if slide.start:
                run.seek(slide.start)
        run.hidden, run.fan = frozenset(PARTS) - slide.revealed, "forecast" in slide.revealed
        run.playing, run.speed = not (slide.stage or slide.vary), slide.speed
        if slide.stage:
            run.catch_up()
            run.next_stage()
            while run.stage not in (slide.stage, ""):
                run.next_stage()

    def _stepped(self, slide: Slide) -> bool:
        try:
            if slide.changes:
                self._run.change(slide.changes)
        except InputError:  # the speaker has changed something that the step relies on
            return False
        return True
