from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.audit_coverage import SCENARIOS, coverage
from benchmarks.made_up_nights import EUROPE, PANAMA, made_up_night, on_another_evening, store
from mothwatch.storage.audits import read_audit
from mothwatch.storage.review_cards import EVERYWHERE, Scope, confirmed_examples
from mothwatch.storage.review_queues import read_named, read_queue
from mothwatch.storage.verdicts import FIXTURE, Ref, give_names
from tests.dashboard.homes import manual
from tests.review.conftest import BISTON, JUNE, PRONUBA, UNNAMED, XESTIA


def refs(network, queue, **options):
    return [card.ref for card in read_queue(network.home, queue, **options)]


def test_doubtful_moths_wait_newest_first_until_they_are_reviewed(network):
    _, old = network.night([PRONUBA, "stranger"])
    (abroad,) = network.night([PRONUBA], 1, PANAMA)
    cards = read_queue(network.home, "doubtful")
    assert [card.ref for card in cards] == [abroad, old]
    assert [(len(card.suggestions), len(card.views)) for card in cards] == [(0, 2), (5, 2)]
    assert (
        refs(network, "doubtful", skip=1) == refs(network, "doubtful", scope=Scope((EUROPE.name,))) == [old]
    )
    give_names(network.home, {old: XESTIA}, "Recorder")
    assert refs(network, "doubtful") == [abroad]
    assert [(card.ref, card.reviewer) for card in confirmed_examples(network.home, XESTIA)] == [
        (old, "Recorder")
    ]


def test_browsing_by_name_finds_all_in_turn_however_long_ago_they_came(network):
    old = network.night([PRONUBA, PRONUBA, XESTIA, XESTIA])
    give_names(network.home, dict.fromkeys(old[2:], FIXTURE), "Recorder")
    night = made_up_night(EUROPE, JUNE, [PRONUBA])
    store(
        network.home, EUROPE, *(on_another_evening(night, EUROPE, JUNE + timedelta(n)) for n in range(1, 9))
    )

    def browsed(kind, taxa):
        places = []
        while more := read_named(network.home, kind, taxa, EVERYWHERE, places[-1] if places else None, 3):
            places += more
        return [place.ref for place in places]

    assert set(browsed(FIXTURE, [])) == set(old[2:])
    moths = browsed("moth", [PRONUBA])
    assert [(ref.night - JUNE).days for ref in moths] == [*range(8, 0, -1), 0, 0]
    assert set(moths[-2:]) == set(old[:2])


def test_a_first_record_is_settled_by_a_confirmation_and_moves_on_after_a_correction(network):
    first, second = network.night([PRONUBA, XESTIA, "stranger"]), network.night([PRONUBA, XESTIA], 1)
    assert refs(network, "first_records") == first[:2]
    give_names(network.home, {first[0]: PRONUBA, first[1]: FIXTURE}, "Recorder")
    assert refs(network, "first_records") == [second[1]]


def test_out_of_season_needs_sampled_weeks_without_the_species(network):
    pronuba, *_ = network.night([PRONUBA, XESTIA, BISTON])
    assert refs(network, "out_of_season") == []
    days = [JUNE + timedelta(days=day) for day in range(-380, -270)]
    manual(network.home, *(("garden", day, XESTIA, 1) for day in days))
    manual(network.home, *(("garden", day, PRONUBA, 1) for day in days if day.month == 8))
    assert refs(network, "out_of_season") == [pronuba]


def test_the_audit_draws_from_every_name_and_night_whatever_other_queues_have_done(network):
    everyone = [ref for day in range(4) for ref in network.night([PRONUBA] * 16 + [XESTIA] * 4 + ["a"], day)]
    cards = read_queue(network.home, "audit", most=28)
    assert Counter(card.taxon for card in cards) == {PRONUBA: 16, XESTIA: 8, UNNAMED: 4}
    assert len({card.ref.night for card in cards if card.taxon == PRONUBA}) == 4
    drawn = [card.ref for card in cards]
    assert refs(network, "audit", scope=Scope(first=JUNE, last=JUNE), most=28, skip=3) == drawn

    give_names(network.home, dict.fromkeys(everyone[::2], BISTON), "Recorder")
    give_names(
        network.home, {Ref(drawn[0].station, drawn[0].night, drawn[0].individual, "a0"): BISTON}, "Recorder"
    )
    assert refs(network, "audit", most=28) == drawn
    assert read_audit(network.home).audited == 0

    give_names(network.home, {card.ref: card.name for card in cards[1:]}, "Curator")
    assert read_audit(network.home).audited == 27
    rest = refs(network, "audit", most=100)
    assert len(rest) == len(everyone) - 27 and set(rest) & set(drawn) == {drawn[0]}


def test_the_audit_corrects_counts_and_other_verdicts_only_fix_their_own(network):
    everyone = [ref for day in range(2) for ref in network.night([PRONUBA] * 50, day)]
    truth = {ref.individual: XESTIA if at % 4 == 0 else PRONUBA for at, ref in enumerate(everyone)}
    sample = refs(network, "audit", most=40)
    give_names(network.home, {ref: truth[ref.individual] for ref in sample}, "Recorder")
    found = sum(truth[ref.individual] == XESTIA for ref in sample)
    table = read_audit(network.home).table().set_index("taxon")
    assert table.loc[XESTIA, ["machine", "counted"]].tolist() == [0, found]
    assert table.loc[XESTIA, "corrected"] == pytest.approx(100 * found / 40)
    assert table.loc[XESTIA, "low"] < 25 < table.loc[XESTIA, "high"]
    assert table.loc[PRONUBA, "precision"] == pytest.approx(1 - found / 40)
    assert np.isnan(table.loc[XESTIA, "precision"])

    audited = {ref.individual for ref in sample}
    doubtful = [ref for ref in everyone if truth[ref.individual] == XESTIA and ref.individual not in audited]
    give_names(network.home, dict.fromkeys(doubtful[:5], XESTIA), "Curator")
    audit = read_audit(network.home)
    assert audit.total([XESTIA]).corrected == pytest.approx(100 * found / 40)
    assert audit.nightly([XESTIA])["corrected"].sum() == pytest.approx(100 * found / 40)
    assert audit.nightly([XESTIA, PRONUBA])["corrected"].tolist() == pytest.approx([50, 50])
    assert audit.nightly([XESTIA], "M")["counted"].tolist() == [found + 5]
    assert read_audit(network.home, Scope(("nowhere",))).table().empty

    give_names(network.home, {ref: truth[ref.individual] for ref in everyone}, "Curator")
    assert read_audit(network.home).total([XESTIA]) == (25, 25, 25, 25)


@pytest.mark.parametrize("scenario", SCENARIOS[:3], ids=lambda scenario: scenario.title)
def test_intervals_cover_a_planted_confusion(scenario):
    assert min(coverage(scenario, runs=150).covered) >= 0.9
