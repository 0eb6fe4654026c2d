"""Which records a chart's choices pick, and what tells them apart."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from brierly.errors import InputError, listed, quoted
from brierly.present import words
from brierly.results.base import Result
from brierly.results.score import Entry

Record = TypeVar("Record")


def name_of(value: Any) -> str:
    if isinstance(value, Mapping):
        return words.group_name(
            {key: None if one is None else name_of(one) for key, one in value.items()}
        )
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def matching(records: Iterable[Record], **choices: Any) -> list[Record]:
    """Those whose attributes have the chosen values. A list chooses several, and None all."""
    kept = list(records)
    for choice, wanted in choices.items():
        if wanted is not None and kept:
            values = [getattr(record, choice) for record in kept]
            chosen = among(choice, wanted, values)
            kept = [
                one for one, value in zip(kept, values, strict=True) if name_of(value) in chosen
            ]
    return kept


def among(choice: str, wanted: Any, values: Iterable[Any]) -> list[str]:
    """The names of what is wanted, each of which must be among the values."""
    known = dict.fromkeys(name_of(value) for value in values if value is not None)
    names = [name_of(one) for one in (wanted if isinstance(wanted, list | tuple) else [wanted])]
    for name in names or [""]:
        if not names or name not in known:
            remedy = f"Choose from: {listed(map(quoted, known), 20)}" if known else "Leave it out"
            raise InputError(
                f"There is no {choice} {quoted(name)} to draw. {remedy}.", code="no_charts"
            )
    return names


def in_group(records: Iterable[Record], group: Any) -> list[Record]:
    """The overall records, unless a group is named. True picks every group."""
    every: list[Any] = list(records)
    if group is None or group is False or group == {}:
        return [one for one in every if not one.group]
    grouped = [one for one in every if one.group]
    if not grouped and every:
        raise InputError("This result has no groups. Make them with by=.", code="no_charts")
    return grouped if group is True else matching(grouped, group=group)


def entries(result: Result, group: Any = None, **choices: Any) -> list[Entry]:
    return matching(in_group(getattr(result, "results", ()), group), **choices)


def names(chosen: Sequence[Entry], by_forecaster: bool = True) -> list[str]:
    """Only what differs among the entries; a lone entry's name is empty."""
    parts = [
        (
            words.group_name(entry.group),
            entry.forecaster if by_forecaster else "",
            "" if entry.horizon is None else f"by {entry.horizon:g}",
            "" if entry.threshold is None else f"over {entry.threshold:g}",
        )
        for entry in chosen
    ]
    varies = [len(set(column)) > 1 for column in zip(*parts, strict=True)]
    return [joined(*(p for p, shown in zip(row, varies, strict=True) if shown)) for row in parts]


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def events(chosen: Sequence[Entry], category: Any) -> list[tuple[str, Any]]:
    """Each entry's event, or each of its categories, with its name."""
    labels = [one.label for entry in chosen for one in entry.categories or ()]
    wanted = set(labels if category is None or not chosen else among("category", category, labels))
    found: list[tuple[str, Any]] = []
    for name, entry in zip(names(chosen), chosen, strict=True):
        if entry.categories is None:
            found.append((name, entry))
        found += [
            (f"{name}: {one.label}" if name else f"Outcome {one.label}", one)
            for one in entry.categories or ()
            if one.label in wanted
        ]
    return found


def by_horizon(event: Any) -> str:
    """The end of an axis' title. A category has no horizon."""
    horizon = getattr(event, "horizon", None)
    return "" if horizon is None else f" by {horizon:g}"
