"""The large readouts, and one plain sentence on what is happening."""

from collections.abc import Iterator
from typing import NamedTuple

from dust_app import palette
from dust_app.contests import Contest
from dust_app.live.lane import RECENT_UPDATES, Lane
from dust_app.live.run import Run
from dust_app.markup import figure_text

OVERCONFIDENT = 3  # times its own spread
COLLAPSED = 2  # effective members

_STAGES = {
    "forecast": "Forecast: every member has been run on to the next readings, with no help from data.",
    "observe": "Observe: new readings have arrived. The ensemble has not used them yet.",
    "update": "Update: the filter has pulled the ensemble towards the readings.",
}


class Entrant(NamedTuple):
    label: str
    colour: str
    lane: Lane
    score: str


class Readout(NamedTuple):
    label: str
    colour: str
    figure: str
    unit: str
    doc: str
    score: str


class Sentence(NamedTuple):
    text: str
    tone: str = ""  # "alarm" or "busy"


def contests_of(run: Run) -> list[Contest]:
    described = run.experiment.described_scores()
    return [contest for contest in run.view.contests(run.experiment) if contest.filter in described]


def entrants(run: Run, contest: Contest) -> list[Entrant]:
    first, described = run.lanes[0], run.experiment.described_scores()
    found = [
        Entrant("No data", palette.FREE, first, contest.free),
        Entrant("Data alone", palette.DATA, first, contest.data),
        Entrant(contest.baseline_label, palette.BASELINE, first, contest.baseline),
        *(Entrant("Beside", palette.RIVAL, lane, contest.filter) for lane in run.lanes[1:]),
        Entrant("Filter", palette.FILTER, first, contest.filter),
    ]
    return [entrant for entrant in found if entrant.score in described]


def readouts(run: Run) -> Iterator[tuple[str, list[Readout]]]:
    """Groups of figures that were measured on the same cases."""
    described = run.experiment.described_scores()

    def readout(label: str, colour: str, lane: Lane, name: str) -> Readout:
        title, unit = described[name]
        figure, _, unit = figure_text(lane.recent(name), unit).partition(" ")
        doc = f"{title}: the mean over the last {RECENT_UPDATES} updates."
        return Readout(label, colour, figure, unit, doc, name)

    for contest in contests_of(run)[:2]:
        yield f"Error on {contest.cases}", [readout(*entrant) for entrant in entrants(run, contest)]


def sentence(run: Run) -> Sentence:
    lane, experiment = run.lanes[0], run.experiment
    if run.stage:
        return Sentence(_STAGES[run.stage])
    if run.finished:
        return Sentence(_ending(run))
    if lane.update is None:
        return Sentence("No readings yet: the ensemble is running on its first guesses.")
    contest = next(iter(contests_of(run)), None)
    if contest is None:
        return Sentence("The filter is running. This scene has no score to compare.")
    error, free = lane.recent(contest.filter), lane.recent(contest.free)
    unit = experiment.described_scores()[contest.filter].unit
    if error is None:
        return Sentence(f"There is nothing to score: no {experiment.model.agent_words[1]} are in sight.")
    if not experiment.filter.assimilates:
        return Sentence(
            f"With no filter the model ignores the data, and is off by {figure_text(error, unit)}."
        )
    if not any(map(len, lane.readings)):
        return Sentence("No readings are coming in, so nothing holds the model to reality.")
    for one in run.lanes:
        if trouble := _trouble(one, contest, unit, one.title if len(run.lanes) > 1 else "The filter"):
            return Sentence(trouble, "alarm")
    held = figure_text(error, unit)
    if free is None:
        return Sentence(f"The filter is off by {held}.")
    if error < 0.8 * free:
        lost = figure_text(free, unit)
        return Sentence(f"Left alone, the model drifts {lost} from reality. Data pulls it back to {held}.")
    if error > 1.25 * free:
        return Sentence(f"The filter is off by {held}, which is worse than using no data.", "alarm")
    return Sentence("So far the filter is doing about as well as the model with no data.")


def _trouble(lane: Lane, contest: Contest, unit: str, name: str) -> str:
    members, size = lane.experiment.filter.members, lane.effective_size
    if not lane.experiment.filter.assimilates:
        return ""
    if members == 1:
        return f"{name} has one member, so it has no alternatives to weigh against the data."
    error, spread = lane.recent(contest.filter), lane.recent(contest.spread)
    typical = lane.typical_effective_size
    if size is not None and typical is not None and max(size, typical) < min(COLLAPSED, 0.6 * members):
        return f"{name} has collapsed: the weight of {members:,} members rests on about {size:.0f} of them."
    if error is not None and spread is not None and error > OVERCONFIDENT * spread and error >= 0.005:
        wrong, claimed = figure_text(error, unit), figure_text(spread, unit)
        if size is not None:
            return f"{name} has collapsed to near copies of one member: off by {wrong}, with a spread of {claimed}."
        return f"{name} is overconfident: off by {wrong} while claiming {claimed}, so it ignores the data."
    return ""


def _ending(run: Run) -> str:
    if run.failed:
        return "The run has stopped. Press Reset to start it again."
    ended = "The file has ended" if run.scenario.files else "The run has ended"
    scores, described = run.experiment.scores(), run.experiment.described_scores()
    for contest in contests_of(run)[:1]:
        if scores.get(contest.filter) is not None and scores.get(contest.free) is not None:
            unit = described[contest.filter].unit
            error, free = (figure_text(scores[name], unit) for name in (contest.filter, contest.free))
            ended += f", with a mean error of {error} against {free} with no data"
    return f"{ended}. Play starts it again."
