"""The table that is handed in: an entry's main measures with their intervals, by their usual names.

Each of `_SECTIONS` gives the lines that an entry has for it. A new measure is one more line there.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from brierly.frozen import frozen
from brierly.present import entries, tables, verdicts, words
from brierly.present.page import PageTable
from brierly.present.words import Format, number, precise_percent, rough
from brierly.results.base import Result
from brierly.results.score import Entry
from brierly.stats.calibration.bins import Bin
from brierly.stats.inference.estimate import Estimate

_USUAL_NAMES = {"Skill": "Skill score", "AUC": "AUC (c-statistic)"}
_JEFFREYS = "Jeffreys' p"
_MOST_COLUMNS = 4


@frozen(slots=True)
class Measure:
    name: str
    found: Estimate | float | None
    write: Format = number

    @property
    def estimate(self) -> Estimate:
        return self.found if isinstance(self.found, Estimate) else Estimate(self.found)

    @property
    def text(self) -> str:
        found = self.estimate
        if found.value is None and not found.is_infinite:
            return "undefined"
        value = words.value(found, self.write)
        return value if found.low is None else f"{value} ({words.span(found, self.write)})"


def _cases(result: Result, entry: Entry) -> Iterator[Measure]:
    yield Measure("Cases", entry.n, words.count)
    if (events := events_in(result, entry.bins)) is not None:
        yield Measure("Events", events, words.count)
    if entry.censoring:
        yield Measure("Censored by the horizon", entry.censoring.censored, words.count)
    if entry.calibration:
        yield Measure("Observed risk", entry.base_rate, fine_percent)
        yield Measure("Mean predicted risk", entry.calibration.mean_prob, fine_percent)


def _scores(entry: Entry) -> Iterator[Measure]:
    names = dict(_USUAL_NAMES)
    if entry.censoring:
        names["AUC"] = "AUC (time-dependent)"
    if entry.baseline.kind == "sample" and entry.calibration:
        names["Skill"] = "Brier skill (scaled Brier, IPA)"
    for line in (line for kind in entry.kinds for line in kind.score_lines(entry)):
        write = words.skill if line.is_share else number
        yield Measure(names.get(line.name, line.name), line.estimate, write)
    if entry.gini:
        yield Measure("Gini (accuracy ratio)", entry.gini)


def _calibration(entry: Entry) -> Iterator[Measure]:
    if not (found := entry.calibration):
        return
    yield Measure("Observed / expected", found.observed_over_expected, rough)
    yield Measure("Calibration intercept", found.intercept, rough)
    yield Measure("Calibration slope", found.slope, rough)
    if smooth := found.smooth:
        yield from map(Measure, ("ICI", "E50", "E90"), (smooth.ici, smooth.e50, smooth.e90))
    yield Measure(_JEFFREYS, found.jeffreys_p, words.p_value)


def _top_label(entry: Entry) -> Iterator[Measure]:
    if top := entry.top_label:
        yield Measure("Accuracy (top label)", top.accuracy, precise_percent)
        yield Measure("Mean confidence", top.mean_confidence, precise_percent)
        yield Measure("ECE (top label)", top.ece)
        if top.p_value is not None:
            yield Measure("Calibration p (top label)", top.p_value, words.p_value)


def _decisions(entry: Entry) -> Iterator[Measure]:
    for one in entry.decisions or ():
        at = f"at {threshold_name(one.threshold)}"
        yield Measure(f"Share acted on {at}", one.flagged, precise_percent)
        yield Measure(f"Sensitivity {at}", one.sensitivity, precise_percent)
        yield Measure(f"Specificity {at}", one.specificity, precise_percent)
        yield Measure(f"PPV {at}", one.ppv, precise_percent)
        yield Measure(f"NPV {at}", one.npv, precise_percent)
        yield Measure(f"Net benefit {at}", one.net_benefit)
        yield Measure(f"Net benefit of treating all {at}", one.act_on_all)


_SECTIONS: tuple[Callable[[Entry], Iterator[Measure]], ...] = (
    _scores,
    _calibration,
    _top_label,
    _decisions,
)


def measures_of(result: Result, entry: Entry) -> list[Measure]:
    return [*_cases(result, entry), *(one for section in _SECTIONS for one in section(entry))]


def events_in(result: Result, bins: Sequence[Bin] | None) -> float | None:
    """With weights, a bin's events are its rate times its cases, and no count."""
    is_count = bins and not result.made.options.get("weight")
    return sum(one.events for one in bins or ()) if is_count else None


def threshold_name(threshold: float) -> str:
    return f"{100 * threshold:.10g}%"


def fine_percent(value: float | None) -> str:
    """Three digits, which tell one grade's rate from the next."""
    return words.percent(value) if not value or not 1e-6 < value < 0.999 else f"{100 * value:#.3g}%"


def tidy(result: Any) -> pl.DataFrame:
    return tables.of_lines(
        keys
        | {"measure": one.name, "value": float("inf") if found.is_infinite else found.value}
        | {"low": found.low, "high": found.high, "note": found.reason or _caveat(entry, one)}
        for keys, entry in tables.keyed(result, ("measure", "value", "note"))
        for one in measures_of(result, entry)
        for found in [one.estimate]
    )


def side_by_side(result: Any, shown: Sequence[Entry]) -> Iterator[PageTable]:
    """A column for each of these entries, in as many tables as that takes."""
    titled = [
        (f"{' / '.join(entry.group)}: {title}" if entry.group else title, entry)
        for title, entry in entries.titled(shown, len(shown))
    ]
    for start in range(0, len(titled), _MOST_COLUMNS):
        some = titled[start : start + _MOST_COLUMNS]
        own = [{one.name: one for one in measures_of(result, entry)} for _, entry in some]
        names = dict.fromkeys(name for each in sorted(own, key=len, reverse=True) for name in each)
        rows = [[name, *(x[name].text if name in x else words.NONE for x in own)] for name in names]
        noted: dict[str, dict[str, None]] = {}
        for (_, entry), each in zip(some, own, strict=True):
            for one in each.values():
                if why := one.estimate.reason or _caveat(entry, one):
                    noted.setdefault(why, {})[one.name] = None
        notes = [f"In brackets: {100 * result.made.level:g}% confidence intervals."]
        notes += [f"{', '.join(which)}: {why}." for why, which in noted.items()]
        yield PageTable(["Measure", *(title for title, _ in some)], rows, " ".join(notes))


def jeffreys_caveat(entry: Entry) -> str | None:
    if entry.dependence and entry.dependence.kind != "subjects":
        return "it takes cases as independent, and these are not, so small values overstate"
    return None


def _caveat(entry: Entry, measure: Measure) -> str | None:
    if measure.found is entry.skill and entry.baseline.kind != "sample":
        return f"the gain over {verdicts.baseline(entry)}"
    return jeffreys_caveat(entry) if measure.name == _JEFFREYS else None
