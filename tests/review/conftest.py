from datetime import date, timedelta

import pytest

from benchmarks.made_up_nights import EUROPE, made_up_night, store
from mothwatch.storage.database import reading
from mothwatch.storage.home import create_home
from mothwatch.storage.rebuild import rebuild
from mothwatch.storage.schema import TABLES
from mothwatch.storage.verdicts import Ref

PRONUBA, XESTIA, BISTON = "Noctua pronuba", "Xestia c-nigrum", "Biston betularia"
UNNAMED = "Lepidoptera"
JUNE = date(2024, 6, 1)


class Network:
    """A simulated home of made-up nights."""

    def __init__(self, home):
        self.home = home

    def night(self, visitors, day=0, station=EUROPE, **options):
        """Returns its individuals, from left to right and then by arrival."""
        evening = JUNE + timedelta(days=day)
        store(self.home, station, made_up_night(station, evening, visitors, **options))
        return self.refs(day, station)

    def refs(self, day=0, station=EUROPE):
        query = """SELECT station, night, individual FROM detections WHERE station = ? AND night = ?
                   GROUP BY ALL ORDER BY floor(min(y0 + 20) / 190), floor(min(x0 + 20) / 190), min(key)"""
        return [Ref(*row) for row in self.rows(query, station.name, JUNE + timedelta(days=day))]

    def rows(self, query, *parameters):
        with reading(self.home) as connection:
            return connection.execute(query, parameters).fetchall()

    def counts(self, table="abundance"):
        return dict(self.rows(f"SELECT taxon, sum(individuals) FROM {table} GROUP BY taxon"))

    def names(self, day=0, station=EUROPE):
        named = dict(self.rows("SELECT individual, coalesce(taxon, kind) FROM individuals"))
        return [named[ref.individual] for ref in self.refs(day, station)]

    def assert_consistent(self):
        """The tables agree with one another, and a rebuild gives the same."""
        assert self.counts() == dict(
            self.rows("SELECT taxon, count(*) FROM individuals WHERE kind = 'moth' GROUP BY 1")
        )
        boxes = self.rows("SELECT night, individual, count(*) FROM detections GROUP BY ALL ORDER BY ALL")
        assert boxes == self.rows("SELECT night, individual, frames FROM individuals ORDER BY ALL")
        tables = [table.name for table in TABLES if table.name not in ("frames", "views")]
        everything = ";".join(f"FROM {name} ORDER BY ALL" for name in tables).split(";")
        with reading(self.home) as connection:
            before = [connection.execute(query).fetchall() for query in everything]
        rebuild(self.home)
        with reading(self.home) as connection:
            assert before == [connection.execute(query).fetchall() for query in everything]


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("MOTHWATCH_MODEL", raising=False)
    return Network(create_home(tmp_path / "home", simulated=True))
