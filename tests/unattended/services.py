"""Starting servers, waiting for what they do, and leaving none behind."""

import json
import os
import subprocess
import time
import urllib.request
from contextlib import suppress

import psutil

from mothwatch.storage.database import reading

PATIENCE_SECONDS = 240


class Service:
    def __init__(self, command, log, environment, **options):
        self.log = log
        with log.open("ab") as file:
            self.process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | environment,
                stdout=file,
                stderr=subprocess.STDOUT,
                **options,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def family(self):
        if self.process.poll() is not None:
            return []
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def hosts_listened_on(self):
        hosts = set()
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                hosts |= {one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"}
        return hosts

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"waited in vain; {self.log.name} ends:\n{self.log.read_text()[-6000:]}")
            time.sleep(0.5)
        return result

    def stop(self, signal):
        """The exit status, and the processes that have outlived it."""
        family = self.family()
        self.process.send_signal(signal)
        status = self.process.wait(60)
        orphans = []
        for process in family:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    orphans.append(process.cmdline())
                    process.kill()
        return status, orphans


def graphql(port, query, headers=(), **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    headers = {"Content-Type": "application/json", **dict(headers)}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", body, headers)
    with urllib.request.urlopen(request, timeout=120) as response:
        return json.load(response)["data"]


def frames_by_night(home):
    if not home.database.exists():
        return {}
    with reading(home) as connection:
        rows = connection.execute("SELECT station, night, files FROM nights").fetchall()
    return {(station, str(night)): files for station, night, files in rows}


def files_holding(secrets, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(secret.encode() in path.read_bytes() for secret in secrets)]
