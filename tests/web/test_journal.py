"""The journal's pages and shared results, without a browser."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars import DataFrame, int_range, read_csv

from brierly import Journal, progress
from brierly.journal.overview import overview_of
from brierly.journal.store import awaits_index
from brierly.web import shared_runs
from tests.web.visiting import EXAMPLES, Page, submit


@pytest.fixture(autouse=True)
def nobody_is_known(client):
    client.cookies.clear()
    yield
    client.cookies.clear()


def listed(client, **query):
    return re.findall(r'id="q\d+">([^<]*)<', client.get("/journal", params=query).text)


def test_a_second_click_adds_no_second_forecast(client, journal):
    form = client.get("/journal")
    for _ in range(2):
        assert submit(client, form, question="Ships?", prob="70%").status_code == 200
    assert [one.prob for one in journal.list()] == [0.7]


@pytest.mark.parametrize(
    "wrong", [{"question": ""}, {"prob": "170%"}, {"due": "soon"}, {"tags": "=work"}]
)
def test_the_journal_names_the_field_and_records_nothing(client, journal, wrong):
    typed = {"question": "Ships?", "prob": "70%"} | wrong
    page = Page(submit(client, client.get("/journal"), **typed))
    assert list(page.faults) == list(wrong) and page.values["prob"] == [typed["prob"]]
    assert journal.list() == []


def test_a_question_with_categories_is_updated_resolved_and_corrected(client, journal):
    journal.add("Cup", "H=50%,D=30%,A=20%", id="a/b?c")

    def change(**typed):
        return client.post(
            "/journal/question", params={"id": "a/b?c"}, data=typed | {"forecaster": "me"}
        )

    assert list(Page(change(action="update", prob="70%")).faults) == ["prob_0"]
    change(action="update", prob="A=10%, D=30%, H=60%")
    change(action="resolve", outcome="D")
    late = change(action="update", prob="A=10%, D=80%, H=10%")
    assert "resolved meanwhile" in Page(late).faults[""] and "H=60%" in late.text
    assert list(Page(change(action="correct", outcome="H")).faults) == ["reason"]
    change(action="correct", outcome="H", reason="Misread")
    (found,) = journal.list()
    assert (found.prob["H"], found.first_outcome, found.outcome) == (0.6, "D", "H")


def test_the_list_is_by_urgency_and_pages_through_a_search(client, journal):
    days = [f"20{year}-01-01" for year in range(99, 39, -1)]
    journal.record(
        DataFrame({"question": [f"Rain in {d[:4]}?" for d in days], "due": days, "prob": 1})
    )
    journal.add("Undated?", 0.5, tags="health", forecaster="Bo")
    journal.resolve(journal.add("Snow?", 0.5).id, "no")
    journal.add("Late?", 0.5, due="2001-01-01")
    assert listed(client)[:2] == ["Late?", "Rain in 2040?"]
    assert listed(client, start=50)[-1] == "Undated?"
    assert listed(client, search="rain", start=50) == [f"Rain in 20{y}?" for y in range(90, 100)]
    assert listed(client, tag="health=yes") == listed(client, by="bo") == ["Undated?"]
    assert listed(client, state="overdue", start=50) == ["Late?"]
    assert listed(client, search="snow") == ["Snow?"]
    assert listed(client, search="snow", state="open") == []


def test_a_page_left_open_undoes_no_correction(client, journal):
    journal.add("Ships?", 0.5, id="q", due="2999-01-01T18:00:30Z", tags="a, b=c")
    left_open = Page(client.get("/journal/question?id=q")).values
    journal.correct("q", due="2999-02-02", tags="d", reason="Postponed")
    typed = left_open | {"action": "amend", "question": "Sails?", "tags": "b=c", "reason": "Slip"}
    client.post("/journal/question?id=q", data=typed)
    (now,) = journal.list()
    assert (now.question, now.due, now.tags) == ("Sails?", "2999-02-02", {"b": "c", "d": "yes"})


def test_a_forecast_goes_under_the_name_that_its_page_showed(client, journal):
    first = submit(client, client.get("/journal"), question="A?", prob="1%", forecaster="Ann")
    submit(client, client.get("/journal"), question="B?", prob="2%", forecaster="Bo")
    submit(client, first, question="C?", prob="3%")
    assert [one.forecaster for one in journal.list()] == ["Ann", "Bo", "Ann"]


def test_back_may_keep_unsent_typing_until_signing_out(client, journal):
    journal.add("Ships?", 0.5, id="a")
    for path in ("/journal", "/journal/question?id=a"):
        assert client.get(path).headers["cache-control"] == "private, no-cache"
    assert client.post("/sign-out", follow_redirects=False).headers["clear-site-data"] == '"cache"'


@pytest.mark.parametrize("prefix", ["", "/team/journal"])
@pytest.mark.parametrize("page", ["journal", "journal/question?id=a/journal", "sign-in?held=1"])
def test_the_name_is_remembered_within_a_proxys_prefix(client, prefix, page):
    typed = {"question": "Ships?", "prob": "70%", "forecaster": "Ann"}
    headers = {"referer": f"https://127.0.0.1{prefix}/{page}"}
    answer = client.post("/journal", data=typed, headers=headers, follow_redirects=False)
    assert f"Path={prefix or '/'};" in answer.headers["set-cookie"]


def test_the_note_of_a_forecast_that_came_too_late_is_given_back(client, journal):
    journal.resolve(journal.add("Ships?", 0.5, id="a").id, "yes")
    typed = {"action": "update", "prob": "70%", "forecaster": "Bo", "note": "<b>Long reasons"}
    assert "<b>Long reasons" in Page(client.post("/journal/question?id=a", data=typed)).words


def test_excel_can_read_the_export_and_it_still_restores(client, journal, tmp_path):
    journal.add("Müller?", 0.5)
    (path := tmp_path / "journal.csv").write_bytes(client.get("/journal/export").content)
    assert path.read_text("utf-8").startswith("\ufeff")
    assert Journal(tmp_path / "new.db").restore(path).head == journal.verify().head


def test_a_remedy_names_the_page_and_no_command(client, journal):
    journal.resolve(journal.add("Ships?", 0.5, id="a").id, "yes")
    journal.correct("a", "no", reason="Misread")
    assert "which “Export the journal” shows" in client.get("/journal/results/audit").text
    files = {"correction": ("fix.json", b"{}"), "new": ("new.csv", b"p\n0.3\n")}
    refused = Page(submit(client, client.get("/recalibrate"), files=files))
    assert "Make one with “Fit a correction”" in refused.faults["correction"]


def test_every_comma_ends_a_tag(client, journal):
    submit(client, client.get("/journal"), question="Q?", prob="1", tags="topic=home, health,a=b")
    assert journal.list()[0].tags == {"topic": "home", "health": "yes", "a": "b"}


def test_a_link_cannot_put_words_on_the_page(client, journal):
    journal.add("Ships?", 0.5, id="q")
    assert "notice" not in client.get("/journal?id=q&done=2").text
    assert "Recorded 50%" in client.get("/journal?id=q&done=1").text


def test_an_import_is_previewed_again_when_a_choice_changes(client, journal):
    content = b"Frage;a;b;Ergebnis\nRegen?;70%;60%;yes\nSchnee?;20%;10%;\n"
    form = submit(client, client.get("/journal/import"), files={"file": ("f.csv", content)})
    assert list(Page(form).faults) == ["question"]
    form = submit(client, form, question="Frage", outcome="Ergebnis", action="import")
    assert "has 2 forecasts and 1 outcome" in form.text and journal.list() == []
    assert list(Page(submit(client, form, outcome="a > 0.5")).faults) == ["outcome"]
    form = submit(client, form, prob=["a", "b"])
    for _ in range(2):
        assert "Recorded 4 forecasts and 1 outcome." in submit(client, form, action="import").text
    assert [(one.forecaster, one.prob) for one in journal.list("open")] == [("a", 0.2), ("b", 0.1)]


def test_an_export_is_restored_only_into_its_own_history(client, journal):
    journal.add("Ships?", 0.5)
    export, head = client.get("/journal/export").content, journal.verify().head

    def restored():
        form = submit(client, client.get("/journal/import"), files={"file": ("j.csv", export)})
        return Page(submit(client, form, action="import"))

    journal.path.unlink()
    assert "Restored 1 entry" in restored().words and journal.verify().head == head
    journal.path.unlink()
    journal.add("Other?", 0.5)
    assert "another journal" in restored().faults[""]


def test_the_monitor_opens_by_the_tag_that_places_the_alert(client, journal):
    table = read_csv(EXAMPLES / "football.csv").with_columns(
        desk=int_range(3_600) // 4 % 2, issued="date"
    )
    journal.import_table(table, id="match", prob="H=home,D=draw,A=away", tag=["desk", "league"])
    (alert,) = client.get("/monitor?download=json").json()["alerts"]
    assert alert["group"] == {"league": "East"}


def test_the_api_searches_and_metrics_hold_no_control_character(client, journal):
    journal.add("Ships?", 0.5, id="q", forecaster="a\x1b[2J\rb\nc", tags={"t": "\x07"})
    journal.add("Rain?", 0.5, tags="topic=sky", due="2001-01-01")
    journal.resolve("q", "yes")
    for query in ("search=rain", "tag=topic=sky", "forecaster=ME", "state=overdue"):
        found = client.get(f"/api/forecasts?{query}").json()
        assert (found["total"], found["forecasts"][0]["question"]) == (1, "Rain?")
    assert client.get("/metrics?notify=x").status_code == 422
    text = client.get("/metrics?by=t").text
    assert 'brierly_forecasts_waiting{state="overdue"} 1.0' in text and "[2J" in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_a_long_import_is_indexed_by_the_first_page(client, journal):
    journal.record(DataFrame({"id": range(10_001), "prob": 0.5}))
    assert awaits_index(journal.path)
    assert listed(client, search="777") == ["777"] and not awaits_index(journal.path)


@pytest.fixture
def runs(monkeypatch):
    """Stands in for a verb: each run waits to be let go, and answers with its number."""
    begun, go = [], threading.Event()

    def ask(verb, journal, keywords):
        begun.append(threading.current_thread())
        number = len(begun)
        while not go.wait(0.01):
            progress.tell("Waiting")
        return number

    monkeypatch.setattr(shared_runs, "ask", ask)
    return begun, go


def test_all_who_ask_share_one_run_and_a_write_brings_one_more(journal, runs):
    begun, go = runs
    journal.add("Ships?", 0.5)
    asked = threading.Semaphore(0)

    def result():
        now = overview_of(journal.path)
        with progress.reported_to(lambda *step: asked.release()):
            return shared_runs.result_of("monitor", journal, {}, now)

    with ThreadPoolExecutor(8) as pool:
        first = pool.submit(result)
        asked.acquire()
        journal.add("Rain?", 0.5)
        later = [pool.submit(result) for _ in range(6)]
        go.set()
    assert (first.result(), {one.result() for one in later}, result()) == (1, {2}, 2)
    assert len(begun) == 2


def test_a_run_stops_once_nobody_waits_for_it(journal, runs):
    begun, go = runs
    journal.add("Ships?", 0.5)
    now = overview_of(journal.path)

    def leave(*step):
        raise ConnectionError

    with progress.reported_to(leave), pytest.raises(ConnectionError):
        shared_runs.result_of("monitor", journal, {}, now)
    while not begun:
        pass
    begun[0].join(30)
    assert not begun[0].is_alive()
    go.set()
    assert shared_runs.result_of("monitor", journal, {}, now) == 2
