"""`mothwatch dashboard` as a process."""

import signal
import socket
import subprocess
import sys
from datetime import date

import psutil
import pytest

from benchmarks import rig
from benchmarks.browser import dashboard, free_port
from mothwatch.storage.home import open_home
from tests.dashboard.homes import manual
from tests.dashboard.visitor import PAGES, Visitor, status
from tests.orchestration.scenes import THREE_MOTHS, Site

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "bW90aHdhdGNoLXRlc3RzIQ==",
}


def test_only_its_own_name_and_pages_are_answered(url):
    assert status(url) == status(url, Host="localhost") == 200
    assert status(url, Host="other.invalid") == 400
    assert status(url, "/_stcore/stream", **UPGRADE, Origin=url) == 101
    assert status(url, "/_stcore/stream", **UPGRADE, Origin=url.replace("127.0.0.1", "localhost")) == 403


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_listens_on_loopback_and_stops_without_a_trace(tmp_path, stop):
    port = free_port()
    with rig.start(tmp_path / "home", "dashboard", "--port", port) as process:
        try:
            assert process.stdout.readline() == f"The dashboard is at http://127.0.0.1:{port}\n"
            [server] = psutil.Process(process.pid).children(recursive=True)
            listening = [one.laddr for one in server.net_connections() if one.status == psutil.CONN_LISTEN]
            assert listening == [("127.0.0.1", port)]
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.stdout.read()
    assert process.returncode == 0
    assert not server.is_running()
    assert not (tmp_path / "home").exists()


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, output = rig.command(tmp_path, "dashboard", "--port", port)
    assert code == 1 and f"cannot listen on 127.0.0.1:{port}" in output


def test_the_pages_load_no_networks():
    check = (
        "import sys, mothwatch.dashboard.shell; print({'torch', 'openvino', 'dagster'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_it_follows_a_home_from_nothing_to_counts_frames_and_damage(browser, tmp_path):
    with dashboard(tmp_path / "home") as url:
        visitor = Visitor(browser, url)
        for page in PAGES:
            visitor.open(page)
            assert "No moths here yet" in visitor.text

        for page in ("review", "groups", "teach", "identify"):
            visitor.open(page)
            assert not visitor.page.locator(".notice").count()
        assert not (tmp_path / "home").exists()

        manual(open_home(tmp_path / "home"), ("garden", date(2020, 7, 1), "Peppered Moth", 4))
        for page in PAGES:
            visitor.open(page)
            assert "Simulated" not in visitor.text
            assert (
                "manual counts only" in visitor.text
                if page == "health"
                else visitor.tile("Effort").is_visible()
            )
        visitor.open("")
        assert visitor.tile("Moths").inner_text() == "4"
        assert "Biston betularia" in visitor.card("first").inner_text()

        site = Site(tmp_path)
        site.put("undated/IMG_0001.jpg")
        site.night(THREE_MOTHS)
        assert site.run().succeeded
        visitor.open("night")
        assert visitor.page.locator(".frame img").is_visible()
        for page in PAGES:
            visitor.open(page, station="undated")
        assert "set aside" in visitor.card("problems").inner_text()
        # Any program can still open the file for writing.
        writer = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CHECKPOINT')"
        subprocess.run([sys.executable, "-c", writer, site.home.database], check=True)

        site.home.database.write_bytes(b"not a database")
        visitor.open("trends")
        assert "mothwatch rebuild" in visitor.text and "Traceback" not in visitor.text
        visitor.check_nothing_went_wrong()
        visitor.page.close()
