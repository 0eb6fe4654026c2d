"""Blocks and tables for those who validate a model of risk: decisions, backtests and measures."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import polars as pl

from brierly.present import entries, measures, tables, words
from brierly.present.measures import fine_percent
from brierly.present.page import Block, Figure, Heading, InReport, PageTable, Text
from brierly.results.score import Entry
from brierly.stats.calibration.bins import Bin
from brierly.stats.calibration.smooth import SmoothCurve
from brierly.stats.discrimination.decision_curve import DecisionCurve, Risks
from brierly.stats.discrimination.decisions import Decision

_MOST_IN_DETAIL = 8
# A backtest is for probabilities that are this low on average, as those of default are.
_LOW = 0.1
_SHARES = ("sensitivity", "specificity", "ppv", "npv")
_BACKTEST = {
    "Cases": words.count,
    "Events": words.count,
    "Mean said": fine_percent,
    "Rate": fine_percent,
    "Jeffreys' p": words.p_value,
}


def blocks(result: Any, most: int) -> Iterator[Block | InReport]:
    """The terminal shows only what the options or the data call for."""
    overall: Sequence[Entry] = result.overall
    yield from _backtest(result, most)
    is_score, has_decisions = result.verb == "score", bool(overall[0].decisions)
    if not is_score:
        yield from _decisions(result, most)
    if (overall[0].calibration or overall[0].top_label) and len(overall) <= _MOST_IN_DETAIL:
        # compare has a section of its own for the decision curve.
        has_chart = {
            "calibration": any(one.calibration and one.calibration.smooth for one in overall),
            "decision_curve": is_score and any(one.decision_curve for one in overall),
        }
        charts = [name for name, is_there in has_chart.items() if is_there]
        tabled = measures.side_by_side(result, overall)
        found: list[Block] = [Heading("Main measures"), *tabled]
        found += map(Figure, charts) if overall[0].calibration else ()
        yield from found if is_score and has_decisions else [InReport(found)]
    if is_score:
        yield from _decisions(result, most)


def _decisions(result: Any, most: int) -> Iterator[Block]:
    """The main measures of `score` hold these lines for a few entries."""
    every: Sequence[Entry] = result.results
    if result.verb == "score" and len(result.overall) <= _MOST_IN_DETAIL:
        every = [one for one in every if one.group]
    titles = [title for title, _ in entries.titled(every, most)]
    header = ["Sens.", "Spec.", "PPV", "NPV", "Net benefit", words.range_title(result)]
    note = "The table of decisions has every interval, and why any value is undefined."
    note += words.more(len(titles), len(every), "results")
    for found in zip(*(entry.decisions or () for entry in every[:most]), strict=True):
        rows = list(map(_decision_row, titles, found))
        yield PageTable([f"At {measures.threshold_name(found[0].threshold)}", *header], rows, note)


def _decision_row(title: str, one: Decision) -> list[str]:
    shares = (words.value(getattr(one, name), words.percent) for name in _SHARES)
    return [title, *shares, words.value(one.net_benefit), words.span(one.net_benefit)]


def _backtest(result: Any, most: int) -> Iterator[Block]:
    """For low probabilities that come in groups, or in finer bins."""
    overall: Sequence[Entry] = result.overall
    first, grouped = overall[0], [one for one in result.results if one.group]
    if not first.calibration or first.censoring or first.calibration.mean_prob >= _LOW:
        return
    bins = [one for one in first.bins or () if one.n]
    has_low_bins = len(overall) == 1 and sum(one.high <= _LOW for one in bins) > 1
    if result.verb != "score" or not (grouped or has_low_bins):
        return
    yield Heading("Backtest")
    for title, one in entries.titled(overall, _MOST_IN_DETAIL):
        if one.gini and one.gini.value is not None:
            start = f"{title}: " if len(overall) > 1 else ""
            gini, area = (measures.Measure("", found).text for found in (one.gini, one.auc))
            yield Text(f"{start}Gini {gini}; AUC {area}.")
    caveat = next(filter(None, map(measures.jeffreys_caveat, result.results)), None)
    note = "A small Jeffreys' p means that the probabilities were too low"
    note += f"; {caveat}." if caveat else "."
    # With one column of groups, they are the grades.
    if has_low_bins and not (grouped and len(grouped[0].group) == 1):
        rows = [_bin_row(result, one) for one in bins[:most]]
        yield PageTable(
            ["You said", *_BACKTEST], rows, note + words.more(len(rows), len(bins), "bins")
        )
    if grouped:
        yield _backtest_by_group(result, grouped, most, note)


def _backtest_by_group(result: Any, grouped: Sequence[Entry], most: int, note: str) -> PageTable:
    lines = [
        (title, _backtest_line(result, one)) for title, one in entries.titled(grouped, len(grouped))
    ]
    firsts = [next(iter(one.group.values())) or "" for one in grouped]
    keys = (
        [line["jeffreys_p"] for _, line in lines] if len(lines) > most else _by_risk(firsts, lines)
    )
    shown = [lines[at] for at in sorted(range(len(lines)), key=keys.__getitem__)[:most]]
    rows = [_backtest_row(title, *line.values()) for title, line in shown]
    note += words.more(len(rows), len(lines), "groups, those with the smallest p")
    return PageTable([" / ".join(grouped[0].group), *_BACKTEST], rows, note)


def _by_risk(grades: Sequence[str], lines: Sequence[tuple[str, tables.Line]]) -> list[float]:
    """Sorts grades such as A, BBB and B from the safest up. Numbers and dates keep their order."""
    if all(grade[:1].isdigit() for grade in grades):
        return [0.0] * len(grades)
    said: dict[str, list[float]] = {}
    for grade, (_, line) in zip(grades, lines, strict=True):
        said.setdefault(grade, []).append(line["mean_prob"])
    return [fmean(said[grade]) for grade in grades]


def _bin_row(result: Any, one: Bin) -> list[str]:
    counts, rates = (one.n, measures.events_in(result, [one])), (one.mean_prob, one.observed.value)
    return _backtest_row(entries.bin_name(one), *counts, *rates, one.jeffreys_p)


def _backtest_row(title: str, *values: Any) -> list[str]:
    writers = _BACKTEST.values()
    return [title, *(write(value) for write, value in zip(writers, values, strict=True))]


def _backtest_line(result: Any, entry: Entry) -> tables.Line:
    found = entry.calibration
    assert found is not None
    events = measures.events_in(result, entry.bins)
    counts = {"n": entry.n, "events": events, "mean_prob": found.mean_prob, "rate": entry.base_rate}
    return counts | {"jeffreys_p": found.jeffreys_p}


def _backtest_table(result: Any) -> pl.DataFrame:
    return tables.of_lines(
        keys | _backtest_line(result, entry) | {"note": measures.jeffreys_caveat(entry)}
        for keys, entry in tables.keyed(result, ("rate", "note"))
        if entry.calibration
    )


def _by_threshold(result: Any, record: Any) -> Iterator[tuple[tables.Line, Entry]]:
    """The `threshold` of these tables is the one for acting, so that of a number is `over`."""
    for keys, entry in tables.keyed(result, (*record.__slots__, "over")):
        yield {"over" if key == "threshold" else key: one for key, one in keys.items()}, entry


def _decisions_table(result: Any) -> pl.DataFrame:
    def line(one: Decision) -> tables.Line:
        named = ((name, getattr(one, name)) for name in _SHARES)
        notes = [f"{name} {found.reason}" for name, found in named if found.value is None]
        return tables.flat(one) | {"note": "; ".join(notes) or None}

    return tables.of_lines(
        keys | line(one)
        for keys, entry in _by_threshold(result, Decision)
        for one in entry.decisions or ()
    )


def decision_curve_table(result: Any) -> pl.DataFrame:
    return tables.of_lines(
        keys | point
        for keys, entry in _by_threshold(result, DecisionCurve)
        for point in tables.points(entry.decision_curve)
    )


def _smooth(event: Any) -> list[tables.Line]:
    smooth = event.calibration and event.calibration.smooth
    return tables.points(smooth and smooth.curve)


TABLES: dict[str, tables.Maker] = {
    "measures": measures.tidy,
    "decisions": _decisions_table,
    "backtest": _backtest_table,
    "smooth_curve": tables.per_event(SmoothCurve, _smooth),
    "risks": tables.per_event(Risks, lambda event: tables.points(getattr(event, "risks", None))),
}
