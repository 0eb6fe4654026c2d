"""Roles that the headers or the first rows contradict, though every cell could be scored."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from brierly.cells.labels import YES_NO, keys_of
from brierly.cells.times import SERIAL_REMEDY
from brierly.columns import names
from brierly.errors import InputError, listed, quoted
from brierly.options import Options, flag_name
from brierly.options.declare import declared
from brierly.results.base import Finding
from brierly.sources import Source, Table
from brierly.sources.expression import sql_name
from brierly.sources.plain_headers import bare, recognised, typed

_FIRST_ROWS = 1000
_SURENESS = re.compile(
    "(pred|model)?conf(idence)?(score|pct)?|certainty|howsure|credence|maxprob|top(1)?prob"
)
_PREDICTED = re.compile(
    "(y|top1?|model)?((pred(icted|iction)?|hat)(class|label|category|y)?|answer|guess|pick|choice)"
)
_LEVEL = re.compile(
    r"(?i)(0\.[0-9]+)$|([0-9.]+)(?:%|th)$"
    r"|(?:^|[\W_])(?:[qp]|pct|quantile|percentile)[\W_]?(0_[0-9]+|[0-9.]+)(?:$|_)"
)
_LOWER = frozenset({"lo", "low", "lower", "lwr", "lb", "lcl", "lci", "min", "minimum"})
_UPPER = frozenset({"hi", "high", "upper", "upr", "ub", "ucl", "uci", "max", "maximum"})
_SPREAD = frozenset({"sd", "std", "stdev", "stddev", "spread", "sigma", "variance"})
_SURVIVAL = frozenset({"surv", "survival", "survive", "survprob", "psurv", "alive", "free"})
# With one of these, "survival" is part of a model's name, or turned round.
_NOT_SURVIVAL = frozenset(
    {"risk", "cif", "minus", "not", "non", "forest", "tree", "deep", "model", "reg", "net", "svm"}
)
_FOLLOW_UP = re.compile(
    ".*(followup|timetoevent).*|(fu|surv|survival|rfs|pfs|dfs|os)(time|days|months|years)|tte"
)
_DURATION = re.compile("time|days|weeks|months|years|duration")
_STATUS = re.compile(".*(status|event|censor|death|dead|died|relapse).*")


def refuse_contradicted(source: Source, options: Options, as_typed: Mapping[str, Any]) -> None:
    if not options.names_forecasts and (advice := _on_confidence(source, options)):
        raise InputError(advice, code="confidence", option="outcome")
    for one in names.forecasters(source, options.members, "--members"):
        _refuse_quantiles(one.columns)
        _refuse_summaries(one.columns)
        if len(one.columns) == 1:
            _refuse_long(source, options, one.columns[0])
    if options.follow_up:
        for one in names.forecasters(source, options.prob, "--prob"):
            for column in one.columns:
                _refuse_survival(one.name, column)
    _refuse_units(source, options, as_typed)


def warnings(source: Source, options: Options) -> Iterator[Finding]:
    """Where the user named the columns, and may know better."""
    if options.prob and (advice := _on_confidence(source, options)):
        yield Finding("confidence", "warning", advice)
    outcome = _outcome(source, options)
    if outcome and not (options.follow_up or options.is_numeric) and source.columns_are_the_users:
        likely = [_FOLLOW_UP, *([_DURATION] if _STATUS.fullmatch(bare(outcome)) else [])]
        used = {source.find(one) for one in (options.time, options.weight, *options.by) if one}
        for column in source.columns:
            is_named = any(pattern.fullmatch(bare(column)) for pattern in likely)
            if is_named and column not in used and _holds_periods(source, column):
                message = (
                    f"{quoted(column)} looks like follow-up time, and was not used: whoever left "
                    "early counts as having had no event, and a late event as one in time. If so, "
                    f"add --follow-up {typed(column)} and the forecasts' --horizon, in its units."
                )
                yield Finding("unused_follow_up", "warning", message)
                return


def _first_rows(source: Source, columns: list[str]) -> Table:
    return next(source.parts(_FIRST_ROWS)).read(columns)


def _holds_periods(source: Source, column: str) -> bool:
    try:
        return _first_rows(source, [column]).times(column).numeric
    except InputError:
        return False  # If it is used, it is refused then.


def _outcome(source: Source, options: Options) -> str | None:
    if options.outcome is None:
        return next(iter(recognised(source, "--outcome")), None)
    return source.find(options.outcome) if isinstance(options.outcome, str) else None


def _on_confidence(source: Source, options: Options) -> str | None:
    """A classifier's confidence is in the class that it predicted, not in the class 1."""
    named = [source.find(one) for one in options.prob if isinstance(one, str)]
    candidates = [*filter(None, named)] if options.prob else [*recognised(source, "--prob")]
    classes = [one for one in source.columns if _PREDICTED.fullmatch(bare(one))]
    if not options.prob and {*candidates} <= {*classes}:
        candidates = [one for one in source.columns if _SURENESS.fullmatch(bare(one))]
    if not classes or not (outcome := _outcome(source, options)) or "correct" in bare(outcome):
        return None
    for sureness, column in product(candidates, classes):
        if column not in (outcome, sureness) and _is_sureness(source, sureness, column):
            table = _first_rows(source, [column, outcome])
            said, happened = ({*keys_of(table.labels(one).names)} for one in (column, outcome))
            are_classes = len(said & happened) > 1 or len(said) <= 2 or said <= {*YES_NO}
            if said & happened and are_classes and not any(key[:2] == "0." for key in said):
                is_right = f"{sql_name(column)} = {sql_name(outcome)}"
                return (
                    f"{quoted(sureness)} seems to be the confidence in {quoted(column)}, not the "
                    f"probability of {quoted(outcome)}. To score it against being right, use "
                    f"--prob {typed(sureness)} --outcome {typed(is_right)}"
                )
    return None


