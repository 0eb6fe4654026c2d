"""The one error that users see, and how their text is shown inside it."""

import re
from collections.abc import Iterable

# C0 and C1 controls, line separators, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_PASSWORDS = (
    re.compile(r"(?i)((?:^|[?&;\s])(?:\w*password|pwd|odbc_connect)\s*=\s*)('[^']*'|[^&\s]+)"),
    # To the last @, since a password is often typed without its percent-encoding. A path, like a
    # slip, has one slash after the scheme.
    re.compile(r"(?s)(^[\w+]+:/+[^:/]*:).*(?=@)"),
    re.compile(r"(://[^:/\s]*:)\S*(?=@)"),
)


class InputError(ValueError):
    """Bad input or usage. The message names the cause, the place and the remedy.

    The same facts stand as data, so that no program need read the message.

    Parameters:
        message: What is wrong, in words.
        code: The kind of fault.
        option: The keyword at fault, or the one that mends it.
        column: The column at fault.
        rows: The rows' numbers, as an editor shows them.

    References:
        docs/reference.md

    Examples:
        >>> import brierly
        >>> try:
        ...     brierly.score({"p": [0.7], "y": [1]}, level=95)
        ... except brierly.InputError as error:
        ...     print(error.code, error.option)
        bad_option level
    """

    def __init__(
        self,
        message: str,
        *,
        code: str = "bad_input",
        option: str | None = None,
        column: str | None = None,
        rows: Iterable[int] = (),
    ) -> None:
        super().__init__(message)
        self.code, self.option, self.column = code, option, column
        self.rows = tuple(map(int, rows))


def without_password(text: str) -> str:
    """With *** for the password in a database's URL or connection string."""
    for pattern in _PASSWORDS if "=" in text or "@" in text else ():
        text = pattern.sub(r"\1***", text)
    return text


def printable(text: object) -> str:
    """Users' text with no password, and no control character that could steer a terminal."""
    safe = without_password(str(text))
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), safe)


def quoted(text: object, longest: int = 60) -> str:
    """Users' text as it stands in a sentence: printable, cut short and in quotes."""
    whole = without_password(str(text))
    short = whole if len(whole) <= longest else whole[: longest - 1] + "…"
    return f'"{printable(short)}"'


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    shown = [str(item) for item in items]
    rest = len(shown) - most
    return ", ".join(shown[:most]) + (f" and {rest:,} more" if rest > 0 else "")
