import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.data.header import Column
from dust_engine.data.table import read_table
from dust_engine.data.text_file import MAX_BYTES
from dust_engine.errors import InputError

COLUMNS = {
    "site": Column(("site", "location name"), "data.site"),
    "count": Column(("count",), "data.count", numeric=True),
}
CLEAN = "site,count\nCafé,1.5\n007,-20\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "counts.csv"

    def read(content, columns=COLUMNS, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("site,count", " Location_Name ,COUNT"),
        "# " + CLEAN,
        "sep=,\n" + CLEAN,
        'Footfall; by site, "2024\n\n' + CLEAN,
        "site,count\n\nCafé,1.5\n  \n,\n007,-20\n,,,\n",
        '"count","site"\n"1,5","Café"\n"-20","007"\n',
        'site,count,"a\nnote"\nCafé,1.5,\n007,-20,"x, y"\n',
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, content):
    table = read(content)
    assert list(table.text("site")) == ["Café", "007"]
    assert table.numbers("count")[0].tolist() == [1.5, -20]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file_is_read(read, encoding):
    table = read(("site,count\n" + "a,1\n" * 100_000 + "Café,2\n").encode(encoding))
    assert table.text("site")[-1] == "Café"


@pytest.mark.parametrize("cell", ["1,234.5", "1.234,5", "1 234,5", "1\u00a0234.5", "1'234.5", "+1.2345E3"])
def test_unambiguous_spellings_of_a_number(read, cell):
    assert read(f"site\tcount\na\t{cell}\n").numbers("count")[0].tolist() == [1234.5]


def test_one_column_settles_the_decimal_mark_of_another(read):
    table = read("site\tcount\n0,5\t1,234\n")
    assert np.ravel(table.numbers("site", "count")).tolist() == [0.5, 1.234]
    assert table.notes == ["counts.csv: commas in numbers were read as decimal marks."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "counts.csv is empty"),
        ("\n \n", "has no header"),
        ("site,count", "a header but no rows"),
        (b"PK\x03\x04" + bytes(range(256)), "not a text file"),
        ("Title, 2024\nsite,n\na,1\n", "no column 'count'. Line 2 has 'site', 'n'. Set data.count"),
        ("site,count,Count\na,1,2\n", "columns 2 and 3 could both be count"),
        ("site,count\na,1\n\nb\n", "line 4: 'b' has 1 cell, but the header has 2"),
        ("site,count\na,1,5\n", "line 2: 'a,1,5' has 3 cells"),
        ('site,count\n"a\nb",1\nc\n', "line 4: 'c' has 1 cell"),
        ('site,count\n"a,1\nb,2\n', "line 2: .* quotation mark left open"),
        ('count,site\n1,"a\n2,b\n', "line 2: a quotation mark is never closed"),
        ('T\nsite,count\n"a\nb",1\n \n\nc,few\n', "counts.csv, line 7, column 'count': 'few' is not"),
        ("site,count\na,-inf\n", "'-inf' is not a finite number"),
        ('site,count\na,"1,234"\n', "line 2, column 'count': '1,234' is ambiguous"),
        ("site;count\na;1.234\nb;2,5\n", "line 3, column 'count': '2,5' has a comma where"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("count")


def test_paths_that_hold_no_table_are_refused_by_base_name(tmp_path):
    (tmp_path / "folder").mkdir()
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for name, cause in [("gone.csv", "does not exist"), ("folder", "is a folder"), ("huge.csv", "is larger")]:
        with pytest.raises(InputError, match=f"^{name} {cause}"):
            read_table(tmp_path / name, COLUMNS)


def test_a_wide_layout_keeps_its_other_columns(read):
    columns = {"hour": Column(("hour",)), "year": Column(("year",), required=False)}
    table = read(",Hour,High St,Quay\n0,6,10,\n1,7,12,3\n", columns, keep_others=True)
    assert list(table.cells) == ["hour", "High St", "Quay"]
    np.testing.assert_array_equal(table.numbers("High St", "Quay"), [[10, 12], [np.nan, 3]])


def test_real_counts_with_bare_carriage_returns_and_trailing_spaces(shared_data):
    columns = {"site": Column(("location name",)), "count": Column(("incount",))}
    table = read_table(shared_data / "footfall" / "leeds_2014_jun.csv", columns)
    assert list(table.text("site")[:2]) == ["Briggate", "Briggate at McDonalds"]
    assert table.numbers("count")[0][:3].tolist() == [224, 109, 35]


@given(
    rows=st.lists(
        st.tuples(st.text('ab0é,;"\n田', min_size=1), st.floats(allow_nan=False, allow_infinity=False)),
        min_size=1,
    ),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back_exactly(read, rows, separator, line_end, encoding):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, lineterminator=line_end).writerows([("site", "count"), *rows])
    table = read(written.getvalue().encode(encoding))
    assert list(zip(table.cells["site"], table.numbers("count")[0], strict=True)) == rows


@given(st.binary() | st.text('1.,;"\n\r -e').map(str.encode))
def test_any_bytes_are_read_or_refused(read, body):
    try:
        table = read(b"site,count\n" + body)
        assert len(table.numbers("count")[0]) == len(table.text("site"))
    except InputError as error:
        assert str(error).startswith("counts.csv")
