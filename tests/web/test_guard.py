"""Who gets in, and what a request may ask for. Nothing here listens on a socket."""

import pytest

from brierly import InputError
from brierly.web.settings import ServerSettings
from tests.commands import run
from tests.web.visiting import SMALL, Page, client_of, submit

TOKEN = "a-token-for-these-tests"
BATCH = {"forecasts": [{"id": "a", "prob": 0.7}]}
READS = ["/", "/journal", "/journal/export", "/api/forecasts", "/metrics"]


@pytest.mark.parametrize(
    "given", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"allowed_hosts": ("b.test",)}]
)
def test_any_other_address_demands_a_token(given):
    with pytest.raises(InputError, match="needs a token"):
        ServerSettings(**given)
    with pytest.raises(InputError, match="16 or more"):
        ServerSettings(**given, token="short")
    assert TOKEN not in repr(ServerSettings(**given, token=TOKEN))


def test_the_command_refuses_before_it_listens(monkeypatch):
    started = []
    monkeypatch.setattr("brierly.web.server.serve", started.append)
    monkeypatch.delenv("BRIERLY_TOKEN", raising=False)
    refused = run("serve", "--host", "0.0.0.0")
    assert (refused.status, started) == (2, []) and "BRIERLY_TOKEN" in refused.err
    run("serve")
    monkeypatch.setenv("BRIERLY_TOKEN", TOKEN)
    run("serve", "--host", "0.0.0.0")
    assert [(one.host, one.token) for one in started] == [("127.0.0.1", None), ("0.0.0.0", TOKEN)]


def test_a_token_is_needed_for_everything(journal):
    client = client_of(journal=journal, token=TOKEN)
    for path in [*READS, "/api/openapi.json", "/api/docs"]:
        assert client.get(path, follow_redirects=False).status_code in (303, 401)
    wrong, right = ({"Authorization": f"Bearer {token}"} for token in (TOKEN[:-1], TOKEN))
    assert client.post("/api/batch", json=BATCH, headers=wrong).status_code == 401
    assert client.post("/journal", data={"question": "Q", "prob": "1"}).url.path == "/sign-in"
    assert journal.list() == []
    assert client.post("/api/batch", json=BATCH, headers=right).status_code == 200
    assert client.post("/sign-in", data={"token": "é"}).status_code == 422
    signed = client.post("/sign-in", data={"token": TOKEN}, follow_redirects=False)
    cookie = signed.headers["set-cookie"]
    assert TOKEN not in cookie and "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert client.get("/journal").url.path == "/journal"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "127.0.0.1.other.test:8000"},
        {"Host": "localhost:8000@other.test"},
        {"Host": "["},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_can_neither_read_nor_write(client, journal, headers):
    journal.add("Our secret", 0.5)
    answers = [client.get(path, headers=headers) for path in READS]
    answers.append(client.post("/api/batch", json=BATCH, headers=headers))
    answers.append(client.post("/journal", data={"question": "Q", "prob": "1"}, headers=headers))
    assert all(one.status_code in (400, 403) and "secret" not in one.text for one in answers)
    assert len(journal.list()) == 1


def test_own_names_and_links_from_elsewhere_are_let_in(client, journal):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        assert client.get("/", headers={"Host": host, "Origin": f"http://{host}"}).is_success
    followed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=followed).is_success
    assert client.post("/journal", headers=followed).status_code == 403
    named = client_of(journal=journal, token=TOKEN, allowed_hosts=("Ours.test",))
    found = [named.get("/sign-in", headers={"Host": host}) for host in ("ours.test", "other.test")]
    assert [one.status_code for one in found] == [200, 400]


