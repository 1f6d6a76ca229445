"""A panel survey of when and where people would go, and a simulator of one."""

from dataclasses import dataclass, replace

import numpy as np

from dust_engine.models.evacuation import kernel
from dust_engine.models.evacuation.behaviour import Behaviour, remembered
from dust_engine.models.evacuation.kernel import NO_ANSWER, STAGES, STAYS, Residents

WAVES = 4


@dataclass(frozen=True)
class Survey:
    people: np.ndarray  # [person] ids
    shelters: np.ndarray  # [shelter] names
    residents: Residents
    news: np.ndarray  # [person, wave, kind] true in the first wave after it arrived
    stages: np.ndarray  # [person, wave] the stage of leaving, STAYS or NO_ANSWER
    options: np.ndarray  # [person, wave] the option chosen, or −1
    notes: tuple[str, ...] = ()
    classes: np.ndarray | None = None  # [person] if simulated; no fit reads it

    @property
    def owners(self) -> np.ndarray:
        """[option] whose it is."""
        return np.repeat(np.arange(len(self.people)), np.diff(self.residents.first))

    @property
    def equal_chance_logs(self) -> np.ndarray:
        """[person] the log likelihood of their answers if every path were as likely."""
        return -(self.stages != NO_ANSWER).sum(axis=1) * np.log(STAGES * np.diff(self.residents.first) + 1)

    def only(self, kept: np.ndarray) -> Survey:
        """The people marked in [person]."""
        people, rows = self.residents, kept[self.owners]
        first = np.append(0, np.diff(people.first)[kept].cumsum())
        residents = Residents(
            people.elderly[kept], people.home_floods[kept], first, *(x[rows] for x in people[3:])
        )
        options = np.where(self.options < 0, -1, rows.cumsum()[self.options] - 1)[kept]
        return Survey(
            self.people[kept], self.shelters, residents, self.news[kept], self.stages[kept], options
        )

    def sample(self, most: int) -> Survey:
        """At most so many people, spread evenly over ages, flood risks and distances."""
        people = self.residents
        order = np.lexsort(
            (np.minimum.reduceat(people.km, people.first[:-1]), people.elderly, people.home_floods)
        )
        kept = np.zeros(len(order), bool)
        kept[order[((np.arange(most) + 0.5) * len(order) / most).astype(int)]] = True
        return self.only(kept)


def unasked_survey(count: int, shelters: int, rng: np.random.Generator) -> Survey:
    """Made-up people, their options and the information that reaches them, with no answers."""
    options = count * shelters
    residents = Residents(
        elderly=1.0 * (rng.random(count) < 0.3),
        home_floods=1.0 * (rng.random(count) < 0.5),
        first=shelters * np.arange(count + 1),
        shelter=np.tile(np.arange(shelters), count),
        km=rng.uniform(0.5, 3, options).round(2),
        in_flood_zone=1.0 * (rng.random(options) < 0.4),
        crowded=1.0 * (rng.random(options) < 0.5),
    )
    news = np.zeros((count, WAVES, 3), bool)
    news[:, 1, kernel.DRILL] = rng.random(count) < 0.44
    for kind in kernel.MAP, kernel.CONGESTION:
        news[np.arange(count), rng.integers(1, WAVES, count), kind] = True
    people = np.array([f"{number:0{len(str(count))}}" for number in range(1, count + 1)], object)
    names = np.array([f"Shelter {number}" for number in range(1, shelters + 1)], object)
    return Survey(
        people, names, residents, news, np.full((count, WAVES), NO_ANSWER), np.full((count, WAVES), -1)
    )


def simulated_survey(behaviour: Behaviour, count: int, rng: np.random.Generator, shelters: int = 2) -> Survey:
    survey = unasked_survey(count, shelters, rng)
    classes = rng.choice(len(behaviour.shares), count, p=behaviour.shares)
    stages, options = survey.stages.copy(), survey.options.copy()
    for number, values in enumerate(behaviour.values):
        held, members = remembered(survey.news, values[kernel.MEMORY]), classes == number
        for wave in range(WAVES):
            when, picks = kernel.chances(values, survey.residents, held[:, wave].copy())
            stages[members, wave] = _draw(when, rng)[members]
            options[members, wave] = (survey.residents.first[:-1] + _draw(picks.reshape(count, -1), rng))[
                members
            ]
    return replace(survey, stages=stages, options=np.where(stages == STAYS, -1, options), classes=classes)


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)
