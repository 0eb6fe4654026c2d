"""The options that mean the same in every verb."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options import parse, takes
from brierly.options.declare import Holds, OptionSet, declared, flag_name, option
from brierly.options.takes import Takes

FORECASTS, ROWS, TIMES = "Forecasts and outcomes", "Rows and groups", "Times"
CENSORING, NUMERIC = "Censored outcomes", "Numeric outcomes"
EVALUATION, FILE = "Evaluation", "Reading the file"
LAYOUT = "Joins, long tables, hubs and databases"

MOST_DRAWS = 100_000

_NEEDS_ID = {"id": "the column that says what was forecast"}
_NEEDS_FOLLOW_UP = {"follow_up": "the column of follow-up times"}
_OF_PROBABILITIES = "prob odds positive percent ordered"


def _resamples(value: object) -> int:
    return 0 if value in (0, "0") else parse.whole(20, MOST_DRAWS)(value)


@frozen(slots=True)
class Obstacle:
    """An option that stands in the way. It prints as it would be typed."""

    option: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{flag_name(self.option)} {self.detail}".rstrip()


@frozen(kw_only=True)
class Options(OptionSet):
    # Whether a column of times is looked for, where none is named.
    needs_time: ClassVar[bool] = False

    # The facts of an option share a line, which the formatter would give each its own.
    # fmt: off
    prob: tuple[parse.Columns, ...] = option(
        FORECASTS,
        "The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in "
        'H=home,D=draw,A=away; or home,draw,away; or "p_*". Repeat it for several forecasters; '
        "NAME: in front names one.",
        takes.COLUMNS, (), label="Probabilities", holds="probabilities",
    )
    odds: tuple[parse.Columns, ...] = option(
        FORECASTS,
        "Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The "
        "margin is removed in proportion. Repeats like --prob.",
        takes.COLUMNS, (), holds="probabilities",
    )
    outcome: parse.Columns | None = option(
        FORECASTS,
        'What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or '
        '"sign(home - away)".',
        takes.OUTCOME, holds="outcomes",
    )
    positive: str | None = option(
        FORECASTS, "Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.",
        takes.LABEL, label="Which outcome is the event",
    )
    void: tuple[str, ...] = option(
        FORECASTS, "An outcome that means annulled.",
        takes.LABEL, (), label="Annulled outcomes", any_order=True,
    )
    ordered: bool = option(
        FORECASTS, "The categories form a scale, in the order written. Adds the RPS.",
        default=False, label="Ordered categories",
    )
    percent: bool = option(
        FORECASTS, "Bare probabilities run from 0 to 100.",
        default=False, label="Percentages without a % sign",
    )
    logits: bool = option(
        FORECASTS, "The values of --prob are logits.",
        default=False, clashes="percent odds members mean quantiles bin_means",
    )
    events: str | None = option(
        FORECASTS, "Count rows: the column of cases with the event.",
        takes.COLUMN, holds="outcomes", needs={"total": "count rows need both"},
        clashes="outcome positive follow_up odds members mean lead",
    )
    total: str | None = option(
        FORECASTS, "Count rows: the column of all cases.",
        takes.COLUMN, holds="outcomes", needs={"events": "count rows need both"},
    )
    bin_means: bool = option(
        FORECASTS, "Count rows hold a bin's mean probability; --bins gives the edges, if known.",
        default=False, clashes="weight", all_rows=True,
    )

    where: str | None = option(
        ROWS, 'Keep only these rows, as in "season >= 2020".', takes.CONDITION, label="Filter"
    )
    by: tuple[str, ...] = option(
        ROWS, "Also give results per value of this column.",
        takes.COLUMN, (), label="Group by", any_order=True,
    )
    weight: str | None = option(ROWS, "The column of importance weights.", takes.COLUMN)
    forecaster: str | None = option(
        ROWS, "Long tables: the column that says who forecast.", takes.COLUMN
    )
    id: tuple[str, ...] = option(
        ROWS, "The column that names the question or case. Repeat it if that takes several.",
        takes.COLUMN, (), label="What was forecast", in_summary=False, any_order=True,
    )
    cluster: tuple[str, ...] = option(
        ROWS, "Rows that share this value are not independent. Defaults to --id.",
        takes.COLUMN, (), in_summary=False, any_order=True,
    )
    independent: bool = option(
        ROWS, "Do not look for rows that repeat an event, or whose errors move together in time.",
        takes.FLAG, False,
    )

    time: str | None = option(
        TIMES, "When the event takes place or is due. Intervals then allow for serial dependence.",
        takes.COLUMN, label="Time of the event", in_summary=False,
    )
    issued: str | None = option(
        TIMES, "When the forecast was made.", takes.COLUMN, in_summary=False
    )
    resolved: str | None = option(
        TIMES, "When the outcome became known.", takes.COLUMN, in_summary=False
    )
    as_of: str | None = option(
        TIMES, 'The date taken as today, or "today". Defaults to the last date with an outcome.',
        takes.DATE, needs={"time issued resolved": "a column of times to compare it with"},
    )
    updates: str | None = option(
        TIMES,
        "With several forecasts of one id: all (default for files), first, last, average over "
        "the question's time, or active: over each forecaster's own time (default for journals).",
        takes.one_of("all", "first", "last", "average", "active",
                     words=("All", "First", "Last", "Average over time", "Average since joining")),
        needs=_NEEDS_ID,
        all_rows=("first", "last"),
    )
    lead: float | None = option(
        TIMES, "Score the forecast that stood this long before --time, such as 7d.",
        takes.SPAN,
        needs={
            **_NEEDS_ID,
            "issued": "the column that says when each forecast was made",
            "time": "the column that says when each event is due",
        },
        clashes="updates", all_rows=True,
    )

    follow_up: str | None = option(
        CENSORING, "The column of follow-up times; --outcome says whether they ended in the event.",
        takes.COLUMN, label="Follow-up time",
        needs={"horizon": "the time by which the event was forecast"},
        clashes="odds members mean ordered", all_rows=True,
    )
    horizon: tuple[float, ...] = option(
        CENSORING,
        "How far ahead the risk looks, in the units of --follow-up. Repeat it with one --prob "
        "for each.",
        takes.number(parse.positive), (), needs=_NEEDS_FOLLOW_UP,
    )
    competing: tuple[str, ...] = option(
        CENSORING, "An outcome that rules the event out, such as another cause.",
        takes.LABEL, (), label="Competing outcomes", needs=_NEEDS_FOLLOW_UP, any_order=True,
    )

    members: tuple[str, ...] = option(
        NUMERIC, 'The columns of an ensemble, as "rainfc.*" or a,b,c. Repeats.',
        takes.COLUMN_LIST, (), holds="numbers", clashes=_OF_PROBABILITIES, in_summary=False,
    )
    mean: tuple[str, ...] = option(
        NUMERIC, "The column of a normal forecast's mean.",
        takes.COLUMN, (), holds="numbers", clashes=_OF_PROBABILITIES, in_summary=False,
    )
    sd: tuple[str, ...] = option(
        NUMERIC, "The column of its standard deviation.",
        takes.COLUMN, (), label="Standard deviation", in_summary=False,
    )
    quantiles: tuple[parse.Columns, ...] = option(
        NUMERIC,
        'LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star '
        "stands for the level. Repeats like --prob.",
        takes.COLUMNS, (), holds="numbers", in_summary=False,
        clashes=f"{_OF_PROBABILITIES} members mean events follow_up",
    )
    log_scale: bool = option(
        NUMERIC, "Score log(1 + x) of forecasts and outcomes, as forecast hubs do.",
        default=False, needs={"quantiles members mean": "it is for forecasts of a number"},
    )
    fair: bool = option(
        NUMERIC, "Use the fair CRPS, which allows for ensemble size.",
        default=False, needs={"members": "only an ensemble has a fair CRPS"},
    )

    baseline: parse.Columns | None = option(
        EVALUATION,
        "What skill is measured against: sample (this data's rate; the default), past (earlier "
        "outcomes in the group), a number, columns of probabilities or odds, or a forecaster.",
        takes.BASELINE, all_rows=("past",),
    )
    crowd: str | None = option(
        EVALUATION,
        'Add a forecaster called "crowd": the mean or median of all standing forecasts. With '
        "--baseline crowd, each is measured against the crowd of the others.",
        takes.one_of("mean", "median"), clashes="members mean bin_means", all_rows=True,
    )
    lookback: float | None = option(
        EVALUATION, "How far back the past baseline looks, such as 365d. Default: all.", takes.SPAN
    )
    prior: float = option(
        EVALUATION,
        "A new group's past baseline starts with this many cases at the overall past rate.",
        takes.number(parse.positive), 20,
    )
    bins: parse.Bins = option(
        EVALUATION,
        "A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, "
        "with finer bins under 10% where most forecasts are that low.",
        Takes("value", parse.bins, 'int | Iterable[float] | Literal["auto", "exact"]'), "auto",
        all_rows=("exact",),
    )
    act_at: tuple[float, ...] = option(
        EVALUATION,
        "A probability at or above which one acts: gives sensitivity, specificity, predictive "
        "values and net benefit.",
        takes.number(parse.cut_off), (), label="Act at a probability of", clashes="bin_means",
        any_order=True,
    )
    halve: bool = option(
        EVALUATION, "Halve the Brier score of categories, to run from 0 to 1.", default=False
    )
    level: float = option(
        EVALUATION, "The level of intervals and tests.", takes.number(parse.share), 0.95
    )
    bootstrap: int = option(
        EVALUATION, "Take intervals from this many resamples; 0 uses the closed form.",
        Takes("count", _resamples, "int"), 0, all_rows=True,
    )
    simulations: int | None = option(
        EVALUATION,
        "Draws for the calibration test of every result; 0 skips it. Default: 499 or more, "
        "unless there are many results.",
        takes.count(0, MOST_DRAWS),
    )
    seed: int = option(EVALUATION, "The seed of all random draws.", takes.count(0, 2**63 - 1), 0)
    plan: str | None = option(
        EVALUATION, "A worksheet file that holds these options.",
        Takes("file", parse.text, "str | PathLike[str] | Plan"), in_summary=False,
    )

    truth: str | parse.InMemory | None = option(
        LAYOUT, "A second source, which holds the outcomes and perhaps times and groups.",
        Takes("file", parse.source, "Any"), label="File of outcomes", in_summary=False,
    )
    on: tuple[str, ...] = option(
        LAYOUT, "The column that joins the two, as KEY or OURS=THEIRS. Defaults to --id.",
        takes.COLUMN, (), label="Joined by", needs={"truth": "the source of the outcomes"},
        any_order=True,
    )
    long: str | None = option(
        LAYOUT, "Each row holds one category, level or member, and this column says which.",
        takes.COLUMN, label="Category, level or member of each row", clashes="events follow_up",
        in_summary=False,
    )
    output_type: str | None = option(
        LAYOUT, "Of a hub's folder: quantile (the default), sample or pmf.",
        takes.one_of("quantile", "sample", "pmf"), remote=False, in_summary=False,
    )
    query: str | None = option(
        LAYOUT, "The SQL that reads a SQLite file, or a database given by its URL.", remote=False
    )

    missing: tuple[str, ...] = option(
        FILE, "A further marker for an empty cell, such as ? or -999.",
        takes.LABEL, (), label="Markers of an empty cell", any_order=True,
    )
    real: tuple[float, ...] = option(
        FILE, "A true value that looks like a marker for an empty cell, such as -999.",
        takes.number(), (), label="True values that look like markers", any_order=True,
    )
    sheet: str | None = option(FILE, "The workbook's sheet.", Takes("value", parse.text, "str"))
    encoding: str | None = option(
        FILE, "The text encoding, if not UTF-8, such as cp1252.", remote=True
    )
    separator: str | None = option(FILE, "The character between cells.", remote=True)
    decimal: str | None = option(
        FILE, "The decimal mark.",
        takes.one_of(".", ",", words=("Point: 0.7", "Comma: 0,7")), label="Decimal mark",
    )
    date_order: str | None = option(
        FILE, "Whether 01/02/2026 is dmy or mdy.",
        takes.one_of("dmy", "mdy", words=("Day first", "Month first")),
    )
    # fmt: on

    @property
    def has_crowd(self) -> bool:
        """A plan may ask for one in a verb that has no use for it."""
        return bool(self.crowd) and "crowd" not in self.cannot_apply

    def holding(self, *what: Holds) -> list[str]:
        """The options in use whose columns hold this."""
        return [keyword for keyword, holds in self._holders if holds in what]

    @cached_property
    def _holders(self) -> list[tuple[str, Holds]]:
        known = declared(type(self)).items()
        return [(key, one.holds) for key, one in known if one.holds and getattr(self, key)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether a number is forecast."""
        return bool(self.holding("numbers"))

    @property
    def names_forecasts(self) -> bool:
        return bool(self.holding("probabilities", "numbers"))

    @property
    def averages_updates(self) -> bool:
        return self.updates in ("average", "active")

    def is_set(self, keyword: str) -> bool:
        return super().is_set(keyword) and (keyword, self.updates) != ("updates", "all")

    def check_combination(self) -> None:
        super().check_combination()
        if self.averages_updates and not self.issued:
            raise InputError(
                f"--updates {self.updates} needs --issued: when each forecast was made.",
                code="option_needed",
                option="issued",
            )
        if self.averages_updates and (self.events or self.follow_up):
            raise InputError(
                f"--updates {self.updates} cannot be used with count rows or --follow-up.",
                code="option_clash",
                option="updates",
            )
        self._check_baseline()

    def _check_baseline(self) -> None:
        if self.baseline != "past" and (unused := {"lookback", "prior"} & {*self.given}):
            message = f"{flag_name(min(unused))} needs --baseline past."
            raise InputError(message, code="option_needed", option=min(unused))
        given = self.baseline or ""
        entries = given.values() if isinstance(given, dict) else given.split(",")
        try:
            numbers = [parse.number(str(entry).rpartition("=")[2]) for entry in entries]
        except ValueError:
            return
        if not self.is_numeric:
            self.check_baseline_probabilities(numbers)

    def check_baseline_probabilities(self, numbers: Iterable[float]) -> None:
        if not all(0 <= number <= 1 for number in numbers):
            hint = ", also with --percent" if self.percent else ""
            message = f"--baseline is a probability, written as 0.3 or 30%{hint}."
            raise InputError(message, code="bad_option", option="baseline")

    @property
    def needs_all_rows(self) -> Obstacle | None:
        """The option, if any, under which a row cannot be scored without the others."""
        for keyword, one in declared(type(self)).items():
            value = getattr(self, keyword)
            if one.all_rows is True and value:
                return Obstacle(keyword)
            if isinstance(one.all_rows, tuple) and value in one.all_rows:
                return Obstacle(keyword, value)
        # Together they make later forecasts of an id updates of the earlier ones.
        return Obstacle("issued", "with --id") if self.issued and self.id else None

    @property
    def not_in_summary(self) -> Obstacle | None:
        """The option, if any, that sums cannot serve.

        Sums that forget which rows belong together would give too narrow intervals, and forecasts
        of a number need a first pass for their baseline.
        """
        known = declared(type(self)).items()
        found = (Obstacle(key) for key, one in known if not one.in_summary and getattr(self, key))
        return self.needs_all_rows or next(found, None)
