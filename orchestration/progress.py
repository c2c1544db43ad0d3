"""How a run shows its progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import count

from rich import progress as bars
from rich.console import Console
from rich.table import Column


class Progress:
    """Shows nothing."""

    def listing(self, station: str) -> None:
        pass

    def start(self, files: int) -> None:
        pass

    @contextmanager
    def night(self, station: str, night: date | None, files: int) -> Iterator[Callable[[], None]]:
        """Yields what to call for each file that is read. A night may turn out to need fewer."""
        yield lambda: None


class ProgressBar(Progress):
    """A bar with the time left on a terminal, and a line a night in a log."""

    def __init__(self, bar: bars.Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Looking for frames", total=None)
        self._total = self._done = 0
        self._started = time.monotonic()

    def listing(self, station: str) -> None:
        self._bar.update(self._task, description=f"Listing {station}")

    def start(self, files: int) -> None:
        self._total, self._started = files, time.monotonic()
        self._bar.reset(self._task, total=files)

    @contextmanager
    def night(self, station: str, night: date | None, files: int) -> Iterator[Callable[[], None]]:
        label, read = f"{station} {night or 'set aside'}", count(1)
        self._bar.update(self._task, description=label)
        try:
            yield lambda: self._bar.update(self._task, completed=self._done + min(files, next(read)))
        finally:
            self._done += files
            self._bar.update(self._task, completed=self._done)
        if files and not self._bar.console.is_terminal:
            left = (time.monotonic() - self._started) * (self._total / self._done - 1)
            self._bar.console.print(
                f"{label}: {self._done} of {self._total} frames, {timedelta(seconds=round(left))} left"
            )


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=40)),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    hidden = not console.is_terminal
    with bars.Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, disable=hidden
    ) as bar:
        yield ProgressBar(bar)
