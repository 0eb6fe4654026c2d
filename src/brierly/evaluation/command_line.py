"""The command that would repeat a job, as its result records it."""

import shlex
from pathlib import Path
from typing import Any

from brierly.columns import names
from brierly.errors import printable, without_password
from brierly.options import Options, flag_name
from brierly.sources import Source


def command_line(verb: str, source: Source, typed: Options) -> str:
    words = ["brierly", verb, *([*map(_as_typed, source.arguments)] or ["FILE"])]
    for keyword, value in recordable(typed).items():
        if keyword == "bins" and isinstance(value, tuple):
            value = ",".join(f"{edge:.15g}" for edge in value)
        for one in value if isinstance(value, tuple) else [value]:
            words += _typed_option(flag_name(keyword), one)
    return printable(shlex.join(words))


def recordable(options: Options) -> dict[str, Any]:
    """Where a job ran changes nothing in its result, and an address is nobody else's business."""
    addresses = ("scheduler", "notify")
    kept = {key: value for key, value in options.as_keywords().items() if key not in addresses}
    return kept | {key: without_password(str(kept[key])) for key in {"truth", "query"} & {*kept}}


def _as_typed(path: Path | str) -> str:
    """From the working folder, so that a report does not spell out its author's home folder."""
    is_inside = isinstance(path, Path) and path.is_relative_to(Path.cwd())
    return str(Path(path).relative_to(Path.cwd()) if is_inside else path)


def _typed_option(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, dict) and all(isinstance(inner, dict) for inner in value.values()):
        return [word for item in value.items() for word in (flag, names.as_text(dict([item])))]
    text = names.as_text(value) if isinstance(value, dict) else str(value)
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]
