"""A survey's tables, read and written: people, their shelter options, and their answers in each wave."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.data.table import Table, relabelled
from dust_engine.data.table_set import (
    TableSet,
    Wanted,
    amounts,
    ids,
    label,
    matched,
    number,
    read_tables,
    refuse_duplicates,
)
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError
from dust_engine.models.evacuation.behaviour import HOURS_BEFORE, KINDS
from dust_engine.models.evacuation.kernel import NO_ANSWER, STAYS, Residents
from dust_engine.models.evacuation.survey import Survey

MOST_WAVES, MOST_PERSON_WAVES, FARTHEST = 50, 1_000_000, 300
STAYING = ("none", "stay", "stays", "home", "never", "-")
YES = ("1", "1.0", "1,0", "true", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja")
NO = ("0", "0.0", "0,0", "false", "no", "n", "falsch", "faux", "falso", "onwaar", "nein")

_PERSON = label("person", "person id", "respondent", "respondent id", "id")
SHELTER = label("shelter", "shelter id", "destination")
SURVEY = {
    "people": Wanted(
        {"person": _PERSON, "elderly": label("elderly"), "home_floods": label("home_floods")},
        also_called=("persons", "respondents"),
    ),
    "options": Wanted({
        "person": _PERSON, "shelter": SHELTER, "km": number("km", "distance_km"),
        "in_flood_zone": label("in_flood_zone"), "crowded": label("crowded"),
    }),
    "waves": Wanted(
        {"person": _PERSON, "wave": number("wave"), **{kind: label(kind) for kind in KINDS},
         "depart_hours": label("depart_hours"), "shelter": SHELTER},
        also_called=("answers",),
    ),
}  # fmt: skip
ARRIVALS = Wanted({"hour": number("hour"), "shelter": SHELTER, "count": number("count", "arrivals")})


def read_survey(files: Sequence[Path]) -> Survey:
    tables = read_tables(files, SURVEY | {"arrivals": replace(ARRIVALS, required=False)})
    survey = survey_of(tables)
    return replace(survey, notes=(*survey.notes, *tables.notes))


def survey_of(tables: TableSet) -> Survey:
    """People and shelters are sorted by name, so the order of the rows changes nothing."""
    people, options, waves = (tables[name] for name in SURVEY)
    refuse_duplicates(people, "person")
    refuse_duplicates(options, "person", "shelter")
    names = ids(people, "person")
    by_name = np.argsort(names)
    names = names[by_name]
    owner = matched(options, "person", names, people.name, every=True)
    shelter, shelters = pd.factorize(ids(options, "shelter"), sort=True)
    reserved = pd.Index(shelters).str.casefold().isin(["none"])
    options.refuse("shelter", reserved[shelter], "cannot name a shelter: it marks staying at home.")
    km = amounts(options, "km")
    options.refuse("km", km > FARTHEST, f"is past the limit of {FARTHEST} km. Is it in metres?")
    order = np.lexsort((shelter, owner))
    residents = Residents(
        _flags(people, "elderly")[by_name], _flags(people, "home_floods")[by_name],
        np.append(0, np.bincount(owner).cumsum()), shelter[order].astype(np.int64), km[order],
        _flags(options, "in_flood_zone")[order], _flags(options, "crowded")[order],
    )  # fmt: skip

    person, wave = matched(waves, "person", names, people.name), _wave_numbers(waves, len(names))
    stage, went = _answers(waves, shelters, options.name)
    option = pd.Index((owner * len(shelters) + shelter)[order]).get_indexer(person * len(shelters) + went)
    unlisted = (went >= 0) & (option < 0)
    waves.refuse("shelter", unlisted, f"is unmatched: it is not among this person's rows in {options.name}.")
    stages, chosen = np.full((2, len(names), wave.max() + 1), NO_ANSWER)
    stages[person, wave], chosen[person, wave] = stage, np.where(went >= 0, option, -1)
    notes: list[str] = []
    news = np.stack([_news(waves, kind, person, wave, stages.shape, notes) for kind in KINDS], axis=2)
    survey = Survey(names, shelters, residents, news, stages, chosen)
    if not (answered := (stages != NO_ANSWER).any(axis=1)).all():
        notes.append(f"Left out {counted((~answered).sum(), 'person', 'people')} who gave no answer.")
    if gaps := (stages[answered] == NO_ANSWER).sum():
        notes.append(f"{waves.name} lacks {counted(gaps, 'answer')}. Memory still fades over a missed wave.")
    return replace(survey.only(answered), notes=tuple(notes))


def survey_tables(survey: Survey) -> dict[str, pd.DataFrame]:
    people = survey.residents
    person, wave = (survey.stages != NO_ANSWER).nonzero()
    stage, went = survey.stages[person, wave], people.shelter[survey.options[person, wave]]
    return {
        "people": pd.DataFrame({
            "person": survey.people, "elderly": people.elderly.astype(int),
            "home_floods": people.home_floods.astype(int),
        }),
        "options": pd.DataFrame({
            "person": survey.people[survey.owners], "shelter": survey.shelters[people.shelter],
            "km": people.km,
            "in_flood_zone": people.in_flood_zone.astype(int), "crowded": people.crowded.astype(int),
        }),
        "waves": pd.DataFrame({
            "person": survey.people[person], "wave": wave + 1,
            **dict(zip(KINDS, survey.news[person, wave].T.astype(int), strict=True)),
            "depart_hours": np.array([*map(str, HOURS_BEFORE), "none"])[stage],
            "shelter": np.where(stage == STAYS, "none", survey.shelters[went]),
        }),
    }  # fmt: skip


def _words(table: Table, key: str) -> pd.Series:
    return pd.Series(table.text(key), table.cells.index).astype("str").str.casefold()


def _flags(table: Table, key: str) -> np.ndarray:
    ids(table, key)  # refuses a blank
    words = _words(table, key).str.replace(r"^([01])[.,]0+$", r"\1", regex=True)
    table.refuse(key, ~words.isin(YES + NO), "must be 1 or 0 (or yes or no).")
    return words.isin(YES).to_numpy(float)


def _wave_numbers(waves: Table, people: int) -> np.ndarray:
    """[row] counting from 0."""
    wave = amounts(waves, "wave", whole=True).astype(np.int64)
    waves.refuse("wave", wave > MOST_WAVES, f"is past the limit of {MOST_WAVES}. Number the waves from 1.")
    waves.cells["wave"] = wave.astype(str)
    refuse_duplicates(waves, "person", "wave")
    if people * wave.max() > MOST_PERSON_WAVES:
        raise InputError(
            f"{people:,} people in {wave.max()} waves is past the limit of {MOST_PERSON_WAVES:,} answers."
        )
    return wave - min(int(wave.min()), 1)


def _answers(waves: Table, shelters: np.ndarray, listed_in: str) -> tuple[np.ndarray, np.ndarray]:
    """[row] the stage of leaving, STAYS or NO_ANSWER; and the shelter, or −1."""
    words = _words(waves, "depart_hours").str.replace(r"(?<=\d)([.,]0+)?\s*(h|hours)?$", "", regex=True)
    # The table reader takes "None" for a missing value. Here it is an answer.
    stays = (
        words.isin(STAYING) | (waves.cells["depart_hours"].astype("str").str.strip() == "None")
    ).to_numpy()
    stage = np.where(stays, STAYS, pd.Index(map(str, HOURS_BEFORE)).get_indexer(pd.Index(words)))
    blank = words.isna().to_numpy() & ~stays
    waves.refuse(
        "depart_hours", (stage < 0) & ~blank, "must be 48, 24, 12 or 6 hours before the flood, or none."
    )
    if blank.all():
        raise InputError(f"{waves.name} has no answers: {quoted(waves.headings['depart_hours'])} is blank.")
    if blank.any() and not stays.any():
        raise InputError(
            f"{waves.name}, line {waves.cells.index[blank][0]}: a blank departure is ambiguous: no "
            "row says none. Write none for staying at home, or delete the rows with no answer."
        )
    column = waves.text("shelter")
    nowhere = column.categories.str.casefold().isin(STAYING) & ~column.categories.isin(shelters)
    written, waves.cells["shelter"] = (
        waves.cells["shelter"],
        relabelled(column, column.categories.where(~nowhere)),
    )
    went = matched(waves, "shelter", shelters, listed_in, blanks=True)
    waves.cells["shelter"] = written
    leaves = ~stays & ~blank
    waves.refuse("depart_hours", leaves & (went < 0), "is a time of leaving, but the row names no shelter.")
    waves.refuse("shelter", ~leaves & (went >= 0), "is a shelter, but the row has no time of leaving.")
    return stage, went


def _news(
    waves: Table, kind: str, person: np.ndarray, wave: np.ndarray, shape: tuple[int, ...], notes: list[str]
) -> np.ndarray:
    """[person, wave] where one kind of information is new."""
    marked = _flags(waves, kind) > 0
    reason = "is in the first wave, which comes before any information. Mark only the first wave after it."
    waves.refuse(kind, marked & (wave == 0), reason)
    news = np.zeros(shape, bool)
    news[person, wave] = marked
    earlier = news.cumsum(axis=1) > news
    if earlier[person, wave].any() and marked[earlier[person, wave]].all():
        notes.append(
            f"{waves.name}: {quoted(waves.headings[kind])} stays at 1 once it is 1, so it was read as 'has "
            "had it by now', and counted as new in its first wave alone."
        )
        return news & ~earlier
    return news
