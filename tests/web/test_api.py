"""Batches, reads and metrics."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import Response
from jsonschema import Draft202012Validator

import brierly
from brierly.present.report import html_of
from brierly.sources import Upload
from tests.web.visiting import SMALL


def post(client, *forecasts, outcomes=()):
    return client.post("/api/batch", json={"forecasts": forecasts, "outcomes": outcomes})


def counts(answer):
    keys = ("forecasts", "outcomes", "repeated_forecasts", "repeated_outcomes")
    return [answer.json()[key] for key in keys]


def test_a_retry_adds_nothing(client, journal):
    rows = [
        {"id": 1, "prob": 0.7, "tags": {"team": "a"}},
        {"id": "b", "prob": {"H": 0.6, "A": 0.4}},
    ]
    outcomes = [{"id": 1, "outcome": True}, {"id": "b", "outcome": "A"}]
    first, second = (post(client, *rows, outcomes=outcomes) for _ in range(2))
    assert (counts(first), counts(second)) == ([2, 2, 0, 0], [0, 0, 2, 2])
    assert first.json()["head"] == second.json()["head"] == journal.verify().head
    listed = client.get("/api/forecasts", params={"offset": 1}).json()
    assert listed == {"total": 2, "forecasts": [journal.list()[1].to_dict()]}
    assert client.get("/api/verify").json() == journal.verify().to_dict()


def test_an_update_needs_its_time_so_a_return_is_not_taken_for_a_retry(client, journal):
    post(client, {"id": "a", "prob": 0.7})
    assert '"issued"' in post(client, {"id": "a", "prob": 0.6}).json()["detail"]
    post(client, {"id": "a", "prob": 0.6, "issued": "2026-01-02"})
    assert post(client, {"id": "a", "prob": 0.7}).status_code == 422
    back = {"id": "a", "prob": 0.7, "issued": "2026-01-03"}
    assert [counts(post(client, back))[0] for _ in range(2)] == [1, 0]
    assert sorted(journal.frame()["prob"]) == [0.6, 0.7, 0.7]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ('{"id": "b", "prob": 70}', 'row 2, column "prob"'),
        ('{"id": "b", "prob": NaN}', 'row 2, column "prob"'),
        ('{"id": "b", "prob": true}', "row 2, prob"),
        ('{"id": "b", "prob": {}}', 'row 2, column "prob"'),
        ('{"id": "b"}', "row 2, prob"),
        ('{"id": "b", "prob": 0.5, "isued": "2026-01-01"}', "row 2, isued"),
        ('{"id": "b", "prob": 0.5, "issued": "soon"}', 'row 2, column "issued"'),
        ('{"id": "\\ud800", "prob": 0.5}', "row 2, id"),
        ('{"id": "b", "prob": 0.5, "tags": {"": "x"}}', "tag"),
        ("{", "not JSON"),
    ],
)
def test_a_bad_row_refuses_the_whole_batch(client, journal, row, said):
    body = '{"forecasts": [{"id": "a", "prob": 0.5}, ' + row + "]}"
    answer = client.post("/api/batch", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == 422 and said in answer.json()["detail"]
    assert journal.list() == []


def test_an_empty_journal_has_no_alerts_and_is_not_created_by_reading(client, journal):
    assert client.get("/api/alerts").json() == {"alerts": []}
    assert 'brierly_forecasts_waiting{state="open"} 0' in client.get("/metrics").text
    assert client.get("/metrics", params={"window": "wide"}).status_code == 422
    assert client.get("/api/score").status_code == 422
    assert not journal.path.exists()


def test_scores_alerts_and_metrics_are_the_librarys(client, journal):
    odd = 'a"b\\c\nd} 1'
    due = [f"2025-{1 + at // 25:02}-{1 + at % 25:02}" for at in range(300)]
    rows = [{"id": at, "prob": 0.9, "due": due[at], "forecaster": odd} for at in range(300)]
    rows = [row | {"tags": {"team": odd}} for row in rows]
    post(client, *rows, outcomes=[{"id": at, "outcome": at % 2} for at in range(300)])
    assert client.get("/api/score").json() == brierly.score(journal).to_dict()
    alerts = brierly.monitor(journal, by="team").to_dict()["alerts"]
    assert alerts and client.get("/api/alerts?by=team").json() == {"alerts": alerts}

    lines = client.get("/metrics?by=team").text.splitlines()
    sample = re.compile(r'(brierly_\w+)\{((?:\w+="(?:[^"\\]|\\["\\n])*",?)+)\} (\S+)')
    found = [sample.fullmatch(line).groups() for line in lines if not line.startswith("#")]
    assert len({(name, labels) for name, labels, _ in found}) == len(found)
    whole = [float(v) for name, labels, v in found if name == "brierly_score" and "whole" in labels]
    assert whole == pytest.approx([(0.81 + 0.01) / 2] * 2)
    raised = [labels for name, labels, v in found if name == "brierly_alert" and float(v)]
    assert any("standing_fault" in labels and r"team=a\"b" in labels for labels in raised)


def test_openapi_describes_the_api_and_no_page(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    assert all(path.startswith("/api/") or path == "/metrics" for path in paths)
    names = [one["name"] for one in paths["/api/audit"]["post"]["parameters"]]
    assert "holdout_from" in names and "training" not in names


def test_long_jobs_do_not_stall_short_requests(client, monkeypatch):
    started, finish = threading.Semaphore(0), threading.Event()

    def slow(task):
        started.release()
        assert finish.wait(120)
        return Response()

    monkeypatch.setattr("brierly.web.api.routes.in_worker", slow)
    # More of them than the server has threads for short requests.
    with ThreadPoolExecutor(45) as pool:
        jobs = [pool.submit(client.post, "/api/score", content=SMALL) for _ in range(45)]
        try:
            assert all(started.acquire(timeout=120) for _ in range(4))
            assert post(client, {"id": "a", "prob": 0.5}).is_success
            assert client.get("/journal").is_success
            assert not any(job.done() for job in jobs)
        finally:
            finish.set()
    assert all(job.result().is_success for job in jobs)


def test_the_report_is_the_librarys(client):
    answer = client.post("/api/audit?download=report&name=a.csv", content=SMALL)
    assert answer.text == html_of(brierly.audit(Upload("a.csv", SMALL)))


def test_an_unknown_download_is_refused(client):
    answer = client.post("/api/score?download=pdf", content=b"p,y\n0.7,1\n0.4,0")
    assert answer.status_code == 422 and "report or json" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("prob", "sent", "stored"),
    [(0.5, 1.0, "yes"), ({"1": 0.5, "2": 0.5}, 2.0, "2"), ({"1.0": 0.5, "2.0": 0.5}, "1.0", "1.0")],
)
def test_an_outcome_may_come_as_a_float(client, journal, prob, sent, stored):
    batch = {"forecasts": [{"id": "a", "prob": prob}], "outcomes": [{"id": "a", "outcome": sent}]}
    assert client.post("/api/batch", json=batch).status_code == 200
    assert journal.list()[0].outcome == stored


def test_the_reference_leaves_out_an_option_that_is_refused(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    score, rank = (
        {one["name"] for one in paths[f"/api/{verb}"]["get"]["parameters"]}
        for verb in ("score", "rank")
    )
    assert "bootstrap" in score - rank


@pytest.mark.parametrize("outcome", [1, 0.0, True, "yes", None, [1]])
def test_the_openapi_document_takes_just_what_the_server_takes(client, journal, outcome):
    forecasts = [{"id": 7, "prob": 1, "tags": {"season": 2026}}]
    batch = {"forecasts": forecasts, "outcomes": [{"id": 7, "outcome": outcome}]}
    schema = client.get("/api/openapi.json").json() | {"$ref": "#/components/schemas/BatchBody"}
    is_taken = client.post("/api/batch", json=batch).is_success
    assert Draft202012Validator(schema).is_valid(batch) == is_taken == (outcome not in (None, [1]))


def test_a_refusal_gives_its_facts_as_data(client):
    refused = client.post("/api/score", content=b"p,y\n0.7,1\n1.7,0").json()
    assert (refused["column"], refused["rows"]) == ("p", [3])
    assert client.post("/api/score?level=2", content=SMALL).json()["option"] == "level"
