"""Headers that say plainly what their column holds, and columns' names as they are typed."""

import re
import shlex
from functools import lru_cache

from brierly.errors import InputError, listed, printable, quoted
from brierly.options import Options
from brierly.options.parse import Columns
from brierly.sources.header import is_value
from brierly.sources.source import Source

_PLAIN_HEADERS = {
    "--prob": "p prob probs probability proba chance forecast forecastprob forecastprobability "
    "pred prediction predicted predictedprob predictedprobability predprob yprob yproba ypred "
    "howsure howlikely certainty phat pd risk confidence credence likelihood",
    "--outcome": "y outcome happened result actual observed obs label event ytrue target occurred "
    "truth resolution cametrue didithappen correct iscorrect",
    "--events": "events successes defaults positives hits nevents",
    "--total": "total n trials obligors count ntotal",
    "--time": "date time due duedate datetime timestamp day",
}
_MAP_ENTRY = re.compile(r"[^=']+=[^']+")
_OTHER_FORMS = {
    "--prob": ", or for categories --prob A=COLUMN,B=COLUMN",
    "--time": ", with dates or period numbers",
}


def recognised(source: Source, option: str) -> list[str]:
    """The columns whose header plainly says that they have this role."""
    plain = _PLAIN_HEADERS.get(option, "").split()
    found = [name for name in source.columns if bare(name) in plain]
    # Beside another outcome, "correct" tells whether some decision was.
    return [name for name in found if not bare(name).endswith("correct")] or found


@lru_cache(4096)
def bare(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def plain_header(source: Source, option: str, what: str) -> str:
    found = recognised(source, option)
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"{option} {typed(column)}" for column in found)
        raise InputError(
            f"Several columns of {source.name} could hold the {what}. Add {choices}.",
            code="ambiguous",
            option=option.removeprefix("--"),
        )
    if all(map(is_value, source.columns)):
        raise InputError(
            f"{source.name} seems to have no header. Add a first row that names the columns, "
            "such as: probability,outcome",
            code="no_header",
        )
    example = _OTHER_FORMS.get(option, "")
    raise InputError(
        f"Cannot tell which column of {source.name} holds the {what}. "
        f"Add {option} COLUMN{example}. Its columns are {listed(map(quoted, source.columns), 20)}.",
        code="ambiguous",
        option=option.removeprefix("--"),
    )


def expected_headers(options: Options) -> tuple[str, ...]:
    """Words that may be headers, which help to find the header under a title."""
    words = []
    for keyword in options.holding("probabilities", "numbers", "outcomes"):
        given = getattr(options, keyword)
        for one in given if isinstance(given, tuple) else [given]:
            words += [as_text(one), *re.split("[,=:]", as_text(one))]
    # "Date" is as likely to stand among the details of an export.
    plain = [headers for option, headers in _PLAIN_HEADERS.items() if option != "--time"]
    return (*words, *" ".join(plain).split())


def typed(column: str) -> str:
    """A column's name as it must be typed in a shell."""
    return shlex.quote(printable(column))


def is_map(source: Source, given: Columns) -> bool:
    return isinstance(given, dict) or (is_typed_map(given) and not source.find(given))


def is_typed_map(text: str) -> bool:
    """Tells `H=home_won,A=away_won` from an expression such as `result = 'H'`."""
    parts = text.split(",")
    return (
        len(parts) > 1
        and all(map(_MAP_ENTRY.fullmatch, parts))
        and "(" not in parts[0].partition("=")[0]
    )


def as_text(columns: Columns) -> str:
    """A Python map as it would be typed."""
    if isinstance(columns, str):
        return columns
    return ",".join(
        f"{key}={value}" if isinstance(value, str) else f"{key}:{as_text(value)}"
        for key, value in columns.items()
    )
