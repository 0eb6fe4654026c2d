"""Checks on the values of one entry, and their stored form."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache

from brierly.errors import InputError, listed, quoted
from brierly.journal.entry import NO, VOID, YES

Prob = float | str | Mapping[str, float | str]
Tags = Mapping[str, object] | Iterable[str] | None

LONGEST_NAME = 500
LONGEST_TEXT = 100_000
LONGEST_PLAN = 1_000_000
MOST_CATEGORIES = 1_000
MOST_TAGS = 100
SUM_TOLERANCE = 0.02 + 1e-9
CATEGORY_PREFIX = "prob_"
# The columns of `Journal.frame`, beside which tags become columns.
FRAME_COLUMNS = (
    *("entry", "id", "question", "forecaster", "model", "prob", "categories", "issued", "due"),
    *("resolved", "claimed", "data_as_of", "outcome", "first_outcome", "recorded", "note"),
)
_YES_NO = dict.fromkeys([YES, "y", "true", "1"], YES) | dict.fromkeys([NO, "n", "false", "0"], NO)
_UNSTORABLE = re.compile("[\x00\x1f\ud800-\udfff]")


@contextmanager
def about(option: str) -> Iterator[None]:
    """Whatever is refused within is a fault of this keyword's value."""
    try:
        yield
    except InputError as error:
        error.code, error.option = "bad_value", option
        raise


def verbatim(value: str, what: str, longest: int) -> str:
    """Text that can be stored exactly as it is."""
    if len(value) > longest:
        raise InputError(
            f"{what} has {len(value):,} characters. Shorten it to {longest:,}.", code="too_large"
        )
    if found := _UNSTORABLE.search(value):
        raise InputError(
            f"{what} holds {quoted(found[0])}, which is not text. Remove it.", code="bad_value"
        )
    return value


def text(value: object, what: str, longest: int = LONGEST_TEXT) -> str:
    return "" if value is None else verbatim(str(value).strip(), what, longest)


def name(value: object, what: str) -> str:
    return text(value, what, LONGEST_NAME)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@about("prob")
def probability(value: Prob) -> tuple[str, str]:
    """The stored `prob` and `categories` of 0.7, "70%", a dict, or "H=0.5,D=0.3,A=0.2"."""
    pairs: Sequence[tuple[object, object]]
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str) and "=" in value:
        parts = [part.rpartition("=") for part in value.split(";" if ";" in value else ",")]
        pairs = [(label, number) for label, _, number in parts]
    else:
        return repr(_number(value)), ""
    names = labels([label for label, _ in pairs])
    numbers = [_number(number) for _, number in pairs]
    if abs((total := math.fsum(numbers)) - 1) > SUM_TOLERANCE:
        raise InputError(
            f"The probabilities of {listed(map(quoted, names))} add up to {total:g}. "
            "Give every category, so that they add up to 1.",
            code="bad_value",
        )
    return ",".join(map(repr, numbers)), as_json(names)


def _number(value: object) -> float:
    typed = str(value).strip()
    if not typed:
        raise InputError("The probability is empty. Write it like 70% or 0.7.", code="bad_value")
    percent = typed.endswith("%")
    try:
        # Decimal keeps 70.1% equal to 0.701, which dividing a float does not.
        number = float(Decimal(typed.removesuffix("%").replace(",", ".")).scaleb(-2 * percent))
    except (ArithmeticError, ValueError):
        number = math.nan
    if 0 <= number <= 1:
        return abs(number)
    if 1 < number <= 100 and not percent:
        remedy = f"If it is a percentage, write {number:g}% or {number / 100:g}."
    else:
        remedy = "Write it like 0.7, 70% or H=0.5,D=0.3,A=0.2."
    raise InputError(
        f"{quoted(typed)} is not a probability from 0 to 1. {remedy}", code="bad_value"
    )


