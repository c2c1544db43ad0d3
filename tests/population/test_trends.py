import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mothwatch.pipeline.population import flight_curves
from mothwatch.pipeline.population.analysis import analyse
from mothwatch.pipeline.population.slopes import classify
from mothwatch.pipeline.simulation.seasons import SeasonsPlan, simulate_seasons
from mothwatch.pipeline.vision.taxonomy import Taxon
from tests.population.surveys import MOTH, catch, result_of, survey_of


def test_missing_nights_are_not_zeros():
    nights = catch("a", "2010-01-01", "2021-12-31", 3000)
    effort = 1 - 0.06 * (nights["night"].dt.year - 2010)
    trend, indices = result_of(nights[np.random.default_rng(0).random(len(nights)) < effort])
    assert indices["moths"].iloc[-1] < 1300
    assert indices["index"].to_numpy() == pytest.approx(3000, rel=0.1)
    assert trend["class"] == "stable"


def test_a_season_that_is_half_over_is_not_half_as_good():
    _, indices = result_of(catch("a", "2018-01-01", "2021-07-15", 3000))
    assert indices.loc[2021, "share"] == pytest.approx(0.43, abs=0.03)
    assert indices.loc[2021, "index"] == pytest.approx(3000, rel=0.1)


def test_a_series_that_sampled_under_a_tenth_of_the_flight_is_left_out():
    _, indices = result_of(catch("a", "2018-01-01", "2021-06-15"))
    assert list(indices.index) == [2018, 2019, 2020]


def test_better_lamps_at_one_station_after_another_are_no_trend():
    parts = []
    for station, change in {"a": "2013-07-20", "b": "2015-03-01", "c": "2018-08-02"}.items():
        parts.append(catch(station, "2010-01-01", pd.Timestamp(change) - pd.Timedelta(days=1), 500))
        parts.append(catch(station, change, "2021-12-31", 2500, setup="new lamp"))
    trend, _ = result_of(*parts)
    assert (trend["seasons"], trend["class"]) == (12, "stable")
    assert trend["yearly_factor"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("changes", [("2017-01-01",) * 2, ("2017-07-19",) * 2, ("2017-07-18", "2017-07-21")])
def test_no_trend_crosses_a_change_at_all_stations(changes):
    parts = []
    for station, change in zip("ab", changes, strict=True):
        parts.append(catch(station, "2010-01-01", pd.Timestamp(change) - pd.Timedelta(days=1), 500))
        parts.append(catch(station, change, "2021-12-31", 2500, setup="new model"))
    trend, indices = result_of(*parts)
    assert trend["class"] == "stable"
    assert trend["first_season"] == 2010 and trend["last_season"] <= 2017
    assert "reprocessing" in trend["note"]
    assert indices.loc[[2016, 2018], "stretch"].tolist() == [1, 2]


def test_a_model_that_cannot_name_a_species_does_not_make_it_vanish():
    trend, _ = result_of(
        catch("a", "2010-01-01", "2021-12-31"),
        catch("b", "2010-01-01", "2015-12-31"),
        catch("b", "2016-01-01", "2021-12-31", setup="another fauna", taxon="Lepidoptera"),
    )
    assert trend["class"] == "stable"


@pytest.mark.parametrize("last_year", [2012, 2015, 2018])
def test_a_species_that_vanishes_declines(last_year):
    trend, indices = result_of(
        *(catch(name, "2010-01-01", "2021-12-31", lambda n: 60 * (n.year <= last_year)) for name in "ab")
    )
    assert trend["class"] == "strong decrease"
    assert trend["note"] == f"Not caught since {last_year}."
    assert 0 == indices.loc[2021, "low"] < indices.loc[2021, "index"] < indices.loc[2021, "high"] < 4


def test_thinly_sampled_empty_seasons_do_not_rise_above_those_with_a_catch():
    nights = catch("a", "2010-01-01", "2021-12-31", lambda n: 2 * (n.year <= 2015))
    _, indices = result_of(nights[(nights["night"].dt.year <= 2015) | (nights.index % 7 == 0)])
    assert indices.loc[2016:, "index"].max() < indices.query("moths > 0")["index"].min()


def test_one_moth_in_forty_seasons_is_not_a_stable_population():
    nights = catch("a", "1980-01-01", "2019-12-31", 0)
    nights.loc[nights["night"] == "2000-07-01", "count"] = 1
    trend, _ = result_of(nights)
    assert trend["class"] == "uncertain"
    assert "Too few moths" in trend["note"]


@pytest.mark.parametrize("peak", [350, 5, 30])
def test_seasons_do_not_cut_a_flight_at_new_year(peak):
    def boom_and_bust(nights):
        return np.where((nights - pd.Timedelta(days=182)).year % 2, 4000, 1000)

    _, indices = result_of(catch("a", "2010-07-01", "2016-06-30", boom_and_bust, peak=peak))
    assert indices["label"].iloc[0] == "2010/11"
    assert indices["index"].to_numpy() == pytest.approx([1000, 4000] * 3, rel=0.1)


@pytest.mark.parametrize(
    ("seasons", "has_slope", "has_class", "provisional"),
    [(1, False, False, False), (4, True, False, False), (5, True, True, True), (10, True, True, False)],
)
def test_few_seasons_show_what_they_can(seasons, has_slope, has_class, provisional):
    trend, indices = result_of(catch("a", "2010-01-01", f"{2009 + seasons}-12-31"))
    assert len(indices) == trend["seasons"] == seasons
    assert (pd.notna(trend["high"]), pd.notna(trend["class"])) == (has_slope, has_class)
    assert trend["provisional"] == provisional
    assert has_class or "Too few seasons" in trend["note"]


def test_genus_family_and_all_moths_hold_everything_below_them():
    taxa = [
        Taxon(label="", name=MOTH, genus="Noctua", family="Noctuidae"),
        Taxon(label="", name="Noctua", rank="genus", genus="Noctua", family="Noctuidae"),
        Taxon(label="", name="Noctuidae", rank="family", family="Noctuidae"),
        Taxon(label="", name="Lepidoptera", rank="order"),
    ]
    night = pd.DataFrame({"taxon": [taxon.name for taxon in taxa], "count": [1, 10, 100, 1000]})
    night = night.assign(station="a", setup="one", night=pd.Timestamp("2020-07-01"))
    table = analyse(survey_of(night, taxa=taxa)).trends.table.set_index("taxon")
    assert table["moths"].to_dict() == {MOTH: 1, "Noctua": 11, "Noctuidae": 111, "Lepidoptera": 1111}


def test_chance_findings_among_many_taxa_are_not_called_trends():
    survey = simulate_seasons(list("abc"), {f"Taxon {i}": 1.0 for i in range(150)})
    table = analyse(survey).trends.table.query("rank == 'species'")
    assert ((table["low"] > 1) | (table["high"] < 1)).sum() >= 3
    assert not table["class"].str.contains("crease").any()


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1.06, 1.2, "strong increase"),
        (1.01, 1.04, "moderate increase"),
        (0.8, 0.94, "strong decrease"),
        (0.8, 0.99, "moderate decrease"),
        (0.96, 1.04, "stable"),
        (0.94, 1.01, "uncertain"),
    ],
)
def test_classes(low, high, expected):
    assert classify(low, high) == expected


