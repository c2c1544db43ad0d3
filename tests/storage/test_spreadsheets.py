import csv
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.spreadsheets import parse_sheet


def read(data):
    sheet = parse_sheet(
        data if isinstance(data, bytes) else data.encode(), "f.csv", ["station", "night"], ["count"]
    )
    return list(zip(sheet.texts("station"), sheet.dates("night"), sheet.whole_numbers("count"), strict=True))


@pytest.mark.parametrize(
    "data",
    [
        "station,night,count\nRío,2024-06-30,1200\n",
        "\ufeffStation;NIGHT ;Count\r\nRío;30.06.2024;1200,0\r\n;;\r\n",
        'Moths, by station\n\nnote,count,night,station\n,"1,200",6/30/24,Río',
        "sep=;\nstation;night;count\n\n Río ; 30 June 2024 ;1 200\n",
        "station\tnight\tcount\nRío\t2024/06/30 22:00\t1200\n".encode("utf-16"),
        "station;night;count\rRío;45473;1200\r".encode("cp1252"),
    ],
)
def test_as_people_save_it(data):
    assert read(data) == [("Río", date(2024, 6, 30), 1200)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("station", ["€", "52°N", "A×B", "Århus – Süd"])
def test_a_short_file_keeps_its_letters(station, encoding):
    assert parse_sheet(f"station\n{station}".encode(encoding), "f.csv", ["station"]).texts("station") == [
        station
    ]


@pytest.mark.parametrize("text", ["number,quantity\n2107,3", "quantity,number\n3,2107"])
def test_the_earlier_alias_holds_in_any_order_of_columns(text):
    sheet = parse_sheet(text.encode(), "f.csv", ["count"], aliases={"quantity": "count", "number": "count"})
    assert sheet.whole_numbers("count") == [3]


def test_one_plain_date_settles_the_column():
    assert read("station,night\na,01/02/2024\na,13/02/2024")[0][1] == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("station,night\n\na,01/02/2024", "line 3: .* 2024-01-02 or 2024-02-01"),
        ("station,night\na,13/02/2024\na,02/14/2024", "line 3: .* orders day and month"),
        ("station,night\na,June 2024", "line 2: .* is not a date"),
        ("station;night;count\na;2024-06-30;1.000", "line 2: .* could be 1000 or 1"),
        ("station,night,count\na,2024-06-30,2.5", "line 2: .* whole number"),
        ("station,night,count\na,2024-06-30,1,200", "line 2: .* more cells"),
        ('station,night\n"a,2024-06-30\nb,2024-07-01\n', "line 2: .* never closed"),
        ("station,night,Night\n", "two columns"),
        ("station,day\n", "no header row with the column night"),
        ("", "empty"),
        ("PK\x03\x04", "workbook"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(MothwatchError, match=f"f.csv.*{message}"):
        read(text)


NAMES = st.text("abé,;\"'|=<>", min_size=1)


@given(st.lists(st.tuples(NAMES, st.dates(date(1900, 1, 1)), st.integers(0, 10**6))), st.sampled_from(",;\t"))
def test_what_a_program_writes_comes_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("station", "night", "count"), *rows])
    assert read(text.getvalue()) == rows
