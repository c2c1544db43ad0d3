import pandas as pd
import pytest

from mothwatch.pipeline.errors import MothwatchError


def test_counts_keep_zeros_drop_unusable_nights_and_say_who_named_them(export, site):
    rows = pd.read_parquet(export("parquet", "--station", "=1+1", "--to", "2024-06-30"))
    totals = rows.groupby(["identified_by", rows["night"].astype(str)])["individuals"].sum().to_dict()
    (moths,) = site.column(
        "SELECT sum(individuals) FROM abundance WHERE station = '=1+1' AND night = '2024-06-01'"
    )
    assert moths > 0
    assert totals == {
        ("human", "2024-06-01"): 4,
        ("machine", "2024-06-01"): moths,
        ("machine", "2024-06-02"): 0,
    }
    assert not rows["simulated"].any()


def test_an_unusable_night_is_missing_in_the_table_of_nights(export):
    nights = pd.read_csv(export("csv", "--table", "nights", "--from", "2024-06-02", "--to", "2024-06-03"))
    assert nights["status"].tolist() == ["complete", "unusable"]
    assert nights["moths"].fillna(-1).tolist() == [0, -1]
    assert nights["model_fingerprint"].notna().all()


@pytest.mark.parametrize("table", ["counts", "nights", "individuals", "trends", "indices", "indicator"])
def test_every_table_says_that_it_is_simulated_in_both_formats(export, simulated, table):
    text, parquet = (
        pd.read_csv(export("csv", "--table", table)),
        pd.read_parquet(export("parquet", "--table", table)),
    )
    assert text.shape == parquet.shape
    assert text["simulated"].all() and "Simulated" in export.said
    assert len(text) or table == "indicator"


def test_names_stay_text(export):
    rows = pd.read_csv(export("csv"))
    assert {"'=1+1", "../x", "O'Neil..b"} <= set(rows["station"])
    assert {"'@SUM(A1)", '<b>"x", y</b>'} <= set(rows["taxon"])
    assert rows["longitude"].min() == -79.84613


def test_coarse_coordinates(export):
    rows = pd.read_parquet(export("parquet", "--coarsen", "0.1")).fillna({"latitude": -1, "longitude": -1})
    assert set(zip(rows["station"], rows["latitude"], rows["longitude"], strict=True)) == {
        ("=1+1", 52.5, 13.4),
        ("O'Neil..b", 9.2, -79.8),
        ("../x", 51.5, 0),
        ("nowhere", -1, -1),
    }


def test_refusals_write_nothing(export, home, tmp_path):
    database = (home / "mothwatch.duckdb").read_bytes()
    for options, out, cause in [
        ((), home / "mothwatch.duckdb", "own results"),
        ((), tmp_path, "written as a file"),
        ((), tmp_path / "x.xlsx", "call it x.csv"),
        (("--station", "elsewhere"), tmp_path / "x.csv", "no counts of a station elsewhere"),
        (("--from", "2026-01-01"), tmp_path / "x.csv", "no such nights"),
        (("--table", "trends", "--from", "2001-01-01"), tmp_path / "x.csv", "every season"),
    ]:
        with pytest.raises(MothwatchError, match=cause):
            export("csv", *options, out=out)
    assert list(tmp_path.iterdir()) == [home]
    assert (home / "mothwatch.duckdb").read_bytes() == database
