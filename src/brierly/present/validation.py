"""Blocks and tables for those who validate a model of risk: decisions, backtests and measures."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from brierly.present import entries, measures, tables, words
from brierly.present.measures import fine_percent
from brierly.present.page import Block, Figure, Heading, InReport, Table, Text
from brierly.present.words import precise_percent
from brierly.results.score import Entry
from brierly.stats.calibration.smooth import SmoothCurve
from brierly.stats.discrimination.decision_curve import DecisionCurve, Risks
from brierly.stats.discrimination.decisions import Decision

_MOST_IN_DETAIL = 8
# A backtest is for probabilities that are this low on average, as those of default are.
_LOW = 0.1


def blocks(result: Any, most: int) -> Iterator[Block | InReport]:
    """The terminal shows only what the options or the data call for."""
    overall: Sequence[Entry] = result.overall
    yield from _backtest(result, most)
    yield from _decisions(result, most)
    if overall[0].calibration is None or len(overall) > _MOST_IN_DETAIL:
        return
    tabled: list[Block] = [Heading("Main measures"), *measures.side_by_side(result, overall)]
    # compare has a section of its own for the decision curve.
    figures = [
        Figure("calibration"),
        *([Figure("decision_curve")] if result.verb == "score" else []),
    ]
    if overall[0].decisions and result.verb == "score":
        yield from [*tabled, *figures]
    else:
        yield InReport([*tabled, *figures])


def _decisions(result: Any, most: int) -> Iterator[Block]:
    """The main measures of `score` hold these lines for a few entries."""
    every: Sequence[Entry] = result.results
    if not every[0].decisions:
        return
    if result.verb == "score" and len(result.overall) <= _MOST_IN_DETAIL:
        every = [one for one in every if one.group]
    for at, first in enumerate(every[0].decisions or () if every else ()):
        rows = [
            [title, *(words.value(share, precise_percent) for share in shares)]
            + [words.value(one.net_benefit), words.span(one.net_benefit)]
            for title, entry in entries.titled(every, most)
            for one in (entry.decisions or ())[at : at + 1]
            for shares in [(one.sensitivity, one.specificity, one.ppv, one.npv)]
        ]
        header = ["Sens.", "Spec.", "PPV", "NPV", "Net benefit", words.range_title(result)]
        note = "The table of decisions has every interval, and why any value is undefined."
        note += words.more(len(rows), len(every), "results")
        yield Table([f"Acting at {measures.threshold_name(first.threshold)}", *header], rows, note)


def _backtest(result: Any, most: int) -> Iterator[Block]:
    """By group or else by bin, for low probabilities that come in groups or in finer bins."""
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
    note = "A small Jeffreys' p means that the probabilities were too low"
    caveat = next(filter(None, map(measures.jeffreys_caveat, result.results)), None)
    note += f"; {caveat}." if caveat else "."
    header = ["Cases", "Events", "Said", "Rate", "Jeffreys' p"]
    if has_low_bins and not (grouped and len(grouped[0].group) == 1):
        rows = [
            [entries.bin_name(one), words.count(one.n), words.count(one.events)]
            + [
                *map(fine_percent, (one.mean_prob, one.observed.value)),
                words.p_value(one.jeffreys_p),
            ]
            for one in bins[:most]
        ]
        more = words.more(len(rows), len(bins), "bins")
        yield Table(["You said", *header], rows, (more.strip() or None) if grouped else note + more)
    if grouped:
        lines = list(map(_backtest_line, grouped))
        # Grades are read from the safest to the riskiest, whatever their names.
        column = "jeffreys_p" if len(lines) > most else "mean_prob"
        order = sorted(range(len(lines)), key=lambda at: float(f"{lines[at][column]:.9g}"))[:most]
        titles = [title for title, _ in entries.titled(grouped, len(grouped))]
        rows = [
            [titles[at], *map(words.count, (line["n"], line["events"]))]
            + [
                *map(fine_percent, (line["mean_prob"], line["rate"])),
                words.p_value(line["jeffreys_p"]),
            ]
            for at in order
            for line in [lines[at]]
        ]
        note += words.more(len(rows), len(lines), "groups, those with the smallest p")
        yield Table([" / ".join(grouped[0].group), *header], rows, note)


def _backtest_line(entry: Entry) -> tables.Line:
    found = entry.calibration
    assert found is not None
    events = sum(one.events for one in entry.bins or ())
    counts = {"n": entry.n, "events": events, "mean_prob": found.mean_prob, "rate": entry.base_rate}
    return counts | {"jeffreys_p": found.jeffreys_p}


def _backtest_table(result: Any) -> pl.DataFrame:
    return tables.of_lines(
        keys | _backtest_line(entry) | {"note": measures.jeffreys_caveat(entry)}
        for keys, entry in tables.keyed(result, ("rate", "note"))
        if entry.calibration
    )


def _by_threshold(result: Any, record: Any) -> Iterator[tuple[tables.Line, Entry]]:
    """The `threshold` of these tables is the one for acting, so that of a number is `over`."""
    for keys, entry in tables.keyed(result, (*record.__slots__, "over")):
        yield {"over" if key == "threshold" else key: one for key, one in keys.items()}, entry


def _decisions_table(result: Any) -> pl.DataFrame:
    def line(one: Decision) -> tables.Line:
        named = (
            (name, getattr(one, name)) for name in ("sensitivity", "specificity", "ppv", "npv")
        )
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
