"""Pages, downloads and refusals."""

import codecs
import io
import re
import secrets
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, urlencode

import polars as pl
from markupsafe import escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from brierly.errors import printable
from brierly.export import write_csv
from brierly.present import journal as journal_words
from brierly.present.report import templates_of
from brierly.version import __version__
from brierly.web.terms import spoken

_TITLES = {404: "Nothing is here", 413: "That is too large", 500: "Something went wrong"}


current_request = ContextVar[Request]("request")


def link(path: str, /, **query: Any) -> str:
    """A path from the app's root becomes relative, which holds under any prefix of a proxy."""
    if path.startswith("/"):
        depth = current_request.get().scope["raw_path"].partition(b"?")[0].count(b"/") - 1
        path = ("../" * depth or "./") + path.lstrip("/")
    given = {key: value for key, value in query.items() if value}
    return f"{path}{'&' if '?' in path else '?'}{urlencode(given, doseq=True)}" if given else path


_templates = templates_of("brierly.web")
_templates.globals |= {"link": link, "version": __version__, "journal_words": journal_words}
_templates.globals["nonce"] = secrets.token_urlsafe
# A control's value must come back as it went out, line breaks and all.
_templates.filters |= {
    "as_typed": escape,
    "thousands": "{:,}".format,
    "zipped": zip,
    "spoken": spoken,
}


def page(template: str, status: int | None = None, /, **values: Any) -> Response:
    """A page whose `form` has an error is answered with 422."""
    form = values.setdefault("form", None)
    values["signed_in"] = current_request.get().scope.get("signed_in", False)
    status = status or (422 if form and form.error else 200)
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)


def form_page(template: str, /, **values: Any) -> Response:
    """A page that Back finds as it was left. Under no-store, Firefox forgets what was not sent."""
    answer = page(template, **values)
    answer.headers["Cache-Control"] = "private, no-cache"
    return answer


def see(path: str, /, **query: Any) -> Response:
    """After a form was taken, so that reloading the page does not send it again."""
    return RedirectResponse(link(path, **query), 303)


def download(content: str | bytes, name: str, media_type: str) -> Response:
    name = re.sub(r"[^\w.-]+", "-", name).strip(".-")[-120:]
    disposition = f"attachment; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def csv_download(table: pl.DataFrame, name: str, marked: bool = True) -> Response:
    """`marked` adds the byte-order mark by which Excel knows UTF-8."""
    written = io.BytesIO()
    if marked:
        written.write(codecs.BOM_UTF8)
    write_csv(table, written)
    return download(written.getvalue(), name, "text/csv")


def stem_of(file_name: str) -> str:
    return file_name.removesuffix(".gz").rsplit(".", 1)[0]


def is_for_programs(request: Request) -> bool:
    path = request.scope["path"]
    return bool(path == "/metrics" or (path.startswith("/api/") and path != "/api/docs"))


def refusal(request: Request, status: int, message: str, **facts: Any) -> Response:
    """A program is also given the `facts`."""
    if is_for_programs(request):
        return JSONResponse({"detail": printable(message), **facts}, status)
    return page("refusal", status, title=_TITLES.get(status, "That did not work"), message=message)
