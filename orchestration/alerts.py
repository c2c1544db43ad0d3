"""The optional webhook. A problem is reported when it appears, and not again until it has gone away."""

import os

import urllib3

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.reported import read_reported, save_reported
from mothwatch.storage.status import Problem, current_problems

WEBHOOK_VARIABLE = "MOTHWATCH_WEBHOOK_URL"


def send_new_problems(home: Home) -> str | None:
    """Returns a notice if that failed, in which case the next call tries again."""
    if not (url := os.environ.get(WEBHOOK_VARIABLE)):
        return None
    try:
        with home.lock("webhook"):
            with reading(home) as connection:
                current = {(one.station, one.finding.problem): one for one in current_problems(connection)}
            reported = read_reported(home)
            if new := [problem for key, problem in current.items() if key not in reported]:
                _post(url, new)
            if current.keys() != reported:
                save_reported(home, set(current))
    except (MothwatchError, OSError) as error:
        return f"The webhook was not told of new problems: {error}."
    return None


def _post(url: str, problems: list[Problem]) -> None:
    lines = "\n".join(map(str, problems))
    body = {
        # Chat services show `text`, and would take angle brackets for links and mentions.
        "text": lines.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "problems": [
            {"station": one.station, "night": one.night and str(one.night), **vars(one.finding)}
            for one in problems
        ],
    }
    # The address is itself a secret, so no message or log line may quote it.
    try:
        status = urllib3.request("POST", url, json=body, timeout=10, retries=False, redirect=False).status
    except urllib3.exceptions.HTTPError as error:
        raise MothwatchError(f"{WEBHOOK_VARIABLE} cannot be reached ({type(error).__name__})") from None
    if status >= 300:
        raise MothwatchError(f"{WEBHOOK_VARIABLE} answered with status {status}")
