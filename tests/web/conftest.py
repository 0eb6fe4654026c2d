import pytest

from brierly import Journal
from tests.web.visiting import client_of


# Making an app takes longer than most tests, so they share one and its journal starts afresh.
@pytest.fixture(scope="session")
def shared_journal(tmp_path_factory):
    return Journal(tmp_path_factory.mktemp("served") / "journal.db")


@pytest.fixture(scope="session")
def shared_client(shared_journal):
    with client_of(journal=shared_journal) as opened:
        yield opened


@pytest.fixture
def journal(shared_journal):
    shared_journal.path.unlink(missing_ok=True)
    return shared_journal


@pytest.fixture
def client(shared_client, journal):
    return shared_client
