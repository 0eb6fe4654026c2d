"""The sorts of value that an option can take."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any, Literal

from brierly.frozen import frozen
from brierly.options import parse as parsers

Sort = Literal[
    "column", "columns", "outcome", "condition", "label", "file", "address", "date", "span",
    "number", "count", "choice", "flag", "value", "text",
]  # fmt: skip

_METAVARS = {"outcome": "COLUMN", "count": "N", "choice": "VALUE", "text": "VALUE"}


@frozen(slots=True)
class Takes:
    """`parse` takes typed text or a Python value; it raises ValueError with what it expects.

    `annotation` is the type of one value in Python, and `choices` has each choice's words.
    """

    sort: Sort
    parse: Callable[[Any], Any]
    annotation: str
    choices: Mapping[str, str] = field(default_factory=dict)

    @property
    def metavar(self) -> str:
        """What the command line's help calls the value."""
        return _METAVARS.get(self.sort, self.sort.upper())

    @property
    def is_expression(self) -> bool:
        return self.sort in ("outcome", "condition")

    @property
    def is_table(self) -> bool:
        """Whether it takes a table itself as well as a file's name."""
        return self.sort == "file" and self.annotation == "Any"

    @property
    def is_harmless(self) -> bool:
        """Whether it can name no file or host. Free text might, unless its option says not."""
        return self.sort not in ("file", "address", "text")


def number(parse: Callable[[Any], float] = parsers.number) -> Takes:
    return Takes("number", parse, "float")


def count(least: int, most: int) -> Takes:
    return Takes("count", parsers.whole(least, most), "int")


def one_of(*choices: str, words: tuple[str, ...] = ()) -> Takes:
    """`words` stand for the choices in a menu."""
    literals = ", ".join(f'"{choice}"' for choice in choices)
    named = dict(zip(choices, words or choices, strict=True))
    return Takes("choice", parsers.one_of(*choices), f"Literal[{literals}]", named)


COLUMN = Takes("column", parsers.text, "str")
COLUMN_LIST = Takes("columns", parsers.text, "str")
COLUMNS = Takes("columns", parsers.columns, "str | Mapping[Any, Any]")
OUTCOME = Takes("outcome", parsers.columns, "str | Mapping[Any, str]")
CONDITION = Takes("condition", parsers.text, "str")
LABEL = Takes("label", parsers.text, "str | float")
PATH = Takes("file", parsers.text, "str | PathLike[str]")
# In Python it may be a table too, of any library.
SOURCE = Takes("file", parsers.text, "Any")
# Times may be period numbers.
DATE = Takes("date", parsers.text, "str | date | float")
SPAN = Takes("span", parsers.days, "str | timedelta | float")
BASELINE = Takes("value", parsers.baseline, "str | float | Mapping[Any, Any]")
FLAG = Takes("flag", parsers.flag, "bool")
TEXT = Takes("text", parsers.text, "str")
