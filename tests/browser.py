"""A real browser, for tests of pages. Import both fixtures: `browser` and `page`."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

DESK, PHONE = {"width": 1100, "height": 900}, {"width": 375, "height": 740}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
# Sifted in the browser, since handing over all of axe's results is slow.
_SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => [found.id, found.nodes[0].html.slice(0, 200)])"""


def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def launch(playwright):
    return playwright.chromium.launch(executable_path=Path(chromium()), args=_OFFLINE)


# Per module, since a thread can run only one Playwright at a time.
@pytest.fixture(scope="module")
def browser():
    if chromium() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright, launch(playwright) as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=DESK) as context:
        yield context.new_page()


def settle(page):
    """On a slow machine, a page of progress may come first."""
    page.wait_for_selector("main:not(:has(progress))")
    page.wait_for_load_state()


def serious_violations(page):
    """What axe-core rates serious or critical, with the first element at fault."""
    page.evaluate(Axe().axe_script + "\n;null")
    return page.evaluate(_SERIOUS)


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")
