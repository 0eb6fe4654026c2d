"""`monitor --notify`, against a server on the loopback address that accepts, fails and hangs."""

import json
import logging
import threading
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import brierly
from brierly.verbs.monitor import notify
from tests.commands import run

SECRET = "s3cr3t"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        said, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if server.mood == "hang":
            server.ended.wait(60)
        elif server.mood == "trickle":
            with suppress(OSError):
                while not server.ended.wait(0.05):
                    self.wfile.write(b"H")
        else:
            server.heard += [said] if server.mood == "accept" else []
            self.send_response(200 if server.mood == "accept" else 500)
            self.end_headers()
            self.wfile.write(self.path.encode())

    def log_message(self, *said):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.mood, server.heard, server.ended = "accept", [], threading.Event()
        server.address = f"json://me:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def faulty(write):
    days = (date.today() - timedelta(back) for back in range(400, 0, -1))
    return write("date,p,y\n" + "".join(f"{day},0.9,{at % 2}\n" for at, day in enumerate(days)))


@pytest.mark.parametrize("mood", ["fail", "hang", "trickle"])
def test_an_alert_is_seen_only_once_it_is_delivered(faulty, hook, tmp_path, monkeypatch, mood):
    words = ("monitor", faulty, "--seen", tmp_path / "seen.json", "--notify", hook.address)
    hook.mood = mood
    with monkeypatch.context() as hurried:
        notify.Recipients.of([hook.address])  # Loads Apprise's plugins, which takes its time.
        hurried.setattr(notify, "_SECONDS", 1)
        failed = run(*words)
    assert (failed.status, hook.heard) == (2, [])
    assert "1 new alert" in failed.out and "not delivered" in failed.err
    assert SECRET not in failed.out + failed.err
    hook.mood = "accept"
    assert [run(*words).status for _ in range(2)] == [3, 0]
    (said,) = hook.heard
    assert said["title"].startswith("1 new alert needs attention")
    assert "Calibration has been off" in said["message"] and "recalibrate" in said["message"]


def test_the_address_appears_nowhere(faulty, hook, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    result = brierly.monitor(faulty, notify=hook.address, seen=tmp_path / "seen.json")
    assert len(hook.heard) == 1
    shown = [str(result), repr(result), repr(result.made), result.to_dict(), hook.heard]
    for bad in (f"nope://{SECRET}", SECRET, f"json://[{SECRET}", {"a": SECRET}, f"env:x/{SECRET}"):
        with pytest.raises(brierly.InputError, match="--notify") as refused:
            brierly.monitor(faulty, notify=[hook.address, bad])
        shown.append(refused.value)
    for words in (["--notify", hook.address, hook.address], [f"--notfy={hook.address}"]):
        shown.append(run("monitor", faulty, *words))
    assert SECRET not in repr([shown, caplog.text, (tmp_path / "seen.json").read_text()])


def test_every_address_is_tried_and_one_can_come_from_the_environment(faulty, hook, monkeypatch):
    monkeypatch.setenv("HOOK", hook.address)
    not_encrypted = hook.address.replace("json:", "jsons:")
    with pytest.raises(brierly.InputError, match="address number 1:"):
        brierly.monitor(faulty, notify=[not_encrypted, "env:HOOK"])
    assert len(hook.heard) == 1
