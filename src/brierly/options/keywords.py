"""Declared options as a function's keywords, for `help` and `inspect.signature`.

Editors and type checkers run no code. They read `__init__.pyi`, which is written from these.
"""

import re
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, cleandoc, signature
from textwrap import fill
from typing import Any, TypeVar, cast

from brierly.options.declare import Declared, OptionSet, declared, unknown_option

Function = TypeVar("Function", bound=Callable[..., Any])

# The line of a docstring's parameters that gives way to the keywords.
_PLACE = "    **options"


def with_options(
    *sets: type[OptionSet], only: Callable[[str, Declared], bool] = lambda keyword, one: True
) -> Callable[[Function], Function]:
    """Show these options in place of the function's `**options`, which still receives them."""
    known = {
        keyword: one
        for each in sets
        for keyword, one in declared(each).items()
        if keyword not in each.cannot_apply and only(keyword, one)
    }
    # One that needs an option which is not on offer could only be refused.
    usable = {
        keyword: one
        for keyword, one in known.items()
        if all(known.keys() & needed.split() for needed in one.needs)
    }

    def show(function: Function) -> Function:
        plain = signature(function)
        own = [one for one in plain.parameters.values() if one.kind is not one.VAR_KEYWORD]
        added = [_parameter(keyword, one) for keyword, one in usable.items()]
        shown: Any = function
        shown.__signature__, shown._declared = plain.replace(parameters=own + added), usable
        if function.__doc__:  # There is none under python -OO.
            function.__doc__ = cleandoc(function.__doc__).replace(_PLACE, _described(usable))
        return function

    return show


def refusing_unknown(function: Function) -> Function:
    """Make a mistyped keyword an InputError, as it is in the verbs."""
    known = signature(function).parameters

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for keyword in keywords.keys() - known.keys():
            raise unknown_option(keyword, known)
        return function(*arguments, **keywords)

    return cast(Function, checked)


def _parameter(keyword: str, one: Declared) -> Parameter:
    default, annotation = None if one.repeats else one.default, _annotation(one)
    annotation = f"{annotation} | None" if default is None and annotation != "Any" else annotation
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _annotation(one: Declared) -> str:
    each = one.takes.annotation
    return f"{each} | Iterable[{each}]" if one.repeats and each != "Any" else each


def meaning(one: Declared) -> str:
    """Its help in Python's terms."""
    words = re.sub(
        r"--([a-z-]+[a-z])", lambda flag: f"`{flag[1]}`".replace("-", "_"), one.described
    )
    return re.sub(r"Repeats?( it)?\b", "Give a list", words).replace("list.", "list for several.")


def _described(options: Mapping[str, Declared]) -> str:
    entries = (f"{key} ({_annotation(one)}): {meaning(one)}" for key, one in options.items())
    return "\n".join(
        fill(entry, 92, initial_indent=" " * 4, subsequent_indent=" " * 8) for entry in entries
    )
