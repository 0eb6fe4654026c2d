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


def term(label: str, address: str | None = None) -> Markup:
    quoted = Markup("“{}”").format(label)
    return Markup('<a href="{}">{}</a>').format(address, quoted) if address else quoted


@cache
def labels() -> dict[str, str]:
    classes: list[type[OptionSet]] = [ImportOptions, *(v.options_class for v in VERBS.values())]
    return {name: one.label_of(name) for each in classes for name, one in declared(each).items()}


def terms_of(address_of: Callable[[str], str | None] = lambda name: None) -> Terms:
    return {flag_name(name): term(label, address_of(name)) for name, label in labels().items()}


def spoken(text: str, form: Form | None = None) -> Markup:
    """With a link to each of the form's fields that the text names."""
    if "--" not in text:
        return with_terms(text, {})
    fields = [one for one in (form.fields.values() if form else ()) if one.flag]
    return with_terms(
        text, terms_of() | {f.flag: term(f.label, f"#{f.anchor or f.name}") for f in fields}
    )
