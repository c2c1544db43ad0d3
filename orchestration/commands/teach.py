from typing import Annotated

import typer

from mothwatch.orchestration.reviewer_option import ReviewerOption, named_or_logged_in
from mothwatch.orchestration.run_options import HomeModelOption

app = typer.Typer()


@app.command()
def teach(
    adopt: Annotated[bool, typer.Option("--adopt", help="Adopt the new model at once.")] = False,
    model: HomeModelOption = None,
    reviewer: ReviewerOption = None,
) -> None:
    """Build a new model from the current one and the verdicts, and compare the two."""
    from mothwatch.orchestration import adopting
    from mothwatch.orchestration.lesson_reports import print_lesson
    from mothwatch.orchestration.teaching import teach_home
    from mothwatch.storage.home import open_home

    home, reviewer = open_home(), named_or_logged_in(reviewer)
    print_lesson(lesson := teach_home(home, reviewer, model))
    if adopt:
        print(adopting.adopt(home, lesson.number, reviewer).summary)
    else:
        print(f"Nothing has changed yet. `mothwatch adopt {lesson.number}` names all nights again with it.")
