"""The library's sentences call an option by its flag. A page calls it by its field's label."""

from collections.abc import Callable
from functools import cache

from markupsafe import Markup

from brierly.options import declared, flag_name
from brierly.options.declare import OptionSet
from brierly.options.journal_import import ImportOptions
from brierly.present.report import with_terms
from brierly.web.asking import VERBS
from brierly.web.forms import Form

Terms = dict[str, Markup]
# What the pages have in place of the commands that those sentences advise.
_COMMANDS = {
    "`brierly journal add`": "Add a forecast",
    "`brierly journal export`": "Export the journal",
    "`brierly journal export FILE`": "Export the journal",
    "`brierly plan FILE`": "Worksheet",
    "`brierly recalibrate FILE --save fix.json`": "Fit a correction",
}


def term(label: str, address: str | None = None) -> Markup:
    quoted = Markup("“{}”").format(label)
    return Markup('<a href="{}">{}</a>').format(address, quoted) if address else quoted


@cache
def labels() -> dict[str, str]:
    classes: list[type[OptionSet]] = [ImportOptions, *(v.options_class for v in VERBS.values())]
    return {name: one.label_of(name) for each in classes for name, one in declared(each).items()}


def terms_of(address_of: Callable[[str], str | None] = lambda name: None) -> Terms:
    flags = {flag_name(name): term(label, address_of(name)) for name, label in labels().items()}
    return flags | {command: term(label) for command, label in _COMMANDS.items()}


def spoken(text: str, form: Form | None = None) -> Markup:
    """With a link to each of the form's fields that the text names."""
    if "--" not in text and "`" not in text:
        return with_terms(text, {})
    fields = [one for one in (form.fields.values() if form else ()) if one.flag]
    return with_terms(
        text, terms_of() | {f.flag: term(f.label, f"#{f.anchor or f.name}") for f in fields}
    )
