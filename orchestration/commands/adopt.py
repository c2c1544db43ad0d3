from typing import Annotated

import typer

from mothwatch.orchestration.reviewer_option import ReviewerOption, named_or_logged_in

app = typer.Typer()


@app.command()
def adopt(
    number: Annotated[int | None, typer.Argument(min=1, help="A taught model. Default: the latest.")] = None,
    back: Annotated[bool, typer.Option("--back", help="Go back to the model that was used before.")] = False,
    reviewer: ReviewerOption = None,
) -> None:
    """Use a taught model from now on, and name the history again without opening a frame."""
    if back and number:
        raise typer.BadParameter("give either a number or --back")
    from mothwatch.orchestration import adopting
    from mothwatch.storage.home import open_home
    from mothwatch.storage.lessons import lesson_before, read_lessons

    home = open_home()
    chosen = (
        lesson_before(home) if back else number or max((one.number for one in read_lessons(home)), default=1)
    )
    print(adopting.adopt(home, chosen, named_or_logged_in(reviewer)).summary)
