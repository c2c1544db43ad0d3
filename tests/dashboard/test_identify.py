"""The Identify page, and the observations that it keeps."""

import io
from datetime import date
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

from mothwatch.dashboard.uploads import EACH_A_MINUTE, MOST_MEGABYTES
from mothwatch.pipeline.captures.pictures import UnreadablePicture
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.backup import back_up
from mothwatch.storage.browse_observations import current_observations
from mothwatch.storage.home import open_home
from mothwatch.storage.observations import (
    read_observations,
    remove_observation,
    review_observations,
    undo_observation_review,
)
from mothwatch.storage.observations_photos import read_photo
from mothwatch.storage.review_queues import read_queue
from mothwatch.storage.review_taxa import match_taxon
from mothwatch.storage.verdicts import name_as_morphospecies, rename_taxon
from tests.dashboard.homes import IN_ENGLAND, observe, photo
from tests.dashboard.visitor import status
from tests.orchestration.scenes import encoded, scene

TAKEN = "2024:07:09 23:10:00"


def test_a_photo_offers_its_place_and_day_and_its_copy_hides_them():
    read = read_photo(photo(gps=IN_ENGLAND, taken=TAKEN))
    assert (read.day, read.place) == (date(2024, 7, 9), (52.41, -1.5125))
    assert b"Secret" not in read.jpeg and not Image.open(io.BytesIO(read.jpeg)).getexif()
    turned = read_photo(encoded(scene(()), orientation=6))
    assert Image.open(io.BytesIO(turned.jpeg)).size == (540, 960)


@pytest.mark.parametrize(
    "gps",
    [
        IN_ENGLAND | {2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0)},
        IN_ENGLAND | {2: (95.0, 0.0, 0.0)},
        {key: IN_ENGLAND[key] for key in (1, 2, 4)},
    ],
)
def test_a_camera_without_a_fix_offers_no_place(gps):
    assert read_photo(photo(gps=gps, taken=TAKEN)).place is None


@pytest.mark.filterwarnings("ignore::UserWarning")
@example(56, 1)
@given(st.integers(20, 330), st.integers(0, 255))
def test_damaged_exif_never_fails_otherwise_than_by_a_message(at, byte):
    data = bytearray(photo(gps=IN_ENGLAND, taken=TAKEN))
    data[at] = byte
    try:
        read = read_photo(bytes(data))
    except UnreadablePicture:
        return
    assert read.place is None or (abs(read.place[0]) <= 90 and abs(read.place[1]) <= 180)


def test_a_picture_of_too_many_pixels_is_refused():
    Image.new("1", (11_000, 11_000)).save(buffer := io.BytesIO(), "PNG")
    with pytest.raises(UnreadablePicture, match="over 110 megapixels"):
        read_photo(buffer.getvalue())


def test_observations_teach_only_once_reviewed_and_follow_renames_into_a_backup(forest, tmp_path):
    home = forest.home
    moth, beetle, withdrawn = (observe(home, latitude, 1) for latitude in (1, 2, 3))
    with pytest.raises(MothwatchError, match="already"):
        observe(home, 1, 1)
    assert not any(one.reviewer for one in read_observations(home))
    own = name_as_morphospecies(home, [read_queue(home, "doubtful")[0].ref], "reviewer").taxon
    review_observations(
        home, {moth: match_taxon(home, own), beetle: match_taxon(home, "Coleoptera")}, "reviewer"
    )
    review_observations(home, {moth: None}, "reviewer")
    undo_observation_review(home, "reviewer")
    named = [(one.id, one.taxon.name) for one in read_observations(home) if one.reviewer and one.taxon]
    assert named == [(moth, own)]
    rename_taxon(home, own, "Eacles imperialis", "reviewer")
    remove_observation(home, withdrawn)
    assert not list(home.path.rglob(f"{withdrawn}*"))
    back_up(home, tmp_path / "backup")
    restored = current_observations(open_home(tmp_path / "backup"))
    assert {one.id: one.taxon and one.taxon.name for one in restored} == {
        moth: "Eacles imperialis",
        beetle: None,
    }


def test_a_photo_is_named_kept_with_consent_reviewed_and_mapped(reviewer, forest):
    counts = forest.tables()
    reviewer.open("identify")
    reviewer.upload(b"no picture", "![](x).jpg")
    expect(reviewer.page.locator(".note.notice")).to_contain_text("![](x).jpg cannot be read")
    reviewer.upload(photo(gps=IN_ENGLAND, taken=TAKEN))
    expect(reviewer.card("observation")).to_be_visible(timeout=120_000)
    assert reviewer.card("names").locator("tbody tr").count() == 5
    assert (
        reviewer.card("parts").locator(".part").count() / 2
        == reviewer.card("parts").locator("img").count() - 1
        > 0
    )
    reviewer.button("Save the observation").click()
    expect(reviewer.card("observation")).to_contain_text("needs your agreement")
    assert not (forest.home.record / "observations").exists()
    reviewer.page.get_by_text("I agree").click()
    reviewer.button("Save the observation").click()
    reviewer.click(reviewer.page.get_by_role("link", name="Review its name"))
    [kept] = read_observations(forest.home)
    assert (kept.saved.day, kept.saved.latitude, kept.saved.longitude) == (date(2024, 7, 9), 52.41, -1.5125)
    assert not any(b"Secret" in path.read_bytes() for path in forest.home.record.glob("observations/*.*"))

    reviewer.type_name("peppered moth")
    expect(reviewer.card("sheet")).to_contain_text("1 of 1 reviewed")
    reviewer.open("species", taxon="Geometridae")
    assert reviewer.dots("map") == [52.41]
    [row] = reviewer.download("observations")
    assert (row["taxon"], row["reviewed"], row["day"]) == ("Biston betularia", "true", "2024-07-09")
    assert forest.tables() == counts
    reviewer.open("review", queue="observations")
    reviewer.button("Delete this observation").click()
    reviewer.button("Delete it").click()
    expect(reviewer.card("sheet")).to_contain_text("There are none yet")
    assert not list(forest.home.record.glob("observations/*.*"))

    reviewer.open("identify")
    with reviewer.page.expect_request(lambda request: request.method == "PUT") as upload:
        reviewer.upload(photo(gps=IN_ENGLAND, taken=TAKEN))
    reviewer.page.get_by_text("Leave the place out").click()
    reviewer.page.get_by_text("I agree").click()
    reviewer.button("Save the observation").click()
    expect(reviewer.card("observation")).to_contain_text("Saved.")
    assert [one.saved.latitude for one in read_observations(forest.home)] == [None]

    answers = [status(reviewer.url, urlsplit(upload.value.url).path, "PUT") for _ in range(EACH_A_MINUTE + 1)]
    assert answers[0] != 429 == answers[-1]
    reviewer.reload()
    assert "The next is taken in" in reviewer.text and f"{MOST_MEGABYTES}MB" in reviewer.text
