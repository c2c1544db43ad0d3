"""What `mothwatch teach` does, as a function."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.teaching import Example, compare, learnable, taught_model
from mothwatch.storage import lessons
from mothwatch.storage.examples import Material, latest_model, read_material
from mothwatch.storage.home import Home
from mothwatch.storage.models import SHIPPED, load_model, save_model, trained_on

ENOUGH_EXAMPLES = 5
LISTED = 10
CARD = """# Model card: {lesson.name}

The model {base}, taught on {lesson.at:%Y-%m-%d} from {lesson.examples:,} examples that reviewers had named.
Its detector, encoder, region and calibration are that model's, whose card, credit and licence position apply.

- New classes: {new}
- Refined classes: {refined}
"""


def teach_home(home: Home, reviewer: str, asked: Path | None = None) -> lessons.Lesson:
    """Nothing changes for the home until the result is adopted."""
    home.require_results()
    with home.lock("teaching"):
        folder = lessons.folder_for_run(home, asked)
        in_use = load_model(folder, "cpu").fingerprint
        current = next((one for one in lessons.read_lessons(home) if one.fingerprint == in_use), None)
        folder = lessons.base_folder(home, current) if current else folder
        base = load_model(folder, "cpu")
        base.head.require_class_means()
        if not asked and (used := latest_model(home)) and not used.startswith(base.name):
            raise MothwatchError(
                f"the folder of the model {used} is not known; give it as `teach --model DIR`"
            )
        material = read_material(home, base, current)
        if not (examples := learnable(base, material.examples)):
            raise MothwatchError(
                "there is nothing to teach from yet; first name some moths to species or as a morphospecies"
            )
        number = lessons.next_lesson_number(home)
        model = taught_model(base, examples, material.crowds, f"{base.name} (taught {number})")
        known, taught = {taxon.name for taxon in base.taxa}, {one.taxon.name for one in examples}
        comparison = compare(base, material.examples, material.crowds)
        lesson = lessons.Lesson(
            number=number,
            name=model.name,
            fingerprint=model.fingerprint,
            base=base.fingerprint,
            base_is_shipped=folder == SHIPPED,
            reviewer=reviewer,
            at=datetime.now(UTC),
            last_action=material.last_action,
            examples=len(examples),
            observations=sum(one.night is None for one in examples),
            new_taxa=tuple(sorted(taught - known)),
            refined_taxa=tuple(sorted(taught & known)),
            comparison=comparison,
            notes=tuple(_notes(material, examples, taught - known, comparison.nights)),
        )
        new, refined = (", ".join(names) or "none" for names in (lesson.new_taxa, lesson.refined_taxa))
        card = CARD.format(lesson=lesson, base=base.name, new=new, refined=refined)
        save_model(model, lessons.lesson_folder(home, number), card, trained_on(folder))
        lessons.save_lesson(home, lesson, folder)
    return lesson


def _notes(material: Material, examples: Sequence[Example], new: set[str], nights: int) -> Iterator[str]:
    if not nights:
        yield "A comparison needs verdicts from two nights or more, so that one can be held out."
    nights_of = defaultdict(list)
    for one in examples:
        nights_of[one.taxon.name].append(one.night)
    if nights and (alone := [name for name in new if len(set(nights_of[name])) == 1 and nights_of[name][0]]):
        yield f"Named on one night only, so the comparison cannot test them: {_listed(alone)}."
    if few := [name for name in new if len(nights_of[name]) < ENOUGH_EXAMPLES]:
        yield f"Fewer than {ENOUGH_EXAMPLES} examples, so it will often miss them: {_listed(few)}."
    if coarse := len(material.examples) - len(examples):
        yield f"{coarse:,} verdicts name a family, or a genus that has species here, and teach nothing."
    if material.undescribed:
        yield f"{material.undescribed:,} verdicts were left out for want of a crop."
    if material.not_moths:
        yield f"{material.not_moths:,} verdicts of not a moth fix their own individuals, and teach nothing."
    if material.audited:
        yield "An audit measures one model, so adopting this one starts the audit anew."


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(sorted(names)[:LISTED]) + more
