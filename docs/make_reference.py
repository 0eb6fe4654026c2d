"""Writes the options in reference.md from their declarations. A test fails if they are stale."""

import re
from importlib import import_module
from itertools import groupby
from pathlib import Path

from brierly.cli.command import Output
from brierly.options import Options, declared, flag_name

PAGE = Path(__file__).with_name("reference.md")
VERBS = ("score", "compare", "rank", "audit", "recalibrate", "monitor")
START, END = "<!-- Written by make_reference.py -->", "<!-- End of make_reference.py -->"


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


if __name__ == "__main__":
    PAGE.write_text(page())
