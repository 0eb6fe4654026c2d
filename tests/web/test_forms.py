"""Bad input stands beside its field, with what was typed kept."""

import time
from hashlib import sha256

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import brierly
from brierly.web import roles
from tests.web.visiting import SMALL, Page, client_of, result_of, submit, upload


@pytest.mark.parametrize(
    ("content", "typed", "field", "said"),
    [
        (b"p,y\n70,1\n40,0", {}, "prob", "add --percent"),
        (b"p,y\n0.7,1\n0.4,0.5\n0.3,0", {}, "outcome", 'row 3, column "y"'),
        (b"a,b\nx,z", {}, "prob", "Choose a column"),
        (SMALL, {"level": "1.5"}, "level", "--level takes a number between 0 and 1"),
        (SMALL, {"where": "p > 0.1 AND y = 1"}, "where", "one comparison"),
        (SMALL, {"bootstrap": "99999"}, "bootstrap", "the limit is 5,000"),
        (SMALL, {"test": ">", "limit": "much"}, "limit", "Give a number"),
        (SMALL, {"separator": "abc"}, "separator", "is one mark"),
        (SMALL, {"verb": "monitor"}, "time", "--time"),
    ],
)
def test_an_error_stands_beside_its_field(client, content, typed, field, said):
    answer = submit(client, upload(client, content), **typed)
    page = Page(answer)
    assert answer.status_code == 422
    assert list(page.faults) == [field] and said in page.faults[field]
    assert all(page.values[name] == [value] for name, value in typed.items())


def test_the_event_is_never_guessed_and_can_be_chosen(client):
    answer = submit(client, upload(client, b"chance;result\n70%;won\n40%;lost"))
    assert answer.status_code == 422 and '<option value="won">' in answer.text
    found = result_of(client, answer, positive="won")
    assert found["results"][0]["brier"]["value"] == pytest.approx((0.3**2 + 0.4**2) / 2)


def test_a_file_read_in_another_way_is_guessed_anew(client):
    first = upload(client, b"p#y\n0.7#1\n0.4#0")
    again = Page(submit(client, first, separator="#", refresh=""))
    assert (again.values["prob"], again.values["outcome"]) == (["p"], ["y"])


@pytest.mark.parametrize(
    "content", [b"", b"p,y", b"\x00\xff" * 50, b"PK\x03\x04x", b"\x1f\x8bx", b"p,p\n1,1", b"[{"]
)
def test_a_broken_file_gets_a_message(client, content):
    answer = upload(client, content)
    answer = answer if answer.status_code == 422 else submit(client, answer)
    assert answer.status_code == 422 and Page(answer).faults


FIELDS = [*roles.READING, *roles.KEYS, *(n for names in roles.MORE.values() for n in names)]
FIELDS += ["kind", "verb", "prob", "outcome", "test", "limit", "label", "place", "column_0"]
ODD = ["", "-1", "0", "1e400", "nan", "²", "p", "y", "'", '"', "\0", "a=b", "sign", "categories"]


@pytest.fixture
def small_form(client):
    return upload(client, SMALL)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(FIELDS), st.sampled_from(ODD) | st.text(), max_size=3))
def test_no_form_is_answered_with_a_server_error(client, small_form, typed):
    answer = submit(client, small_form, follow=False, **{"simulations": "0"} | typed)
    assert answer.status_code in (200, 303, 422)


def test_users_text_stays_text(client):
    marked = "<script>x</script>"
    content = f"p,y,{marked}\n0.7,1,=1+1\n0.4,0,<img src=x>\n".encode()
    form = upload(client, content, f"{marked}.csv")
    result = submit(client, form, by=marked)
    report = client.get(result.url.path, params={"download": "report"})
    for answer in (form, result, report):
        assert answer.status_code == 200 and "&lt;script&gt;" in answer.text
        assert "<script" not in answer.text and "<img src=x" not in answer.text
    assert "<" not in report.headers["content-disposition"]
    assert '"\'=1+1"' in client.get(result.url.path, params={"table": "scores"}).text


def test_an_upload_goes_on_request_and_to_make_room(client):
    first, second = (upload(client, SMALL).url.path for _ in range(2))
    assert "has been removed" in client.post(f"{second}/remove").text
    assert [client.get(path).status_code for path in (first, second)] == [200, 404]
    for _ in range(20):
        client.post("/files", files={"file": ("a.csv", SMALL)}, follow_redirects=False)
    assert client.get(first).status_code == 404


def test_an_unused_upload_goes_with_no_further_request(journal):
    with client_of(journal=journal, keep_minutes=0.005) as client:
        uploads = client.app.state.site.uploads
        uploads.keep(brierly.sources.Upload("a.csv", SMALL))
        for _ in range(400):
            time.sleep(0.05 * len(uploads))
        assert not len(uploads)


def test_an_upload_past_the_cap_is_refused(journal):
    client, large = client_of(journal=journal, upload_mb=1), b"0.5,1\n" * 200_000
    assert "Up to 1 MB" in client.get("/").text
    answer = upload(client, large)
    assert answer.status_code == 413 and "limit of 1 MB" in Page(answer).faults["file"]
    assert client.post("/api/score", content=iter([large])).status_code == 413


def calculate(client, rows, **typed):
    return client.post("/calculator?download=json", data={"rows": rows, **typed})


@pytest.mark.parametrize(
    "rows",
    [
        "70% 7 10\n20 % 1 5",
        "0.7,7,10\r\n0.2,1,5\r\n",
        "0.7, 7, 10\n0.2, 1, 5",
        "0,7;7;10\n0,2;1;5",
        "Total\tEvents\tChance\n10\t7\t70%\n5\t1\t20%",
    ],
)
def test_the_calculator_takes_rows_as_people_write_them(client, rows):
    by_hand = (7 * 0.3**2 + 3 * 0.7**2 + 0.8**2 + 4 * 0.2**2) / 15
    assert calculate(client, rows).json()["results"][0]["brier"]["value"] == pytest.approx(by_hand)


