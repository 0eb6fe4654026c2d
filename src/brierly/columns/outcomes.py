"""What happened in each row, as a category's number. The event is never guessed."""

import re
from collections.abc import Mapping

import numpy as np

from brierly.cells.labels import YES_NO, keys_of
from brierly.cells.text import OPEN_WORDS, UNSETTLED_WORDS, VOID_WORDS
from brierly.columns.names import Named, as_text, typed
from brierly.columns.values import refuse_any
from brierly.errors import InputError, listed, printable, quoted
from brierly.options import Options
from brierly.sources import Labels, Table, label_key
from brierly.sources.expression import sql_name
from brierly.stats.arrays import Array, Floats, Ints

MISSING, VOID, COMPETING = -1, -2, 2
_UNKNOWN = -3
_PAIRS = (
    "won,win,w,winner/lost,loss,lose,l,loser pass,passed/fail,failed "
    "success,succeeded/failure,failed "
    "positive,pos/negative,neg correct,right/incorrect,wrong hit/miss up/down over/under t/f "
    "dead,died,death,deceased/alive,survived good/bad spam/ham malignant/benign present/absent "
    "accepted,approved/rejected,denied ja,wahr/nein,falsch oui,vrai/non,faux "
    "si,s\u00ed/no"
)
_NEITHER = ("draw", "drawn", "drew", "d", "tie", "tied", "flat", "unchanged", "neutral")
_SAYS_CENSORED = re.compile(
    r"(?i)(^|[\W_]|is|right)(cens(or(ed|ing)?)?|cnsr|alive|survived|ltfu|lost.?to)($|[\W_])|free$"
)
MOST_CASES = 2.0**53


def of_event(table: Table, column: str, options: Options) -> tuple[Ints, dict[str, int], Labels]:
    """1 for the event and 0 for anything else, what each label was taken for, and the labels."""
    labels = table.names(column)
    keys = keys_of(labels.names)
    special = _void(options) | dict.fromkeys(map(label_key, options.competing), COMPETING)
    plain = [key for key in keys if key not in special]
    if options.positive is None:
        if options.follow_up and column not in table.computed and _SAYS_CENSORED.search(column):
            raise InputError(
                f"Under the header {quoted(column)}, a 1 may mean that the event was not seen. Say "
                "which value is the event: --positive 0 or --positive 1.",
                code="which_event",
                option="positive",
                column=column,
            )
        meaning = {key: YES_NO.get(key, _UNKNOWN) for key in plain}
        problem = _no_event_named(dict(zip(keys, labels.names, strict=True)), plain, options)
    else:
        meaning = _by_positive(plain, options)
        problem = _neither(options, column)
    meaning |= special
    codes = [meaning[key] for key in keys]
    taken_for = dict(zip(labels.names, codes, strict=True))
    return _recoded(table, column, labels, codes, problem), taken_for, labels


def check_positive(labels: dict[str, int], options: Options) -> None:
    """One label alone may all be non-events; of several, one must be the event that was named."""
    if options.positive is None:
        return
    names = [name for name, code in labels.items() if code == 0]
    keys = keys_of(names)
    if 1 in labels.values():
        # Each batch of a large file may look sound, though together they have a third label.
        meaning = _by_positive([label_key(options.positive), *dict.fromkeys(keys)], options)
        if odd := [name for name, key in zip(names, keys, strict=True) if meaning[key] == _UNKNOWN]:
            problem = _neither(options, as_text(options.outcome or "COLUMN"))
            raise InputError(
                f"The outcome {quoted(odd[0])} {problem}", code="bad_value", option="void"
            )
        return
    if len(others := dict(zip(keys, names, strict=True))) > 1:
        raise InputError(
            f"--positive {quoted(options.positive)} is not among the outcomes: "
            f"{listed(map(quoted, others.values()))}. Check its spelling.",
            code="bad_outcome",
            option="positive",
        )


def in_words(labels: dict[str, int], counts: Mapping[str, int]) -> str:
    """Several labels as the non-event are counted, the rarest first, so that a slip is seen."""
    events, others = ([name for name in labels if labels[name] == code] for code in (1, 0))
    said = [f"{listed(map(quoted, events), 3)} = event"] if events else []
    if others and (not events or not all(label_key(name) in YES_NO for name in others)):
        shown = list(map(quoted, others))
        if len(others) > 1 and counts:
            ranked = sorted((counts.get(name, 0), name) for name in others)
            shown = [f"{count:,} {quoted(name)}" for count, name in ranked]
        said.append(f"{listed(shown)} = no event")
    return "; ".join(said)


def _neither(options: Options, column: str) -> str:
    event = str(options.positive).replace("'", "''")
    test = printable(f"{sql_name(column)} = '{event}'")
    others = (
        "--competing, --void or --missing."
        if options.follow_up
        else f'--void or --missing. If all other labels are non-events, write --outcome "{test}" '
        "in place of --positive."
    )
    return (
        f"is neither the event, {quoted(options.positive)}, nor its opposite. Check the spelling, "
        f"or name it with {others}"
    )


def _no_event_named(names: dict[str, str], plain: list[str], options: Options) -> str:
    unknown = [key for key in plain if key not in YES_NO]
    if len(plain) - len(unknown) > 1 or (len(unknown) > 1 and all(map(_is_number, unknown))):
        competing = "--competing if it rules the event out, " if options.follow_up else ""
        return (
            f"is neither an event nor a non-event. Name it with {competing}--void if it was "
            "annulled or --missing if it is not known, or say which outcome is the event: "
            'with --positive LABEL, or an expression such as --outcome "value > 0".'
        )
    choices = " or ".join(f"--positive {typed(names[key][:40])}" for key in plain[:3])
    return f"does not say whether the event happened. Name the event: {choices}."


