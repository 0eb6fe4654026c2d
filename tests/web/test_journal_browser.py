"""Two people keep a journal, each in a browser of their own, at a phone's width."""

import re
from datetime import timedelta

import polars as pl
import pytest

from brierly import Journal
from tests.browser import PHONE, browser  # noqa: F401
from tests.test_monitor_activity import TODAY, league
from tests.web.test_browser import check, enter, type_in, visit
from tests.web.visiting import EXAMPLES, running


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    journal = Journal(tmp_path_factory.mktemp("team") / "journal.db")
    with running(journal.path) as (_, address):
        yield journal, address


@pytest.fixture
def journal(served):
    served[0].path.unlink(missing_ok=True)
    return served[0]


@pytest.fixture
def ann(browser, served):  # noqa: F811
    yield from visit(browser, served[1])


@pytest.fixture
def bo(browser, served):  # noqa: F811
    yield from visit(browser, served[1], java_script_enabled=False)


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).click()


def fill(page, **typed):
    for name, text in typed.items():
        page.fill(f"#{name}", text)


def test_a_forecast_is_its_own_forecasters_and_the_same_words_join(journal, ann, bo):
    ann.goto("/journal")
    type_in(ann, "question", "Ships <b>soon</b>?")
    type_in(ann, "prob", "70%")
    enter(ann)
    check(ann)
    bo.goto("/journal")
    bo.click("text=Ships <b>")
    fill(bo, prob="20%")
    press(bo, "Record it")
    assert "Say who you are" in bo.inner_text(".at-fault") and bo.input_value("#prob") == "20%"
    fill(bo, forecaster="Bö")
    press(bo, "Record it")
    assert "joined 1 other" in bo.inner_text(".notice")
    for page, prob in ((ann, "10%"), (bo, "30%")):
        page.goto("/journal")
        fill(page, question="Rain on Friday?", prob=prob)
        press(page, "Record it")
    said = [(one.forecaster, one.prob) for one in journal.list()]
    assert said == [("me", 0.7), ("Bö", 0.2), ("me", 0.1), ("Bö", 0.3)]
    assert bo.locator(".chance").all_inner_texts() == ["20%", "30%"]


def test_a_double_click_records_once(journal, ann):
    journal.add("Cup?", "H=50%,D=30%,A=20%", id="cup", forecaster="Ann")
    ann.goto("/journal/question?id=cup")
    fill(ann, forecaster="ann", prob_0="60%", prob_1="20%", prob_2="20%")
    with ann.expect_navigation():
        ann.dblclick("text=Record it")
    assert ann.input_value("#prob_0") == "60%"
    fill(ann, prob_0="50%", prob_1="30%")
    with ann.expect_navigation():
        ann.get_by_role("button", name="Update").dblclick()
    check(ann)
    ann.check("[name=outcome][value=D]")
    with ann.expect_navigation():
        ann.get_by_role("button", name="Resolve").dblclick()
    assert "is resolved: D" in ann.inner_text(".notice") and not ann.locator(".fault").count()
    assert [one.prob["H"] for one in journal.history("cup")] == [0.5, 0.6, 0.5]


def test_the_overdue_are_found_and_resolved_in_one_click(journal, ann):
    for day in ("Monday", "Tuesday"):
        journal.add(f"Run on {day}?", 0.5, due="2001-01-01", tags="health, size=small")
    journal.add("Ships?", 0.5, due="2001-01-01")
    ann.goto("/journal?state=overdue")
    assert ann.locator(".forecasts li").first.bounding_box()["y"] < PHONE["height"] * 0.7
    assert "health · size=small" in ann.inner_text(".forecasts")
    ann.fill("[name=search]", "running")
    press(ann, "Find")
    press(ann, "no", ann.locator(".forecasts li", has_text="Monday"))
    assert ann.locator(".about > a").all_inner_texts() == ["Run on Tuesday?"]
    assert ann.inner_text(".pills [aria-current]").startswith("Overdue")
    assert [(one.question, one.outcome) for one in journal.list("resolved")] == [
        ("Run on Monday?", "no")
    ]
    check(ann)


def test_corrections_and_the_whole_history_in_the_pages_own_words(journal, ann):
    journal.add("Shps?", 0.5, id="4aba3172cf", due="2998-01-01", tags="wrok")
    ann.goto("/journal/question?id=4aba3172cf")
    ann.click("text=Correct the wording")
    fill(ann, question="Ships?", due="0027-03-01", tags="work", reason="Slips")
    press(ann, "Save the correction")
    assert "year 27" in ann.inner_text(".at-fault")
    assert not re.search("--[a-z]|4aba3172cf", ann.inner_text("main"))
    check(ann)
    fill(ann, due="2999-03-01")
    press(ann, "Save the correction")
    journal.resolve("4aba3172cf", "yes", by="Bo")
    ann.reload()
    ann.check("[name=outcome][value=no]")
    fill(ann, reason="Only the beta")
    press(ann, "Correct the outcome")
    assert [" ".join(one.split()) for one in ann.locator(".history div").all_inner_texts()] == [
        "Outcome corrected from yes to no. Only the beta",
        "Bo: Resolved: yes.",
        'Reworded; it was "Shps?". Due 2999-03-01; it was 2998-01-01. Tagged work. '
        "No longer tagged wrok. Slips",
        "me: Forecast 50%.",
    ]


def test_the_monitor_tells_a_dead_league_and_says_what_to_do(journal, ann):
    rows = pl.concat([league("East", range(40, 0, -1)), league("West", range(40, 29, -1))])
    has_failed = pl.col("date") > TODAY - timedelta(weeks=12)
    rows = rows.with_columns(y=pl.col("y").xor(has_failed), id=pl.int_range(pl.len()))
    journal.import_table(rows.rename({"date": "issued"}), tag="league")
    journal.add("Cup?", "H=0.5,A=0.5")
    ann.goto("/monitor")
    assert "then recalibrate" in ann.inner_text("article:has(.board)")
    tiles = {one.split()[0]: one for one in ann.locator(".board a").all_inner_texts()}
    assert "Drift" in tiles["East"]
    assert f"Silent · Last due {TODAY - timedelta(weeks=30)}" in tiles["West"]
    assert "choose “With categories”" in ann.inner_text("main")
    assert not re.search("--[a-z]", ann.inner_text("article").partition("How this was made")[0])


def test_a_file_is_imported_after_a_preview(journal, ann):
    ann.goto("/journal")
    ann.click("text=Import a file")
    top = (EXAMPLES / "football.csv").read_bytes().splitlines(keepends=True)[:41]
    ann.set_input_files("#file", {"name": "f.csv", "mimeType": "text/csv", "buffer": b"".join(top)})
    press(ann, "Continue")
    ann.select_option("#id", "match")
    ann.select_option("#tag", "league")
    press(ann, "Show what will be recorded")
    assert "40 forecasts and 40 outcomes" in ann.inner_text(".previewing")
    assert not journal.path.exists()
    check(ann)
    fill(ann, name="Model")
    press(ann, "Import them")
    assert "Recorded 40 forecasts" in ann.inner_text(".notice")
    assert journal.count("resolved", forecaster="model", tags="league=East") == 10
