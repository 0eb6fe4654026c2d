"""Each page in Chromium: at a phone's width, by keyboard, with axe-core, and without scripts."""

import pytest

from brierly import Journal, Plan
from tests.browser import PHONE, browser, scrolls_sideways, serious_violations, settle  # noqa: F401
from tests.web.visiting import EXAMPLES, running


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    journal = Journal(tmp_path_factory.mktemp("web") / "journal.db")
    roles = {"prob": "model", "outcome": "rained", "id": ["date", "station"], "time": "date"}
    journal.import_table(EXAMPLES / "rain.csv", tag="station", where="date < '2024-07-01'", **roles)
    with running(journal.path) as (_, found):
        yield found


def visit(browser, address, **how):  # noqa: F811
    with browser.new_context(viewport=PHONE, base_url=address, **how) as context:
        page, asked, blocked = context.new_page(), [], []
        page.set_default_timeout(60_000)
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda said: "Policy" in said.text and blocked.append(said.text))
        yield page
    assert asked and all(url.startswith(address) for url in asked)
    assert not blocked


@pytest.fixture
def page(browser, address):  # noqa: F811
    yield from visit(browser, address)


@pytest.fixture
def scriptless(browser, address):  # noqa: F811
    yield from visit(browser, address, java_script_enabled=False)


def check(page):
    settle(page)
    assert not scrolls_sideways(page)
    assert serious_violations(page) == []


def tab_to(page, name):
    """Press Tab until the control with this id, text or value has the focus."""
    has_focus = """name => {
        const now = document.activeElement;
        const text = now.matches("a, button, summary") && now.innerText;
        return now.id === name || now.value === name || (text && text.trim().startsWith(name));
    }"""
    settle(page)
    for _ in range(60):
        if page.evaluate(has_focus, name):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {name}")


def type_in(page, name, text):
    tab_to(page, name)
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(text)


def enter(page, name=None):
    if name:
        tab_to(page, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    settle(page)


def downloaded(page, name):
    tab_to(page, name)
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    return started.value.path().read_text(encoding="utf-8")


def choose(page, content):
    page.goto("/")
    page.set_input_files("#file", {"name": "mine.csv", "mimeType": "text/csv", "buffer": content})


def test_a_stranger_gets_from_a_spreadsheet_to_a_report_without_scripts(scriptless):
    page = scriptless
    choose(page, b"Question;My chance;Came true\nA;70%;yes\nB;70%;no\nC;40%;no\nD;40%;yes\n")
    page.click("text=Continue")
    assert "semicolons" in page.inner_text(".lead")
    page.get_by_role("button", name="Show the result", exact=True).click()
    with page.expect_download() as started:
        page.click("text=Download the report")
    assert started.value.suggested_filename == "mine-score.html"
    assert "Brier 0.275" in started.value.path().read_text(encoding="utf-8")


def test_upload_correct_and_compare(page):
    choose(page, b"ann,bo,result\n0.9,0.6,won\n0.2,0.5,lost\n0.8,0.4,won\n0.3,0.7,lost\n")
    check(page)
    enter(page, "Continue")
    tab_to(page, "bo")
    page.keyboard.press("Space")
    tab_to(page, "score")
    page.keyboard.press("ArrowRight")
    enter(page, "Show the result")
    assert "Name the event" in page.inner_text(".at-fault")
    check(page)
    assert page.evaluate("document.activeElement.getAttribute('aria-invalid')") == "true"
    tab_to(page, "positive")
    page.keyboard.type("won")
    enter(page, "Show the result")
    check(page)
    assert "brierly compare" in downloaded(page, "Download the report")


def test_categories_show_only_their_own_fields(page):
    choose(page, b"home,draw,away,result\n0.5,0.3,0.2,H\n0.2,0.3,0.5,A\n0.3,0.4,0.3,D\n")
    enter(page, "Continue")
    assert page.is_visible("#categories_grid") and not page.is_visible("#positive")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    check(page)


def test_calculator(page):
    page.goto("/calculator")
    type_in(page, "rows", "70% 7 10\n20% 1 5")
    enter(page, "Calculate")
    cells = page.locator("#result table").first.locator("tr > :last-child").all_inner_texts()
    assert cells == ["Adds", "0.1400", "0.0533", "0.1933"]
    check(page)


def test_worksheet(page):
    page.goto("/worksheet")
    type_in(page, "event", "Rain by noon")
    check(page)
    assert Plan.parse(downloaded(page, "Save the plan")).worksheet.event == "Rain by noon"


def test_monitor_and_a_groups_page(page):
    page.goto("/monitor")
    check(page)
    enter(page, "Coast")
    assert page.inner_text("h1").startswith("Coast: ")
    check(page)


def test_reference_and_refusal(page):
    page.goto("/api/docs")
    tab_to(page, "POST")
    page.keyboard.press("Enter")
    assert page.get_by_text("An update needs it").is_visible()
    check(page)
    assert page.goto("/files/gone").status == 404
    check(page)


def test_signing_in_leads_to_pages_that_are_still_empty(browser, tmp_path):  # noqa: F811
    token = "a-token-for-these-tests"
    with running(tmp_path / "journal.db", "--token", token) as (_, address):
        for page in visit(browser, address):
            page.goto("/journal")
            type_in(page, "token", "wrong")
            enter(page)
            assert "not this server's token" in page.inner_text(".fault")
            check(page)
            type_in(page, "token", token)
            enter(page)
            for section, said in [("Journal", "No open"), ("Monitor", "Nothing to monitor")]:
                enter(page, section)
                assert said in page.inner_text("main")
                check(page)
