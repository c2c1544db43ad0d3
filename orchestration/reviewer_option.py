"""The option by which `teach`, `adopt` and `undo` learn who acts."""

from getpass import getuser
from typing import Annotated

import typer

from mothwatch.pipeline.errors import MothwatchError

ReviewerOption = Annotated[str | None, typer.Option(help="Who does it. Default: your login name.")]


def named_or_logged_in(reviewer: str | None) -> str:
    try:
        return reviewer or getuser()
    except (KeyError, ImportError, OSError):
        # So it is in a container that runs under a bare user id.
        raise MothwatchError("this account has no login name; give --reviewer") from None
