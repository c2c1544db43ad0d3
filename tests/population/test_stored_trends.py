import io

import dagster as dg
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mothwatch.orchestration import trend_asset
from mothwatch.orchestration.assets import night_assets
from mothwatch.pipeline.captures.clock import FIRST_NIGHT
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.simulation.seasons import SeasonsPlan
from mothwatch.storage.database import insert, writing
from mothwatch.storage.home import create_home, open_home
from mothwatch.storage.imported_counts import import_counts
from mothwatch.storage.simulated_history import add_simulated_history
from mothwatch.storage.trend_file import trend_file
from mothwatch.storage.trend_updates import update_trends
from mothwatch.storage.trends import read_flight_curves, read_trends
from tests.population.surveys import MOTH, catch

USUAL = {
    "status": "complete",
    "deployment": 1,
    "model_fingerprint": "first",
    "species_named": True,
    "trigger": "timed",
    "interval_seconds": 10.0,
    "hours": 8.0,
}


def publish(home, rows, **nights):
    """As if a camera had counted these."""
    described = rows[["station", "night"]].assign(**{**USUAL, **nights})
    caught = rows.loc[rows["count"] > 0, ["station", "night", "taxon", "count"]]
    with writing(home) as connection:
        insert(connection, "stations", pa.table({"station": rows["station"].unique().tolist()}))
        insert(connection, "nights", pa.Table.from_pandas(described, preserve_index=False))
        abundance = caught.rename(columns={"count": "individuals"}).assign(rank="species")
        insert(connection, "abundance", pa.Table.from_pandas(abundance, preserve_index=False))


def trend(home, stations=None, taxon=MOTH):
    update_trends(home)
    return read_trends(home, stations).table.set_index("taxon").loc[taxon]


@pytest.mark.parametrize(
    "change",
    [
        {"model_fingerprint": "second"},
        {"deployment": 2},
        {"checklist": "short"},
        {"interval_seconds": 600.0},
        {"hours": 4.0},
        {"trigger": "mixed"},
    ],
    ids=["model", "lamp or camera", "checklist", "interval", "hours", "trigger"],
)
def test_a_new_setup_is_no_trend(home, change):
    publish(home, catch("a", "2010-01-01", "2016-07-10", 2000))
    publish(home, catch("a", "2016-07-11", "2021-12-31", 600), **change)
    alone = trend(home)
    assert alone["class"] == "stable"
    assert alone["seasons"] == 6 and "reprocessing" in alone["note"]
    publish(home, catch("b", "2010-01-01", "2021-12-31", 2000))
    assert trend(home)[["seasons", "class"]].tolist() == [12, "stable"]
    assert trend(home, ["a"])[["seasons", "class"]].tolist() == [6, "stable"]


def test_a_real_fall_shows_although_hours_follow_the_sunset_and_the_interval_jitters(home):
    rows = catch("a", "2010-01-01", "2021-12-31", lambda nights: 2000 * (nights.year < 2017))
    hours = 11 + 6 * np.cos(2 * np.pi * (rows["night"].dt.day_of_year + 10) / 365)
    publish(home, rows, hours=hours, interval_seconds=10.0 + rows.index % 2)
    assert trend(home)[["seasons", "class"]].tolist() == [12, "strong decrease"]


@pytest.mark.parametrize("flaw", [{"status": "partial"}, {"status": "unusable"}, {"trigger": "motion"}])
def test_flawed_nights_are_missing_and_reported(home, mothwatch, flaw):
    rows = catch("a", "2010-01-01", "2021-12-31", 2000)
    flawed = (rows["night"].dt.year > 2015) & (rows.index % 2 == 0)
    publish(home, rows[~flawed])
    publish(home, rows[flawed].assign(count=0), **flaw)
    assert trend(home)[["seasons", "class"]].tolist() == [12, "stable"]
    assert read_trends(home).left_out.to_numpy().tolist() == [["a", *flaw.values(), flawed.sum()]]
    assert "Nights left out" in mothwatch("trends", "--csv").stderr


def test_a_trap_beside_a_camera_is_a_series_of_its_own(home):
    publish(home, catch("a", "2016-01-01", "2021-12-31", 3000))
    import_counts(home, pa.Table.from_pandas(catch("A", "2010-01-01", "2017-12-31", 400)), "trap")
    assert trend(home, ["a"])[["seasons", "class"]].tolist() == [12, "stable"]


