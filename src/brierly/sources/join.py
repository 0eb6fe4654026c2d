"""Outcomes from a second source: each forecast borrows the columns of the row with its key."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.labels import MANY_TWINS
from brierly.cells.text import Integers, Mask
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.options import Options
from brierly.sources.arrays import is_bare
from brierly.sources.frames import flattened
from brierly.sources.keys import Index, are_dates, key_of
from brierly.sources.matches import MOST_EXAMPLES, Matches, shown
from brierly.sources.plain_headers import as_text, recognised
from brierly.sources.shaped import Borrowed, Read, ShapedSource, ShapedTable
from brierly.sources.source import Source
from brierly.sources.survey import Survey
from brierly.sources.table import Table
from brierly.stats.segments import starts_run

# Names the outcomes' column where the forecasts have one of the same name.
PREFIX = "truth."
_OF_WHAT_HAPPENED = ("outcome", "events", "total", "follow_up", "resolved")
_FIRST_ROWS, _PART_ROWS = 2**12, 2**19


@frozen
class KeyPair:
    ours: str
    theirs: str
    as_date: bool = False


class Truth:
    """The outcomes, read once for all batches. Another process gets every column of them."""

    def __init__(self, source: Source, pairs: Sequence[KeyPair], whole: Table | None = None):
        self._source, self._pairs, self._whole = source, pairs, whole
        self._tables: dict[tuple[str, ...], Table] = {}
        self._index: Index | None = None
        self._lock, self._exact = Lock(), False

    def read(self, columns: Sequence[str], numeric: Iterable[str]) -> tuple[Table, Index | None]:
        keys = [pair.theirs for pair in self._pairs]
        with self._lock:
            if (wanted := tuple(columns)) not in self._tables:
                table = self._whole or self._source.read([*keys, *wanted], {*numeric} - {*keys})
                if self._pairs and self._index is None:
                    self._index = self._indexed(table, keys)
                # Cells are gathered much faster from a column that is in one piece.
                whole = (table.frame[name].rechunk() for name in dict.fromkeys(wanted))
                self._tables[wanted] = replace(table, frame=table.frame.with_columns(whole))
            return self._tables[wanted], self._index

    @property
    def is_exact(self) -> bool:
        """Whether letter case tells the keys apart, as it does those of Salesforce."""
        if self._index is None and self._pairs:
            self.read((), ())
        return self._exact

    def _indexed(self, table: Table, keys: list[str]) -> Index:
        index = Index(_keys(table, keys, self._pairs))
        if len(again := index.again) < MANY_TWINS:
            return index
        written, first = _keys(table, keys, self._pairs, exact=True), index.first[again]
        respelled = [(key, key[again].ne_missing(key[first]).to_numpy()) for key in written]
        if max(key[again[is_twin]].n_unique() for key, is_twin in respelled) >= MANY_TWINS:
            # Twins that say the same in every other column are one row, given twice.
            whole, is_twin = self._everything(), np.any([one for _, one in respelled], axis=0)
            whole = replace(whole, frame=flattened(whole.frame.drop(keys)))
            self._exact = any(
                first_unlike(whole, column, again[is_twin], first[is_twin]) is not None
                for column in whole.frame.columns
            )
        return Index(written) if self._exact else index

    def _everything(self) -> Table:
        if self._whole is None:
            layout = self._source.layout
            usable = [c for c in layout.columns if c not in {*layout.repeated, *layout.lacking}]
            self._whole = self._source.read(usable, carried=usable)
        return self._whole

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return _received, (self._pairs, self._everything())


def _keys(
    table: Table, columns: Sequence[str], pairs: Sequence[KeyPair], exact: bool = False
) -> pl.DataFrame:
    named = zip(columns, pairs, strict=True)
    each = (key_of(table, name, pair.as_date, exact) for name, pair in named)
    return pl.DataFrame({str(at): cells for at, cells in enumerate(each)})


def _received(pairs: Sequence[KeyPair], whole: Table) -> Truth:
    survey = Survey(lambda column: [whole.frame[[column]]], whole.reading.missing)
    return Truth(None, pairs, replace(whole, survey=survey))  # type: ignore[arg-type]


@frozen
class Join:
    """`columns` gives the outcomes' own name for each of theirs. With no keys, rows pair in order.

    A hub's archive of outcomes leaves empty the keys that do not apply, and reaches beyond what was
    forecast. `starts` has the position at which each file of forecasts starts.
    """

    name: str
    truth: Truth
    pairs: tuple[KeyPair, ...]
    columns: dict[str, str]
    starts: dict[str, int]
    is_archive: bool = False

    def __call__(self, read: Read, columns: Iterable[str], numeric: Iterable[str] = ()) -> Table:
        columns, numeric = list(columns), set(numeric)
        theirs = {name: self.columns[name] for name in columns if name in self.columns}
        if not theirs:
            return read(columns, numeric)
        keys = [pair.ours for pair in self.pairs]
        own = [name for name in columns if name not in theirs]
        table = read([*own, *keys], numeric.intersection(own).difference(keys))
        truth, index = self.truth.read([*theirs.values()], [theirs[c] for c in numeric & {*theirs}])
        if index is None:
            every = np.arange(table.height)
            start = table.origins.names(every).replace_strict(self.starts, return_dtype=pl.Int64)
            rows, matches = start.to_numpy() + table.row_numbers(every) - 1, None
        else:
            rows = index.rows_of(
                _keys(table, keys, self.pairs, self.truth.is_exact), self.is_archive
            )
            used = np.zeros(truth.height + 1, bool)
            used[rows] = True
            used = used[:-1]
            used[index.again] = used[index.first[index.again]]
            self._refuse_conflicts(truth, index, used, theirs.values())
            matches = self._matches(table, truth, rows, used)
        borrowed = {name: Borrowed(truth, column, rows) for name, column in theirs.items()}
        table.remarks.extend(truth.notes)
        table = table.with_case(tuple(keys) if self.truth.is_exact else ())
        return replace(ShapedTable.of(table).borrowing(borrowed), matches=matches)

    def _matches(self, table: Table, truth: Table, rows: Integers, used: Mask) -> Matches:
        alone = np.flatnonzero(rows < 0)
        keys = table.frame[[*dict.fromkeys(pair.ours for pair in self.pairs)]]
        examples = tuple(filter(None, shown(keys[alone[:MOST_EXAMPLES]])))
        theirs = truth.frame[[*dict.fromkeys(pair.theirs for pair in self.pairs)]]
        return Matches(
            self.name, theirs, used, len(rows), len(rows) - len(alone), examples, self.is_archive
        )

    def _refuse_conflicts(
        self, truth: Table, index: Index, used: Mask, columns: Iterable[str]
    ) -> None:
        """A key may repeat, so long as it says the same."""
        again = index.again[used[index.again]]
        for column in columns if len(again) else ():
            if (row := first_unlike(truth, column, again, index.first[again])) is not None:
                first = int(index.first[row])
                key, twin = (
                    " / ".join(truth.cell(pair.theirs, at) for pair in self.pairs)
                    for at in (row, first)
                )
                written = "" if twin == key else f", where it is written {quoted(twin)}"
                remedy = (
                    ", such as its latest version."
                    if self.is_archive
                    else " or, if these are different events, add the column that tells them apart "
                    "with another --on."
                )
                raise InputError(
                    f"{truth.place(row)}: the key {quoted(key)} has "
                    f"{quoted(truth.cell(column, row))} in column {quoted(column)}, but "
                    f"{quoted(truth.cell(column, first))} in {truth.place(first)}{written}. "
                    f"Keep one row for each key{remedy}",
                    code="conflicting_outcome",
                    option="truth" if self.is_archive else "on",
                    column=column,
                    rows=truth.row_numbers(np.array([first, row])),
                )


def first_unlike(table: Table, column: str, rows: Integers, others: Integers) -> int | None:
    """The first of these rows whose cell means something else than that of its other row."""
    cells = table.frame[column]
    differs = cells.gather(rows).ne_missing(cells.gather(others)).to_numpy()
    if differs.any():
        codes = table.labels(column).codes
        differs = codes[rows] != codes[others]
    return int(rows[differs.argmax()]) if differs.any() else None


def joined(
    source: Source, truth: Source, pairs: Sequence[KeyPair], columns: dict[str, str], **how: bool
) -> ShapedSource:
    heights = {} if pairs else _heights(source)
    starts = dict(zip(heights, accumulate(heights.values(), initial=0), strict=False))
    step = Join(truth.name, Truth(truth, pairs), tuple(pairs), columns, starts, **how)
    keys = ", ".join(quoted(pair.ours) for pair in pairs) or "position"
    shaped = ShapedSource.of(source).then(step, columns, f"Joined to {truth.name} by {keys}.")
    return replace(shaped, beside=(*shaped.beside, truth))


def _heights(source: Source) -> dict[str, int]:
    return {store.name: store.estimated_rows() for store in source.stores}


def key_pairs(source: Source, truth: Source, names: Sequence[tuple[str, str]]) -> list[KeyPair]:
    """Dates are matched as dates, since two sources seldom write them alike."""
    sides = zip((source, truth), zip(*names, strict=True), strict=True)
    ours, theirs = (next(side.parts(_FIRST_ROWS)).read(keys) for side, keys in sides)

    def as_date(a: str, b: str) -> bool:
        if not (are_dates(ours.frame[a]) and are_dates(theirs.frame[b])):
            return False
        # Where neither side shows whether day or month comes first, the text will do.
        return _has_times(ours, a) or _has_times(theirs, b)

    return [KeyPair(a, b, as_date(a, b)) for a, b in names]


def _has_times(table: Table, column: str) -> bool:
    try:
        table.times(column)
    except InputError:
        return False
    return True


def with_truth(source: Source, truth: Source, options: Options) -> tuple[Source, dict[str, Any]]:
    """The forecasts with the outcomes' columns, and the options that follow."""
    if is_bare(source) or is_bare(truth):
        _check_positions(source, truth, options)
        pairs: list[KeyPair] = []
    elif keys := options.on or options.id:
        pairs = key_pairs(source, truth, [_key_names(source, truth, key, options) for key in keys])
    else:
        shared = next((name for name in truth.columns if source.find(name)), "KEY")
        raise InputError(
            f"Say which column joins {source.name} to {truth.name}, as in --on {quoted(shared)}, "
            "or --on OURS=THEIRS if its names differ.",
            code="option_needed",
            option="on",
        )
    alike = {pair.theirs for pair in pairs if source.find(pair.theirs) == pair.ours}
    columns = {
        PREFIX + name if source.find(name) else name: name
        for name in truth.columns
        if name not in alike
    }
    shaped = joined(source, truth, pairs, columns)
    step = shaped.steps[-1]
    assert isinstance(step, Join)
    implied = _from_the_truth(shaped, truth, options, pairs, columns)
    return shaped, implied | _dependence(source, step.truth, options, pairs)


