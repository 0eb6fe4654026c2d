"""Which column plays which part. Settled once, from the header and the options alone."""

from dataclasses import replace
from functools import partial

from brierly.columns import names
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.kinds import kind_of
from brierly.kinds.base import Kind
from brierly.options import Options, flag_name
from brierly.sources import Source, label_key
from brierly.sources.plain_headers import is_map, plain_header
from brierly.validate.baselines import BaselineRole, baseline_role
from brierly.validate.forecasters import forecasters_of
from brierly.validate.threshold import Threshold


@frozen(slots=True)
class Found:
    """Dependence that no option named: the columns that name a repeated `event`, and the `dates`
    within which errors move together. It counts for intervals and tests alone."""

    event: tuple[str, ...] = ()
    dates: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.event if self.dates is None else (*self.event, self.dates)


@frozen(slots=True)
class Roles:
    """`outcome` is a column, an expression, a map of 0/1 columns, or None for count rows."""

    forecasters: tuple[Forecaster, ...]
    categories: tuple[str, ...] | None
    outcome: str | Named | None
    counts: tuple[str, str] | None
    threshold: Threshold | None
    baseline: BaselineRole
    single: dict[str, str]
    keys: dict[str, tuple[str, ...]]
    columns: tuple[str, ...]
    numeric: tuple[str, ...]
    found: Found = Found()

    def having(self, found: Found) -> "Roles":
        columns = tuple(dict.fromkeys([*self.columns, *found.columns]))
        return replace(self, found=found, columns=columns)

    def kinds(self, options: Options) -> dict[str, Kind]:
        """Of each forecaster's columns."""
        return {one.name: kind_of(one, self.categories, options) for one in self.forecasters}

    def scored_kinds(self, options: Options) -> dict[str, Kind]:
        """An outcome such as `rain > 10` makes them probabilities of that event."""
        kinds = self.kinds(options)
        return {
            name: kind.at_threshold()[0] if self.threshold else kind for name, kind in kinds.items()
        }


def settle(source: Source, options: Options) -> Roles:
    options.check_combination()
    options = _with_plain_headers(source, options)
    forecasters, categories = forecasters_of(source, options)
    single = {
        role: source.column(given, flag_name(role))
        for role in ("events", "total", "weight", "follow_up", "time", "issued", "resolved")
        if (given := getattr(options, role))
    }
    wanted = {"by": options.by, "id": options.id, "cluster": options.cluster}
    wanted["forecaster"] = (options.forecaster,) if options.forecaster else ()
    keys = {
        role: tuple(dict.fromkeys(map(partial(source.column, option=flag_name(role)), given)))
        for role, given in wanted.items()
        if given
    }
    counts = (single["events"], single["total"]) if options.events else None
    _check_kind(options, len(forecasters), categories)
    outcome, outcome_columns = outcome_role(source, options, categories)
    threshold = None
    if options.is_numeric and isinstance(outcome, str):
        threshold = Threshold.of(source, outcome)
    if threshold and options.fair:
        raise InputError(
            "For the fair Brier score, give a number as --outcome, with --threshold.",
            code="option_needed",
            option="threshold",
        )
    baseline = baseline_role(source, options, forecasters, categories)
    kinds = [kind_of(one, categories, options) for one in forecasters]
    kinds = [kind.at_threshold()[0] for kind in kinds] if threshold else kinds
    if baseline.numbers:
        kinds[0].baseline_numbers(baseline.numbers, options)

    forecast_columns = [column for one in forecasters for column in one.columns]
    if isinstance(outcome, str) and outcome in forecast_columns:
        raise InputError(
            f"{quoted(outcome)} is named as both a forecast and the outcome.", code="option_clash"
        )
    measured = [
        single[role] for role in ("events", "total", "weight", "follow_up") if role in single
    ]
    numeric = [*forecast_columns, *measured, *baseline.columns]
    columns = [*numeric, *outcome_columns, *single.values(), *sum(keys.values(), ())]
    if options.where:
        columns += source.expression_columns(options.where, "--where")
    unique = tuple(dict.fromkeys(columns)), tuple(dict.fromkeys(numeric))
    return Roles(
        forecasters, categories, outcome, counts, threshold, baseline, single, keys, *unique
    )


def _check_kind(options: Options, forecasters: int, categories: tuple[str, ...] | None) -> None:
    if options.forecaster and forecasters > 1:
        raise InputError(
            "A long table (--forecaster) has one forecast a row; several were named.",
            code="option_clash",
            option="forecaster",
        )
    if options.bin_means and not options.events:
        raise InputError(
            "--bin-means needs count rows: give --events and --total.",
            code="option_needed",
            option="events",
        )
    if categories and (options.events or options.positive):
        which = "--events" if options.events else "--positive"
        raise InputError(
            f"{which} is for forecasts of one event, but categories were named.",
            code="option_clash",
        )
    if not categories and (options.ordered or options.halve):
        which = "--ordered" if options.ordered else "--halve"
        raise InputError(
            f"{which} needs categories, as in --prob low=p1,mid=p2,high=p3.",
            code="option_needed",
            option="prob",
        )


def _with_plain_headers(source: Source, options: Options) -> Options:
    """Fill in the roles that were not given and that one header alone can mean."""
    if not options.names_forecasts:
        options = replace(options, prob=(plain_header(source, "--prob", "probabilities"),))
    if options.outcome or options.events:
        return options
    events, total = (names.recognised(source, role) for role in ("--events", "--total"))
    if len(events) == len(total) == 1 and not options.follow_up:
        if outcomes := names.recognised(source, "--outcome"):
            raise InputError(
                f"{source.name} could hold single rows or count rows. Say which: "
                f"--outcome {names.typed(outcomes[0])}, or "
                f"--events {names.typed(events[0])} --total {names.typed(total[0])}.",
                code="ambiguous",
                option="outcome",
            )
        return replace(options, events=events[0], total=total[0])
    return replace(options, outcome=plain_header(source, "--outcome", "outcomes"))


def outcome_role(
    source: Source, options: Options, categories: tuple[str, ...] | None
) -> tuple[str | Named | None, tuple[str, ...]]:
    """The outcome's role, and the columns that it reads."""
    given = options.outcome
    if given is None:
        return None, ()
    if not is_map(source, given):
        text = names.as_text(given)
        return source.find(text) or text, source.expression_columns(text, "--outcome")
    marks = names.named(source, given, "--outcome")
    if {*map(label_key, marks.labels or ())} != {*map(label_key, categories or ())}:
        raise InputError(
            f"--outcome names the categories {listed(map(quoted, marks.labels or ()))}, but the "
            f"forecasts have {listed(map(quoted, categories or ())) or 'none'}. They must match.",
            code="other_categories",
            option="outcome",
        )
    return marks, marks.columns
