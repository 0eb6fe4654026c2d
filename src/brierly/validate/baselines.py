"""What skill is measured against: its role among the columns, and its value in each row."""

import numpy as np

from brierly.cells.labels import YES_NO
from brierly.columns import names
from brierly.columns.values import Forecaster
from brierly.errors import InputError, quoted
from brierly.frozen import frozen
from brierly.kinds.base import Kind
from brierly.options import Options, parse
from brierly.options.rank import RankOptions
from brierly.sources import Source, Table, label_key
from brierly.stats.arrays import Floats


@frozen(slots=True)
class BaselineRole:
    """`kind` is sample, past, number, column or crowd."""

    kind: str
    numbers: tuple[float, ...] = ()
    rival: Forecaster | None = None
    # In a long table, the forecaster whose rows stand in for a column.
    forecaster: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.rival.columns if self.rival else ()

    @property
    def name(self) -> str | None:
        if self.forecaster is not None:
            return self.forecaster
        return self.rival.name if self.rival else ", ".join(f"{x:g}" for x in self.numbers) or None

    def values(self, table: Table, options: Options, kind: Kind) -> Floats | None:
        """One forecast a row, or None where it depends on the outcomes."""
        if self.rival:
            return kind.baseline_column(table, self.rival, options)
        if not self.numbers:
            return None
        each = kind.baseline_numbers(self.numbers, options)
        return np.broadcast_to(each, (table.height, *each.shape))


def baseline_role(
    source: Source,
    options: Options,
    forecasters: tuple[Forecaster, ...],
    categories: tuple[str, ...] | None,
) -> BaselineRole:
    given = options.baseline or "sample"
    if isinstance(options, RankOptions):
        return BaselineRole("sample")  # Its baseline is a forecaster, and only scales the others.
    if given == "past" and not (options.time or options.resolved):
        raise InputError(
            "--baseline past needs --time, to know which outcomes came earlier.",
            code="option_needed",
            option="time",
        )
    if given == "past" and options.follow_up:
        raise InputError(
            "--baseline past cannot be used with --follow-up. Give a number or column.",
            code="option_clash",
            option="baseline",
        )
    if given in ("sample", "past"):
        return BaselineRole(str(given))
    if len(options.horizon) > 1 and given != "crowd":
        raise InputError(
            "One --baseline cannot serve several horizons. Score each on its own.",
            code="option_clash",
            option="baseline",
        )
    if (numbers := _numbers(given)) is not None:
        keys = _keys(set(numbers), categories)
        return BaselineRole("number", tuple(parse.number(numbers[key]) for key in keys))
    if given == "crowd" and options.has_crowd:
        return BaselineRole("crowd")
    for one in forecasters:
        if given == one.name and not options.is_numeric:
            return BaselineRole("column", rival=one)
    if options.forecaster and options.id and is_name(source, given):
        return BaselineRole("column", forecaster=str(given))
    rival = names.named(source, given, "--baseline")
    column = dict(zip(map(label_key, rival.labels or [""]), rival.columns, strict=True))
    if categories is None and len(column) == 2 and not options.is_numeric:
        return BaselineRole(
            "column", rival=Forecaster(rival.title, _sides(column, options), "odds")
        )
    ordered = tuple(column[key] for key in _keys(set(column), categories))
    return BaselineRole("column", rival=Forecaster(rival.title, ordered, "prob"))


def _sides(column: dict[str, str], options: Options) -> tuple[str, ...]:
    """The columns of the odds for one event and against it."""
    positive = None if options.positive is None else label_key(options.positive)
    events = [key for key in column if (YES_NO.get(key) if positive is None else key == positive)]
    if len(events) != 1:
        message = "--baseline needs one column, or the odds of both sides: 1=COLUMN,0=COLUMN."
        message = message if positive is None else message.replace("1=", f"{options.positive}=")
        raise InputError(message, code="bad_option", option="baseline")
    return tuple(column[key] for key in sorted(column, key=lambda key: key != events[0]))


def is_name(source: Source, given: object) -> bool:
    """Whether this baseline can only be meant for a forecaster."""
    if not isinstance(given, str) or given in ("sample", "past") or _numbers(given) is not None:
        return False
    try:
        names.named(source, given, "--baseline")
    except InputError:
        return True
    return False


def _numbers(given: parse.Columns) -> dict[str, str] | None:
    """`0.3` or `H=0.45,D=0.27,A=0.28` as typed numbers by label; None if it names columns."""
    entries = [entry.rpartition("=") for entry in names.as_text(given).split(",")]
    try:
        for *_, value in entries:
            parse.number(value)
    except ValueError:
        return None
    return {label_key(label) if sign else "": value.strip() for label, sign, value in entries}


def _keys(given: set[str], categories: tuple[str, ...] | None) -> list[str]:
    wanted = [label_key(label) for label in categories] if categories else [""]
    if given != set(wanted):
        pairs = [f"{quoted(label)[1:-1]}=…" for label in categories or ()]
        shape = ",".join(pairs[:5]) + (" and so on" if len(pairs) > 5 else "")
        need = f"a number or column for each category: {shape}" if shape else "one number or column"
        raise InputError(f"--baseline needs {need}.", code="bad_option", option="baseline")
    return wanted
