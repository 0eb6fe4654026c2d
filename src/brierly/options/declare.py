"""How an option is declared, and how given values become checked ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from brierly.errors import InputError, quoted
from brierly.options import parse as parsers


@dataclass(frozen=True, slots=True)
class Declared:
    """`parse` takes typed text or a Python value; it raises ValueError with what it expects."""

    help: str
    section: str
    parse: Callable[[Any], Any]
    default: Any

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
    section: str, help: str, parse: Callable[[Any], Any] = parsers.text, default: Any = None
) -> Any:
    """A dataclass field. A default of () makes it repeatable, and one of False a flag."""
    parse = parsers.flag if default is False else parse
    return field(default=default, metadata={"option": Declared(help, section, parse, default)})


def declared(options: type["OptionSet"]) -> dict[str, Declared]:
    known = options.__dataclass_fields__.values()
    return {one.name: one.metadata["option"] for one in known if one.metadata}


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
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
                close = get_close_matches(keyword, known, 1)
                hint = f" Did you mean {close[0]}?" if close else ""
                raise InputError(f"There is no option {quoted(keyword)}.{hint}")
            if value is not None and (checked := _checked(keyword, known[keyword], value)) != ():
                values[keyword] = checked
        return cls(given=tuple(values), **values)

    @classmethod
    def refusal(cls, keyword: str, verb: str) -> InputError:
        why = cls.cannot_apply[keyword]
        return InputError(f"{flag_name(keyword)} cannot be used with {verb}: {why}.")

    def as_keywords(self) -> dict[str, Any]:
        return {keyword: getattr(self, keyword) for keyword in self.given}


def _checked(keyword: str, declaration: Declared, value: Any) -> Any:
    def one(item: Any) -> Any:
        try:
            return declaration.parse(item)
        except ValueError as expected:
            raise InputError(
                f"{flag_name(keyword)} takes {expected}, not {quoted(item)}."
            ) from None

    if not declaration.repeats:
        return one(value)
    return tuple(one(item) for item in (value if parsers.is_list(value) else [value]))
