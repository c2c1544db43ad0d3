"""Who gets in, and what strangers see. Every server here listens on loopback."""

import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import dashboard, free_port, wait_until_drawn
from mothwatch.dashboard.uploads import EACH_A_MINUTE, UPLOADS
from mothwatch.orchestration.dashboard_server import listening_address
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.browse_access import read_access, read_sign_in
from tests.commands import invoke
from tests.dashboard import homes
from tests.dashboard.homes import FOREST, IN_ENGLAND
from tests.dashboard.provider import mock_provider
from tests.dashboard.visitor import PAGES, Visitor, status

LISTED, STRANGER = "Reviewer@example.org", "stranger@example.org"
SIGN_IN = """reviewers = {reviewers}

[auth]
redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
cookie_secret = "0123456789abcdef0123456789abcdef"
client_id = "mothwatch"
client_secret = "hunter2"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"
"""
EXACT = re.compile(r"9\.16|79\.83|52\.41|1\.512")


def sign_in_file(folder, reviewers=("reviewer@example.org",), port=1, provider=1):
    path = folder / "sign-in.toml"
    path.write_text(SIGN_IN.format(reviewers=json.dumps(reviewers), port=port, provider=provider))
    return path


@pytest.fixture
def provider():
    with mock_provider() as running:
        yield running


def sign_in(visitor, provider, email):
    provider.email = email
    visitor.page.get_by_role("link", name="Sign in").click()
    visitor.page.get_by_role("link", name="Sign out").wait_for()
    wait_until_drawn(visitor.page)


@pytest.mark.parametrize("verb", ["dashboard", "demo", "serve"])
def test_no_verb_leaves_loopback_unasked(verb, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MOTHWATCH_DASHBOARD_ADDRESS", "0.0.0.0")
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it was about to listen"))
    (tmp_path / "source").mkdir()
    with pytest.raises(MothwatchError, match=r"MOTHWATCH_DASHBOARD_SIGN_IN.*MOTHWATCH_DASHBOARD_PUBLIC"):
        invoke(verb, *[tmp_path / "source"] * (verb == "serve"))


def test_each_explicit_setting_allows_another_address_but_not_for_dagster(tmp_path, monkeypatch):
    for address in ("127.0.0.1", "::1", "localhost"):
        assert read_access(address=address).is_open_to_all
    for address in ("::", "192.0.2.1", "localhost.example.org"):
        with pytest.raises(MothwatchError, match="anybody who can reach"):
            read_access(address=address)
    assert not read_access(address="0.0.0.0", sign_in=sign_in_file(tmp_path)).is_open_to_all
    monkeypatch.setenv("MOTHWATCH_DASHBOARD_ADDRESS", "0.0.0.0")
    monkeypatch.setenv("MOTHWATCH_DASHBOARD_PUBLIC", "no")
    with pytest.raises(MothwatchError, match="anybody who can reach"):
        read_access()
    monkeypatch.setenv("MOTHWATCH_DASHBOARD_PUBLIC", "yes")
    assert not read_access().has_reviewers
    assert listening_address("Dagster's UI", free_port()) == "127.0.0.1"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["reviewer@example.org"]', "[]", "put a line like reviewers"),
        ("0123456789abcdef0123456789abcdef", "short", "cookie_secret.*at least 32"),
        ("http://127.0.0.1:1/oauth", "http://moths.example.org/oauth", "redirect_uri: must start with https"),
        ("/oauth2callback", "/", "followed by /oauth2callback"),
        ("client_id", "client", "client_id: Field required"),
        ('"hunter2"', "hunter2", "not TOML.*line 7"),
    ],
)
def test_a_faulty_sign_in_file_is_refused_without_quoting_its_secrets(tmp_path, old, new, cause):
    path = sign_in_file(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(MothwatchError, match=cause) as refusal:
        read_access(sign_in=path)
    assert path.name in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_an_address_counts_only_if_its_provider_vouches_for_it(tmp_path):
    listed = read_sign_in(sign_in_file(tmp_path, ["reviewer@example.org", "id-7"]))
    assert listed.reviewer({"sub": "1", "email": LISTED, "email_verified": True}) == LISTED
    assert listed.reviewer({"sub": "id-7", "email": STRANGER}) == STRANGER
    for claims in ({"email": LISTED, "email_verified": "false"}, {"email": LISTED}, {"email_verified": True}):
        assert listed.reviewer({"sub": "2", **claims}) is None


def test_only_listed_reviewers_get_in_and_verdicts_carry_their_address(browser, forest, provider, tmp_path):
    port = free_port()
    settings = sign_in_file(tmp_path, port=port, provider=provider.server_port)
    with dashboard(forest.home.path, "--sign-in", settings, port=port) as url:
        visitor = Visitor(browser, url)
        for page in ("night", "review", "identify"):
            visitor.open(page)
            assert "for reviewers" in visitor.text and FOREST not in visitor.page.content()
        assert {status(url, f"{UPLOADS}a/b", "PUT") for _ in range(EACH_A_MINUTE + 1)} == {403}
        sign_in(visitor, provider, STRANGER)
        assert "not on the list" in visitor.text and FOREST not in visitor.page.content()
        visitor.page.get_by_role("link", name="Sign out").click()
        sign_in(visitor, provider, LISTED)
        visitor.open("identify")
        assert "Identify a photo" in visitor.text and "The next is taken in" not in visitor.text
        visitor.open("station")
        assert "9.164° N" in visitor.text
        visitor.open("review")
        visitor.press("x")
        assert forest.column("SELECT reviewer FROM verdicts") == [LISTED]

        sign_in_file(tmp_path, ["somebody@example.org"], port, provider.server_port)
        visitor.page.keyboard.press("x")
        expect(visitor.page.get_by_role("heading", name="not on the list")).to_be_visible()
        assert forest.column("SELECT reviewer FROM verdicts") == [LISTED]
        visitor.page.close()


def test_the_public_gets_no_exact_place_and_changes_nothing(browser, forest):
    def files():
        return {path: path.stat().st_mtime_ns for path in forest.home.path.rglob("*")}

    homes.observe(forest.home, 52.41, -1.5125)
    before = files()
    with dashboard(forest.home.path, "--public") as url:
        visitor, received = Visitor(browser, url), []
        visitor.page.on("websocket", lambda socket: socket.on("framereceived", received.append))
        visitor.reload()
        downloaded = []
        for page in PAGES:
            visitor.open(page)
            downloaded += visitor.downloads()
        assert {"9.2", "52.4"} <= {row.get("latitude") for rows in downloaded for row in rows}
        visitor.open("night")
        assert visitor.page.locator("a.box").count() and not visitor.page.locator(".frame img").count()
        assert "About 9.2° N, 79.8° W" in str(b"".join(received), errors="replace")
        assert not EXACT.findall(str(downloaded))
        assert not re.findall(rb"9\.164|79\.837|52\.41\b(?!%)|1\.5125", b"".join(received))

        for page in ("review", "groups", "teach"):
            visitor.open(page)
            assert (
                "read-only" in visitor.text
                and not visitor.page.get_by_test_id("stMain").locator("button").count()
            )
        visitor.open("identify")
        visitor.upload(homes.photo(gps=IN_ENGLAND))
        expect(visitor.card("parts")).to_be_visible(timeout=120_000)
        wait_until_drawn(visitor.page)
        assert not visitor.card("observation").count()
        visitor.check_nothing_went_wrong()
        visitor.page.close()
    assert files() == before