def _key_names(source: Source, truth: Source, key: str, options: Options) -> tuple[str, str]:
    ours, sign, theirs = (key, "", "") if source.find(key) else key.partition("=")
    option = "--on" if options.on else "--id"
    ours = source.column(ours, option)
    try:
        return ours, truth.column(theirs if sign else ours, option)
    except InputError as error:
        raise InputError(
            f"{error} Name the keys that both have with --on KEY, or --on OURS=THEIRS.",
            code=error.code,
            option="on",
            column=error.column,
        ) from None


def _check_positions(source: Source, truth: Source, options: Options) -> None:
    if options.on or not (is_bare(source) and is_bare(truth)):
        bare = source if is_bare(source) else truth
        raise InputError(
            f"{bare.name} is a bare array, which has no keys and pairs only with another, by "
            "position. Give two arrays and no --on, or two tables and their key.",
            code="unpaired",
            option="on",
        )
    # File by file, since a pattern puts 10.npy before 2.npy.
    ours, theirs = ([f"{rows:,}" for rows in _heights(one).values()] for one in (source, truth))
    if ours != theirs:
        raise InputError(
            f"{source.name} has {listed(ours)} rows, but {truth.name} has {listed(theirs)}. Arrays "
            "pair by position, so give both the same rows, in as many files.",
            code="unpaired",
            option="truth",
        )


