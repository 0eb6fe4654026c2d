"""The page and tables of `audit`: the worksheet that a validator files."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from brierly.errors import listed
from brierly.present import entries, tables, verdicts, words
from brierly.present.page import Block, Figure, Heading, PageTable, Text
from brierly.results.audit import NOTHING_TO_MEND, AuditResult
from brierly.results.reasons import REASONS

_MOST_DIAGRAMS = 4


def _checks(result: AuditResult) -> pl.DataFrame:
    sheet = result.worksheet
    lines = [
        *((one.name, one.title, one.status, one.detail) for one in sheet.checked),
        *((one.name, one.title, "declared", one.text) for one in sheet.declared),
        *((one.name, one.title, "not declared", None) for one in sheet.not_declared),
        *((one.name, one.title, "not checked", one.needs) for one in sheet.not_checked),
    ]
    columns = dict.fromkeys(("name", "title", "status", "detail"), pl.String)
    return pl.DataFrame(lines, columns, orient="row")


TABLES = {
    "checks": _checks,
    **tables.ENTRY_TABLES,
    "coverage": lambda result: tables.of_records(result.coverage),
    "missingness": lambda result: tables.of_records(result.missingness),
}


def page(result: AuditResult, most: int) -> Iterator[Block]:
    yield Text(words.at_horizon(_verdict(result), result), "verdict")
    found = [replace(f, rows=()) if f.code in NOTHING_TO_MEND else f for f in result.findings]
    yield from (words.problem(one) for one in found if one.severity != "note")
    yield from words.dependence(result)
    yield _rows_used(result)
    yield words.reading(result)
    yield from _worksheet(result)
    if result.results:
        yield from _scores(result, most)
        yield from _missing_outcomes(result, most)
        yield from entries.groups(result, result.results, most)
    training = result.worksheet.training_sha256
    export = "The table faults (--export FILE) has the rows at fault."
    yield from words.how_made(
        result,
        *[export] * any(one.rows for one in found if one.why),
        *([f"Training data {training[:12]}."] if training else []),
    )


def _verdict(result: AuditResult) -> str:
    errors, warnings = (
        sum(one.severity == severity for one in result.findings)
        for severity in ("error", "warning")
    )
    sheet, warned = result.worksheet, words.counted(warnings, "warning")
    if errors:
        found = words.counted(errors, "error") + (f" and {warned}" if warnings else "")
        return f"This evaluation cannot be trusted as it stands: {found}."
    if not result.results:
        return "The audit found no error, but no row can be scored yet."
    open_checks = len({one.name for one in sheet.not_checked})
    rest = f"; {words.counted(open_checks, 'check')} could not be made" if open_checks else ""
    checks = words.counted(len(sheet.checked), "check")
    return f"No error in {checks}{(f', but {warned}' if warnings else '')}{rest}."


def _rows_used(result: AuditResult) -> Text:
    """By counts alone: a row with two faults is in two findings, but is left out once."""
    rows = result.rows
    if not rows.excluded:
        return words.rows_used(result)
    reasons = ", ".join(f"{count:,} ({REASONS[why][0]})" for why, count in rows.excluded.items())
    return Text(f"{rows.used:,} of {rows.read:,} rows scored. Left out: {reasons}.")


def _worksheet(result: AuditResult) -> Iterator[Block]:
    sheet = result.worksheet
    yield Heading("Checked against the data")
    rows = [[one.title, one.status, one.detail] for one in sheet.checked]
    yield PageTable(["Check", "Result", "Evidence"], rows, labels=3)
    yield Heading("Only declared")
    if sheet.declared:
        rows = [[one.title, " ".join((one.text or "").split())] for one in sheet.declared]
        yield PageTable(["Item", "The plan says"], rows, f"From {sheet.plan}.", labels=2)
    if sheet.not_declared:
        where = (
            "Fill them in under [worksheet]" if sheet.plan else "`brierly plan` drafts a worksheet"
        )
        yield Text(
            f"Not declared: {listed(one.title.lower() for one in sheet.not_declared)}. {where}."
        )
    if sheet.not_checked:
        yield Heading("Could not be checked")
        yield PageTable(
            ["Check", "Needs"], [[one.title, one.needs] for one in sheet.not_checked], labels=2
        )


def _scores(result: AuditResult, most: int) -> Iterator[Block]:
    overall = result.overall
    yield Heading("Scores")
    note = f"Scale {overall[0].scale}; 0 is perfect." if overall[0].scale else ""
    rivals = dict.fromkeys(verdicts.baseline(entry) for entry in overall)
    note += f" Skill is the gain over {listed(rivals, 3)}."
    note += " Do not quote these until the errors are mended." if result.failed else ""
    yield entries.overview(result, overall, most, "Forecaster", note)
    if result.without_errors:
        rows = [
            [
                one.forecaster + (f", by {one.horizon or 0:g}" if one.horizon else ""),
                f"{one.rows:,}",
                words.number(one.score),
            ]
            for one in result.without_errors[:most]
        ]
        note = "The score of the rows that no error names."
        yield PageTable(["Without errors", "Rows", "Score"], rows, note)
    yield from entries.coverage(result.coverage, most, shared=False)
    for entry in overall if len(overall) <= _MOST_DIAGRAMS else ():
        if entry.binned is not None:
            horizon = {} if entry.horizon is None else {"horizon": entry.horizon}
            yield Figure("reliability", {"forecaster": entry.forecaster, **horizon})


def _missing_outcomes(result: AuditResult, most: int) -> Iterator[Block]:
    if not result.missingness:
        return
    yield Heading("Missing outcomes")
    rows = [
        [title, *map(words.number, (ends.low, entry.score.value, ends.high))]
        for title, entry in entries.titled(result.overall, most)
        if (ends := entry.missing_bounds)
    ]
    if rows:
        note = "The whole set's Brier score, however the missing outcomes fall."
        yield PageTable(["Forecaster", "Best", "Known rows", "Worst"], rows, note)
    rows = [
        [
            test.forecaster + (f", {test.category}" if test.category else ""),
            words.number(test.mean_missing),
            words.number(test.mean_known),
            words.p_value(test.p_value),
        ]
        for test in result.missingness[:most]
    ]
    note = "A small p means that rows with no outcome had other forecasts, in level or in spread."
    yield PageTable(["Mean forecast", "No outcome", "The rest", "p"], rows, note)
