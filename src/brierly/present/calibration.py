"""What the calibration test found, in sentences: where a fault is, or what could still be true."""

from collections.abc import Sequence

from brierly.errors import listed, quoted
from brierly.present import categories, words
from brierly.results.base import Result
from brierly.results.score import Entry, ScoreResult
from brierly.stats.calibration.assessment import Calibration
from brierly.stats.calibration.bins import THIN, Bin
from brierly.stats.calibration.cells import LargestGap
from brierly.stats.inference.estimate import Estimate

_MOST_NAMED = 3


def counts_events(result: Result, bins: Sequence[Bin]) -> bool:
    """Whether each bin's rate is so many whole events in so many whole cases."""
    is_weighted = result.made.options.get("weight") or bins[0].at_risk is not None
    return not is_weighted and all(one.n % 1 == one.events % 1 == 0 for one in bins)


def overall(result: Result, entry: Entry) -> str | None:
    """The verdict rests on the test alone; gaps and fits only illustrate it."""
    events = entry.categories or [entry]
    if events[0].calibration is None:
        return entry.kinds[0].diagnosis(entry)
    if _confidence_is_off(result, entry):
        return categories.on_confidence(entry)
    if entry.calibration_p_value is None:
        if entry.top_label and entry.top_label.p_value is not None:
            test = words.p_is(entry.top_label.p_value)
            return f"The gaps between confidence and accuracy are within chance ({test})."
        return f"Calibration was {events[0].calibration.reason}."
    test, limit = words.p_is(entry.calibration_p_value), _limit(result)
    if entry.calibration_p_value > limit:
        if entry.n < THIN:
            return f"{words.counted(entry.n, 'forecast')} cannot tell much about calibration."
        within = f"the gaps between said and happened are within chance ({test})"
        return f"{_example(result, entry)}Overall, {within}{_what_is_left(entry)}."
    off = f"Calibration is off by more than chance ({test})"
    if entry.categories:
        failed = [
            one for one in entry.categories if (one.calibration.p_value or 1) * len(events) <= limit
        ]
        worst = min(failed, key=lambda one: one.calibration.p_value or 1)
        where = _gap(worst.calibration.gap, f" for {quoted(worst.label)}")
        return f"{off}, for {listed([quoted(one.label) for one in failed])}. {where}"
    assert entry.calibration
    return f"{off}: {_direction(entry.calibration)}. {_gap(entry.calibration.gap)}"


def in_groups(result: ScoreResult, entry: Entry) -> str | None:
    """Groups can be off in opposite ways, which cancel in the whole."""
    tested = [
        one
        for one in result.results
        if one.calibration_adjusted_p is not None and _line(one) == _line(entry)
    ]
    if len(tested) < 2:
        return None
    off = [one for one in tested if (one.calibration_adjusted_p or 0) <= _limit(result)]
    if not off:
        return f"None of the {len(tested):,} groups is clearly off, allowing for their number."
    off.sort(key=lambda one: one.calibration_adjusted_p or 0)
    named = "; ".join(map(_group_fault, off[:_MOST_NAMED]))
    more = f"; and {len(off) - _MOST_NAMED:,} more" if len(off) > _MOST_NAMED else ""
    return (
        f"Calibration is off in {len(off):,} of {len(tested):,} groups, allowing for their number: "
        f"{named}{more}."
    )


def _confidence_is_off(result: Result, entry: Entry) -> bool:
    """Where the categories passed their tests, the top label's counts as one more among them."""
    top, each = entry.top_label, entry.calibration_p_value
    if top is None or top.p_value is None or top.verdict == "unclear":
        return False
    if each is None:
        return True
    if each <= _limit(result):
        return top.verdict != "miscalibrated"
    return top.p_value * (len(entry.categories or ()) + 1) <= _limit(result)


def _limit(result: Result) -> float:
    return 1 - result.made.level + 1e-12


def _line(entry: Entry) -> tuple[object, ...]:
    return entry.forecaster, entry.horizon, entry.threshold


def _group_fault(entry: Entry) -> str:
    found, test = entry.calibration, words.p_is(entry.calibration_adjusted_p or 0)
    name = quoted(words.group_name(entry.group))
    if found is None:
        return f"{name} ({test})"
    ratio, ways = found.observed_over_expected, _ways(found)
    if ratio.low is not None and ratio.high is not None and not ratio.low <= 1 <= ratio.high:
        return f"in {name} it happened {words.rough(ratio.value)} times as often as said ({test})"
    return f"in {name} the forecasts are {ways} ({test})" if ways else f"{name} ({test})"


def _example(result: Result, entry: Entry) -> str:
    if entry.bins is None or not counts_events(result, entry.bins):
        return ""
    fullest = max(entry.bins, key=lambda one: one.n)
    said = words.percent(fullest.mean_prob)
    return f"When you said about {said}, it happened {_times(fullest.events, fullest.n)}. "


def _times(events: float, cases: float) -> str:
    return f"{words.counted(round(events), 'time')} in {words.count(round(cases))}"


def _gap(gap: LargestGap | None, of_what: str = "") -> str:
    assert gap is not None
    low, high, mean = map(words.percent, (gap.low, gap.high, gap.mean_prob))
    said = mean if low == high else f"{low} to {high} (on average {mean})"
    rate = words.percent(gap.observed)
    if gap.n is None or gap.events is None:
        return f"When you said {said}{of_what}, it happened {rate} of the time."
    return f"When you said {said}{of_what}, it happened {_times(gap.events, gap.n)} ({rate})."


def _what_is_left(entry: Entry) -> str:
    """The faults that the data cannot rule out, since finding none reads as a pass."""
    ratios = [
        (one.calibration.observed_over_expected, one)
        for one in entry.categories or [entry]
        if one.calibration and one.calibration.observed_over_expected.high is not None
    ]
    if not ratios:
        return ""
    ratio, event = max(ratios, key=lambda pair: (pair[0].high or 0) - (pair[0].low or 0))
    what = "it" if isinstance(event, Entry) else quoted(event.label)
    left = (
        f", but {what} could still happen {words.span(ratio, words.rough)} times as often as said"
    )
    if entry.calibration is None or entry.calibration.slope.low is None:
        return left
    slope = words.span(entry.calibration.slope, words.rough)
    if way := _way_of(entry.calibration.slope):
        return f"{left}, and the slope of {slope} hints that the forecasts are {way}"
    return f"{left}, with a slope of {slope} (1 is ideal)"


def _way_of(slope: Estimate) -> str | None:
    if slope.low is None or slope.high is None or slope.low <= 1 <= slope.high:
        return None
    too_bold = "the wrong way round" if slope.high < 0 else "too extreme"
    return "too timid" if slope.low > 1 else too_bold


def _ways(calibration: Calibration) -> str:
    intercept, ways = calibration.intercept, []
    if intercept.low is not None and intercept.high is not None:
        ways += ["too low"] if intercept.low > 0 else ["too high"] if intercept.high < 0 else []
    return " and ".join(filter(None, [*ways, _way_of(calibration.slope)]))


def _direction(calibration: Calibration) -> str:
    if ways := _ways(calibration):
        return f"the forecasts are {ways}"
    gap = calibration.gap
    return f"some forecasts are too {'low' if gap and gap.observed > gap.mean_prob else 'high'}"
