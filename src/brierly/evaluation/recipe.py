"""What is evaluated, settled before the first row is read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from brierly.errors import InputError
from brierly.frozen import frozen
from brierly.kinds.base import Kind, Settings
from brierly.options import Options
from brierly.stats.arrays import Floats
from brierly.stats.blocks import map_large, threads
from brierly.validate import crowd
from brierly.validate.roles import Roles

T = TypeVar("T")
Item = TypeVar("Item")

MOST_ENTRIES = 200_000
MOST_BINS_IN_ALL = 5_000_000
MOST_CELLS = 1 << 17
# Calibration is simulated unasked for at most this many events or categories in all.
_SIMULATED = 60
_MOST_THRESHOLDS = 100


@frozen(slots=True)
class Track:
    """One column of forecasts, scored as this `kind`, at the horizon in this place.

    With a `threshold`, it is the probability of more than that. `name` is the forecaster's.
    """

    column: str
    name: str
    kind: Kind
    horizon: int = 0
    threshold: float | None = None


@frozen(slots=True)
class Recipe:
    """Each of `lines` gives one entry a slot, from its tracks, the main one first. The tracks of
    each of `panels` are compared. Rows that come `whole`, in one batch, keep exact tallies.
    A comparison of `only_losses` does not tell where a difference comes from."""

    options: Options
    roles: Roles
    lines: tuple[tuple[Track, ...], ...]
    panels: tuple[tuple[Track, ...], ...] = ()
    whole: bool = False
    only_losses: bool = False

    @classmethod
    def of(cls, options: Options, roles: Roles, compared: bool = False) -> "Recipe":
        kinds, horizons = roles.scored_kinds(options), range(max(len(options.horizon), 1))
        thresholds = tuple(dict.fromkeys(getattr(options, "threshold", ())))
        if thresholds and roles.threshold:
            raise InputError(
                "--threshold needs a number as --outcome, not an event.",
                code="bad_option",
                option="threshold",
            )
        panels = []
        for at in horizons:
            # Columns for several horizons that nobody named go by their own names.
            apart = len(horizons) > 1 and not options.forecaster
            names = [
                one.columns[at] if apart and not one.is_named else one.name
                for one in roles.forecasters
            ]
            panel = [Track(c, name, kinds[c], at) for c, name in zip(kinds, names, strict=True)]
            if options.has_crowd and not options.forecaster:
                panel.append(replace(panel[0], column=crowd.NAME, name=crowd.NAME))
            panels.append(tuple(panel))
        lines = [
            (*(replace(one, kind=kind, threshold=at) for kind in one.kind.at_threshold()), one)
            for panel in panels
            for one in panel
            for at in thresholds
        ] or [(one,) for panel in panels for one in panel]
        if options.act_at:
            _check_act_at(options.act_at, lines[0][0].kind)
        return cls(options, roles, tuple(lines), tuple(panels) if compared else ())

    @property
    def tracks(self) -> list[Track]:
        return list(dict.fromkeys(track for line in self.lines for track in line))

    @property
    def events(self) -> int:
        return self.lines[0][0].kind.events

    @property
    def needs_parts(self) -> bool:
        return bool(self.panels) and not self.only_losses

    def horizon(self, track: Track) -> float | None:
        return self.options.horizon[track.horizon] if self.options.horizon else None

    def has_own_rate(self, track: Track) -> bool:
        """Whether its baseline follows from its own outcomes."""
        return track.threshold is not None or self.roles.baseline.kind == "sample"

    def settings(self, slots: int = 0) -> Settings:
        """For results that show this many slots in all."""
        options, events, results = self.options, self.events, slots * len(self.lines)
        is_few, draws = results * events <= _SIMULATED, options.simulations
        if draws is None:
            # Each category is tested at a share of the level, which takes more draws.
            draws = max(499, 50 * events - 1) if is_few and events <= 20 else 0
        cells = None if self.whole else MOST_CELLS
        return Settings(
            *(edges_of(options), cells, options.level, options.seed, draws, is_few),
            decision_curve=is_few and events == 1,
            low_bins=options.bins == "auto" and events == 1 and not options.bin_means,
            act_at=tuple(sorted(set(options.act_at))),
            single_simulations=499 if options.simulations is None and results <= _SIMULATED else 0,
            sparse=self.whole and events > _SIMULATED and not (draws or self.needs_parts),
        )

    def refuse_too_many(self, slots: int) -> None:
        edges, results = edges_of(self.options), slots * len(self.lines)
        bins = results * self.events * (0 if edges is None else len(edges) - 1)
        if results > MOST_ENTRIES or bins > MOST_BINS_IN_ALL:
            raise InputError(
                f"The groups and forecasters make too many results, at least {results:,}: the "
                f"limit is {MOST_ENTRIES:,}, with {MOST_BINS_IN_ALL:,} bins in all. "
                "Use a coarser --by.",
                code="too_large",
                option="by",
            )


def _check_act_at(thresholds: tuple[float, ...], kind: Kind) -> None:
    if kind.events != 1:
        remedy = "Give one category's column as --prob" if kind.events else "Name one"
        raise InputError(
            f"--act-at is for forecasts of one event, not of {kind.noun}. {remedy}, with a "
            'condition as the outcome, as in --outcome "y = 2" or --outcome "y > 10".',
            code="option_clash",
            option="act_at",
        )
    if len(thresholds) > _MOST_THRESHOLDS:
        raise InputError(
            f"--act-at takes up to {_MOST_THRESHOLDS} thresholds. The decision curve has the rest.",
            code="too_large",
            option="act_at",
        )


def edges_of(options: Options) -> Floats | None:
    if options.bins == "auto":
        return None if options.bin_means else np.arange(11) / 10
    if isinstance(options.bins, int):
        # Dividing gives the doubles of the typed decimals, which stepping would miss.
        return np.arange(options.bins + 1) / options.bins
    return None if options.bins == "exact" else np.array(options.bins)


def map_tracks(work: Callable[[Item], T], tracks: Sequence[Item], rows: int) -> dict[Item, T]:
    """A few tracks are served better by threads within each one's long arrays."""
    found = map_large(work, tracks, rows if len(tracks) >= 4 * threads() else 0)
    return dict(zip(tracks, found, strict=True))
