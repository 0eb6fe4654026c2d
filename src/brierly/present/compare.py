"""The page and tables of `compare`."""

from collections.abc import Iterator, Sequence

from brierly.errors import quoted
from brierly.present import compare_tables, entries, validation, words
from brierly.present import compare_verdicts as verdicts
from brierly.present.page import Block, Figure, Heading, InReport, PageTable, Text
from brierly.present.words import number
from brierly.results.compare import Candidate, CompareResult, Pair
from brierly.stats.comparison.paired import Contrast

TABLES = compare_tables.TABLES
_MOST_CURVES = 8


def page(result: CompareResult, most: int) -> Iterator[Block | InReport]:
    overall = [pair for pair in result.pairs if not pair.group]
    horizons = list(dict.fromkeys(pair.horizon for pair in overall))
    fields = [
        [one for one in result.confidence_set if not one.group and one.horizon == horizon]
        for horizon in horizons
    ]
    leading = [
        min((p for p in overall if p.horizon == at), key=verdicts.standing) for at in horizons
    ]
    starts = [f"By {at:g}: " if len(horizons) > 1 else "" for at in horizons]
    said = (
        start + (verdicts.on_field(field) if field else verdicts.on_pair(pair))
        for start, field, pair in zip(starts, fields, leading, strict=True)
    )
    verdict = " ".join(said)
    yield Text(verdict if len(horizons) > 1 else words.at_horizon(verdict, result), "verdict")
    yield from words.problems(result)
    for start, pair in zip(starts, leading, strict=True):
        yield Text(start + verdicts.on_gap(result, pair))
        if sentence := verdicts.on_what_next(pair):
            yield Text(sentence)
    yield from words.dependence(result)
    yield words.rows_used(result)
    yield words.reading(result)
    for start, field, pair in zip(starts, fields, leading, strict=True):
        if start:
            yield Heading(start.removesuffix(": "))
        if field:
            mine = [one for one in overall if one.horizon == pair.horizon]
            yield _field(result, field, mine, most)
        yield _measures(result, pair)
    yield Figure("differences")
    yield from _running(leading[0])
    yield from _forecasters(result, most)
    yield from _thresholds(result)
    yield from validation.blocks(result, most)
    yield from _groups(result, most)
    yield from entries.leads(result, result.by_lead, most)
    method = leading[0].difference.method
    yield from words.how_made(result, *([f"Paired intervals: {method}."] if method else []))


def _measures(result: CompareResult, pair: Pair) -> PageTable:
    contrasts = {
        words.rule(result.measure): Contrast(pair.difference, pair.p_value),
        "  Reliability": pair.split and Contrast(pair.split.reliability, None),
        "  Resolution": pair.split and Contrast(pair.split.resolution, None),
        "Log loss": pair.log_loss,
        "RPS": pair.rps,
        "AUC": pair.auc,
    }
    rows = [
        [
            name,
            words.value(one.difference),
            words.span(one.difference),
            number(one.difference.se),
            "" if name.startswith(" ") else words.p_value(one.p_value),
        ]
        for name, one in contrasts.items()
        if one
    ]
    note = f"{quoted(pair.a)} minus {quoted(pair.b)}, on {words.counted(pair.n, 'shared event')}. "
    note += f"Below 0 favours {quoted(pair.a)}"
    if pair.auc:
        note += ", except for " + ("resolution and " if pair.split else "") + "AUC"
    note += "." + (" The Brier gap is reliability minus resolution." if pair.split else "")
    note += " AUC is the mean over categories." if result.results[0].categories else ""
    note += " These p-values are not adjusted." if len(result.forecasters) > 2 else ""
    return PageTable(
        ["Paired", "Difference", words.range_title(result), "Std. error", "p"], rows, note
    )


def _field(
    result: CompareResult, field: Sequence[Candidate], pairs: Sequence[Pair], most: int
) -> PageTable:
    best = field[0].forecaster
    against = {p.b if p.a == best else p.a: p for p in pairs if best in (p.a, p.b)}
    rows = []
    for one in field[:most]:
        behind = ["", "", ""]
        if pair := against.get(one.forecaster):
            gap, sign = pair.difference, -1 if pair.a == best else 1
            ends = sorted(sign * end for end in (gap.low, gap.high) if end is not None)
            behind = [
                number(sign * (gap.value or 0)),
                " to ".join(map(number, ends)) or words.NONE,
                words.p_value(pair.adjusted_p_value),
            ]
        rows.append(
            [
                one.forecaster,
                number(one.score),
                *behind,
                "yes" if one.could_be_best else "no",
            ]
        )
    header = ["Forecaster", words.rule(result.measure), "Behind", words.range_title(result), "p"]
    note = (
        f"Each against {quoted(best)}; p allows for all {len(pairs):,} pairs (Holm). Best?: in the "
        f"model confidence set, which holds the true best {words.percent(result.made.level)} of "
        "the time."
    )
    if result.made.options.get("crowd"):
        note += " Each meets the crowd of the others, so Behind need not be the gap in scores."
    return PageTable(
        [*header, "Best?"], rows, note + words.more(len(rows), len(field), "forecasters")
    )


