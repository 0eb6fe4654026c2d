"""Matching a name that the user typed to a header, and the names of gathered columns."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

from brierly.errors import InputError, listed, quoted


@lru_cache(4096)
def name_key(name: str) -> str:
    return " ".join(normalize("NFKC", name).split()).casefold()


def find(name: str, columns: Sequence[str]) -> str | None:
    """The header with this name: an exact match, or else one in any case and padding."""
    if name in columns:
        return name
    if name.strip() in columns:
        return name.strip()
    key = name_key(name)
    matches = list(dict.fromkeys(column for column in columns if name_key(column) == key))
    if len(matches) > 1:
        raise InputError(
            f"{quoted(name)} could be any of the columns {listed(map(quoted, matches))}. "
            "Type the name in the header's own letter case.",
            code="ambiguous",
        )
    return matches[0] if matches else None


def wide_name(column: str, label: str) -> str:
    return f"{column}[{label}]"


def long_column(name: str) -> str:
    """The column from which one with this `wide_name` was gathered."""
    return name.partition("[")[0]


def not_found(name: str, option: str, columns: Sequence[str], source: str) -> InputError:
    by_key = {name_key(column)[:100]: column for column in columns}
    close = [quoted(by_key[key]) for key in get_close_matches(name_key(name)[:100], by_key)]
    hint = f" Did you mean {' or '.join(close)}?" if close else ""
    if any("\ufffd" in column for column in columns):
        hint += " The header is not valid text: name the file's encoding with --encoding."
    return InputError(
        f"{option}: {source} has no column {quoted(name)}.{hint} "
        f"Its columns are {listed(map(quoted, columns), 20)}.",
        code="no_column",
        option=option[2:].replace("-", "_") if option.startswith("--") else None,
        column=name,
    )
