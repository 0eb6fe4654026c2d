"""The events that every forecaster shares. A long table is paired on its ids."""

import shlex
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

import numpy as np

from brierly.errors import InputError, listed, printable, quoted
from brierly.evaluation.load import Loaded
from brierly.options.compare import CompareOptions
from brierly.results.base import Coverage
from brierly.sources import label_key
from brierly.stats.arrays import Array, Bools, Ints
from brierly.stats.ordering import ranks
from brierly.validate import faults
from brierly.validate.forecasts import Forecasts
from brierly.validate.keys import Key, combined

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_FORECASTERS = 250
_CANDIDATES = 100


def names_of(rows: Forecasts) -> tuple[str, ...]:
    who = rows.forecaster
    return tuple(rows.prob if who is None else map(who.label, range(len(who))))


def shared(loaded: Loaded[CompareOptions]) -> tuple[Loaded[CompareOptions], tuple[Coverage, ...]]:
    """Only the shared rows, and what each forecaster covered.

    A long table's rows come out in order of forecaster and then of event.
    """
    used, options, selection = loaded.used, loaded.options, loaded.checked.selection
    if used.forecaster is None:
        return loaded, loaded.checked.ledger.coverages
    chosen = _chosen(loaded)
    rows, pending = _of_chosen(used, chosen), _of_chosen(selection.pending, chosen)
    event, events = _events(rows, options)
    answered = _answered(rows, event, events)
    is_shared = answered.sum(axis=0) == len(chosen)
    if len(chosen) > MOST_FORECASTERS or not is_shared.any():
        raise _too_many(loaded.job.source.name, names_of(rows), answered)
    counts = zip(names_of(rows), answered.sum(axis=1).tolist(), strict=True)
    coverage = tuple(Coverage(name, int(count), events) for name, count in counts)

    kept = is_shared[event]
    left_out = {
        "not_chosen": used.take(~np.isin(used.forecaster.codes, chosen)).as_read().positions(),
        "not_shared": rows.take(~kept).as_read().positions(),
    }
    rows, event = rows.take(kept), event[kept]
    _refuse_unpairable(rows, event, options)
    rows = rows.take(np.argsort(faults.authors(rows) * np.int64(events) + event, kind="stable"))
    if len(pending):
        event, events = _events(pending, options)
        pending = pending.take(_answered(pending, event, events).sum(axis=0)[event] == len(chosen))
    return loaded.choosing(selection.leaving_out(left_out, used=rows, pending=pending)), coverage


def _chosen(loaded: Loaded[CompareOptions]) -> list[int]:
    """The codes of the forecasters to compare, in the order asked for."""
    who, name = loaded.used.forecaster, loaded.job.source.name
    assert who is not None
    scored = np.flatnonzero(np.bincount(who.codes)).tolist()
    chosen = [] if loaded.options.only else scored
    labels = {who.label(code): code for code in scored}
    loosely = {label_key(label): code for label, code in labels.items()}
    for wanted in loaded.options.only:
        if (code := labels.get(wanted, loosely.get(label_key(wanted)))) is None:
            close = get_close_matches(wanted, labels, 5) or list(labels)
            raise InputError(
                f"--only: {name} has no scorable forecast by {quoted(wanted)}. "
                f"It has some by {listed(map(quoted, close))}.",
                code="no_such_name",
                option="only",
            )
        chosen.append(code)
    if len(chosen := list(dict.fromkeys(chosen))) < 2:
        remedy = "Repeat --only for another" if loaded.options.only else "Use score for one"
        raise InputError(
            f"compare needs two forecasters, but has only {quoted(who.label(chosen[0]))} "
            f"from {name}. {remedy}.",
            code="too_few_forecasters",
        )
    return chosen


def _of_chosen(rows: Forecasts, chosen: list[int]) -> Forecasts:
    """Their rows, with the forecasters numbered in the chosen order."""
    who = rows.forecaster
    assert who is not None
    place = np.full(len(who), -1)
    place[chosen] = np.arange(len(chosen))
    key = Key(place[who.codes], who.columns, who.names, who.parts[:, chosen])
    return replace(rows, forecaster=key).take(key.codes >= 0)


