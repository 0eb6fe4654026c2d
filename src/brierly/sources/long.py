"""A long table as a source: one pass finds its labels, and where it can be cut into batches."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.labels import MANY_TWINS, YES_NO, keys_of
from brierly.cells.text import Integers
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.options import Options, flag_name
from brierly.options.rank import RankOptions
from brierly.sources.keys import key_of, numbered
from brierly.sources.names import wide_name
from brierly.sources.pivot import LongRows, Pivot
from brierly.sources.plain_headers import as_text, is_map, plain_header
from brierly.sources.shaped import Read, ShapedPart, ShapedSource, ShapedTable, origins_at
from brierly.sources.source import Part, Source
from brierly.sources.table import Table

WHAT = {"prob": "option", "quantiles": "level", "members": "member"}
MOST_SLOTS = 5_000
EVEN = "even odds"
# As a logit: far below any other, and still finite in single precision.
_NO_CHANCE = -1e30
_NO_MEMBER = re.compile(r"(?i)q?0\.[0-9]+|[0-9.]+%|lo(w|wer)?|mid|median|mean|hi(gh)?|upper")
_PART_ROWS = 2**18
# Beyond this many options, most of them on few questions, they are names and not categories.
_MOST_SHARED_OPTIONS = 50


@frozen
class Census:
    """`spans` has the first and last row and the size of each forecast, in the order of the first.

    `heights` are those of the parts of `part_rows` rows in which the table was read.
    It `is_respelled` if the rows of some forecast write its id in several ways.
    """

    labels: list[str]
    spans: pl.DataFrame
    heights: list[int]
    part_rows: int
    marks: bool
    is_respelled: bool

    @classmethod
    def of(cls, source: Source, rows: LongRows, outcome: str | None, part_rows: int) -> "Census":
        labels: dict[str, str] = {}
        heights: list[int] = []
        spans, marks, is_respelled = [], None, False
        outcome_columns = source.expression_columns(outcome, "--outcome") if outcome else ()
        for part in source.parts(part_rows):
            table = part.read([*rows.columns, *(outcome_columns if marks is None else ())])
            codes, is_named = rows.codes(table)
            live = rows.kept(table) & is_named
            label, names = rows.labels(table, live)
            seen = [names[at] for at in pl.Series(label[live]).unique(maintain_order=True)]
            for key, name in zip(keys_of(seen), seen, strict=True):
                labels.setdefault(key, name)
            forecast, first = numbered(codes)
            spans.append(_spans(table, rows, forecast, first, live, sum(heights)))
            heights.append(table.height)
            ids = table.frame[list(rows.named[0])]
            is_respelled = is_respelled or not ids.equals(ids[first[forecast]])
            if outcome and marks is None:
                marks = _are_marks(table.filter(live), outcome, forecast[live])
        ends = pl.min("first"), pl.max("last"), pl.sum("size"), pl.min("id") < pl.max("id")
        merged = pl.concat(spans).group_by("key").agg(ends).drop("key").sort("first")
        is_respelled |= merged.drop_in_place("id").any()
        return cls(list(labels.values()), merged, heights, part_rows, bool(marks), is_respelled)

    def cuts(self, rows: int) -> Iterator[int]:
        """The ends of batches of about this many rows, which part no forecast."""
        first, last = self.spans["first"].to_numpy(), self.spans["last"].cum_max().to_numpy()
        clean, end = first[1:][first[1:] > last[:-1]], 0
        while (at := np.searchsorted(clean, end + rows)) < len(clean):
            yield (end := int(clean[at]))
        yield sum(self.heights)


def _spans(
    table: Table, rows: LongRows, forecast: Integers, first: Integers, live: Any, offset: int
) -> pl.DataFrame:
    last = np.zeros(len(first), np.int64)
    np.maximum.at(last, forecast, np.arange(table.height))
    is_first = np.zeros(table.height, bool)
    is_first[first] = True
    heads = table.filter(is_first)
    spans = {
        "key": _hashed(heads, rows.keys, rows.exact),
        "id": heads.frame[list(rows.named[0])].hash_rows(),
        "first": first + offset,
        "last": last + offset,
        "size": np.bincount(forecast[live], minlength=len(first)),
    }
    return pl.DataFrame(spans)


def _hashed(table: Table, columns: Iterable[str], exact: tuple[str, ...] = ()) -> pl.Series:
    keys = {key: key_of(table, key, exact=key in exact).cast(pl.String) for key in columns}
    return pl.DataFrame(keys).hash_rows()


def _needs_case(source: Source, rows: LongRows, values: list[str]) -> bool:
    """Whether many ids, but for their letter case, would have two differing rows for a label."""
    ids, parts = rows.named[0], []
    for part in source.parts(_PART_ROWS):
        table = part.read([*rows.columns, *values])
        table = table.filter(rows.kept(table))
        hashes = {
            "id": _hashed(table, ids),
            "cell": _hashed(table, (*rows.keys, rows.column)),
            "written": _hashed(table, ids, ids),
            "said": _hashed(table, values),
        }
        parts.append(pl.DataFrame(hashes))
    cells = pl.concat(parts).group_by("id", "cell").n_unique()
    return cells.filter(pl.col("written") > 1, pl.col("said") > 1)["id"].n_unique() >= MANY_TWINS


def _are_marks(table: Table, outcome: str, forecast: Integers) -> bool | None:
    """Whether the outcome says yes or no of each row's option. None if these rows cannot tell."""
    said = table.with_expression(outcome, "--outcome").labels(outcome)
    mark = np.array([*(YES_NO.get(word, -1) for word in keys_of(said.names)), -1])[said.codes]
    if len(np.intersect1d(forecast[mark == 0], forecast[mark == 1])):
        return True
    # The last forecast may go on in the next part.
    return False if (said.codes >= 0)[forecast != forecast[-1:]].any() else None


