"""The forecast columns: whose they are, and in which order."""

from dataclasses import replace

from brierly.columns.values import Forecaster
from brierly.errors import InputError, quoted
from brierly.kinds import BY_OPTION
from brierly.options import Options
from brierly.sources import Source

MOST_FORECASTERS = 1_000


def forecasters_of(
    source: Source, options: Options
) -> tuple[tuple[Forecaster, ...], tuple[str, ...] | None]:
    """The forecasters in the order given, and the categories that they share."""
    given = [
        Forecaster(one.title, one.columns, option, one.name is not None, one.labels or ())
        for option in sorted(BY_OPTION, key=(*options.given, *BY_OPTION).index)
        for one in BY_OPTION[option].named(source, options, option)
    ]
    is_ragged = bool(source.layout.is_ragged)
    given = [replace(one, is_logit=options.logits, is_ragged=is_ragged) for one in given]
    if len(given) > MOST_FORECASTERS:
        message = f"{len(given):,} forecasters were named; the limit is {MOST_FORECASTERS:,}."
        raise InputError(message, code="too_large", option=given[0].holds)
    given, categories = BY_OPTION[given[0].holds].aligned(source, given, options)
    titles = [one.name for one in given]
    found = tuple(
        one
        if one.is_named or titles.count(one.name) == 1
        else replace(one, name=",".join(one.columns))
        for one in given
    )
    if len({one.name for one in found}) < len(found):
        twice = next(one for one in given if titles.count(one.name) > 1)
        raise InputError(
            f"The forecaster {quoted(twice.name)} is named twice. Drop one, or name each: "
            f"--{twice.holds} NAME:…",
            code="repeated",
            option=twice.holds,
        )
    return found, categories
