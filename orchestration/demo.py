"""The demo: a simulated network of drawn moths, taken through the real pipeline."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np

from mothwatch.orchestration.model_options import with_progress_bar
from mothwatch.orchestration.progress import progress_bar
from mothwatch.orchestration.running import run_source
from mothwatch.orchestration.runs import Report
from mothwatch.orchestration.training import TrainingRequest, train
from mothwatch.pipeline.simulation.composer import Placement
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.simulation.drawn_fixtures import draw_fixture
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens, invented_name
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.simulation.seasons import SeasonsPlan
from mothwatch.pipeline.training.views import Subject
from mothwatch.storage.home import Home
from mothwatch.storage.simulated_history import add_simulated_history
from mothwatch.storage.simulated_stations import write_night, write_portraits, write_table

# English name and planted yearly factor. One more species flies at night, unknown to the model.
SPECIES = (
    ("Make-believe Yellow", 0.86),
    ("Pretend Blue", 1.12),
    ("Sham Olive", 1.0),
    ("Fancied Delta", 0.93),
    ("Mock Footman", 1.0),
    ("Fabled Longtail", 0.78),
    ("Storybook Dart", 1.06),
    ("Paper Emerald", 0.99),
)
STATIONS = (("Demo Heath", 52.1, 5.8), ("Demo Marsh", 52.8, 6.0), ("Demo Wood", 51.6, 5.1))
NIGHTS = 3
PEAK_SPREAD = 30
PHOTOS_EACH, VIEWS_EACH = 6, 4
LAMP_ON = time(21)
WIDTH, HEIGHT = 1280, 720


def build_demo(home: Home, device: str) -> Report:
    """Everything that it draws and trains goes into the simulated home, beside the results."""
    photos, source, model = (home.path / "demo" / name for name in ("photos", "stations", "simulated"))
    _draw_photos(photos)
    train(TrainingRequest(photos, model, epochs=VIEWS_EACH, device=device), with_progress_bar)
    today = date.today()
    _draw_stations(source, [today - timedelta(days=ago) for ago in range(NIGHTS, 0, -1)])
    with progress_bar() as progress:
        report = run_source(source, home, model, device=device, progress=progress)
    factors = {invented_name(species): factor for species, (_, factor) in enumerate(SPECIES)}
    # The cameras have just seen every species, so all of them fly at about this time of year.
    day = (today.timetuple().tm_yday - PEAK_SPREAD) % 365
    seasons = SeasonsPlan(
        today.year - 1, year_spread=0.15, moths=(60, 300), peak_days=(day, day + 2 * PEAK_SPREAD)
    )
    add_simulated_history(home, [name for name, _, _ in STATIONS], factors, seasons)
    return report


def _draw_photos(folder: Path) -> None:
    specimens = drawn_specimens(len(SPECIES), PHOTOS_EACH, seed=1)
    write_portraits([(specimen.label, Subject.of_cutout(specimen).photo) for specimen in specimens], folder)
    rows = [(invented_name(species), "Fictidae", english) for species, (english, _) in enumerate(SPECIES)]
    write_table(("name", "family", "english_name"), rows, folder / "taxonomy.csv")


def _draw_stations(source: Path, evenings: Sequence[date]) -> None:
    rows = [(*station, "Europe/Amsterdam") for station in STATIONS]
    write_table(("station", "latitude", "longitude", "timezone"), rows, source / "stations.csv")
    specimens: list[Cutout] = drawn_specimens(len(SPECIES) + 1, 4, seed=2)
    nights = [(number, evening) for number in range(len(STATIONS)) for evening in evenings]
    for seed, (number, evening) in enumerate(with_progress_bar(nights, "Drawing nights", len(nights))):
        fixture = Placement(draw_fixture(np.random.default_rng(number)), 0.08 * WIDTH, 0.87 * HEIGHT, 60)
        plan = NightPlan(
            29, 900, 5 + number, 4 * 3600, WIDTH, HEIGHT, seed, (0.06, 0.11), rest=3 * 3600, hops=0
        )
        night = SimulatedNight(plan, specimens, [fixture], sheet_seed=number)
        write_night(night, source / STATIONS[number][0], datetime.combine(evening, LAMP_ON))
