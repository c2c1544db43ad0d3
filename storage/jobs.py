"""Work that the dashboard asks for and another process does."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.files import numbers_in, read_stored, write_whole
from mothwatch.storage.home import Home
from mothwatch.storage.lessons import read_lesson
from mothwatch.storage.review_taxa import plain_text

MOST_OPEN = 10


class Job(BaseModel, frozen=True):
    format: Literal[1] = 1
    number: int
    what: Literal["teach", "adopt"]
    lesson: int | None = None
    """The one to adopt, where None is the untaught model; or the one that was taught."""
    reviewer: str
    at: datetime
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    message: str = ""
    attempts: int = 0

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")


def request_teaching(home: Home, reviewer: str) -> Job:
    return _request(home, "teach", None, reviewer)


def request_adoption(home: Home, lesson: int | None, reviewer: str) -> Job:
    if lesson is not None:
        read_lesson(home, lesson)
    return _request(home, "adopt", lesson, reviewer)


def recent_jobs(home: Home, most: int = MOST_OPEN) -> list[Job]:
    """The newest first."""
    numbers = numbers_in(home.path / "jobs")[::-1][:most]
    return [read_stored(_path(home, number), Job) for number in numbers]


def open_jobs(home: Home) -> list[Job]:
    """The oldest first."""
    return [job for job in reversed(recent_jobs(home)) if job.is_open]


def update_job(home: Home, job: Job, **changes: object) -> Job:
    job = job.model_copy(update=changes)
    write_whole(_path(home, job.number), job.model_dump_json().encode())
    return job


def _request(home: Home, what: Literal["teach", "adopt"], lesson: int | None, reviewer: str) -> Job:
    home.require_results()
    reviewer = plain_text(reviewer, "reviewer's name")
    with home.lock("job-requests"):
        last = recent_jobs(home, 1)
        if last and (last[0].what, last[0].lesson, last[0].state) == (what, lesson, "waiting"):
            return last[0]
        if len(open_jobs(home)) >= MOST_OPEN:
            raise MothwatchError(f"{MOST_OPEN} jobs are waiting already")
        number = last[0].number + 1 if last else 1
        return update_job(
            home, Job(number=number, what=what, lesson=lesson, reviewer=reviewer, at=datetime.now(UTC))
        )


def _path(home: Home, number: int) -> Path:
    return home.path / "jobs" / f"{number:06}.json"
