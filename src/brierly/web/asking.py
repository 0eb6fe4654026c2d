"""The one way from a request to a verb: only listed options, and only so much work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl

import brierly
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.journal import Journal
from brierly.options import Declared, Options, declared, flag_name
from brierly.options.audit import AuditOptions
from brierly.options.compare import CompareOptions
from brierly.options.monitor import MonitorOptions
from brierly.options.rank import RankOptions
from brierly.options.recalibrate import RecalibrateOptions
from brierly.options.score import ScoreOptions
from brierly.plan import Plan
from brierly.plan.uploaded import check_harmless
from brierly.results.base import Result
from brierly.sources import Source, Upload, open_source
from brierly.sources.implied import reading_of
from brierly.sources.join import with_truth
from brierly.web.workers import in_worker

MOST_DRAWS = 5_000
MOST_DRAWN_ROWS = 2_000_000_000
MOST_DRAWN_RESULTS = 500_000
MOST_RESULTS = 5_000
MOST_BINS = 100
MOST_VALUES = 500

Asked = Upload | Journal | Mapping[str, Any]


@frozen
class Verb:
    question: str
    options_class: type[Options]

    @cached_property
    def options(self) -> dict[str, Declared]:
        """Those that may come over HTTP: none of them names a file or a host."""
        return {key: one for key, one in declared(self.options_class).items() if one.remote}

    @cached_property
    def uploads(self) -> dict[str, Declared]:
        """Those that name a further table, which a form takes as a file."""
        known = declared(self.options_class).items()
        return {key: one for key, one in known if one.takes.is_table}

    @cached_property
    def form_options(self) -> dict[str, Declared]:
        offered, refused = self.options | self.uploads, self.options_class.cannot_apply
        return {key: one for key, one in offered.items() if key not in refused}


VERBS = {
    "score": Verb("How good are these forecasts, and why?", ScoreOptions),
    "compare": Verb("Is one forecaster better than another on the same events?", CompareOptions),
    "rank": Verb("Who is best, when people answered different questions?", RankOptions),
    "audit": Verb("Can this evaluation be trusted?", AuditOptions),
    "monitor": Verb("Has quality changed, and where?", MonitorOptions),
    "recalibrate": Verb("Does a correction help on data it was not fitted on?", RecalibrateOptions),
}


def ask(
    verb: str, source: Asked, keywords: Mapping[str, Any], beside: Mapping[str, Any] | None = None
) -> Result:
    """`answer`, in a worker. The rows stay there, so a table of them takes another run."""
    question = partial(answer, verb, source, keywords, beside)
    result, long_tables = in_worker(partial(_with_table_names, question))
    makers = {name: partial(in_worker, partial(_table, question, name)) for name in long_tables}
    return replace(result, row_tables=makers)


def _with_table_names(question: Callable[[], Result]) -> tuple[Result, list[str]]:
    return (result := question()), list(result.row_tables)


def _table(question: Callable[[], Result], name: str) -> pl.DataFrame:
    return question().table(name)


def answer(
    verb: str, source: Asked, keywords: Mapping[str, Any], beside: Mapping[str, Any] | None = None
) -> Result:
    """`beside` holds what was uploaded with the source: a plan, or further tables."""
    beside = {key: value for key, value in (beside or {}).items() if value is not None}
    plan: Plan | None = beside.get("plan")
    options = checked(verb, ({**plan.options, **plan.audit} if plan else {}) | dict(keywords))

    def whole() -> Source:
        table = opened(source, options)
        if "truth" not in beside:
            return table
        return with_truth(table, opened_truth(beside["truth"], options), options)[0]

    # Counting a journal's groups would read it twice, and the monitor has a limit of its own.
    is_watched = verb == "monitor" and isinstance(source, Journal)
    if (
        options.by or options.forecaster or options.bootstrap or options.simulations
    ) and not is_watched:
        _check_work(verb, whole(), options)
    for key, one in VERBS[verb].options.items():
        if one.takes.is_expression:
            _check_expression(key, whole, options)
    result: Result = getattr(brierly, verb)(source, **keywords, **beside)
    return result


def checked(verb: str, keywords: Mapping[str, Any]) -> Options:
    """As far as can be told without the data."""
    for key in keywords.keys() - VERBS[verb].options.keys():
        raise InputError(
            f"{verb} takes no option {quoted(key)} over HTTP. See /api/docs.",
            code="unknown_option",
            option=key,
        )
    options = VERBS[verb].options_class.of(keywords)
    _check_sizes(options)
    return options


def opened(source: Asked, options: Options) -> Source:
    # Only SQLite may open a journal's file: closing any other handle would drop its locks.
    table = source.frame() if isinstance(source, Journal) else source
    return open_source(table, reading_of(options))


def opened_truth(file: Upload, options: Options) -> Source:
    """The sheet and the separator that were named are those of the forecasts' file."""
    return open_source(file, replace(reading_of(options), sheet=None, separator=None))


def _check_expression(key: str, whole: Callable[[], Source], options: Options) -> None:
    def problem(columns: Sequence[str]) -> str | None:
        try:
            check_harmless({key: getattr(options, key)}, "Over HTTP", columns)
        except InputError as error:
            return str(error)
        return None

    # What reads like an expression may be a column's name, which takes the header to tell.
    if problem(()) and (message := problem(whole().columns)):
        raise InputError(message, code="bad_option", option=key)


def _check_sizes(options: Options) -> None:
    bins = len(options.bins) - 1 if isinstance(options.bins, tuple) else options.bins
    sizes = [
        ("bins", bins if isinstance(bins, int) else 0, MOST_BINS, "bins"),
        ("bootstrap", options.bootstrap, MOST_DRAWS, "draws"),
        ("simulations", options.simulations or 0, MOST_DRAWS, "draws"),
    ]
    for key, value in options.as_keywords().items():
        sizes.append((key, len(value) if isinstance(value, tuple) else 1, MOST_VALUES, "values"))
    for key, size, most, unit in sizes:
        _at_most(key, size, most, unit)


def _check_work(verb: str, source: Source, options: Options) -> None:
    # A ranking has one line a forecaster, however many there are.
    named = {"by": options.by}
    if options.forecaster and verb != "rank" and not getattr(options, "only", ()):
        named["forecaster"] = (options.forecaster,)
    columns = [source.column(name, flag_name(key)) for key in named for name in named[key]]
    frame = source.read(columns).frame if columns else pl.DataFrame()
    named_by = options.holding("probabilities", "numbers")
    forecasters = max(sum(len(getattr(options, key)) for key in named_by), 1)
    results = forecasters * max(len(getattr(options, "threshold", ())), 1)
    results *= frame.n_unique() if frame.height else 1
    _at_most("by" if options.by else "forecaster", results, MOST_RESULTS, "results")
    for key in ("bootstrap", "simulations"):
        if draws := getattr(options, key):
            rows = forecasters * source.estimated_rows()
            _at_most(key, draws * rows, MOST_DRAWN_ROWS, "draws times rows")
            _at_most(key, draws * results, MOST_DRAWN_RESULTS, "draws times results")


def _at_most(key: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise InputError(
            f"{flag_name(key)} asks for {size:,} {unit}; over HTTP the limit is {most:,}. "
            "Ask for fewer, or use the command line.",
            code="too_large",
            option=key,
        )
