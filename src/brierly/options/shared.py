"""The options that mean the same in every verb."""

from dataclasses import dataclass
from typing import ClassVar

from brierly.options import parse
from brierly.options.declare import OptionSet, option

FORECASTS, ROWS, TIMES = "Forecasts and outcomes", "Rows and groups", "Times"
CENSORING, NUMERIC = "Censored outcomes", "Numeric outcomes"
EVALUATION, FILE = "Evaluation", "Reading the file"

MOST_DRAWS = 100_000


def _resamples(value: object) -> int:
    return 0 if value in (0, "0") else parse.whole(20, MOST_DRAWS)(value)


@dataclass(frozen=True, kw_only=True)
class Options(OptionSet):
    # Whether a column of times is looked for, where none is named.
    needs_time: ClassVar[bool] = False

    prob: tuple[parse.Columns, ...] = option(
        FORECASTS,
        "The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in "
        'H=home,D=draw,A=away; or home,draw,away; or "p_*". Repeat it for several forecasters; '
        "NAME: in front names one.",
        parse.columns,
        (),
    )
    odds: tuple[parse.Columns, ...] = option(
        FORECASTS,
        "Decimal odds per category, as H=B365H,D=B365D,A=B365A. The margin is removed in "
        "proportion. Repeats like --prob.",
        parse.columns,
        (),
    )
    outcome: parse.Columns | None = option(
        FORECASTS,
        'What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or '
        '"sign(home - away)".',
        parse.columns,
    )
    positive: str | None = option(
        FORECASTS, "Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n."
    )
    void: tuple[str, ...] = option(FORECASTS, "An outcome that means annulled.", default=())
    ordered: bool = option(
        FORECASTS, "The categories form a scale, in the order written. Adds the RPS.", default=False
    )
    percent: bool = option(FORECASTS, "Bare probabilities run from 0 to 100.", default=False)
    events: str | None = option(FORECASTS, "Count rows: the column of cases with the event.")
    total: str | None = option(FORECASTS, "Count rows: the column of all cases.")
    bin_means: bool = option(
        FORECASTS,
        "Count rows hold a bin's mean probability; --bins gives the edges.",
        default=False,
    )

    where: str | None = option(ROWS, 'Keep only these rows, as in "season >= 2020".')
    by: tuple[str, ...] = option(ROWS, "Also give results per value of this column.", default=())
    weight: str | None = option(ROWS, "The column of importance weights.")
    forecaster: str | None = option(ROWS, "Long tables: the column that says who forecast.")
    id: tuple[str, ...] = option(
        ROWS,
        "The column that names the question or case. Repeat it if that takes several.",
        default=(),
    )
    cluster: tuple[str, ...] = option(
        ROWS, "Rows that share this value are not independent. Defaults to --id.", default=()
    )

    time: str | None = option(
        TIMES, "When the event takes place or is due. Intervals then allow for serial dependence."
    )
    issued: str | None = option(TIMES, "When the forecast was made.")
    resolved: str | None = option(TIMES, "When the outcome became known.")
    as_of: str | None = option(
        TIMES, 'The date taken as today, or "today". Defaults to the last date with an outcome.'
    )
    updates: str | None = option(
        TIMES,
        "With several forecasts of one id: all (default for files), first, last, or average "
        "over time (default for journals).",
        parse.one_of("all", "first", "last", "average"),
    )
    lead: float | None = option(
        TIMES, "Score the forecast that stood this long before --time, such as 7d.", parse.days
    )

    follow_up: str | None = option(
        CENSORING, "The column of follow-up times; --outcome says whether they ended in the event."
    )
    horizon: tuple[float, ...] = option(
        CENSORING,
        "How far ahead the risk looks, in the units of --follow-up. Repeat it with one --prob "
        "for each.",
        parse.positive,
        (),
    )
    competing: tuple[str, ...] = option(
        CENSORING, "An outcome that rules the event out, such as another cause.", default=()
    )

    members: tuple[str, ...] = option(
        NUMERIC, 'The columns of an ensemble, as "rainfc.*" or a,b,c. Repeats.', default=()
    )
    mean: tuple[str, ...] = option(NUMERIC, "The column of a normal forecast's mean.", default=())
    sd: tuple[str, ...] = option(NUMERIC, "The column of its standard deviation.", default=())
    fair: bool = option(
        NUMERIC, "Use the fair CRPS, which allows for ensemble size.", default=False
    )

    baseline: parse.Columns | None = option(
        EVALUATION,
        "What skill is measured against: sample (this data's rate; the default), past (earlier "
        "outcomes in the group), a number or a column.",
        parse.baseline,
    )
    lookback: float | None = option(
        EVALUATION, "How far back the past baseline looks, such as 365d. Default: all.", parse.days
    )
    prior: float = option(
        EVALUATION,
        "A new group's past baseline starts with this many cases at the overall past rate.",
        parse.positive,
        20,
    )
    bins: parse.Bins = option(
        EVALUATION,
        "A count, edges such as 0,0.1,0.5,1, or exact for one bin per probability.",
        parse.bins,
        10,
    )
    halve: bool = option(
        EVALUATION, "Halve the Brier score of categories, to run from 0 to 1.", default=False
    )
    level: float = option(EVALUATION, "The level of intervals and tests.", parse.share, 0.95)
    bootstrap: int = option(
        EVALUATION,
        "Take intervals from this many resamples; 0 uses the closed form.",
        _resamples,
        0,
    )
    simulations: int | None = option(
        EVALUATION,
        "Draws for the calibration test of every result; 0 skips it. Default: 499 or more, "
        "unless there are many results.",
        parse.whole(0, MOST_DRAWS),
    )
    seed: int = option(EVALUATION, "The seed of all random draws.", parse.whole(0, 2**63 - 1), 0)
    plan: str | None = option(EVALUATION, "A worksheet file that holds these options.")

    missing: tuple[str, ...] = option(
        FILE, "A further marker for an empty cell, such as ? or -999.", default=()
    )
    sheet: str | None = option(FILE, "The workbook's sheet.")
    encoding: str | None = option(FILE, "The text encoding, if not UTF-8, such as cp1252.")
    separator: str | None = option(FILE, "The character between cells.")
    decimal: str | None = option(FILE, "The decimal mark.", parse.one_of(".", ","))
    date_order: str | None = option(
        FILE, "Whether 01/02/2026 is dmy or mdy.", parse.one_of("dmy", "mdy")
    )

    @property
    def is_numeric(self) -> bool:
        """Whether the forecasts are ensembles or normal distributions."""
        return bool(self.members or self.mean)

    @property
    def names_forecasts(self) -> bool:
        return bool(self.prob or self.odds) or self.is_numeric
