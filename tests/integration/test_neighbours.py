"""The server beside nginx, Prometheus and LibreOffice."""

import codecs
import socket
import subprocess
from contextlib import suppress

import httpx
import openpyxl
import pytest

from tests.integration.driving import free_port, until
from tests.web.visiting import EXAMPLES, Page, running

TOKEN = "a-token-for-these-tests"
# $host leaves out the port, as most guides to nginx have it.
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/log; events {{}}
http {{
  access_log off; client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
  fastcgi_temp_path {folder}/f; uwsgi_temp_path {folder}/u; scgi_temp_path {folder}/s;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;
    location / {{ return 418; }}
    location /team/brierly/ {{
      proxy_pass {address}/;
      proxy_set_header Host $host;
      client_max_body_size 200m;
    }}
  }}
}}
"""


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key -out cert"
    )
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    with running(folder / "journal.db", "--token", TOKEN) as (_, address):
        (folder / "conf").write_text(NGINX.format(folder=folder, port=port, address=address))
        with subprocess.Popen(["nginx", "-e", folder / "log", "-c", folder / "conf"]) as nginx:
            try:
                until(lambda: listens(port))
                yield f"https://127.0.0.1:{port}/team/brierly/"
            finally:
                nginx.terminate()


def test_every_page_works_behind_tls_and_a_prefix(visitor, proxied):
    def stays_within():
        addresses = "[...document.querySelectorAll('[href], [src], form')]"
        found = visitor.evaluate(f"{addresses}.map(one => one.href || one.src || one.action)")
        assert found and all(one.startswith(proxied) for one in found if isinstance(one, str))
        assert visitor.evaluate("getComputedStyle(document.body).display") == "flex"

    visitor.open(f"{proxied}journal")
    stays_within()
    visitor.fill("#token", TOKEN)
    visitor.press("main button")
    assert visitor.evaluate("location.href") == f"{proxied}journal"
    for page in ("journal", "monitor", "calculator", "worksheet", "recalibrate", "api/docs", ""):
        visitor.open(proxied + page)
        stays_within()
    visitor.attach("#file", EXAMPLES / "forecasts.csv")
    visitor.press(".hero button")
    visitor.press(".roles > .actions button")
    stays_within()
    assert b'"brier"' in visitor.download("[href$='download=json']")
    visitor.press("footer button")
    visitor.open(proxied)
    assert visitor.text("h1") == "Sign in"


def test_the_api_names_its_own_address_behind_a_prefix(proxied):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(verify=False, headers=headers, trust_env=False, timeout=120) as client:
        document = client.get(f"{proxied}api/openapi.json")
    assert str(document.url.join(document.json()["servers"][0]["url"])) == proxied


def test_prometheus_accepts_the_metrics(tmp_path):
    odd = ['a"b\\c\nd} 1', "Müller", "tab\tand\x1bescape"]
    rows = [
        {"id": at, "prob": 0.9, "due": f"2025-{1 + at // 25:02}-{1 + at % 25:02}"}
        | {"forecaster": odd[at % 2], "tags": {"team": odd[at % 3]}}
        for at in range(300)
    ]
    batch = {"forecasts": rows, "outcomes": [{"id": at, "outcome": at % 2} for at in range(290)]}
    with (
        running(tmp_path / "journal.db") as (_, address),
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
    ):
        empty = client.get("/metrics").content
        client.post("/api/batch", json=batch).raise_for_status()
        full = client.get("/metrics?by=team").content
    assert b"brierly_alert{" in full
    for text in (empty, full):
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)


def test_libreoffice_opens_a_download_with_its_letters_and_no_formula(address, tmp_path):
    names = ["Müller", "=1+1", "東京"]
    content = "p,y,who\n" + "".join(f"0.7,{y},{name}\n" for name in names for y in (0, 1))
    with httpx.Client(trust_env=False, timeout=120, follow_redirects=True) as client:
        form = client.post(f"{address}/files", files={"file": ("a.csv", content.encode())})
        result = client.post(form.url, data=Page(form).values | {"by": "who"})
        (tmp_path / "scores.csv").write_bytes(client.get(f"{result.url}?table=scores").content)
    office = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--headless"]
    # Without its dialog, it must be told of commas, double quotes and UTF-8.
    assert (tmp_path / "scores.csv").read_bytes().startswith(codecs.BOM_UTF8)
    subprocess.run(
        [*office, "--infilter=CSV:44,34,76", "--convert-to", "xlsx", "scores.csv"],
        cwd=tmp_path,
        check=True,
    )
    header, *rows = openpyxl.load_workbook(tmp_path / "scores.xlsx").active.iter_rows()
    columns = {cell.value: [row[at] for row in rows] for at, cell in enumerate(header)}
    assert header[0].value == "forecaster"
    assert {cell.value for cell in columns["who"][1:]} == {"Müller", "'=1+1", "東京"}
    assert all(cell.data_type != "f" for row in rows for cell in row)
    assert columns["brier"][0].value == pytest.approx((0.3**2 + 0.7**2) / 2)
