# Written by docs/make_reference.py, for editors and type checkers. Do not edit.
"""Score, compare, audit and monitor probability forecasts."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from os import PathLike
from typing import Any, Literal, TypedDict, type_check_only

from brierly.version import __version__ as __version__
from brierly.correction import Correction as Correction
from brierly.errors import InputError as InputError
from brierly.journal.api import Journal as Journal
from brierly.metrics import auc as auc
from brierly.metrics import brier as brier
from brierly.metrics import crps as crps
from brierly.metrics import decompose as decompose
from brierly.metrics import log_loss as log_loss
from brierly.metrics import rps as rps
from brierly.metrics import wis as wis
from brierly.plan.record import Plan as Plan
from brierly.results.audit import AuditResult
from brierly.results.compare import CompareResult
from brierly.results.monitor import MonitorResult
from brierly.results.rank import RankResult
from brierly.results.recalibrate import RecalibrateResult
from brierly.results.score import ScoreResult
from brierly.summary import Summary as _Summary

__all__ = ['InputError', '__version__', 'Correction', 'Journal', 'Plan', 'Summary', 'auc', 'audit', 'brier', 'compare', 'crps', 'decompose', 'draft_plan', 'log_loss', 'monitor', 'rank', 'recalibrate', 'rps', 'score', 'wis']

@type_check_only
class ApplyTableKeywords(TypedDict, total=False):
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None
    """The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one."""
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None
    """Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`."""
    percent: bool
    """Bare probabilities run from 0 to 100."""
    logits: bool
    """The values of `prob` are logits."""
    forecaster: str | None
    """Long tables: the column that says who forecast."""
    id: str | Iterable[str] | None
    """The column that names the question or case. Give a list if that takes several."""
    issued: str | None
    """When the forecast was made."""
    plan: str | PathLike[str] | Plan | None
    """A worksheet file that holds these options."""
    long: str | None
    """Each row holds one category, level or member, and this column says which."""
    missing: str | float | Iterable[str | float] | None
    """A further marker for an empty cell, such as ? or -999."""
    sheet: str | None
    """The workbook's sheet."""
    encoding: str | None
    """The text encoding, if not UTF-8, such as cp1252."""
    separator: str | None
    """The character between cells."""
    decimal: Literal[".", ","] | None
    """The decimal mark."""

class Summary(_Summary):
    """Sums from which `score`'s result follows, in memory that does not grow with the rows.

    The options are those of `score`, less any that needs to see rows together. Summaries with the
    same options add up with `+`.

    Parameters:
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        act_at: A probability at or above which one acts: gives sensitivity, specificity, predictive values and net benefit.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.

    References:
        docs/large-files.md

    Examples:
        >>> import brierly
        >>> here, there = brierly.Summary(prob="p"), brierly.Summary(prob="p")
        >>> here.update({"p": [0.7, 0.7], "y": [1, 0]}) + there.update({"p": [0.4], "y": [0]})
        <brierly.Summary of 3 rows>
    """

    def __init__(
        self,
        *,
        prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
        odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
        outcome: str | Mapping[Any, str] | None = None,
        positive: str | float | None = None,
        void: str | float | Iterable[str | float] | None = None,
        ordered: bool = False,
        percent: bool = False,
        logits: bool = False,
        events: str | None = None,
        total: str | None = None,
        where: str | None = None,
        by: str | Iterable[str] | None = None,
        weight: str | None = None,
        forecaster: str | None = None,
        independent: bool = False,
        baseline: str | float | Mapping[Any, Any] | None = None,
        lookback: str | timedelta | float | None = None,
        prior: float = 20,
        bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
        act_at: float | Iterable[float] | None = None,
        halve: bool = False,
        level: float = 0.95,
        simulations: int | None = None,
        seed: int = 0,
        query: str | None = None,
        missing: str | float | Iterable[str | float] | None = None,
        real: float | Iterable[float] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
    ) -> None: ...

def audit(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    bin_means: bool = False,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    act_at: float | Iterable[float] | None = None,
    halve: bool = False,
    level: float = 0.95,
    bootstrap: int = 0,
    simulations: int | None = None,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    data_as_of: str | None = None,
    training: Any = None,
    holdout_from: str | date | float | None = None,
) -> AuditResult:
    """Check an evaluation for late forecasts, leakage, duplicates, gaps and too little data.

    `training` may be any source.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        bin_means: Count rows hold a bin's mean probability; `bins` gives the edges, if known.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        act_at: A probability at or above which one acts: gives sensitivity, specificity, predictive values and net benefit.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        bootstrap: Take intervals from this many resamples; 0 uses the closed form. Default: 0.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        data_as_of: The column that dates each forecast's newest input. Checked against `issued`.
        training: A file of the data that the model was fitted on, matched on `id`.
        holdout_from: The date on which the holdout starts. Checked against `time`, or else `issued`.

    Returns:
        A result with `findings`. `failed` is true on any error, and `table("faults")` has the rows.

    References:
        docs/audit.md and docs/methods/auditing.md

    Examples:
        >>> import brierly
        >>> twice = {"case": ["a", "b", "a"], "p": [0.7, 0.4, 0.7], "y": [1, 0, 1]}
        >>> brierly.audit(twice, id="case").findings[0].code
        'duplicate'
    """

def compare(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    crowd: Literal["mean", "median"] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    act_at: float | Iterable[float] | None = None,
    halve: bool = False,
    level: float = 0.95,
    bootstrap: int = 0,
    simulations: int | None = None,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    batch_rows: int | None = None,
    scheduler: Any = None,
    only: str | float | Iterable[str | float] | None = None,
) -> CompareResult:
    """Compare forecasters on the events that they share: paired differences and a verdict.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        crowd: Add a forecaster called "crowd": the mean or median of all standing forecasts. With `baseline` crowd, each is measured against the crowd of the others.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        act_at: A probability at or above which one acts: gives sensitivity, specificity, predictive values and net benefit.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        bootstrap: Take intervals from this many resamples; 0 uses the closed form. Default: 0.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        batch_rows: Read this many rows at a time. Large files are read in batches without it.
        scheduler: Run the batches on the Dask scheduler at this address.
        only: Long tables: compare just these forecasters, in this order. Give a list for several.

    Returns:
        A result whose `pairs` has each difference in score, a's less b's, with its interval.

    References:
        docs/compare.md and docs/methods/comparing.md

    Examples:
        >>> import brierly
        >>> table = {"a": [0.1, 0.9, 0.4], "b": [0.2, 0.8, None], "y": [0, 1, 1]}
        >>> round(brierly.compare(table, prob=["a", "b"]).pairs[0].difference.value, 3)
        -0.03
    """

def draft_plan(
    source: Any,
    *,
    to: str | os.PathLike[str] | None = None,
    force: bool = False,
    event: str | None = None,
    time_horizon: str | float | None = None,
    availability: str | None = None,
    sample: str | None = None,
    eligibility: str | None = None,
    holdout: str | None = None,
    scale: Literal["0-1", "0-2"] | None = None,
    counts: str | None = None,
    sample_rows: int | None = None,
    sample_sha256: str | None = None,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    bin_means: bool = False,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    act_at: float | Iterable[float] | None = None,
    halve: bool = False,
    level: float = 0.95,
    bootstrap: int = 0,
    simulations: int | None = None,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    data_as_of: str | None = None,
    training: Any = None,
    holdout_from: str | date | float | None = None,
) -> Plan:
    """Draft the plan that fixes an evaluation in advance. Nothing is scored.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        to: A file to write it to.
        force: Replace that file if it exists.
        event: In words, the event that is coded 1.
        time_horizon: How far ahead the forecasts look. One that starts with a span, such as 7 days or 5 years, is checked against the data.
        availability: When the forecasts were available, and from which inputs.
        sample: The validation sample: who or what, where and when.
        eligibility: The rule by which a case entered the sample.
        holdout: How the sample was kept apart from the data that the model was fitted on.
        scale: The scale of the Brier score: 0-1 or 0-2.
        counts: For count rows: why every case in a row had exactly that row's probability.
        sample_rows: How many rows the data must have.
        sample_sha256: The digest that the data must have.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        bin_means: Count rows hold a bin's mean probability; `bins` gives the edges, if known.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        act_at: A probability at or above which one acts: gives sensitivity, specificity, predictive values and net benefit.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        bootstrap: Take intervals from this many resamples; 0 uses the closed form. Default: 0.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        data_as_of: The column that dates each forecast's newest input. Checked against `issued`.
        training: A file of the data that the model was fitted on, matched on `id`.
        holdout_from: The date on which the holdout starts. Checked against `time`, or else `issued`.

    Returns:
        The plan, which every verb takes as `plan`.

    References:
        docs/audit.md and docs/formats/plan.md

    Examples:
        >>> import brierly
        >>> brierly.draft_plan({"p": [0.7, 0.4], "y": [1, 0]}, event="Rain by noon").options["prob"]
        ('p',)
    """

def monitor(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    halve: bool = False,
    level: float = 0.95,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    window: int | str | timedelta = 200,
    every: str | timedelta | float = 1.0,
    calibration_window: int | str | timedelta = 1000,
    false_alarm_rate: float = 0.05,
    per_group: bool = False,
    grace: str | timedelta | float = 7.0,
    since: str | date | float | None = None,
    seen: str | PathLike[str] | None = None,
    notify: str | Iterable[str] | None = None,
) -> MonitorResult:
    """Watch forecasts over time: rolling skill per group, and alerts with a false-alarm rate.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: past (earlier outcomes in the group; the default), a number or a column.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        window: Score the last N forecasts, or a span such as 90d. Default: 200.
        every: Days between rolling scores; or day, or week. Default: 1.
        calibration_window: The last N forecasts, or the span, for calibration by bin. Default: 1000.
        false_alarm_rate: The most that the chance of any false alert may be, over 4,000 forecasts per group. Default: 0.05.
        per_group: Hold that rate for each group and forecaster, not for the whole run: alerts come sooner, and more are false.
        grace: Days for which an outcome may be overdue before it is late. Default: 7.
        since: Report only alerts that fired after this date.
        seen: Report only alerts that are not in this file, and add them to it. For cron.
        notify: Send the reported alerts to this Apprise URL, or to the one in env:NAME. Give a list for several.

    Returns:
        A result with `rolling` scores and `alerts`. `failed` is true if there is an alert.

    References:
        docs/monitor.md and docs/methods/monitoring.md

    Examples:
        >>> import brierly
        >>> rows = {"day": range(400), "p": [0.9] * 400, "y": [0, 1] * 200}
        >>> [alert.kind for alert in brierly.monitor(rows).alerts]
        ['standing_fault']
    """

def rank(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | None = None,
    crowd: Literal["mean", "median"] | None = None,
    halve: bool = False,
    level: float = 0.95,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    min_questions: int | None = None,
    rule: Literal["brier", "log_loss", "rps"] | None = None,
) -> RankResult:
    """Rank forecasters by the score that each would have on the average question.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: A forecaster. Adds each one's relative skill against it, as forecast hubs publish.
        crowd: Add a forecaster called "crowd": the mean or median of all standing forecasts. With `baseline` crowd, each is measured against the crowd of the others.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        min_questions: Rank only those with this many questions that someone else answered too. Default: a third of the median, kept between 2 and 10 (with `cluster`, ten clusters' worth).
        rule: The score to rank by: brier (the default), log_loss, or rps with `ordered`.

    Returns:
        A result whose `ranking` has each forecaster's raw and adjusted score, the best first.

    References:
        docs/rank.md and docs/methods/ranking.md

    Examples:
        >>> import brierly
        >>> table = {"a": [0.6, 0.4, 0.7], "b": [0.9, 0.1, None], "y": [1, 0, 1]}
        >>> [place.forecaster for place in brierly.rank(table, prob=["a", "b"]).ranking]
        ['b', 'a']
    """

def recalibrate(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    halve: bool = False,
    level: float = 0.95,
    bootstrap: int = 0,
    simulations: int | None = None,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    method: Literal["logistic", "intercept", "beta", "isotonic", "temperature"] | None = None,
    holdout_from: str | date | float | None = None,
    fit_on: Any = None,
    folds: int | None = None,
) -> RecalibrateResult:
    """Fit a correction, and judge it on cases that it was not fitted on.

    `fit_on` may be any source.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        bootstrap: Take intervals from this many resamples; 0 uses the closed form. Default: 0.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        method: logistic (intercept and slope; the default), intercept, beta, isotonic, or temperature (for categories).
        holdout_from: Fit on what was settled before this date, and judge on forecasts from it on. With times, the default is the middle one.
        fit_on: Fit on this other file, which is read with the same options.
        folds: Judge each of this many folds with a correction fitted on the rest. Without times, the default is 10.

    Returns:
        A result whose `gains` say whether it helped, and whose `correction` can be saved or
        applied.

    References:
        docs/recalibrate.md and docs/methods/recalibration.md

    Examples:
        >>> import brierly
        >>> too_bold = {"p": [0.9] * 100 + [0.1] * 100, "y": [1] * 70 + [0] * 100 + [1] * 30}
        >>> brierly.recalibrate(too_bold).correction.apply([0.9, 0.1]).round(1)
        array([0.7, 0.3])
    """

def score(
    source: Any,
    *,
    prob: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    odds: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    outcome: str | Mapping[Any, str] | None = None,
    positive: str | float | None = None,
    void: str | float | Iterable[str | float] | None = None,
    ordered: bool = False,
    percent: bool = False,
    logits: bool = False,
    events: str | None = None,
    total: str | None = None,
    bin_means: bool = False,
    where: str | None = None,
    by: str | Iterable[str] | None = None,
    weight: str | None = None,
    forecaster: str | None = None,
    id: str | Iterable[str] | None = None,
    cluster: str | Iterable[str] | None = None,
    independent: bool = False,
    time: str | None = None,
    issued: str | None = None,
    resolved: str | None = None,
    as_of: str | date | float | None = None,
    updates: Literal["all", "first", "last", "average", "active"] | None = None,
    lead: str | timedelta | float | None = None,
    follow_up: str | None = None,
    horizon: float | Iterable[float] | None = None,
    competing: str | float | Iterable[str | float] | None = None,
    members: str | Iterable[str] | None = None,
    mean: str | Iterable[str] | None = None,
    sd: str | Iterable[str] | None = None,
    quantiles: str | Mapping[Any, Any] | Iterable[str | Mapping[Any, Any]] | None = None,
    log_scale: bool = False,
    fair: bool = False,
    baseline: str | float | Mapping[Any, Any] | None = None,
    crowd: Literal["mean", "median"] | None = None,
    lookback: str | timedelta | float | None = None,
    prior: float = 20,
    bins: int | Iterable[float] | Literal["auto", "exact"] = 'auto',
    act_at: float | Iterable[float] | None = None,
    halve: bool = False,
    level: float = 0.95,
    bootstrap: int = 0,
    simulations: int | None = None,
    seed: int = 0,
    plan: str | PathLike[str] | Plan | None = None,
    truth: Any = None,
    on: str | Iterable[str] | None = None,
    long: str | None = None,
    output_type: Literal["quantile", "sample", "pmf"] | None = None,
    query: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    real: float | Iterable[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    batch_rows: int | None = None,
    scheduler: Any = None,
    threshold: float | Iterable[float] | None = None,
) -> ScoreResult:
    """Score forecasts: Brier score, skill, log loss, AUC and calibration, with intervals.

    Parameters:
        source: A path, a glob, a list of paths, a journal, a Polars, pandas or Arrow table, an
            xarray Dataset, or a dict of arrays.
        prob: The column of probabilities. For categories: LABEL=COLUMN for each outcome, as in H=home,D=draw,A=away; or home,draw,away; or "p_*". Give a list for several forecasters; NAME: in front names one.
        odds: Odds per category, as H=B365H,D=B365D,A=B365A: decimal, American or fractional. The margin is removed in proportion. Give a list like `prob`.
        outcome: What happened: a column, a map of 0/1 columns, or an expression such as "obs > 0.2" or "sign(home - away)".
        positive: Which outcome is the event. Not needed for 1/0, true/false, yes/no or y/n.
        void: An outcome that means annulled.
        ordered: The categories form a scale, in the order written. Adds the RPS.
        percent: Bare probabilities run from 0 to 100.
        logits: The values of `prob` are logits.
        events: Count rows: the column of cases with the event.
        total: Count rows: the column of all cases.
        bin_means: Count rows hold a bin's mean probability; `bins` gives the edges, if known.
        where: Keep only these rows, as in "season >= 2020".
        by: Also give results per value of this column.
        weight: The column of importance weights.
        forecaster: Long tables: the column that says who forecast.
        id: The column that names the question or case. Give a list if that takes several.
        cluster: Rows that share this value are not independent. Defaults to `id`.
        independent: Do not look for rows that repeat an event, or whose errors move together in time.
        time: When the event takes place or is due. Intervals then allow for serial dependence.
        issued: When the forecast was made.
        resolved: When the outcome became known.
        as_of: The date taken as today, or "today". Defaults to the last date with an outcome.
        updates: With several forecasts of one id: all (default for files), first, last, average over the question's time, or active: over each forecaster's own time (default for journals).
        lead: Score the forecast that stood this long before `time`, such as 7d.
        follow_up: The column of follow-up times; `outcome` says whether they ended in the event.
        horizon: How far ahead the risk looks, in the units of `follow_up`. Give a list with one `prob` for each.
        competing: An outcome that rules the event out, such as another cause.
        members: The columns of an ensemble, as "rainfc.*" or a,b,c. Give a list for several.
        mean: The column of a normal forecast's mean.
        sd: The column of its standard deviation.
        quantiles: LEVEL=COLUMN for each quantile, as in 0.05=lo,0.5=mid,0.95=hi; or "q*", where the star stands for the level. Give a list like `prob`.
        log_scale: Score log(1 + x) of forecasts and outcomes, as forecast hubs do.
        fair: Use the fair CRPS, which allows for ensemble size.
        baseline: What skill is measured against: sample (this data's rate; the default), past (earlier outcomes in the group), a number, columns of probabilities or odds, or a forecaster.
        crowd: Add a forecaster called "crowd": the mean or median of all standing forecasts. With `baseline` crowd, each is measured against the crowd of the others.
        lookback: How far back the past baseline looks, such as 365d. Default: all.
        prior: A new group's past baseline starts with this many cases at the overall past rate. Default: 20.
        bins: A count, edges such as 0,0.1,0.5,1, exact for one bin per probability, or auto: tenths, with finer bins under 10% where most forecasts are that low. Default: auto.
        act_at: A probability at or above which one acts: gives sensitivity, specificity, predictive values and net benefit.
        halve: Halve the Brier score of categories, to run from 0 to 1.
        level: The level of intervals and tests. Default: 0.95.
        bootstrap: Take intervals from this many resamples; 0 uses the closed form. Default: 0.
        simulations: Draws for the calibration test of every result; 0 skips it. Default: 499 or more, unless there are many results.
        seed: The seed of all random draws. Default: 0.
        plan: A worksheet file that holds these options.
        truth: A second source, which holds the outcomes and perhaps times and groups.
        on: The column that joins the two, as KEY or OURS=THEIRS. Defaults to `id`.
        long: Each row holds one category, level or member, and this column says which.
        output_type: Of a hub's folder: quantile (the default), sample or pmf.
        query: The SQL that reads a SQLite file, or a database given by its URL.
        missing: A further marker for an empty cell, such as ? or -999.
        real: A true value that looks like a marker for an empty cell, such as -999.
        sheet: The workbook's sheet.
        encoding: The text encoding, if not UTF-8, such as cp1252.
        separator: The character between cells.
        decimal: The decimal mark.
        date_order: Whether 01/02/2026 is dmy or mdy.
        batch_rows: Read this many rows at a time. Large files are read in batches without it.
        scheduler: Run the batches on the Dask scheduler at this address.
        threshold: Also score the probability of more than this value.

    Returns:
        A result whose `results` has an entry for each forecaster and group, the overall ones first.

    References:
        docs/score.md and docs/methods/scoring.md

    Examples:
        >>> import brierly
        >>> result = brierly.score({"p": [0.7, 0.7, 0.4, 0.4], "y": [1, 0, 0, 1]})
        >>> round(result.results[0].brier.value, 6)
        0.275
    """
