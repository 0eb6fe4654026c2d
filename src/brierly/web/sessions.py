"""A browser's proof that it gave the token. It is signed, and so outlasts a restart."""

import hmac
import secrets
import time

COOKIE = "brierly_session"
DAYS = 30


def new_session(token: str) -> str:
    return _signed(f"{int(time.time()) + DAYS * 86_400}-{secrets.token_hex(8)}", token)


def is_session(cookie: str, token: str) -> bool:
    claim = cookie.partition(".")[0]
    return is_same(cookie, _signed(claim, token)) and time.time() < int(claim.partition("-")[0])


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


def _signed(claim: str, token: str) -> str:
    return f"{claim}.{hmac.new(token.encode(), ascii(claim).encode(), 'sha256').hexdigest()}"
