"""The application: routes, the guard around them, and what becomes of errors."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from brierly.errors import InputError, printable
from brierly.version import __version__
from brierly.web import jobs
from brierly.web.answers import refusal
from brierly.web.api import journal as journal_api
from brierly.web.api import routes
from brierly.web.guard import HEADERS, Guard
from brierly.web.kept import Forms
from brierly.web.pages import (
    calculator,
    files,
    frame,
    journal,
    journal_import,
    journal_results,
    question,
    recalibrate,
    worksheet,
)
from brierly.web.settings import ServerSettings
from brierly.web.site import Site
from brierly.web.turns import Turns

_SWEEPS_PER_KEEP = 60
_JOURNAL_PAGES = (journal, question, journal_import, journal_results)


def create_app(settings: ServerSettings | None = None) -> FastAPI:
    settings = settings or ServerSettings()
    site = Site(settings, Forms(settings))

    async def sweep() -> None:
        while True:
            await asyncio.sleep(60 * settings.keep_minutes / _SWEEPS_PER_KEEP)
            site.forms.sweep()
            jobs.forget_abandoned()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(sweep())
        yield
        sweeping.cancel()

    # FastAPI's own pages of docs load scripts from another host, and its telemetry can call one.
    app = FastAPI(
        title="brierly",
        version=__version__,
        summary="Record probability forecasts, and read their scores and alerts.",
        openapi_url="/api/openapi.json",
        # Relative addresses, and no redirects to absolute ones: a proxy may add a prefix.
        servers=[{"url": ".."}],
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
        lifespan=lifespan,
    )
    app.state.site = site
    app.state.turns = Turns()
    app.include_router(journal_api.router)
    app.include_router(routes.router)
    for pages in (frame, files, calculator, worksheet, recalibrate, *_JOURNAL_PAGES):
        app.include_router(pages.router, include_in_schema=False)
    app.add_middleware(Guard, site=site)
    for error in (InputError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(error, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case InputError():
            facts = {"option": error.option, "column": error.column}
            facts = {key: printable(name) for key, name in facts.items() if name}
            return refusal(request, 422, str(error), code=error.code, rows=error.rows, **facts)
        case HTTPException():
            vague = error.detail == "Not Found"
            answer = refusal(request, error.status_code, "No such page." if vague else error.detail)
            answer.headers.update(error.headers or {})
            return answer
        case RequestValidationError():
            return refusal(request, 422, _first_problem(error))
        case ClientDisconnect():
            return refusal(request, 400, "The request was cut short.")
    answer = refusal(request, 500, "This is a fault in brierly. The server's log has the details.")
    answer.headers.update(HEADERS)
    return answer


def _first_problem(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
        return "The body is not JSON. Send JSON, with the header Content-Type: application/json."
    steps = first["loc"][1:4] or first["loc"]
    place = ", ".join(f"row {at + 1}" if isinstance(at, int) else at[:60] for at in steps)
    return f"{place}: {first['msg']}. See /api/docs."
