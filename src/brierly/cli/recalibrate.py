"""`brierly recalibrate`."""

import sys
from functools import partial
from typing import Any

import brierly
from brierly.cli.command import Output, command, put_out, run_verb
from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options import flag_name, option, takes
from brierly.options.declare import OptionSet
from brierly.options.recalibrate import CORRECTION, RecalibrateOptions


@frozen(kw_only=True)
class Files(OptionSet):
    save: str | None = option(CORRECTION, "Write the correction to this JSON file.", takes.PATH)
    apply: str | None = option(
        CORRECTION,
        "Fit nothing: add this saved correction's probabilities to every row.",
        takes.PATH,
    )
    output: str | None = option(
        CORRECTION,
        "The .csv or .parquet file that --apply writes. Default: standard output.",
        takes.PATH,
    )


def _run(source: Any, keywords: dict[str, Any], own: dict[str, Any], shown: dict[str, Any]) -> int:
    files, output = Files.of(own), Output.of(shown)
    if files.apply:
        fitting = [key for key in keywords if key in ("method", "holdout_from", "fit_on", "folds")]
        if unused := [*fitting, *shown, *(["save"] if files.save else [])]:
            raise InputError(
                f"{flag_name(unused[0])} cannot be used with --apply.", code="option_clash"
            )
        return _apply(files.apply, source, files.output, keywords)
    if files.output:
        raise InputError(
            "--output needs --apply: the saved correction to apply.", code="option_needed"
        )
    output.refuse_clash("--save", files.save)
    result = run_verb("recalibrate", source, keywords)
    if files.save:
        result.correction.save(files.save)
    return put_out(result, output)


def _apply(saved: str, source: Any, output: str | None, keywords: dict[str, Any]) -> int:
    from brierly.export import write_csv
    from brierly.sources.frames import flattened

    correction = brierly.Correction.load(saved)
    frame = correction.apply_table(source, output, **keywords)
    if output is None:
        write_csv(flattened(frame), sys.stdout.buffer)
    if correction.verdict != "helps":
        print("Note: this correction was not shown to help when it was fitted.", file=sys.stderr)
    return 0


app = partial(
    command,
    "recalibrate",
    """Does a correction fitted on earlier data help on later data?

It is always judged on cases that it was not fitted on: a later period, another file, or folds.

Example: `brierly recalibrate rain.csv --prob model --outcome rained --time date --save fix.json`

Then: `brierly recalibrate new.csv --apply fix.json --output corrected.csv`
""",
    [RecalibrateOptions, Files, Output],
    _run,
)
