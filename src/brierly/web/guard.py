"""What every request must pass, and the headers that every answer carries."""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brierly.errors import quoted
from brierly.web.answers import is_for_programs, refusal
from brierly.web.settings import MB, Settings

COOKIE = "brierly_session"
BATCH_MB = 16
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send our own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_OPEN_TO_ALL = ("/sign-in", "/style.css", "/icon.svg")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_FORM_OVERHEAD = 2**16


class Guard:
    """`session` is the cookie of a browser that has given the token."""

    def __init__(self, app: ASGIApp, settings: Settings, session: str) -> None:
        self.app, self.settings, self.session = app, settings, session

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._wrong_host(request) or _foreign(request) or self._unsigned(request)
        await (answer or self.app)(scope, self._capped(request, receive), send_with_headers)
        return None

    def _wrong_host(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if (found := _HOST.fullmatch(host)) and self.settings.answers_to(found[1] or found[2]):
            return None
        remedy = "Use the address that it printed, or start it with --allow-host NAME."
        return PlainTextResponse(f"This server does not answer to {quoted(host)}. {remedy}", 400)

    def _unsigned(self, request: Request) -> Response | None:
        token = self.settings.token
        if token is None or request.scope["path"] in _OPEN_TO_ALL:
            return None
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and is_same(given.strip(), token):
            return None
        if is_same(request.cookies.get(COOKIE, ""), self.session):
            return None
        if not is_for_programs(request):
            return RedirectResponse("/sign-in", 303)
        answer = refusal(request, 401, "Send the token as the header Authorization: Bearer TOKEN.")
        answer.headers["WWW-Authenticate"] = "Bearer"
        return answer

    def _capped(self, request: Request, receive: Receive) -> Receive:
        most, remedy = self.settings.upload_mb, "Use the command line, or raise --max-upload."
        if request.scope["path"] == "/api/batch":
            most, remedy = BATCH_MB, "Send it in several batches."
        elif request.scope["path"] in _OPEN_TO_ALL:
            most, remedy = 1, "Send only the token."
        stated, seen = int(request.headers.get("content-length", 0)), 0

        async def capped() -> Message:
            nonlocal seen
            if stated <= most * MB + _FORM_OVERHEAD:
                message = await receive()
                if (seen := seen + len(message.get("body", b""))) <= most * MB + _FORM_OVERHEAD:
                    return message
            raise HTTPException(413, f"That is more than the limit of {most:,} MB. {remedy}")

        return capped


def is_same(given: str, secret: str) -> bool:
    return compare_digest(given.encode(errors="replace"), secret.encode())


def _foreign(request: Request) -> Response | None:
    """Another site may link to a page, and do nothing else. Programs send neither header."""
    headers = request.headers
    own = [f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")]
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    from_here = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    if headers.get("origin", own[0]).lower() in own and (from_here or is_link):
        return None
    return refusal(request, 403, "This request came from another site, so it was refused.")
