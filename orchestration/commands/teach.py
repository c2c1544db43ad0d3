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


@app.command("adopt")
def adopt_model(
    number: Annotated[int | None, typer.Argument(min=1, help="A taught model. Default: the latest.")] = None,
    back: Annotated[bool, typer.Option("--back", help="Go back to the model that was used before.")] = False,
    reviewer: ReviewerOption = None,
) -> None:
    """Use a taught model from now on, and name the history again without opening a frame."""
    if back and number:
        raise typer.BadParameter("give either a number or --back")
    from mothwatch.orchestration.adopting import adopt
    from mothwatch.storage.home import open_home
    from mothwatch.storage.lessons import lesson_before, read_lessons

    home = open_home()
    chosen = (
        lesson_before(home) if back else number or max((one.number for one in read_lessons(home)), default=1)
    )
    print(adopt(home, chosen, named_or_logged_in(reviewer)).summary)
