"""Starting the dashboard, which runs in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from mothwatch.pipeline.errors import MothwatchError

if TYPE_CHECKING:
    from mothwatch.storage.home import Home

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"
ADDRESS_VARIABLE = "MOTHWATCH_DASHBOARD_ADDRESS"
"""For a container, whose published port is reached through another interface than its own loopback."""
SECONDS_TO_STOP = 5
HEALTH_PATH = "/_stcore/health"


class DashboardProcess(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    url: str


def listening_address(server: str, port: int, address: str | None = None) -> str:
    address = address or os.environ.get(ADDRESS_VARIABLE) or LOOPBACK
    try:
        socket.create_server((address, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise MothwatchError(
            f"{server} cannot listen on {address}:{port}: {cause}; choose another port"
        ) from error
    return address


def dashboard_process(home: "Home", port: int = DEFAULT_PORT, address: str | None = None) -> DashboardProcess:
    """What to hand to `subprocess.Popen`. The process starts no others, and ends on SIGTERM."""
    from mothwatch.storage.home import HOME_VARIABLE

    address = listening_address("the dashboard", port, address)
    # -P keeps files in the working folder from being imported in place of libraries.
    arguments = [sys.executable, "-P", "-m", "mothwatch.dashboard", address, str(port)]
    return DashboardProcess(
        arguments, {**os.environ, HOME_VARIABLE: str(home.path)}, f"http://{LOOPBACK}:{port}"
    )


def serve_dashboard(home: "Home", port: int = DEFAULT_PORT, address: str | None = None) -> None:
    """Serve until Ctrl-C or SIGTERM. Call it from the main thread."""
    arguments, environment, url = dashboard_process(home, port, address)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    child = subprocess.Popen(arguments, env=environment, stdin=subprocess.DEVNULL)
    try:
        while child.poll() is None and not answers(port):
            time.sleep(0.1)
        if child.poll() is None:
            results = "simulated results" if home.simulated else "results"
            print(
                f"The dashboard is at {url}\nIt shows the {results} in {home.path}. Ctrl-C stops it.",
                flush=True,
            )
        if status := child.wait():
            raise MothwatchError(f"the dashboard stopped with status {status}")
    except KeyboardInterrupt:
        pass
    finally:
        _stop(child)
        signal.signal(signal.SIGTERM, earlier)


def answers(port: int, path: str = HEALTH_PATH) -> bool:
    from http.client import HTTPConnection

    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=1)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except OSError:
        return False


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(SECONDS_TO_STOP)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        child.kill()
        child.wait()
