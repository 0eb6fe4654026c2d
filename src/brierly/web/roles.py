"""The form that says which column plays which part, and the options that it amounts to."""

from dataclasses import dataclass, replace
from typing import Any

from brierly.errors import InputError, quoted
from brierly.options import Options, declared, parse
from brierly.options.shared import FILE
from brierly.web.asking import VERBS
from brierly.web.forms import Field, Form, field_of, menu_of, sections_of
from brierly.web.glance import MOST_LABELS, Glance

KINDS = {
    "event": ("One event", "Each row gives a chance, such as 70%, and whether it happened."),
    "categories": ("Several categories", "A chance or odds for each, such as win, draw and loss."),
    "counts": ("Counts", "Each row gives a chance, how many cases had it, and how many events."),
    "ensemble": ("An ensemble", "Several members forecast a number, such as rainfall."),
    "typed": ("Something else", "Name the columns as on the command line."),
}
_FIELDS_OF = {
    "event": ("prob", "percent", "outcome", "positive"),
    "categories": ("percent", "ordered", "outcome"),
    "counts": ("prob", "percent", "events", "total", "bin_means"),
    "ensemble": ("members", "fair", "outcome"),
    "typed": ("percent", "ordered"),
}
TYPED = ("prob", "odds", "outcome", "positive", "members", "mean", "sd")
_TESTS = [
    (">", "As: is it above…"),
    (">=", "As: is it at least…"),
    ("<", "As: is it below…"),
    ("<=", "As: is it at most…"),
    ("sign", "As above, level with or below…"),
]
_TEST_HELP = "Or test a number, as in rainfall above 0.2."
_SIGNS = ("1", "0", "-1")
_MOST_FORECASTERS = 12

_SHARED = {name: one for name, one in VERBS["score"].options.items() if name in declared(Options)}
READING = sections_of(_SHARED)[FILE]
# What the verbs other than score mostly need, so it stands right under the choice of verb.
KEYS = ("forecaster", "id", "time", "by")
_PLACED = {*READING, *TYPED, *KEYS, *(name for names in _FIELDS_OF.values() for name in names)}
MORE = sections_of({name: one for name, one in _SHARED.items() if name not in _PLACED})
OWN = {name: [key for key in verb.options if key not in _SHARED] for name, verb in VERBS.items()}


def reading_form(form: Form) -> Form:
    return form.add(*(field_of(name, _SHARED[name]) for name in READING))


@dataclass(frozen=True)
class Grid:
    """A row for each category, and a column of menus for each forecaster. Each has one to spare."""

    labels: list[str]
    places: list[str]
    columns: list[list[str]]


