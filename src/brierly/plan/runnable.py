"""What can be told of a plan without its data, so that none is saved which no data could run."""

from brierly.cells.times import parse_time
from brierly.errors import InputError
from brierly.options import declared, flag_name, parse
from brierly.options.audit import AuditOptions
from brierly.plan.record import Plan
from brierly.sources.implied import reading_of

# A plan need not name these: a journal has such columns, and outcomes come with the forecasts.
_WITH_THE_DATA = dict.fromkeys(("id", "time", "issued", "resolved", "truth"), "given")


def check_runnable(plan: Plan) -> None:
    options = AuditOptions.of(_WITH_THE_DATA | {**plan.options, **plan.audit})
    options.check_combination()
    reading_of(options)
    for name, one in declared(AuditOptions).items():
        if one.takes.sort == "date" and (typed := getattr(options, name)):
            _check_date(name, typed, options.date_order)


def _check_date(name: str, typed: str, date_order: str | None) -> None:
    if name == "as_of" and typed.strip().lower() in ("today", "now"):
        return
    try:
        parse.number(typed)
    except ValueError:
        try:
            parse_time(typed, flag_name(name), date_order)
        except InputError as error:
            raise InputError(str(error), code=error.code, option=name) from None
