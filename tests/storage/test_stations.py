from datetime import date, datetime

import pytest

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.naming import names_on_checklist
from mothwatch.storage.models import model_taxa
from mothwatch.storage.network import read_network
from mothwatch.storage.sources import open_source
from mothwatch.storage.station_sheets import read_checklist, read_corrections, read_stations


def network(folder, files, known=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return read_network(open_source(str(folder)), known or {})


def test_later_rows_start_deployments_and_inherit():
    text = "Our sites\nStation;Lat;Long;Time zone;since;lamp\n"
    text += "A;;;;15.05.2024;LED\nA;9,16;79,84 W;america/panama;;UV\n"
    first, second = read_stations(text.encode(), "s.csv")["a"].deployments
    assert (first.since, first.lamp, second.since, second.lamp) == (None, "UV", date(2024, 5, 15), "LED")
    assert (second.latitude, second.longitude, second.timezone) == (9.16, -79.84, "America/Panama")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,91,0,,", "outside"),
        ("a,51°30',0,,", "decimal degrees"),
        ("a,5,,,", "both"),
        ("a,,,Mars,", "no time zone"),
        ("a,,,,UTC", "needs"),
        (",1,1,,", "name is missing"),
        ("b,1,1,,", "twice"),
    ],
)
def test_mistakes_are_named(row, message):
    with pytest.raises(MothwatchError, match=f"s.csv, line 3: .*{message}"):
        read_stations(f"station,latitude,longitude,timezone,clock\nb,2,2,,\n{row}".encode(), "s.csv")


def test_a_misspelled_heading_is_not_ignored():
    with pytest.raises(MothwatchError, match="call it timezone"):
        read_stations(b"station,notes,timzone\na,,UTC", "s.csv")


def test_corrections_by_nights_or_by_a_reading():
    text = "station,from,to,add_hours,camera_time,true_time\na,2024-06-01,2024-06-02,-1,,\n"
    text += "b,1970-01-01 00:00,1970-02-01 00:00,,1970-01-01 01:00,1970-01-01 01:30"
    (a,), (b,) = read_corrections(text.encode(), "c.csv").values()
    assert (a.start, a.end, a.seconds) == (datetime(2024, 6, 1, 12), datetime(2024, 6, 3, 12), -3600)
    assert (b.start, b.seconds) == (datetime(1970, 1, 1), 1800)


@pytest.mark.parametrize(
    "text",
    [
        "Noctua pronuba\nXestia baja\n",
        "Species list\nEnglish;Scientific name\nx;Xestia baja\ny;Noctua pronuba",
        "Noctua pronuba;Large Yellow Underwing\nXestia baja;Dotted Clay",
        "Scientific name,Species\nXestia baja,Dotted Clay\nNoctua pronuba,Large Yellow Underwing",
        "My moths\ntaxon\nXestia baja\nNoctua pronuba",
    ],
)
def test_checklists(text):
    assert read_checklist(text.encode(), "c.csv") == ("Noctua pronuba", "Xestia baja")


def test_a_bare_checklist_may_have_a_title_and_authors():
    names = read_checklist(b"Species of the heath\nNoctua pronuba (Linnaeus, 1758)\nXestia baja", "c.csv")
    assert names_on_checklist(model_taxa(), frozenset(names)) >= {"Noctua pronuba", "Xestia"}


def test_a_checklist_whose_names_are_not_found_is_refused():
    with pytest.raises(MothwatchError, match="no header row with the column taxon"):
        read_checklist(b"Familie,Art\nNoctuidae,Noctua pronuba", "c.csv")


@pytest.mark.parametrize(
    ("files", "stations"),
    [
        (["a/x/1.jpg", "b/1.jpg", "map.png", ".trash/1.jpg"], ["a", "b"]),
        (["20240601220000.jpg", "copy/20240601220000.jpg"], ["card"]),
        (["2024-06-01/1.jpg", "2024_06_02/1.jpg", "logs/x.txt"], ["card"]),
        (["DCIM/100/DSC_1.JPG"], ["card"]),
        (["DSC_1.JPG"], ["card"]),
    ],
)
def test_which_folders_are_stations(tmp_path, files, stations):
    assert list(network(tmp_path / "card", dict.fromkeys(files, "")).stations) == stations


def test_a_stray_frame_does_not_melt_known_stations_into_one(tmp_path):
    known = network(tmp_path, {"a/1.jpg": "", "b/1.jpg": ""}).stations
    found = network(tmp_path, {"20240601220000.jpg": ""}, known)
    assert list(found.stations) == ["a", "b"]
    assert "20240601220000.jpg" in found.notices[0]


def test_settings_outlive_an_expired_sheet_and_a_typo_is_noticed(tmp_path):
    first = network(tmp_path, {"a/1.jpg": "", "Stations.csv": "station,timezone\nA,UTC+2\nbb,UTC"})
    assert "bb" in first.notices[0]
    (tmp_path / "Stations.csv").unlink()
    assert network(tmp_path, {}, first.stations).stations["a"].deployments[0].timezone == "UTC+02:00"


def test_a_checklist_must_lie_in_the_source(tmp_path):
    (tmp_path / "outside.csv").write_text("Noctua pronuba")
    with pytest.raises(MothwatchError, match="is not in"):
        network(tmp_path / "source", {"a/1.jpg": "", "stations.csv": "station,checklist\na,../outside.csv"})
