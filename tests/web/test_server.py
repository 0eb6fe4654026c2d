"""A real server process, on the loopback address."""

import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from brierly.web.jobs import MOST_AT_ONCE
from tests.commands import run
from tests.web.visiting import SMALL, client_of, endless, running

CLIENTS, ROWS, BATCHES_BEFORE_THE_KILL = 8, 5, 60


def batch(client, number):
    rows = [{"id": f"{client}-{number}-{at}", "prob": 0.5} for at in range(ROWS)]
    return {"forecasts": rows}


def test_a_kill_among_eight_clients_loses_nothing_acknowledged(journal):
    progress = threading.Semaphore(0)

    def post_until_cut_off(address, client):
        """How many batches were acknowledged."""
        acknowledged = 0
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as http:
            while True:
                try:
                    http.post("/api/batch", json=batch(client, acknowledged)).raise_for_status()
                    acknowledged += 1
                    progress.release()
                    # Reading in the same process must not loosen a writer's lock.
                    if acknowledged % 4 == 0:
                        http.get("/api/verify").raise_for_status()
                except httpx.TransportError:
                    return acknowledged

    with ThreadPoolExecutor(CLIENTS) as pool, running(journal.path) as (server, address):
        jobs = [pool.submit(post_until_cut_off, address, client) for client in range(CLIENTS)]
        assert all(progress.acquire(timeout=120) for _ in range(BATCHES_BEFORE_THE_KILL))
        server.kill()
    done = [job.result() for job in jobs]
    assert sum(done) >= BATCHES_BEFORE_THE_KILL

    def ids(more):
        batches = (batch(c, n) for c in range(CLIENTS) for n in range(done[c] + more))
        return sorted(row["id"] for one in batches for row in one["forecasts"])

    stored = journal.frame()["id"].to_list()
    assert journal.verify().ok and set(ids(0)) <= set(stored) and len(stored) % ROWS == 0
    # Each client sends again the batch that got no answer.
    restarted = client_of(journal=journal)
    for client in range(CLIENTS):
        assert restarted.post("/api/batch", json=batch(client, done[client])).is_success
    assert sorted(journal.frame()["id"]) == ids(1)


def test_a_half_sent_upload_stalls_nobody_and_a_taken_port_is_named(journal):
    with running(journal.path) as (_, address):
        port = int(address.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port), timeout=120) as slow:
            head = f"POST /api/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(SMALL)}"
            slow.sendall(head.encode() + b"\r\n\r\n" + SMALL[:9])
            assert httpx.get(f"{address}/journal", timeout=120, trust_env=False).is_success
            slow.sendall(SMALL[9:])
            assert slow.recv(100).startswith(b"HTTP/1.1 200")
        second = run("serve", "--port", port, "--journal", journal.path)
    assert second.status == 2 and "Choose another --port" in second.err


def test_work_stops_when_its_client_leaves_and_at_ctrl_c(journal):
    content = endless()
    head = "POST /api/score?bootstrap=5000 HTTP/1.1\r\nHost: localhost\r\nContent-Length: "

    def start(address):
        client = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), 120)
        client.sendall(f"{head}{len(content)}\r\n\r\n".encode() + content)
        return client

    def small(address, seconds):
        return httpx.post(f"{address}/api/score", content=SMALL, timeout=seconds, trust_env=False)

    with running(journal.path) as (server, address):
        clients = [start(address) for _ in range(MOST_AT_ONCE)]
        time.sleep(0.5)
        with pytest.raises(httpx.ReadTimeout):
            small(address, 0.5)
        for client in clients:
            client.close()
        assert small(address, 30).is_success
        with start(address) as waiting:
            time.sleep(0.5)
            server.send_signal(signal.SIGINT)
            server.wait(10)
            assert waiting.recv(100).startswith(b"HTTP/1.1 503")
