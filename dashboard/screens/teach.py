"""Teaching the model from the verdicts, seeing whether that helped, and adopting it or going back."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import markup, review_bar, wording
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.review_cards import Taxa, title_of
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.comparison import UNTESTED, Comparison, Score
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.home import Home
from mothwatch.storage.jobs import open_jobs, recent_jobs, request_adoption, request_teaching
from mothwatch.storage.lessons import (
    Lesson,
    is_taught_from,
    lesson_before,
    lesson_in_use,
    read_lessons,
    untaught_model_folder,
)
from mothwatch.storage.models import load_model

UNTAUGHT = "the untaught model"
OUTCOMES = ("right", "wrong", "unnamed")
POLL_SECONDS = 0.5
FEW_VERDICTS = 30


def draw(home: Home, reviewer: str) -> None:
    markup.heading(
        "Teach the model",
        "It learns from the names that reviewers have given. Nothing changes until you adopt the result.",
    )
    jobs, lessons, adopted = recent_jobs(home), read_lessons(home), lesson_in_use(home)
    busy = any(job.is_open for job in jobs)
    untaught = untaught_model_folder(home)
    model = load_model(untaught, "cpu")
    left, right = st.columns(2)
    with left:
        _teaching(home, model, reviewer, busy)
    with right:
        _in_use(home, model, adopted, reviewer, busy)
    if busy:
        _progress(home)
    elif jobs and jobs[0].state == "failed":
        failure = "The model could not be taught" if jobs[0].what == "teach" else "The change of model failed"
        markup.note(markup.message(f"{failure}: {jobs[0].message}"), "notice")
    elif jobs and jobs[0].what == "adopt":
        markup.note(markup.message(jobs[0].message) + " " + anchor("See the charts", "/species"), "done")
    # Adopting a lesson of an earlier model would take the home back to that model.
    if lessons and is_taught_from(home, lessons[0], untaught):
        _lesson(home, lessons[0], adopted, reviewer, busy)
    if len(lessons) > 1:
        _history(lessons, adopted)


def _teaching(home: Home, model: Model, reviewer: str, busy: bool) -> None:
    try:
        model.head.require_class_means()
    except MothwatchError as cause:
        with markup.card("teach", "This model cannot be taught", "Verdicts still correct its counts."):
            return markup.note(markup.message(str(cause)[:1].upper() + str(cause)[1:]), "notice")
    with markup.card("teach", "Learn from the verdicts", _advice()):
        if st.button("Teach", type="primary", key="teach", disabled=busy):
            request_teaching(home, reviewer)
            st.rerun()


def _advice() -> Markup:
    return (
        "About five moths of a species are enough to start with, best from several nights. Name them in the "
        + anchor("look-alike groups", "/groups")
        + " or on the "
        + anchor("Review page", "/review")
        + "."
    )


def _in_use(home: Home, untaught: Model, adopted: Lesson | None, reviewer: str, busy: bool) -> None:
    if not adopted:
        explanation = f"“{untaught.name}” knows only the {len(untaught.taxa):,} kinds that it came with."
        with markup.card("in-use", f"In use: {UNTAUGHT}", explanation):
            return
    explanation = (
        f"{_origin(adopted)}. Going back gives the moths their earlier names again, and keeps every verdict."
    )
    with markup.card("in-use", f"In use: lesson {adopted.number}", explanation):
        before = lesson_before(home)
        label = f"Go back to {f'lesson {before:d}' if before else UNTAUGHT}"
        if st.button(label, key=f"go-back-{adopted.number}-{before}", disabled=busy):
            request_adoption(home, before, reviewer)
            st.rerun()


@st.fragment(run_every=POLL_SECONDS)
def _progress(home: Home) -> None:
    if not (jobs := open_jobs(home)):
        st.rerun()
    job = jobs[0]
    work = "Teaching" if job.what == "teach" else "Giving the moths of all nights their new names"
    state = "has begun" if job.state == "running" else "is about to begin"
    markup.note(f"{work} {state}. You may leave this page meanwhile.", "working")


def _origin(lesson: Lesson) -> str:
    sources = wording.counted(lesson.examples - lesson.observations, "named moth")
    if lesson.observations:
        sources += f" and {wording.counted(lesson.observations, 'observation')}"
    return f"Taught by {lesson.reviewer} on {wording.day(lesson.at.astimezone())}, from {sources}"


def _lesson(home: Home, lesson: Lesson, adopted: Lesson | None, reviewer: str, busy: bool) -> None:
    taxa = review_bar.taxa_to_choose(home)
    with markup.card("lesson", f"Lesson {lesson.number}", f"{_origin(lesson)}."):
        for label, names in (("New to the model", lesson.new_taxa), ("Known better", lesson.refined_taxa)):
            if names:
                markup.chips([Markup("<b>{}</b>").format(label), *(_linked(name, taxa) for name in names)])
        if lesson.comparison.tells_anything:
            _comparison(lesson.comparison, taxa)
        elif lesson.comparison.nights:
            markup.note(UNTESTED)
        for note in lesson.notes:
            markup.note(markup.message(note), "notice")
        if adopted and adopted.number == lesson.number:
            return markup.note("It is in use.")
        # The number is in the key, or a press in an old tab would adopt a newer lesson unseen.
        if st.button(
            f"Adopt lesson {lesson.number:d}", type="primary", key=f"adopt-{lesson.number}", disabled=busy
        ):
            request_adoption(home, lesson.number, reviewer)
            st.rerun()
        markup.note(
            "The moths of all past nights are then named again, and coming nights use it too. "
            "Reviewers’ names stay as they are, and you can go back. A species that nobody has named yet "
            "may still be taken for a taught one, so afterwards click the names above and see what they hold."
        )


def _comparison(comparison: Comparison, taxa: Taxa) -> None:
    before, after = comparison.current, comparison.taught
    markup.note(
        f"{_conclusion(before, after)} Both were tried on {wording.counted(after.total, 'reviewed moth')} of "
        f"{wording.counted(comparison.nights, 'night')}, without having learnt from those nights."
        + " That is few, so take it as a hint."
        * (after.total < FEW_VERDICTS),
        "notice" if after.wrong > before.wrong or after.right < before.right else "done",
    )
    markup.tiles(
        *(
            Tile(
                label,
                Markup("{} → {}").format(
                    *(wording.share(getattr(one, outcome), one.total) for one in (before, after))
                ),
                f"{getattr(before, outcome):,} before, {getattr(after, outcome):,} with this lesson",
            )
            for outcome, label in zip(OUTCOMES, ("Named right", "Named wrong", "Left unnamed"), strict=True)
        )
    )
    rows = [
        (_linked(one.taxon, taxa), f"{one.taught.total:,}", _bar(one.current), _bar(one.taught))
        for one in sorted(
            comparison.taxa, key=lambda one: (one.current.wrong - one.taught.wrong, -one.taught.total)
        )
    ]
    columns = [
        Column("The reviewers’ name", "name"),
        Column("Moths", "number"),
        Column("Before"),
        Column("With this lesson"),
    ]
    markup.table(columns, rows, scrolls=True)
    markup.show("outcomes")
    scores = [
        {"taxon": one.taxon, "moths": one.taught.total}
        | {
            f"{outcome}_{when}": getattr(score, outcome)
            for when, score in (("before", one.current), ("taught", one.taught))
            for outcome in OUTCOMES
        }
        for one in comparison.taxa
    ]
    markup.download("comparison", pd.DataFrame(scores))


def _conclusion(before: Score, after: Score) -> str:
    gained, slips = after.right - before.right, after.wrong - before.wrong
    if gained == slips == 0:
        return "The taught model does as well as the one before it."
    if gained >= 0 >= slips:
        return "The taught model does better than the one before it."
    if gained <= 0 <= slips:
        return "The taught model does worse than the one before it. Review more moths first."
    more = "more" if gained > 0 else "fewer"
    return f"The taught model names {abs(gained):,} {more} right, but also {abs(slips):,} {more} wrong."


def _bar(score: Score) -> Markup:
    return markup.render(
        "score", score=score, right=score.right / (score.total or 1), wrong=score.wrong / (score.total or 1)
    )


def _linked(name: str, taxa: Taxa) -> Markup:
    return anchor(title_of(name, taxa), link("review", queue="names", taxon=name) if name in taxa else None)


def _history(lessons: Sequence[Lesson], adopted: Lesson | None) -> None:
    rows = [
        (
            f"{one.number} "
            + (markup.badge("complete", "in use") if adopted and adopted.number == one.number else Markup()),
            _origin(one),
            f"{len(one.new_taxa):,}",
            wording.share(one.comparison.taught.right, one.comparison.taught.total)
            if one.comparison.tells_anything
            else wording.MISSING,
        )
        for one in lessons
    ]
    with markup.card(
        "lessons",
        "All lessons",
        "Each was tried on the verdicts of its own day, so they do not compare with each other.",
    ):
        markup.table(
            [
                Column("Lesson"),
                Column(""),
                Column("New names", "number wide"),
                Column("Named right", "number"),
            ],
            rows,
            scrolls=True,
        )
