"""Sending alerts through Apprise. Its addresses hold secrets, so no message or log repeats one."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import field
from functools import partial
from typing import Any

from brierly.errors import InputError, quoted
from brierly.extras import require
from brierly.frozen import frozen

# Apprise gives up on a silent server after a few seconds. This ends one that only trickles.
_SECONDS = 30
# They log addresses, and what a server answers.
_TALKATIVE = ("apprise", "urllib3.connection", "urllib3.connectionpool")
_THREAD = "brierly-notify"
_FROM_ENVIRONMENT = "env:"


@frozen
class Recipients:
    services: list[Any] = field(repr=False)

    @classmethod
    def of(cls, addresses: Sequence[str]) -> "Recipients":
        """Checked at once, so that a bad address does not wait for the first alert to show."""
        return cls([_service(address, number) for number, address in enumerate(addresses, 1)])

    def send(self, title: str, body: str) -> None:
        """Each gets its chance, whatever becomes of the others."""
        failed = [
            str(number)
            for number, service in enumerate(self.services, 1)
            if not _is_delivered(service, title, body)
        ]
        if failed:
            which = f" number {', '.join(failed)}" if len(self.services) > 1 else ""
            raise InputError(
                f"The alerts were not delivered to the --notify address{which}: it refused them, "
                "or did not answer. They do not count as seen, so the next run sends them again. "
                "To see why, try: apprise -vv -b test ADDRESS",
                code="not_delivered",
                option="notify",
            )


def _service(address: str, number: int) -> Any:
    apprise = require("apprise", "notify")
    if address.startswith(_FROM_ENVIRONMENT):
        name = address.removeprefix(_FROM_ENVIRONMENT)
        if not (address := os.environ.get(name, "")):
            shown = f" {quoted(name)}" if name.isidentifier() else ""
            raise _refusal(f"--notify names an environment variable{shown} that is not set.")
    # Apprise's own time limit leaves behind a thread that keeps the program from ending.
    asset = apprise.AppriseAsset(app_id="brierly", app_desc="brierly", service_timeout=0)
    service = _quietly(partial(apprise.Apprise.instantiate, address.strip(), asset=asset))
    if service is None:
        raise _refusal(
            f"--notify address number {number} is not one that Apprise can use. Write it like "
            "json://HOST/PATH, mailto://USER:PASSWORD@HOST or slack://TOKEN/CHANNEL."
        )
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # Or a service with short messages would cut alerts off, and they would count as seen.
        service.overflow_mode = apprise.OverflowMode.SPLIT
    return service


def _is_delivered(service: Any, title: str, body: str) -> bool:
    apprise = require("apprise", "notify")
    kinds = apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT
    return bool(_quietly(partial(apprise.Apprise(service).notify, body, title, *kinds)))


def _quietly(work: Callable[[], Any]) -> Any:
    """Its answer, or None if it fails or takes too long. Nothing that it logs is kept."""
    for name in _TALKATIVE:
        logging.getLogger(name).addFilter(_is_not_ours)
    answers = []

    def run() -> None:
        with suppress(Exception):  # Its text may hold the address.
            answers.append(work())

    (thread := threading.Thread(target=run, name=_THREAD, daemon=True)).start()
    thread.join(_SECONDS)
    return answers[0] if answers else None


def _is_not_ours(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD


def _refusal(message: str) -> InputError:
    return InputError(message, code="bad_option", option="notify")
