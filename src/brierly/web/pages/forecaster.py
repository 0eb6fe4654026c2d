"""Who is typing. The browser remembers the name; nothing checks it."""

import re
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response

from brierly.errors import InputError
from brierly.journal import Journal
from brierly.journal.entry import DEFAULT_FORECASTER
from brierly.web.answers import current_request
from brierly.web.forms import Field, Form

NAME_COOKIE = "brierly_name"
NAME = Field("forecaster", "Your name", "This browser remembers it.", flag="--forecaster")
_YEAR_SECONDS = 365 * 86_400
# Only the browser knows a proxy's prefix. It stands in the address of the page with the form.
_PREFIX = re.compile(r"https?://[^/]+([\w/.~%-]*)/(?:journal|journal/question|sign-in)(?:\?|$)")


async def _remembered(request: Request) -> str:
    return unquote(request.cookies.get(NAME_COOKIE, ""))


Me = Annotated[str, Depends(_remembered)]


def name_in(form: Form, me: str, journal: Journal) -> str:
    """A forecast stays for good, so only a journal's first may go without a name."""
    # Another tab may have changed the remembered name since this page showed it.
    if name := form.text("forecaster").strip() or form.text("shown_name") or me:
        return name
    if journal.count():
        message = "Say who you are, so that this is not taken for someone else's forecast."
        raise InputError(message, code="whose_forecast", option="forecaster")
    return DEFAULT_FORECASTER


def remembering(answer: Response, name: str) -> Response:
    found = _PREFIX.match(current_request.get().headers.get("referer", ""))
    path = found[1] if found and found[1] else "/"
    answer.set_cookie(NAME_COOKIE, quote(name), _YEAR_SECONDS, path=path, httponly=True)
    return answer
