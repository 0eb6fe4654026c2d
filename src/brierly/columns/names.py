"""Column names as people type them: plain headers, category maps, lists and wildcards."""

import re
from collections.abc import Iterator
from os.path import commonprefix

from brierly.cells.labels import keys_of
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.options import Options
from brierly.options.parse import Columns
from brierly.sources import Source
from brierly.sources.plain_headers import as_text, recognised, typed

__all__ = ["as_text", "recognised", "typed"]

MOST_CATEGORIES = 5_000

_IF_UNUSED = {
    "weight": "No weights were applied; to apply them",
    "forecaster": "All forecasters were pooled; to tell them apart",
}


@frozen(slots=True)
class Named:
    """One forecaster's columns. With `labels`, there is one column for each."""

    name: str | None
    columns: tuple[str, ...]
    labels: tuple[str, ...] | None = None

    @property
    def title(self) -> str:
        """Its name or, failing that, what its columns' names have in common."""
        if self.name or len(self.columns) == 1:
            return self.name or self.columns[0]
        # The 0 that levels such as q0.1 and q0.9 share is no part of a name.
        start = re.sub(r"(?<!\d)0\.\d*$", "", commonprefix(self.columns)).strip(" ._-[#")
        end = commonprefix([column[::-1] for column in self.columns])[::-1].strip(" ._-")
        return start or end or listed(self.columns, 3)


def passed_over(source: Source, options: Options, used: tuple[str, ...]) -> Iterator[str]:
    """Words on columns named like an option. They are never assumed: a weight may be in kilos."""
    for column in source.columns:
        role = column.casefold().removesuffix("s")
        if role in _IF_UNUSED and column not in used and not getattr(options, role):
            yield f"{_IF_UNUSED[role]}, add --{role} {typed(column)}."


def forecasters(source: Source, given: tuple[Columns, ...], option: str) -> list[Named]:
    found = []
    for one in given:
        if isinstance(one, dict) and all(isinstance(inner, dict) for inner in one.values()):
            found += [named(source, inner, option, name) for name, inner in one.items()]
        else:
            found.append(named(source, one, option))
    return found


def named(source: Source, given: Columns, option: str, name: str | None = None) -> Named:
    if isinstance(given, dict):
        return _mapped(
            source, [(key, as_text(value)) for key, value in given.items()], option, name
        )
    if column := source.find(given):
        return Named(name, (column,))
    prefix, colon, rest = given.partition(":")
    if colon and name is None and prefix.strip() and not re.search("[=,*]", prefix):
        return named(source, rest, option, prefix.strip())
    parts = [part.strip() for part in given.split(",")]
    if all("=" in part for part in parts):
        pairs = [_label_and_column(source, part) for part in parts]
    elif len(parts) > 1:
        pairs = [(part, part) for part in parts]
    elif given.count("*") == 1:
        pairs = _matching(source, given.strip(), option)
    else:
        return Named(name, (source.column(given, option),))
    return _mapped(source, pairs, option, name)


def _label_and_column(source: Source, entry: str) -> tuple[str, str]:
    """Split at the `=` after which a column's name follows, so that `>=3=p3` can be written."""
    splits = [(entry[:at], entry[at + 1 :]) for at, sign in enumerate(entry) if sign == "="]
    return next((split for split in splits if source.find(split[1])), splits[0])


def _matching(source: Source, pattern: str, option: str) -> list[tuple[str, str]]:
    """The columns that fit a pattern, each labelled by what its `*` stands for."""
    start, _, end = pattern.partition("*")
    shape = re.compile(f"{re.escape(start)}(.+){re.escape(end)}", re.IGNORECASE)
    pairs = [(found[1], column) for column in source.columns if (found := shape.fullmatch(column))]
    if not pairs:
        raise InputError(
            f"{option} {quoted(pattern)} fits no column of {source.name}. "
            f"Its columns are {listed(map(quoted, source.columns), 20)}.",
            code="no_column",
            option=option[2:],
        )
    return pairs


def _mapped(source: Source, pairs: list[tuple[str, str]], option: str, name: str | None) -> Named:
    if len(pairs) > MOST_CATEGORIES:
        raise InputError(
            f"{option} names {len(pairs):,} columns; the limit is {MOST_CATEGORIES:,}.",
            code="too_large",
            option=option[2:],
        )
    labels = tuple(label.strip() for label, _ in pairs)
    columns = tuple(source.column(column, option) for _, column in pairs)
    for what, keys in (("label", keys_of(labels)), ("column", columns)):
        if len(set(keys)) < len(keys):
            twice = next(key for key in keys if keys.count(key) > 1)
            raise InputError(
                f"{option} names the {what} {quoted(twice)} twice. Name each once.",
                code="bad_option",
                option=option[2:],
            )
    return Named(name, columns, labels)
