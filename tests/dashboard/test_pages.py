"""Each page of a simulated network, in Chromium."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import PHONE
from tests.dashboard.homes import AWKWARD, FALLING, LEVEL, MEADOW, ONEIL, RISING, night
from tests.dashboard.visitor import PAGES, Visitor


def moths_of(network, station, day):
    [(moths,)] = network.rows(
        f"SELECT sum(individuals) FROM abundance WHERE station = $${station}$$ AND night = '{night(day)}'"
    )
    assert moths
    return moths


@pytest.mark.parametrize("page", PAGES)
def test_every_page_says_simulated_and_offers_each_chart_for_download(visitor, page):
    visitor.open(page)
    expect(visitor.page.locator(".simulated")).to_be_in_viewport()
    if page != "health":
        assert visitor.tile("Effort").is_visible() and visitor.tile("Unnamed").is_visible()
    downloads = visitor.downloads()
    assert len(downloads) >= max(1, visitor.page.locator(".js-plotly-plot").count())
    assert all(rows[0]["simulated"] == "true" for rows in downloads)


def test_every_page_fits_a_phone(browser, url):
    visitor = Visitor(browser, url, PHONE)
    for page in [*PAGES[1:], "review", "teach", "identify", ""]:
        visitor.click(visitor.page.locator(f'nav a[href="/{page}"]'))
        overflowing = visitor.page.locator(
            'nav a, .button, .tile, .rows table, .js-plotly-plot, [class*="st-key-card-"]'
        ).evaluate_all("all => all.filter(one => one.getBoundingClientRect().right > innerWidth).map(String)")
        assert not overflowing
        for plot in visitor.page.locator(".nsewdrag").all():
            assert plot.bounding_box()["width"] > PHONE["width"] / 2
    visitor.check_nothing_went_wrong()
    visitor.page.close()


def test_overview_shows_the_last_night_and_the_largest_changes(visitor, network):
    visitor.open("")
    assert "Night of 6 Jun 2024" in visitor.text
    assert int(visitor.tile("Moths").inner_text()) == moths_of(network, MEADOW, 5) + moths_of(
        network, ONEIL, 5
    )
    assert "partial" in visitor.card("stations").locator("tr", has_text=MEADOW).inner_text()
    assert "Lamp off" in visitor.card("attention").inner_text()
    movers = visitor.card("movers").locator("tbody tr").all_inner_texts()
    assert FALLING in movers[0] and "decrease" in movers[0]
    assert any(RISING in row and "increase" in row for row in movers)


def test_a_number_leads_down_to_the_moth_on_its_frame(visitor, network):
    visitor.open("", night=night(0))
    visitor.click(visitor.tile("Moths"))
    crops = visitor.card("gallery").locator(".crop")
    assert visitor.place[0] == "/moths" and crops.count() == moths_of(network, MEADOW, 0)
    visitor.click(crops.first)
    assert visitor.place[1]["station"] == [MEADOW]
    assert visitor.page.locator(".frame .box.chosen").count() == 1
    assert visitor.card("individual").locator(".crop img").first.evaluate("crop => crop.naturalWidth") > 0
    visitor.navigate(visitor.page.go_back)
    assert visitor.place[0] == "/moths"


def test_missing_and_unusable_nights_are_not_drawn_as_zeros(visitor, network):
    visitor.open("station", station=MEADOW, method="camera")
    traces = (
        visitor.card("abundance")
        .locator(".js-plotly-plot")
        .evaluate(
            "chart => chart.data.filter(t => t.mode === 'markers').map(t => [t.marker.symbol, t.x, t.y])"
        )
    )
    dots = {mark: dict(zip((day[:10] for day in days), moths, strict=True)) for mark, days, moths in traces}
    assert dots == {
        "circle": {
            str(night(0)): moths_of(network, MEADOW, 0),
            str(night(1)): 0,
            str(night(4)): moths_of(network, MEADOW, 4),
        },
        "triangle-up": {str(night(5)): moths_of(network, MEADOW, 5)},
    }
    rows = {row["from"]: row for row in visitor.download("abundance")}
    assert str(night(2)) not in rows
    assert (rows[str(night(3))]["moths_per_night"], rows[str(night(3))]["unusable_nights"]) == ("", "1")
    visitor.click_dot("abundance", 1)
    assert visitor.place == ("/night", {"station": [MEADOW], "night": [str(night(1))]})
    assert visitor.tile("Moths").inner_text() == "0" and "a true zero" in visitor.text
    visitor.click(visitor.page.get_by_role("link", name="Later"))
    assert (visitor.tile("Effort").inner_text(), visitor.tile("Moths").inner_text()) == ("Unusable", "–")
    visitor.open("night", station=MEADOW, night=night(2))
    assert "missing, not a zero" in visitor.text


def test_a_night_is_scrubbed_with_its_boxes_in_place(visitor, network):
    visitor.open("night", station=MEADOW, night=night(0), frame=1)
    frames = visitor.card("frames")
    expect(frames).to_contain_text("Frame 1 of 4 at 22:00:00")
    visitor.navigate(lambda: frames.get_by_role("slider").press("ArrowRight"))
    assert visitor.place[1]["frame"] == ["2"]
    expect(frames).to_contain_text("20240601223000.jpg")
    picture = frames.locator(".frame img").bounding_box()
    drawn = sorted(
        (box.bounding_box()["x"] - picture["x"]) * 960 / picture["width"]
        for box in frames.locator("a.box").all()
    )
    stored = network.column("SELECT x0 FROM detections WHERE key LIKE '%20240601223000.jpg' ORDER BY x0")
    assert stored and drawn == pytest.approx(stored, abs=2)
    assert visitor.card("individuals").locator(".crop").count() == moths_of(network, MEADOW, 0)
    assert visitor.page.locator(".part").count() > 0
    visitor.click(visitor.page.get_by_role("link", name="Hide the parts"))
    assert visitor.page.locator(".part").count() == 0 and "Frame 2 of 4" in frames.inner_text()


def test_a_vanished_frame_keeps_its_boxes(visitor, network):
    sorted((network.source / ONEIL).iterdir())[-1].unlink()
    visitor.open("night", station=ONEIL, frame=3)
    assert "no longer in the source" in visitor.text and visitor.page.locator("a.box").count() > 0


def test_trends_are_sorted_and_filtered_through_the_address(visitor):
    def listed():
        return visitor.card("trends").locator("tbody i").all_inner_texts()

    visitor.open("trends", sort="change")
    assert listed() == [FALLING, LEVEL, RISING]
    assert "Large Yellow Underwing" in visitor.card("trends").locator("tbody tr").first.inner_text()
    assert visitor.card("trends").locator(".sparkline:visible").count() == 3
    visitor.click(visitor.page.get_by_role("link", name="Change a year"))
    assert listed() == [RISING, LEVEL, FALLING]
    everywhere = {row["taxon"]: int(row["moths"]) for row in visitor.download("trends")}
    visitor.choose("station", "wood")
    visitor.page.keyboard.press("Escape")
    visitor.choose("class", "Strong decrease")
    visitor.reload()
    assert visitor.place[1] == {"sort": ["-change"], "station": ["wood"], "class": ["strong decrease"]}
    [row] = visitor.download("trends")
    assert row["taxon"] == FALLING and 0 < int(row["moths"]) < everywhere[FALLING]
    visitor.click(visitor.page.get_by_role("link", name=FALLING))
    assert visitor.place == ("/species", {"taxon": [FALLING], "station": ["wood"]})


def test_a_species_has_its_index_flight_and_map(visitor):
    visitor.open("species")
    assert visitor.card("activity").locator(".js-plotly-plot").is_visible()
    assert visitor.card("gallery").locator(".crop").count() > 0
    visitor.choose("taxon", "Large Yellow Underwing")
    assert visitor.page.locator("h1 i").inner_text() == FALLING
    assert visitor.card("flight").locator(".scatterlayer .trace").count() == 10
    assert visitor.card("index").locator(".yerror").count() == 10
    expect(visitor.point_at("map")).to_contain_text(MEADOW)
    first = visitor.download("index")[0]
    visitor.click_dot("index")
    assert visitor.place[0] == "/moths"
    assert visitor.tile("Moths").inner_text() == f"{int(first['moths']):,}"


def test_a_station_is_compared_with_the_others(visitor):
    visitor.open("station", station="wood")
    assert visitor.tile("Richness").inner_text() == "3"
    curve = [row for row in visitor.download("accumulation") if row["station"] == "wood"]
    assert float(curve[-1]["species"]) == pytest.approx(3)
    visitor.click(visitor.card("comparison").get_by_role("link", name=MEADOW))
    assert visitor.page.locator("h1").inner_text() == MEADOW


def test_the_calendar_tells_each_kind_of_night_apart(visitor):
    visitor.open("health", to=night(5))
    cells = visitor.page.locator(".calendar tr", has_text=MEADOW).locator("td")
    states = cells.evaluate_all("cells => cells.map(cell => cell.className)")
    assert states[-6:] == ["complete", "complete", "missing", "unusable", "complete", "partial"]
    visitor.click(cells.last.locator("a"))
    assert visitor.place == ("/night", {"station": [MEADOW], "night": [str(night(5))]})
    assert "Short night" in visitor.text


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text(visitor, name):
    visitor.open("station", station=name)
    assert visitor.page.locator("h1").inner_text() == name
    expect(visitor.point_at("abundance")).to_contain_text(name)
    assert visitor.card("abundance").locator(".legendtext").first.text_content() == name
    visitor.click(visitor.card("names").get_by_role("link", name=name))
    assert visitor.place[1]["taxon"] == visitor.place[1]["station"] == [name]
    assert visitor.page.locator("h1").inner_text().strip() == name
    assert visitor.page.locator(".st-key-filter-station").inner_text().count(name) == 1
    assert visitor.card("map").locator(".ytick").text_content() == name
    [row] = visitor.download("abundance")
    assert row["station"] == row["taxon"] == (f"'{name}" if name.startswith("=") else name)


@pytest.mark.parametrize(
    ("page", "parameters", "message"),
    [
        ("species", {"taxon": "![](x) <b>y</b>"}, "no taxon “![](x) <b>y</b>”"),
        ("trends", {"station": "nowhere"}, "no station “nowhere”"),
        ("night", {"night": "soon"}, "“soon” is not a date"),
        ("night", {"individual": "gone"}, "no individual “gone”"),
        ("moths", {"from": "2030-01-01"}, "No station ran in this period"),
        ("species", {"from": "2030-01-01"}, "No station ran in this period"),
        ("station", {"from": "2030-01-01"}, "No station ran in this period"),
        ("station", {"station": MEADOW, "method": "camera", "from": night(3), "to": night(3)}, "No night of"),
        ("", {"night": "1999-01-01"}, "missing, not zero"),
    ],
)
def test_an_address_that_asks_for_nothing_says_so(visitor, page, parameters, message):
    visitor.open(page, **parameters)
    assert message in visitor.text
