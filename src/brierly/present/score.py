"""The page and tables of `score`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from brierly.errors import quoted
from brierly.present import calibration, categories, entries, tables, validation, verdicts, words
from brierly.present.page import Block, Figure, Heading, InReport, Text
from brierly.results.score import Entry, ScoreResult
from brierly.validate.crowd import NAME as CROWD

TABLES = {
    **tables.ENTRY_TABLES,
    **validation.TABLES,
    "decision_curve": validation.decision_curve_table,
    "top_label": categories.top_label_table,
    "lead_time": lambda result: tables.of_records(result.by_lead),
}
_MOST_IN_DETAIL = 4


def page(result: ScoreResult, most: int) -> Iterator[Block | InReport]:
    overall = result.overall
    if len(overall) == 1:
        yield Text(words.at_horizon(verdicts.on_skill(overall[0]), result), "verdict")
        yield from words.problems(result)
        yield from _sentences(result, overall[0])
    else:
        yield Text(words.at_horizon(_on_several(overall), result), "verdict")
        yield from words.problems(result)
    yield from words.dependence(result)
    yield words.rows_used(result)
    yield words.reading(result)
    if len(overall) == 1:
        yield from entries.details(result, overall[0], most)
    else:
        yield from _several(result, most)
    if overall[0].decomposition:
        yield Figure("decomposition")
    if len(overall) == 1 and categories.are_many(overall[0]):
        yield Figure("roc", categories.choice(overall[0]))
    elif any(entry.roc for entry in overall):
        yield Figure("roc")
    yield from validation.blocks(result, most)
    yield from entries.groups(result, result.results, most)
    yield from entries.leads(result, result.by_lead, most)
    method = overall[0].score.method
    yield from words.how_made(result, *([f"Intervals: {method}."] if method else []))


def _sentences(result: ScoreResult, entry: Entry) -> Iterator[Block]:
    yield Text(verdicts.on_score(entry))
    said = (calibration.overall(result, entry), calibration.in_groups(result, entry))
    yield from map(Text, filter(None, said))


def _on_several(overall: Sequence[Entry]) -> str:
    # One of them may be the baseline itself.
    overall = [entry for entry in overall if not _is_baseline(entry)] or overall
    if len(overall) == 1:
        return verdicts.on_skill(overall[0], f"the forecasts of {quoted(overall[0].forecaster)}")
    standings = Counter(map(verdicts.standing, overall))
    rivals = {verdicts.baseline(entry) for entry in overall}
    rival = rivals.pop() if len(rivals) == 1 else "their baseline"
    named = len({entry.forecaster for entry in overall}) == len(overall)
    noun = "forecasters" if named else "sets of forecasts"
    what = f"{len(overall):,} {noun}"
    if overall[0].brier_bounds:
        return f"Bin means give only bounds on the scores of these {what}."
    if standings["better"] == len(overall):
        return f"{f'Both {noun}' if len(overall) == 2 else f'All {what}'} beat {rival}."
    rest = {"worse": "worse", "level": "level", "unclear": "too early to tell"}
    standings["unclear"] += standings["undefined"]
    others = ", ".join(f"{standings[key]:,} {said}" for key, said in rest.items() if standings[key])
    return f"{standings['better']:,} of {what} beat {rival} ({others})."


def _is_baseline(entry: Entry) -> bool:
    own = entry.baseline
    return entry.forecaster == {"crowd": CROWD, "column": own.name}.get(own.kind)


def _several(result: ScoreResult, most: int) -> Iterator[Block]:
    overall = result.overall
    note = (
        "A gap between two forecasters may be noise: compare tests it." if result.coverage else ""
    )
    listed = overall
    if len(overall) > most and result.made.options.get("crowd"):
        listed = tuple(sorted(overall, key=lambda entry: entry.forecaster != CROWD))
    yield entries.overview(result, listed, most, "Forecaster", note)
    yield from entries.coverage(result.coverage, most)
    if len(overall) > 2 and overall[0].decomposition:
        yield Figure("reliability_resolution")
    if len(overall) <= _MOST_IN_DETAIL:
        for title, entry in entries.titled(overall, _MOST_IN_DETAIL):
            yield Heading(title)
            name = quoted(entry.forecaster)
            on_skill = verdicts.on_skill(entry, f"the forecasts of {name}")
            yield Text(f"{name} is the baseline." if _is_baseline(entry) else on_skill)
            yield from _sentences(result, entry)
            yield from entries.details(result, entry, most)