class Roles:
    """Making one brings the choices that depend on the outcome's column up to date."""

    def __init__(self, form: Form, glance: Glance) -> None:
        self.form, self.glance = form, glance
        self.kind = form.text("kind") if form.text("kind") in KINDS else "event"
        self.verb = form.text("verb") if form.text("verb") in VERBS else "score"
        test = form.text("test")
        self.labels = (
            _SIGNS if test == "sign" else () if test else glance.labels(form.text("outcome"))
        )
        self.basis = f"{test} {form.text('outcome')}"
        if form.text("basis") != self.basis:
            self._start_over()
        self._add_fields()

    @property
    def shown(self) -> list[str]:
        """The fields that apply to this kind of forecast and this verb."""
        typed = [f"typed_{name}" for name in TYPED if self.kind == "typed"]
        own = {"categories": ["grid"]}.get(self.kind, [])
        tested = ["test", "limit"] * (self.kind in ("event", "categories"))
        return [*own, *_FIELDS_OF[self.kind], *tested, *typed, *self._general]

    @property
    def _general(self) -> list[str]:
        more = [name for names in MORE.values() for name in names]
        return [*KEYS, *more, *OWN[self.verb], *READING]

    @property
    def grid(self) -> Grid:
        values = self.form.values
        labels = values.getlist("label")[: 2 * MOST_LABELS]
        labels += [""] * (not labels or bool(labels[-1].strip()))

        def padded(name: str) -> list[str]:
            return [*values.getlist(name), *[""] * len(labels)][: len(labels)]

        columns = [padded(f"column_{at}") for at in range(_MOST_FORECASTERS)]
        filled = max((at + 1 for at, each in enumerate(columns) if any(each)), default=1)
        places = [place or str(at) for at, place in enumerate(padded("place"), 1)]
        return Grid(labels, places, columns[: filled + 1])

    def keywords(self) -> dict[str, Any]:
        form = self.form
        found = self._categories() if self.kind == "categories" else {}
        found |= form.keywords(_FIELDS_OF[self.kind])
        for name in _FIELDS_OF[self.kind]:
            if form.fields[name].control != "tick" and name not in (*found, "positive"):
                raise InputError("Choose a column.", option=name)
        if self.kind == "typed":
            typed = form.keywords(f"typed_{name}" for name in TYPED)
            found |= {name.removeprefix("typed_"): value for name, value in typed.items()}
        if self.kind == "ensemble":
            found["members"] = ",".join(found["members"])
        if form.text("test") and "test" in self.shown:
            found["outcome"] = self._test()
        return found | form.keywords(self._general)

    def _test(self) -> str:
        test, limit = self.form.text("test"), self.form.text("limit").strip()
        if column := self.glance.source.find(limit):
            other = _in_sql(column)
        else:
            try:
                other = repr(parse.number(limit.replace(",", ".", limit.startswith("0,"))))
            except ValueError:
                message = f"Give a number such as 0.2, or a column's name, not {quoted(limit)}."
                raise InputError(message, option="limit") from None
        own = _in_sql(self.form.text("outcome"))
        return f"sign({own} - {other})" if test == "sign" else f"{own} {test} {other}"

    def _categories(self) -> dict[str, Any]:
        grid, found = self.grid, dict[str, Any]()
        if not all(place.strip().isdecimal() and len(place) < 9 for place in grid.places):
            raise InputError("Number the places on the scale 1, 2, 3 and so on.", option="grid")
        order = sorted(range(len(grid.labels)), key=lambda row: int(grid.places[row]))
        for at, columns in enumerate(grid.columns):
            pairs = [(grid.labels[row].strip(), columns[row]) for row in order if columns[row]]
            if len(chosen := dict(pairs)) < len(pairs) or "" in chosen:
                raise InputError(
                    "Give each category that has a column its own outcome.", option="grid"
                )
            if chosen:
                name = self.form.text(f"name_{at}").strip()
                option = "odds" if self.form.text(f"holds_{at}") == "odds" else "prob"
                found.setdefault(option, []).append({name: chosen} if name else chosen)
        if not found:
            raise InputError(
                "For each outcome, choose the column with its chance or odds.", option="grid"
            )
        return found

    def _start_over(self) -> None:
        """Choices among another column's values no longer mean anything."""
        values, guessed = self.form.values, self.glance.columns_for(self.labels)
        if values.get("positive") not in self.labels:
            values["positive"] = ""
        rows = zip(values.getlist("label"), values.getlist("column_0"), strict=False)
        if any(column and (label in self.labels or not self.labels) for label, column in rows):
            return
        for name in ("place", *(f"column_{at}" for at in range(_MOST_FORECASTERS))):
            values.setlist(name, [])
        values.setlist("label", list(guessed or self.labels))
        values.setlist("column_0", list(guessed.values()))
        are_odds = guessed and all(self.glance.numbers[c].min() > 1 for c in guessed.values())
        values["holds_0"] = "odds" if are_odds else "prob"

    def _add_fields(self) -> None:
        form, columns = self.form, self.glance.columns
        menu = menu_of(columns)
        for verb in reversed(VERBS.values()):
            form.add(*(field_of(name, one, columns) for name, one in verb.options.items()))
        form.add(*(replace(form.fields[name], name=f"typed_{name}") for name in TYPED))

        def change(name: str, **how: Any) -> Field:
            return replace(form.fields[name], **how)

        form.add(
            change("prob", control="menus", help="Tick one, or one for each forecaster."),
            change("members", control="menus", help="Tick each member's column."),
            change(
                "outcome",
                help="The column that says what happened.",
                control="menu",
                choices=menu,
                blank="Choose a column",
            ),
            change(
                "positive",
                help="Not needed for 1/0, true/false or yes/no.",
                control="menu",
                choices=menu_of(self.labels),
                blank="Automatic",
            ),
            Field("test", "Read the outcome", _TEST_HELP, "menu", _TESTS, "As it stands"),
            Field("limit", "Compared with", "A number, or another column."),
            Field("grid", "Columns for each category", flag="--prob"),
        )


def _in_sql(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'
