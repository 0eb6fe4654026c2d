"""Options of `audit` alone."""

from collections.abc import Mapping
from typing import ClassVar

from brierly.frozen import frozen
from brierly.options import takes
from brierly.options.declare import option
from brierly.options.shared import Options

LEAKAGE = "Leakage"


@frozen(kw_only=True)
class AuditOptions(Options):
    cannot_apply: ClassVar[Mapping[str, str]] = {
        "crowd": "it checks the rows as given. Use score, compare or rank"
    }

    data_as_of: str | None = option(
        LEAKAGE,
        "The column that dates each forecast's newest input. Checked against --issued.",
        takes.COLUMN,
    )
    training: tuple[str, ...] = option(
        LEAKAGE,
        "A file of the data that the model was fitted on, matched on --id.",
        takes.SOURCE,
        (),
        label="Training data",
        any_order=True,
    )
    holdout_from: str | None = option(
        LEAKAGE,
        "The date on which the holdout starts. Checked against --time, or else --issued.",
        takes.DATE,
    )