def _is_sureness(source: Source, column: str, predicted: str) -> bool:
    """By its name, or as never under a half while no threshold on it gives the two classes."""
    if _SURENESS.fullmatch(bare(column)):
        return True
    try:
        table = _first_rows(source, [column, predicted])
        values, classes = table.numbers(column), table.labels(predicted)
    except InputError:
        return False  # If it is used, it is refused then.
    if len(classes.names) != 2 or (values < 0.5).any() or (values > 1).any():
        return False
    one, other = (values[classes.codes == code] for code in (0, 1))
    return bool((one[:, None] < other).any() and (one[:, None] > other).any())


def _refuse_quantiles(columns: tuple[str, ...]) -> None:
    """Levels are fractions, or percentages that lie evenly around the median."""
    found = [_LEVEL.search(column) for column in columns]
    texts = [one[one.lastindex or 0].replace("_", ".") for one in found if one]
    if (
        len(columns) < 2
        or len(texts) < len(columns)
        or any(t.count(".") > 1 or t == "." for t in texts)
    ):
        return
    for scale in (1, 100, 1000, None):  # With none, q025, q50 and q975 are the decimals.
        levels = [float(text) / (scale or 10 ** max(len(text), 2)) for text in texts]
        is_even = {round(1 - level, 9) for level in levels} == {round(level, 9) for level in levels}
        if 0 < min(levels) < max(levels) < 1 and (scale == 1 or is_even):
            entries = (f"{level:g}={one}" for level, one in zip(levels, columns, strict=True))
            raise InputError(
                f"{listed(map(quoted, columns), 3)} look like quantiles, which as members would be "
                "taken as equally likely. If they are members, rename them; if not, use "
                f"--quantiles {typed(','.join(entries))}",
                code="looks_like_quantiles",
                option="quantiles",
            )