def labels(given: Sequence[object]) -> list[str]:
    """The names of a question's categories."""
    names = [name(label, "A category's name") for label in given]
    folded = {label.lower() for label in names}
    if not 2 <= len(names) <= MOST_CATEGORIES:
        raise InputError(
            f"A forecast in categories needs 2 to {MOST_CATEGORIES:,} of them, not {len(names):,}. "
            "Write it like H=0.5,D=0.3,A=0.2, or give one probability for a yes/no question.",
            code="bad_value",
        )
    if len(folded) < len(names) or folded & {"", VOID}:
        raise InputError(
            f"The categories {listed(map(quoted, names))} each need a name of their own, "
            f'other than "{VOID}". Write them like H=0.5,D=0.3,A=0.2.',
            code="bad_value",
        )
    return names


@lru_cache(1024)
def category_set(categories: str) -> str:
    """Equal for two forecasts that offer the same categories, in any order or letter case."""
    return categories and as_json(sorted(label.lower() for label in json.loads(categories)))


def answers(categories: str) -> list[str]:
    """What can happen."""
    return json.loads(categories) if categories else [YES, NO]


@lru_cache(1024)
def outcome_spellings(categories: str) -> dict[str, str]:
    """Each way to write an outcome, in lower case, and the outcome that it means."""
    known = {label.lower(): label for label in answers(categories)} if categories else _YES_NO
    # A data frame's column of whole numbers often holds floats.
    floats = {f"{typed}.0": known[typed] for typed in known if re.fullmatch(r"-?\d+", typed)}
    return floats | known | {VOID: VOID}


def outcome(value: object, categories: str) -> str:
    found = outcome_spellings(categories).get(str(value).strip().lower())
    if found is None:
        raise InputError(
            f"{quoted(value)} is not an outcome of this question. "
            f"Give {listed(map(quoted, answers(categories)))} or {quoted(VOID)}.",
            code="bad_outcome",
            option="outcome",
        )
    return found


def tag_names(given: Sequence[object]) -> list[str]:
    """Tag names in lower case, each fit to be a column of its own."""
    names = [name(tag, "A tag's name").lower() for tag in given]
    if len(names) > MOST_TAGS:
        raise InputError(
            f"{len(names):,} tags are too many. Keep at most {MOST_TAGS}.", code="too_large"
        )
    for tag in names:
        if names.count(tag) > 1:
            raise InputError(
                f"The tag {quoted(tag)} is given twice. Give it one value.", code="repeated"
            )
        if not re.fullmatch(r"\w[\w .-]*", tag):
            raise InputError(
                f"{quoted(tag)} cannot name a tag. Use letters, digits, spaces, dots and dashes.",
                code="bad_value",
            )
        if tag in FRAME_COLUMNS or tag.startswith(CATEGORY_PREFIX):
            raise InputError(
                f"The tag {quoted(tag)} has the name of one of the journal's own columns. "
                f"Call it something else, such as {quoted('my_' + tag)}.",
                code="bad_value",
            )
    return names


def tags(given: Tags, removing: bool = False) -> str:
    """The stored form. With `removing`, a tag with no value stays, to take that tag away."""
    kept = {tag: value for tag, value in tag_values(given).items() if value or removing}
    return as_json(kept) if kept else ""


@about("tags")
def tag_values(given: Tags) -> dict[str, str]:
    """Of a dict, or of texts like "urgent, topic=home". A bare name has the value yes."""
    pairs: Sequence[tuple[object, object]]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        items = [given] if isinstance(given, str) else given or []
        parts = [part.partition("=") for item in items for part in _each_tag(str(item))]
        pairs = [(tag, value if equals else YES) for tag, equals, value in parts]
    names = tag_names([tag for tag, _ in pairs])
    cells = [name(value, f"The tag {quoted(tag)}") for tag, value in pairs]
    return dict(sorted(zip(names, cells, strict=True)))


def _each_tag(text: str) -> list[str]:
    """A comma ends a tag, except within a value: "city=Paris, France" is one tag."""
    found: list[str] = []
    for line in text.splitlines():
        start = len(found)
        for part in re.split("(?=[,;])", line):
            if len(found) > start and "=" in found[-1] and not re.match(r"[,;][\w .-]+=", part):
                found[-1] += part
            elif part.strip(",; "):
                found.append(part.lstrip(",;"))
    return [tag.rstrip(",; ") for tag in found]
