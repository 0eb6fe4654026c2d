"""Typing an expression's columns by the ordinary cell rules, and working out its value."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brierly.cells.decimals import as_decimal
from brierly.cells.labels import label_key, label_keys
from brierly.cells.text import MARKERS
from brierly.cells.times import SERIAL_REMEDY, Times, parse_time
from brierly.errors import InputError, quoted
from brierly.sources.expression import ARITHMETIC, COMPARISONS, FUNCTIONS, Expression, Token
from brierly.sources.unsettled import settled

if TYPE_CHECKING:
    from brierly.sources.table import Table

_LINKS = COMPARISONS | {"(", ",", "not", "in", "between", "and", "like", "ilike"}
_ORDERINGS = frozenset({"<", "<=", ">", ">=", "between"})
_DATE_FUNCTIONS = frozenset({"year", "month", "day"})
_TEXT_FUNCTIONS = frozenset(
    {"length", "lower", "upper", "trim", "substr", "starts_with", "ends_with"}
)
_CHOOSING = frozenset({"coalesce", "nullif", "greatest", "least"})
_NUMERIC = ARITHMETIC | {"number"} | FUNCTIONS - _TEXT_FUNCTIONS - _CHOOSING
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def evaluate(expression: Expression, table: "Table") -> pl.Series:
    """The value for each row. It is missing where an operand is, unless the SQL asks about null."""
    tokens = expression.tokens
    if len(tokens) == 1:
        return table.frame[tokens[0].value]
    operands: dict[str, pl.Series] = {}
    constants: dict[int, str] = {}
    times: dict[str, Times] = {}
    labels: dict[str, pl.Series] = {}
    for number, column in enumerate(expression.columns):
        texts = _compared_texts(tokens, column)
        typed = _typed(table, column, expression, texts)
        if isinstance(typed, Times):
            if any(beside & (ARITHMETIC | {"number"}) for _, beside in _places(tokens, column)):
                # Polars would take a number beside a date as microseconds, without a word.
                raise expression.refuse(
                    f"treats the dates in {quoted(column)} as numbers. Compare them with a date "
                    "in quotes, such as '2024-01-31', or use year(), month() or day()."
                )
            order = table.reading.date_order or typed.order
            times[f"c{number}"] = typed
            for position, text in texts.items():
                moment = parse_time(text, expression.option, order)
                if moment.numeric:
                    raise expression.refuse(f"has {quoted(text)} for a date. Write '2024-01-31'.")
                constants[position], times[f"k{position}"] = f"k{position}", moment
            for position, beside in _places(tokens, column):
                if beside & _DATE_FUNCTIONS:
                    constants[position] = f"d{number}"
                    operands[f"d{number}"] = pl.Series(typed.as_written)
            continue
        for position, text in texts.items():
            key = label_key(text)
            constants[position] = (
                "'" + key.replace("'", "''") + "'" if typed.dtype == pl.String else key
            )
        operands[f"c{number}"] = typed
        if typed.dtype == pl.String:
            labels[column] = typed
    zones = [one.zoned for one in times.values() if one.date_only is not True]
    if len(set(zones)) > 1:
        raise expression.refuse("mixes times with and without a zone. Give all a zone, or none.")
    for name, one in times.items():
        # Against a bare date, a time's day is the one written.
        in_utc = len(zones) > 1 or any(t.zoned for key, t in times.items() if key != name)
        values = one.values if in_utc else one.as_written
        operands[name] = pl.Series(np.broadcast_to(values, table.height))
    value, sums = expression.compile(constants)
    if not {Token("keyword", "is"), Token("function", "coalesce")} & set(tokens):
        value = pl.when(pl.all_horizontal(pl.col(list(operands)).is_not_null())).then(value)
    try:
        frame = pl.DataFrame(operands)
        for name, (total, size) in sums.items():
            frame = frame.with_columns(_worked_out(frame, total, size).alias(name))
        result = frame.with_columns(value=value)["value"]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise expression.refuse(
            "cannot be worked out: it mixes numbers, dates, text or truth values. "
            "Write text and dates in 'single quotes', and numbers bare."
        ) from None
    if result.dtype.is_nested() or result.dtype == pl.Duration:
        raise expression.refuse("does not give one number, label or truth value for each row.")
    result = result.fill_nan(None) if result.dtype.is_float() else result
    return result if expression.option == "--where" else settled(result, expression, table, labels)


def _worked_out(frame: pl.DataFrame, total: pl.Expr, size: pl.Expr) -> pl.Series:
    """As on paper, where 0.3 - 0.1 is 0.2."""
    values = frame.with_columns(value=total)["value"]
    if values.dtype != pl.Float64 or (values == values.floor()).all():
        return values
    sizes = frame.with_columns(size=size)["size"]
    exact = pl.Series(as_decimal(values.to_numpy(), sizes.to_numpy()))
    return exact.set(values.is_null(), None) if values.has_nulls() else exact


def _places(tokens: tuple[Token, ...], column: str) -> Iterator[tuple[int, set[str]]]:
    """Each position of a column, with the signs beside it, the function that it is the first
    argument of, and "number" if it is set against one."""
    edge = (Token("mark", ""),) * 3
    padded = (*edge, *tokens, *edge)
    for at, token in enumerate(padded):
        if token == Token("column", column):
            beside = {padded[at - 2].value} if padded[at - 2].kind == "function" else set()
            for step in (-1, 1):
                link, other = padded[at + step], padded[at + 2 * step]
                other = padded[at + 3 * step] if other.value in ("(", "-") else other
                beside |= {link.value}
                if link.value in COMPARISONS | {"between", "in"} and other.kind == "number":
                    beside |= {"number"}
            yield at - len(edge), beside


def _compared_texts(tokens: tuple[Token, ...], column: str) -> dict[int, str]:
    """The text constants that stand against this column, by position."""
    texts = {}
    for start, token in enumerate(tokens):
        if token != Token("column", column):
            continue
        if (
            start >= 2
            and tokens[start - 1].value in COMPARISONS
            and tokens[start - 2].kind == "text"
        ):
            texts[start - 2] = tokens[start - 2].value
        ands = 0
        for position in range(start + 1, len(tokens)):
            kind, value = tokens[position].kind, tokens[position].value
            if kind == "text":
                texts[position] = value
                continue
            ands += (value == "between") - (value == "and")
            if kind == "column" or value not in _LINKS or ands < 0:
                break
    return texts


def _is_ordered(tokens: tuple[Token, ...], position: int) -> bool:
    beside = (*tokens[:position][-1:], *tokens[position + 1 : position + 2])
    return any(token.value in _ORDERINGS for token in beside)


def _typed(
    table: "Table", column: str, expression: Expression, texts: dict[int, str]
) -> pl.Series | Times:
    """As the expression uses the column or, where that leaves it open, as its first cells are.

    So one cell never changes the type of the others, and text is never ordered against a number.
    """
    cells, tokens = table.frame[column], expression.tokens
    beside = {sign for _, signs in _places(tokens, column) for sign in signs}
    if cells.dtype == pl.Boolean and not texts:
        return cells
    against_numbers = all(_NUMBER.fullmatch(label_key(text)) for text in texts.values())
    against_dates = bool(texts) and all(map(_is_date, texts.values()))
    kind = "date" if cells.dtype.is_temporal() else "number"
    may_be_season = any(map(_is_season, texts.values()))
    if (against_numbers or may_be_season) and not (
        cells.dtype.is_temporal() or cells.dtype.is_numeric()
    ):
        kind = min(table.format(column).shown(_kind), default=kind)
    against_dates &= kind != "season" and not (kind == "number" and against_numbers)
    if beside & _DATE_FUNCTIONS or against_dates or (kind == "date" and not texts):
        times = table.times(column)
        if times.numeric and not (gaps := np.isnan(times.values)).all():
            problem = f"is a plain number, and the expression needs a date. {SERIAL_REMEDY}"
            raise table.refuse(column, int(gaps.argmin()), problem)
        return Times(times.values.astype("datetime64[us]")) if times.numeric else times
    if texts:
        is_number = against_numbers and any(_is_ordered(tokens, position) for position in texts)
    elif kind in ("number", "truth"):
        is_number = not beside & _TEXT_FUNCTIONS
    else:
        is_number = bool(
            beside & (_NUMERIC | _ORDERINGS | _CHOOSING if kind == "mixed" else _NUMERIC)
        )
    if is_number:
        # A condition may be the very way in which a user leaves markers out.
        values = (table.numbers if expression.option == "--where" else table.measured)(column)
        return _numbers(table, column, pl.Series(values, nan_to_null=True), kind == "truth")
    labels = table.labels(column, markers=not MARKERS & {text.lower() for text in texts.values()})
    keys = label_keys(pl.Series(labels.names, dtype=pl.String))
    return labels.by_row(keys)


def _kind(text: pl.Series) -> set[str]:
    text = text.unique(maintain_order=True)
    truths = text.str.contains("^(?i:true|false)$")
    if truths.any() and (truths | text.is_in(["0", "1"])).all():
        return {"truth"}
    if all(map(_is_season, text)):
        return {"season"}
    if text.head(1).cast(pl.Float64, strict=False).has_nulls() and _is_date(text[0]):
        return {"date"}
    numbers = text.str.contains(r"^[-+\x{2212}]?[.,]?[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?%?$")
    # As text, $12 would be less than $3, and 12 mm less than 3 mm.
    amounts = numbers | text.str.contains(r"^\W{0,3}[0-9][0-9.,]* ?[^0-9]{0,5}$")
    return {"number" if 2 * numbers.sum() > len(text) else "mixed" if amounts.any() else "text"}


def _numbers(table: "Table", column: str, values: pl.Series, is_truth: bool) -> pl.Series:
    cells = table.frame[column]
    if is_truth:
        if (odd := ~values.is_in([0.0, 1.0])).any():
            raise table.refuse(column, odd.arg_true()[0], "is neither true nor false. Correct it.")
        return values.cast(pl.Boolean)
    # Long ids would lose digits as doubles.
    if (values.abs() >= 2.0**53).any() and not cells.dtype.is_float():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == values.null_count():
            return whole
    return values


def _is_season(text: str) -> bool:
    """2010-11 is no November beside 2019-20."""
    found = re.fullmatch("([0-9]{4})[-/]([0-9]{2})", text)
    return found is not None and (int(found[1]) + 1) % 100 == int(found[2])


def _is_date(text: str) -> bool:
    for order in ("dmy", "mdy") if any(map(str.isdigit, text)) else ():
        try:
            return not parse_time(text, "", order).numeric
        except InputError:
            continue
    return False
