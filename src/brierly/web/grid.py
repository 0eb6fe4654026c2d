"""A table of menus that gives each category or level its column, for each forecaster."""

from collections.abc import Mapping, Sequence
from typing import Any

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.options.layouts import ColumnMap
from brierly.web.forms import Form
from brierly.web.glance import Glance

MOST_FORECASTERS = 12
MOST_KEYS = 100


@frozen
class ColumnMenus:
    """A view of the form's values whose names start with `name`. It has a row and column spare."""

    name: str
    declared: ColumnMap
    form: Form

    @property
    def values_name(self) -> str:
        """The field that takes its place for a long table."""
        return f"{self.name}_values"

    @property
    def keys(self) -> list[str]:
        keys = self.form.values.getlist(f"{self.name}_key")[:MOST_KEYS]
        return keys if keys and not keys[-1].strip() else [*keys, ""]

    @property
    def places(self) -> list[str]:
        return [place or str(at) for at, place in enumerate(self._each("place"), 1)]

    @property
    def forecasters(self) -> list[list[str]]:
        every = [self._each(f"column_{at}") for at in range(MOST_FORECASTERS)]
        filled = max((at + 1 for at, columns in enumerate(every) if any(columns)), default=1)
        return every[: filled + 1]

    def _each(self, part: str) -> list[str]:
        height = len(self.keys)
        return [*self.form.values.getlist(f"{self.name}_{part}"), *[""] * height][:height]

    def offer(self, keys: Sequence[str], guess: Mapping[str, str]) -> None:
        """A row with a column in it stays as it is. The guess fills only a grid that has none."""
        rows = zip(self.keys, self.places, *self.forecasters, strict=True)
        kept = [row for row in rows if any(row[2:])]
        empty = [""] * len(self.forecasters)
        if not kept:
            kept = [(key, "", column, *empty[1:]) for key, column in guess.items()]
        kept += [(key, "", *empty) for key in keys if key not in {row[0] for row in kept}]
        parts = ["key", "place", *(f"column_{at}" for at in range(len(empty)))]
        for at, part in enumerate(parts):
            self.form.values.setlist(f"{self.name}_{part}", [row[at] for row in kept])

    def keywords(self, glance: Glance, is_ordered: bool) -> dict[str, Any]:
        keys, order, what = self.keys, list(range(len(self.keys))), self.declared.key
        if is_ordered:
            places = self.places
            if not all(place.strip().isdecimal() and len(place) < 9 for place in places):
                raise self._refusal("Number the places on the scale 1, 2, 3 and so on.")
            order.sort(key=lambda row: int(places[row]))
        found: dict[str, Any] = {}
        for at, columns in enumerate(self.forecasters):
            pairs = [(keys[row].strip(), columns[row]) for row in order if columns[row]]
            if len(chosen := dict(pairs)) < len(pairs) or "" in chosen:
                raise self._refusal(f"Give each row that has a column its own {what}.")
            if chosen:
                name = self.form.text(f"{self.name}_name_{at}").strip()
                option = self._option(at, glance, list(chosen.values()))
                found.setdefault(option, []).append({name: chosen} if name else chosen)
        if not found:
            raise self._refusal(f"For each {what}, choose the column with its forecast.")
        return found

    def of_long(self) -> dict[str, Any]:
        if not (columns := self.form.all(self.values_name)):
            raise InputError("Choose a column.", option=self.values_name)
        return {next(iter(self.declared.options)): columns}

    def _option(self, forecaster: int, glance: Glance, columns: list[str]) -> str:
        options, said = self.declared.options, self.form.text(f"{self.name}_holds_{forecaster}")
        if said in options:
            return said
        return "odds" if "odds" in options and glance.are_odds(columns) else next(iter(options))

    def _refusal(self, message: str) -> InputError:
        return InputError(message, option=self.name)
