"""Child processes that end together, along with all that they have started."""

import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from pydantic import TypeAdapter, ValidationError

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.files import write_whole

# Dagster's code servers always use it up, and a killed run loses no more than an interrupted one.
SECONDS_TO_STOP = 3
SECONDS_TO_DIE = 8
ROLL = TypeAdapter(list[tuple[int, float]])
"""Each process with the time when it started, since ids are used again."""
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Supervisor:
    def __init__(self, noise: re.Pattern[bytes], roll: Path) -> None:
        self._noise, self._roll = noise, roll
        self.stopping = Event()
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._descendants = _read_roll(roll)

    def start(self, name: str, arguments: Sequence[str], environment: Mapping[str, str], cwd: Path) -> None:
        child = self._children[name] = subprocess.Popen(
            arguments,
            env=environment,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        Thread(target=self._relay, args=[child], daemon=True).start()

    def keeps_running(self, seconds: float) -> bool:
        """Wait that long. False once a stop is asked for, and an error if a child has ended by itself."""
        time.sleep(seconds)
        before = self._descendants
        self._note_descendants()
        if self._descendants != before:
            with suppress(MothwatchError):
                write_whole(self._roll, ROLL.dump_json([(p.pid, p.create_time()) for p in self._descendants]))
        for name, child in self._children.items():
            if child.poll() is not None and not self.stopping.is_set():
                raise MothwatchError(f"{name} stopped with status {child.returncode}")
        return not self.stopping.is_set()

    def end_all(self) -> None:
        asked: set[psutil.Process] = set()
        deadline = time.monotonic() + SECONDS_TO_STOP
        while self._note_descendants() and time.monotonic() < deadline + SECONDS_TO_DIE:
            for process in self._descendants:
                with suppress(psutil.NoSuchProcess):
                    if time.monotonic() > deadline:
                        process.kill()
                    elif process not in asked:
                        process.terminate()
            asked |= self._descendants
            time.sleep(0.1)
        for child in self._children.values():
            child.poll()

    def _note_descendants(self) -> bool:
        """They are remembered, because one whose parent has died can no longer be traced."""
        known, self._descendants = {*self._descendants, *self._family()}, set()
        for process in known:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    self._descendants.add(process)
        return bool(self._descendants)

    def _family(self) -> list[psutil.Process]:
        return psutil.Process().children(recursive=True) if self._children else []

    def _relay(self, child: subprocess.Popen[bytes]) -> None:
        """What the children say about being interrupted is only noise."""
        for line in child.stdout or ():
            if not (self.stopping.is_set() or self._noise.search(line)):
                with suppress(OSError):
                    print(line.decode(errors="replace"), end="", file=sys.stderr, flush=True)


def _read_roll(roll: Path) -> set[psutil.Process]:
    survivors = set()
    with suppress(FileNotFoundError, ValidationError):
        for pid, started in ROLL.validate_json(roll.read_bytes()):
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).create_time() == started:
                    survivors.add(process)
    return survivors


@contextmanager
def supervising(noise: re.Pattern[bytes], roll: Path) -> Iterator[Supervisor]:
    """Call from the main thread. The children's lines are printed, unless they match `noise`.

    `roll` lists the processes, so that those of a supervisor that was killed are ended by the next.
    """
    supervisor = Supervisor(noise, roll)
    supervisor.end_all()
    # A signal that is ignored, as under nohup, stays so.
    numbers = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: supervisor.stopping.set()) for number in numbers}
    try:
        yield supervisor
    finally:
        supervisor.stopping.set()
        supervisor.end_all()
        roll.unlink(missing_ok=True)
        for number, handler in earlier.items():
            signal.signal(number, handler)