def _from_the_truth(
    source: Source, truth: Source, options: Options, pairs: list[KeyPair], columns: dict[str, str]
) -> dict[str, Any]:
    """What happened is looked for among the outcomes first."""
    outward = {own: name for name, own in columns.items()}
    implied: dict[str, Any] = {}
    for keyword in _OF_WHAT_HAPPENED:
        if not (given := getattr(options, keyword)):
            continue
        if (own := truth.find(as_text(given))) in outward:
            implied[keyword] = outward[own]
        elif keyword == "outcome":
            _refuse_shared_names(source, as_text(given), outward)
    if not (options.outcome or options.events):
        others = [name for name in outward if name not in {pair.theirs for pair in pairs}]
        plain = [name for name in recognised(truth, "--outcome") if name in others] or others
        if is_bare(truth) and len(others) > 1:  # A row for each outcome, with one 1 in it.
            implied["outcome"] = {str(at): outward[name] for at, name in enumerate(others[1:])}
        elif len(plain) == 1:
            implied["outcome"] = outward[plain[0]]
    return implied


def _refuse_shared_names(source: Source, outcome: str, outward: dict[str, str]) -> None:
    try:
        used = source.expression_columns(outcome, "--outcome")
    except InputError:
        return  # It is a map, or is refused where the outcome is read.
    for own, name in outward.items():
        if name != own and source.find(own) in used:
            raise InputError(
                f"--outcome uses {quoted(own)}, which both sources have. Write {quoted(name)} for "
                "that of the outcomes, or rename one.",
                code="ambiguous",
                option="outcome",
                column=own,
            )


def _dependence(
    source: Source, truth: Truth, options: Options, pairs: list[KeyPair]
) -> dict[str, Any]:
    """The key says what was forecast, and forecasts that share one outcome are not independent."""
    keys = [pair.ours for pair in pairs]
    if options.id or not keys:
        return {}
    if options.forecaster or options.long or options.updates or options.lead is not None:
        return {"id": [key for key in keys if key != source.find(options.long or "")]}
    if options.cluster or getattr(options, "independent", False):
        return {}
    repeats = _has_repeats(source, pairs)
    if repeats and truth.is_exact:
        repeats = _has_repeats(source, pairs, exact=True)
    return {"cluster": keys} if repeats else {}


def _has_repeats(source: Source, pairs: Sequence[KeyPair], exact: bool = False) -> bool:
    """Whether two rows have one key. Most files that have some show them in their first part."""
    keys, seen = [pair.ours for pair in pairs], []
    for part in source.parts(_PART_ROWS):
        # As text, since one part's keys may all be numbers and another's not.
        own = _keys(part.read(keys), keys, pairs, exact).cast({pl.Int64: pl.String})
        seen.append(own.drop_nulls().hash_rows().to_numpy())
        if len(seen) == 1 and not starts_run(np.sort(seen[0])).all():
            return True
    return len(seen) > 1 and not starts_run(np.sort(np.concatenate(seen))).all()
