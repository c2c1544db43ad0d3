"""What `teach` and `adopt` print."""

from mothwatch.pipeline.review.comparison import UNTESTED, Score
from mothwatch.storage.lessons import Lesson

LISTED = 10


def print_lesson(lesson: Lesson) -> None:
    observed = f", of which {lesson.observations:,} are observations" if lesson.observations else ""
    print(f"Taught {lesson.name} from {lesson.examples:,} examples{observed}.")
    print(f"New taxa: {len(lesson.new_taxa):,}. Refined taxa: {len(lesson.refined_taxa):,}.")
    if (compared := lesson.comparison).tells_anything:
        print(
            f"\nOn {compared.taught.total:,} verdicts from {compared.nights:,} nights, each held out in turn:"
        )
        print(f"{'':9}{'right':>7}{'wrong':>7}{'unnamed':>9}")
        print(f"{'current':9}{_shares(compared.current)}\n{'taught':9}{_shares(compared.taught)}\n")
        worse = [one for one in compared.taxa if one.taught.right < one.current.right]
        for one in sorted(worse, key=lambda one: one.taught.right - one.current.right)[:LISTED]:
            print(f"Worse at {one.taxon}: {one.taught.right} right, from {one.current.right}.")
    elif compared.nights:
        print(UNTESTED)
    for note in lesson.notes:
        print(note)


def _shares(score: Score) -> str:
    return (
        f"{score.right / score.total:7.0%}{score.wrong / score.total:7.0%}{score.unnamed / score.total:9.0%}"
    )
