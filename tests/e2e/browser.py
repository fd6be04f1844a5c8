"""Headless Chromium, from PATH or the CHROMIUM variable."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextlib.contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextlib.contextmanager
def watched_page(browser, home, **options):
    """A page that must have no script error or dialog, and fetch nothing but from its home."""
    page, faults = browser.new_page(**options), []
    own = (home, "data:", "blob:")
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []
