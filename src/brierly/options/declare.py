"""How an option is declared, and how given values become checked ones."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Literal, Self

from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.options import parse as parsers
from brierly.options.takes import FLAG, TEXT, Takes

Holds = Literal["probabilities", "numbers", "outcomes"]


@frozen(slots=True)
class Declared:
    """Every fact about one option. `option` says what each means."""

    help: str
    section: str
    takes: Takes
    default: Any
    label: str | None
    holds: Holds | None
    needs: Mapping[str, str]
    clashes: tuple[str, ...]
    all_rows: bool | tuple[str, ...]
    in_summary: bool
    any_order: bool
    remote: bool

    def label_of(self, keyword: str) -> str:
        return self.label or keyword.replace("_", " ").capitalize()

    @property
    def repeats(self) -> bool:
        return bool(self.default == ())

    @property
    def described(self) -> str:
        """The help, with the default where that is a value."""
        has_default = not (self.default is None or self.is_flag or self.repeats)
        return (
            f"{self.help} Default: {str(self.default).removesuffix('.0')}."
            if has_default
            else self.help
        )

    @property
    def is_flag(self) -> bool:
        return self.default is False


def option(
    section: str,
    help: str,
    takes: Takes = TEXT,
    default: Any = None,
    *,
    label: str | None = None,
    holds: Holds | None = None,
    needs: Mapping[str, str] | None = None,
    clashes: str = "",
    all_rows: bool | tuple[str, ...] = False,
    in_summary: bool = True,
    any_order: bool = False,
    remote: bool | None = None,
) -> Any:
    """A dataclass field. A default of () makes it repeatable, and one of False a flag.

    label: its name in a form, where the keyword would not do.
    holds: what the columns that it names hold.
    needs: each option that must come with it, and why. Of "a b", either will do.
    clashes: the options that cannot come with it, as "a b".
    all_rows: with it, or with these values, no row can be scored without the others.
    in_summary: whether a `Summary`, which forgets its rows, can take it.
    any_order: whether the order of its values means nothing.
    remote: whether it may come over HTTP or in an uploaded plan. By default, what it takes decides.
    """
    takes = FLAG if default is False else takes
    declaration = Declared(
        *(help, section, takes, default, label, holds, needs or {}, tuple(clashes.split())),
        all_rows=all_rows,
        in_summary=in_summary and all_rows is not True,
        any_order=any_order,
        remote=takes.is_harmless if remote is None else remote,
    )
    return field(default=default, metadata={"option": declaration})


def declared(options: type["OptionSet"]) -> Mapping[str, Declared]:
    return _declared(options)  # type: ignore[arg-type]  # mypy takes the class for unhashable.


@cache
def _declared(options: type["OptionSet"]) -> Mapping[str, Declared]:
    known = options.__dataclass_fields__.values()
    return {one.name: one.metadata["option"] for one in known if one.metadata}


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def unknown_option(keyword: str, known: Iterable[str]) -> InputError:
    close = get_close_matches(keyword, known, 1)
    hint = f" Did you mean {close[0]}?" if close else ""
    message = f"There is no option {quoted(keyword)}.{hint}"
    return InputError(message, code="unknown_option", option=keyword)


@frozen(kw_only=True)
class OptionSet:
    """`given` names the options that were set, in the order in which they were."""

    # Inherited options that this verb refuses, each with the reason. Its help leaves them out.
    cannot_apply: ClassVar[Mapping[str, str]] = {}

    given: tuple[str, ...] = ()

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        known, values = declared(cls), {}
        for keyword, value in keywords.items():
            if keyword not in known:
                raise unknown_option(keyword, known)
            if value is not None and (checked := _checked(keyword, known[keyword], value)) != ():
                values[keyword] = checked
        return cls(given=tuple(values), **values)

    @classmethod
    def refusal(cls, keyword: str, verb: str) -> InputError:
        why = cls.cannot_apply[keyword]
        return InputError(
            f"{flag_name(keyword)} cannot be used with {verb}: {why}.",
            code="option_clash",
            option=keyword,
        )

    def as_keywords(self) -> dict[str, Any]:
        return {keyword: getattr(self, keyword) for keyword in self.given}

    def is_set(self, keyword: str) -> bool:
        """Whether it was given, and so as to have an effect."""
        return keyword in self.given and getattr(self, keyword) is not False

    def check_combination(self) -> None:
        """Refuse an option without one that it needs, or with one that it clashes with."""
        chosen = {key: one for key, one in declared(type(self)).items() if key in self.given}
        chosen = {key: one for key, one in chosen.items() if self.is_set(key)}
        for keyword, one in chosen.items():
            for needed, why in one.needs.items():
                if chosen.keys().isdisjoint(others := needed.split()):
                    raise InputError(
                        f"{flag_name(keyword)} needs {' or '.join(map(flag_name, others))}: {why}.",
                        code="option_needed",
                        option=others[0],
                    )
        for keyword, one in chosen.items():
            for other in filter(chosen.__contains__, one.clashes):
                raise InputError(
                    f"{flag_name(keyword)} cannot be used with {flag_name(other)}.",
                    code="option_clash",
                    option=keyword,
                )


def _checked(keyword: str, declaration: Declared, value: Any) -> Any:
    def one(item: Any) -> Any:
        try:
            return declaration.takes.parse(item)
        except ValueError as expected:
            raise InputError(
                f"{flag_name(keyword)} takes {expected}, not {quoted(item)}.",
                code="bad_option",
                option=keyword,
            ) from None

    if not declaration.repeats:
        return one(value)
    return tuple(one(item) for item in (value if parsers.is_list(value) else [value]))
