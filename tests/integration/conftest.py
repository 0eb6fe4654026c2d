"""Tests beside other programs, which `.ci/integration` installs. `make test` leaves them out."""

import pytest

from brierly import Journal
from tests.integration.driving import chromium_visitor, firefox_visitor
from tests.web.visiting import running


@pytest.fixture(
    scope="session", params=[chromium_visitor, firefox_visitor], ids=["chromium", "firefox"]
)
def visitor(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture(scope="session")
def journal(tmp_path_factory):
    return Journal(tmp_path_factory.mktemp("served") / "journal.db")


@pytest.fixture(scope="session")
def address(journal):
    with running(journal.path) as (_, found):
        yield found
