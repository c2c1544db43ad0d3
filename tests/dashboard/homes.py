"""Simulated homes to look at."""

import io
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from PIL import ExifTags, Image

from mothwatch.pipeline.simulation.seasons import SeasonsPlan
from mothwatch.storage.browse_counts import ALL_MOTHS
from mothwatch.storage.database import insert, writing
from mothwatch.storage.home import create_home
from mothwatch.storage.imported_counts import import_counts
from mothwatch.storage.observations import Observation, save_observation
from mothwatch.storage.simulated_history import add_simulated_history
from tests.orchestration.scenes import EVENING, ONE_MOTH, THREE_MOTHS, Site, encoded, scene

AWKWARD = ["=1+1", "<b>x</b>", "![](x)", "O'Neil", "a|b", "../x", "a&b=%{x} #1"]
FALLING, RISING, LEVEL = "Noctua pronuba", "Xestia c-nigrum", "Biston betularia"
FIRST_NIGHT = EVENING.date()
MEADOW, ONEIL = "meadow", "O'Neil & sons"
FOREST, LATITUDE, LONGITUDE = "forest", 9.16437, -79.83719
IN_ENGLAND = {1: "N", 2: (52.0, 24.0, 36.0), 3: "W", 4: (1.0, 30.0, 45.0)}


def manual(home, *rows):
    """Each row is a station, night, taxon and count."""
    names = ("station", "night", "taxon", "count")
    import_counts(home, pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows]), "test")


def network(folder):
    """The meadow's nights are: moths, a true zero, missing, dark, moths, and cut short."""
    create_home(folder / "home", simulated=True)
    site = Site(folder)
    site.put("stations.csv", f"station,latitude,longitude,timezone\n{MEADOW},52.2,0.1,Europe/London\n")
    site.night(THREE_MOTHS, 4, day=0, station=MEADOW, seconds=1800)
    site.night((), 4, day=1, station=MEADOW, seconds=1800)
    for frame, path in enumerate(site.night((), 4, day=3, station=MEADOW, seconds=1800)):
        path.write_bytes(encoded(np.full((540, 960, 3), frame, np.uint8)))
    site.night([(2, 200, 400, 50)], 4, day=4, station=MEADOW, seconds=1800)
    site.night([(6, 800, 120, 0)], 1, day=5, station=MEADOW)
    site.night(THREE_MOTHS, 3, day=5, station=ONEIL)
    assert site.run().succeeded
    manual(site.home, *((name, date(2020, 7, 1), name, 7) for name in AWKWARD))
    plan = SeasonsPlan(last_season=2023, seasons=10, moths=(200, 300), year_spread=0.1)
    add_simulated_history(site.home, [MEADOW, "wood"], {FALLING: 0.8, RISING: 1.2, LEVEL: 1.0}, plan)
    return site


def abroad(folder):
    """Three species on three nights at a place where the model names nothing."""
    create_home(folder / "home", simulated=True)
    site = Site(folder)
    site.put(
        "stations.csv",
        f"station,latitude,longitude,timezone\n{FOREST},{LATITUDE},{LONGITUDE},America/Panama\n",
    )
    for day in range(3):
        moths = [
            (specimen + (day + place) % 2, 130 + 230 * place, 140 + 260 * row, 70 * (day + place))
            for row, specimens in enumerate([(0, 0, 0, 4), (4, 8)])
            for place, specimen in enumerate(specimens)
        ]
        for frame in range(3):
            time = EVENING + timedelta(days=day, minutes=frame)
            site.put(f"{FOREST}/{LATITUDE}N_{time:%Y%m%d%H%M%S}.jpg", moths=moths)
    site.put(f"{FOREST}/{LATITUDE}N_undated.jpg")
    assert site.run().succeeded
    return site


def photo(moths=ONE_MOTH, gps=None, taken=None):
    """A close-up with all that a phone hides in it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Secret Phone"
    if gps:
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps)
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    image, buffer = Image.fromarray(scene(moths)[140:260, 240:360]).resize((360, 360)), io.BytesIO()
    image.save(buffer, "JPEG", exif=exif, comment="Secret comment", xmp=b"<x>Secret XMP</x>")
    return buffer.getvalue()


def observe(home, latitude, longitude):
    """An unnamed moth, another one at each latitude."""
    place = {"latitude": latitude, "longitude": longitude, "box": (0, 0, 9, latitude)}
    unnamed = Observation(
        observer="reviewer", day=FIRST_NIGHT, taxon=ALL_MOTHS, suggestions=(), model="", encoder="", **place
    )
    return save_observation(home, unnamed, photo(), photo(), np.zeros(2, np.float16))


def tabled(folder, nights, abundance):
    """A home with these rows alone. Nights are given by number, and the model knows three species."""
    home = create_home(folder)
    usual = {"station": "a", "status": "complete", "model_fingerprint": "m", "species_named": True}
    usual |= {"frames": 9, "checklist": None}
    classes = [("Noctua pronuba", "Noctua"), ("Noctua comes", "Noctua"), ("Xestia c-nigrum", "Xestia")]
    tables = {
        "stations": [{"station": "a"}],
        "nights": [usual | row | {"night": night(row["night"])} for row in nights],
        "abundance": [
            {"station": "a", "night": night(day), "taxon": taxon, "rank": rank, "individuals": moths}
            for day, taxon, rank, moths in abundance
        ],
        "model_taxa": [
            {
                "model_fingerprint": "m",
                "taxon": name,
                "rank": "species",
                "genus": genus,
                "family": "Noctuidae",
            }
            for name, genus in classes
        ],
        "checklists": [{"checklist": "xestia", "taxon": "Xestia c-nigrum"}],
    }
    with writing(home) as connection:
        for name, rows in tables.items():
            insert(connection, name, pa.Table.from_pylist(rows))
    return home


def night(number):
    return FIRST_NIGHT + timedelta(days=number)
