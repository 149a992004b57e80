import pytest

from driving import BROKEN_SHOP, indoubt
from indoubt.report.saved import from_json
from programs import require_program


@pytest.fixture(scope="session")
def saved():
    done = indoubt("run", BROKEN_SHOP / "broken.toml", "--json=-")
    assert done.returncode == 1, done.stderr
    return done.stdout


@pytest.fixture
def broken(saved):
    """A real run of the broken shop, which a test may change: two findings, two passes and an inconclusive."""
    return from_json(saved)


@pytest.fixture(scope="module")
def browser():
    """By module, since Playwright holds the thread's event loop and other modules' tests need it."""
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
