"""The sensor's and the schedule's logic, with real files and runs, at times that the test chooses."""

import shutil
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.generated_listing import FRAMES_A_NIGHT, GeneratedListing
from mothwatch.orchestration import stretches
from mothwatch.orchestration.discovery import Cursor, Discovery
from mothwatch.orchestration.lanes import Lane, LaneRun, close_night, has_work
from mothwatch.orchestration.night_ends import end_of_night, last_ended_night
from mothwatch.orchestration.runs import Run
from mothwatch.pipeline.captures.stations import Deployment, Station
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.bucket import Bucket
from mothwatch.storage.folder import Folder
from mothwatch.storage.ledger import Ledger, read_ledger
from mothwatch.storage.models import load_model
from mothwatch.storage.network import read_network
from mothwatch.storage.record import known_stations
from tests.unattended.services import frames_by_night

AUCKLAND = "station,latitude,longitude,timezone\na,-36.8,174.7,Pacific/Auckland\n"
# Recorded as unreadable, which is all the same to discovery and takes no time.
JUNK = b"no picture"


class Daemon:
    def __init__(self, home, source, now=datetime(2024, 8, 1, tzinfo=UTC)):
        self.home, self.source, self.now, self.cursor = home, source, now, Cursor()

    def look(self, seconds=600):
        self.network = read_network(self.source, known_stations(self.home))
        Discovery(self.home, self.source, self.network, "model", self.now, self.cursor).tick(seconds)

    def waiting(self, lane):
        ledgers = {name: read_ledger(self.home, self.source, name) for name in self.network.stations}
        return [name for name, ledger in ledgers.items() if has_work(ledger, lane, self.now)]

    def run(self, lane):
        """The nights that it processed."""
        if not (stations := self.waiting(lane)):
            return []
        run = Run(self.home, self.source, load_model())
        work = LaneRun(run, lane, self.now, first_pause=30)
        work.plan(stations)
        list(run.execute())
        work.tick_off()
        return [str(one.night) for one in run.report.outcomes if not one.error]

    def settle(self):
        self.look()
        self.look()
        return sorted(night for lane in Lane for night in self.run(lane))

    def is_idle(self):
        self.look()
        self.look()
        return not any(map(self.waiting, Lane))


@pytest.fixture
def daemon(site, monkeypatch):
    monkeypatch.setattr(stretches, "FEWEST_FILES", 2)
    monkeypatch.setattr(stretches, "MOST_FILES", 7)
    return Daemon(site.home, Folder(str(site.source)))


def put_nights(site, days, layout="a/202406{day:02}22{minute:02}00.jpg"):
    for day in days:
        for minute in range(3):
            site.put(layout.format(day=day, minute=minute), JUNK + bytes([day, minute]))


@pytest.mark.parametrize("folder", ["", "2024-06-{day:02}/", "2024/06/{day:02}/", "card {minute}/"])
def test_new_late_changed_and_expired_files_lead_to_just_their_nights(site, daemon, folder):
    layout = f"a/{folder}202406{{day:02}}22{{minute:02}}00.jpg"
    put_nights(site, range(1, 9), layout)
    daemon.settle()
    assert frames_by_night(site.home) == {("a", f"2024-06-0{day}"): 3 for day in range(1, 9)}
    assert daemon.is_idle()
    site.put(layout.format(day=2, minute=7), JUNK)
    site.put(layout.format(day=4, minute=1), JUNK * 2)
    for minute in range(3):
        (site.source / layout.format(day=3, minute=minute)).unlink()
    put_nights(site, [9], layout)
    assert set(daemon.settle()) == {"2024-06-02", "2024-06-04", "2024-06-09"}
    assert sum(frames_by_night(site.home).values()) == 28
    assert daemon.is_idle()


def test_the_last_nights_do_not_wait_for_the_backlog(site, daemon):
    put_nights(site, range(1, 9))
    daemon.look()
    assert daemon.run(Lane.recent)[-1] == "2024-06-08"
    assert ("a", "2024-06-01") not in frames_by_night(site.home)
    assert "2024-06-01" in daemon.run(Lane.backlog)


@pytest.mark.parametrize(
    ("name", "exif"), [("20240601220000", {}), ("IMG_1", {"time": "2024:06:01 22:00:00"})]
)
def test_a_night_waits_for_the_morning_at_its_station(site, daemon, name, exif):
    site.put("stations.csv", AUCKLAND)
    site.put(f"a/{name}.jpg", **exif)
    daemon.now = datetime(2024, 6, 2, 7, 59, tzinfo=ZoneInfo("Pacific/Auckland")).astimezone(UTC)
    assert daemon.settle() == []
    assert daemon.is_idle()
    daemon.now += timedelta(minutes=1)
    assert daemon.settle() == ["2024-06-01"]
    site.put("a/20240602083000.jpg")
    daemon.now += timedelta(hours=1)
    assert daemon.settle() == ["2024-06-01"]
    assert frames_by_night(site.home) == {("a", "2024-06-01"): 2}


def test_the_schedule_asks_once_for_each_night_that_ends():
    station, ledger = Station(name="a", deployments=(Deployment(timezone="Asia/Kathmandu"),)), Ledger()
    ticks = (datetime(2024, 6, 1, tzinfo=UTC) + timedelta(minutes=15 * n) for n in range(192))
    asked = [f"{now:%d %H:%M}" for now in ticks if close_night(ledger, station, now)]
    assert asked == ["01 00:00", "01 02:15", "02 02:15"]
    assert has_work(ledger, Lane.recent, datetime.now(UTC))


@given(
    st.datetimes(datetime(2010, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC)),
    st.sampled_from([None, "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"]),
)
def test_the_last_ended_night_has_ended_and_the_next_has_not(now, timezone):
    station = Station(name="a", deployments=(Deployment(timezone=timezone),))
    night = last_ended_night(station, now)
    assert end_of_night(station, night) <= now.timestamp() < end_of_night(station, night + timedelta(days=1))


def test_a_failed_night_is_tried_again_after_growing_pauses(site, daemon, monkeypatch):
    put_nights(site, [1, 2])
    read = Folder.read

    def refusing(self, key, limit=None):
        if "0601" in key:
            raise MothwatchError(f"cannot read {key}")
        return read(self, key, limit)

    with monkeypatch.context() as broken:
        broken.setattr(Folder, "read", refusing)
        assert daemon.settle() == ["2024-06-02"]
        assert daemon.is_idle()
        daemon.now += timedelta(seconds=30)
        assert not daemon.is_idle()
        assert daemon.settle() == []
    daemon.now += timedelta(seconds=30)
    assert daemon.is_idle()
    daemon.now += timedelta(seconds=30)
    assert daemon.settle() == ["2024-06-01"]


def test_new_settings_and_a_restored_backup_are_caught_up_with(site, daemon, tmp_path):
    put_nights(site, [1])
    daemon.settle()
    backup = shutil.copytree(site.home.record, tmp_path / "backup")
    put_nights(site, [2])
    daemon.settle()
    shutil.rmtree(site.home.record)
    shutil.copytree(backup, site.home.record)
    assert daemon.settle() == ["2024-06-02"]
    site.put("stations.csv", AUCKLAND)
    assert daemon.settle() == ["2024-06-01", "2024-06-02"]
    assert daemon.is_idle()


def test_a_long_history_is_listed_a_piece_at_a_time_and_its_end_first(site):
    source = GeneratedListing(stations=1, nights=60, last_night=date(2024, 7, 30))
    daemon, station = Daemon(site.home, source), source.stations[0]

    def tick():
        source.listed = 0
        daemon.look(seconds=0)
        assert source.listed < 3 * stretches.MOST_FILES
        return {one.night: one.digest for one in read_ledger(site.home, source, station).stretches}

    assert date(2024, 7, 30) in tick()
    for _ in range(16):
        before = tick()
    assert list(before) == source.nights
    source.upload(station, late := source.nights[3])
    for _ in range(62):
        after = tick()
    assert [night for night in after if after[night] != before[night]] == [late]
    source.listed = 0
    LaneRun(Run(site.home, source, load_model()), Lane.recent, daemon.now, 30).plan([station])
    assert source.listed < 7 * FRAMES_A_NIGHT


def test_a_folder_and_a_bucket_list_alike_from_any_key(site, s3, monkeypatch):
    keys = ["a/1/x.jpg", "a/1/y.jpg", "a/2 b/ä+.jpg", "a/3.jpg", "a/4/5/x.jpg"]
    for key in (*keys, "b/1.jpg"):
        site.put(key, JUNK)
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    for source in (Folder(str(site.source)), Bucket(s3.upload(site.source, "frames", "net/"))):
        for after in ("", "a/0", "a/2!", *keys, *(key[:-1] for key in keys)):
            assert [file.key for file in source.frames("a", after)] == [key for key in keys if key > after]
