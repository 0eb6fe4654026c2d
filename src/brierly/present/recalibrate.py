"""The page and tables of `recalibrate`."""

from collections.abc import Iterator

import polars as pl

from brierly.present import categories, entries, tables, words
from brierly.present.page import Block, Figure, Heading, PageTable, Text
from brierly.present.words import number, percent, precise_percent, rough
from brierly.results.recalibrate import Design, Gain, Mapped, RecalibrateResult

_MOST_IN_DETAIL = 4
_SHOWN = (0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_SHOWN_IF_RARE = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_VERDICTS = {"helps": "helps", "unclear": "unclear", "no_help": "no help"}


def _gains(result: RecalibrateResult) -> pl.DataFrame:
    by = tables.GroupColumns.of(result.gains, Gain.__slots__)
    return tables.of_lines(
        {"forecaster": one.forecaster} | by.cells(one.group) | tables.flat(one)
        for one in result.gains
    )


def _correction(result: RecalibrateResult) -> pl.DataFrame:
    return tables.of_lines(
        tables.flat(one) | {"prob": prob, "corrected": corrected}
        for one in result.mapped
        for prob, corrected in zip(one.prob, one.corrected, strict=True)
    )


TABLES = {
    "gains": _gains,
    "correction": _correction,
    **tables.ENTRY_TABLES,
    "top_label": categories.top_label_table,
}


def page(result: RecalibrateResult, most: int) -> Iterator[Block]:
    overall = result.overall
    yield Text(words.at_horizon(_verdict(overall), result), "verdict")
    yield from words.problems(result)
    if len(overall) == 1:
        yield Text(_on_gain(overall[0]))
    yield Text(_on_design(result.design, result.corrections[0].cases, overall[0].n))
    yield from words.dependence(result)
    yield words.rows_used(result)
    yield words.reading(result)
    if len(overall) == 1:
        yield _scores(result)
    else:
        yield _overview(result, overall, most, "Forecaster")
    if len(overall) <= _MOST_IN_DETAIL:
        for at, (title, gain) in enumerate(entries.titled(overall, _MOST_IN_DETAIL)):
            yield Heading("The correction" + (f" of {title}" if len(overall) > 1 else ""))
            yield _examples(result.mapped[at], gain, _formula(result, at))
    yield Figure("correction")
    if len(overall) == 1:
        yield Figure("top_label" if categories.are_many(result.results[0]) else "reliability")
    if groups := result.gains[len(overall) :]:
        yield Heading("By group")
        yield _overview(result, groups, most, " / ".join(groups[0].group))
    if len(overall) == 1 and overall[0].verdict == "helps":
        yield Text("To keep it, add --save fix.json. To correct new forecasts with it:", "aside")
        yield Text("brierly recalibrate NEW.csv --apply fix.json --output corrected.csv", "code")
    method = overall[0].gain.method
    yield from words.how_made(result, *([f"Intervals: paired, {method}."] if method else []))


def _verdict(overall: tuple[Gain, ...]) -> str:
    if len(overall) > 1:
        helped = sum(one.verdict == "helps" for one in overall)
        return (
            f"A correction is shown to help {helped or 'none'} of the {len(overall):,} sets of "
            "forecasts, on cases that it was not fitted on."
        )
    return {
        "helps": "The correction helps, on cases that it was not fitted on.",
        "unclear": "Too early to tell whether the correction helps.",
        "no_help": "The correction does not help: keep the forecasts as they are.",
    }[overall[0].verdict]


def _on_gain(one: Gain) -> str:
    said = f"Brier {number(one.after)} corrected, against {number(one.before)} as given"
    gain = one.gain
    if gain.value is None or gain.low is None or gain.high is None or not one.before:
        return said + "."
    value, low, high = (words.better(end / one.before) for end in (gain.value, gain.low, gain.high))
    return f"{said}: {value}, likely from {low} to {high}."


def _on_design(design: Design, fitted: float, judged: float) -> str:
    cases = words.counted(fitted, "case")
    if design.kind == "later":
        return (
            f"Fitted on {cases} settled before {design.holdout_from}, and judged on "
            f"{words.count(judged)} from then on."
        )
    if design.kind == "file":
        return f"Fitted on {cases} of {design.fit_source}, and judged on {words.count(judged)}."
    whole = (
        f", with {design.kept_whole} kept whole"
        if design.kept_whole not in ("rows", "cases")
        else ""
    )
    return (
        f"Each of {design.folds} folds was judged with a correction fitted on the rest{whole}. "
        f"The correction shown is fitted on all {cases}."
    )


def _scores(result: RecalibrateResult) -> PageTable:
    (one,), pair = result.overall, result.results[:2]
    rows = [
        [name, *(words.value(getattr(e, rule)) for e in pair), words.value(gain), words.span(gain)]
        for name, rule, gain in (
            (f"Brier ({pair[0].scale})", "brier", one.gain),
            ("Log loss", "log_loss", one.log_loss_gain),
        )
    ]
    plain = {
        "Skill": [words.value(entry.skill, words.skill) for entry in pair],
        "Reliability": [number(e.decomposition.reliability) for e in pair if e.decomposition],
    }
    if pair[0].calibration:
        plain["Slope"] = [words.value(e.calibration.slope, rough) for e in pair if e.calibration]
    if categories.are_many(pair[0]):
        plain["ECE (top label)"] = [number(e.top_label.ece) for e in pair if e.top_label]
    rows += [[name, *cells, "", ""] for name, cells in plain.items()]
    rate = "" if one.base_rate is None else f", event rate {precise_percent(one.base_rate)}"
    note = f"n = {words.count(one.n)}{rate}. A gain above 0 favours the correction."
    return PageTable(
        ["Judged", "As given", "Corrected", "Gain", words.range_title(result)], rows, note
    )


def _overview(
    result: RecalibrateResult, gains: tuple[Gain, ...], most: int, title: str
) -> PageTable:
    rows = [
        [
            name,
            _VERDICTS[one.verdict],
            words.count(one.n),
            f"{words.rough_skill(one.skill_before)} to {words.rough_skill(one.skill_after)}",
            words.value(one.gain),
            words.span(one.gain),
        ]
        for name, one in entries.titled(gains, most)
    ]
    note = "Skill as given and corrected, and the gain in Brier score. Each line is tested alone."
    header = [title, "Verdict", "n", "Skill", "Gain", words.range_title(result)]
    return PageTable(header, rows, note + words.more(len(rows), len(gains), "results"), labels=2)


def _examples(mapped: Mapped, gain: Gain, note: str) -> PageTable:
    becomes = dict(zip(mapped.prob, mapped.corrected, strict=True))
    shown = _SHOWN_IF_RARE if gain.base_rate is not None and gain.base_rate < 0.03 else _SHOWN
    header = ["Said", *map(percent, shown)]
    return PageTable(header, [["Corrected", *(percent(becomes[prob]) for prob in shown)]], note)


def _formula(result: RecalibrateResult, at: int) -> str:
    correction = result.corrections[at]
    if correction.method == "isotonic":
        points = words.counted(len(correction.curve.knots), "point")
        return f"Isotonic correction: straight lines through {points}."
    fitted = ", ".join(f"{name} {rough(value)}" for name, value in correction.parameters.items())
    said = f"{correction.method.capitalize()} correction: {fitted}."
    if correction.categories:
        said += " Shown for one category, when the others share the rest evenly."
    return said
