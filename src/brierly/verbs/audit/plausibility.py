"""Checks of the scores themselves: too little data, reversed forecasts, and signs of leakage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from brierly.errors import listed, quoted
from brierly.evaluation import caveats
from brierly.results.score import Category, Entry
from brierly.stats.arrays import Bools, Floats
from brierly.stats.calibration.bins import THIN, Bin
from brierly.stats.inference.means import FEWEST_EVENTS
from brierly.stats.lookup import place_among
from brierly.validate.forecasts import Forecasts
from brierly.verbs.audit.evidence import Checkup, Evidence, Report, fault, gap, remark, with_rows

NEARLY_PERFECT = 0.99


def checks(evidence: Evidence, overall: Sequence[Entry]) -> Iterator[Report]:
    if not evidence.rows.kind.events:
        return
    if not overall:
        names = ("few_events", "thin_bins", "reversed", "too_good")
        yield from (gap(name, "Rows that can be scored") for name in names)
        return
    yield _few_events(overall)
    yield _thin_bins(evidence.used, overall)
    yield from _discrimination(overall)


def _events(entry: Entry) -> Sequence[Entry | Category]:
    return entry.categories or [entry]


def _few_events(overall: Sequence[Entry]) -> Report:
    short = [entry for entry in overall if caveats.has_few_events(entry)]
    whose = f" for {_named(short)}" if len(short) < len(overall) else ""
    message = f"Too few events{whose}: {caveats.how_few(short)}."
    found = [remark("few_events", message)] * bool(short)
    detail = (
        caveats.how_few(short).capitalize()
        if short
        else f"At least {FEWEST_EVENTS} of the rarer outcome"
    )
    return Checkup("few_events", detail, found)


def _named(entries: Sequence[Entry]) -> str:
    return listed(dict.fromkeys(quoted(entry.forecaster) for entry in entries), 4)


def _thin_bins(used: Forecasts, overall: Sequence[Entry]) -> Report:
    filled = [one for e in overall for event in _events(e) for one in event.bins or () if one.n]
    thin = sum(one.thin for one in filled)
    detail = f"{thin:,} of {len(filled):,} bins under {THIN} cases"
    if not thin:
        return Checkup("thin_bins", detail, [])
    marked = np.zeros(used.table.height, bool)
    bare = replace(used, id=None, cluster=None, group=None, time=None, issued=None, resolved=None)
    for entry, rows in with_rows(overall, bare):
        columns = rows.forecast().reshape(len(rows), -1).T
        for event, prob in zip(_events(entry), columns, strict=True):
            marked[rows.positions(_in_thin(event.bins or (), prob))] = True
    what = f"in bins of under {THIN} cases ({thin:,} of {len(filled):,} bins)."
    return Checkup("thin_bins", detail, fault("thin_bins", used, marked[used.positions()], what))


def _in_thin(bins: Sequence[Bin], prob: Floats) -> Bools:
    thin = np.array([one.thin and one.n > 0 for one in bins])
    if not thin.any():
        return np.zeros(len(prob), bool)
    return np.asarray(thin[place_among(np.array([one.low for one in bins]), prob)])


def _discrimination(overall: Sequence[Entry]) -> Iterator[Report]:
    aucs = [(entry, event.auc) for entry in overall for event in _events(entry) if event.auc]
    known = [(entry, auc.value, auc.high) for entry, auc in aucs if auc.value is not None]
    if not known:
        needs = "Single forecasts, with both events and non-events"
        yield from (gap(name, needs) for name in ("reversed", "too_good"))
        return
    low, high = (pick(value for _, value, _ in known) for pick in (min, max))
    backwards = [entry for entry, _, top in known if top is not None and top < 0.5]
    message = (
        f"The forecasts of {_named(backwards)} look reversed: the higher they are, the less often "
        f"it happened (AUC {low:.2f})."
    )
    found = [remark("reversed", message)] * bool(backwards)
    yield Checkup("reversed", f"Lowest AUC {low:.2f}", found)
    perfect = [
        e for e, value, _ in known if value >= NEARLY_PERFECT and not caveats.has_few_events(e)
    ]
    message = (
        f"The forecasts of {_named(perfect)} tell events from non-events almost perfectly "
        f"(AUC {high:.3f})."
    )
    found = [remark("too_good", message)] * bool(perfect)
    yield Checkup("too_good", f"Highest AUC {high:.2f}", found)
