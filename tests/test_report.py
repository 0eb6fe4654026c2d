from pathlib import Path

import numpy as np
import pytest

import brierly
from brierly.present import report
from brierly.present.page import Figure, Text, page_of
from tests.browser import PHONE, browser, page, scrolls_sideways, serious_violations  # noqa: F401

EXAMPLES = Path(__file__).parents[1] / "examples"
RAIN = {"source": EXAMPLES / "rain.csv", "outcome": "rained"}
RUNS = {
    "score": RAIN | {"prob": "p", "by": "station"},
    "compare": RAIN | {"prob": ["p", "model"]},
    "audit": RAIN | {"prob": "p"},
    "recalibrate": RAIN | {"prob": "model", "time": "date"},
    "monitor": RAIN | {"prob": "model", "time": "date", "by": "station"},
    "rank": {"source": EXAMPLES / "tournament.csv", "forecaster": "forecaster", "id": "question"},
}
FIVE = {"p": [0.1, 0.4, 0.7, 0.7, 0.9], "y": [0, 0, 1, 0, 1]}


def opened(page, result, folder):  # noqa: F811
    """Opens the saved report, and gives every other address that it asked for."""
    path, asked = folder / "report.html", []
    result.save(path)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    return [url for url in asked if url != path.as_uri()]


@pytest.mark.parametrize("verb", RUNS)
def test_a_report_stands_alone_and_can_be_read_by_all(page, tmp_path, verb):  # noqa: F811
    result = getattr(brierly, verb)(**RUNS[verb])
    blocks = page_of(result, 50)
    assert opened(page, result, tmp_path) == []
    assert page.locator("script, [src], a[href], iframe").count() == 0
    verdict = next(b.text for b in blocks if isinstance(b, Text) and b.style == "verdict")
    assert page.locator("h1").inner_text() == verdict
    assert page.locator("pre").last.inner_text() == result.made.command
    figures = sum(isinstance(block, Figure) for block in blocks)
    assert page.locator("figure:has(figcaption p) [role=img][aria-label]").count() == figures > 0
    assert not scrolls_sideways(page)
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    assert serious_violations(page) == []
    letters = page.locator(".panels svg:visible text").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().height).filter(Boolean)"
    )
    assert min(letters) >= 7


def test_users_text_stays_text(page, tmp_path):  # noqa: F811
    markup = "</text></svg><img src=x>&amp;"
    path = tmp_path / "a&amp;'b.csv"
    lines = [
        f"0.{at % 9 + 1},{at % 3 % 2},{markup if at % 2 else '{{ 7 * 7 }}' + chr(7)}"
        for at in range(40)
    ]
    path.write_text("\n".join(["p,y,<i>g</i>", *lines]), encoding="utf-8")
    assert opened(page, brierly.score(path, by="<i>g</i>"), tmp_path) == []
    assert page.locator("img, i").count() == 0
    assert page.title() == f"brierly score: {path.name}"
    for shown in ("th", "svg text"):
        assert {markup, "{{ 7 * 7 }}\\x07"} <= set(page.locator(shown).all_text_contents())


def test_a_notebook_keeps_its_own_styles(page):  # noqa: F811
    host = "<p id=own>Text</p><table><tr><td id=cell>1</td></tr></table>"
    styles = "all => all.map(one => getComputedStyle(one)).map(s => [s.font, s.margin, s.padding])"
    page.set_content(host)
    before = page.locator("body, #own, #cell").evaluate_all(styles)
    page.set_content(host + brierly.score(FIVE)._repr_html_())
    assert page.locator("body, #own, #cell").evaluate_all(styles) == before
    assert page.locator(".brierly h3").inner_text().startswith("Too early to tell")


def test_a_figure_that_does_not_apply_is_left_out():
    blocks = [Text("A < B", "verdict"), Figure("murphy"), Figure("roc")]
    body = report.body_of(brierly.score(FIVE), blocks, level=2)
    assert body.count("<figure") == 1
    assert '<h2 class="verdict">A &lt; B</h2>' in body


def test_a_report_stays_small_and_says_what_it_left_out():
    rng = np.random.default_rng(0)
    prob = rng.dirichlet(np.ones(14), 300)
    table = {f"p{at}": column for at, column in enumerate(prob.T)}
    table |= {"y": rng.integers(0, 14, 300)}
    result = brierly.score(table, prob={str(at): f"p{at}" for at in range(14)}, outcome="y")
    text = report.html_of(result)
    assert len(text.encode()) < 500_000
    assert "The 3 with the largest ECE" in text and "Median of 14" in text
    assert "Showing 12 of 14 panels" in report.body_of(result, [Figure("reliability")])


def test_a_command_in_a_sentence_is_set_as_code_and_stays_text():
    body = report.body_of(brierly.score(FIVE), [Text("Run `brierly plan <b>`, not `this`.")])
    assert "Run <code>brierly plan &lt;b&gt;</code>, not `this`." in body


def test_a_skill_that_rounds_to_nothing_is_shown_as_nothing():
    text = str(brierly.score({"y": [1] * 3 + [0] * 7, "p": [0.3 + 1e-8] * 10}))
    (line,) = (line for line in text.splitlines() if line.startswith("Skill "))
    assert line.split() == ["Skill", "0%", "0%", "to", "0%", "0%"] and "the same" in text


@pytest.mark.parametrize("verb", ["score", "audit", "compare", "rank", "recalibrate"])
def test_tables_tell_a_blank_group_from_all_rows(verb):
    rng = np.random.default_rng(0)
    rows = {"y": rng.random(90) < 0.5, "a": rng.random(90), "b": rng.random(90)}
    result = getattr(brierly, verb)(rows | {"g": ["x", None] * 45}, prob=["a", "b"], by="g")
    table = result.table("scores" if verb == "audit" else None)
    counts = table["g"].value_counts()
    assert set(counts["g"]) == {None, "(empty)", "x"} and counts["count"].n_unique() == 1


def test_a_group_column_is_not_overwritten_by_a_statistic_of_its_name():
    rows = {"y": [0, 1, 1, 0] * 5, "p": [0.2, 0.4, 0.7, 0.6] * 5, "slope": ["up", "down"] * 10}
    result = brierly.score(rows, by="slope")
    assert result.table("calibration")["group_slope"].to_list() == [None, "down", "up"]
    assert result.table()["slope"].to_list() == [None, "down", "up"]


def test_axe_finds_a_serious_fault(page):  # noqa: F811
    page.set_content("<button></button>")
    assert ["button-name", "<button></button>"] in serious_violations(page)
