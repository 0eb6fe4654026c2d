"""Ways to visit the app: in this process, or as a real server on the loopback address."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path

from fastapi.testclient import TestClient

from brierly.web.app import create_app
from brierly.web.settings import ServerSettings

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SMALL = b"p,y\n0.7,1\n0.7,0\n0.4,0\n0.4,1\n"


def endless():
    """A file that takes minutes with 5,000 resamples."""
    rows = (f"{0.01 + at / 400_000},{at % 3 % 2}\n" for at in range(300_000))
    return ("p,y\n" + "".join(rows)).encode()


def client_of(**settings):
    """No socket is opened, whatever host the settings name."""
    return TestClient(create_app(ServerSettings(**settings)), base_url="http://127.0.0.1:8000")


@contextmanager
def running(journal, *options, port="0"):
    """The process of `brierly serve`, and its address."""
    command = [sys.executable, "-m", "brierly", "serve", "--port", port, "--journal", journal]
    command += options
    environment = {key: value for key, value in os.environ.items() if key != "BRIERLY_TOKEN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server, re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.kill()


class Page(HTMLParser):
    """What a browser would send from a page's forms, and the errors by the field they stand at."""

    def __init__(self, response):
        super().__init__()
        self.values, self.faults, self.links, self.tags = {}, {}, [], set()
        self._select = self._text = self._fault = None
        self.words = ""
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        self.tags.add(tag)
        self.links += [given[key] for key in ("href", "src", "action") if key in given]
        if tag == "input" and kind != "file":
            if kind not in ("checkbox", "radio") or "checked" in given:
                self.values.setdefault(name, []).append(given.get("value", "on"))
        elif tag in ("select", "textarea"):
            self.values.setdefault(name, []).append("")
            self._select, self._text = name, name if tag == "textarea" else None
        elif tag == "option" and "selected" in given:
            self.values[self._select][-1] = given["value"]
        elif given.get("class") == "fault":
            self._fault = given.get("id", "").removesuffix("-error")
            self.faults[self._fault] = ""

    def handle_data(self, data):
        self.words += data
        if self._text:
            self.values[self._text][-1] += data.removeprefix("\n")
        elif self._fault is not None:
            self.faults[self._fault] += data

    def handle_endtag(self, tag):
        self._text = None
        self._fault = None if tag == "p" else self._fault


def upload(client, content, name="forecasts.csv"):
    return client.post("/files", files={"file": (name, content)})


def submit(client, response, *, files=None, follow=True, **changes):
    """Send a page's form back to its address, as it stands but for these changes."""
    data = Page(response).values | changes
    return client.post(response.url.path, data=data, files=files, follow_redirects=follow)


def result_of(client, response, **changes):
    """The JSON of the result that a form leads to. No chart is drawn on the way."""
    path = submit(client, response, follow=False, **changes).next_request.url.path
    answer = client.get(path, params={"download": "json"})
    assert "json" in answer.headers["content-type"], Page(answer).faults
    return answer.json()
