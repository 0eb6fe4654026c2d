"""One small way to drive Chromium and Firefox, so that a test is written once for both.

Playwright needs a Firefox of its own build. Mozilla's Marionette drives the one that people use.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from playwright.sync_api import Error, sync_playwright

from tests.browser import DESK, launch

_PATIENCE = 120
_IS_READY = "!window.isLeft && document.readyState === 'complete'"
# Firefox then asks nothing of any host, and saves downloads without a question.
_PREFERENCES = {
    "network.dns.disabled": "true",
    "network.proxy.type": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": "false",
    "ui.systemUsesDarkTheme": 0,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(holds, seconds=_PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.05)
    return found


class Visitor:
    """Elements are named by CSS selectors. A step that leaves the page waits for the next one."""

    def of(self, selector, expression):
        return self.evaluate(f"document.querySelector({selector!r})?.{expression}")

    def text(self, selector="main"):
        return self.of(selector, "innerText")

    def value(self, selector):
        return self.of(selector, "value")

    def choose(self, selector, value):
        self.evaluate(f"document.querySelector({selector!r}).value = {value!r}")
        assert self.value(selector) == value

    def press(self, selector, patient=True):
        self.evaluate("window.isLeft = true")
        self.click(selector)
        self.wait(_IS_READY + (" && !document.querySelector('progress')" if patient else ""))

    def open(self, address):
        self.go(address)
        self.wait("document.querySelector('main') && !document.querySelector('progress')")

    def wait(self, condition):
        def holds():
            # A script fails while one page gives way to the next.
            with suppress(Exception):
                return self.evaluate(f"Boolean({condition})")

        until(holds)


class Chromium(Visitor):
    def __init__(self, page):
        self.page, self.go, self.evaluate = page, page.goto, page.evaluate
        self.click, self.fill, self.attach = page.click, page.fill, page.set_input_files

    def back(self):
        # Back cuts off a refresh that is under way, which Playwright takes for its own failure.
        try:
            self.page.go_back()
        except Error as error:
            assert "ERR_ABORTED" in error.message

    def resize(self, size):
        self.page.set_viewport_size(size)

    def set_dark(self, is_dark):
        self.page.emulate_media(color_scheme="dark" if is_dark else "light")

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        return started.value.path().read_bytes()


class Firefox(Visitor):
    def __init__(self, client, downloads):
        self.client, self.go, self.downloads = client, client.navigate, downloads
        self.back = client.go_back

    def evaluate(self, script):
        *steps, last = script.split("; ")
        return self.client.execute_script("; ".join([*steps, f"return {last}"]), sandbox=None)

    def _find(self, selector):
        return self.client.find_element("css selector", selector)

    def click(self, selector):
        self._find(selector).click()

    def fill(self, selector, text):
        self._find(selector).clear()
        self._find(selector).send_keys(text)

    def attach(self, selector, path):
        self._find(selector).send_keys(str(path))

    def resize(self, size):
        self.client.set_window_rect(**size)

    def set_dark(self, is_dark):
        self.client.set_pref("ui.systemUsesDarkTheme", int(is_dark))

    def download(self, selector):
        before = {*self.downloads.iterdir()}
        self.click(selector)

        def finished():
            new = list({*self.downloads.iterdir()} - before)
            return len(new) == 1 and new[0].suffix != ".part" and new[0].read_bytes()

        return until(finished)


@contextmanager
def chromium_visitor(folder):
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport=DESK, ignore_https_errors=True)
        page.set_default_timeout(1000 * _PATIENCE)
        yield Chromium(page)


@contextmanager
def firefox_visitor(folder):
    from marionette_driver.marionette import Marionette

    port, profile, downloads = free_port(), folder / "profile", folder / "downloads"
    profile.mkdir()
    downloads.mkdir()
    preferences = _PREFERENCES | {"marionette.port": port, "browser.download.dir": f'"{downloads}"'}
    lines = (f'user_pref("{name}", {value});\n' for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    program = shutil.which("firefox-esr") or "firefox"
    command = [program, "--headless", "--marionette", "--remote-allow-system-access"]
    command += ["--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            client = Marionette("127.0.0.1", port=port)
            client.raise_for_port(_PATIENCE)
            client.start_session({"acceptInsecureCerts": True})
            visitor = Firefox(client, downloads)
            visitor.resize(DESK)
            yield visitor
            client.delete_session()
        finally:
            process.terminate()