@frozen
class Trim:
    start: int
    stop: int

    def __call__(self, read: Read, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        table = ShapedTable.of(read(columns, numeric))
        inside = np.zeros(table.height, bool)
        inside[self.start : self.stop] = True
        origins = origins_at(table.origins, np.flatnonzero(inside))
        return replace(table.filter(inside), origins=origins)


@frozen(kw_only=True)
class LongSource(ShapedSource):
    census: Census

    def estimated_rows(self) -> int:
        return self.census.spans.height

    def parts(self, rows_per_part: int) -> Iterator[Part]:
        """Of whole forecasts, so where those are strewn over the table there are few parts."""
        census = self.census
        unread = zip(self.root.parts(census.part_rows), census.heights, strict=False)
        each = sum(census.heights) // max(census.spans.height, 1)
        held: list[tuple[Part, int]] = []
        offset = start = 0
        for stop in census.cuts(rows_per_part * max(each, 1)):
            while not held or offset + sum(height for _, height in held) < stop:
                held.append(next(unread))
            while len(held) > 1 and offset + held[0][1] <= start:
                offset += held.pop(0)[1]
            pieces = tuple(piece for part, _ in held for piece in part.pieces)
            steps = (Trim(start - offset, stop - offset), *self.steps)
            yield ShapedPart(held[0][0].layout, pieces, held[0][0].survey, steps)
            start = stop


def with_long(
    source: Source, options: Options, has_outcome: bool = True
) -> tuple[Source, dict[str, Any]]:
    """The source with a row for each forecast, and the options that name its new columns."""
    keyword, values = _values(source, options)
    rows = _long_rows(source, options, WHAT[keyword])
    is_option = rows.what == "option"
    outcome = _outcome(source, options) if has_outcome else None
    outcome_columns = source.expression_columns(outcome, "--outcome") if outcome else ()
    part_rows = min(getattr(options, "batch_rows", None) or _PART_ROWS, _PART_ROWS)
    count = partial(
        Census.of, source, outcome=outcome if is_option else None, part_rows=max(part_rows, 2**10)
    )
    columns = [column for _, column in values]
    census = count(rows)
    if census.is_respelled and _needs_case(source, rows, [*columns, *outcome_columns]):
        census = count(rows := replace(rows, exact=rows.named[0]))
    sizes = census.spans["size"].filter(census.spans["size"] > 0).to_numpy()
    slots, by_position = _slots(source, rows, census.labels, sizes, options)
    is_ragged = bool((sizes < len(slots)).any())

    implied: dict[str, Any] = {"outcome": outcome}
    implied |= {keyword: [named(keyword, *one, slots) for one in values]}
    notes = [
        f"{sum(census.heights):,} rows form {census.spans.height:,} forecasts, each of which "
        "counts as one row here, numbered where it starts."
    ]
    if is_option and (rival := source.find(as_text(options.baseline or "") or "\0")):
        columns.append(rival)
        implied["baseline"] = {label: wide_name(rival, label) for label in slots}
    elif is_option and (is_ragged or by_position):
        implied |= _even_baseline(options, slots, notes)
    if rows.what == "level" and is_ragged:
        notes.append("A forecast that lacks a scored level is left out; --where can choose levels.")
    if is_option and by_position:
        notes.append("Each question's options are numbered in the order of their names.")
    steady = {*options.by, *options.cluster, options.time, options.resolved, options.weight}
    varying = {*rows.where_columns} - {*(source.find(name) for name in steady if name)}
    varying = varying | {*outcome_columns} if census.marks else varying - {*outcome_columns}
    pivot = Pivot(
        *(rows, tuple(dict.fromkeys(columns)), slots, by_position),
        options=frozenset(keys_of(census.labels)),
        absent=_NO_CHANCE if options.logits else 0,
        even=EVEN,
        outcome=outcome if is_option else None,
        outcome_columns=outcome_columns,
        marks=census.marks,
        varying=frozenset({*varying, *rows.keys, *columns}),
    )
    added = [wide_name(column, label) for column in (*columns, EVEN) for label in slots]
    shaped = ShapedSource.of(source).then(pivot, added, *notes)
    layout = replace(shaped.layout, is_ragged=is_ragged)
    parts = (shaped.stores, shaped.files, shaped.root, shaped.steps, shaped.beside, shaped.said)
    return LongSource(layout, *parts, census=census), implied


def named(keyword: str, title: str, column: str, slots: Iterable[str]) -> Any:
    """The value of the option that names one forecaster's new columns."""
    if keyword == "members":
        return f"{title}:{wide_name(column, '*')}"
    return {title: {label: wide_name(column, label) for label in slots}}


def _even_baseline(options: Options, slots: Iterable[str], notes: list[str]) -> dict[str, Any]:
    """Rates pooled over questions with different options would be too easy to beat."""
    if "baseline" in options.given or isinstance(options, RankOptions):
        return {}
    notes.append("The questions differ in their options, so the baseline is even odds on each.")
    return {"baseline": {label: wide_name(EVEN, label) for label in slots}}


def _values(source: Source, options: Options) -> tuple[str, list[tuple[str, str]]]:
    """The option that names the values, and each forecaster's name and column."""
    keyword, *others = options.holding("probabilities", "numbers") or ["prob"]
    if others or keyword not in WHAT:
        raise InputError(
            "--long goes with one of --prob, --quantiles and --members, which names the column of "
            "values.",
            code="option_clash",
            option="long",
        )
    found = []
    for one in getattr(options, keyword) or [plain_header(source, "--prob", "probabilities")]:
        text = as_text(one)
        title, _, column = ("", "", text) if source.find(text) else text.rpartition(":")
        column = source.column(column, f"With --long, {flag_name(keyword)} takes one column")
        found.append((title.strip() or column, column))
    return keyword, found


def _outcome(source: Source, options: Options) -> str:
    """A column or an expression. The other forms of an outcome are for wide tables."""
    other = next(filter(options.is_set, ("events", "total")), None)
    if other or (options.outcome and is_map(source, options.outcome)):
        raise InputError(
            f"--long cannot be used with {flag_name(other) if other else 'a map of outcomes'}. "
            "Name one column as --outcome: what happened, or whether the row's option did.",
            code="option_clash",
            option=other or "outcome",
        )
    outcome = as_text(options.outcome or plain_header(source, "--outcome", "outcomes"))
    return source.find(outcome) or outcome


def _long_rows(source: Source, options: Options, what: str) -> LongRows:
    assert options.long is not None
    ids = tuple(source.column(name, "--id") for name in options.id)
    who = (source.column(options.forecaster, "--forecaster"),) if options.forecaster else ()
    when = (source.column(options.issued, "--issued"),) if options.issued else ()
    column, where = source.column(options.long, "--long"), options.where
    if not ids or column in ids:
        raise InputError(
            f"--long needs --id, with the column other than {quoted(column)} that says which "
            "rows form one forecast.",
            code="option_needed",
            option="id",
        )
    where_columns = source.expression_columns(where, "--where") if where else ()
    keys = tuple(dict.fromkeys((*ids, *who, *when)))
    return LongRows(column, what, keys, (ids, who) if who else (ids,), where, where_columns)


def _slots(
    source: Source, rows: LongRows, labels: list[str], sizes: Integers, options: Options
) -> tuple[tuple[str, ...], bool]:
    """What the new columns stand for, and whether that is a place in the forecast."""
    largest = min(int(sizes.max(initial=0)), len(labels))
    if not largest:
        kept = " that --where keeps" if rows.where else ""
        message = f"{source.name} has no row with an --id{kept}, so there is nothing to score."
        raise InputError(message, code="nothing_to_score")
    if rows.what == "option" and largest < 2:
        raise InputError(
            f"Each forecast in {source.name} has one row, so it is not long. Leave out --long, or "
            "give as --id only what the rows of one forecast share.",
            code="bad_shape",
            option="long",
        )
    if rows.what == "member" and all(map(_NO_MEMBER.fullmatch, labels)):
        raise InputError(
            f"--long {quoted(rows.column)} holds levels, such as {quoted(labels[0])}, which as "
            "members would be taken as equally likely. Use --quantiles in place of --members, "
            "with each level as a number.",
            code="looks_like_quantiles",
            option="quantiles",
        )
    are_names = len(labels) > max(_MOST_SHARED_OPTIONS, 2 * largest) and not options.ordered
    by_position = rows.what == "member" or (rows.what == "option" and are_names)
    if by_position:
        labels = [f"#{place}" for place in range(1, largest + 1)]
    if len(labels) > MOST_SLOTS:
        raise InputError(
            f"--long {quoted(rows.column)} gives {len(labels):,} {rows.what}s; the limit is "
            f"{MOST_SLOTS:,}. Check that it is the right column, and --id.",
            code="too_large",
            option="long",
        )
    return in_order(labels), by_position


def in_order(labels: list[str]) -> tuple[str, ...]:
    """Numbers rise, and other labels stay as they first appeared."""
    try:
        return tuple(sorted(labels, key=float))
    except ValueError:
        return tuple(labels)
