"""The page and tables of `rank`."""

from collections.abc import Iterator, Sequence

import polars as pl

from brierly.errors import listed, quoted
from brierly.present import tables, words
from brierly.present.page import Block, Figure, Heading, PageTable, Text
from brierly.present.words import number
from brierly.results.rank import Apart, Place, RankResult
from brierly.validate.crowd import NAME as CROWD

_REASONS = {"too_few_questions": "too few shared questions", "not_linked": "no link to the rest"}
_TAKEN = {*Place.__slots__, *Apart.__slots__}


def _of_each(result: RankResult, part: str) -> pl.DataFrame:
    """The overall lines, and then each group's."""
    by = tables.GroupColumns.of(result.groups, _TAKEN)
    parts = [(by.cells({}), result), *((by.cells(one.group), one) for one in result.groups)]
    return tables.of_lines(
        {"forecaster": record.forecaster} | cells | tables.flat(record)
        for cells, standings in parts
        for record in getattr(standings, part)
    )


TABLES: dict[str, tables.Maker] = {
    "leaderboard": lambda result: _of_each(result, "ranking"),
    "unranked": lambda result: _of_each(result, "unranked"),
}


def page(result: RankResult, most: int) -> Iterator[Block]:
    yield Text(words.at_horizon(_verdict(result), result), "verdict")
    yield from words.problems(result)
    if result.ranking:
        yield Text(_on_adjustment(result))
    yield from words.dependence(result)
    yield words.rows_used(result)
    yield words.reading(result)
    if result.ranking:
        yield Figure("leaderboard")
        yield _leaderboard(result, most)
    yield from _apart(result, most)
    yield from _groups(result, most)
    methods = [f"Intervals: {place.adjusted.method}" for place in result.ranking[:1]]
    units = result.dependence
    over = f"{units.units:,} {units.kind}" if units else words.counted(result.questions, "question")
    yield from words.how_made(result, *(f"{method}, over {over}." for method in methods))


def _hopeful(ranking: Sequence[Place]) -> list[str]:
    return [place.forecaster for place in ranking if place.could_be_first]


def _verdict(result: RankResult) -> str:
    ranking, hopeful = result.ranking, _hopeful(result.ranking)
    if not ranking:
        shared = words.counted(result.min_questions, "question")
        return f"No one can be ranked: no one shares {shared} with others."
    first = ranking[0].forecaster
    if len(ranking) == 1:
        return f"Only {quoted(first)} has enough shared questions to be ranked."
    if hopeful == [first]:
        return f"{quoted(first)} is clearly the best of the {len(ranking):,} forecasters ranked."
    tied = [quoted(place.forecaster) for place in ranking if place.rank == 1]
    leads = f"{listed(tied, 3)} {'leads' if len(tied) == 1 else 'share the lead'}"
    if 2 * len(hopeful) > len(ranking):
        some = "any" if len(hopeful) == len(ranking) else f"{len(hopeful):,}"
        who = "either" if len(ranking) == 2 else f"{some} of the {len(ranking):,} ranked"
        return f"Too early to tell who is best: {leads}, but {who} could still be first."
    return f"{leads}; {len(hopeful):,} of the {len(ranking):,} ranked could still be first."


def _on_adjustment(result: RankResult) -> str:
    said = "Scores allow for how hard each one's questions were"
    said += ", and for how late they joined them." if result.time_adjusted else "."
    by_raw = min(result.ranking, key=lambda place: place.raw)
    if by_raw.raw < result.ranking[0].raw - 1e-12 and by_raw.rank > 1:
        said += f" The best raw score is that of {quoted(by_raw.forecaster)}, ranked {by_raw.rank}."
    if result.made.options.get("crowd"):
        ranks = (place.rank for place in result.ranking if place.forecaster == CROWD)
        said += "".join(f" The crowd is ranked {rank:,}." for rank in ranks)
    return said


def _leaderboard(result: RankResult, most: int) -> PageTable:
    baseline = result.made.options.get("baseline")
    rows = [
        [
            f"{place.rank:,}",
            place.forecaster,
            words.value(place.adjusted),
            words.span(place.adjusted),
            number(place.raw),
            *([number(place.relative_skill)] if baseline else []),
            words.count(place.questions),
            "yes" if place.could_be_first else "no",
        ]
        for place in result.ranking[:most]
    ]
    header = ["#", "Forecaster", "Adjusted", words.range_title(result), "Raw"]
    header += ["Rel.", "n"] if baseline else ["Questions"]
    measure, scale = words.MEASURES[result.measure], words.ends_of(result.scale)
    note = (
        f"Adjusted: the {measure} to expect on the average question ({scale}), with short "
        "records drawn towards the average. "
        "Raw: the mean on their own questions. First?: could still be first, since no one is "
        "clearly better; the ranges can overlap even where someone is."
    )
    if baseline:
        note += (
            f" Rel.: relative skill as hubs publish it, from ratios of scores on shared questions; "
            f"below 1 beats {quoted(baseline)}. n: questions."
        )
        if any(place.relative_skill is None for place in result.ranking[:most]):
            note += " Rel. is undefined where one of a pair scored 0, or no one met the baseline."
    note += words.more(len(rows), len(result.ranking), "forecasters")
    return PageTable([*header, "First?"], rows, note, labels=2)


def _apart(result: RankResult, most: int) -> Iterator[Block]:
    if not result.unranked:
        return
    shown = result.unranked[: max(most // 5, 10)]
    rows = [
        [one.forecaster, _REASONS[one.reason], f"{one.questions:,}", f"{one.shared:,}"]
        for one in shown
    ]
    note = (
        f"A rank needs {words.counted(result.min_questions, 'question')} that someone else "
        "answered too (--min-questions)."
    )
    note += words.more(len(rows), len(result.unranked), "forecasters")
    yield Heading("Not ranked")
    yield PageTable(["Forecaster", "Reason", "Questions", "Shared"], rows, note, labels=2)


def _groups(result: RankResult, most: int) -> Iterator[Block]:
    if not result.groups:
        return
    rows = [
        [
            words.group_name(one.group),
            one.ranking[0].forecaster if one.ranking else words.NONE,
            words.value(one.ranking[0].adjusted if one.ranking else None),
            words.count(one.questions),
            f"{len(_hopeful(one.ranking)):,} of {len(one.ranking):,}",
        ]
        for one in result.groups[:most]
    ]
    header = [" / ".join(result.groups[0].group), "Leader", "Adjusted", "Questions"]
    note = "Each group is ranked on its own questions, so scores do not compare between groups."
    note += words.more(len(rows), len(result.groups), "groups")
    yield Heading("By group")
    yield PageTable([*header, "Could be first"], rows, note, labels=2)
