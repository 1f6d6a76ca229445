"""Named tables give one result however they are packed and whatever locale saved them."""

import zipfile

import openpyxl
import pytest

from dust_engine.data.table_set import (
    Wanted,
    amounts,
    ids,
    label,
    matched,
    number,
    read_tables,
    refuse_duplicates,
)
from dust_engine.errors import InputError

WANTED = {
    "zones": Wanted({"zone": label("zone"), "homes": number("homes")}, keep_others=True),
    "trips": Wanted({"from": label("from"), "to": label("to"), "cost": number("cost")}, required=False),
}
ZONES, TRIPS = "zone,homes,slope\n007,4788,0.5\n010,912,1.25\n", "from,to,cost\n010,007,1234.5\n"


def read(*paths):
    tables = read_tables(paths, WANTED)
    zones, trips = tables["zones"], tables.get("trips")
    refuse_duplicates(zones, "zone")
    found = [ids(zones, "zone"), amounts(zones, "homes", whole=True)]
    if trips:
        found += [
            amounts(zones, "slope"),
            matched(trips, "from", found[0], zones.name),
            amounts(trips, "cost"),
        ]
    return [column.tolist() for column in found]


def write(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return [folder / f"{name}.csv" for name in texts]


def test_files_a_folder_a_zip_and_sheets_agree(tmp_path):
    (folder := tmp_path / "city").mkdir()
    files = write(folder, a=ZONES, b=TRIPS, readme="Nothing here")
    with zipfile.ZipFile(tmp_path / "city.zip", "w") as archive:
        for file in files:
            archive.write(file, f"city/{file.name}")
    book = openpyxl.Workbook()
    sheets = {
        "Zones": [["Our zones"], [], ["Zone", "Homes", "slope"], ["007", 4788, 0.5], ["010", 912, 1.25]],
        "Sheet2": [["from", "to", "cost"], [10, 7, 1234.5]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "city.xlsx")
    for paths in files, [folder], [tmp_path / "city.zip"], [tmp_path / "city.xlsx"]:
        assert read(*paths) == [["007", "010"], [4788, 912], [0.5, 1.25], [1], [1234.5]]
    assert "readme.csv" in read_tables([folder], WANTED).notes[-1]


@pytest.mark.parametrize(
    "text",
    [
        "zone;homes;slope\n007;4.788;0,5\n010;912;1,25\n",
        "zone;homes\n007;4.788\n010;912\n",
        "zone;homes;slope\n007;4\u202f788;0,5\n010;912;1,25\n",
        "zone;homes;slope\n007;4’788;0.5\n010;912;1.25\n",
        'zone,homes,slope\n007,"4,788",0.5\n010,912,1.25\n',
        "zone\thomes\tslope\n007\t4.788,0\t0,5\n010\t912\t1,25\n",
    ],
)
def test_any_locale_gives_the_clean_result(tmp_path, text):
    assert read(*write(tmp_path, zones=text)) == [["007", "010"], [4788, 912]]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({"a": ZONES + "007,1,1\n"}, "a.csv, line 4: duplicate zone '007', as on line 2"),
        ({"a": ZONES + "008,-1,1\n"}, "line 4, column 'homes': '-1.*' is negative"),
        ({"a": ZONES + "008,,1\n"}, "line 4, column 'homes' is blank"),
        ({"a": ZONES + "2.00911E+10,1,1\n"}, "a spreadsheet has rounded"),
        ({"a": ZONES, "b": TRIPS + "011,007,1\n"}, "b.csv, line 3, column 'from': '011' is unmatched"),
        ({"a": "zone;homes\n1;4.788\n2;1.250\n"}, "ambiguous"),
        ({"a": ZONES, "b": ZONES}, "could both be the zones table"),
        ({"b": TRIPS, "c": "p,q\n1,2\n"}, "The zones table is missing"),
        ({"zones": "zone,houses\n1,2\n"}, "no column 'homes'"),
    ],
)
def test_faults_are_named(tmp_path, texts, cause):
    with pytest.raises(InputError, match=cause):
        read(*write(tmp_path, **texts))


def test_ids_match_across_case_and_kinds_of_space(tmp_path):
    zones, trips = ZONES.replace("010", "Old Town"), TRIPS.replace("010", "OLD\u00a0TOWN")
    assert read(*write(tmp_path, zones=zones, trips=trips))[3] == [1]
