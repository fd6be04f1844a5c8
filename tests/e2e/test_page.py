import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests import EXAMPLES
from tests.e2e.browser import watched_page
from tests.servers import Server, minutes, step, wait_until

pytestmark = pytest.mark.e2e

NAME = "<img src=x onerror=alert(1)> a/b?c#d%41"
PATH = quote(NAME, safe="")
expect.set_options(timeout=60_000)


@pytest.fixture
def server(own_redis):
    with Server(redis_url=own_redis) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as opened:
        yield opened


def chart(page, expression):
    page.wait_for_selector(".chart .cartesianlayer")
    return page.locator(".chart").first.evaluate(f"chart => {expression}")


def test_an_empty_service_says_how_to_begin_and_then_fills_live(server, page):
    page.goto(server.url)
    expect(page.get_by_text("No streams yet")).to_be_visible()
    server.create(PATH, labels={"team": "<b>a b</b>"})
    server.write(PATH, step())
    expect(page.locator(".stream-row .name")).to_have_text(NAME)
    expect(page.locator(".change-row strong")).to_have_text(NAME)
    assert page.locator(".sparkline path").get_attribute("d").count("L") == 120
    page.click(".chip")
    expect(page.locator(".search")).to_have_value('"team=<b>a b</b>"')
    page.click(".stream-row .name")
    expect(page.locator("h1")).to_have_text(NAME)
    assert chart(page, "chart.layout.xaxis.range") == [0, 199]
    assert page.locator("main img, main b").count() == 0


def test_ten_thousand_streams_are_paged_and_searched_by_keyboard(server, page):
    names = [f"host-{number:05}.cpu" for number in range(10_000)]
    server.http.post("/v1/observations", json={"streams": names, "values": [1] * len(names)})
    server.create("zebra", labels={"team": "zoo"})
    page.goto(server.url)
    expect(page.get_by_text("10,001 streams")).to_be_visible()
    expect(page.locator(".stream-row")).to_have_count(40)
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".stream-row .name").first).to_have_text(names[40])
    page.keyboard.press("/")
    page.keyboard.type("CPU 09999")
    expect(page.locator(".stream-row .name")).to_have_text([names[9999]])
    page.fill(".search", "team=zoo")
    expect(page.locator(".stream-row .name")).to_have_text(["zebra"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("This stream has no points yet.")).to_be_visible()


def test_an_alerts_link_opens_on_its_change_and_the_chart_zooms_and_grows(server, page):
    values = step(0, (0, 9, 0), 1000)
    change = server.write(PATH, values[:2500], minutes(2500))["changes"][0]
    page.goto(f"{server.url}/#/streams/{PATH}?change={change['id']}")
    expect(page.locator(".change-row a[aria-current]")).to_contain_text("Rose")
    heat = "chart.data.find(trace => trace.type === 'heatmap')?.x.length"
    wait_until(lambda: 300 < (chart(page, heat) or 0) < 305)
    low, high = chart(page, "chart.layout.xaxis.range")
    assert low < change["timestamp"] < high

    box = page.locator(".chart").bounding_box()
    page.mouse.move(box["x"] + 400, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 150, steps=5)
    page.mouse.up()
    wait_until(lambda: 20 < chart(page, heat) < 100)
    page.get_by_role("button", name="Last 300").click()
    server.write(PATH, values[2500:], minutes(500, 2500))
    newest = server.get(f"/v1/streams/{PATH}")["last_timestamp"][:16]
    wait_until(lambda: chart(page, "chart.data[0].x.at(-1)").startswith(newest))


def test_settings_are_previewed_and_applied_and_a_snapshot_undoes_them(server, page):
    server.write("a", step(0, (100, 105)), minutes(200))
    page.goto(f"{server.url}/#/streams/a")
    page.get_by_role("button", name="Take a snapshot").click()
    page.get_by_label("Time zone").fill("Mars")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("not an IANA time zone")
    page.get_by_label("Time zone").fill("UTC")
    page.get_by_label("Model").select_option("linear")
    page.get_by_label("Of at least").fill("50")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("would have found 1 change (0 alerts)")).to_be_visible()
    assert server.get("/v1/streams/a")["version"] == 1
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("The settings are applied")).to_be_visible()
    assert server.get("/v1/streams/a")["config"]["alert"]["min_relative_change"] == 0.5
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_label("Model")).to_have_value("auto")
    server.http.delete("/v1/streams/a")
    expect(page.get_by_text("There is no such stream")).to_be_visible()


def test_a_dropped_file_shows_its_changes_and_a_fit_its_report(server, page):
    page.goto(f"{server.url}/#/file")
    page.set_input_files("input[type=file]", EXAMPLES / "benchmarks.csv")
    expect(page.get_by_role("alert")).to_contain_text("several series")
    page.get_by_label("Group by").fill("benchmark")
    page.get_by_role("button", name="Read it again").click()
    expect(page.get_by_text("2 changes in 180 points of 3 series")).to_be_visible()
    expect(page.locator(".chart .cartesianlayer")).to_have_count(3)

    script = (
        "text => { const d = new DataTransfer(); d.items.add(new File([text], 'c.csv')); return d }"
    )
    dropped = page.evaluate_handle(script, (EXAMPLES / "coal.csv").read_text())
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    page.get_by_label("Number of changes").fill("1")
    page.get_by_role("button", name="Start the fit").click()
    report = page.frame_locator("iframe")
    expect(report.locator("td").first).to_have_text("1892")
    expect(report.locator(".cartesianlayer").first).to_be_attached()
    page.get_by_role("link", name="Fits").click()
    expect(page.locator("td .status")).to_have_text("succeeded")


def test_a_key_is_asked_for_and_reaches_the_live_feed(browser, own_redis):
    key = "s3cret /+=key"
    with (
        Server(redis_url=own_redis, api_key=key) as server,
        watched_page(browser, server.url) as page,
    ):
        frames = []
        page.on("websocket", lambda own: own.on("framereceived", lambda _: frames.append(own.url)))
        page.goto(server.url)
        for typed, shown in (("wrong", "refused that key"), (key, "No streams yet")):
            page.get_by_label("Key", exact=True).fill(typed)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        expect(page.get_by_text("Changes appear here")).to_be_visible()
        server.http.headers["X-API-Key"] = key
        server.write("a", step())
        expect(page.locator(".change-row")).to_have_count(1)
        assert ["s3cret" in url for url in frames] == [False]
        server.stop()
        expect(page.get_by_text("Reconnecting")).to_be_visible()


def test_a_narrow_dark_screen_needs_no_sideways_scrolling(browser, server):
    server.write("x" * 200, step(), minutes(200))
    screen = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with watched_page(browser, server.url, **screen) as page:
        for view, ready in (
            ("", ".stream-row"),
            (f"streams/{'x' * 200}", ".hm"),
            ("file", ".drop"),
        ):
            page.goto(f"{server.url}/#/{view}")
            page.wait_for_selector(ready)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert max(map(int, re.findall(r"\d+", background))) < 60
