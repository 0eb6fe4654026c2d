"""What the server is started with."""

import ipaddress
from dataclasses import field

from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.journal import Journal

MB = 1_000_000
SHORTEST_TOKEN = 16


@frozen(kw_only=True)
class ServerSettings:
    """Settings that would open the server to others without a token cannot be made."""

    journal: Journal = field(default_factory=Journal)
    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    upload_mb: int = 200
    keep_minutes: float = 30

    def __post_init__(self) -> None:
        if self.token is None and (self.allowed_hosts or not is_loopback(self.host)):
            name = (self.allowed_hosts or (self.host,))[0]
            raise InputError(
                f"Others could reach the server at {quoted(name)}, so it needs a token. Set "
                f"BRIERLY_TOKEN to a random secret of {SHORTEST_TOKEN} characters or more.",
                code="option_needed",
            )
        if self.token is not None and not _is_sound(self.token):
            raise InputError(
                f"The token needs {SHORTEST_TOKEN} or more letters, digits or ASCII marks, with no "
                'spaces. Make one with: python -c "import secrets; print(secrets.token_urlsafe())"',
                code="bad_option",
            )
        if not 0 <= self.port <= 65535:
            raise InputError(
                f"--port takes a number from 0 to 65535, not {self.port}.", code="bad_option"
            )
        if self.upload_mb < 1:
            raise InputError(
                f"--max-upload takes megabytes, 1 or more, not {self.upload_mb}.", code="bad_option"
            )

    def answers_to(self, name: str) -> bool:
        """Only a name can be pointed here by another site; a bare address cannot."""
        if is_loopback(name) or name in map(str.lower, (self.host, *self.allowed_hosts)):
            return True
        return self.token is not None and _address(name) is not None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_sound(token: str) -> bool:
    return len(token) >= SHORTEST_TOKEN and all("!" <= letter <= "~" for letter in token)
