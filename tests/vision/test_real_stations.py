"""The shipped model on real frames and photos that it was not trained on."""

import json

import duckdb
import pytest

from tests.commands import invoke
from tests.requirements import reference_data


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    stations = [word for name in ("mcc-september", "vermont", "cyprus") for word in ("--station", name)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOTHWATCH_HOME", str(home))
        assert invoke("run", reference_data("stations"), *stations).exit_code == 0
    with duckdb.connect(home / "mothwatch.duckdb", read_only=True) as connection:
        yield connection


def test_thirty_frames_of_the_same_moths_count_them_once(results):
    assert (
        7
        <= results.sql("SELECT sum(individuals) FROM abundance WHERE station = 'mcc-september'").fetchall()[
            0
        ][0]
        <= 13
    )


def test_an_empty_sheet_is_a_zero(results):
    assert results.sql("SELECT status <> 'unusable' FROM nights WHERE station = 'vermont'").fetchall() == [
        (True,)
    ]
    assert results.sql("FROM abundance WHERE station = 'vermont' AND individuals > 0").fetchall() == []


def test_no_screw_is_a_moth(results):
    kinds = results.execute(
        """
        SELECT i.kind FROM read_csv($labels) screw
        JOIN detections d ON d.station = 'cyprus' AND ends_with(screw.frame, d.key)
            AND (d.x0 + d.x1) / 2 BETWEEN screw.x0 AND screw.x1
            AND (d.y0 + d.y1) / 2 BETWEEN screw.y0 AND screw.y1
        JOIN individuals i USING (station, night, individual) WHERE screw.kind = 'fixture'
        """,
        {"labels": str(reference_data("station-boxes.csv"))},
    ).fetchall()
    assert len(kinds) >= 12
    assert ("moth",) not in kinds


def test_moths_are_found_and_not_misnamed():
    arguments = (reference_data("station-boxes.csv"), "--images", reference_data("stations"), "--json")
    scores = json.loads(invoke("evaluate", *arguments).stdout)
    shares = {
        name: scores[name]["count"] / scores[name]["of"]
        for name in ("named_right", "named_wrong", "false_names")
    }
    assert scores["f1_50"] >= 0.94
    assert shares["named_right"] >= 0.5
    assert shares["named_wrong"] <= 0.1
    assert shares["false_names"] <= 0.05


def test_held_out_photos_are_named_and_training_photos_are_left_out():
    scores = json.loads(invoke("evaluate", reference_data("eu-moths"), "--json").stdout)
    assert scores["photos"] == 552
    assert scores["top1"] >= 0.955