def test_one_new_night_fits_only_its_own_season(monkeypatch):
    nights = catch("a", "2010-01-01", "2021-08-01")
    before = analyse(survey_of(nights[:-1]))
    afresh = analyse(survey_of(nights))
    fitted = []
    fit_curve = flight_curves.fit_curve

    def spy(by_series, by_day, sampled):
        fitted.append(by_series.tolist())
        return fit_curve(by_series, by_day, sampled)

    monkeypatch.setattr(flight_curves, "fit_curve", spy)
    after = analyse(survey_of(nights), before.fits)
    this_season = nights.loc[nights["night"].dt.year == 2021, "count"].sum()
    assert {totals[0] for totals in fitted if len(totals) == 1} == {this_season}
    pd.testing.assert_frame_equal(after.trends.indices, afresh.trends.indices)


def test_the_indicator_is_the_geometric_mean_of_the_species():
    planted = {f"Taxon {i}": 0.9 + i / 200 for i in range(21)}
    trends = analyse(simulate_seasons(list("abcd"), planted, SeasonsPlan(moths=(100, 300)))).trends
    logs = np.log(trends.indices.pivot(index="season", columns="taxon", values="index")[list(planted)])
    mean = np.exp(logs.mean(axis=1))
    assert trends.indicator["indicator"].to_numpy() == pytest.approx(100 * mean / mean.iloc[0])
    last = trends.indicator.iloc[-1]
    assert last["low"] < 100 * 0.95**11 < last["high"] < 100
    assert last["taxa"] == 21


def test_the_indicator_ignores_a_species_that_joins_and_stops_at_a_break():
    old = [catch("a", "2010-01-01", "2015-12-31", 3000, taxon=name) for name in "xy"]
    joins = catch("b", "2013-01-01", "2015-12-31", 90000, taxon="z")
    new = [catch("a", "2016-01-01", "2018-12-31", 9000, setup="new", taxon=name) for name in "xy"]
    indicator = analyse(survey_of(*old, joins, *new)).trends.indicator
    assert indicator["stretch"].tolist() == [1] * 6 + [2] * 3
    assert indicator["indicator"].to_numpy() == pytest.approx(100, rel=0.08)


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(0, 2500), st.sampled_from([0, 1, 2, 40, 100_000])),
        min_size=1,
        max_size=80,
    )
)
@example([("a", 0, 1_000_000), ("a", 910, 0), ("c", 910, 1), ("c", 1276, 0)])
def test_any_counts_give_finite_results(records):
    rows = pd.DataFrame(records, columns=["station", "day", "count"])
    rows = rows.assign(setup="one", taxon=MOTH, night=pd.to_datetime(rows["day"], unit="D"))
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        trends = analyse(survey_of(rows)).trends
    assert np.isfinite(trends.indices[["index", "low", "high"]]).all(axis=None)
    assert (MOTH in set(trends.table["taxon"])) == rows["count"].any()


def test_the_indicator_does_not_hang_on_a_season_that_few_species_have():
    many = [catch("a", "2011-01-01", "2015-12-31", 3000, taxon=name) for name in "vwxyz"]
    few = [
        catch("b", "2010-01-01", "2015-12-31", lambda n: np.where(n.year > 2010, 3000, 30), taxon=t)
        for t in "pq"
    ]
    indicator = analyse(survey_of(*many, *few)).trends.indicator
    assert indicator["season"].tolist() == [2011, 2012, 2013, 2014, 2015]
    assert indicator["indicator"].to_numpy() == pytest.approx(100, rel=0.08)
