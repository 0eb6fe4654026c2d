"""`brierly journal`: thin commands over `Journal`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from brierly.cli import JOURNAL_HELP
from brierly.errors import InputError, printable
from brierly.frozen import frozen
from brierly.journal import Forecast, Journal
from brierly.journal.records import State
from brierly.journal.values import LONGEST_PLAN
from brierly.present import journal as words

app = App(
    name="journal",
    help="Record forecasts before the outcome, and resolve them later.\n\n"
    'Example: `brierly journal add "Ships by March?" 70% --due 2030-03-01`',
    help_format="markdown",
    default_parameter=Parameter(negative=(), show_default=False),
)


@Parameter(name="*")
@frozen(kw_only=True)
class Common:
    journal: Annotated[Path | None, Parameter(help=JOURNAL_HELP)] = None
    json: Annotated[bool, Parameter(help="Print JSON.")] = False

    def open(self) -> Journal:
        return Journal(self.journal)

    def show(self, data: dict[str, Any], text: str) -> int:
        print(json.dumps(data) if self.json else text)
        return 0


DEFAULTS = Common()
_LISTED = 1_000  # More lines than this scroll out of most terminals.

Id = Annotated[str, Parameter(help="The question's id, as `list` shows it.")]
Prob = Annotated[str, Parameter(help="0.7 or 70%; with categories, H=0.5,D=0.3,A=0.2.")]
Due = Annotated[str | None, Parameter(help="When the outcome should be known.")]
Tags = Annotated[list[str] | None, Parameter(help="NAME=VALUE, to group by later. Repeatable.")]
Forecaster = Annotated[str | None, Parameter(help="Who made the forecast.")]
Model = Annotated[str | None, Parameter(help="The model's version.")]
DataAsOf = Annotated[str | None, Parameter(help="The time of the newest data that it used.")]
Note = Annotated[str | None, Parameter(help="Your reasons, or anything else to keep with it.")]
DateOrder = Annotated[str | None, Parameter(help="dmy or mdy, for a date like 01/02/2030.")]


def _forecasts(forecasts: Sequence[Forecast]) -> dict[str, Any]:
    return {"forecasts": [forecast.to_dict() for forecast in forecasts]}


@app.command(sort_key=1)
def add(
    question: Annotated[str, Parameter(help="What is forecast.")],
    prob: Prob,
    /,
    *,
    due: Due = None,
    id: Annotated[str | None, Parameter(help="Your own id. Default: a short new one.")] = None,
    forecaster: Forecaster = None,
    tag: Tags = None,
    model: Model = None,
    data_as_of: DataAsOf = None,
    note: Note = None,
    date_order: DateOrder = None,
    common: Common = DEFAULTS,
) -> int:
    """Record a forecast.

    Example: `brierly journal add "Ships by March?" 70% --due 2030-03-01 --tag topic=work`
    """
    journal = common.open()
    forecast = journal.add(
        question,
        prob,
        due=due,
        id=id,
        forecaster=forecaster,
        tags=tag,
        model=model,
        data_as_of=data_as_of,
        note=note,
        date_order=date_order,
    )
    return common.show(forecast.to_dict(), words.added(forecast, journal.path))


@app.command(sort_key=2)
def update(
    id: Id,
    prob: Prob,
    /,
    *,
    forecaster: Forecaster = None,
    model: Model = None,
    data_as_of: DataAsOf = None,
    note: Note = None,
    date_order: DateOrder = None,
    common: Common = DEFAULTS,
) -> int:
    """Give a new probability. The earlier one counts for the time that it stood.

    Example: `brierly journal update ship 55% --note "Two people are ill"`
    """
    forecast = common.open().update(
        id,
        prob,
        forecaster=forecaster,
        model=model,
        data_as_of=data_as_of,
        note=note,
        date_order=date_order,
    )
    return common.show(forecast.to_dict(), words.updated(forecast))


@app.command(sort_key=3)
def resolve(
    id: Id,
    outcome: Annotated[str, Parameter(help="yes, no, a category, or void to annul it.")],
    /,
    *,
    at: Annotated[str | None, Parameter(help="When it became known. Default: now.")] = None,
    note: Note = None,
    date_order: DateOrder = None,
    common: Common = DEFAULTS,
) -> int:
    """Record what happened.

    Example: `brierly journal resolve ship yes`
    """
    forecasts = common.open().resolve(id, outcome, at=at, note=note, date_order=date_order)
    return common.show(_forecasts(forecasts), words.resolved(forecasts))


@app.command(name="list", sort_key=4)
def list_(
    *,
    open: Annotated[bool, Parameter(help="Only those without an outcome.")] = False,
    overdue: Annotated[bool, Parameter(help="Only the open ones past their due date.")] = False,
    resolved: Annotated[bool, Parameter(help="Only those with an outcome, or void.")] = False,
    search: Annotated[str | None, Parameter(help="Words of the question, its id or tags.")] = None,
    forecaster: Annotated[str | None, Parameter(help="Only this forecaster's.")] = None,
    tag: Annotated[list[str] | None, Parameter(help="Only with NAME=VALUE. Repeatable.")] = None,
    limit: Annotated[
        int | None, Parameter(help=f"Only the newest N. Default: {_LISTED:,}, or all with --json.")
    ] = None,
    common: Common = DEFAULTS,
) -> int:
    """Show the latest forecast on each question.

    Example: `brierly journal list --overdue --tag topic=work`
    """
    if resolved and (open or overdue):
        raise InputError(
            "No forecast is both open and resolved. Give one of the two, or neither.",
            code="option_clash",
        )
    state: State | None = (
        "overdue" if overdue else "open" if open else "resolved" if resolved else None
    )
    journal = common.open()
    wanted: dict[str, Any] = {"search": search, "forecaster": forecaster, "tags": tag}
    if limit is None and not common.json:
        limit = _LISTED
    forecasts = journal.list(state, **wanted, limit=limit, newest_first=True)[::-1]
    total = journal.count(state, **wanted) if len(forecasts) == limit else len(forecasts)
    if common.json:  # Only one of the two is made, since a journal may be long.
        return common.show(_forecasts(forecasts) | {"total": total}, "")
    kind = "matching" if any(wanted.values()) else state
    return common.show({}, words.listing(forecasts, total, kind, journal.path))


@app.command(sort_key=5)
def correct(
    id: Id,
    outcome: Annotated[str | None, Parameter(help="The right outcome.")] = None,
    /,
    *,
    reason: Annotated[str, Parameter(help="Why. It is kept with the correction.")],
    question: Annotated[str | None, Parameter(help="The right wording.")] = None,
    due: Due = None,
    tag: Tags = None,
    date_order: DateOrder = None,
    common: Common = DEFAULTS,
) -> int:
    """Mend a wrong outcome, or an open question's wording, due date or tags.

    Example: `brierly journal correct ship no --reason "Only the beta shipped"`
    """
    forecasts = common.open().correct(
        id, outcome, reason=reason, question=question, due=due, tags=tag, date_order=date_order
    )
    return common.show(_forecasts(forecasts), words.corrected(forecasts))


@app.command(sort_key=6)
def seal(
    file: Annotated[Path, Parameter(help="The plan: a text file.")],
    /,
    *,
    common: Common = DEFAULTS,
) -> int:
    """Record an evaluation plan's text before the outcomes exist.

    Example: `brierly journal seal plan.toml`
    """
    try:
        with file.open(encoding="utf-8", newline="") as stream:
            text = stream.read(LONGEST_PLAN + 1)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"Cannot read {printable(file)}: {cause}.", code="unreadable") from error
    plan = common.open().seal(text, name=file.name)
    return common.show(plan.to_dict(), words.sealed(plan))


@app.command(sort_key=7)
def verify(
    *,
    head: Annotated[str | None, Parameter(help="A head digest published earlier.")] = None,
    common: Common = DEFAULTS,
) -> int:
    """Check that no entry was edited, removed or moved, and print the head digest.

    The exit status is 3 if one was. Example: `brierly journal verify --head "$(cat head.txt)"`
    """
    result = common.open().verify(head)
    common.show(result.to_dict(), words.verification(result))
    return 0 if result.ok else 3


@app.command(sort_key=8)
def export(
    file: Annotated[Path | None, Parameter(help="Default: standard output.")] = None,
    /,
    *,
    common: Common = DEFAULTS,
) -> int:
    """Write every entry as CSV, which `import` restores exactly.

    Example: `brierly journal export backup.csv`
    """
    journal = common.open()
    if file is not None and file != Path("-"):
        entries = journal.export(file)
        return common.show({"entries": entries, "file": str(file)}, words.exported(entries, file))
    if common.json:
        return common.show(journal.to_dict(), "")
    journal.export(sys.stdout.buffer)
    return 0


app.command(
    "brierly.cli.journal_import:app",
    name="import",
    help="Record the forecasts and outcomes of a table, or restore an export.\n\n"
    "It is all or nothing, and what is there already is not added twice. Example: "
    "`brierly journal import matches.csv --id match --prob H=home,D=draw,A=away --tag league`",
    sort_key=9,
)
