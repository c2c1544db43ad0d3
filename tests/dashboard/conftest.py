import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, dashboard
from tests.dashboard import homes
from tests.dashboard.visitor import Visitor
from tests.orchestration.scenes import Site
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
def _abroad(tmp_path_factory):
    return homes.abroad(tmp_path_factory.mktemp("abroad"))


@pytest.fixture(scope="package")
def _workshop(tmp_path_factory):
    return tmp_path_factory.mktemp("workshop")


@pytest.fixture
def forest(_abroad, _workshop):
    """A home to change. It is always in the same place, so that one server does for all tests."""
    shutil.rmtree(_workshop / "home", ignore_errors=True)
    shutil.copytree(_abroad.home.path, _workshop / "home")
    return Site(_workshop)


@pytest.fixture(scope="package")
def _workshop_url(_workshop):
    with dashboard(_workshop / "home") as address:
        yield address


@pytest.fixture
def reviewer(browser, forest, _workshop_url):
    visitor = Visitor(browser, _workshop_url, start="/teach")
    yield visitor
    visitor.check_nothing_went_wrong()
    visitor.page.close()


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
