"""From a source to a batch for the journal."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.cells.text import ENCODING_REMEDY, UNDECODED
from brierly.columns import outcomes
from brierly.columns.names import Named
from brierly.columns.values import refuse_any, values_of
from brierly.errors import InputError, printable, quoted
from brierly.frozen import frozen
from brierly.journal import Imported, Journal, Restored
from brierly.journal.batch import TAG_PREFIX
from brierly.journal.entry import MARKER, NO, VOID, YES
from brierly.journal.transfer import is_export
from brierly.journal.values import CATEGORY_PREFIX
from brierly.options import Options, flag_name
from brierly.options.journal_import import ImportOptions
from brierly.sources import Table, label_key, open_source
from brierly.sources.implied import journal_of, reading_of
from brierly.verbs.journal_import.columns import TEXTS, TIMES, Columns, settle

_OF_OUTCOMES = ("row", "id", "question", "due", "outcome", "resolved")


@frozen
class Prepared:
    """A table as the batch that it would be, with the count of its `rows` and how it was read."""

    name: str
    forecasts: pl.DataFrame | None
    outcomes: pl.DataFrame | None
    rows: dict[str, Any]
    reading: list[str]

    def record_in(self, journal: Journal) -> Imported:
        recorded = journal.record(self.forecasts, self.outcomes, source=self.name)
        return Imported(**recorded.to_dict(), rows=self.rows, reading=self.reading)


def import_table(journal: Journal, source: Any, **keywords: Any) -> Imported | Restored:
    given = ImportOptions.of(keywords)
    if other := journal_of(source):
        raise InputError(
            f"{printable(other.path)} is a journal. Export it with `brierly journal export`, "
            "and import that file.",
            code="is_journal",
        )
    if isinstance(source, str | os.PathLike) and is_export(Path(source)):
        if given.given:
            raise InputError(
                f"{printable(source)} is a journal's export, which is restored as it is. "
                f"Leave out {flag_name(given.given[0])}.",
                code="option_clash",
                option=given.given[0],
            )
        return journal.restore(source)
    return prepare(source, given).record_in(journal)


def prepare(source: Any, given: ImportOptions) -> Prepared:
    options = given.shared()
    opened = open_source(source, reading_of(options))
    if MARKER in opened.columns:
        raise InputError(
            f"{opened.name} is a journal's export, but not as brierly wrote it. Name that file "
            "alone: not piped, compressed or saved again by another program.",
            code="altered_export",
        )
    columns = settle(opened, given)
    whole = opened.read(columns.used, columns.numeric)
    table = whole.filter(whole.kept_by(options.where)) if options.where else whole
    if not whole.height:
        raise InputError(
            f"{opened.name} has a header but no rows, so there is nothing to import.",
            code="no_rows",
        )

    rows = _details(table, columns)
    if columns.outcome is not None:
        rows = rows.with_columns(outcome=_outcomes(table, columns, options))
    forecasts = _forecasts(table, rows, columns, options)
    happened = _happened(rows, forecasts)
    made, closed = (part if part is None else part.drop("place") for part in (forecasts, happened))

    used = np.zeros(table.height, bool)
    for part in (forecasts, happened):
        used[[] if part is None else part["place"].to_numpy()] = True
    why = "missing_outcome" if forecasts is None and columns.outcome else "missing_forecast"
    excluded = {"filtered": whole.height - table.height, why: table.height - int(used.sum())}
    counts = {
        "read": whole.height,
        "used": int(used.sum()),
        "excluded": {reason: count for reason, count in excluded.items() if count},
    }
    reading = [*opened.notes, *columns.described(opened), *table.notes]
    return Prepared(opened.name, made, closed, counts, reading)


def _details(table: Table, columns: Columns) -> pl.DataFrame:
    places = np.arange(table.height)
    found = {"place": pl.Series(places), "row": pl.Series(table.row_numbers(places))}
    if columns.ids:
        found["id"] = _ids([_text(table, column) for column in columns.ids])
    single = columns.single
    found |= {role: _text(table, single[role]) for role in TEXTS if role in single}
    found |= {role: _times(table, single[role]) for role in TIMES if role in single}
    found |= {TAG_PREFIX + tag: _text(table, column) for tag, column in columns.tags.items()}
    if "forecaster" in found:
        nameless = found["forecaster"].is_null().to_numpy()
        if not nameless.all():
            problem = "does not say who forecast. Fill it in, or leave the row out with --where."
            refuse_any(table, single["forecaster"], nameless, problem)
    return pl.DataFrame(found)


def _text(table: Table, column: str) -> pl.Series:
    """A cell as it was typed. "NA" may be Namibia, so only --missing marks a gap."""
    cells = table.frame[column]
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = cells.cast(pl.String).str.strip_chars()
    undecoded = text.str.contains(UNDECODED, literal=True).fill_null(False).to_numpy()
    refuse_any(table, column, undecoded, f"is not valid text. {ENCODING_REMEDY}")
    return text.set(text.is_in(["", *table.reading.missing]).fill_null(False), None)


def _ids(parts: list[pl.Series]) -> pl.Series:
    """Several parts are joined by |, which is escaped inside them."""
    if len(parts) == 1:
        return parts[0]
    escaped = [pl.lit(part.fill_null("").str.replace_all(r"[|\\]", r"\$0")) for part in parts]
    some = pl.any_horizontal(pl.lit(part.is_not_null()) for part in parts)
    return pl.select(pl.when(some).then(pl.concat_str(escaped, separator="|"))).to_series()


def _times(table: Table, column: str) -> pl.Series:
    times = table.times(column)
    if times.numeric:
        if np.isnan(times.values).all():
            return pl.repeat(None, table.height, dtype=pl.String, eager=True)
        raise InputError(
            f"Column {quoted(column)} holds plain numbers, and a journal keeps dates. "
            "Write them like 2030-01-31, or rename the column to leave it out.",
            code="bad_column",
            column=column,
        )
    moments = pl.Series(times.values)
    if isinstance(times.date_only, bool):
        return moments.cast(pl.Date) if times.date_only else moments
    dates = moments.cast(pl.Date).cast(pl.String)
    return dates.zip_with(pl.Series(times.date_only), moments.cast(pl.String))


def _outcomes(table: Table, columns: Columns, options: Options) -> pl.Series:
    """As the journal spells them; null where there is none yet."""
    role, categories = columns.outcome, columns.categories
    if isinstance(role, Named):
        codes = outcomes.of_marks(table, role, categories or (), options)
    else:
        assert role is not None
        table = table.with_expression(role, "--outcome")
        if categories:
            codes = outcomes.of_categories(table, role, categories, options)
        elif columns.forecasters or options.positive:
            codes, categories = outcomes.of_event(table, role, options)[0], (NO, YES)
        else:
            # Only the journal knows each question's categories, and it checks these.
            labels, void = table.labels(role), {*map(label_key, ("annulled", *options.void))}
            categories = tuple(VOID if label_key(one) in void else one for one in labels.names)
            codes = labels.codes
    # The codes for void and missing are -2 and -1, which count from the end.
    return pl.Series([*(categories or ()), VOID, None], dtype=pl.String).gather(codes.astype(int))


def _forecasts(
    table: Table, rows: pl.DataFrame, columns: Columns, options: Options
) -> pl.DataFrame | None:
    rows, parts = rows.drop("outcome", "resolved", strict=False), []
    headers = [CATEGORY_PREFIX + label for label in columns.categories or ()] or ["prob"]
    for one in columns.forecasters:
        prob = values_of(table, one, options.percent, columns.categories is not None)[0]
        prob = prob.reshape(table.height, len(headers))
        part = rows.with_columns(map(pl.Series, headers, prob.T))
        if "forecaster" not in rows and (one.is_named or len(columns.forecasters) > 1):
            part = part.with_columns(forecaster=pl.lit(one.name))
        parts.append(part.filter(~np.isnan(prob.sum(axis=1))))
    return pl.concat(parts) if any(part.height for part in parts) else None


def _happened(rows: pl.DataFrame, forecasts: pl.DataFrame | None) -> pl.DataFrame | None:
    """Beside forecasts, only the outcomes of the questions that were forecast."""
    if "outcome" not in rows:
        return None
    kept = [*_OF_OUTCOMES, "place", *(["note"] if forecasts is None else [])]
    rows = rows.select(name for name in kept if name in rows).drop_nulls("outcome")
    if forecasts is None or rows["place"].is_in(forecasts["place"].implode()).all():
        return rows
    key = ["id"] if "id" in rows else [name for name in ("question", "due") if name in rows]
    return rows.join(forecasts, on=key, how="semi", nulls_equal=True, maintain_order="left")