def test_any_set_of_stations(home, mothwatch):
    publish(home, catch("up", "2010-01-01", "2021-12-31", lambda nights: 300 * 1.1 ** (nights.year - 2010)))
    publish(
        home, catch("O'Neil", "2010-01-01", "2021-12-31", lambda nights: 900 * 0.9 ** (nights.year - 2010))
    )
    assert trend(home, ["up"])["yearly_factor"] == pytest.approx(1.1, abs=0.015)
    table = pd.read_csv(io.StringIO(mothwatch("trends", "--csv", "--station", "o'neil").stdout))
    assert table["yearly_factor"].tolist() == pytest.approx([0.9, 0.9], abs=0.015)
    pd.testing.assert_frame_equal(read_trends(home, ["up", "O'Neil"]).table, read_trends(home).table)
    with pytest.raises(MothwatchError, match="no counts of a station down"):
        mothwatch("trends", "--station", "down")


def test_trends_know_when_they_are_stale_and_a_new_night_refits_one_season(home):
    rows = catch("a", "2010-01-01", "2021-07-20")
    publish(home, rows[:-1])
    assert read_trends(home).stale
    assert update_trends(home).curves_fitted == 12
    assert not read_trends(home).stale and update_trends(home) is None
    publish(home, rows[-1:])
    assert read_trends(home).stale
    update = update_trends(home)
    assert (update.curves_fitted, update.curves_kept) == (1, 11)
    stepwise = read_trends(home)
    trend_file(home).write_bytes(b"torn")
    assert update_trends(home).curves_fitted == 12
    pd.testing.assert_frame_equal(stepwise.indices, read_trends(home).indices)
    import_counts(home, pa.Table.from_pandas(rows[-1:]), "trap")
    assert read_trends(home).stale


def test_flight_curves_peak_with_the_flight(home):
    publish(home, catch("a", "2019-07-01", "2021-06-30", peak=10))
    update_trends(home)
    curves = read_flight_curves(home, MOTH)
    assert curves.groupby("label")["share"].sum().to_dict() == pytest.approx({"2019/20": 1, "2020/21": 1})
    peak = curves.loc[curves.query("season == 2019")["share"].idxmax(), "date"]
    assert abs(peak - pd.Timestamp("2020-01-10")) <= pd.Timedelta(days=5)
    assert read_flight_curves(home, "Nothing").empty


def test_homes_with_little_or_nothing(home, mothwatch, tmp_path):
    absent = open_home(tmp_path / "absent")
    assert update_trends(absent) is None and read_trends(absent).table.empty and not absent.path.exists()
    result = mothwatch("trends", "--csv")
    assert {"taxon", "seasons", "yearly_factor", "low", "high", "class"} <= set(result.stdout.split(","))
    assert "no counts" in result.stderr
    publish(home, catch("a", "2021-07-19", "2021-07-19", 0))
    assert "no counts" in mothwatch("trends").stdout
    publish(home, catch("a", "2021-07-20", "2021-07-20", taxon="[b]=1+1"))
    shown = mothwatch("trends").stdout
    assert "[b]=1+1" in shown and "Too few seasons" in shown


def test_the_asset_follows_abundance(home):
    publish(home, catch("a", "2020-01-01", "2021-12-31"))
    resources = {"home": trend_asset.home_from_environment, "run": dg.ResourceDefinition.none_resource()}
    defs = dg.Definitions([night_assets(FIRST_NIGHT), trend_asset.trends], resources=resources)
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_asset_graph().get(dg.AssetKey("trends")).parent_keys == {dg.AssetKey("abundance")}
    assert dg.materialize([trend_asset.trends], resources=resources).success
    found = read_trends(home)
    assert not found.stale and found.table["seasons"].tolist() == [2, 2]


def test_a_simulated_history_goes_only_into_a_simulated_home(home, tmp_path):
    planted = {"Ficta cadens": 0.8, "Ficta surgens": 1.2}
    with pytest.raises(MothwatchError, match="not a simulated home"):
        add_simulated_history(home, ["a"], planted)
    demo = create_home(tmp_path / "demo", simulated=True)
    add_simulated_history(demo, list("abcd"), planted, SeasonsPlan(year_spread=0.15))
    found = read_trends(demo)
    assert not found.stale and len(found.indicator) == 12
    assert found.table.set_index("taxon").loc[list(planted), "class"].tolist() == [
        "strong decrease",
        "strong increase",
    ]
