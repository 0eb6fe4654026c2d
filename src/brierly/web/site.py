"""What a request's handler is given: the running site, a posted form, and a form that was kept.

Every post is answered with a redirect, so that Back and reload never send anything again. A form
with an error goes back through `Site.refused`, and its page takes it as a `Typed` argument.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from hashlib import sha256
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response

from brierly.frozen import frozen
from brierly.sources import Upload
from brierly.web.answers import see
from brierly.web.forms import Form, Values
from brierly.web.kept import Forms
from brierly.web.recent import Recent
from brierly.web.settings import MB, ServerSettings

HELD_COOKIE = "brierly_held"
# So many letters of the cookie's key stand in the address, to tell one held post from another.
HELD_MARK = 6
_MOST_FIELDS, _MOST_FILES = 5_000, 8
# Anyone can have a post held, so there is room for few.
_MOST_HELD = 16
_MOST_ANSWERS = 2_000
# Later than this, the same form was reached by Back and is meant again.
_DOUBLE_CLICK_SECONDS = 10


@frozen
class Posted:
    """`to` is the path and query that it was sent to."""

    values: Values
    files: dict[str, Upload]
    to: str


@dataclass
class _FirstAnswer:
    lock: threading.Lock = field(default_factory=threading.Lock)
    response: Response | None = None
    at: float = 0.0


@frozen
class Site:
    """`held` are posts that wait for their senders to sign in."""

    settings: ServerSettings
    forms: Forms
    held: Recent[Posted] = field(default_factory=lambda: Recent(_MOST_HELD))
    answers: Recent[_FirstAnswer] = field(default_factory=lambda: Recent(_MOST_ANSWERS))

    def refused(self, form: Form, path: str, /, **query: Any) -> Response:
        """Back to the form's page, with what was typed and the error."""
        kept = self.forms.keep()
        kept.form = form
        return see(path, **query, form=kept.key)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def posted(request: Request) -> Posted:
    values, files = Values(), {}
    limits = {"max_files": _MOST_FILES, "max_fields": _MOST_FIELDS, "max_part_size": 8 * MB}
    async with request.form(**limits) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                values.append(name, value.replace("\r\n", "\n"))
            elif value.filename:
                files[name] = Upload(value.filename[-200:], await value.read())
    return Posted(values, files, target_of(request))


def target_of(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".removesuffix("?")


async def sent_by(request: Request) -> Posted:
    """Signing in passes its own post on to where a held one was going, which takes its place."""
    sent = await posted(request)
    if "held" not in sent.values:
        return sent
    held: Posted | None = request.app.state.site.held.get(request.cookies.get(HELD_COOKIE))
    return held if held and held.to == sent.to else replace(sent, values=Values())


Here = Annotated[Site, Depends(_site)]
Key = Annotated[str, Path(pattern=r"^[\w-]{1,40}$")]
Sent = Annotated[Posted, Depends(sent_by)]


async def _typed(request: Request, site: Here) -> Form:
    return site.forms.get(request.query_params.get("form", "")).form.copy()


Typed = Annotated[Form, Depends(_typed)]


def once(handler: Callable[..., Response]) -> Callable[..., Response]:
    """A second click on a form's button gets the first one's answer, and does nothing.

    The handler takes `site` and `sent`, and its form holds `ui.once()`.
    """

    @wraps(handler)
    def answered(*, site: Site, sent: Posted, **others: Any) -> Response:
        if not sent.values.get("once"):
            return handler(site=site, sent=sent, **others)
        files = [(name, sha256(one.content).digest()) for name, one in sent.files.items()]
        key = sha256(ascii((sent.to, sent.values.multi_items(), files)).encode()).digest()
        first = site.answers.use(key, _FirstAnswer)
        with first.lock:
            if first.response is None or time.monotonic() > first.at + _DOUBLE_CLICK_SECONDS:
                first.response = handler(site=site, sent=sent, **others)
                first.at = time.monotonic()
            return first.response

    return answered