def test_the_calculator_gives_bounds_for_bin_means(client):
    typed = {"rows": "0.7 7 10\n0.2 1 5", "meaning": "bin_means", "bins": "0,0.5,1"}
    counts = {"p": [0.7, 0.2], "events": [7, 1], "total": [10, 5]}
    expected = brierly.score(counts, bin_means=True, bins="0,0.5,1").to_dict()["results"][0]
    assert (
        calculate(client, **typed).json()["results"][0]["brier_bounds"] == expected["brier_bounds"]
    )
    assert "no row has an exact share" in client.post("/calculator", data=typed).text


@pytest.mark.parametrize(
    ("typed", "field", "said"),
    [
        ({"rows": "0.7 7 10\n0.2 6 5"}, "rows", "row 2"),
        ({"rows": "0.7 7 10\n0.2 6"}, "rows", "Row 2"),
        ({"rows": ""}, "rows", "at least one row"),
        ({"rows": "0.7 7 10", "meaning": "bin_means"}, "bins", "needs the bins"),
        ({"rows": "0.7 7 10", "baseline": "2"}, "baseline", "--baseline"),
    ],
)
def test_the_calculator_names_the_fault(client, typed, field, said):
    page = Page(calculate(client, **typed))
    assert said in page.faults[field] and page.values["rows"] == [typed["rows"]]


PLAN = b"""format = 1\r
# Our own comment.\r
[worksheet]\r
event = "Rain"\r
[options]\r
prob = ["p"]\r
outcome = "y"\r
id = ["case"]\r
bins = [0, 0.25, 1]\r
"""


def load(client, plan):
    files = {"plan": ("ours.toml", plan)}
    return submit(client, client.get("/worksheet"), files=files, action="load")


def test_a_plan_keeps_its_text_until_it_is_changed(client):
    loaded = load(client, PLAN)
    assert submit(client, loaded, action="save").content == PLAN
    changed = brierly.Plan.parse(submit(client, loaded, action="save", level="90%").content)
    assert changed.values == brierly.Plan.parse(PLAN).values | {"level": 0.9}


def test_the_worksheet_audits_against_training_data(client):
    files = {
        "data": ("test.csv", b"case,p,y\na,0.7,1\nb,0.4,0"),
        "training": ("train.csv", b"case\nb\nc"),
    }
    slip = submit(client, load(client, PLAN), files=files, action="audit", level="much")
    assert list(Page(slip).faults) == ["level"]
    found = result_of(client, slip, action="audit", level="")
    assert found["made"]["plan_sha256"] == sha256(PLAN).hexdigest()
    assert [f["rows"] for f in found["findings"] if f["code"] == "training_overlap"] == [[3]]


@pytest.mark.parametrize(
    "line", [b'[audit]\ntraining = ["train.csv"]', b'where = "abs(p) > 0"', b'plan = "x"', b"="]
)
def test_an_uploaded_plan_names_no_file_and_no_expression(client, line):
    assert list(Page(load(client, PLAN + line)).faults) == ["plan"]


def test_a_results_choices_become_a_plan(client):
    form = upload(client, b"a,b,c,result\n0.5,0.3,0.2,A\n0.1,0.3,0.6,C\n0.2,0.6,0.2,B")
    *_, key, run = submit(client, form, follow=False, bins="4").headers["location"].split("/")
    sheet = client.get("/worksheet", params={"file": key, "run": run})
    saved = brierly.Plan.parse(submit(client, sheet, action="save").content)
    assert saved.options == {"prob": ("A=a,B=b,C=c",), "outcome": "result", "bins": 4}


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
        return client.post("/journal/question", params={"id": "a/b?c"}, data=typed)

    assert list(Page(change(action="update", prob="70%")).faults) == ["prob"]
    change(action="update", prob="A=10%, D=30%, H=60%")
    change(action="resolve", outcome="D")
    late = change(action="update", prob="A=10%, D=80%, H=10%")
    assert "is resolved" in Page(late).faults[""] and "H=60%" in late.text
    assert list(Page(change(action="correct", outcome="H")).faults) == ["reason"]
    change(action="correct", outcome="H", reason="Misread")
    (found,) = journal.list()
    assert (found.prob["H"], found.first_outcome, found.outcome) == (0.6, "D", "H")


def test_the_calculator_can_be_told_the_decimal_mark(client):
    unsure = calculate(client, "70% 700 1,000")
    assert "#decimal" in Page(unsure).links
    (found,) = calculate(client, "70% 700 1,000", decimal=".").json()["results"]
    assert (found["n"], found["brier"]["value"]) == (1000, pytest.approx(0.21))


def test_undecoded_letters_point_to_the_encoding(client):
    first = upload(client, "Was;p;y\ngrößer;70%;yes\nklein;40%;no".encode("cp1252"))
    assert "#encoding" in Page(first).links
    again = submit(client, first, encoding="cp1252", refresh="")
    assert "größer" in again.text and "#encoding" not in Page(again).links


def test_the_calculator_has_the_remedy_that_it_names_for_a_gap(client):
    rows = "70% 7 10\n20% tbd 5"
    assert "#missing" in Page(calculate(client, rows)).links
    (found,) = calculate(client, rows, missing="tbd").json()["results"]
    assert (found["n"], found["brier"]["value"]) == (10, pytest.approx(0.21))