@pytest.mark.parametrize("path", ["/", "/worksheet", "/journal", "/monitor", "/api/docs", "/docs"])
def test_pages_have_no_script_and_name_no_other_host(client, path):
    answer = client.get(path)
    page = Page(answer)
    assert "script" not in page.tags
    assert all(link.startswith(("./", "../", "#")) for link in page.links)
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(
    ("verb", "option"),
    [
        ("score", "plan"),
        ("score", "scheduler"),
        ("audit", "training"),
        ("monitor", "seen"),
        ("recalibrate", "fit_on"),
        ("score", "truth"),
        ("score", "query"),
    ],
)
def test_no_request_names_a_file_or_a_scheduler(client, tmp_path, verb, option):
    target = tmp_path / "named"
    answer = client.post(f"/api/{verb}", params={option: str(target)}, content=SMALL)
    assert answer.status_code == 422 and "takes no option" in answer.json()["detail"]
    assert not target.exists()


def test_a_files_name_is_never_opened(client, write):
    answer = client.post("/api/score", params={"name": str(write("p,y / 0.5,1"))}, content=SMALL)
    assert answer.json()["rows"]["read"] == 4


def test_a_proxy_may_drop_the_port_from_the_host(client):
    def status(**headers):
        headers = {"Host": "localhost", "Origin": "https://localhost:8443"} | headers
        return client.post("/api/score", content=b"", headers=headers).status_code

    assert status() == status(**{"Sec-Fetch-Site": "same-origin"}) == 422
    assert status(**{"Sec-Fetch-Site": "same-site"}) == status(Host="localhost:8000") == 403


def test_a_session_outlasts_a_restart_but_not_its_token_or_its_time(journal, monkeypatch):
    first = client_of(journal=journal, token=TOKEN)
    asked = first.get("/journal?state=overdue")
    landed = first.post(str(asked.url), data={"token": TOKEN})
    assert str(landed.url).endswith("/journal?state=overdue")

    def is_let_in(token):
        again = client_of(journal=journal, token=token)
        again.cookies = first.cookies
        return again.get("/").url.path == "/"

    assert is_let_in(TOKEN) and not is_let_in(TOKEN + "2")
    monkeypatch.setattr("brierly.web.sessions.DAYS", -1)
    assert first.post("/sign-in", data={"token": TOKEN}).url.path == "/sign-in"


@pytest.mark.parametrize("next", ["//other.test", "https://other.test", "/\\other.test", "/../x"])
def test_signing_in_leads_only_to_our_own_pages(journal, next):
    client = client_of(journal=journal, token=TOKEN)
    answer = client.post(
        "/sign-in", params={"next": next}, data={"token": TOKEN}, follow_redirects=False
    )
    assert answer.headers["location"] == "./"


def test_what_is_posted_while_signed_out_waits_for_its_own_browser(journal):
    client = client_of(journal=journal, token=TOKEN)
    asked = client.post("/worksheet/mine", data={"event": "Rain by noon"})
    assert "What you typed is kept" in asked.text
    own, client.cookies = client.cookies, None
    assert submit(client, asked, token=TOKEN).url.path == "/"
    client.cookies = own
    slip = submit(client, asked, token="wrong")
    assert Page(submit(client, slip, token=TOKEN)).values["event"] == ["Rain by noon"]
    assert client.post("/sign-out").url.path == client.get("/").url.path == "/sign-in"


@pytest.mark.parametrize(
    ("option", "value", "status"),
    [
        ("outcome", "p > 0.5", 200),
        ("outcome", "won or lost", 200),
        ("where", "p - y < 1", 200),
        ("outcome", "round(p) = 1", 422),
        ("where", "p > 0 AND y = 1", 422),
        ("where", "p IN (SELECT 1)", 422),
        ("simulations", "5001", 422),
        ("bins", "101", 422),
    ],
)
def test_expressions_and_draws_are_bounded(client, option, value, status):
    content = b"p,y,won or lost\n0.7,1,1\n0.4,0,0"
    assert client.post("/api/score", params={option: value}, content=content).status_code == status


def test_results_are_bounded(client):
    content = "p,y,g,h\n" + "".join(f"0.5,1,{at},{at % 200}\n" for at in range(5_001))
    for options in ({"by": "g"}, {"forecaster": "g"}, {"by": "h", "bootstrap": 5_000}):
        answer = client.post("/api/score", params=options, content=content)
        assert "over HTTP the limit is" in answer.json()["detail"]
