"""Following one bus along its line, fix by fix. Each decision rests on that fix and earlier ones alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dust_engine.data.transit.line import Line

FASTEST = 35.0  # m/s
USUAL_SPEED = 6.0  # m/s; it only breaks ties between two sides of a loop
SLACK = 60.0  # metres that a fix may fall behind the last, or outrun the fastest bus
UNDER_WAY = 150.0  # metres of progress that show that a trip has begun…
TERMINUS = 400.0  # …once this far past the first stop, since buses move between stands as they wait
LONGEST_GAP = 900.0  # seconds without a usable fix that end a run

USED, OFF_ROUTE, WAITING, JUMP, ENDED = range(5)


class Place(NamedTuple):
    line: Line
    along: float
    off: float
    misfit: float


class Lead(NamedTuple):
    """A place at which a bus that is not yet under way may be, and the fixes that led there."""

    place: Place
    time: float
    start: float  # where its progress is measured from
    cost: float


class Follower:
    """A run starts once the bus is seen to move forward along a line, and ends at the last stop.

    Fixes that do not fit the run are set aside. If they go on to make sense among themselves, as after a
    frozen receiver, a false start or a turn at the terminus, they start another run.
    """

    def __init__(self) -> None:
        self.runs = 0
        self._last: Place | None = None
        self._time = self._furthest = 0.0
        self._leads: list[Lead] = []

    def take(self, time: float, places: Sequence[Place]) -> tuple[int, Place | None]:
        """What became of a fix, and its place if it is used."""
        if not places:
            return OFF_ROUTE, None
        last = self._last if time - self._time <= LONGEST_GAP else None
        running = last is not None and self._furthest < last.line.stops[-1]
        if last is not None and running:
            last = last._replace(along=self._furthest)
            costs = [_cost(last, place, time - self._time) for place in places]
            if (least := min(costs)) < math.inf:
                return self._use(time, places[costs.index(least)])
        if (started := self._started(time, places)) is not None:
            self.runs += 1
            self._furthest = 0.0
            return self._use(time, started)
        return (JUMP if running else WAITING if last is None else ENDED), None

    def _use(self, time: float, place: Place) -> tuple[int, Place]:
        self._last, self._time, self._furthest = place, time, max(self._furthest, place.along)
        self._leads = []
        return USED, place

    def _started(self, time: float, places: Sequence[Place]) -> Place | None:
        leads = []
        for place in places:
            best = Lead(place, time, place.along, math.inf)
            for lead in self._leads:
                cost = lead.cost + _cost(lead.place, place, time - lead.time)
                if cost < best.cost and time - lead.time <= LONGEST_GAP:
                    best = Lead(place, time, min(lead.start, place.along), cost)
            leads.append(best if best.cost < math.inf else best._replace(cost=place.misfit**2))
        self._leads = leads
        under_way = [lead for lead in leads if _is_under_way(lead)]
        return min(under_way, key=lambda lead: lead.cost).place if under_way else None


def _is_under_way(lead: Lead) -> bool:
    stops, along = lead.place.line.stops, lead.place.along
    clear = stops[0] + min(TERMINUS, (stops[-1] - stops[0]) / 4)
    return bool(max(lead.start + max(UNDER_WAY, lead.place.off), clear) <= along < stops[-1])


def _cost(before: Place, after: Place, seconds: float) -> float:
    """How badly one place follows another; infinite if it cannot."""
    moved, slack = after.along - before.along, SLACK + max(before.off, after.off)
    if after.line is not before.line or not -slack <= moved <= FASTEST * seconds + slack:
        return math.inf
    backwards = min(moved, 0) / SLACK
    return (3 * after.misfit) ** 2 + 4 * backwards**2 + (moved / (2 * USUAL_SPEED * seconds + SLACK)) ** 2
