"""docker/compose.yaml, read by Compose itself, and its services' commands run without containers."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.error import HTTPError

import psutil
import pytest
from minio import Minio

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.browse_access import read_access
from tests.orchestration.scenes import ONE_MOTH
from tests.requirements import ROOT, program
from tests.unattended.services import Service, files_holding, frames_by_night, graphql

SECRETS = {name: secrets.token_hex(12) for name in ("S3_ACCESS_KEY", "S3_SECRET_KEY", "POSTGRES_PASSWORD")}
PORTS = "8333|9333|8080|8888|5432|3000|8501|8786|8787|8790"
# SeaweedFS also listens this far above each of its ports.
GRPC_OFFSET = 10000


def compose_config(variables):
    command = [
        program("docker-compose"),
        "--file",
        ROOT / "docker" / "compose.yaml",
        "--env-file",
        os.devnull,
    ]
    command += ["--profile", "cluster", "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_no_password_has_a_default_and_ports_stay_on_loopback():
    for left_out in SECRETS:
        refusal = compose_config({name: value for name, value in SECRETS.items() if name != left_out})
        assert refusal.returncode
        assert left_out in refusal.stderr
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    assert [name for name, one in services.items() if "healthcheck" not in one] == ["bucket"]


def test_its_servers_start_without_sign_in_only_by_its_explicit_setting(monkeypatch):
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    for name in ("dagster", "dashboard"):
        for variable, value in services[name]["environment"].items():
            monkeypatch.setenv(variable, value)
        assert read_access().address == "0.0.0.0" and read_access().is_open_to_all
        monkeypatch.delenv("MOTHWATCH_DASHBOARD_PUBLISHED_ON_LOOPBACK")
        with pytest.raises(MothwatchError, match="anybody who can reach"):
            read_access()


def free_ports():
    for port in range(11000 + secrets.randbelow(8000), 22000):
        with suppress(OSError):
            for one in (port, port + GRPC_OFFSET):
                socket.create_server(("127.0.0.1", one)).close()
            yield port


class NativeStack(ExitStack):
    """Host names become loopback, ports become free ones, and volumes become folders."""

    def __init__(self, folder, home):
        super().__init__()
        self.folder, self.running = folder, {}
        self.ports = dict(zip(PORTS.split("|"), free_ports(), strict=False))
        self.volumes = {"/data": folder / "frames", "/dagster": folder / "dagster"}
        for path in self.volumes.values():
            path.mkdir()
        shutil.copy(ROOT / "docker" / "dagster.yaml", self.volumes["/dagster"])
        config = compose_config(SECRETS | {"MOTHWATCH_SCHEDULER": "tcp://scheduler:8786"})
        self.services = json.loads(config.stdout)["services"]
        self.image = {"MOTHWATCH_HOME": str(home.path), "MOTHWATCH_POLL_SECONDS": "2"}

    def local(self, text):
        text = re.sub(r"0\.0\.0\.0|^postgres$|(seaweedfs|scheduler)(?=:\d)", "127.0.0.1", text)
        text = re.sub(rf"\b({PORTS})\b", lambda port: str(self.ports[port[0]]), text)
        return re.sub(r"(?:^|(?<==))/(data|dagster)$", lambda path: str(self.volumes[path[0]]), text)

    def command(self, words):
        own = shutil.which(words[0], path=Path(sys.executable).parent)
        return [own or program(words[0]), *map(self.local, words[1:])]

    def start(self, name, *entrypoint, **options):
        service = self.services[name]
        environment = {key: self.local(value) for key, value in service.get("environment", {}).items()}
        command = self.command([*entrypoint, *(service["command"] or ())])
        options = {"cwd": self.folder, **options}
        running = Service(command, self.folder / f"{name}.log", self.image | environment, **options)
        self.running[name] = self.enter_context(running)
        return running

    def start_postgres(self):
        """What the image's entry point does. PostgreSQL refuses to run as root."""
        data = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (data / "password").write_text(SECRETS["POSTGRES_PASSWORD"])
        options = {"cwd": data, "user": "nobody" if os.geteuid() == 0 else None}
        if options["user"]:
            shutil.chown(data, "nobody")
        create = [
            program("initdb"),
            "-D",
            "db",
            "-U",
            "dagster",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-N",
        ]
        subprocess.run(create, check=True, timeout=120, **options)
        single = [program("postgres"), "--single", "-D", "db", "postgres"]
        subprocess.run(single, input=b"CREATE DATABASE dagster", check=True, timeout=120, **options)
        self.start("postgres", "postgres", "-D", "db", "-h", "0.0.0.0", "-p", "5432", "-k", "", **options)

    def wait_until_healthy(self, *names):
        for name in names:
            check = self.command(self.services[name]["healthcheck"]["test"][1:])
            self.running[name].wait_for(
                lambda check=check: not subprocess.run(check, capture_output=True, timeout=120).returncode
            )


def test_the_services_commands_take_a_night_from_the_bucket_to_the_database(site, tmp_path):
    with NativeStack(tmp_path, site.home) as stack:
        stack.start("seaweedfs", "weed")
        stack.start_postgres()
        stack.start("scheduler")
        stack.wait_until_healthy("seaweedfs", "postgres", "scheduler")
        bucket = stack.start("bucket")
        assert bucket.process.wait(120) == 0, bucket.log.read_text()
        address = stack.local("seaweedfs:8333")
        with pytest.raises(HTTPError, match="403"):
            urllib.request.urlopen(f"http://{address}/frames", timeout=60)
        dagster = stack.start("dagster")
        # Without a host a worker listens on every interface, as it should only inside its container.
        stack.services["worker"]["command"].append("--host=127.0.0.1")
        stack.start("worker")
        stack.start("dashboard")
        s3 = Minio(address, SECRETS["S3_ACCESS_KEY"], SECRETS["S3_SECRET_KEY"], secure=False)
        for path in site.night(ONE_MOTH):
            s3.fput_object("frames", f"a/{path.name}", str(path))
        dagster.wait_for(lambda: frames_by_night(site.home) == {("a", "2024-06-01"): 3})
        stack.wait_until_healthy("dagster", "dashboard", "worker")
        shown = graphql(stack.ports["3000"], "{instance {info}}")["instance"]["info"]
        assert "postgres" in shown.lower()
        assert SECRETS["POSTGRES_PASSWORD"] not in shown
        for name, running in stack.running.items():
            assert running.hosts_listened_on() <= {"127.0.0.1"}, name
        for process in dagster.family():
            with suppress(psutil.NoSuchProcess):
                assert not any(secret in " ".join(process.cmdline()) for secret in SECRETS.values())
        assert dagster.stop(signal.SIGTERM) == (0, [])
        stack.running["postgres"].stop(signal.SIGINT)
    assert site.tables()["detections"] == site.clean_tables()["detections"] != []
    assert files_holding(SECRETS.values(), site.home.path, stack.volumes["/dagster"]) == []
    assert not any(secret in dagster.log.read_text() for secret in SECRETS.values())
