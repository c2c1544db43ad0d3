import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, dashboard
from tests.dashboard import homes
from tests.dashboard.visitor import Visitor
from tests.requirements import program

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running, which must be gone before other areas' tests start their own.
@pytest.fixture(scope="package")
def browser():
    with chromium(program("chromium")) as running:
        yield running


@pytest.fixture(scope="package")
def network(tmp_path_factory):
    return homes.network(tmp_path_factory.mktemp("network [1]"))


@pytest.fixture(scope="package")
def url(network):
    with dashboard(network.home.path) as address:
        yield address


@pytest.fixture(scope="package")
def _tab(browser, url):
    return Visitor(browser, url)


@pytest.fixture
def visitor(_tab):
    yield _tab
    _tab.check_nothing_went_wrong()
