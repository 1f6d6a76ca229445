"""The large readouts, and one plain sentence on what is happening."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from dust_app import palette
from dust_app.contests import Contest
from dust_app.feed_view import feed_status
from dust_app.live.lane import Lane
from dust_app.live.run import Run
from dust_app.markup import figure_text

OVERCONFIDENT = 3  # times its own spread
NEGLIGIBLE = 0.005  # an error that a readout shows as 0
LONGEST_UNIT = 3  # letters that fit beside each figure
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
    contests = [contest for contest in run.view.contests(run.experiment) if contest.filter in described]
    return contests[:1] if "filter" in run.hidden else contests


def entrants(run: Run, contest: Contest) -> list[Entrant]:
    first, described = run.lanes[0], run.experiment.described_scores()
    found = [
        Entrant("No data", palette.FREE, first, contest.free),
        Entrant("Data alone", palette.DATA, first, contest.data),
        Entrant(contest.baseline_label, palette.BASELINE, first, contest.baseline),
        *(Entrant(_name(lane), palette.RIVAL, lane, contest.filter) for lane in run.lanes[1:]),
        Entrant(_name(first) if run.lanes[1:] else "Filter", palette.FILTER, first, contest.filter),
    ]
    found = found[:1] if "filter" in run.hidden else found
    return [entrant for entrant in found if entrant.score in described]


def readouts(run: Run) -> Iterator[tuple[str, list[Readout]]]:
    """Groups of figures that were measured on the same cases."""
    described = run.experiment.described_scores()

    def readout(label: str, colour: str, lane: Lane, name: str) -> Readout:
        title, unit = described[name]
        figure, _, unit = figure_text(lane.recent(name), unit).partition(" ")
        doc = f"{title}: the mean over recent updates."
        return Readout(label, colour, figure, unit, doc, name)

    for index, contest in enumerate(contests_of(run)[:2]):
        if index and run.scenario.files and not len(run.lanes[0].scores.series(contest.filter)[0]):
            continue  # such as withheld rows, while none are withheld
        title, unit = f"Error on {contest.cases}", described[contest.filter].unit
        figures = [readout(*entrant) for entrant in entrants(run, contest)]
        if len(unit) > LONGEST_UNIT:
            title, figures = f"{title} ({unit})", [figure._replace(unit="") for figure in figures]
        yield title, figures


def sentence(run: Run) -> Sentence:
    lane, experiment = run.lanes[0], run.experiment
    if run.target is not None:
        return Sentence(f"Catching up with tick {run.target:,}. Space stops here.", "busy")
    if run.stage:
        return Sentence(_STAGES[run.stage])
    status, outage = feed_status(experiment)
    if outage and not run.finished:
        return Sentence(status, "alarm")
    if run.finished:
        return Sentence(_ending(run))
    if lane.update is None:
        return Sentence("No readings yet: the ensemble is running on its first guesses.")
    contest = next(iter(contests_of(run)), None)
    if contest is None:
        return Sentence("The filter is running. This scene has no score to compare.")
    error, free = lane.recent(contest.filter), lane.recent(contest.free)
    unit = experiment.described_scores()[contest.filter].unit
    blind = not any(sensor.density for sensor in experiment.current.sensors.values())
    if not any(map(len, lane.readings)) and (blind or (error is not None and not run.scenario.files)):
        return Sentence("No readings are coming in, so nothing holds the model to reality.")
    if error is None:
        if run.scenario.files:
            return Sentence("There is nothing to score yet: no forecast has come due.")
        return Sentence(f"There is nothing to score: no {experiment.model.agent_words[1]} are in sight.")
    if not experiment.filter.assimilates:
        return Sentence(
            f"With no filter the model ignores the data, and is off by {figure_text(error, unit)}."
        )
    troubles = [
        _trouble(one, contest, unit, _name(one) if run.lanes[1:] else "The filter") for one in run.lanes
    ]
    if any(troubles):
        return Sentence("\n".join(filter(None, reversed(troubles))), "alarm")
    held = figure_text(error, unit)
    if run.lanes[1:] and (other := run.lanes[1].recent(contest.filter)) is not None:
        rival = f"{_name(run.lanes[1])} is off by {figure_text(other, unit)}"
        return Sentence(f"On the same readings, {rival} and {_name(lane)} by {held}.")
    if free is None:
        return Sentence(f"The filter is off by {held}.")
    if error < 0.8 * free:
        lost = figure_text(free, unit)
        return Sentence(f"Left alone, the model is off by {lost}.\nData pulls that back to {held}.")
    if error > 1.25 * free:
        return Sentence(f"The filter is off by {held}, which is worse than using no data.", "alarm")
    return Sentence("So far the filter is doing about as well as the model with no data.")


def _name(lane: Lane) -> str:
    return str(lane.experiment.scenario.names["filter"])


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
    if error is None or spread is None or lane.update is None:
        return ""
    # In a replay the error is measured against readings, which have an error of their own.
    if error > max(OVERCONFIDENT * math.hypot(spread, lane.update.noise), NEGLIGIBLE):
        wrong, claimed = figure_text(error, unit), figure_text(spread, unit)
        if size is not None:
            return f"{name} has collapsed: its members agree to within {claimed}, but are off by {wrong}."
        return f"{name} is overconfident: it is off by {wrong} while claiming a spread of {claimed}."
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
