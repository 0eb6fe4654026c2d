"""Typing an expression's columns by the ordinary cell rules, and working out its value."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brierly.cells.labels import label_key, label_keys
from brierly.cells.text import MARKERS
from brierly.cells.times import SERIAL_REMEDY, Times, UnknownOrder, parse_time
from brierly.errors import InputError, quoted
from brierly.sources.expression import COMPARISONS, Expression, Token

if TYPE_CHECKING:
    from brierly.sources.table import Table

_LINKS = COMPARISONS | {"(", ",", "not", "in", "between", "and", "like", "ilike"}
_ORDERINGS = frozenset({"<", "<=", ">", ">=", "between"})
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def evaluate(expression: Expression, table: "Table") -> pl.Series:
    """The value for each row. It is missing where an operand is, unless the SQL asks about null."""
    tokens = expression.tokens
    if len(tokens) == 1:
        return table.frame[tokens[0].value]
    operands: dict[str, pl.Series] = {}
    constants: dict[int, str] = {}
    complaints: list[InputError] = []
    zones = set()
    for number, column in enumerate(expression.columns):
        texts = _compared_texts(tokens, column)
        is_ordered = any(_is_ordered(tokens, position) for position in texts)
        typed = _typed(table, column, list(texts.values()), is_ordered, complaints)
        if isinstance(typed, Times):
            _check_date_use(expression, column)
            zones |= {typed.zoned} if typed.date_only is not True else set()
            for position, text in texts.items():
                moment = parse_time(
                    text, expression.option, table.reading.date_order or typed.order
                )
                if moment.numeric:
                    raise expression.refuse(f"has {quoted(text)} for a date. Write '2024-01-31'.")
                zones |= {moment.zoned} if moment.date_only is not True else set()
                constants[position] = f"k{position}"
                operands[f"k{position}"] = pl.Series(moment.values).new_from_index(0, table.height)
            typed = pl.Series(typed.values)
        elif typed.dtype == pl.String:
            for position, text in texts.items():
                constants[position] = "'" + label_key(text).replace("'", "''") + "'"
        else:
            constants |= {position: label_key(text) for position, text in texts.items()}
        operands[f"c{number}"] = typed
    if len(zones) > 1:
        raise expression.refuse("mixes times with and without a zone. Give all a zone, or none.")
    value = expression.compile(constants)
    if not {Token("keyword", "is"), Token("function", "coalesce")} & set(tokens):
        value = pl.when(pl.all_horizontal(pl.col(list(operands)).is_not_null())).then(value)
    return _run(expression, pl.DataFrame(operands), value, complaints)


def _run(
    expression: Expression, operands: pl.DataFrame, value: pl.Expr, complaints: list[InputError]
) -> pl.Series:
    try:
        result = operands.with_columns(value=value)["value"]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if complaints:
            raise complaints[0] from None
        raise expression.refuse(
            "cannot be worked out: it mixes numbers, dates, text or truth values. "
            "Write text and dates in 'single quotes', and numbers bare."
        ) from None
    if result.dtype.is_nested() or result.dtype == pl.Duration:
        raise expression.refuse("does not give one number, label or truth value for each row.")
    return result.fill_nan(None) if result.dtype.is_float() else result


def _check_date_use(expression: Expression, column: str) -> None:
    """Polars would take a number beside a date as microseconds, without a word."""
    edge = (Token("mark", ""),) * 3
    tokens = (*edge, *expression.tokens, *edge)
    for at, token in enumerate(tokens):
        for step in (-1, 1) if token == Token("column", column) else ():
            link, other = tokens[at + step], tokens[at + 2 * step]
            other = tokens[at + 3 * step] if other.value == "(" else other
            compared = link.value in COMPARISONS | {"between", "in"} and other.kind == "number"
            if compared or link in [Token("mark", sign) for sign in "+-*/%"]:
                raise expression.refuse(
                    f"treats the dates in {quoted(column)} as numbers. Compare them with a date "
                    "in quotes, such as '2024-01-31', or use year(), month() or day()."
                )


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
    table: "Table", column: str, texts: list[str], is_ordered: bool, complaints: list[InputError]
) -> pl.Series | Times:
    """Numbers if the cells are numbers, or else dates, or else text."""
    cells = table.frame[column]
    if cells.dtype == pl.Boolean and not texts:
        return cells
    if not texts and not cells.dtype.is_temporal():
        try:
            return _numbers(table, column)
        except InputError as complaint:
            complaints.append(complaint)
    against_numbers = all(_NUMBER.fullmatch(label_key(text)) for text in texts)
    if all(map(_is_date, texts)):
        try:
            times = table.times(column)
            if not times.numeric:
                return times
            if not against_numbers and not (gaps := np.isnan(times.values)).all():
                problem = f"is a plain number, and {quoted(texts[0])} a date. {SERIAL_REMEDY}"
                raise table.refuse(column, int(gaps.argmin()), problem)
        except InputError as complaint:
            first = cells.drop_nulls().head(1).cast(pl.String).to_list()
            if texts or isinstance(complaint.__cause__, UnknownOrder) or _is_date(first[0]):
                raise
    if is_ordered and against_numbers:
        # As text, 10 would come before '5'.
        with suppress(InputError):
            return _numbers(table, column)
    labels = table.labels(column, markers=not MARKERS & {text.lower() for text in texts})
    keys = label_keys(pl.Series(labels.names, dtype=pl.String))
    if complaints and keys.cast(pl.Float64, strict=False).count() > len(keys) / 2:
        raise complaints[-1]
    return keys.extend_constant(None, 1).gather(labels.codes)


def _numbers(table: "Table", column: str) -> pl.Series:
    values = pl.Series(table.numbers(column), nan_to_null=True)
    cells = table.frame[column]
    if cells.dtype == pl.String and cells.str.contains(r"^\s*(?i:true|false)\s*$").any():
        return values.cast(pl.Boolean) if values.is_in([0.0, 1.0]).all() else values
    # Long ids would lose digits as doubles.
    if (values.abs() >= 2.0**53).any() and not cells.dtype.is_float():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == values.null_count():
            return whole
    return values


def _is_date(text: str) -> bool:
    for order in ("dmy", "mdy"):
        try:
            return not parse_time(text, "", order).numeric
        except InputError:
            continue
    return False
