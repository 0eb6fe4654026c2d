"""Database servers: PostgreSQL through ADBC, which hands out columns, and others by SQLAlchemy."""

import os
import re
from collections.abc import Generator, Sequence
from typing import Any
from urllib.parse import quote, unquote

import polars as pl

from brierly.errors import InputError, printable
from brierly.extras import require
from brierly.sources.frames import from_list

# The columns' names, which may repeat, and some rows.
Batch = tuple[Sequence[str], pl.DataFrame]
Batches = Generator[Batch, None, None]

SECONDS_TO_ANSWER = 10
_BATCH_ROWS = 2**16
_COMMENTS = r"(?:\s|--[^\n]*|/\*.*?\*/)*+"
_SELECTS = re.compile(rf"(?is){_COMMENTS}[(\s]*(select|with|values|table|from)\b")
# The password runs to the last @, so one that was not percent-encoded is found whole.
_LOGIN = re.compile(r"(?s)([^:/?]*):(?![^@]*[?&]password=)(.*)@(.*)")
_READ_ONLY = {
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
# SQLSTATE of a write in a read-only transaction.
_WROTE = "25006"


def fetch(url: str, name: str, query: str | None) -> Batches:
    if not query:
        raise needs_query(name)
    if not _SELECTS.match(query):
        raise writes(name)
    scheme, _, rest = url.partition("://")
    secrets = re.findall(r"(?i)[?&](?:\w*password|pwd)=([^&]+)", rest)
    if login := _LOGIN.fullmatch(rest):
        user, password = (quote(unquote(part), safe="") for part in login.groups()[:2])
        rest, secrets = f"{user}:{password}@{login[3]}", [*secrets, login[2], password]
    secrets += map(unquote, tuple(secrets))
    query = re.sub(rf"(?s);{_COMMENTS}$", "", query)
    try:
        if scheme.lower().partition("+")[0] in ("postgres", "postgresql"):
            yield from _from_postgres(rest, query)
        else:
            yield from _from_other(f"{scheme}://{rest}", query)
    except _Refused as refusal:
        is_connected, said, state = refusal.args
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            said = said.replace(secret, "***")
        if state == _WROTE:
            raise writes(name) from None
        if is_connected:
            raise failed(name, said) from None
        raise InputError(
            f"Cannot connect to {name}: {_first_line(said)}. Check that the server runs, and the "
            "URL's host, port, database, user and password.",
            code="no_server",
        ) from None


class _Refused(Exception):
    """Whether there was a connection, what the driver said, and its SQLSTATE."""


def _from_postgres(address: str, query: str) -> Batches:
    driver, manager = (
        require("adbc_driver_postgresql", "sql"),
        require("adbc_driver_manager", "sql"),
    )
    if "connect_timeout=" not in address:
        address += f"{'&' if '?' in address else '?'}connect_timeout={SECONDS_TO_ANSWER}"
    # Without this, Polars panics at a column of intervals, though it may never be used.
    os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
    pl.Config.reload_env_vars()
    is_connected = False
    try:
        with (
            driver.connect(f"postgresql://{address}") as database,
            manager.AdbcConnection(database) as connection,
            manager.AdbcStatement(connection) as statement,
        ):
            is_connected = True
            # It is never committed, and once it has read, it cannot be made to write.
            for opening in ("BEGIN READ ONLY", "SELECT 1"):
                statement.set_sql_query(opening)
                statement.execute_update()
            # The driver puts the query in brackets, the last of which a comment would swallow.
            statement.set_sql_query(query + "\n")
            stream, _ = statement.execute_query()
            for batch in pl.scan_arrow_c_stream(stream).collect_batches():
                yield batch.columns, batch
    except pl.exceptions.DuplicateError:
        raise _Refused(True, "two of its columns have one name; rename one with AS", None) from None
    except (manager.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _Refused(is_connected, str(error), getattr(error, "sqlstate", None)) from None


def _from_other(url: str, query: str) -> Batches:
    sqlalchemy = require("sqlalchemy", "sql")
    is_connected = False
    try:
        waits = url.lower().startswith(("mysql", "mariadb"))
        engine = sqlalchemy.create_engine(
            url,
            poolclass=sqlalchemy.NullPool,
            connect_args={"connect_timeout": SECONDS_TO_ANSWER} if waits else {},
        )
        # Leaving this block rolls back, whatever the server allowed.
        with engine.connect() as connection:
            is_connected = True
            if read_only := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(read_only)
            streaming = connection.execution_options(stream_results=True, no_parameters=True)
            rows = streaming.exec_driver_sql(query)
            yield from batches_of(list(rows.keys()), rows)
    except ImportError as error:
        said = f"its driver {error.name} is not installed (pip install it)"
        raise _Refused(False, said, None) from None
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError) as error:
        raise _Refused(is_connected, str(getattr(error, "orig", error)), None) from None


def batches_of(names: Sequence[str], cursor: Any) -> Batches:
    while rows := cursor.fetchmany(_BATCH_ROWS):
        columns = {str(at): from_list([row[at] for row in rows]) for at in range(len(names))}
        yield names, pl.DataFrame(columns)


def needs_query(name: str, hint: str = "") -> InputError:
    return InputError(
        f'{name} is a database. Say what to read, as in --query "SELECT * FROM forecasts".{hint}',
        code="option_needed",
        option="query",
    )


def writes(name: str) -> InputError:
    return InputError(
        f"--query may only read, and {name} is unchanged. Give one SELECT statement.",
        code="query_writes",
        option="query",
    )


def failed(name: str, said: str, hint: str = "") -> InputError:
    return InputError(
        f"The query failed on {name}: {_first_line(said)}. Correct --query.{hint}",
        code="query_failed",
        option="query",
    )


def _first_line(said: str) -> str:
    """Without the driver's own preamble."""
    line = re.split(r"ERROR:  |FATAL:  |Failed to connect: ", said.partition("\n")[0])[-1]
    return printable(line.strip().removesuffix("."))[:300]
