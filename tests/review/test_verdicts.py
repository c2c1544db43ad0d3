import errno
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from benchmarks.made_up_nights import Visitor
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage import verdicts
from mothwatch.storage.backup import back_up
from mothwatch.storage.home import open_home
from mothwatch.storage.publishing import publish
from mothwatch.storage.review_cards import read_cards, read_track
from mothwatch.storage.review_taxa import match_taxon, own_taxa
from mothwatch.storage.verdicts import (
    FIXTURE,
    OTHER_INSECT,
    give_names,
    last_standing_action,
    merge,
    name_as_morphospecies,
    rename_taxon,
    split,
    undo,
)
from tests.commands import invoke
from tests.review.conftest import BISTON, PRONUBA, UNNAMED, XESTIA, Network


def test_a_verdict_that_is_refused_on_a_full_disk_does_not_come_back(network, monkeypatch):
    home, (a, b) = network.home, network.night([PRONUBA, PRONUBA])
    replace_file = Path.replace

    def without_room_for_the_database(draft, path):
        if path == home.database:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace_file(draft, path)

    with monkeypatch.context() as patch, pytest.raises(MothwatchError, match="No space"):
        patch.setattr(Path, "replace", without_room_for_the_database)
        give_names(home, {a: FIXTURE}, "Recorder")
    give_names(home, {b: XESTIA}, "Recorder")
    assert network.names() == [PRONUBA, XESTIA]
    network.assert_consistent()


