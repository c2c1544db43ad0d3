"""The dashboard in a process of its own, and Chromium to look at it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import rig

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 844}
# Only the dashboard can be reached, so a page that wanted anything else would fail, as it would in the field.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DRAWN = """() => {
    if (document.querySelector('[data-testid="stException"]')) throw Error(`${location} failed`);
    const footer = document.querySelector('footer[data-page]');
    if (footer?.dataset.page !== location.pathname) return false;
    const drawnFor = JSON.parse(footer.dataset.query)
        .flatMap(([name, values]) => values.map(one => [name, one]));
    // The slider changes the frame without drawing the rest of the page again.
    const filters = pairs => String(pairs.filter(([name]) => name !== 'frame').sort());
    return filters(drawnFor) === filters([...new URLSearchParams(location.search)])
        && (!document.querySelector('[data-item]') || document.querySelector('[data-item].cursor') !== null)
        && !('saving' in document.documentElement.dataset)
        && document.querySelector('[data-test-script-state="notRunning"]') !== null
        && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
        && [...document.querySelectorAll('[class*="st-key-chart-"]')]
            .every(one => one.querySelector('.cartesianlayer .xy'))
        && [...document.images].every(one => one.complete);
}"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def dashboard(home: Path, *options: object, port: int | None = None) -> Iterator[str]:
    """Yields the address that `mothwatch dashboard` prints."""
    with rig.start(home, "dashboard", "--port", port or free_port(), *options) as process:
        try:
            printed = []
            for line in process.stdout:
                if line.startswith("The dashboard is at "):
                    break
                printed.append(line)
            else:
                raise RuntimeError("".join(printed))
            yield line.split()[-1]
        finally:
            process.terminate()
            if errors := process.communicate()[0].partition("\n")[2]:
                print(errors)


@contextmanager
def chromium(program: str) -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as browser,
    ):
        yield browser


def wait_until_drawn(page: Page) -> None:
    """Until the page is the one that its address names, with all its charts and pictures."""
    page.wait_for_function(DRAWN, polling=20, timeout=90_000)


def follow(page: Page, address: str) -> None:
    """Go there as a click on a link does, without loading the app again."""
    page.evaluate(
        """address => {
            const anchor = Object.assign(document.createElement('a'), {href: address});
            document.querySelector('footer[data-page]').append(anchor);
            anchor.click();
            anchor.remove();
        }""",
        address,
    )
    wait_until_drawn(page)