def _by_positive(plain: list[str], options: Options) -> dict[str, int]:
    event = label_key(options.positive or "")
    side = YES_NO.get(event)
    is_event = {
        key: key == event or (side is not None and YES_NO.get(key) == side) for key in plain
    }
    others = [key for key in plain if not is_event[key]]
    # Beside yes and no, or censored and not, a third label is no plain non-event.
    two_valued = options.follow_up or (side is not None and not event.isdigit())
    if two_valued and 1 < len(others) < len(plain):
        opposite = [key for key in others if key in YES_NO] or others[:1]
        return {key: 1 if is_event[key] else 0 if key in opposite else _UNKNOWN for key in plain}
    unclear = {key for key in plain if side is not None and _is_number(key) and "." in key}
    unclear |= {key for key in others if key in OPEN_WORDS or _is_slip(key, event)}
    opposites = _opposites(event)
    unclear |= {*others} & {word for one in opposites for word in _opposites(one)}
    if side is not None and str(1 - side) in others:
        unclear |= {*others} & {"none", "nil"}
    if len(others) > 1 or opposites:
        unclear |= {*others} & UNSETTLED_WORDS
    opposites |= {f"{word}{gap}{event}" for word in ("no", "not", "non") for gap in ("", *" _-")}
    if opposites & {*others}:
        unclear |= {*others} - opposites - {*_NEITHER}
    return {key: _UNKNOWN if key in unclear else int(is_event[key]) for key in plain}


def _opposites(event: str) -> set[str]:
    pairs = [[side.split(",") for side in pair.split("/")] for pair in _PAIRS.split()]
    return {word for pair in pairs for at in (0, 1) if event in pair[at] for word in pair[1 - at]}


def _is_slip(label: str, event: str) -> bool:
    """The event's own word, with two letters swapped, one doubled or a mark after it."""
    swapped = (
        event[:at] + event[at + 1] + event[at] + event[at + 2 :] for at in range(len(event) - 1)
    )
    doubled = (event[: at + 1] + event[at:] for at in range(len(event)))
    is_near = label.rstrip(".?!*") == event or label in swapped or label in doubled
    return len(event) > 2 and event.isalpha() and is_near


def of_categories(table: Table, column: str, categories: tuple[str, ...], options: Options) -> Ints:
    number = {label_key(label): code for code, label in enumerate(categories)}
    # A declared category such as "None" is a label, not an empty cell.
    labels = table.labels(column, markers=False)
    empty = set(np.unique(labels.codes[table.blank(column)]).tolist())
    if all(key in YES_NO for key in number):
        sides = {YES_NO[key]: code for key, code in number.items()}
        number = {key: sides[side] for key, side in YES_NO.items() if side in sides} | number
    meaning = (
        dict.fromkeys(VOID_WORDS, VOID) | number | dict.fromkeys(map(label_key, options.void), VOID)
    )
    codes = [
        meaning.get(key, MISSING if code in empty else _UNKNOWN)
        for code, key in enumerate(keys_of(labels.names))
    ]
    problem = (
        f"is none of the categories {listed(map(quoted, categories))}. Correct it, give it a "
        "column in the map, or name it with --void or --missing."
    )
    return _recoded(table, column, labels, codes, problem)


def of_marks(table: Table, marks: Named, categories: tuple[str, ...], options: Options) -> Ints:
    """From one 0/1 column per category."""
    column_of = dict(zip(map(label_key, marks.labels or ()), marks.columns, strict=True))
    columns = [column_of[label_key(label)] for label in categories]
    marked = np.stack([of_event(table, column, options)[0] for column in columns])
    ones, void = (marked == 1).sum(axis=0), (marked == VOID).any(axis=0)
    pending = (marked == MISSING).any(axis=0) & (ones == 0)
    wrong = (ones != 1) & ~void & ~pending
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(row)}: {ones[row]} of the columns {listed(map(quoted, columns))} are "
            "marked as what happened. Mark exactly one, or leave them empty if it is not known.",
            code="bad_outcome",
            option="outcome",
            rows=table.row_numbers(np.array([row])),
        )
    return np.select([void, pending], [VOID, MISSING], (marked == 1).argmax(axis=0)).astype(
        np.int16
    )


def of_counts(table: Table, columns: tuple[str, str]) -> tuple[Floats, Floats]:
    """The events and totals of count rows, NaN where missing."""
    events, total = counts = [table.numbers(column) for column in columns]
    for column, values in zip(columns, counts, strict=True):
        wrong = (values < 0) | (values > MOST_CASES) | (np.floor(values) < values)
        refuse_any(table, column, wrong, "is not a count: a whole number, 0 or more. Correct it.")
    problem = f"is more events than {quoted(columns[1])} has cases. Check which column is which."
    refuse_any(table, columns[0], events > total, problem)
    return events, total


def _void(options: Options) -> dict[str, int]:
    words = [word for word in VOID_WORDS if word != label_key(options.positive or "")]
    return dict.fromkeys([*words, *map(label_key, options.void)], VOID)


def _is_number(key: str) -> bool:
    return key.removeprefix("-").replace(".", "", 1).isdigit()


def _recoded(table: Table, column: str, labels: Labels, codes: list[int], problem: str) -> Ints:
    if codes == list(range(len(codes))):
        return labels.codes
    small = max(codes, default=0) < 127
    outcome: Array = np.array([*codes, MISSING], np.int8 if small else np.int16)[labels.codes]
    if _UNKNOWN in codes:
        refuse_any(table, column, outcome == _UNKNOWN, problem)
    return outcome
