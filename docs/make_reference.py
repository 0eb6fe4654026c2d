"""Writes reference.md's options and the package's stub from the options' declarations.

A test fails if either is stale.
"""

import inspect
import re
from importlib import import_module
from itertools import groupby
from pathlib import Path
from textwrap import indent

import brierly
from brierly.cli.command import Output
from brierly.options import Options, declared, flag_name
from brierly.options.keywords import meaning

PAGE = Path(__file__).with_name("reference.md")
STUB = Path(__file__).parents[1] / "src" / "brierly" / "__init__.pyi"
VERBS = ("score", "compare", "rank", "audit", "recalibrate", "monitor")
START, END = "<!-- Written by make_reference.py -->", "<!-- End of make_reference.py -->"
STUB_HEAD = f'''\
# Written by docs/make_reference.py, for editors and type checkers. Do not edit.
"""{brierly.__doc__}"""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from os import PathLike
from typing import Any, Literal, TypedDict, type_check_only

from brierly.version import __version__ as __version__'''


def table(title, options):
    lines = [f"### {title}", "", "| option | meaning |", "| --- | --- |"]
    for keyword, one in options:
        meaning = re.sub(r"--[a-z-]+[a-z]", r"`\g<0>`", one.described).replace("*", r"\*")
        lines.append(f"| `{flag_name(keyword)}`{' …' * one.repeats} | {meaning} |")
    return "\n".join(lines)


def page():
    shared = declared(Options) | declared(Output)
    tables = [table(*group) for group in groupby(shared.items(), lambda item: item[1].section)]
    for verb in VERBS:
        own = declared(getattr(import_module(f"brierly.options.{verb}"), f"{verb.title()}Options"))
        tables.append(
            table(f"`{verb}` only", [item for item in own.items() if item[0] not in shared])
        )
    before, after = PAGE.read_text().split(START)[0], PAGE.read_text().split(END)[1]
    return "\n\n".join([before + START, *tables, END + after])


def stub():
    """Every public name. Those that take options have them spelled out, as Jedi needs."""
    imports, definitions = set(), []
    for name in (name for name in brierly.__all__ if name != "__version__"):
        one = getattr(brierly, name)
        if not hasattr(one, "_declared"):
            imports.add(f"from {one.__module__} import {name} as {name}")
        elif inspect.isclass(one):
            imports.add(f"from {one.__module__} import {name} as _{name}")
            body = f"{docstring(one)}\n\n{heading('__init__', one, 'None', 'self')} ..."
            definitions.append(f"class {name}(_{name}):\n{indent(body, '    ')}")
        else:
            result = inspect.signature(one).return_annotation
            if result.__name__ not in brierly.__all__:
                imports.add(f"from {result.__module__} import {result.__name__}")
            body = indent(docstring(one), "    ")
            definitions.append(f"{heading(name, one, result.__name__)}\n{body}")
        methods = vars(one).values() if inspect.isclass(one) else ()
        definitions += [keywords(method) for method in methods if hasattr(method, "_declared")]
    head = "\n".join([STUB_HEAD, *sorted(imports)])
    return "\n\n".join([head, f"__all__ = {brierly.__all__}", *definitions]) + "\n"


def heading(name, function, result, *first):
    lines = [*first]
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        default = "" if one.default is one.empty else f" = {one.default!r}"
        is_text = isinstance(one.annotation, str)
        annotation = one.annotation if is_text else inspect.formatannotation(one.annotation)
        lines.append(f"{one.name}: {annotation}{default}")
    return f"def {name}(\n" + "".join(f"    {line},\n" for line in lines) + f") -> {result}:"


def docstring(function):
    """Each option on one line and without its type, which is how editors find its meaning."""
    text = inspect.getdoc(function)
    for keyword, one in function._declared.items():
        entry = re.search(rf"^    {keyword} \(.*(\n        .*)*", text, re.MULTILINE)[0]
        text = text.replace(entry, f"    {keyword}: {meaning(one)}")
    return f'"""{text}\n"""'


def keywords(method):
    """For `Unpack` in the method itself, since the library hands out its class's instances."""
    parameters = inspect.signature(method).parameters
    lines = [
        f'{keyword}: {parameters[keyword].annotation}\n"""{meaning(one)}"""'
        for keyword, one in method._declared.items()
    ]
    name = method.__name__.title().replace("_", "") + "Keywords"
    body = indent("\n".join(lines), "    ")
    return f"@type_check_only\nclass {name}(TypedDict, total=False):\n{body}"


if __name__ == "__main__":
    PAGE.write_text(page())
    STUB.write_text(stub())
