"""Who is typing. The browser remembers the name; nothing checks it."""

from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response

from brierly.errors import InputError
from brierly.journal import Journal
from brierly.journal.entry import DEFAULT_FORECASTER
from brierly.web.forms import Field, Form

NAME_COOKIE = "brierly_name"
NAME = Field("forecaster", "Your name", "This browser remembers it.", flag="--forecaster")
_YEAR_SECONDS = 365 * 86_400


async def _remembered(request: Request) -> str:
    return unquote(request.cookies.get(NAME_COOKIE, ""))


Me = Annotated[str, Depends(_remembered)]


def name_in(form: Form, me: str, journal: Journal) -> str:
    """A forecast stays for good, so only a journal's first may go without a name."""
    if name := form.text("forecaster").strip() or me:
        return name
    if journal.count():
        message = "Say who you are, so that this is not taken for someone else's forecast."
        raise InputError(message, code="whose_forecast", option="forecaster")
    return DEFAULT_FORECASTER


def remembering(answer: Response, name: str) -> Response:
    answer.set_cookie(NAME_COOKIE, quote(name), _YEAR_SECONDS, httponly=True, samesite="lax")
    return answer
