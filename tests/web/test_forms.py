"""Bad input stands beside its field, with what was typed kept."""

import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import brierly
from brierly.web import roles
from tests.web.visiting import SMALL, Page, client_of, result_of, submit, upload


@pytest.mark.parametrize(
    ("content", "typed", "field", "said"),
    [
        (b"p,y\n70,1\n40,0", {}, "prob", "add “Percentages without a % sign”"),
        (b"p,y\n0.7,1\n0.4,0.5\n0.3,0", {}, "outcome", 'row 3, column "y"'),
        (b"a,b\nx,z", {}, "prob", "Choose a column"),
        (SMALL, {"level": "1.5"}, "level", "“Level” takes a number between 0 and 1"),
        (SMALL, {"where": "p > 0.1 AND y = 1"}, "where", "one comparison"),
        (SMALL, {"bootstrap": "99999"}, "bootstrap", "the limit is 5,000"),
        (SMALL, {"test": ">", "limit": "much"}, "limit", "Give a number"),
        (SMALL, {"separator": "abc"}, "separator", "is one mark"),
        (SMALL, {"verb": "monitor"}, "time", "“Time of the event”"),
    ],
)
def test_an_error_stands_beside_its_field(client, content, typed, field, said):
    answer = submit(client, upload(client, content), **typed)
    page = Page(answer)
    assert answer.status_code == 422
    assert list(page.faults) == [field] and said in page.faults[field]
    assert "--" not in page.words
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
FIELDS += ["kind", "verb", "prob", "outcome", "test", "limit", "partial", "remove"]
FIELDS += [f"categories_grid_{part}" for part in ("key", "place", "column_0", "holds_0")]
ODD = ["", "-1", "0", "1e400", "nan", "²", "p", "y", "'", '"', "\0", "a=b", "sign", "categories"]


@pytest.fixture
def small_form(client):
    return upload(client, SMALL)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(FIELDS), st.sampled_from(ODD) | st.text(), max_size=3))
def test_no_form_is_answered_with_a_server_error(client, small_form, typed):
    path = submit(client, small_form, follow=False, **typed).next_request.url.path
    assert client.get(path, params={"download": "json"}).status_code in (200, 422)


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
    assert "to make room" in client.get(first).text


def test_an_unused_upload_goes_with_no_further_request(journal):
    with client_of(journal=journal, keep_minutes=0.005) as client:
        kept = client.app.state.site.forms.keep()
        kept.take({"file": brierly.sources.Upload("a.csv", SMALL)})
        for _ in range(400):
            time.sleep(0.05 * len(kept.files))
        assert not kept.files and "without use" in kept.gone


def test_an_upload_past_the_cap_is_refused(journal):
    client, large = client_of(journal=journal, upload_mb=1), b"0.5,1\n" * 200_000
    assert "Up to 1 MB" in client.get("/").text
    answer = upload(client, large)
    assert "limit of 1 MB" in Page(answer).faults["file"]
    assert client.post("/api/score", content=iter([large])).status_code == 413


def test_undecoded_letters_point_to_the_encoding(client):
    first = upload(client, "Was;p;y\ngrößer;70%;yes\nklein;40%;no".encode("cp1252"))
    assert "#encoding" in Page(first).links
    again = submit(client, first, encoding="cp1252", refresh="")
    assert "größer" in again.text and "#encoding" not in Page(again).links
