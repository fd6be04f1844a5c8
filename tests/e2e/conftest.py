import pytest

from tests.e2e.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
