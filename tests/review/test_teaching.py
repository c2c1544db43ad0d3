import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.made_up_nights import EUROPE, PANAMA, embedding, made_up_night, on_another_evening, store
from mothwatch.orchestration.adopting import adopt
from mothwatch.orchestration.computing import recipe
from mothwatch.orchestration.jobs import running_jobs
from mothwatch.orchestration.teaching import teach_home
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.encoder import Encoder
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage import lessons
from mothwatch.storage.backup import back_up
from mothwatch.storage.database import reading
from mothwatch.storage.home import open_home
from mothwatch.storage.jobs import recent_jobs, request_adoption, request_teaching, update_job
from mothwatch.storage.models import SHIPPED, backend_for, load_model, save_model
from mothwatch.storage.observations import Observation, review_observations, save_observation
from mothwatch.storage.record import StationRecord
from mothwatch.storage.review_groups import read_groups
from mothwatch.storage.review_taxa import match_taxon
from mothwatch.storage.trend_updates import update_trends
from mothwatch.storage.trends import read_trends
from mothwatch.storage.verdicts import give_names, name_as_morphospecies, rename_taxon, undo
from mothwatch.storage.vocabularies import nameable
from tests.commands import invoke
from tests.review.conftest import JUNE, PRONUBA, UNNAMED, XESTIA

FIRST, EACLES = "Morphospecies 1", "Eacles imperialis"
NAMED = """SELECT individual, kind, taxon, rank, round(confidence, 3), candidates[1].taxon
           FROM individuals ORDER BY 1"""


def test_from_a_group_to_a_species_named_abroad_and_back(network):
    home, visitors = network.home, ["orange"] * 3 + ["grey"] * 2 + [PRONUBA]
    nights = [network.night(visitors, day, PANAMA) for day in range(2)]
    with pytest.raises(MothwatchError, match="nothing to teach from"):
        invoke("teach")
    groups = read_groups(home).groups
    assert [set(group.members) for group in groups[:2]] == [
        {*nights[0][:3], *nights[1][:3]},
        {*nights[0][3:5], *nights[1][3:5]},
    ]
    name_as_morphospecies(home, groups[0].members, "Recorder")
    assert [len(group.members) for group in read_groups(home).groups] == [4, 2]
    network.night(visitors, 2, PANAMA)
    network.night(visitors, 2)
    before = network.rows(NAMED)

    assert "current       0%     0%     100%\ntaught      100%     0%       0%" in invoke("teach").output
    assert network.rows(NAMED) == before
    assert "24 individuals on 4 nights" in invoke("adopt").output
    assert network.names(2, PANAMA) == [FIRST] * 3 + [UNNAMED] * 3
    assert network.names(2) == [UNNAMED] * 5 + [PRONUBA]
    assert network.counts("machine_abundance")[FIRST] == 9

    # Renaming gives what a run with that model gives, and leaves that run nothing to do.
    model, renamed = load_model(lessons.current_model_folder(home)), network.rows(NAMED)
    assert StationRecord(home, PANAMA.name).headers()[JUNE].recipe == recipe(PANAMA, JUNE, model)
    network.night(visitors, 2, PANAMA, model=model)
    network.night(visitors, 2, model=model)
    assert network.rows(NAMED) == renamed

    action = rename_taxon(home, FIRST, EACLES, "Curator")
    assert network.counts()[EACLES] == network.counts("machine_abundance")[EACLES] == 9
    with reading(home) as connection:
        assert nameable(connection, model.fingerprint, False, None) == {EACLES, UNNAMED}
        assert EACLES not in nameable(connection, model.fingerprint, True, None)
    network.assert_consistent()
    undo(home, action.number, "Curator")
    assert network.counts()[FIRST] == 9

    invoke("adopt", "--back")
    assert network.rows(NAMED) == before
    assert lessons.current_model_folder(home) == SHIPPED
    network.assert_consistent()


def test_a_first_taught_species_does_not_draw_in_another_that_is_as_foreign(network):
    refs = network.night(["tropical and yellow"] * 5 + ["tropical and olive"] * 4, station=PANAMA)
    name_as_morphospecies(network.home, refs[:3], "Recorder")
    invoke("teach", "--adopt")
    assert network.names(station=PANAMA) == [FIRST] * 5 + [UNNAMED] * 4


def test_an_observation_is_learnt_from_once_it_is_reviewed(network):
    network.night(["orange"], station=PANAMA)
    unnamed, encoder = Taxon(label="", name=UNNAMED, rank="order"), load_model().encoder.fingerprint
    place = {"day": JUNE, "latitude": 9, "longitude": -80, "box": (0, 0, 9, 9)}
    seen = Observation(observer="Curator", taxon=unnamed, suggestions=(), model="", encoder=encoder, **place)
    name = save_observation(
        network.home, seen, b"photo", b"crop", embedding("orange", np.random.default_rng(0))
    )
    with pytest.raises(MothwatchError, match="nothing to teach from"):
        invoke("teach")
    review_observations(network.home, {name: match_taxon(network.home, EACLES)}, "Recorder")
    assert "1 are observations" in invoke("teach", "--adopt").output
    assert network.counts() == {EACLES: 1}

    # The model in use has learnt from the observation, whatever verdicts come later.
    for day in (1, 2):
        give_names(network.home, dict.fromkeys(network.night(["orange"], day, PANAMA), EACLES), "Recorder")
    assert teach_home(network.home, "Recorder").comparison.current.right == 2


def test_the_comparison_holds_nights_out_from_both_models(network):
    for day, species in enumerate(("orange", "grey")):
        name_as_morphospecies(network.home, network.night([species] * 3, day), "Recorder")
        lesson = teach_home(network.home, "Recorder")
        adopt(network.home, lesson.number, "Recorder")
    assert network.counts("machine_abundance") == {FIRST: 3, "Morphospecies 2": 3}
    assert lesson.comparison.current.unnamed == lesson.comparison.taught.unnamed == 6
    assert not lesson.comparison.tells_anything
    assert f"cannot test them: {FIRST}, Morphospecies 2." in lesson.notes[0]
    assert lessons.read_lesson(network.home, 1).comparison.nights == 0
    assert lessons.lesson_before(network.home) == 1


def test_an_adopted_model_stands_in_for_its_own_base_only_and_survives_a_backup(network, tmp_path):
    shipped = load_model()
    own = replace(shipped, manifest=shipped.manifest.model_copy(update={"name": "own"}))
    save_model(own, folder := tmp_path / "own", "", frozenset())
    give_names(network.home, dict.fromkeys(network.night(["orange"] * 2, model=own), EACLES), "Recorder")
    network.night([], 1, model=own)
    with pytest.raises(MothwatchError, match="model own is not known"):
        invoke("teach")
    lessons.remember_model(network.home, folder)
    assert "own (taught 1)" in invoke("teach", "--adopt").output
    back_up(network.home, tmp_path / "copy")
    copy = open_home(tmp_path / "copy")
    taught = lessons.lesson_folder(copy, 1)
    assert [lessons.folder_for_run(copy, asked) for asked in (None, folder, SHIPPED)] == [
        taught,
        taught,
        SHIPPED,
    ]
    lessons.remember_model(network.home, lessons.THE_SHIPPED_ONE)
    assert (lessons.folder_for_run(network.home, None), lessons.lesson_in_use(network.home)) == (
        SHIPPED,
        None,
    )
    folder.rename(tmp_path / "gone")
    assert adopt(copy, None, "Recorder").model == load_model(lessons.current_model_folder(copy)).name == "own"


def test_moths_that_an_earlier_encoder_described_are_learnt_from_their_crops(network):
    shipped = load_model()
    settings = shipped.manifest.encoder.model_copy(update={"patches_across": None})
    encoder = Encoder(replace(shipped.encoder.blueprint, settings=settings), backend_for("cpu"))
    moths = network.night(["orange"] * 3, model=replace(shipped, encoder=encoder))
    give_names(network.home, dict.fromkeys(moths[:2], EACLES), "Recorder")
    lesson = teach_home(network.home, "Recorder")
    assert (lesson.examples, lesson.new_taxa, lesson.base) == (2, (EACLES,), shipped.fingerprint)
    assert adopt(network.home, lesson.number, "Recorder").other_encoder == 1


def test_requested_jobs_are_run_in_order_also_one_that_was_cut_short(network):
    home, refs = network.home, network.night(["orange"] * 3)
    give_names(home, dict.fromkeys(refs[:2], EACLES), "Recorder")
    request_adoption(home, None, "Recorder")
    job = request_teaching(home, "Recorder")
    assert request_teaching(home, "Curator") == job
    update_job(home, job, state="running", attempts=1)

    def finished():
        deadline = time.monotonic() + 120
        while recent_jobs(home)[0].state in ("waiting", "running") and time.monotonic() < deadline:
            time.sleep(0.1)
        return recent_jobs(home)[0]

    with running_jobs(home):
        request_adoption(home, finished().lesson, "Recorder")
        finished()
    assert [job.state for job in recent_jobs(home)] == ["done", "done", "failed"]
    assert network.counts() == {EACLES: 3}


def test_reviewing_only_recent_seasons_makes_no_trend(network):
    night = made_up_night(EUROPE, JUNE, [XESTIA] * 2 + ["stranger"] * 6)
    days = [-365 * year + 8 * week for year in range(6) for week in range(5)]
    store(network.home, EUROPE, *(on_another_evening(night, EUROPE, JUNE + timedelta(day)) for day in days))
    update_trends(network.home)
    before = read_trends(network.home).table
    assert before.set_index("taxon").loc[XESTIA, "yearly_factor"] == pytest.approx(1, abs=0.02)

    give_names(network.home, {ref: XESTIA for day in days[:10] for ref in network.refs(day)}, "Recorder")
    assert network.counts()[XESTIA] == 10 * 8 + 20 * 2
    assert update_trends(network.home) is None
    (network.home.path / "trends.duckdb").unlink()
    update_trends(network.home)
    assert read_trends(network.home).table.equals(before)