def _refuse_summaries(columns: tuple[str, ...]) -> None:
    """The ends of an interval, a median among levels, or a spread. Models come in low-res too."""
    words = {column: found for column in columns if "res" not in (found := _words(column))}
    quantity = set.intersection(*words.values() or [set()])  # As in low_cloud_1, low_cloud_2.
    lower, upper, spread, median = (
        [column for column, own in words.items() if (own - quantity) & wanted]
        for wanted in (_LOWER, _UPPER, _SPREAD, {"median"})
    )
    levels = [*filter(_LEVEL.search, columns)]
    ends = (*lower[:1], *upper[:1]) if lower and upper and lower[0] != upper[0] else ()
    ends = ends or ((levels[0], levels[-1]) if len(median) == 1 and len(levels) > 1 else ())
    if ends:
        example = ",".join(
            [f"0.05={ends[0]}", *(f"0.5={m}" for m in median[:1]), f"0.95={ends[1]}"]
        )
        raise InputError(
            f"{quoted(ends[0])} and {quoted(ends[1])} look like the ends of an interval, which as "
            "members would be taken as equally likely. If they are members, rename them; if not, "
            f"give each column's level, as for a 90% interval: --quantiles {typed(example)}",
            code="looks_like_quantiles",
            option="quantiles",
        )
    if 0 < len(spread) < len(columns):
        raise InputError(
            f"{quoted(spread[0])} looks like a spread, not a member. Leave it out of --members, "
            f"rename it or, for a normal forecast, use --mean COLUMN --sd {typed(spread[0])}",
            code="looks_like_spread",
            option="members",
            column=spread[0],
        )


def _refuse_survival(name: str | None, column: str) -> None:
    words = _words(f"{name or ''} {column}")
    if _words(column) & _SURVIVAL and not words & _NOT_SURVIVAL:
        raise InputError(
            f"{quoted(column)} looks like the probability of survival, but with --follow-up a "
            "forecast is the risk of the event. Give a column with 1 minus it or, if it is the "
            f"risk, say so: --prob {typed(f'risk:{column}')}",
            code="looks_like_survival",
            option="prob",
            column=column,
        )


def _words(header: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", header)}


def _refuse_long(source: Source, options: Options, column: str) -> None:
    """One member, and several rows for one forecast."""
    if not options.id or options.updates or options.lead is not None:
        return
    keys = (*options.id, *options.by, options.forecaster, options.issued, options.time)
    if None in (found := [source.find(key) for key in keys if key]):
        return
    rows = _first_rows(source, [*filter(None, found), column]).frame
    forecasts = rows.select(*{*filter(None, found)})
    # A few repeats are faults, for which the rows are left out.
    if 2 * forecasts.is_duplicated().sum() > len(rows) and rows.n_unique() > forecasts.n_unique():
        raise InputError(
            f"{quoted(column)} is the only member, and each --id has several rows. If each row is "
            "a member, add --long COLUMN, with the column that numbers the members. If they are "
            "updates of a single value, add --updates all.",
            code="looks_long",
            option="long",
            column=column,
        )


def _refuse_units(source: Source, options: Options, as_typed: Mapping[str, Any]) -> None:
    """Period numbers have no unit, so 7d could only be taken as 7 of them."""
    column = source.find(options.time or options.resolved or options.issued or "")
    for keyword, one in declared(type(options)).items():
        value = as_typed.get(keyword)
        if value is None or "timedelta" not in one.takes.annotation:
            continue
        has_unit = hasattr(value, "total_seconds") or str(value).strip()[-1:].isalpha()
        if has_unit and column and _holds_periods(source, column):
            raise InputError(
                f"{flag_name(keyword)} {quoted(value)} has a unit, but {quoted(column)} holds "
                "plain numbers, which have none. Give it as a bare number, or write the "
                f"times as dates. {SERIAL_REMEDY}",
                code="span_unit",
                option=keyword,
                column=column,
            )
