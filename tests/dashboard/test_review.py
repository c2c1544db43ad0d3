"""Reviewing and teaching, in Chromium."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import wait_until_drawn
from benchmarks.made_up_nights import EUROPE, made_up_night, store
from mothwatch.dashboard import review_batches
from mothwatch.dashboard.desk import Desk, Order
from mothwatch.pipeline.vision.layers import Layers
from mothwatch.storage.browse_counts import CountsReader
from mothwatch.storage.lessons import remember_model
from mothwatch.storage.models import load_model, save_model
from mothwatch.storage.review_cards import EVERYWHERE
from mothwatch.storage.review_queues import read_queue
from mothwatch.storage.verdicts import FIXTURE, give_names, rename_taxon, undo
from tests.dashboard.homes import FOREST, manual, night, photo

PRONUBA, NEW = "Noctua pronuba", "Eacles imperialis"
AWKWARD = '<b>x</b> ![](x) "=1+1'


def counted(site):
    return dict(site.rows("SELECT taxon, sum(individuals) FROM abundance GROUP BY taxon"))


def test_the_whole_loop_from_a_group_to_a_changed_chart(reviewer, forest):
    reviewer.open("groups", to=night(1))
    largest = reviewer.page.locator(".group").first
    expect(largest.locator("h2")).to_have_text("6 moths")
    largest.locator("[data-member]").last.click()
    largest.get_by_role("button", name="New morphospecies").click()
    expect(largest.locator("h2")).to_contain_text("Morphospecies 1")
    assert counted(forest)["Morphospecies 1"] == 5
    largest.locator("[data-member]").last.click()
    largest.locator("input").fill("morphospecies 1")
    reviewer.press("Enter", "m", "m")
    assert counted(forest) == {
        "Morphospecies 1": 6,
        "Morphospecies 2": 4,
        "Morphospecies 3": 2,
        "Lepidoptera": 6,
    }
    reviewer.click(largest.get_by_role("link", name="Chart it"))
    assert reviewer.dots("abundance") == [3, 3] and "only the moths that reviewers" in reviewer.text

    reviewer.open("teach")
    reviewer.button("Teach").click()
    expect(reviewer.card("lesson")).to_contain_text("Morphospecies 1", timeout=120_000)
    before, after = reviewer.tile("Named right").inner_text().replace("%", "").split(" → ")
    assert int(before) == 0 < int(after)
    assert counted(forest)["Morphospecies 1"] == 6
    reviewer.button("Adopt lesson 1").click()
    expect(reviewer.button("Go back")).to_be_enabled(timeout=120_000)
    reviewer.open("species", taxon="Morphospecies 1")
    assert reviewer.dots("abundance") == [3, 3, 3] and "only the moths that reviewers" not in reviewer.text

    reviewer.page.get_by_label("New name").fill(NEW)
    reviewer.click(reviewer.button("Rename"))
    assert reviewer.page.locator("h1").inner_text().strip() == NEW and reviewer.dots("abundance") == [3, 3, 3]

    reviewer.open("teach")
    reviewer.button("Go back").click()
    expect(reviewer.card("in-use")).to_contain_text("In use: the untaught model", timeout=120_000)
    expect(reviewer.button("Teach")).to_be_enabled(timeout=120_000)
    reviewer.open("species", taxon=NEW)
    assert reviewer.dots("abundance") == [3, 3]


def test_verdicts_come_from_the_keyboard_and_reach_the_charts(reviewer, forest):
    reviewer.open("review")
    reviewer.page.get_by_label("Reviewing as").fill("Réviseur 2")
    reviewer.page.keyboard.press("Enter")
    reviewer.reload()
    cards = reviewer.page.locator("[data-item]")
    assert cards.count() == counted(forest)["Lepidoptera"] == 18

    # No key waits for the one before it.
    reviewer.press("x", "f", "m", "m", "z", "ArrowLeft")
    assert counted(forest) == {"Lepidoptera": 15, "Morphospecies 1": 1}
    assert reviewer.page.locator("[data-item].done").count() == 3
    # The page is drawn again in the middle of a name, whose other letters must not become shortcuts.
    for key in ("x", "z", "ArrowLeft", "Space", "Shift+ArrowRight", "Shift+ArrowRight", "n"):
        reviewer.page.keyboard.press(key)
    reviewer.page.keyboard.type("large yellow")
    wait_until_drawn(reviewer.page)
    reviewer.page.keyboard.type(" underwing")
    reviewer.press("Enter")
    expect(reviewer.card("sheet")).to_contain_text("6 of 18 reviewed")
    assert counted(forest)[PRONUBA] == 3
    cards.nth(4).click()
    expect(reviewer.card("compare").locator(".examples img")).to_have_count(2)

    cards.last.click()
    reviewer.type_name(AWKWARD)
    expect(reviewer.page.locator(".question")).to_contain_text("is a new name")
    assert AWKWARD not in counted(forest)
    reviewer.page.keyboard.press("Enter")
    expect(cards.last).to_contain_text(AWKWARD)
    assert set(forest.column("SELECT reviewer FROM verdicts")) == {"Réviseur 2"}
    reviewer.press("b")
    assert "last of them" in reviewer.text
    reviewer.press("b")
    assert cards.count() == 11
    reviewer.open("review", queue="first_records")
    assert not cards.count()
    reviewer.open("species", taxon=PRONUBA)
    assert reviewer.tile("Moths").inner_text() == "3" and "Nobody has audited" in reviewer.text

    reviewer.open("review", queue="audit")
    drawn = cards.count()
    reviewer.press("a")
    reviewer.type_name(PRONUBA)
    expect(reviewer.card("sheet")).to_contain_text(f"{drawn} of {drawn} reviewed")
    reviewer.open("species", taxon=PRONUBA)
    assert int(reviewer.tile("Audited").inner_text()) == drawn
    assert sum(int(row["counted"]) for row in reviewer.download("corrected")) == counted(forest)[PRONUBA]


def test_a_click_names_only_the_moth_that_was_looked_at(reviewer, forest):
    def compares_the_framed_moth():
        label = reviewer.page.locator(".cursor").get_attribute("data-item")
        expect(reviewer.page.locator("[data-compared]:not([inert])")).to_have_attribute(
            "data-compared", label
        )

    reviewer.open("review")
    reviewer.button("Other insect").dblclick()
    wait_until_drawn(reviewer.page)
    assert counted(forest) == {"Lepidoptera": 17}
    reviewer.page.locator("[data-item]").last.click()
    compares_the_framed_moth()
    reviewer.open("review", queue="names")
    compares_the_framed_moth()
    reviewer.open("night", kind="other_insect")
    assert [reviewer.page.locator(f"a.box.{kind}").count() for kind in ("moth", "other_insect")] == [5, 1]
    reviewer.click(reviewer.page.get_by_role("link", name="Review or merge these"))
    assert reviewer.page.locator('[data-item][data-name="other_insect"]').count() == 1


def test_a_moth_out_of_season_waits_in_its_tab(reviewer, forest):
    reviewer.open("review", queue="out_of_season")
    assert "No moth waits here" in reviewer.text
    june = date(2024, 6, 1)
    store(forest.home, EUROPE, made_up_night(EUROPE, june, [PRONUBA]))
    days = [june + timedelta(days=day) for day in range(-380, -270)]
    manual(forest.home, *(("garden", day, PRONUBA, int(day.month == 8)) for day in days))
    reviewer.open("review", queue="names", kind=FIXTURE)
    reviewer.open("review", queue="out_of_season")
    assert "Hardly ever seen at this time of year" in reviewer.card("compare").inner_text()
    reviewer.press("c")
    expect(reviewer.card("sheet")).to_contain_text("1 of 1 reviewed")


def test_a_track_is_split_on_its_frames_and_merged_again(reviewer, forest):
    [moth] = forest.column(
        f"SELECT min(individual) FROM individuals WHERE night = '{night(0)}' AND kind = 'moth'"
    )
    reviewer.open("night", station=FOREST, night=night(0), individual=moth, frame=1)
    assert reviewer.button("Split it here").is_disabled()
    reviewer.navigate(lambda: reviewer.page.get_by_role("slider").press("ArrowRight"))
    reviewer.button("Split it here").click()
    expect(reviewer.tile("Moths")).to_have_text("7")
    wait_until_drawn(reviewer.page)
    reviewer.click(reviewer.page.get_by_role("link", name="Review or merge these"))
    reviewer.press("a", "j")
    assert "at the same time" in reviewer.page.locator(".said.refused").inner_text()
    reviewer.press("Space")
    reviewer.page.locator("[data-item] .tick").last.click()
    reviewer.press("j")
    assert reviewer.page.locator("[data-item]").count() == 6 and counted(forest) == {"Lepidoptera": 18}


def test_an_order_that_is_sent_again_is_carried_out_once(forest):
    desk, [card, *_] = Desk(), read_queue(forest.home, "doubtful")
    named = Order(number=1, what="morphospecies", names={desk.label((card.ref,)): ""})
    refused = Order(number=2, what="name", names={desk.label((card.ref,)): "?"})
    desk.carry_out(forest.home, [named], "reviewer")
    desk.carry_out(forest.home, [named, refused, Order(number=3, what="undo")], "reviewer")
    assert forest.column("SELECT name FROM actions") == ["Morphospecies 1"]
    # The browser sends a refused order again for as long as it has not heard of the refusal.
    desk.carry_out(forest.home, [Order(number=3, what="undo"), Order(number=4, what="undo")], "reviewer")
    assert forest.column("SELECT undone FROM actions") == [False]
    assert desk.done == 4 and desk.refused
    desk.carry_out(forest.home, [Order(number=5, what="undo")], "reviewer")
    assert counted(forest) == {"Lepidoptera": 18} and not desk.refused


def test_a_group_does_not_overrule_verdicts_given_since_it_was_shown(forest):
    desk, group = Desk(), tuple(card.ref for card in read_queue(forest.home, "doubtful", most=4))
    label = desk.label(group)
    give_names(forest.home, {group[0]: PRONUBA}, "colleague")
    desk.carry_out(forest.home, [Order(number=1, what="morphospecies", names={label: ""})], "reviewer")
    assert "elsewhere meanwhile: 1 moth" in desk.said
    desk.carry_out(forest.home, [Order(number=2, what="name", names={label: NEW})], "reviewer")
    assert counted(forest) == {PRONUBA: 1, NEW: 3, "Lepidoptera": 14}


def test_the_teach_page_says_which_model_cannot_be_taught_or_is_gone(reviewer, forest, tmp_path):
    shipped = load_model()
    layers = Layers(np.zeros((1, 1, len(shipped.taxa))), np.zeros(0), np.ones(1))
    save_model(
        replace(shipped, head=replace(shipped.head, layers=layers)), tmp_path / "model", "", frozenset()
    )
    remember_model(forest.home, tmp_path / "model")
    reviewer.reload()
    assert "trained last layers" in reviewer.card("teach").inner_text()
    assert not reviewer.button("Teach").count()
    (tmp_path / "model").rename(tmp_path / "moved")
    reviewer.open("identify")
    reviewer.upload(photo())
    expect(reviewer.page.locator(".note.notice")).to_contain_text("the model of this home's nights, is gone")


def test_the_next_batch_skips_none_when_others_have_left_the_queue(forest, monkeypatch):
    waiting = read_queue(forest.home, "doubtful")
    monkeypatch.setattr(review_batches, "BATCH", 4)
    first = review_batches.from_queue(forest.home, "doubtful", EVERYWHERE, None)
    # As when one first record is confirmed, and that settles two more of its species.
    give_names(forest.home, {waiting[0].ref: PRONUBA}, "reviewer")
    shortened = waiting[3:]
    monkeypatch.setattr(review_batches, "read_queue", lambda *asked: shortened[asked[4] :][: asked[3]])
    second = review_batches.from_queue(forest.home, "doubtful", EVERYWHERE, first)
    third = review_batches.from_queue(forest.home, "doubtful", EVERYWHERE, second)
    assert second.drawn + third.drawn == waiting[4:12]


def test_counts_that_follow_verdicts_equal_those_read_afresh(forest):
    def table(counts):
        return pd.DataFrame(counts.moths.toarray(), columns=[taxon.name for taxon in counts.columns])

    home, reader = forest.home, CountsReader(forest.home)
    refs = [card.ref for card in read_queue(home, "doubtful")]
    changes = [
        lambda: None,
        lambda: give_names(home, dict.fromkeys(refs[:8], NEW) | {refs[9]: FIXTURE}, "reviewer"),
        lambda: give_names(home, dict.fromkeys(refs[8:], PRONUBA), "reviewer"),
        lambda: rename_taxon(home, NEW, "Eacles ormondei", "reviewer"),
        lambda: undo(home, 2, "reviewer"),
        lambda: undo(home, 1, "reviewer"),
    ]
    for change in changes:
        change()
        followed, afresh = reader.read(), CountsReader(home).read()
        pd.testing.assert_frame_equal(table(followed), table(afresh))
        assert (followed.taxa, followed.moths.nnz) == (afresh.taxa, afresh.moths.nnz)
        assert table(followed).sum().to_dict() == {"Lepidoptera": 0} | counted(forest)
