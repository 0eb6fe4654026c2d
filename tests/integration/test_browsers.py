"""What depends on the browser: Back, hidden fields, scrolling, cookies, refreshing and colours."""

import re
import sqlite3
import time
import uuid
from contextlib import closing

import pytest

from brierly import Plan
from tests.browser import DESK, PHONE
from tests.integration.driving import free_port, until
from tests.web.visiting import EXAMPLES, endless, running

SHOW = ".roles > .actions button"
TOKEN = "a-token-for-these-tests"
PLAN = 'format = 1 / [options] / prob = ["p"] / outcome = "y" / id = ["case"]'


@pytest.fixture
def upload(visitor, address):
    def upload(path):
        visitor.open(address)
        visitor.attach("#file", path)
        visitor.press(".hero button")

    return upload


def test_a_slip_and_back_lose_no_choice(visitor, upload):
    upload(EXAMPLES / "football.csv")
    for row, column in enumerate(["odds_H", "odds_D", "odds_A"], 1):
        visitor.choose(f"#categories_grid tbody tr:nth-child({row}) select", column)
    visitor.fill("[name=categories_grid_name_0]", "Bookmaker")
    visitor.choose("#outcome", "league")
    visitor.press(SHOW)
    assert visitor.text(".fault")
    visitor.choose("#outcome", "result")
    visitor.press(SHOW)
    assert "Brier 0.584" in visitor.text() and "Bookmaker" in visitor.text(".choices")
    visitor.back()
    assert visitor.value("[name=categories_grid_name_0]") == "Bookmaker"
    assert visitor.value("#outcome") == "result"
    visitor.press(SHOW)
    assert "Brier 0.584" in visitor.text()


def test_a_field_applies_just_when_it_is_shown(visitor, upload):
    upload(EXAMPLES / "tournament.csv")
    visitor.click("[value=rank]")
    visitor.choose("#forecaster", "forecaster")
    visitor.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    visitor.fill("#min_questions", "3")
    visitor.click("[value=score]")
    assert visitor.of("#forecaster", "checkVisibility()")
    assert not visitor.of("#min_questions", "checkVisibility()")
    visitor.press(SHOW)
    assert visitor.text(".choices").split()[-2:] == ["Forecaster", "forecaster"]


def test_a_remedy_leads_to_its_field_and_names_no_flag(visitor, upload, write):
    upload(write("p,y / 0.7,1 / tbd,0 / 0.4,0"))
    visitor.press(SHOW)
    assert not re.search("--[a-z]", visitor.text())
    visitor.click(".fault a[href='#missing']")
    visitor.fill("#missing", "tbd")
    visitor.press(SHOW)
    visitor.press(".result a[href*='rows=']")
    assert "tbd" in visitor.text(".preview")


def test_back_to_the_worksheet_keeps_plan_fields_and_training_data(visitor, address, write):
    visitor.open(f"{address}/worksheet")
    visitor.click("summary")
    visitor.attach("#plan", write(PLAN, "ours.toml"))
    visitor.press("[value=load]")
    visitor.fill("#event", "Rain by noon")
    visitor.fill("#where", "p > 0")
    visitor.attach("#file", write("case,p,y / a,0.7,1 / b,0.4,0"))
    visitor.attach("#training", write("case / b", "train.csv"))
    visitor.press("[value=audit]")
    assert "cannot be trusted" in visitor.text()
    visitor.back()
    saved = Plan.parse(visitor.download(".actions [value=save]"))
    assert (saved.options["where"], saved.worksheet.event) == ("p > 0", "Rain by noon")
    visitor.attach("#file", write("case,p,y / c,0.7,1 / b,0.4,0", "new.csv"))
    visitor.press("[value=audit]")
    assert "new.csv" in visitor.text() and "cannot be trusted" in visitor.text()


def test_back_keeps_what_was_typed_and_never_sent(visitor, address):
    visitor.open(f"{address}/worksheet")
    visitor.fill("#event", "Rain by noon")
    visitor.press(".brand")
    visitor.back()
    until(lambda: visitor.value("#event") == "Rain by noon", 10)


def test_a_double_click_records_once(visitor, address, journal):
    id = journal.add(f"Ships? {uuid.uuid4()}", 0.5).id
    visitor.open(f"{address}/journal/question?id={id}")
    visitor.fill("#prob", "70%")
    visitor.fill("#forecast [name=forecaster]", "Bo")
    # A busy journal keeps the page there for the second click.
    with closing(sqlite3.connect(journal.path)) as busy:
        busy.execute("BEGIN IMMEDIATE")
        click = "() => document.querySelector('[value=update]').click()"
        visitor.evaluate(f"window.isLeft = true; [0, 500].map(wait => setTimeout({click}, wait))")
        time.sleep(1.5)
    visitor.wait("!window.isLeft && document.querySelector('main')")
    assert len(journal.history(id)) == 2 and not visitor.text(".fault")


def test_neither_a_restart_nor_a_new_token_loses_what_was_typed(visitor, tmp_path):
    journal, port = tmp_path / "journal.db", str(free_port())
    with running(journal, "--token", TOKEN, port=port) as (_, address):
        visitor.open(f"{address}/calculator")
        visitor.fill("#token", TOKEN)
        visitor.press("main button")
        visitor.fill("#rows", "70% 7 10")
    with running(journal, "--token", TOKEN, port=port):
        visitor.press(".calculator .main")
        assert "0.2100" in visitor.text("#result")
        visitor.fill("#rows", "20% 1 5")
    with running(journal, "--token", TOKEN + "2", port=port):
        visitor.press(".calculator .main")
        visitor.fill("#token", TOKEN + "2")
        visitor.press("main button")
        assert "0.1600" in visitor.text("#result")
        visitor.press("footer button")
        visitor.open(f"{address}/calculator")
        assert visitor.text("h1") == "Sign in"


def test_bin_means_need_no_edges_and_the_answer_is_in_sight_on_a_phone(visitor, address):
    visitor.resize(PHONE)
    try:
        visitor.open(f"{address}/calculator")
        visitor.fill("#rows", "\n".join(f"{n}% {n} 100" for n in [*range(1, 10), 50]))
        visitor.click("[value=bin_means]")
        visitor.press(".calculator .main")
        low, high = re.search(r"between (0\.\d+) and (0\.\d+)", visitor.text("#result")).groups()
        assert float(low) < 0.051 < float(high)
        edges = ".getBoundingClientRect()"
        verdict = f"document.querySelector('.verdict'){edges}"
        visitor.wait(f"{verdict}.top >= 0 && {verdict}.bottom < innerHeight")
    finally:
        visitor.resize(DESK)


def test_long_work_shows_its_progress_and_back_leaves_it(visitor, upload, tmp_path):
    (path := tmp_path / "large.csv").write_bytes(endless())
    upload(path)
    visitor.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    visitor.fill("#bootstrap", "5000")
    visitor.press(SHOW, patient=False)
    first = visitor.text("[role=status]")
    visitor.wait(f"document.querySelector('[role=status]').innerText !== {first!r}")
    # Chromium counts the driver's scripts as gestures, after which a refresh overrules Back.
    time.sleep(6)
    visitor.back()
    visitor.wait("document.querySelector('#bootstrap').value === '5000'")


def test_pages_follow_the_readers_dark_mode(visitor, address):
    visitor.open(f"{address}/calculator")
    for is_dark in (True, False):
        visitor.set_dark(is_dark)
        red = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
        visitor.wait(f"{red} < 50" if is_dark else f"{red} > 200")
