"""The form that says which column plays which part, and the options that it amounts to.

It is made from the declared options and layouts, and knows no kind of forecast by name.
"""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import zip_longest
from typing import Any

from brierly.errors import InputError, quoted
from brierly.options import Options, declared, flag_name, parse, takes
from brierly.options.layouts import LAYOUTS, ColumnMap, TableLayout
from brierly.options.shared import FILE
from brierly.sources.names import find
from brierly.web.asking import VERBS
from brierly.web.forms import Field, Form, field_of, menu_of, sections_of
from brierly.web.glance import Glance
from brierly.web.grid import ColumnMenus

_TESTS = [
    (">", "As: is it above…"),
    (">=", "As: is it at least…"),
    ("<", "As: is it below…"),
    ("<=", "As: is it at most…"),
    ("sign", "As above, level with or below…"),
]
_TEST_HELP = "Or test a number, as in rainfall above 0.2."
_SIGNS = ("1", "0", "-1")
# Two columns named for the outcomes are more likely an event and its opposite than categories.
_FEWEST_KEYS = 3

OPTIONS = {
    name: one for verb in reversed(VERBS.values()) for name, one in verb.form_options.items()
}
_SHARED = {name: OPTIONS[name] for name in declared(Options) if name in OPTIONS}
_LAID_OUT = {
    name: OPTIONS[name]
    for layout in LAYOUTS.values()
    for name in (*(layout.column_map.options if layout.column_map else ()), *layout.options)
}
# These are menus in the declared layouts, so typing them takes fields of its own.
_TYPED = [
    name
    for name, one in _LAID_OUT.items()
    if one.takes.sort in ("columns", "outcome") or name == "positive"
]
KINDS = LAYOUTS | {
    "typed": TableLayout(
        "Something else",
        "Type the columns' names, with maps and wildcards.",
        (*(f"typed_{name}" for name in _TYPED), *(n for n in _LAID_OUT if n not in _TYPED)),
    )
}
_IN_ANY_KIND = dict.fromkeys(name for kind in KINDS.values() for name in kind.options)
KIND_FIELDS = sorted(_IN_ANY_KIND, key=lambda name: not name.startswith("typed_"))
READING = sections_of(_SHARED)[FILE]
# What most verbs need, so it stands right under the choice of verb.
KEYS = ("forecaster", "id", "time", "by")
JOIN = ("truth", "on")
_PLACED = {*READING, *JOIN, *KEYS, *_LAID_OUT}
MORE = sections_of({name: one for name, one in (_SHARED | OPTIONS).items() if name not in _PLACED})


def reading_form(form: Form) -> Form:
    return form.add(*(field_of(name, _SHARED[name]) for name in READING))


def hidden_for(name: str) -> list[str]:
    """The kinds and verbs under which a field is neither shown nor applied."""
    kinds = [kind for kind, one in KINDS.items() if name in KIND_FIELDS and name not in one.options]
    option = name.removeprefix("typed_")
    return kinds + [verb for verb, one in VERBS.items() if option not in one.form_options]


def hidden_for_all(names: list[str]) -> list[str]:
    return [one for one in hidden_for(names[0]) if all(one in hidden_for(name) for name in names)]


