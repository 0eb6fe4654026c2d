"""What every request must pass, and the headers that every answer carries."""

import re

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brierly.errors import quoted
from brierly.web.answers import current_request, is_for_programs, refusal, see
from brierly.web.kept import new_key
from brierly.web.sessions import COOKIE, is_same, is_session
from brierly.web.settings import MB
from brierly.web.site import HELD_COOKIE, HELD_MARK, Site, posted, target_of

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
_OPEN_TO_ALL = ("/sign-in", "/sign-out", "/style.css", "/icon.svg")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_FORM_OVERHEAD = 2**16
_UNSIGNED_MB = 4


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site, self.settings = app, site, site.settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        is_let_in = self._is_let_in(Request(scope))
        request = Request(scope, self._capped(Request(scope), receive, is_let_in))
        current_request.set(request)
        answer = self._wrong_host(request) or _foreign(request)
        if not (answer or is_let_in or scope["path"] in _OPEN_TO_ALL):
            answer = await self._to_sign_in(request)
        await (answer or self.app)(scope, request.receive, send_with_headers)
        return None

    def _wrong_host(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if (found := _HOST.fullmatch(host)) and self.settings.answers_to(found[1] or found[2]):
            return None
        remedy = "Use the address that it printed, or start it with --allow-host NAME."
        return PlainTextResponse(f"This server does not answer to {quoted(host)}. {remedy}", 400)

    def _is_let_in(self, request: Request) -> bool:
        if (token := self.settings.token) is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        has_session = request.scope["signed_in"] = is_session(
            request.cookies.get(COOKIE, ""), token
        )
        return has_session or (scheme.lower() == "bearer" and is_same(given.strip(), token))

    async def _to_sign_in(self, request: Request) -> Response:
        """What was posted is held, under a key that only its own browser is given."""
        if is_for_programs(request):
            message = "Send the token as the header Authorization: Bearer TOKEN."
            answer = refusal(request, 401, message)
            answer.headers["WWW-Authenticate"] = "Bearer"
            return answer
        if request.method != "POST":
            return see("/sign-in", next=target_of(request))
        try:
            sent = await posted(request)
        except (HTTPException, MultiPartException, ClientDisconnect):
            return see("/sign-in", held=1)
        self.site.held.use(key := new_key(), lambda: sent)
        answer = see("/sign-in", held=key[:HELD_MARK])
        answer.set_cookie(HELD_COOKIE, key, httponly=True, samesite="strict")
        return answer

    def _capped(self, request: Request, receive: Receive, is_let_in: bool) -> Receive:
        most, remedy = self.settings.upload_mb, "Use the command line, which has no limit."
        if request.scope["path"] == "/api/batch":
            most, remedy = BATCH_MB, "Send it in several batches."
        elif request.scope["path"] in _OPEN_TO_ALL or not is_let_in:
            most, remedy = min(most, _UNSIGNED_MB), "Sign in first."
        stated, seen = int(request.headers.get("content-length", 0)), 0

        async def capped() -> Message:
            nonlocal seen
            if stated <= most * MB + _FORM_OVERHEAD:
                message = await receive()
                if (seen := seen + len(message.get("body", b""))) <= most * MB + _FORM_OVERHEAD:
                    return message
            raise HTTPException(413, f"That is more than the limit of {most:,} MB. {remedy}")

        return capped


def _foreign(request: Request) -> Response | None:
    """Another site may link to a page, and do nothing else. Programs send neither header."""
    headers = request.headers
    if relation := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_allowed = relation in ("none", "same-origin") or is_link
    else:
        # A proxy may drop the port from Host. Browsers leave out Sec-Fetch-Site only away from
        # loopback, where there is a token, whose cookie every port of the host is sent anyway.
        own = rf"https?://{re.escape(headers['host'])}(:\d+)?"
        is_allowed = "origin" not in headers or bool(re.fullmatch(own, headers["origin"], re.I))
    message = "This request came from another site, so it was refused."
    return None if is_allowed else refusal(request, 403, message)