def _running(pair: Pair) -> Iterator[Block]:
    if pair.confidence_sequence and pair.verdict != "identical":
        yield Text(verdicts.on_running(pair, pair.confidence_sequence))
        yield Figure("confidence_sequence")


def _forecasters(result: CompareResult, most: int) -> Iterator[Block]:
    overall = result.overall
    yield Heading("Each on the shared events")
    note = "These ranges can overlap even where the paired difference is clear."
    yield entries.overview(result, overall, most, "Forecaster", note)
    yield from entries.coverage(result.coverage, most)
    if overall[0].decomposition is None:
        return
    rows = [
        [
            title,
            number(terms.reliability),
            number(entry.chance_reliability),
            number(terms.resolution),
            words.value(entry.log_loss),
            words.value(entry.rps or entry.auc),
        ]
        for title, entry in entries.titled(overall, most)
        if (terms := entry.decomposition)
    ]
    header = ["Forecaster", "Reliability", "By chance", "Resolution", "Log loss"]
    header += ["RPS"] if overall[0].rps else ["AUC"] if overall[0].auc else []
    note = (
        "Low reliability and high resolution are good. A lower score need not be better calibrated."
    )
    yield PageTable(header, [row[: len(header)] for row in rows], note)
    if len(overall) <= _MOST_CURVES:
        yield Figure("reliability")
    if len(overall) > 2:
        yield Figure("reliability_resolution")
    if len(overall) <= _MOST_CURVES and any(entry.roc for entry in overall):
        yield Figure("roc")


def _thresholds(result: CompareResult) -> Iterator[Block]:
    if not result.thresholds:
        return
    yield Heading("By decision threshold")
    several = len({one.horizon for one in result.thresholds}) > 1
    for one in result.thresholds[:_MOST_CURVES]:
        start = f"By {one.horizon:g}. " if several else ""
        start += "" if one.category is None else f"Outcome {quoted(one.category)}. "
        yield Text(start + verdicts.on_thresholds(one, result.forecasters))
    yield Figure("murphy")
    yield Figure("decision_curve")


def _groups(result: CompareResult, most: int) -> Iterator[Block]:
    pairs = [pair for pair in result.pairs if pair.group]
    if not pairs:
        return
    several = len({pair.horizon for pair in pairs}) > 1
    heading = " / ".join(pairs[0].group)

    def name(one: Pair | Candidate) -> str:
        return words.group_name(one.group) + (f", by {one.horizon:g}" if several else "")

    yield Heading("By group")
    if result.confidence_set:
        sizes = {name(pair): pair.n for pair in pairs}
        hopeful: dict[str, list[str]] = {}
        for one in result.confidence_set:
            if one.group and one.could_be_best:
                hopeful.setdefault(name(one), []).append(one.forecaster)
        rows = [
            [
                group,
                ", ".join(names[:5]) + (", …" if len(names) > 5 else ""),
                words.count(sizes[group]),
            ]
            for group, names in list(hopeful.items())[:most]
        ]
        note = "Each group's own model confidence set, lowest score first."
        note += words.more(len(rows), len(hopeful), "groups")
        yield PageTable([heading, "Could be the best", "n"], rows, note, labels=2)
        return
    rows = [
        [
            name(pair),
            verdicts.winner(pair) or ("unclear" if pair.verdict == "unclear" else words.NONE),
            words.count(pair.n),
            words.value(pair.difference),
            words.span(pair.difference),
            words.p_value(pair.adjusted_p_value),
        ]
        for pair in pairs[:most]
    ]
    note = (
        f"{words.rule(result.measure)} of {quoted(pairs[0].a)} minus {quoted(pairs[0].b)}. "
        f"The verdict and p allow for all {len(pairs):,} tests (Holm); the ranges do not."
    )
    header = [heading, "Better", "n", "Difference", words.range_title(result), "p"]
    yield PageTable(header, rows, note + words.more(len(rows), len(pairs), "groups"), labels=2)
