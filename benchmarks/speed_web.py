"""What HTTP adds: each verb, a page and the batch endpoint, beside the same call in Python.

The server is a process of its own on the loopback address, so it shares the cores with its client.
"""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import httpx
import numpy as np
import polars as pl

import brierly
from benchmarks.timing import Case, scaled, scratch
from tests.web.visiting import Page

PEER = "the same call in Python"
OPTIONS = {
    "score": {"prob": "p"},
    "compare": {"prob": ["p", "q"]},
    "rank": {"prob": "p", "forecaster": "who", "id": "question"},
    "audit": {"prob": "p", "id": ["question", "who"]},
    "monitor": {"prob": "p", "time": "day", "by": "who"},
}


def forecasts(rows):
    """Twenty simulated forecasters, who answer the same questions."""
    random, question = np.random.default_rng(0), np.arange(rows) // 20
    truth = random.beta(2, 2, question[-1] + 1)
    happened = (random.random(len(truth)) < truth).astype(int)
    p, q = (truth[question] + random.normal(0, 0.1, (2, rows))).clip(0.01, 0.99).round(3)
    keys = {"question": question, "who": np.arange(rows) % 20, "day": question * 1000 // len(truth)}
    return pl.DataFrame({**keys, "p": p, "q": q, "y": happened[question]})


@contextmanager
def served(journal):
    command = [sys.executable, "-m", "brierly", "serve", "--port", "0", "--journal", journal]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.kill()


def cases():
    file = scratch("web.parquet")
    ours, theirs = scratch("served.db"), scratch("direct.db")

    def start_afresh():
        for path in (ours, theirs):
            path.unlink(missing_ok=True)

    def directly(verb):
        return getattr(brierly, verb)(file, **OPTIONS[verb]).to_dict()

    with served(ours) as client:

        def post(path, content, **request):
            return client.post(path, content=content, **request).raise_for_status().json()

        # An upload may have 50 million cells, and this table has six columns.
        for size, rows in (("100", 100), ("100,000", 100_000), ("8 M", scaled(8_000_000))):
            forecasts(rows).write_parquet(file)
            for verb, options in OPTIONS.items():
                over_http = partial(post, f"/api/{verb}", file.read_bytes(), params=options)
                work = f"`POST /api/{verb}`, {size}"
                yield Case(work, PEER, over_http, partial(directly, verb), None)

        def in_a_browser(content):
            form = client.post("/files", files={"file": ("f.csv", content)}, follow_redirects=True)
            shown = client.post(form.url, data=Page(form).values, follow_redirects=True)
            assert shown.url != form.url, "The form was refused."

        def report(content):
            (table := scratch("web.csv")).write_bytes(content)
            brierly.score(table).save(scratch("web.html"))

        for size, rows in (("100", 100), ("100,000", 100_000)):
            content = forecasts(rows).drop("q").write_csv().encode()
            sides = partial(in_a_browser, content), partial(report, content)
            yield Case(f"Upload, form and page of results, {size}", "a saved report", *sides, None)

        batch = forecasts(scaled(50_000)).select(id=pl.row_index().cast(pl.String), prob="p")
        body, kind = json.dumps({"forecasts": batch.to_dicts()}), "application/json"
        yield Case(
            "`POST /api/batch`, 50,000",
            PEER,
            partial(post, "/api/batch", body, headers={"Content-Type": kind}),
            partial(brierly.Journal(theirs).record, batch),
            None,
            start_afresh,
        )