class RoleMenus:
    """Making one fills in guesses where nothing was chosen. Then `has_guessed` is true.

    `truth` is the second file, which holds the outcomes.
    """

    def __init__(self, form: Form, glance: Glance, truth: Glance | None = None) -> None:
        self.form, self.glance, self.truth = form, glance, truth
        self.columns = tuple(dict.fromkeys((*glance.columns, *(truth.columns if truth else ()))))
        self.grids = {
            name: ColumnMenus(f"{name}_grid", kind.column_map, form)
            for name, kind in KINDS.items()
            if kind.column_map
        }
        # Read in another way, the file may have other columns than those that were chosen.
        header = _mark(glance.columns, truth and truth.columns)
        self.has_guessed = form.text("header") != header
        if self.has_guessed:
            self._guess()
        self.kind = form.text("kind") if form.text("kind") in KINDS else next(iter(KINDS))
        self.verb = form.text("verb") if form.text("verb") in VERBS else next(iter(VERBS))
        test, outcome = form.text("test"), form.text("outcome")
        self.labels = _SIGNS if test == "sign" else () if test else self._labels(outcome)
        if form.text("basis") != (basis := _mark(header, test, outcome)):
            self._offer_rows()
        form.values.update(header=header, basis=basis)
        self._add_fields()

    @property
    def shown(self) -> list[str]:
        """The fields that apply to this kind of forecast and this verb."""
        kind, grid = KINDS[self.kind], self.grids.get(self.kind)
        names = [*kind.options, *KEYS, *READING, *(JOIN if self.truth else JOIN[:1])]
        names += [name for each in MORE.values() for name in each]
        names = [name for name in names if self.verb not in hidden_for(name)]
        if "outcome" in names:
            names += ["test", "limit"] if self.form.text("test") else ["test"]
        if "limit" in names and "positive" in names:
            names.remove("positive")
        if grid:
            names.insert(0, grid.values_name if self._is_long else grid.name)
        return names

    @property
    def _is_long(self) -> bool:
        return "long" in KINDS[self.kind].options and bool(self.form.text("long"))

    def _labels(self, column: str) -> tuple[str, ...]:
        truth = self.truth
        return (truth if truth and column in truth.columns else self.glance).labels(column)

    @property
    def kind_fields(self) -> list[Field]:
        return [self.form.fields[name] for name in KIND_FIELDS]

    def keywords(self) -> dict[str, Any]:
        form, shown = self.form, self.shown
        found = form.keywords(name for name in shown if name.removeprefix("typed_") in OPTIONS)
        for name in _required(LAYOUTS.get(self.kind)):
            if name not in found:
                raise InputError("Choose a column.", option=name)
            if OPTIONS[name].takes is takes.COLUMN_LIST:
                found[name] = ",".join(found[name])
        if "limit" in shown:
            found["outcome"] = self._test()
        if grid := self.grids.get(self.kind):
            is_ordered = "ordered" in found
            mapped = grid.of_long() if self._is_long else grid.keywords(self.glance, is_ordered)
            found = mapped | found
        if "on" in found:
            pairs = zip_longest(form.values.getlist("on"), form.values.getlist("on_theirs"))
            found["on"] = [f"{ours}={theirs}" if theirs else ours for ours, theirs in pairs if ours]
        return {name.removeprefix("typed_"): value for name, value in found.items()}

    def refuse(self, error: InputError) -> None:
        """No remedy of the library's helps where the wrong column was chosen."""
        wrong = [column for column in self._forecast_columns() if self.glance.has_no_number(column)]
        if wrong:
            message = f"The column {quoted(wrong[0])} holds no numbers. Choose the forecasts' one."
            error = InputError(message, column=wrong[0])
        grid = self.grids.get(self.kind)
        in_grid = grid and (
            error.option in grid.declared.options
            or any(error.column in columns for columns in grid.forecasters)
        )
        self.form.refuse(error, self.shown, self.shown[0] if in_grid else None)
        # A link can lead only to what is shown.
        shown = {self.form.fields[name].flag for name in self.shown}
        for name in self.form.fields.keys() - {*self.shown}:
            one = self.form.fields[name]
            is_elsewhere = name in KIND_FIELDS and one.flag not in shown
            self.form.add(replace(one, anchor="kind") if is_elsewhere else replace(one, flag=""))

    def _forecast_columns(self) -> Iterator[str]:
        for name in _required(LAYOUTS.get(self.kind)):
            if OPTIONS[name].holds in ("probabilities", "numbers"):
                yield from self.form.all(name)
        if (grid := self.grids.get(self.kind)) and not self._is_long:
            yield from (column for columns in grid.forecasters for column in columns)

    def _test(self) -> str:
        test, limit = self.form.text("test"), self.form.text("limit").strip()
        if column := find(limit, self.columns):
            other = _in_sql(column)
        else:
            try:
                other = repr(parse.number(limit.replace(",", ".", limit.startswith("0,"))))
            except ValueError:
                message = f"Give a number such as 0.2, or a column's name, not {quoted(limit)}."
                raise InputError(message, option="limit") from None
        own = _in_sql(self.form.text("outcome"))
        return f"sign({own} - {other})" if test == "sign" else f"{own} {test} {other}"

    def _guess(self) -> None:
        """A guess goes where nothing was chosen, or replaces an earlier one that no longer fits."""
        form, glance = self.form, self.glance
        found = {name: glance.headed(name) for one in LAYOUTS.values() for name in _required(one)}
        told = self.truth or glance
        found["outcome"] = [told.outcome]
        shared = [name for name in told.columns if name in glance.columns and name != told.outcome]
        found["on"] = shared if self.truth and len(shared) == 1 else []
        found["prob"] = [name for name in glance.chances if name != glance.outcome]
        guesses = {name: columns[0] for name, columns in found.items() if any(columns)}
        if not guesses and not glance.levels:
            return
        guesses["kind"] = max(LAYOUTS, key=lambda kind: self._fit(LAYOUTS[kind], guesses))
        earlier = form.all("guessed")
        for name, guess in guesses.items():
            now = form.all(name)
            columns = told.columns if name == "outcome" else self.columns
            if not now or (_mark(name, now) in earlier and now[0] not in columns):
                form.values[name] = guess
                form.values.append("guessed", _mark(name, [guess]))

    def _fit(self, layout: TableLayout, guesses: dict[str, str]) -> int:
        """How much of the file a layout explains. A header that says "outcome" counts twice."""
        required = _required(layout)
        if not guesses.keys() >= {*required} - {"outcome"}:
            return 0
        fit = len(required) + (
            "outcome" in required and bool((self.truth or self.glance).headed("outcome"))
        )
        if layout.column_map is None:
            return fit
        keys = len(self._mapped(layout.column_map, self._labels(guesses.get("outcome", ""))))
        return fit + keys if keys >= _FEWEST_KEYS else 0

    def _mapped(self, column_map: ColumnMap, labels: tuple[str, ...]) -> dict[str, str]:
        from_headers = column_map.keys_from == "headers"
        return self.glance.levels if from_headers else self.glance.columns_for(labels)

    def _offer_rows(self) -> None:
        for kind, grid in self.grids.items():
            was_empty = not any(map(any, grid.forecasters))
            guess = self._mapped(grid.declared, self.labels)
            grid.offer(self.labels if grid.declared.keys_from == "outcomes" else (), guess)
            self.has_guessed |= kind == self.kind and was_empty and bool(guess)

    def _add_fields(self) -> None:
        form, columns = self.form, self.columns
        form.add(*(field_of(name, one, columns) for name, one in OPTIONS.items()))
        menu = menu_of(columns)
        is_typed = self.kind == "typed"
        for name in _TYPED:
            plain, one = form.fields[name], OPTIONS[name]
            form.add(replace(plain, name=f"typed_{name}", flag=plain.flag if is_typed else ""))
            if one.takes.sort == "columns":
                each = "one, or one for each forecaster"
                help = f"Tick {'all of their columns' if one.takes is takes.COLUMN_LIST else each}."
                likely = (
                    self.glance.chances if one.holds == "probabilities" else self.glance.numbers
                )
                form.add(replace(plain, control="ticks", help=help, choices=menu_of(likely)))
        form.add(
            replace(
                form.fields["outcome"],
                help="The column that says what happened.",
                control="menu",
                choices=menu,
                blank="Choose a column",
            ),
            replace(
                form.fields["positive"],
                help="Not needed for 1/0, true/false or yes/no.",
                control="menu",
                choices=menu_of(self.labels),
                blank="Automatic",
            ),
            Field("test", "Read the outcome", _TEST_HELP, "menu", _TESTS, "As it stands"),
            Field("limit", "Compared with", "A number, or another column."),
        )
        for kind, grid in self.grids.items():
            flag = flag_name(next(iter(grid.declared.options))) if kind == self.kind else ""
            help = "Or one for each forecaster. Name “What was forecast” below, too."
            form.add(
                Field(grid.name, f"Columns for each {grid.declared.key}", flag=flag),
                Field(grid.values_name, "Column of values", help, "menus", menu, "None", flag),
            )
        theirs = menu_of(self.truth.columns if self.truth else ())
        form.add(
            replace(
                form.fields["on"],
                help="The columns that both files have. If none is chosen, those of --id.",
                choices=menu_of(self.glance.columns),
            ),
            Field("on_theirs", "Its name among the outcomes", "", "menus", theirs, "The same"),
        )

    def anchors(self) -> dict[str, str]:
        """The field that stands for each option which the form shows."""
        found = {name.removeprefix("typed_"): name for name in self.shown}
        grid = self.grids.get(self.kind)
        return found | (dict.fromkeys(grid.declared.options, self.shown[0]) if grid else {})


def _required(layout: TableLayout | None) -> list[str]:
    sorts = ("column", "columns", "outcome")
    return [
        name
        for name in (layout.options if layout else ())
        if OPTIONS[name].takes.sort in sorts and name != "long"
    ]


def _mark(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _in_sql(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'
