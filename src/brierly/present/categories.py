"""Blocks and sentences on categories: each against the rest, and the top label."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import polars as pl

from brierly.errors import quoted
from brierly.present import tables, words
from brierly.present.page import Block, Figure, PageTable
from brierly.present.words import number, percent, precise_percent, rough
from brierly.results.base import Result
from brierly.results.score import Category, Entry
from brierly.stats.calibration.bins import Bin

# More categories than this are a classifier's, and a page shows only the worst few.
_FEW, _WORST = 8, 3


def are_many(entry: Entry) -> bool:
    return len(entry.categories or ()) > _FEW


def shown(entry: Entry) -> Sequence[Category]:
    every = entry.categories or ()
    if not are_many(entry):
        return every
    return sorted(every, key=lambda one: -one.calibration.ece)[:_WORST]


def choice(entry: Entry) -> dict[str, list[str]]:
    """What limits a chart to the categories that are shown."""
    return {"category": [one.label for one in shown(entry)]} if are_many(entry) else {}


def blocks(result: Result, entry: Entry, which: dict[str, Any]) -> Iterator[Block]:
    if entry.top_label and are_many(entry):
        yield Figure("top_label", which)
        yield _top_label(result, entry)
    each: list[Block] = [Figure("reliability", which | choice(entry)), _each(entry)]
    # The table says which categories are shown.
    yield from reversed(each) if are_many(entry) else each


def on_confidence(entry: Entry) -> str:
    """A sentence on a top label whose verdict is not unclear."""
    top = entry.top_label
    assert top and top.p_value is not None and top.gap
    test = words.p_is(top.p_value)
    if top.verdict == "miscalibrated":
        start, said, right = "Confidence is off", top.gap.mean_prob, top.gap.observed
        where = f"where the top label was given about {percent(said)}, it was"
        return f"{start} ({test}): {where} right {percent(right)} of the time."
    return (
        f"The forecasts are {top.verdict} ({test}): the top label was given "
        f"{precise_percent(top.mean_confidence)} on average, and was right "
        f"{words.value(top.accuracy, precise_percent)} of the time."
    )


def top_label_table(result: Any) -> pl.DataFrame:
    return tables.of_lines(
        keys | tables.flat(one)
        for keys, entry in tables.keyed(result, Bin.__slots__)
        for one in (entry.top_label.bins if entry.top_label else ())
    )


def _top_label(result: Result, entry: Entry) -> PageTable:
    top = entry.top_label
    assert top
    accuracy = (write(top.accuracy, precise_percent) for write in (words.value, words.span))
    row = [*accuracy, precise_percent(top.mean_confidence), number(top.ece)]
    header = ["Accuracy", words.range_title(result), "Mean confidence", "ECE", "Calibration p"]
    return PageTable(["", *header], [["Top label", *row, words.p_value(top.p_value)]])


def _figures(one: Category) -> tuple[float | None, ...]:
    found = one.calibration
    return one.base_rate, found.observed_over_expected.value, found.slope.value, one.auc.value


def _cells(rate: float | None, ratio: float | None, slope: Any, auc: float | None) -> list[str]:
    return [percent(rate), rough(ratio), rough(slope), number(auc)]


def _each(entry: Entry) -> PageTable:
    every = entry.categories or ()
    rows = [
        [one.label, *_cells(*_figures(one)), words.p_value(one.calibration.p_value)]
        for one in shown(entry)
    ]
    note = "Each category against the rest. Calibrated forecasts have a ratio and a slope of 1."
    if are_many(entry):
        known = (
            [x for x in each if x is not None] for each in zip(*map(_figures, every), strict=True)
        )
        middle = _cells(*(median(each) if each else None for each in known))
        rows.append([f"Median of {len(every):,}", *middle, ""])
        note = f"The {_WORST} with the largest ECE, against the rest. Ratio and slope should be 1."
        if ranked := [one for one in every if one.auc.value is not None]:
            lowest = min(ranked, key=lambda one: one.auc.value or 0)
            note += f" The lowest AUC is {number(lowest.auc.value)}, for {quoted(lowest.label)}."
    return PageTable(
        ["Category", "Rate", "Happened / said", "Slope", "AUC", "Calibration p"], rows, note
    )
