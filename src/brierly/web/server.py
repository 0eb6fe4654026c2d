"""Listening, and serving until stopped."""

import socket
from types import FrameType

import uvicorn

from brierly.errors import InputError, printable, quoted
from brierly.web import jobs, workers
from brierly.web.app import create_app
from brierly.web.settings import ServerSettings


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        jobs.closing.set()
        super().handle_exit(sig, frame)


def serve(settings: ServerSettings) -> None:
    app = create_app(settings)
    config = uvicorn.Config(
        app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    with _listening(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        print(f"Open http://{host}:{listener.getsockname()[1]} in your browser.")
        print(f"Journal: {printable(settings.journal.path)}\nStop with Ctrl+C.", flush=True)
        workers.start_one()
        _Server(config).run([listener])


def _listening(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {quoted(settings.host)}, port {settings.port}: {reason}. "
            "Choose another --port, or --port 0 for any free one.",
            code="bad_option",
        ) from None
    # Connections inherit this. Without it, each small answer waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
