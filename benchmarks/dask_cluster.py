"""A Dask scheduler and single-core workers as processes on loopback, for tests and benchmarks."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

from benchmarks.browser import free_port

LOOPBACK_ONLY = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


class DaskCluster:
    def __init__(self, folder: Path) -> None:
        self.folder, port = folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._start("scheduler", ["scheduler", f"--port={port}"], {})

    def add_worker(self, name: str, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        options = [f"--name={name}", "--nthreads=1", "--no-nanny", "--memory-limit=0", "--local-directory=."]
        one_core = {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
        return self._start(name, ["worker", self.address, *options], {**one_core, **environment})

    def client(self) -> Client:
        return Client(self.address, timeout=120, set_as_default=False)

    def _start(self, name: str, arguments: list[str], extra: Mapping[str, str]) -> subprocess.Popen[bytes]:
        (folder := self.folder / name).mkdir(parents=True)
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK_ONLY]
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(command, cwd=folder, env={**os.environ, **extra}, stderr=log)
        self.processes[name] = process
        return process


@contextmanager
def dask_cluster(folder: Path) -> Iterator[DaskCluster]:
    cluster = DaskCluster(folder)
    try:
        yield cluster
    finally:
        for process in cluster.processes.values():
            process.kill()
            process.wait()
