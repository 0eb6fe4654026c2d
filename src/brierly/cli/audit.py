"""`brierly audit`."""

from functools import partial
from pathlib import Path
from typing import Any

from brierly.cli.command import OUTPUT, Output, command, put_out, run_verb
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.options import option, takes
from brierly.options.audit import AuditOptions


@frozen(kw_only=True)
class AuditOutput(Output):
    export: str | None = option(
        OUTPUT, "Also write the rows at fault, with their cells, as CSV.", takes.PATH
    )


def _run(source: Any, options: dict[str, Any], typed: dict[str, Any]) -> int:
    from brierly.export import write_csv
    from brierly.writing import new_file, refuse_other_kind

    output = AuditOutput.of(typed)
    if output.export:
        _check_export(Path(output.export))
    output.refuse_clash("--export", output.export)
    result = run_verb("audit", source, options)
    if output.export:
        path = Path(output.export)
        with new_file(path, result.made.inputs) as file:
            refuse_other_kind(path, "export of faults", rb'^("file",)?"row","code","severity"')
            write_csv(result.table("faults"), file)
    return put_out(result, output)


def _check_export(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(
            f"--export writes CSV, so end {quoted(path)} in .csv. To print it, use --table faults.",
            code="bad_suffix",
            option="export",
        )


app = partial(
    command,
    "audit",
    """Can this evaluation be trusted?

Looks for late forecasts, leakage, duplicates, gaps and too little data, and says what could not
be checked. Exits with 3 on an error.

Example: `brierly audit risks.csv --id patient --issued made --time due --training fit.csv`
""",
    [AuditOptions, AuditOutput],
    _run,
)
