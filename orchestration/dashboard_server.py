"""Starting the dashboard, which runs in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from mothwatch.pipeline.errors import MothwatchError

if TYPE_CHECKING:
    from mothwatch.storage.browse_access import Access
    from mothwatch.storage.home import Home

DEFAULT_PORT = 8501
LOOPBACK = "127.0.0.1"
REACHED_AT = {"0.0.0.0": LOOPBACK, "::": "::1"}
SECONDS_TO_STOP = 5
HEALTH_PATH = "/_stcore/health"


class DashboardProcess(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    url: str
    """Where people open it."""
    host: str
    """Where this machine reaches it."""


def listening_address(server: str, port: int) -> str:
    """For a server that has no sign-in and no public mode, and so leaves loopback in a container only."""
    from mothwatch.storage.browse_access import read_access

    access = read_access()
    address = access.address if access.published_on_loopback else LOOPBACK
    _refuse_taken(server, address, port)
    return address


def dashboard_process(
    home: "Home", port: int = DEFAULT_PORT, access: "Access | None" = None
) -> DashboardProcess:
    """What to hand to `subprocess.Popen`. The process starts no others, and ends on SIGTERM."""
    from mothwatch.storage.browse_access import CALLBACK, read_access, read_sign_in
    from mothwatch.storage.home import HOME_VARIABLE

    access = access or read_access()
    _refuse_taken("the dashboard", access.address, port)
    host = REACHED_AT.get(access.address, access.address)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if access.sign_in:
        url = str(read_sign_in(access.sign_in).auth.redirect_uri).removesuffix(CALLBACK)
    # -P keeps files in the working folder from being imported in place of libraries.
    arguments = [sys.executable, "-P", "-m", "mothwatch.dashboard", str(port)]
    environment = {**os.environ, **access.as_environment(), HOME_VARIABLE: str(home.path)}
    return DashboardProcess(arguments, environment, url, host)


def serve_dashboard(home: "Home", port: int = DEFAULT_PORT, access: "Access | None" = None) -> None:
    """Serve until Ctrl-C or SIGTERM. Call it from the main thread."""
    from mothwatch.orchestration.jobs import running_jobs
    from mothwatch.storage.browse_access import read_access

    access = access or read_access()
    process = dashboard_process(home, port, access)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), running_jobs(home) if access.has_reviewers else nullcontext():
            _serve(home, port, process)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _serve(home: "Home", port: int, process: DashboardProcess) -> None:
    arguments, environment, url, host = process
    child = subprocess.Popen(arguments, env=environment, stdin=subprocess.DEVNULL)
    try:
        while child.poll() is None and not answers(port, host=host):
            time.sleep(0.1)
        if child.poll() is None:
            results = "simulated results" if home.simulated else "results"
            print(
                f"The dashboard is at {url}\nIt shows the {results} in {home.path}. Ctrl-C stops it.",
                flush=True,
            )
        if status := child.wait():
            raise MothwatchError(f"the dashboard stopped with status {status}")
    finally:
        _stop(child)


def answers(port: int, path: str = HEALTH_PATH, host: str = LOOPBACK) -> bool:
    from http.client import HTTPConnection

    try:
        with closing(HTTPConnection(host, port, timeout=1)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except OSError:
        return False


def _refuse_taken(server: str, address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise MothwatchError(
            f"{server} cannot listen on {address}:{port}: {cause}; choose another port or address"
        ) from error


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(SECONDS_TO_STOP)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        child.kill()
        child.wait()
