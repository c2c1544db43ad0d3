"""Somebody at the dashboard, in Chromium."""

import csv
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

from benchmarks.browser import LAPTOP, follow, wait_until_drawn
from mothwatch.dashboard.links import link

PAGES = ["", "trends", "species", "station", "night", "moths", "health"]


def status(url, path="/", method="GET", **headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


class Visitor:
    def __init__(self, browser, url, viewport=LAPTOP, start=""):
        self.url, self.page, self._trouble = url, browser.new_page(viewport=viewport), []
        self.page.on("pageerror", lambda error: self._trouble.append(error))
        self.page.on("request", self._note_request)
        self.page.goto(url + start)
        wait_until_drawn(self.page)

    def _note_request(self, request):
        # A station named ![](x) that was read as Markdown would ask for the picture x.
        if not request.url.startswith((self.url, "data:", "blob:")) or urlsplit(request.url).path == "/x":
            self._trouble.append(request.url)

    def check_nothing_went_wrong(self):
        trouble, self._trouble = self._trouble, []
        assert not trouble

    def open(self, page, /, **parameters):
        follow(self.page, link(page, **parameters))

    def reload(self):
        self.page.reload()
        wait_until_drawn(self.page)

    def navigate(self, action):
        """Do something that changes the address, and wait for its page."""
        before = self.page.url
        action()
        self.page.wait_for_function("before => location.href !== before", arg=before)
        wait_until_drawn(self.page)

    def click(self, locator):
        self.navigate(locator.click)

    def choose(self, name, label):
        field = self.page.locator(f".st-key-filter-{name} input")
        field.click()
        field.fill(label)
        self.click(self.page.get_by_role("option", name=label).first)

    def point_at(self, chart, number=0):
        """Move onto a dot, and return its label."""
        dot = self.card(chart).locator(".scatterlayer .point").nth(number)
        dot.evaluate("dot => dot.scrollIntoView({block: 'center'})")
        dot.hover(force=True)
        return self.card(chart).locator(".hovertext")

    def click_dot(self, chart, number=0):
        self.point_at(chart, number).wait_for()
        self.navigate(lambda: (self.page.mouse.down(), self.page.mouse.up()))

    def press(self, *keys):
        """As fast as they can come, and then wait until all is saved and shown."""
        for key in keys:
            self.page.keyboard.press(key)
        wait_until_drawn(self.page)

    def type_name(self, name):
        self.page.keyboard.press("n")
        self.page.keyboard.type(name)
        self.page.keyboard.press("Enter")

    def button(self, text):
        return self.page.get_by_role("button", name=text)

    def upload(self, data, name="photo.jpg"):
        file = {"name": name, "mimeType": "image/jpeg", "buffer": data}
        self.page.locator('input[type="file"]').set_input_files(file)

    def dots(self, chart):
        """The heights of a chart's markers."""
        plot = self.card(chart).locator(".js-plotly-plot")
        return plot.evaluate("chart => chart.data.filter(t => t.mode === 'markers').flatMap(t => t.y)")

    def card(self, name):
        return self.page.locator(f".st-key-card-{name}")

    def tile(self, label):
        return self.page.locator(f'[data-tile="{label}"] .value')

    def downloads(self):
        classes = self.page.locator('[class*="st-key-download-"]').evaluate_all(
            "all => all.map(one => one.className)"
        )
        return [self.download(name.split("st-key-download-")[1].split()[0]) for name in classes]

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.locator(f".st-key-download-{name} button").click()
        with started.value.path().open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def place(self):
        address = urlsplit(self.page.url)
        return address.path, parse_qs(address.query)

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text()
