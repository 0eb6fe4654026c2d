"""Times as the journal stores them: ISO 8601 text in UTC, which sorts in time order."""

from datetime import UTC, date, datetime, timedelta

from brierly.errors import InputError, quoted

When = str | date | datetime | None

DATE_LENGTH = len("2030-01-31")
END_OF_DAY = "T23:59:59.999999Z"
# A client's clock may run a little ahead of ours.
CLOCK_SKEW = timedelta(minutes=5)
# An earlier year is a slip: a browser's date field makes 0027 of "27".
FIRST_YEAR = 1000
FUTURE = "is in the future. A time without a zone is read as UTC: add the zone, such as +09:00"


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """A moment as stored. One without a zone is taken to be in UTC."""
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds") + "Z"


def after(previous: str) -> str:
    """Now, but strictly after `previous`, however coarse the clock or if it was set back."""
    current = stamp(now())
    if current > previous:
        return current
    return stamp(datetime.fromisoformat(previous) + timedelta(microseconds=1))


def latest_claim() -> str:
    """The latest time at which something can be said to have happened already."""
    return stamp(now() + CLOCK_SKEW)


def earliest_now(recorded: str) -> str:
    """The earliest time that can pass for the present, at a write."""
    return stamp(datetime.fromisoformat(recorded) - CLOCK_SKEW)


def last_moment(stored: str) -> str:
    """A date lasts until the end of its day."""
    return stored + END_OF_DAY if len(stored) == DATE_LENGTH else stored


def from_iso(text: str) -> str | None:
    """ISO 8601 text as stored, or None if it is something else. A date stays a date."""
    try:
        if len(text) <= DATE_LENGTH:
            return date.fromisoformat(text).isoformat()
        return stamp(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        return None


def parse(value: When, option: str, date_order: str | None = None) -> str:
    """A user's date or time, in any usual spelling, as stored. `option` is its keyword."""
    text = "" if value is None else str(value).strip()
    if not text:
        return ""
    stored = from_iso(text) or _from_other_spelling(text, option, date_order)
    if stored < str(FIRST_YEAR):
        raise _refusal(option, text, f"is in the year {int(stored[:4])}. Write the year in full")
    return stored


def parse_past(value: When, option: str, date_order: str | None = None) -> str:
    stored = parse(value, option, date_order)
    if stored > latest_claim():
        raise _refusal(option, value, FUTURE)
    return stored


def _from_other_spelling(text: str, option: str, date_order: str | None) -> str:
    from brierly.cells.times import parse_time  # Heavy, and ISO dates do not need it.

    try:
        found = parse_time(text, _flag(option), date_order=date_order)
    except InputError as error:
        error.option = option
        raise
    moment = found.values.item(0)
    if not isinstance(moment, datetime):
        raise _refusal(option, text, "is not a date. Write it like 2030-01-31")
    return moment.date().isoformat() if found.date_only else stamp(moment)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _refusal(option: str, value: object, problem: str) -> InputError:
    return InputError(f"{_flag(option)} {quoted(value)} {problem}.", code="bad_time", option=option)
