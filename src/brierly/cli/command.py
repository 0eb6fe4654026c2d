"""A command made from declared options, and how a verb's result is put out."""

import os
import sys
from collections.abc import Callable, Sequence
from inspect import Parameter as Argument
from inspect import Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Group, Parameter

import brierly
from brierly.cli import ARGUMENTS
from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.options import declared, flag_name, option, takes
from brierly.options.declare import Declared, OptionSet

if TYPE_CHECKING:
    from brierly.results.base import Result

OUTPUT = "Output"
_SOURCE_HELP = (
    "Files (CSV, TSV, xlsx, Parquet, JSON, NumPy), a glob, a journal, a hub's folder, a database, "
    "or - for standard input."
)


@frozen(kw_only=True)
class Output(OptionSet):
    json: bool = option(OUTPUT, "Print strict JSON.", default=False)
    table: str | None = option(OUTPUT, "Print this table as CSV, such as scores, bins or excluded.")
    markdown: bool = option(
        OUTPUT, "Print the main measures, or the --table, as Markdown.", default=False
    )
    charts: str | None = option(OUTPUT, "Also write each chart to this folder, as SVG.", takes.PATH)
    html: str | None = option(OUTPUT, "Also write a report to this file.", takes.PATH)

    def __post_init__(self) -> None:
        if self.json and (self.table or self.markdown):
            other = "table" if self.table else "markdown"
            raise InputError(
                f"--json and --{other} both print to standard output. Choose one.",
                code="option_clash",
                option=other,
            )

    def refuse_clash(self, flag: str, file: str | None) -> None:
        """Of the report with another file that the verb writes."""
        if file and self.html and os.path.realpath(file) == os.path.realpath(self.html):
            raise InputError(
                f"{flag} and --html name the same file. Give each its own.",
                code="option_clash",
                option="html",
            )


def command(
    name: str,
    help: str,
    options: Sequence[type[OptionSet]],
    run: Callable[..., int],
    words: Sequence[str] = ("--help",),
) -> App:
    """A parser for these `words`; the default makes one for any.

    `run` gets the source, and for each class of options the keywords that were typed.
    """
    known = [declared(one) for one in options]
    every = {keyword: one for each in known for keyword, one in each.items()}
    # The parser is slow to learn an option, and needs the others only to list or suggest them.
    flags = {word.partition("=")[0] for word in words if word.startswith("-")}
    used = {keyword: one for keyword, one in every.items() if flag_name(keyword) in flags}
    offered = used if len(used) == len(flags) else every
    sections = dict.fromkeys(one.section for one in every.values())
    groups = {section: Group(section, sort_key=at) for at, section in enumerate(sections)}

    def typed(*source: str, **given: Any) -> int:
        if not source:
            raise InputError(
                f"Name the forecasts to read, as in: brierly {name} forecasts.csv", code="no_file"
            )
        _refuse_options_as_values(given, set(map(flag_name, every)))
        keywords = sorted((key for key, value in given.items() if value is not None), key=_typed_at)
        split = [{key: given[key] for key in keywords if key in each} for each in known]
        return run(source[0] if len(source) == 1 else list(source), *split)

    source = Annotated[str, Parameter(help=_SOURCE_HELP, group=Group("Source", sort_key=-1))]
    arguments = [Argument("source", Argument.VAR_POSITIONAL, annotation=source)]
    refused = {keyword for one in options for keyword in one.cannot_apply}
    arguments += [
        _argument(keyword, one, groups[one.section], keyword not in refused)
        for keyword, one in offered.items()
    ]
    typed.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
    typed.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    usage = f"Usage: brierly {name} SOURCE... [OPTIONS]"
    app = App(
        name=name.split()[-1], help=help, usage=usage, help_format="markdown", version_flags=[]
    )
    app.default(typed)
    return app


def _argument(keyword: str, one: Declared, group: Group, shown: bool) -> Argument:
    settings = Parameter(
        help=one.described.replace("*", r"\*"),
        group=group,
        show=shown,
        metavar=None if one.is_flag else one.takes.metavar,
        negative=(),
        show_default=False,
        json_list=False,
        allow_leading_hyphen=not one.is_flag,
    )
    kind: Any = bool if one.is_flag else list[str] if one.repeats else str
    return Argument(
        keyword, Argument.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, settings]
    )


def _refuse_options_as_values(given: dict[str, Any], flags: set[str]) -> None:
    """A value may start with a hyphen, so one that was forgotten swallows the next option."""
    for keyword, value in given.items():
        for word in value if isinstance(value, list) else [value]:
            if isinstance(word, str) and word.partition("=")[0] in flags:
                raise InputError(
                    f"{flag_name(keyword)} needs a value, before {printable(word)}.",
                    code="bad_option",
                    option=keyword,
                )


def _typed_at(keyword: str) -> int:
    """Where an option stood on the command line: forecasters keep the order in which they came."""
    flags = [word.partition("=")[0] for word in ARGUMENTS.get()]
    return flags.index(flag_name(keyword)) if flag_name(keyword) in flags else len(flags)


def verb_command(name: str, help: str, options: type[OptionSet], words: Sequence[str]) -> App:
    def run(source: Any, keywords: dict[str, Any], shown: dict[str, Any]) -> int:
        output = Output.of(shown)
        return put_out(run_verb(name, source, keywords), output)

    return command(name, help, [options, Output], run, words)


def run_verb(name: str, source: Any, keywords: dict[str, Any]) -> Any:
    from brierly.cli.progress import progress_bar

    with progress_bar():
        return getattr(brierly, name)(source, **keywords)


def put_out(result: "Result", output: Output) -> int:
    """Print and save as asked, and give the exit status."""
    if output.given:
        _put_out_as_asked(result, output)
    else:
        _print(result)
    return 3 if result.failed else 0


def _put_out_as_asked(result: "Result", output: Output) -> None:
    from brierly import export
    from brierly.present import saving

    table = result.table(output.table) if output.table else None
    undrawn = None
    try:
        if output.html:
            saving.save(result, Path(output.html), "html")
        if output.charts:
            saving.save_charts(result, Path(output.charts))
    except InputError as error:
        if (undrawn := error).code != "no_charts":
            raise
    if output.json:
        print(saving.json_of(result))
    elif output.markdown:
        from brierly.present.markdown import markdown_of

        print(markdown_of(result, output.table), end="")
    elif table is not None:
        export.write_csv(table, sys.stdout.buffer)
    else:
        _print(result)
    if undrawn:
        raise undrawn


def _print(result: "Result") -> None:
    from rich.console import Console

    from brierly.present import terminal

    if sys.stdout.isatty():
        terminal.show(result, Console(width=min(Console().width, 100)))
    else:
        print(terminal.text_of(result))
