"""The page scores what its user chose, keeps it, and says what it scored."""

import codecs
import io
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter

import brierly
from tests.web.visiting import EXAMPLES, SMALL, Page, result_of, submit, upload

FOOTBALL = EXAMPLES / "football.csv"
ODDS = ["odds_H", "odds_D", "odds_A"]


def test_a_slip_in_the_outcome_keeps_the_chosen_columns(client):
    chosen = {"categories_grid_column_0": ODDS, "categories_grid_name_0": "Bookmaker"}
    slip = submit(client, upload(client, FOOTBALL.read_bytes()), outcome="league", **chosen)
    assert slip.status_code == 422
    (found,) = result_of(client, slip, outcome="result", simulations="0")["results"]
    expected = brierly.score(FOOTBALL, odds="H=odds_H,D=odds_D,A=odds_A", simulations=0)
    assert found["forecaster"] == "Bookmaker"
    assert found["brier"]["value"] == expected.results[0].brier.value


def test_percentages_are_not_taken_for_odds(client):
    form = upload(client, b"H,D,A,result\n50,30,20,H\n20,30,50,A\n30,40,30,D")
    assert "prob" in result_of(client, form, percent="on")["made"]["options"]


@pytest.mark.parametrize(
    "slip", [{"encoding": "latin-99"}, {"encoding": "utf-16"}, {"separator": "|"}]
)
def test_a_slip_in_reading_keeps_every_other_choice(client, slip):
    form = upload(client, b"p,q,y,team\n0.7,0.6,1,a\n0.4,0.2,0,b\n")
    wrong = submit(client, form, prob="q", by="team", level="0.8", **slip)
    mended = Page(submit(client, wrong, refresh="", **dict.fromkeys(slip, ""))).values
    assert (mended["prob"], mended["by"][0], mended["level"]) == (["q"], "team", ["0.8"])


def test_a_workbooks_sheets_are_a_menu(client):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name, outcome in (("2025", "y"), ("2026", "outcome")):
            pl.DataFrame({"p": [0.7, 0.4], outcome: [1, 0]}).write_excel(book, name)
    asked = upload(client, content.getvalue(), "two.xlsx")
    assert "Choose a sheet" in asked.text and '<option value="2026">' in asked.text
    first = submit(client, asked, sheet="2025")
    assert Page(first).values["outcome"] == ["y"]
    # It is shown first, since a guess has changed.
    assert Page(submit(client, first, sheet="2026")).values["outcome"] == ["outcome"]


def test_a_hidden_field_does_not_apply(client):
    hidden = {"fair": "on", "ordered": "on", "window": "5", "limit": "3", "horizon": "5"}
    options = result_of(client, upload(client, SMALL), **hidden)["made"]["options"]
    assert options.keys() == {"prob", "outcome"}


def test_choices_outlast_their_file(client):
    form = upload(client, SMALL)
    client.post(f"{form.url.path}/remove")
    gone = submit(client, form, level="0.8")
    again = submit(client, gone, files={"file": ("again.csv", SMALL)})
    assert gone.status_code == 404 and result_of(client, again)["made"]["level"] == 0.8


@pytest.mark.parametrize("cell", ["2026-01-31", "31.01.2026", "Leeds"])
def test_a_column_without_numbers_is_called_so(client, cell):
    form = upload(client, f"when;p;y\n{cell};0.7;1\n{cell};0.4;0".encode())
    assert "holds no numbers" in Page(submit(client, form, prob="when")).faults["prob"]


def test_the_row_at_fault_is_shown(client):
    content = "p,y,note\n" + "0.5,1,fine\n" * 900 + "1.7,0,the odd one\n"
    assert "the odd one" in submit(client, upload(client, content.encode())).text


def test_a_result_shows_its_choices_its_rows_and_no_flag(client):
    content = "p,y,who\n0.7,1,Müller\n0.4,0,Müller\n" + "".join(f"0.5,,n{n}\n" for n in range(17))
    result = submit(client, upload(client, content.encode()), verb="audit", id="who", by="who")
    page = Page(result)
    assert "--" not in page.words.partition("On the command line")[0]
    assert "Group by" in page.words.partition("Your choices")[2]
    pages = [client.get(result.url.join(link)) for link in {*page.links} if "?rows=" in link]
    assert any("n16" in one.text and "Müller" not in one.text for one in pages)
    table = client.get(result.url.path, params={"table": "faults"}).content
    assert table.startswith(codecs.BOM_UTF8)
    assert client.post("/api/score?table=scores", content=SMALL).content.startswith(b'"')


def test_a_correction_is_fitted_saved_and_applied(client):
    rain, new = EXAMPLES / "rain.csv", b"place,model\nCoast,0.9\nHills,0.2\n"
    form = client.post("/files", data={"verb": "recalibrate"}, files={"file": rain.read_bytes()})
    fit = submit(client, form, prob="model", outcome="rained", time="date")
    assert "--" not in Page(fit).words.partition("On the command line")[0]
    expected = brierly.recalibrate(rain, prob="model", outcome="rained", time="date").correction
    saved = client.get(fit.url.path, params={"download": "correction"})
    assert saved.json()["curve"] == expected.to_dict()["curve"]
    (onward,) = (link for link in Page(fit).links if "recalibrate/with" in link)
    for page, files in [
        (client.get(fit.url.join(onward)), {}),
        (client.get("/recalibrate"), {"correction": ("fix.json", saved.content)}),
    ]:
        applied = submit(client, page, files=files | {"new": ("new.csv", new)})
        table = pl.read_csv(client.get(applied.url.path, params={"download": "csv"}).content)
        assert table["model_corrected"].to_list() == pytest.approx(expected.apply([0.9, 0.2]))
    wrong = submit(client, applied, files={"correction": ("fix.json", new)})
    assert list(Page(wrong).faults) == ["correction"]


def test_a_newly_declared_layout_appears_in_the_form():
    program = """
from brierly.options.layouts import LAYOUTS, TableLayout
LAYOUTS["weighed"] = TableLayout("Weighed events", "With weights.", ("prob", "outcome", "weight"))
from tests.web.visiting import client_of, Page, submit, upload
client = client_of()
form = upload(client, b"p,y,weight\\n0.7,1,2\\n0.4,0,1")
assert "Weighed events" in form.text and Page(form).values["kind"] == ["weighed"]
assert list(Page(submit(client, form, weight="")).faults) == ["weight"]
assert ".not-weighed" in client.get("/style.css").text
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=EXAMPLES.parent)


def test_a_journals_result_links_to_the_entries_that_it_left_out(client, journal):
    journal.resolve(journal.add("Rain?", 0.7).id, "yes")
    journal.add("Still open?", 0.7)
    result = client.get("/journal/results/score")
    (link,) = {link for link in Page(result).links if "rows=" in link}
    rows = client.get(result.url.join(link)).text
    assert "Still open?" in rows and "Rain?" not in rows
