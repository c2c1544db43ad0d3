"""The sums behind the pages."""

from datetime import date, timedelta
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.dashboard import summaries, wording
from mothwatch.dashboard.abundance import tally
from mothwatch.dashboard.first_records import first_records
from mothwatch.dashboard.moon import moon_tile
from mothwatch.dashboard.screens.health import COLUMNS, calendar_columns
from mothwatch.dashboard.selection import Selection, by_station, by_taxon, named_by_reviewers_alone
from mothwatch.storage.browse_counts import CountsReader
from mothwatch.storage.home import open_home
from tests.dashboard.homes import manual, night, tabled

NIGHTS = [
    {"night": 0},
    {"night": 1},
    {"night": 2, "status": "unusable"},
    {"night": 3, "status": "partial"},
    {"night": 4, "species_named": False},
    {"night": 5, "checklist": "xestia"},
]
ABUNDANCE = [
    (0, "Noctua pronuba", "species", 1),
    (0, "Noctua", "genus", 2),
    (0, "Xestia c-nigrum", "species", 4),
    (0, "Noctuidae", "family", 8),
    (0, "Lepidoptera", "order", 16),
    (3, "Noctua pronuba", "species", 100),
    (4, "Lepidoptera", "order", 5),
]


@pytest.fixture
def home(tmp_path):
    return tabled(tmp_path, NIGHTS, ABUNDANCE)


@pytest.mark.parametrize(
    ("taxon", "exact", "expected"),
    [
        ("Noctua pronuba", False, [1, 0, None, 100, None, None]),
        ("Xestia c-nigrum", False, [4, 0, None, 0, None, 0]),
        ("Noctua", False, [3, 0, None, 100, None, None]),
        ("Noctua", True, [2, 0, None, 0, None, None]),
        ("Noctuidae", False, [15, 0, None, 100, None, 0]),
        ("Lepidoptera", False, [31, 0, None, 100, 5, 0]),
        ("Lepidoptera", True, [16, 0, None, 0, 5, 0]),
    ],
)
def test_a_taxon_includes_all_below_it_and_is_zero_only_where_it_could_be_named(home, taxon, exact, expected):
    np.testing.assert_array_equal(CountsReader(home).read().nightly(taxon, exact), np.array(expected, float))


def test_means_rest_on_complete_nights_alone(home):
    nights = Selection("Noctua pronuba").nights(CountsReader(home).read())
    [month] = tally(nights, "M", apart=False).to_dict("records")
    assert (month["moths_per_night"], month["moths_per_partial_night"]) == (0.5, 100)
    assert [month[state] for state in ("complete", "partial", "unusable", "unnameable")] == [2, 1, 1, 2]
    assert by_station(nights).to_dict("records") == [
        {"station": "a", "nights": 2, "moths": 1, "per_night": 0.5}
    ]


def test_a_name_that_only_reviewers_could_give_is_a_lower_bound_and_in_no_mean(tmp_path):
    home = tabled(tmp_path, NIGHTS, [*ABUNDANCE, (4, "Noctua pronuba", "species", 9)])
    selection = Selection("Noctua pronuba")
    nights = selection.nights(CountsReader(home).read())
    assert named_by_reviewers_alone(nights).tolist() == [9]
    [month] = tally(nights, "M", apart=False).to_dict("records")
    assert (month["moths_per_night"], month["least_per_unnameable_night"]) == (0.5, 4.5)
    assert by_station(nights)["per_night"].tolist() == [0.5]
    assert summaries.moths_tile(selection, nights).value == "110"


def test_manual_counts_stand_beside_the_cameras_without_hiding_their_unnamed(home):
    manual(home, ("A", night(0), "Large Yellow Underwing", 900), ("a", night(0), "Some Moth", 50))
    counts = CountsReader(home).read()
    selection = Selection(start=night(0), end=night(0))
    nights = selection.nights(counts)
    assert list(tally(nights, "D", apart=True)["moths_per_night"]) == [31, 950]
    assert by_taxon(counts, nights, "Noctua").set_index("taxon")["moths"].to_dict() == {
        "Noctua pronuba": 901,
        "Noctua": 2,
    }
    assert summaries.unnamed_tile(selection, nights).value == "52%"
    assert np.isnan(counts.nightly("Some Moth")[:6]).all()


def test_a_winter_moth_is_not_new_on_new_year(tmp_path):
    days = [date(2022, 1, 1) + timedelta(days=number) for number in range(735)]
    winter = [("a", day, "Winter one", 5) for day in days if day.month in (11, 12, 1)]
    home = open_home(tmp_path)
    manual(
        home,
        *(("a", day, "", 0) for day in days),
        *winter,
        *(("a", day, "Steady one", 1) for day in days),
        ("b", days[-2], "Newcomer one", 1),
    )
    counts = CountsReader(open_home(tmp_path)).read()

    def firsts(day):
        return [
            (row.taxon, row.station, row.night.date(), row.ever)
            for row in first_records(counts, day).itertuples()
        ]

    assert firsts(days[-1]) == [("Newcomer one", "b", days[-2], True)]
    assert firsts(date(2023, 11, 5)) == [("Winter one", "a", date(2023, 11, 1), False)]


@pytest.mark.parametrize(
    ("evening", "lit", "phase"),
    [(date(2024, 4, 8), "0%", "new moon"), (date(2025, 3, 13), "100%", "full moon")],
    ids=["solar eclipse", "lunar eclipse"],
)
def test_the_moon(evening, lit, phase):
    tile = moon_tile(evening, 52)
    assert tile.value.endswith(f">{lit}") and phase in tile.note


@given(
    st.sets(st.dates(date(2020, 1, 1), date(2021, 1, 1)), max_size=60),
    st.dates(date(2020, 1, 1), date(2022, 1, 1)),
)
def test_the_calendar_skips_no_night_that_ran(ran, end):
    columns = calendar_columns(ran, end)
    days = [day for day in columns if day]
    assert days == sorted(set(days)) and days[-1] == end and len(columns) <= COLUMNS + 1
    assert {day for day in ran if days[0] <= day <= end} <= set(days)


@given(st.text(min_size=1), st.lists(st.text(min_size=1), min_size=1, max_size=3))
def test_any_name_survives_an_address(taxon, stations):
    address = urlsplit(Selection(taxon, tuple(stations), exact=True).link())
    assert address.path == "/moths"
    assert parse_qs(address.query) == {"taxon": [taxon], "exact": ["yes"], "station": stations}


@given(st.floats(1e-6, 1e6))
def test_a_small_rate_never_reads_as_zero(rate):
    assert float(wording.number(rate).replace(",", "")) == pytest.approx(rate, rel=0.051)
