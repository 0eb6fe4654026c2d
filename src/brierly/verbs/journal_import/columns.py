"""Which columns of a table go where in a journal."""

import re
from dataclasses import replace

from brierly.columns import names
from brierly.columns.names import Named
from brierly.columns.values import Forecaster
from brierly.errors import InputError, listed, quoted
from brierly.frozen import frozen
from brierly.journal import values
from brierly.journal.batch import TAG_PREFIX
from brierly.options import flag_name
from brierly.options.journal_import import ImportOptions
from brierly.sources import Source
from brierly.sources.plain_headers import is_map, plain_header
from brierly.validate.forecasters import forecasters_of
from brierly.validate.roles import outcome_role

TEXTS, TIMES = (
    ("question", "forecaster", "model", "note"),
    ("due", "issued", "resolved", "data_as_of"),
)
# A header of this name has that role. "model" is too often a column of probabilities.
_BY_NAME = ("question", "forecaster", "note", *TIMES)


@frozen(slots=True)
class Columns:
    """`single` maps the journal's own fields, and `tags` the names of tags, to columns."""

    forecasters: tuple[Forecaster, ...]
    categories: tuple[str, ...] | None
    outcome: str | Named | None
    ids: tuple[str, ...]
    single: dict[str, str]
    tags: dict[str, str]
    numeric: tuple[str, ...]
    used: tuple[str, ...]

    def described(self, source: Source) -> list[str]:
        outcome = self.outcome.columns if isinstance(self.outcome, Named) else [self.outcome]
        roles = {
            "forecast": self.numeric,
            "outcome": outcome if self.outcome else (),
            "id": self.ids,
        }
        roles |= {role.replace("_", " "): [column] for role, column in self.single.items()}
        roles["tags"] = list(self.tags.values())
        said = [f"{role} {listed(map(quoted, each), 6)}" for role, each in roles.items() if each]
        unused = [quoted(column) for column in source.columns if column not in self.used]
        rest = [f"Not imported: {listed(unused)}."] if unused else []
        return [f"Read: {'; '.join(said)}.", *rest]


def settle(source: Source, given: ImportOptions) -> Columns:
    options = given.shared()
    if not (options.prob or options.odds) and names.recognised(source, "--prob"):
        options = replace(options, prob=(plain_header(source, "--prob", "probabilities"),))
    if not options.outcome and names.recognised(source, "--outcome"):
        options = replace(options, outcome=plain_header(source, "--outcome", "outcomes"))
    forecasters: tuple[Forecaster, ...] = ()
    categories = None
    if options.prob or options.odds:
        forecasters, categories = forecasters_of(source, options)
    elif not options.outcome:
        raise InputError(
            f"Cannot tell which column of {source.name} holds forecasts or outcomes. Add --prob "
            f"COLUMN, --outcome COLUMN or both. Its columns are {_headers(source)}.",
            code="option_needed",
            option="prob",
        )
    elif is_map(source, options.outcome):
        categories = names.named(source, options.outcome, "--outcome").labels
    if categories and options.positive:
        raise InputError(
            "--positive is for forecasts of one event, but categories were named.",
            code="option_clash",
            option="positive",
        )
    outcome, outcome_columns = outcome_role(source, options, categories)
    numeric = tuple(dict.fromkeys(column for one in forecasters for column in one.columns))
    if isinstance(outcome, str) and outcome in numeric:
        raise InputError(
            f"{quoted(outcome)} is named as both a forecast and the outcome.",
            code="option_clash",
            option="outcome",
        )
    single = _single(source, given, {*numeric, *outcome_columns})
    if "forecaster" in single and len(forecasters) > 1:
        raise InputError(
            "A long table (--forecaster) has one forecast a row; several were named.",
            code="option_clash",
            option="forecaster",
        )
    ids = tuple(
        source.column(column, "--id")
        for column in given.id or (["id"] if source.find("id") else [])
    )
    if not ids and "question" not in single:
        raise InputError(
            f"Cannot tell which column of {source.name} says what was forecast, and without one an "
            "import cannot be repeated safely. Add --id COLUMN (several make one id) or "
            f"--question COLUMN. Its columns are {_headers(source)}.",
            code="option_needed",
            option="id",
        )
    tags = _tags(source, given) if forecasters else {}
    used = [*numeric, *outcome_columns, *ids, *single.values(), *tags.values()]
    if options.where:
        used += source.expression_columns(options.where, "--where")
    return Columns(
        forecasters, categories, outcome, ids, single, tags, numeric, tuple(dict.fromkeys(used))
    )


def _headers(source: Source) -> str:
    return listed(map(quoted, source.columns), 20)


def _single(source: Source, given: ImportOptions, taken: set[str]) -> dict[str, str]:
    if given.time and given.due:
        raise InputError(
            "--time and --due mean the same. Give one of them.", code="option_clash", option="due"
        )
    typed = {role: getattr(given, role) for role in (*TEXTS, *TIMES)} | {
        "due": given.due or given.time
    }
    found = {role: source.column(name, flag_name(role)) for role, name in typed.items() if name}
    taken = taken | {*found.values()}
    for role in _BY_NAME:
        if role not in found and (column := source.find(role)) and column not in taken:
            found[role] = column
    plain = [
        column
        for column in names.recognised(source, "--time")
        if column not in {*taken, *found.values()}
    ]
    if "due" not in found and len(plain) == 1:
        found["due"] = plain[0]
    return found


def _tags(source: Source, given: ImportOptions) -> dict[str, str]:
    """The named columns, and any that are headed tag_NAME."""
    named = [source.column(column, "--tag") for column in (*given.tag, *given.by)]
    named += [column for column in source.columns if re.match(f"(?i){TAG_PREFIX}.", column)]
    columns = list(dict.fromkeys(named))
    tags = values.tag_names([re.sub(f"(?i)^{TAG_PREFIX}", "", column) for column in columns])
    return dict(zip(tags, columns, strict=True))
