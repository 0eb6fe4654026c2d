"""A hub's targets have scales of their own, so a verb runs once for each, and none is pooled."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from brierly.errors import InputError, quoted
from brierly.results.base import Finding, Result, Rows
from brierly.results.rank import RankResult, Standings

if TYPE_CHECKING:
    from brierly.sources.hub import SeveralTargets

Verb = TypeVar("Verb", bound=Callable[..., Result])
R = TypeVar("R", bound=Result)
Part = tuple[Mapping[str, str | None], Result]

# Such a target is passed over with a warning. A fault in a file stops them all.
_NOTHING_TO_SAY = ("nothing_to_score", "too_few_forecasters")


def per_target(verb: Verb) -> Verb:
    """The result then has each target as a group, and nothing overall."""

    @wraps(verb)
    def run(source: Any, **options: Any) -> Result:
        try:
            return verb(source, **options)
        except InputError as refusal:
            if refusal.code != "several_targets":
                raise
            several = cast("SeveralTargets", refusal)
        return each_target(verb, several, options)

    return cast(Verb, run)


def each_target(verb: Callable[..., R], several: "SeveralTargets", options: Mapping[str, Any]) -> R:
    parts: list[Part] = []
    found, refusals = [], []
    for group, hub in several.each:
        try:
            try:
                parts.append((group, verb(hub, **options)))
            except InputError as error:
                if error.code != "no_such_forecaster" or not several.has_model(
                    options.get("baseline")
                ):
                    raise
                parts.append((group, verb(hub, **{**options, "baseline": None})))
                message = f"{_named(group)} has no forecasts by the --baseline, so it goes without."
                found.append(Finding("for_target", "warning", message))
        except InputError as error:
            if error.code not in _NOTHING_TO_SAY:
                raise
            refusals.append(error)
            found.append(Finding("for_target", "warning", f"{_named(group)} is left out. {error}"))
    if not parts:
        raise refusals[0]
    return cast(R, _together(parts, found, several.forecasts))


def _named(group: Mapping[str, str | None]) -> str:
    return quoted(" / ".join(value or "" for value in group.values()))


def _together(parts: list[Part], found: list[Finding], read: int) -> Result:
    first = max((result for _, result in parts), key=lambda one: "baseline" in one.made.options)
    own = {
        one.name: tuple(
            replace(record, group={**group, **record.group})
            for group, result in parts
            for record in getattr(result, one.name)
            if hasattr(record, "group")
        )
        for one in fields(first)
        if isinstance(getattr(first, one.name), tuple) and one.metadata.get("json", True)
    }
    if isinstance(first, RankResult):
        ranked = cast(list[tuple[Any, RankResult]], parts)
        boards = (
            Standings(dict(group), one.ranking, one.unranked, one.questions, one.min_questions)
            for group, one in ranked
        )
        questions = sum(one.questions for _, one in ranked)
        own |= {"groups": (*boards, *own["groups"]), "questions": questions, "dependence": None}  # type: ignore[dict-item]
    if "forecasters" in own:
        names = (name for _, result in parts for name in result.forecasters)  # type: ignore[attr-defined]
        own["forecasters"] = tuple(dict.fromkeys(names))
    found = found + [
        replace(finding, message=f"{_named(group)}: {finding.message}")
        for group, result in parts
        for finding in result.findings
    ]
    excluded = sum((Counter(result.rows.excluded) for _, result in parts), Counter[str]())
    used = sum(result.rows.used for _, result in parts)
    excluded += Counter(filtered=read - used - excluded.total())
    return replace(
        first,
        **own | {"findings": tuple(found)},  # type: ignore[arg-type]
        rows=Rows(read, used, dict(excluded)),
        row_tables={},
        parts=tuple(parts),
    )
