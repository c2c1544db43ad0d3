"""Running the jobs that the dashboard asks for, in a process that lasts while there are any."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.jobs import Job, open_jobs, update_job

POLL_SECONDS = 0.3
SECONDS_AFTER_A_CRASH = 10
MOST_ATTEMPTS = 3

log = logging.getLogger(__name__)


@contextmanager
def running_jobs(home: Home) -> Iterator[None]:
    """A job that the end of the block cuts short starts again the next time."""
    stopping = Event()
    watcher = Thread(target=_watch, args=(home, stopping), name="jobs", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()


def work_off(home: Home) -> None:
    """Whoever holds the lock runs the jobs, so one that is marked as running was cut short."""
    with home.lock("jobs"):
        while jobs := open_jobs(home):
            if jobs[0].attempts >= MOST_ATTEMPTS:
                update_job(home, jobs[0], state="failed", message=f"It was cut short {MOST_ATTEMPTS} times.")
                continue
            job = update_job(home, jobs[0], state="running", attempts=jobs[0].attempts + 1)
            try:
                lesson, message = _run(home, job)
                update_job(home, job, state="done", lesson=lesson, message=message)
            except (MothwatchError, OSError) as error:
                update_job(home, job, state="failed", message=str(error))
            except Exception as error:
                log.exception("job %s", job.number)
                update_job(
                    home, job, state="failed", message=f"unexpected {type(error).__name__}; see the log"
                )


def _run(home: Home, job: Job) -> tuple[int | None, str]:
    from mothwatch.orchestration.adopting import adopt
    from mothwatch.orchestration.teaching import teach_home

    if job.what == "adopt":
        return job.lesson, adopt(home, job.lesson, job.reviewer).summary
    lesson = teach_home(home, job.reviewer)
    return lesson.number, f"Taught {lesson.name} from {lesson.examples:,} examples."


def _watch(home: Home, stopping: Event) -> None:
    while not stopping.wait(POLL_SECONDS):
        with suppress(MothwatchError, OSError):
            if not open_jobs(home):
                continue
            arguments = [sys.executable, "-P", "-m", "mothwatch.orchestration.jobs", str(home.path)]
            with subprocess.Popen(arguments, stdin=subprocess.DEVNULL) as worker:
                while worker.poll() is None:
                    if stopping.wait(POLL_SECONDS):
                        worker.kill()
            if worker.returncode:
                stopping.wait(SECONDS_AFTER_A_CRASH)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        work_off(open_home(Path(sys.argv[1])))