def _events(rows: Forecasts, options: CompareOptions) -> tuple[Ints, int]:
    """An event is an id. When all updates are asked for, it is an id at one issue time."""
    assert rows.id is not None
    if options.updates == "all" and rows.issued is not None:
        return combined([rows.id.codes, ranks(np.nan_to_num(rows.issued.days, nan=-1e15))[0]])
    return combined([rows.id.codes])


def _answered(rows: Forecasts, event: Ints, events: int) -> "csr_array":
    """1 where a forecaster (row) has a forecast of an event (column)."""
    from scipy.sparse import csr_array

    assert rows.forecaster is not None
    shape = (len(rows.forecaster), events)
    table = csr_array((np.ones(len(rows)), (rows.forecaster.codes, event)), shape=shape)
    table.data[:] = 1
    return table


def _too_many(source: str, names: tuple[str, ...], answered: "csr_array") -> InputError:
    busiest = np.sort(np.argsort(-answered.sum(axis=1), kind="stable")[:_CANDIDATES])
    together = np.triu((answered[busiest] @ answered[busiest].T).toarray(), 1)
    a, b = busiest[list(np.unravel_index(together.argmax(), together.shape))]
    if (answered.sum(axis=0) == len(names)).any():
        said = f"{source} has {len(names):,} forecasters; compare takes up to {MOST_FORECASTERS}."
    else:
        who = "both" if len(names) == 2 else f"all {len(names):,}"
        said = f"There are no shared events in {source}: no --id was forecast by {who} forecasters."
    if not together.any():
        return InputError(
            f"{said} Check that --id names what was forecast, in the same words for everyone.",
            code="nothing_to_score",
            option="id",
        )
    typed = printable(shlex.join(["--only", names[a], "--only", names[b]]))
    return InputError(
        f"{said} Use rank, which allows for different questions, or choose some, as in {typed} "
        f"(who share {together.max():,.0f}).",
        code="nothing_to_score",
    )


def _refuse_unpairable(rows: Forecasts, event: Ints, options: CompareOptions) -> None:
    assert rows.id is not None and rows.forecaster is not None
    who = rows.forecaster.codes
    if rows.share is None:
        again = faults.after_first([event, who], np.ones(len(rows), bool))
        if again.any():
            row = int(again.argmax())
            same = (event == event[row]) & (who == who[row])
            rules = "first, last or average" if options.issued else "first or last"
            raise InputError(
                f"{rows.place(row)}: {rows.forecaster.described(row)} has several forecasts of "
                f"the id {rows.id.described(row)} (rows {listed(rows.row_numbers(same))}), so "
                f"they cannot be paired. Choose one with --updates {rules} or, if these are "
                "different events, add the column that tells them apart with another --id.",
                code="unpaired",
                option="updates",
            )
    shared_by_all = {
        "--by": rows.group and rows.group.codes,
        "--cluster": rows.cluster and rows.cluster.codes,
        "--weight": rows.weight,
        "--events": rows.events,
        "--total": rows.total,
    }
    for option, values in shared_by_all.items():
        if isinstance(values, np.ndarray):
            refuse_varying(rows, event, values, option)


def refuse_varying(rows: Forecasts, event: Ints, values: Array, option: str) -> None:
    """Refuse a column that must describe an event, but differs between the event's rows."""
    one = np.zeros(int(event.max()) + 1, values.dtype)
    one[event] = values
    differs: Bools = values != one[event]
    if differs.any() and rows.id is not None:
        row = int(differs.argmax())
        other = np.flatnonzero((event == event[row]) & ~differs)[0]
        raise InputError(
            f"{rows.place(row)}: the id {rows.id.described(row)} has more than one value of "
            f"{option} (rows {listed(rows.row_numbers(np.sort([row, other])))}), which must be the "
            "same for everyone who forecast it. Correct them, or add that column with --id.",
            code="repeated",
            option="id",
        )
