"""The endpoints. A verb's answer is what its `--json` prints."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from brierly.errors import InputError, quoted
from brierly.journal import Forecast, Journal, Recorded, Verification
from brierly.present.saving import json_of
from brierly.results.base import plain
from brierly.results.monitor import Alert, MonitorResult
from brierly.sources import Upload
from brierly.web.api import metrics
from brierly.web.api.batch import Batch
from brierly.web.asking import VERBS, answer, ask, checked
from brierly.web.jobs import long_job
from brierly.web.pages.results import as_file
from brierly.web.site import Here
from brierly.web.workers import in_worker


@dataclass
class Refusal:
    detail: str


@dataclass
class Forecasts:
    total: int
    forecasts: list[Forecast]


@dataclass
class Alerts:
    alerts: list[Alert]


# The guard checks the token; this only declares it in the OpenAPI document.
_BEARER = HTTPBearer(auto_error=False, description="Needed if the server was given a token.")
router = APIRouter(
    dependencies=[Depends(_BEARER)],
    responses={422: {"model": Refusal, "description": "Bad input. Nothing was recorded."}},
    generate_unique_id_function=lambda route: route.name,
)
_FLAGS = {"true": True, "1": True, "": True, "false": False, "0": False}
_OUTPUT = {
    "download": ("string", "With the value report, answer with the HTML report."),
    "table": ("string", "Answer with this table as CSV, such as scores or bins."),
}
_NAME = {"name": ("string", "The file's name, for messages and reports.")}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def _parameters(verb: str, further: dict[str, tuple[str, str]]) -> dict[str, Any]:
    kinds = {
        name: ("array" if one.repeats else "boolean" if one.is_flag else "string", one.help)
        for name, one in VERBS[verb].options.items()
        if name not in VERBS[verb].options_class.cannot_apply
    }
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "description": help,
                "schema": {"type": kind}
                | ({"items": {"type": "string"}} if kind == "array" else {}),
            }
            for name, (kind, help) in (further | kinds).items()
        ]
    }


def _keywords(request: Request, verb: str, *others: str) -> dict[str, Any]:
    options, found = VERBS[verb].options, dict[str, Any]()
    for name in (name for name in request.query_params if name not in others):
        given, one = request.query_params.getlist(name), options.get(name)
        if one is None or one.repeats:
            found[name] = given
        elif len(given) > 1:
            raise InputError(f"The option {quoted(name)} is given twice. Give it once.")
        else:
            found[name] = _FLAGS.get(given[0].lower(), given[0]) if one.is_flag else given[0]
    return found


@router.post("/api/batch", summary="Record forecasts and outcomes")
def record(site: Here, batch: Batch) -> Recorded:
    """All of the batch is recorded or none of it, and it is on disk before the answer is sent.
    If no answer comes, send it again: rows that are there already are counted, not added."""
    return site.settings.journal.record(*batch.frames(), timed_updates=True)


@router.get("/api/forecasts", summary="List forecasts")
def forecasts(
    site: Here,
    state: Annotated[
        Literal["open", "overdue", "resolved"] | None,
        Query(description="open (which includes the overdue), overdue or resolved."),
    ] = None,
    offset: Annotated[int, Query(ge=0, description="How many to skip.")] = 0,
    limit: Annotated[int, Query(ge=0, le=10_000, description="How many to give.")] = 1_000,
) -> Forecasts:
    """Each forecaster's latest forecast on each question."""
    found = site.settings.journal.list(state)
    return Forecasts(len(found), found[offset : offset + limit])


@router.get("/api/verify", summary="Verify the journal", response_model=Verification)
@long_job
def verify(
    site: Here, head: Annotated[str | None, Query(description="A head given earlier.")] = None
) -> Response:
    """Checks every entry and, given a head, that nothing up to it has changed."""
    return JSONResponse(site.settings.journal.verify(head).to_dict())


@router.get(
    "/api/alerts",
    summary="Read the alerts",
    response_model=Alerts,
    openapi_extra=_parameters("monitor", {}),
)
@long_job
def alerts(request: Request, site: Here) -> Response:
    """The monitor's alerts on the journal. There are none until a forecast is resolved."""
    result = _monitored(site.settings.journal, _keywords(request, "monitor"))
    return JSONResponse({"alerts": plain(result.alerts) if result else []})


@router.get(
    "/metrics",
    summary="Metrics for Prometheus",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=_parameters("monitor", {}),
)
@long_job
def prometheus(request: Request, site: Here) -> Response:
    """Scores, skill and alerts of each forecaster and group in the journal."""
    journal = site.settings.journal
    result = _monitored(journal, _keywords(request, "monitor"))
    return Response(metrics.text_of(journal.list("open"), result), media_type=metrics.MEDIA_TYPE)


def _monitored(journal: Journal, keywords: dict[str, Any]) -> MonitorResult | None:
    """None for a journal that has nothing to score yet, which is no fault of the request."""
    try:
        result = ask("monitor", journal, keywords)
    except InputError:
        checked("monitor", keywords)
        if any(one.outcome != "void" for one in journal.list("resolved")):
            raise
        return None
    assert isinstance(result, MonitorResult)
    return result


async def _body(request: Request) -> Upload:
    return Upload(request.query_params.get("name", "upload")[-200:], await request.body())


def _answer(
    verb: str, source: Upload | Journal, keywords: dict[str, Any], query: dict[str, str]
) -> Response:
    result = answer(verb, source, keywords)
    file = as_file(result, query, "brierly", for_program=True)
    return file or Response(json_of(result), media_type="application/json")


def _add_verb(verb: str) -> None:
    def on(source: Upload | Journal, request: Request, *others: str) -> Response:
        keywords = _keywords(request, verb, *_OUTPUT, *others)
        return in_worker(partial(_answer, verb, source, keywords, dict(request.query_params)))

    def on_journal(request: Request, site: Here) -> Response:
        return on(site.settings.journal, request)

    def on_file(request: Request, file: Annotated[Upload, Depends(_body)]) -> Response:
        return on(file, request, *_NAME)

    said = f"{VERBS[verb].question} The answer is what brierly {verb} --json prints."
    router.get(
        f"/api/{verb}",
        name=f"{verb}_journal",
        summary=f"{verb.capitalize()} the journal",
        description=said,
        openapi_extra=_parameters(verb, _OUTPUT),
    )(long_job(on_journal))
    router.post(
        f"/api/{verb}",
        name=f"{verb}_file",
        summary=f"{verb.capitalize()} a file",
        description=f"{said} The body is the file's bytes, which are not kept.",
        openapi_extra=_parameters(verb, _NAME | _OUTPUT)
        | {"requestBody": {"required": True, "content": _FILE}},
    )(long_job(on_file))


for _verb in VERBS:
    _add_verb(_verb)