def test_verdicts_change_the_counts_and_are_undone_without_a_file_changing(network):
    home, (a, b, c, d) = network.home, network.night([PRONUBA, PRONUBA, "stranger", "stranger"])
    first = give_names(
        home, {a: "large yellow underwing", b: XESTIA, c: "eacles imperialis", d: FIXTURE}, "Recorder"
    )
    assert network.names() == [PRONUBA, XESTIA, "Eacles imperialis", FIXTURE]
    assert network.counts("machine_abundance") == {PRONUBA: 2, UNNAMED: 2}
    [(given,)] = network.rows("SELECT given_utc FROM actions")
    assert abs(given.replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds() < 60
    kept = {path: path.read_bytes() for path in home.record.glob("verdicts/*")}

    second = give_names(home, {b: OTHER_INSECT}, "Curator")
    with duckdb.connect(home.database, read_only=True) as plain:
        query = "SELECT kind, reviewer, machine_taxon, confidence FROM individuals WHERE individual = ?"
        assert plain.execute(query, [b.individual]).fetchall() == [(OTHER_INSECT, "Curator", PRONUBA, None)]
    network.assert_consistent()
    undo(home, second.number, "Curator")
    assert network.names()[1] == XESTIA
    assert [last_standing_action(home, who) for who in ("Recorder", "Curator")] == [first, None]
    undo(home, first.number, "Curator")
    assert network.counts() == {PRONUBA: 2, UNNAMED: 2}
    assert own_taxa(home) == []
    assert network.rows("SELECT what, undone FROM actions WHERE reviewer = 'Recorder'") == [("name", True)]
    assert kept and all(path.read_bytes() == data for path, data in kept.items())
    network.assert_consistent()
    with pytest.raises(MothwatchError, match="left to undo"):
        undo(home, first.number, "Curator")


def test_an_action_with_an_unknown_id_or_a_bad_name_stores_nothing(network):
    home, (a,) = network.home, network.night([PRONUBA])
    for names, reviewer, cause in (
        ({a: XESTIA, replace(a, individual="m0"): XESTIA}, "Recorder", "no individual m0"),
        ({replace(a, station="../x"): XESTIA}, "Recorder", "no individual"),
        ({a: XESTIA}, " ", "reviewer's name is empty"),
        ({a: "?"}, "Recorder", "is no name"),
        ({a: "x" * 500}, "Recorder", "longer than"),
    ):
        with pytest.raises(MothwatchError, match=cause):
            give_names(home, names, reviewer)
    assert not list(home.record.glob("verdicts/*"))


@pytest.mark.parametrize(
    ("typed", "name", "rank"),
    [
        ("NOCTUA  PRONUBA", PRONUBA, "species"),
        ("Noctua sp.", "Noctua", "genus"),
        ("Eacles sp.", "Eacles", "genus"),
        ("saturniidae", "Saturniidae", "family"),
        ("unknown", UNNAMED, "order"),
        ("=O'Neil <b>", "=O'Neil <b>", "species"),
    ],
)
def test_names_are_read_as_people_type_them(network, typed, name, rank):
    taxon = match_taxon(network.home, typed)
    assert (taxon.name, taxon.rank) == (name, rank)


def test_split_and_merge(network):
    visitors = [PRONUBA, Visitor("stranger", range(3)), Visitor(BISTON, range(5, 8), spot=9)]
    home, (long, early, late) = network.home, network.night(visitors, frames=8)
    with pytest.raises(MothwatchError, match="at the same time"):
        merge(home, [long, early], "Recorder")
    merged = merge(home, [late, early], "Recorder")
    assert network.counts() == {PRONUBA: 1, BISTON: 1}
    assert [(card.frames, len(card.views)) for card in read_cards(home, [early, late])] == [(6, 4)]
    assert network.rows("SELECT max(position) FROM views") == [(3,)]
    with pytest.raises(MothwatchError, match="no individual"):
        give_names(home, {late: XESTIA}, "Curator")

    cut = split(home, long, read_track(home, long)[5].key, "Recorder")
    assert network.rows("SELECT individuals, peak FROM abundance WHERE taxon = ?", PRONUBA) == [(2, 1)]
    give_names(home, {network.refs()[0]: PRONUBA, network.refs()[1]: XESTIA}, "Recorder")
    assert network.names() == [PRONUBA, XESTIA, BISTON]
    network.assert_consistent()

    network.night(visitors, frames=8, jitter=8)
    assert network.names() == [PRONUBA, XESTIA, BISTON]
    undo(home, merged.number, "Recorder")
    undo(home, cut.number, "Recorder")
    assert network.names() == [XESTIA, UNNAMED, BISTON]
    network.assert_consistent()


def test_verdicts_follow_their_insects_under_another_detector_and_old_ids_are_refused(network):
    before = network.night(["a", "b", "c", "d"])
    give_names(network.home, dict(zip(before, (PRONUBA, XESTIA, BISTON), strict=False)), "Recorder")
    after = network.night(["a", Visitor("b", range(0)), Visitor("c", range(4, 6)), "d"], jitter=10)
    assert not set(before) & set(after)
    assert network.names() == [PRONUBA, BISTON, UNNAMED]
    assert "1 verdicts point where no insect is found" in invoke("status").output
    with pytest.raises(MothwatchError, match="no individual"):
        give_names(network.home, {before[3]: XESTIA}, "Recorder")
    network.night([])
    assert len(network.rows("FROM lost_verdicts")) == 3
    network.night(["a", "b", "c", "d"])
    assert network.names() == [PRONUBA, XESTIA, BISTON, UNNAMED]
    network.assert_consistent()


def test_two_differently_named_insects_stay_two_when_a_later_run_joins_their_tracks(network):
    visitors = [Visitor("a", range(3), 0), Visitor("b", range(11, 14), 0)]
    first, second = network.night(visitors, frames=14)
    give_names(network.home, {first: PRONUBA, second: XESTIA}, "Recorder")
    network.night(["a"], frames=14)
    assert network.names() == [PRONUBA, XESTIA]
    assert network.counts("machine_abundance") == {UNNAMED: 1}


def test_morphospecies_keep_their_numbers_and_are_renamed(network):
    home, (a, b, c) = network.home, network.night(["a", "b", "c"])
    undo(home, name_as_morphospecies(home, [a], "Recorder").number, "Recorder")
    assert name_as_morphospecies(home, [a, b], "Recorder").taxon == "Morphospecies 2"
    renamed = rename_taxon(home, "morphospecies 2", "Eacles imperialis", "Curator")
    give_names(home, {c: "Morphospecies 2"}, "Recorder")
    assert network.counts() == {"Eacles imperialis": 3}
    assert [taxon.name for taxon in own_taxa(home)] == ["Eacles imperialis"]
    network.assert_consistent()
    undo(home, renamed.number, "Curator")
    assert network.counts() == {"Eacles imperialis": 1, "Morphospecies 2": 2}
    with pytest.raises(MothwatchError, match="only those"):
        rename_taxon(home, PRONUBA, XESTIA, "Curator")


def test_a_name_that_was_replaced_is_refused_instead_of_mixing_two_species(network, tmp_path):
    home, (a, b, c) = network.home, network.night(["a", "b", "c"])
    first, second = "Eacles imperialis", "Eacles ormondei"
    give_names(home, {a: first, b: "Morphospecies 1"}, "Recorder")
    rename_taxon(home, first, second, "Recorder")
    sheet = tmp_path / "verdicts.csv"
    sheet.write_text(f"station,night,individual,taxon\n{c.station},{c.night},{c.individual},{first}")
    for attempt in (
        lambda: rename_taxon(home, "Morphospecies 1", first, "Recorder"),
        lambda: give_names(home, {c: first.lower()}, "Recorder"),
        lambda: invoke("import-verdicts", sheet, "--reviewer", "Curator"),
    ):
        with pytest.raises(MothwatchError, match=f"was renamed to {second}"):
            attempt()
    assert network.names() == [second, "Morphospecies 1", UNNAMED]
    rename_taxon(home, second, first, "Recorder")
    give_names(home, {c: first}, "Recorder")
    assert network.names() == [first, "Morphospecies 1", first]


def test_a_record_that_was_restored_or_has_stray_copies_loses_no_verdict(network):
    home, (a,) = network.home, network.night([PRONUBA])
    give_names(home, {a: XESTIA}, "Recorder")
    (entry,) = home.record.glob("verdicts/*")
    entry.unlink()
    with pytest.raises(MothwatchError, match="mothwatch rebuild"):
        give_names(home, {a: BISTON}, "Recorder")
    invoke("rebuild")
    give_names(home, {a: BISTON}, "Recorder")
    shutil.copy(entry, f"{entry}.bak")
    network.assert_consistent()
    assert network.counts() == {BISTON: 1}
    (night,) = home.record.glob("nights/*/*.parquet")
    shutil.copy(night, night.with_stem(f"{night.stem} (1)"))
    with pytest.raises(MothwatchError, match="move it out"):
        invoke("rebuild")


def test_two_reviewers_and_a_backfill_lose_nothing(network):
    refs = network.night(["stranger"] * 8)

    def review(reviewer, own):
        for ref in own:
            give_names(network.home, {ref: XESTIA}, reviewer)

    def backfill():
        for day in (1, 2, 3):
            network.night([PRONUBA], day)
            network.night(["stranger"] * 8, frames=6 + day)

    with ThreadPoolExecutor(3) as pool:
        for job in [
            pool.submit(review, "Recorder", refs[:4]),
            pool.submit(review, "Curator", refs[4:]),
            pool.submit(backfill),
        ]:
            job.result()
    assert network.counts() == {XESTIA: 8, PRONUBA: 3}
    network.assert_consistent()


def test_a_verdict_that_only_reached_the_record_is_applied_by_the_next_run(network, monkeypatch, tmp_path):
    (a,) = network.night([PRONUBA])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(verdicts, "_last_action", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        give_names(network.home, {a: XESTIA}, "Recorder")
    assert network.counts() == {PRONUBA: 1}
    publish(network.home, [])
    assert network.counts() == {XESTIA: 1}
    back_up(network.home, tmp_path / "copy")
    assert Network(open_home(tmp_path / "copy")).counts() == {XESTIA: 1}


def test_a_database_from_before_verdicts_is_read_unchanged_and_then_upgraded(network):
    (a,) = network.night([PRONUBA])
    with duckdb.connect(network.home.database) as old:
        old.execute("DROP VIEW machine_abundance; DROP VIEW taxa; COMMENT ON TABLE published IS 'earlier'")
        for name in ("actions", "verdicts", "reviewed", "regrouped", "reviewed_nights", "renamed"):
            old.execute(f"DROP TABLE {name}")
    stored = network.home.database.read_bytes()
    assert network.counts("machine_abundance") == {PRONUBA: 1}
    assert read_cards(network.home, [a])[0].taxon == PRONUBA
    publish(network.home, [a.station])
    assert network.home.database.read_bytes() == stored
    give_names(network.home, {a: XESTIA}, "Recorder")
    assert network.names() == [XESTIA]
