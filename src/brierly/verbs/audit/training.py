"""The check that the model was not fitted on the cases on which it is judged."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from brierly.errors import InputError
from brierly.evaluation.findings import rows_phrase
from brierly.evaluation.load import Job
from brierly.frozen import frozen
from brierly.options.audit import AuditOptions
from brierly.sources import open_source
from brierly.sources.implied import reading_of
from brierly.stats.arrays import Bools
from brierly.validate.keys import Key
from brierly.verbs.audit.evidence import Checkup, Evidence, Report, fault, gap


@frozen(slots=True)
class Training:
    """The training data's ids: one column for each that was typed as --id, and one line a row."""

    name: str
    sha256: str
    paths: tuple[Path, ...]
    ids: pl.DataFrame

    @classmethod
    def read(cls, data: Any, job: Job[AuditOptions]) -> "Training":
        # A journal may add a column of its own to the id, which no other file has.
        is_implied = "id" not in job.asked.keywords
        wanted = job.roles.keys["id"][: 1 if is_implied else None]
        reading = replace(reading_of(job.options), sheet=None, expected=wanted)
        source = open_source(data, reading)
        columns = tuple(source.column(column, "--id") for column in wanted)
        key = Key.read(source.read(columns), columns)
        if key.blank.all():
            raise InputError(
                f"The training data, {source.name}, has no ids, so nothing could overlap. "
                "Check --training and --id.",
                code="no_rows",
                option="training",
            )
        return cls(source.name, source.digest(), source.paths, _labels(key).filter(~key.blank))


def _labels(key: Key) -> pl.DataFrame:
    return pl.DataFrame(
        {str(at): cells.str.to_lowercase() for at, (_, cells) in enumerate(key.cells())}
    )


def _among(ours: pl.DataFrame, theirs: pl.DataFrame) -> Bools:
    hits = ours.with_row_index().join(theirs, on=theirs.columns, how="semi", nulls_equal=True)
    found = np.zeros(ours.height, bool)
    found[hits["index"].to_numpy()] = True
    return found


def check(evidence: Evidence, training: Training | None) -> Report:
    rows = evidence.rows
    if training is None or rows.id is None:
        needs = "--training (the data that the model was fitted on)"
        return gap("training_overlap", needs + (" and --id" if rows.id is None else ""))
    sides = _labels(rows.id).select(training.ids.columns), training.ids
    seen = _among(*sides)
    found = fault("training_overlap", rows, seen & evidence.live, f"also in {training.name}.")
    padded = pl.any_horizontal(pl.all().str.starts_with("0")).any()
    if any(side.select(padded).item() for side in sides):
        close = _among(*(side.select(pl.all().str.strip_chars_start("0")) for side in sides))
        what = f"with an id that is in {training.name} but for leading zeros."
        found += fault("possible_overlap", rows, close & ~seen & evidence.live, what)
    detail = f"Against {rows_phrase(training.ids.height)} of {training.name}"
    return Checkup("training_overlap", detail, found)
