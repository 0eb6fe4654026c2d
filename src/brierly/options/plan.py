"""What a plan's author declares, beside the options."""

import re
from typing import Any

from brierly.frozen import frozen
from brierly.options import parse, takes
from brierly.options.declare import OptionSet, option
from brierly.options.takes import Takes

WORKSHEET = "Worksheet"


def _sha256(value: Any) -> str:
    if not re.fullmatch("[0-9a-f]{64}", typed := parse.text(value).strip().lower()):
        raise ValueError("a SHA-256 digest of 64 characters")
    return typed


@frozen(kw_only=True)
class Worksheet(OptionSet):
    event: str | None = option(WORKSHEET, "In words, the event that is coded 1.")
    time_horizon: str | None = option(
        WORKSHEET,
        "How far ahead the forecasts look. One that starts with a span, such as 7 days or 5 years, "
        "is checked against the data.",
        Takes("value", parse.text, "str | float"),
    )
    availability: str | None = option(
        WORKSHEET, "When the forecasts were available, and from which inputs."
    )
    sample: str | None = option(WORKSHEET, "The validation sample: who or what, where and when.")
    eligibility: str | None = option(WORKSHEET, "The rule by which a case entered the sample.")
    holdout: str | None = option(
        WORKSHEET, "How the sample was kept apart from the data that the model was fitted on."
    )
    scale: str | None = option(
        WORKSHEET,
        "The scale of the Brier score: 0-1 or 0-2.",
        takes.one_of("0-1", "0-2", words=("0 to 1", "0 to 2")),
    )
    counts: str | None = option(
        WORKSHEET, "For count rows: why every case in a row had exactly that row's probability."
    )
    sample_rows: int | None = option(
        WORKSHEET, "How many rows the data must have.", takes.count(1, 10**15)
    )
    sample_sha256: str | None = option(
        WORKSHEET,
        "The digest that the data must have.",
        Takes("value", _sha256, "str"),
        label="Sample's SHA-256",
    )
