"""The verbs' endpoints. An answer is what its `--json` prints."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPBearer

from brierly.errors import InputError, quoted
from brierly.journal import Journal
from brierly.present.saving import json_of
from brierly.sources import Upload
from brierly.web.asking import VERBS, answer
from brierly.web.jobs import long_job
from brierly.web.pages.results import as_file
from brierly.web.site import Here
from brierly.web.workers import in_worker


@dataclass
class Refusal:
    detail: str
    code: str | None = None
    option: str | None = None
    column: str | None = None
    rows: list[int] | None = None


# The guard checks the token; this only declares it in the OpenAPI document.
_BEARER = HTTPBearer(auto_error=False, description="Needed if the server was given a token.")
_FLAGS = {"true": True, "1": True, "": True, "false": False, "0": False}
_OUTPUT = {
    "download": ("string", "With the value report, answer with the HTML report."),
    "table": ("string", "Answer with this table as CSV, such as scores or bins."),
}
_NAME = {"name": ("string", "The file's name, for messages and reports.")}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def new_router() -> APIRouter:
    return APIRouter(
        dependencies=[Depends(_BEARER)],
        responses={422: {"model": Refusal, "description": "Bad input. Nothing was recorded."}},
        generate_unique_id_function=lambda route: route.name,
    )


router = new_router()


def parameters_of(verb: str, further: dict[str, tuple[str, str]]) -> dict[str, Any]:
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


def keywords_of(request: Request, verb: str, *others: str) -> dict[str, Any]:
    options, found = VERBS[verb].options, dict[str, Any]()
    for name in (name for name in request.query_params if name not in others):
        given, one = request.query_params.getlist(name), options.get(name)
        if one is None or one.repeats:
            found[name] = given
        elif len(given) > 1:
            raise InputError(
                f"The option {quoted(name)} is given twice. Give it once.", code="repeated"
            )
        else:
            found[name] = _FLAGS.get(given[0].lower(), given[0]) if one.is_flag else given[0]
    return found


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
        keywords = keywords_of(request, verb, *_OUTPUT, *others)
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
        openapi_extra=parameters_of(verb, _OUTPUT),
    )(long_job(on_journal))
    router.post(
        f"/api/{verb}",
        name=f"{verb}_file",
        summary=f"{verb.capitalize()} a file",
        description=f"{said} The body is the file's bytes, which are not kept.",
        openapi_extra=parameters_of(verb, _NAME | _OUTPUT)
        | {"requestBody": {"required": True, "content": _FILE}},
    )(long_job(on_file))


for _verb in VERBS:
    _add_verb(_verb)
