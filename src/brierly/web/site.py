"""What a request's handler is given: the running site, a posted form, and a thread to work on."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.datastructures import MultiDict

from brierly.sources import Upload
from brierly.web.settings import MB, Settings
from brierly.web.uploads import Uploads

Values = MultiDict
_MOST_FIELDS = 5_000
# Long jobs queue for these threads, which leaves the server's own free for short requests.
_WORKERS = ThreadPoolExecutor(4, "brierly-work")


@dataclass(frozen=True)
class Site:
    settings: Settings
    uploads: Uploads
    session: str = field(default_factory=secrets.token_urlsafe, repr=False)


@dataclass(frozen=True)
class Posted:
    values: Values
    files: dict[str, Upload]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def posted(request: Request) -> Posted:
    values, files = Values(), {}
    async with request.form(max_files=3, max_fields=_MOST_FIELDS, max_part_size=8 * MB) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                values.append(name, value.replace("\r\n", "\n"))
            elif value.filename:
                files[name] = Upload(value.filename[-200:], await value.read())
    return Posted(values, files)


Here = Annotated[Site, Depends(_site)]
Sent = Annotated[Posted, Depends(posted)]


def long_job(handler: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    """For a handler whose time grows with a file or the journal."""

    async def queued(**arguments: Any) -> Response:
        return await asyncio.wrap_future(_WORKERS.submit(partial(handler, **arguments)))

    queued.__name__, queued.__doc__ = handler.__name__, handler.__doc__
    queued.__signature__ = signature(handler)  # type: ignore[attr-defined]
    return queued
