from typing import Annotated

import typer

from mothwatch.orchestration.reviewer_option import ReviewerOption, named_or_logged_in

app = typer.Typer()


@app.command()
def undo(
    action: Annotated[
        int, typer.Argument(help="The action's number, as an import or the dashboard gave it.")
    ],
    reviewer: ReviewerOption = None,
) -> None:
    """Take back an import of verdicts, or any other action of a reviewer."""
    from mothwatch.storage import verdicts
    from mothwatch.storage.home import open_home

    print(f"{verdicts.undo(open_home(), action, named_or_logged_in(reviewer)).summary}.")
