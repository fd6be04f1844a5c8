import pytest
from playwright.sync_api import expect

from tests.detector.fits.shop import sales
from tests.e2e.browser import watched_page
from tests.servers import step

pytestmark = pytest.mark.e2e

NAME = '<img src=x onerror=alert(1)><a href="x">%{y}</a>'
DATES, SALES = sales(3)
JOBS = {
    "changepoints": ({NAME: [*step(), None]}, {}),
    "ordinal": ({"y": [0, 1, 2, 1] * 9, "g": [NAME, "b", "c"] * 12, "x": step()[:36]}, {"y": "y"}),
    "decomposition": ({NAME: SALES.tolist(), "x": DATES.astype(str).tolist()}, {"x": "x"}),
    "tune": ({NAME: step()}, {}),
}


@pytest.mark.parametrize("kind", JOBS)
def test_a_report_draws_every_plot_alone_and_keeps_names_as_text(server, browser, kind):
    data, options = JOBS[kind]
    server.result(job_id := server.submit(kind, data, **options))
    url = f"{server.url}/v1/jobs/{job_id}/report"
    with watched_page(browser, url) as page:
        page.goto(url)
        charts = page.locator(".chart").count()
        assert charts >= 3
        expect(page.locator(".chart .cartesianlayer")).to_have_count(charts)
        assert any(NAME in text for text in page.locator("svg text").all_text_contents())
        assert page.locator("img, svg a").count() == 0
        assert "redictive check" in page.inner_text("main")
