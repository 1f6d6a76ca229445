import numpy as np
import pandas as pd
import pytest

from dust_engine.errors import InputError
from dust_engine.models.evacuation.kernel import NO_ANSWER
from dust_engine.models.evacuation.tables import read_survey


def assert_same(read, survey):
    for name in "people", "shelters", "news", "stages", "options":
        np.testing.assert_array_equal(getattr(read, name), getattr(survey, name), name)
    for ours, theirs in zip(read.residents, survey.residents, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_shuffled_tables_from_a_german_spreadsheet_read_as_the_clean_ones(survey, tables, save):
    tables["people"]["elderly"] = tables["people"].elderly.map({0: "FALSCH", 1: "WAHR"})
    tables["waves"] = tables["waves"].replace("none", "None")
    shuffled = {
        name: rows.sample(frac=1, random_state=0).rename(columns=str.upper) for name, rows in tables.items()
    }
    read = read_survey(save(shuffled, sep=";", decimal=",", encoding="utf-16"))
    assert_same(read, survey)
    assert read.people[0] == "001"


def test_a_workbook_that_dropped_the_zeros_of_some_ids(survey, tables, tmp_path):
    tables["waves"]["person"] = tables["waves"].person.astype(int)
    with pd.ExcelWriter(tmp_path / "survey.xlsx") as book:
        for name, rows in tables.items():
            rows.to_excel(book, sheet_name=name.title(), index=False)
    assert_same(read_survey([tmp_path / "survey.xlsx"]), survey)


def test_information_marked_in_every_later_wave_counts_once(survey, tables, save):
    tables["waves"]["drill"] = tables["waves"].groupby("person").drill.cumsum()
    read = read_survey(save(tables))
    assert_same(read, survey)
    assert "has had it by now" in " ".join(read.notes)


def test_dropouts_and_people_with_one_shelter(survey, tables, save):
    waves = tables["waves"].query("person != '001' and (person != '002' or wave < 3)")
    waves.loc[(waves.person == "003") & (waves.shelter != "none"), "shelter"] = "Shelter 2"
    options = tables["options"].query("person != '003' or shelter == 'Shelter 2'")
    read = read_survey(save(tables | {"waves": waves, "options": options}))
    assert read.people[0] == "002" and read.stages[0].tolist() == [
        *survey.stages[1, :2],
        NO_ANSWER,
        NO_ANSWER,
    ]
    assert read.residents.first[:4].tolist() == [0, 2, 3, 5]
    np.testing.assert_array_equal(read.options[2:], np.maximum(survey.options[3:] - 3, -1))


@pytest.mark.parametrize(
    ("table", "cells", "words"),
    [
        ("people", {"person": "002"}, "people.csv, line 3: duplicate person '002'"),
        ("people", {"elderly": "2"}, "line 2, column 'elderly': '2' must be 1 or 0"),
        ("options", {"km": "-1"}, "is negative"),
        ("options", {"km": "1500"}, "in metres"),
        ("waves", {"person": "999"}, "'999' is unmatched"),
        ("waves", {"wave": "2"}, "duplicate person '001', wave '2'"),
        ("waves", {"wave": "2022"}, "Number the waves from 1"),
        ("waves", {"drill": "1"}, "is in the first wave"),
        ("waves", {"depart_hours": "36"}, "must be 48, 24, 12 or 6"),
        ("waves", {"depart_hours": "6", "shelter": "Gym"}, "'Gym' is unmatched"),
        ("waves", {"depart_hours": "6", "shelter": "none"}, "names no shelter"),
        ("waves", {"depart_hours": "none", "shelter": "Shelter 1"}, "no time of leaving"),
    ],
)
def test_bad_cells_are_named(tables, save, table, cells, words):
    tables[table] = tables[table].astype(str)
    tables[table].loc[0, list(cells)] = list(cells.values())
    with pytest.raises(InputError, match=words):
        read_survey(save(tables))


def test_blanks_for_staying_are_not_taken_for_missing_answers(tables, save):
    with pytest.raises(InputError, match="ambiguous"):
        read_survey(save(tables | {"waves": tables["waves"].replace("none", "")}))
