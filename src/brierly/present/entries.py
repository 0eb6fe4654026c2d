"""Blocks that show entries of results: scores, reliability, decomposition and groups."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from brierly.present import calibration, categories, verdicts, words
from brierly.present.page import Block, Figure, Heading, PageTable, Text
from brierly.present.words import number, percent, precise_percent, rough
from brierly.results.base import Coverage, Result
from brierly.results.recalibrate import Gain
from brierly.results.score import Entry, Lead, Profile
from brierly.stats.calibration.bins import THIN, Bin

Titled = TypeVar("Titled", Entry, Gain)
_SKETCH_WIDTH = 21
_MOST_PANELS = 12


def titled(records: Sequence[Titled], most: int) -> Iterator[tuple[str, Titled]]:
    """The first few, each with what tells it from all the others."""
    forecasters = len({one.forecaster for one in records}) > 1
    horizons = len({one.horizon for one in records}) > 1
    for one in records[:most]:
        parts = [words.group_name(one.group)] if one.group else []
        if forecasters or not parts:
            parts.append(one.forecaster)
        if horizons and one.horizon is not None:
            parts.append(f"by {one.horizon:g}")
        if isinstance(one, Entry) and one.threshold is not None:
            parts.append(f"over {one.threshold:g}")
        yield ", ".join(parts), one


def overview(
    result: Result, entries: Sequence[Entry], most: int, heading: str, note: str
) -> PageTable:
    """One line an entry. A Brier score never stands without n, the event rate and skill."""
    first, shown = entries[0], entries[:most]
    header = [heading, "n", "Rate", words.rule(first.kinds[0].rule), "Skill"]
    rows = [
        [title, words.count(entry.n), percent(entry.base_rate), *_score_and_skill(entry)]
        for title, entry in titled(entries, most)
    ]
    if not first.brier_bounds:
        header.append(words.range_title(result))
        note += (
            " * Too few events or clusters to judge."
            if any(one.skill.reason for one in shown)
            else ""
        )
    if first.base_rate is None:
        header, rows = header[:2] + header[3:], [row[:2] + row[3:] for row in rows]
    return PageTable(header, rows, (note + words.more(len(shown), len(entries), "results")).strip())


def _score_and_skill(entry: Entry) -> list[str]:
    skill, ends = entry.skill, entry.skill_bounds
    if bounds := entry.brier_bounds:
        between = f"{percent(ends.low)} to {percent(ends.high)}" if ends else words.NONE
        return [f"{number(bounds.low)} to {number(bounds.high)}", between]
    marked = words.value(skill, words.skill) + ("*" if skill.reason is not None else "")
    return [words.value(entry.score), marked, words.span(skill, words.rough_skill)]


def coverage(counts: Sequence[Coverage], most: int, *, shared: bool = True) -> Iterator[Block]:
    if any(one.forecasts < one.of for one in counts):
        rows = [
            [one.forecaster, words.count(one.forecasts), percent(one.forecasts / one.of)]
            for one in counts[:most]
        ]
        note = f"Of {counts[0].of:,} with an outcome."
        note += " Only those that everyone forecast are scored." if shared else ""
        note += words.more(len(rows), len(counts), "forecasters")
        yield PageTable(["Coverage", "Forecasts", "Share"], rows, note)


def reliability(result: Result, bins: Sequence[Bin], most: int) -> PageTable:
    filled = [one for one in bins if one.n]
    shown, censored = filled[: max(most, 20)], bins[0].at_risk is not None
    counted = censored or calibration.counts_events(result, bins)
    # Whole percents cannot tell the rates of narrow, low bins apart.
    write = precise_percent if any(one.low < one.high <= 0.02 for one in shown) else percent
    header = ["You said", "Mean", "Cases", *(["Events"] if counted else []), "Rate"]
    header.append(words.range_title(result))
    rows = [
        [
            bin_name(one) + ("*" if one.thin else ""),
            write(one.mean_prob),
            words.count(one.n),
            *([words.count(one.events)] if counted else []),
            words.value(one.observed, write),
            words.span(one.observed, percent).replace("% to ", "-"),
            *([words.count(one.at_risk)] if censored else []),
        ]
        for one in shown
    ]
    note = "How often it happened, by what was said." + ("" if counted else " Rates are weighted.")
    note += (
        " Rates allow for censoring; at risk: still followed at the horizon." if censored else ""
    )
    note += f" * Thin: in effect under {THIN} cases." if any(one.thin for one in shown) else ""
    if not censored and any(one.n % 1 for one in shown):
        note += " Forecasts that were updated share their case by the time that they stood."
    note += words.more(len(shown), len(filled), "bins")
    return PageTable(header + ["At risk"] * censored, rows, note, sketch=_sketch(shown))


def bin_name(one: Bin) -> str:
    low, high = (f"{100 * edge:.4g}" for edge in (one.low, one.high))
    return f"{low}%" if low == high else f"{low}-{high}%"


def _sketch(bins: Sequence[Bin]) -> list[str]:
    """Each bin on a line from 0 up: `|` was said, `o` happened, dashes are its range."""
    top = max(max(one.observed.value or 0, one.mean_prob or 0) for one in bins)
    top = next((end for end in (0.001, 0.01, 0.05, 0.2, 0.5) if top <= end), 1)

    def at(value: float | None) -> int:
        return min(round((value or 0) / top * (_SKETCH_WIDTH - 1)), _SKETCH_WIDTH - 1)

    lines = ["| said, o happened"]
    for one in bins:
        seen, line = one.observed, [" "] * _SKETCH_WIDTH
        line[at(seen.low) : at(seen.high) + 1] = "-" * (at(seen.high) + 1 - at(seen.low))
        line[at(one.mean_prob)] = "|"
        line[at(seen.value)] = "@" if at(seen.value) == at(one.mean_prob) else "o"
        lines.append("".join(line))
    return lines


def details(result: Result, entry: Entry, most: int) -> Iterator[Block]:
    """Everything about one entry that its verdict does not say."""
    which = {"forecaster": entry.forecaster, "horizon": entry.horizon, "threshold": entry.threshold}
    which = {key: value for key, value in which.items() if value is not None}
    if entry.categories:
        yield from categories.blocks(result, entry, which)
    elif entry.binned is not None:
        yield Figure("reliability", which)
    if entry.bins is not None:
        yield reliability(result, entry.bins, most)
    if entry.brier_bounds is None:
        yield _scores(result, entry)
    yield from _context(entry)
    for profile in entry.profiles:
        yield Figure(profile.name, {key: which[key] for key in which if key != "horizon"})
        yield _profile(result, profile)
    if entry.binned is not None:
        yield _decomposition(entry)
    if entry.calibration:
        yield _calibration(result, entry)


def _scores(result: Result, entry: Entry) -> PageTable:
    lines = [line for kind in entry.kinds for line in kind.score_lines(entry)]
    rows = [
        [line.name, words.value(found, write), words.span(found, write), write(found.se)]
        for line in lines
        for found, write in [(line.estimate, words.skill if line.is_share else number)]
    ]
    rate = "" if entry.base_rate is None else f", event rate {precise_percent(entry.base_rate)}"
    note = f"n = {words.count(entry.n)}{rate}. Skill is the gain over {verdicts.baseline(entry)}."
    note += "".join(f" {line.note}" for line in lines if line.note)
    note += " Within groups, it is over each group's own rate." if entry.skill_within_groups else ""
    note += (
        " AUC: how often an event outranked a non-event." if entry.auc and entry.auc.value else ""
    )
    return PageTable(["Score", "Value", words.range_title(result), "Std. error"], rows, note)


def _context(entry: Entry) -> Iterator[Block]:
    if seen := entry.censoring:
        competing = (
            f"{words.counted(seen.competing, 'competing event')}, " if seen.competing else ""
        )
        yield Text(
            f"By {entry.horizon:g}: {words.counted(seen.events, 'event')}, {competing}"
            f"{seen.censored:,} censored and {seen.at_risk:,} still at risk."
        )
    if bounds := entry.missing_bounds:
        yield Text(
            "However the missing outcomes fall, the whole set's Brier score is between "
            f"{number(bounds.low)} and {number(bounds.high)}."
        )
    if entry.margin is not None:
        yield Text(f"The odds had a mean margin of {precise_percent(entry.margin)}.")


def _decomposition(entry: Entry) -> PageTable:
    whole, binned = entry.decomposition, entry.binned
    assert binned is not None
    terms = {"reliability": "Reliability (miscalibration)", "resolution": "- Resolution (insight)"}
    terms |= {"uncertainty": "+ Uncertainty", "within_variance": "+ Variance within bins"}
    terms |= {"within_covariance": "- Covariance within bins"}
    rows = [
        [name, number(getattr(whole, term, None)), number(getattr(binned, term)), ""]
        for term, name in terms.items()
    ]
    rows[0][3] = number(entry.chance_reliability)
    note = (
        "Recalibrating could gain the reliability term; calibrated forecasts show the chance level."
    )
    if whole is not None:
        note = f"Each column adds up to the Brier score. {note}"
    return PageTable(["Decomposition", "Isotonic", "Binned", "By chance"], rows, note)


def _calibration(result: Result, entry: Entry) -> PageTable:
    found = entry.calibration
    assert found is not None
    fitted = [
        ("Intercept (slope held at 1)", found.intercept, "0"),
        ("Slope", found.slope, "1"),
        ("Observed / expected", found.observed_over_expected, "1"),
    ]
    rows = [[name, words.value(e, rough), words.span(e, rough), ideal] for name, e, ideal in fitted]
    rows.append(["Spiegelhalter's z", rough(found.spiegelhalter_z), "", "0"])
    rows.append(["ECE", number(found.ece), "", "0"])
    note = "A slope under 1 means too extreme; an intercept over 0 means too low."
    return PageTable(["Calibration", "Value", words.range_title(result), "Ideal"], rows, note)


def _profile(result: Result, profile: Profile) -> PageTable:
    has_ranges = any(line.share.low is not None for line in profile.lines)
    rows = [
        [
            line.name,
            words.value(line.share, precise_percent),
            *([words.span(line.share, percent)] if has_ranges else []),
            precise_percent(line.ideal),
        ]
        for line in profile.lines
    ]
    ranges = [words.range_title(result)] if has_ranges else []
    return PageTable([*profile.header, *ranges, "If calibrated"], rows, profile.note)


def groups(result: Result, entries: Sequence[Entry], most: int) -> Iterator[Block]:
    grouped = [entry for entry in entries if entry.group]
    if grouped:
        yield Heading("By group")
        yield Figure("groups")
        note = "Compare groups by skill against their own baseline, never by raw score."
        has_test = grouped[0].calibration or grouped[0].categories
        table = overview(result, grouped, most, " / ".join(grouped[0].group), note)
        yield _with_calibration(table, grouped) if has_test else table
        if grouped[0].bins is not None and 1 < len(grouped) <= _MOST_PANELS:
            yield Figure("reliability", {"group": True})


def _with_calibration(table: PageTable, grouped: Sequence[Entry]) -> PageTable:
    has_ratio = grouped[0].calibration is not None
    rows = [
        [
            *row,
            *(
                [words.value(one.calibration.observed_over_expected, rough)]
                if one.calibration
                else []
            ),
            words.p_value(one.calibration_adjusted_p),
        ]
        for row, one in zip(table.rows, grouped, strict=False)
    ]
    ratio = " O/E: how often it happened, over what was said." if has_ratio else ""
    note = f"{table.note}{ratio} p tests calibration, allowing for the number of groups."
    return PageTable([*table.header, *(["O/E"] if has_ratio else []), "p"], rows, note)


def _lead_name(band: Lead) -> str:
    ends = (f"{end:.3g}" if end < 100 else f"{end:,.0f}" for end in (band.low, band.high))
    return " to ".join(dict.fromkeys(ends))


def leads(result: Result, bands: Sequence[Lead], most: int) -> Iterator[Block]:
    if not bands:
        return
    several = len({band.forecaster for band in bands}) > 1
    rows = [
        [
            (f"{band.forecaster}, " if several else "") + _lead_name(band),
            words.count(band.n),
            percent(band.base_rate),
            words.value(band.score),
            words.value(band.skill, words.skill),
            words.span(band.skill, words.rough_skill),
        ]
        for band in bands[:most]
    ]
    yield Heading("By lead time")
    note = "Days (or the time column's units) from forecast to due date."
    header = ["Lead", "n", "Rate", "Score", "Skill", words.range_title(result)]
    yield PageTable(header, rows, note + words.more(len(rows), len(bands), "bands"))
    yield Figure("lead_time")
