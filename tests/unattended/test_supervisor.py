import signal
import sys

import psutil

from tests.unattended.services import Service

SUPERVISOR = """
import os, re, sys
from pathlib import Path
from mothwatch.orchestration.supervisor import supervising
parent = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(300)'])"
with supervising(re.compile(b"noise"), Path("roll")) as supervisor:
    supervisor.start("the parent", [sys.executable, "-c", parent], os.environ, Path.cwd())
    while supervisor.keeps_running(0.1):
        pass
"""


def start(folder):
    return Service([sys.executable, "-c", SUPERVISOR], folder / "log", {}, cwd=folder)


def parent_and_child(service, folder):
    def are_noted():
        roll, family = folder / "roll", service.family()[1:]
        noted = roll.read_text() if roll.exists() else ""
        return len(family) == 2 and all(f"[{one.pid}," in noted for one in family) and family

    return service.wait_for(are_noted)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_that_dies_ends_the_supervisor_and_its_own_orphan(tmp_path):
    with start(tmp_path) as service:
        parent, child = parent_and_child(service, tmp_path)
        parent.kill()
        assert service.process.wait(60) == 1
    assert "the parent stopped with status" in service.log.read_text()
    assert has_ended(child)


def test_what_a_killed_supervisor_leaves_is_ended_by_the_next(tmp_path):
    with start(tmp_path) as killed:
        left = parent_and_child(killed, tmp_path)
        killed.process.kill()
        killed.process.wait()
    assert not any(map(has_ended, left))
    with start(tmp_path) as service:
        parent_and_child(service, tmp_path)
        assert all(map(has_ended, left))
        assert service.stop(signal.SIGTERM) == (0, [])
